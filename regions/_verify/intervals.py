"""Intervals that hold a network's values or slopes, rounding included."""

from collections.abc import Iterator, Sequence

import numpy as np

from regions._base import Array, Bits, Floats, Ints, checkpoint
from regions._model import LinearMap, Problem, Stage
from regions._verify.kernels.space import OFF, ON
from regions._verify.question import Encoding

_TINY = 1e-140  # a product of two numbers this small still outweighs any underflow

Interval = tuple[Floats, Floats]


def _sizes(values: Floats) -> Floats:
    """Magnitudes for error terms. A zero stays zero, so that a slope that is exactly zero shows as such."""
    return abs(values) + _TINY * (values != 0)


class _Intervals:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        rising, falling = (lambda w: np.maximum(w, 0)), (lambda w: np.maximum(-w, 0))
        self._blocks = [
            [(source, linear.mapped(rising), linear.mapped(falling)) for source, linear in stage.sources]
            for stage in problem.stages
        ]
        terms = sum(up.shape[1] + 4 for blocks in self._blocks for _, up, _ in blocks)
        self.rounding = (terms + 16) * 2.0**-51

    def _summed(self, index: int, values: Sequence[Interval]) -> Interval:
        """What the stage's weights make of the earlier values."""
        low, high = np.zeros((2, len(values[0][0]), self._problem.stages[index].width))
        for source, up, down in self._blocks[index]:
            least, most = values[source]
            low += up.apply(least) - down.apply(most) - self._error(least, most, up, down)
            high += up.apply(most) - down.apply(least) + self._error(most, least, up, down)
        return low, high

    def _scaled(self, values: Interval, factors: Interval) -> Interval:
        ends = np.array([side * factor for side in values for factor in factors])
        errors = np.array([self.rounding * _sizes(side) * _sizes(f) for side in values for f in factors])
        return (ends - errors).min(axis=0), (ends + errors).max(axis=0)

    def _error(self, first: Floats, second: Floats, up: LinearMap, down: LinearMap) -> Floats:
        return self.rounding * (
            up.mapped(_sizes).apply(_sizes(first)) + down.mapped(_sizes).apply(_sizes(second))
        )


class ValueIntervals(_Intervals):
    """On the domain's box. They are loose beyond the first layers, but cost only a few passes."""

    def barred_states(self) -> Iterator[Array]:
        """For each gated stage, indexed [state, gate]: whether the gate cannot have that state."""
        values = [(self._problem.lower[None], self._problem.upper[None])]
        for index, stage in enumerate(self._problem.stages):
            checkpoint()
            with np.errstate(over="ignore", invalid="ignore"):
                low, high = self._summed(index, values)
                error = self.rounding * _sizes(stage.bias)
                low, high = low + (stage.bias - error), high + (stage.bias + error)
                values.append(self._after_gates(stage, low, high))
            if stage.pools is not None:
                yield np.stack([np.zeros(stage.width, bool), _never_wins(stage.pools, low[0], high[0])])
            elif stage.gated:
                yield np.vstack([low > 0, high <= 0])

    def _after_gates(self, stage: Stage, low: Floats, high: Floats) -> Interval:
        if stage.slopes is None:
            return low, high
        if stage.pools is None:
            leaks = self._scaled((np.minimum(low, 0), np.minimum(high, 0)), (stage.slopes, stage.slopes))
            return np.maximum(low, 0) + leaks[0], np.maximum(high, 0) + leaks[1]
        ends, starts = np.zeros((2, 1, stage.width)), stage.pools[:-1]  # the next stage sums each pool
        ends[..., starts] = np.maximum.reduceat([low, high], starts, axis=2)
        return ends[0], ends[1]


def _never_wins(pools: Ints, low: Floats, high: Floats) -> Array:
    """A tie goes to the first candidate."""
    starts, sizes = pools[:-1], np.diff(pools)
    floors = np.repeat(np.maximum.reduceat(low, starts), sizes)
    places = np.arange(len(low))
    leaders = np.repeat(np.minimum.reduceat(np.where(low == floors, places, len(low)), starts), sizes)
    return (high < floors) | ((high == floors) & (places > leaders))


class SlopeIntervals(_Intervals):
    """Results have a row for each direction, or region, and a column for each output."""

    def __init__(self, encoding: Encoding) -> None:
        super().__init__(encoding.problem)
        self._nodes = encoding.layers[1:]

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
        for index, gain in enumerate(gains):
            summed = self._summed(index, slopes)
            slopes.append(summed if gain is None else self._scaled(summed, gain))
        return slopes[-1]
