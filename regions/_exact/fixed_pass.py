"""A pass through a network in fixed point, for one input or for a few under the same pattern."""

from collections.abc import Iterator, Sequence

import numpy as np

from regions._base import Bits, Floats
from regions._exact.fixed import Fixed, FixedArithmetic
from regions._model import Dense, Stage


def fixed_forward(
    stages: Sequence[Stage], x: Floats, held: Sequence[Bits | None], biased: bool = True, more_bits: int = 0
) -> Iterator[Fixed]:
    """Each stage's ``z``. Its states are read from ``held`` only afterwards, so the caller can decide them."""
    rows = np.atleast_2d(x)
    typical = rows[0] if rows[0].any() else rows[0] + 1  # at zero, there may be nothing to measure
    arithmetic = FixedArithmetic(stages, typical, more_bits)
    last_reader = {source: index for index, stage in enumerate(stages) for source, _ in stage.sources}
    values = {0: arithmetic.numbers(rows)}
    constant = arithmetic.numbers(np.full((len(rows), 1), float(biased)))
    for index, stage in enumerate(stages):
        terms = [(linear, values[source]) for source, linear in stage.sources]
        if not terms or (biased and stage.bias.any()):
            terms.append((Dense(stage.bias[:, None]), constant))
        z = arithmetic.product([(arithmetic.weights(linear, index), value) for linear, value in terms], index)
        yield z
        states = held[index]
        values[index + 1] = z if states is None else arithmetic.scaled(z, stage.gains(states), index)
        values = {value: numbers for value, numbers in values.items() if last_reader.get(value, 0) > index}
