"""Intervals that hold a network's slopes, rounding included."""

from collections.abc import Sequence

import numpy as np

from regions._base import Bits, Floats
from regions._model import LinearMap
from regions._verify.kernels.space import OFF, ON
from regions._verify.question import Encoding

_TINY = 1e-140  # a product of two numbers this small still outweighs any underflow

Interval = tuple[Floats, Floats]


def _sizes(values: Floats) -> Floats:
    """Magnitudes for error terms. A zero stays zero, so that a slope that is exactly zero shows as such."""
    return abs(values) + _TINY * (values != 0)


class SlopeIntervals:
    """Results have a row for each direction, or region, and a column for each output."""

    def __init__(self, encoding: Encoding) -> None:
        self._problem, self._nodes = encoding.problem, encoding.layers[1:]
        rising, falling = (lambda w: np.maximum(w, 0)), (lambda w: np.maximum(-w, 0))
        self._blocks = [
            [(source, linear.mapped(rising), linear.mapped(falling)) for source, linear in stage.sources]
            for stage in self._problem.stages
        ]
        terms = sum(up.shape[1] + 4 for blocks in self._blocks for _, up, _ in blocks)
        self.rounding = (terms + 16) * 2.0**-51

    def on_box(self, directions: Floats, signs: Bits) -> Interval:
        gains: list[Interval | None] = []
        for stage, nodes in zip(self._problem.stages, self._nodes, strict=True):
            known = signs[nodes] if stage.pools is None else np.full(stage.width, -1)
            gains.append((stage.gains(known == ON), stage.gains(known != OFF)) if stage.gated else None)
        return self._propagate(directions, gains)

    def on_regions(self, direction: Floats, patterns: Bits) -> Interval:
        stages = zip(self._problem.stages, self._problem.stage_states(patterns), strict=True)
        gains = [None if states is None else (stage.gains(states),) * 2 for stage, states in stages]
        return self._propagate(np.repeat(direction, len(patterns), axis=0), gains)

    @np.errstate(over="ignore", invalid="ignore")
    def _propagate(self, directions: Floats, gains: Sequence[Interval | None]) -> Interval:
        slopes = [(directions, directions)]
        for stage, blocks, gain in zip(self._problem.stages, self._blocks, gains, strict=True):
            low, high = np.zeros((2, len(directions), stage.width))
            for source, up, down in blocks:
                least, most = slopes[source]
                low += up.apply(least) - down.apply(most) - self._error(least, most, up, down)
                high += up.apply(most) - down.apply(least) + self._error(most, least, up, down)
            if gain is not None:
                ends = np.array([side * factor for side in (low, high) for factor in gain])
                errors = np.array(
                    [self.rounding * _sizes(side) * _sizes(f) for side in (low, high) for f in gain]
                )
                low, high = (ends - errors).min(axis=0), (ends + errors).max(axis=0)
            slopes.append((low, high))
        return slopes[-1]

    def _error(self, first: Floats, second: Floats, up: LinearMap, down: LinearMap) -> Floats:
        return self.rounding * (
            up.mapped(_sizes).apply(_sizes(first)) + down.mapped(_sizes).apply(_sizes(second))
        )
