"""The nearest wall of one point, without the gradient of every unit.

Bounds on the gradients' lengths give each gate a least distance, and only the gates that may then be nearest get a
backward pass. The same bounds say how far that pass's rounding can move a gradient, at any depth.
"""

import math
from collections.abc import Sequence

import numpy as np

from regions._base import Bits, Floats, Ints, checkpoint, paced, random_for
from regions._exact.fixed_margins import margin_seeds
from regions._exact.probes import RISK
from regions._model import Problem, Stage
from regions._points.gradient_bounds import GradientBounds, StageBounds
from regions._points.passes import points_at_once
from regions._points.signs import Signs
from regions._points.walls import Distances, Nearest, batches_by_stage, lengths_of, may_be_nearer
from regions._rounding import LEAST_FACTOR, SAFETY, relative_error

# The probes of each round. A Euclidean length says less about a gradient's 1-norm, so that starts with more.
_ROUNDS = (20, 64, 256)
_ROUNDS_FOR_1_NORM = (32, 128, 512)
_FIRST_CANDIDATES = 4
_BACKWARD_PASSES_PER_PROBE = 4  # that cost as much, since most gates are early ones and read little


@np.errstate(all="ignore")
def screened_distance(
    problem: Problem, sizes: Sequence[Stage], x: Floats, signs: Signs, dual: float
) -> float:
    """The distance from x to the nearest wall of its region, among the gates that are not tied.

    ``sizes`` are the problem's stages, mapped by ``factor_sizes``. Gradients are measured in the norm ``dual``.
    """
    held = problem.stage_states(signs.pattern)
    gradient_bounds = GradientBounds(problem, sizes, held, dual, random_for("distance", problem.digest, x))
    screen = _Screen(problem, x, signs, dual)
    rounds = _ROUNDS_FOR_1_NORM if dual == 1 else _ROUNDS
    for probes, next_probes in zip(rounds, (*rounds[1:], math.inf), strict=True):
        screen.tighten(gradient_bounds.from_probes(probes, RISK / len(rounds)))
        screen.measure(most=probes)
        if len(screen.waiting) <= _BACKWARD_PASSES_PER_PROBE * next_probes:
            break
    screen.measure(most=problem.gate_count)
    return screen.least_distance()


class _Screen:
    """A lower bound on each gate's distance. The gates that are ``waiting`` may be nearest, and have had no pass."""

    def __init__(self, problem: Problem, x: Floats, signs: Signs, dual: float) -> None:
        self.waiting = np.flatnonzero(signs.has_wall)
        self._problem = problem
        self._signs = signs
        self._dual = dual
        self._held = problem.stage_states(signs.pattern)
        self._lower = np.where(signs.has_wall, 0.0, np.inf)
        self._nearest = Nearest(problem, x[None], signs.pattern[None], dual)
        self._bounds: list[StageBounds] = []

    def tighten(self, bounds: list[StageBounds]) -> None:
        """Raise the lower bounds by these bounds on the gradients."""
        self._bounds = bounds
        stages = zip(self._problem.stages, self._held, bounds, strict=True)
        longest = np.concatenate(
            [stage.margins(bound.lengths, states, 1) for stage, states, bound in stages if states is not None]
        )
        found = Distances.of(self._signs.margins, self._signs.margin_errors, longest, np.zeros(1))
        np.maximum(self._lower, found.lower, out=self._lower)
        self._keep_waiting(self.waiting)

    def measure(self, most: int) -> None:
        """Give about so many gates a backward pass. The likeliest come first, since each distance rules out others."""
        count = _FIRST_CANDIDATES
        while len(self.waiting) and most > 0:
            order = np.argpartition(self._lower[self.waiting], min(count, len(self.waiting)) - 1)
            gates = self.waiting[order[:count]]
            for index, places, units in batches_by_stage(self._problem, gates, points_at_once(self._problem)):
                self._measure_in_stage(index, gates[places], units)
            self._keep_waiting(self.waiting[order[count:]])
            most -= count
            count += count // 2

    def least_distance(self) -> float:
        gates = np.flatnonzero(may_be_nearer(self._lower, self._nearest.upper))
        self._nearest.settle(np.zeros_like(gates), gates, self._lower[gates])
        return float(self._nearest.values[0])

    def _keep_waiting(self, gates: Ints) -> None:
        self.waiting = gates[may_be_nearer(self._lower[gates], self._nearest.upper)]

    def _measure_in_stage(self, index: int, gates: Ints, units: Ints) -> None:
        checkpoint()
        stages = self._problem.stages[: index + 1]
        seeds = margin_seeds(stages[index], self._held[index], units)
        gradients, errors = _backward_with_errors(stages, seeds, self._held, self._bounds)
        lengths, rounding = lengths_of(gradients, self._dual)
        length_errors = SAFETY * (errors + rounding)
        found = Distances.of(
            self._signs.margins[gates], self._signs.margin_errors[gates], lengths, length_errors
        )
        self._lower[gates] = np.maximum(self._lower[gates], found.lower)
        self._nearest.include(np.zeros_like(gates), found)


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
        rounding = relative_error(1) * (np.count_nonzero(on_z, axis=1) + readers + 2)
        terms = bounds[value - 1].terms
        errors += rounding * (abs(on_z) @ terms + LEAST_FACTOR * terms.sum())
    return factors[0], errors
