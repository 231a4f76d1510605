"""Putting stages together. Weights are never multiplied out, because that would round the function.

A *value* is the input, 0, or the output of a stage, counted from 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regions._model.linear import Sparse
from regions._model.network import Network
from regions._model.stage import Stage


def attached(stages: Sequence[Stage], more: Sequence[Stage], *inputs: int) -> tuple[Stage, ...]:
    """``stages`` and then ``more``, whose own first values are these ``inputs``, and next its stages' outputs."""
    values = [*inputs, *range(len(stages) + 1, len(stages) + len(more) + 1)]
    return (*stages, *(_renumbered(stage, values) for stage in more))


def pruned(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    """Without the stages that the last one does not depend on."""
    needed = {0, len(stages)}
    for value in range(len(stages), 0, -1):
        needed.update(source for source, _ in stages[value - 1].sources if value in needed)
    values = {value: place for place, value in enumerate(sorted(needed))}
    return tuple(_renumbered(stages[value - 1], values) for value in values if value)


def probed(stages: Sequence[Stage], probes: Sequence[Stage]) -> tuple[Stage, ...]:
    """The same function, with more gates. The ``probes`` read the input as value 0 and the output as value 1."""
    last, size = len(stages), stages[-1].width
    again = Stage(((0, Sparse.identity(size)),), np.zeros(size))
    return attached(attached(stages, probes, 0, last), [again], last)


def with_probes(network: Network, probes: Sequence[Stage]) -> Network:
    return network._with_stages(probed(network._stages, probes))


def _renumbered(stage: Stage, values: Sequence[int] | Mapping[int, int]) -> Stage:
    return replace(stage, sources=tuple((values[source], linear) for source, linear in stage.sources))
