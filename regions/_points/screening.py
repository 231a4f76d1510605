"""The nearest wall of one point, without the gradient of every unit.

Bounds on the gradients' lengths give each gate a least distance, and only the gates that may then be nearest get a
backward pass. The same bounds say how far that pass's rounding can move a gradient, at any depth.
"""

from collections.abc import Sequence

import numpy as np

from regions._base import Bits, Floats, Ints, paced, random_for
from regions._exact.fixed_margins import margin_seeds
from regions._model import Problem, Stage
from regions._points.gradient_bounds import GradientBounds, StageBounds
from regions._points.passes import points_at_once
from regions._points.signs import Signs
from regions._points.walls import Distances, Nearest, batches_by_stage, lengths_of, may_be_nearer
from regions._rounding import LEAST_FACTOR, SAFETY, relative_error

_FIRST_CANDIDATES = 4


class Screen:
    """Measures distances for one problem, with gradients in the norm ``dual``."""

    def __init__(self, problem: Problem, dual: float) -> None:
        self._problem = problem
        self._dual = dual
        self._gradient_bounds = GradientBounds(problem, dual)

    @np.errstate(all="ignore")
    def distance(self, x: Floats, signs: Signs) -> float:
        """The distance from x to the nearest wall of its region, among the gates that are not tied."""
        problem = self._problem
        held = problem.stage_states(signs.pattern)
        bounds = self._gradient_bounds.under(held, random_for("distance", problem.digest, x))
        lower = self._least_distances(signs, bounds)
        nearest = Nearest(problem, x[None], signs.pattern[None], self._dual)

        # The likeliest gates come first, since each distance that is found rules out others.
        waiting = np.flatnonzero(lower < np.inf)
        count = _FIRST_CANDIDATES
        while len(waiting):
            order = np.argpartition(lower[waiting], min(count, len(waiting)) - 1)
            gates = waiting[order[:count]]
            for index, places, units in batches_by_stage(problem, gates, points_at_once(problem)):
                some = gates[places]
                lengths, length_errors = self._lengths(held, index, units, bounds)
                found = Distances.of(signs.margins[some], signs.margin_errors[some], lengths, length_errors)
                lower[some] = np.maximum(lower[some], found.lower)
                nearest.include(np.zeros_like(some), found)
            waiting = waiting[order[count:]]
            waiting = waiting[may_be_nearer(lower[waiting], nearest.upper)]
            count += count // 2

        gates = np.flatnonzero(may_be_nearer(lower, nearest.upper))
        nearest.settle(np.zeros_like(gates), gates, lower[gates])
        return float(nearest.values[0])

    def _least_distances(self, signs: Signs, bounds: list[StageBounds]) -> Floats:
        """A lower bound for each gate. It is infinite for those that make no wall."""
        held = self._problem.stage_states(signs.pattern)
        stages = zip(self._problem.stages, held, bounds, strict=True)
        longest = np.concatenate(
            [stage.margins(bound.lengths, states, 1) for stage, states, bound in stages if states is not None]
        )
        lower = Distances.of(signs.margins, signs.margin_errors, longest, np.zeros(1)).lower
        return np.where(signs.has_wall, lower, np.inf)

    def _lengths(
        self, held: Sequence[Bits | None], index: int, units: Ints, bounds: list[StageBounds]
    ) -> tuple[Floats, Floats]:
        """The lengths of the gradients of some gates of one stage, and bounds on their errors."""
        stages = self._problem.stages[: index + 1]
        seeds = margin_seeds(stages[index], held[index], units)
        gradients, errors = _backward_with_errors(stages, seeds, held, bounds)
        lengths, rounding = lengths_of(gradients, self._dual)
        return lengths, SAFETY * (errors + rounding)


def _backward_with_errors(
    stages: Sequence[Stage], seeds: Floats, held: Sequence[Bits | None], bounds: list[StageBounds]
) -> tuple[Floats, Floats]:
    """The gradient of each sum ``seeds @ z`` of the last stage, and a bound on the length of its error.

    Rounding in the factor on a value moves the result by that much times the value's own gradient, whose length is
    bounded already. So the errors of the stages add up, and do not multiply.
    """
    factors = {len(stages): seeds}
    errors = np.zeros(len(seeds))
    readers = sum(len(stage.sources) for stage in stages)
    for value in paced(range(len(stages), 0, -1), seeds.size // 20):
        if value not in factors:
            continue
        stage = stages[value - 1]
        states = held[value - 1]
        on_z = factors.pop(value)
        if states is not None and value < len(stages):
            on_z = on_z * stage.gains(states)
        for source, linear in stage.sources:
            factors[source] = factors.get(source, 0) + linear.apply_transposed(on_z)

        # A sum has a term for each factor that is not zero, and is added to those of the value's other readers.
        rounding = relative_error(int(np.count_nonzero(on_z)) + readers + 2)
        terms = bounds[value - 1].terms
        errors += rounding * (abs(on_z) @ terms + LEAST_FACTOR * terms.sum())
    return factors[0], errors
