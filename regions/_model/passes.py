"""The forward pass and the backward pass through a list of stages."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from regions._base import Bits, Floats, paced
from regions._model.stage import Stage

Held = Sequence[Bits | None]  # the state of each stage's gates; None for an affine stage


class Step(NamedTuple):
    """A stage's pre-activation ``z``, its gates' ``states``, and the ``values`` that are still to be read."""

    stage: Stage
    z: Floats
    states: Bits | None
    values: dict[int, Floats]


def forward(
    stages: Sequence[Stage],
    inputs: Floats,
    held: Held | None = None,
    constant: Floats | float = 1.0,
    tidy: Callable[[Floats], Floats] = lambda z: z,
) -> Iterator[Step]:
    """Along the last axis. ``constant`` multiplies the biases, and ``tidy`` is applied after each product.

    With the gates ``held`` the network is affine, so rows with a constant of 0 give its slopes.
    """
    last_reader = {source: index for index, stage in enumerate(stages) for source, _ in stage.sources}
    values = {0: inputs}
    cost = math.prod(inputs.shape[:-1]) * max(stage.width for stage in stages) // 20
    for index, stage in enumerate(paced(stages, cost)):
        bias = stage.bias if isinstance(constant, float) and constant == 1 else constant * stage.bias
        z = np.broadcast_to(bias, (*inputs.shape[:-1], stage.width))
        z = tidy(sum((linear.apply(values[source]) for source, linear in stage.sources), z))
        states = held[index] if held is not None else stage.states(z) if stage.gated else None
        values[index + 1] = z if states is None else tidy(z * stage.gains(states))
        yield Step(stage, z, states, values)
        values = {value: array for value, array in values.items() if last_reader.get(value, 0) > index}


def outputs_of(stages: Sequence[Stage], inputs: Floats, held: Held | None = None, **options: Any) -> Floats:
    return deque(forward(stages, inputs, held, **options), maxlen=1)[0].z


def backward(stages: Sequence[Stage], seeds: Floats, held: Held) -> tuple[Floats | float, Floats]:
    """The slopes and the constant of each sum ``seeds @ z`` of the last stage."""
    gradients, constants = {len(stages): seeds}, np.zeros(seeds.shape[:-1])
    cost = math.prod(seeds.shape[:-1]) * max(stage.width for stage in stages) // 20
    for value in paced(range(len(stages), 0, -1), cost):
        if value in gradients:
            stage, states, gradient = stages[value - 1], held[value - 1], gradients.pop(value)
            if states is not None and value < len(stages):
                gradient = gradient * stage.gains(states)
            constants = constants + gradient @ stage.bias
            for source, linear in stage.sources:
                gradients[source] = gradients.get(source, 0) + linear.apply_transposed(gradient)
    return gradients.get(0, 0.0), constants
