"""The one rule for gates that are tied at a point.

Gates are decided in *contests*. The candidates of a pool compete with each other, and a rectifier competes with zero.
Of two rivals, the winner is:

1. the one that is larger at the point;
2. failing that, the one that rises faster along a fixed *step* into the domain;
3. failing that, the one that falls faster along the first free axis on which they differ;
4. failing that, zero or the earlier candidate. The two are then the same function all over the region.

This gives the pattern of the points a small step away, so it is always that of a region with an interior. A tie that
clause 2 or 3 decides is *broken*. The point is then on the boundary of its region, and otherwise it is not.

Callers differ only in how they come by the numbers: ``locate`` from exact rows, and ``signs`` from passes in fixed
point. Both leave what they can to ``bulk_ties``.
"""

from collections.abc import Callable, Mapping
from operator import mul
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regions._base import Array, Bits, Floats, InputError, Ints
from regions._exact.numbers import Rational, integer_row, nearest_floats, rational
from regions._exact.simplex import interior_point
from regions._model import Problem, Stage

Step: TypeAlias = Array  # of floats, or of rationals where floats cannot hold it
Gradient: TypeAlias = Mapping[int, Rational]  # the exact slopes that are not zero, by free axis
# The gradient of a unit minus its rival, which is None for zero. It returns None if that would cost too much.
GradientOfLead: TypeAlias = Callable[[int, int | None], Gradient | None]


def decide_by_values(stage: Stage, states: Bits, units: Ints, values: Any, errors: Any = 0) -> Ints:
    """Set the states of these units by their values, and return those that are tied, or may be within the errors.

    The values are those at the point, for clause 1, or the slopes along the step, for clause 2. A contest that is
    still open is left as clause 4 would decide it.
    """
    if stage.pools is None:
        states[units] = values > errors
        return units[~(abs(values) > errors)]

    states[units] = 0
    best_lower_bound = _over_contests(np.maximum, values - errors, _contest_starts(stage, units))
    leaders = units[~(values + errors < best_lower_bound)]
    starts = _contest_starts(stage, leaders)
    states[leaders[starts]] = 1
    leaders_in_contest = _over_contests(np.add, np.ones(len(leaders), np.int64), starts)
    return leaders[leaders_in_contest > 1]


def break_ties(
    stage: Stage, states: Bits, tied: Ints, gradient_of_lead: GradientOfLead, step: Step
) -> tuple[Ints, Ints]:
    """Set the states of units that are tied at the point, by clauses 2 to 4.

    Returns the units whose tie was broken, and those that stay undecided for want of a gradient.
    """
    broken: list[int] = []
    undecided: list[int] = []
    for contest in np.split(tied, _contest_starts(stage, tied))[1:]:
        rivals = contest.tolist()
        outcome = _hold_contest(stage, rivals, gradient_of_lead, step)
        states[contest] = [unit == outcome.winner for unit in rivals]
        if outcome.is_broken:
            broken += rivals
        if not outcome.is_decided:
            undecided += rivals
    return np.array(broken, np.int64), np.array(undecided, np.int64)


class _ContestOutcome(NamedTuple):
    winner: int | None  # None stands for zero
    is_broken: bool
    is_decided: bool


def _hold_contest(
    stage: Stage, rivals: list[int], gradient_of_lead: GradientOfLead, step: Step
) -> _ContestOutcome:
    if stage.pools is None:
        winner, challengers = None, rivals
    else:
        winner, challengers = rivals[0], rivals[1:]

    is_broken = False
    for challenger in challengers:
        gradient = gradient_of_lead(challenger, winner)
        if gradient is None:
            return _ContestOutcome(winner, is_broken, is_decided=False)
        if gradient:
            is_broken = True
            if _rises(gradient, step):
                winner = challenger
    return _ContestOutcome(winner, is_broken, is_decided=True)


def _rises(gradient: Gradient, step: Step) -> bool:
    along_step = sum(slope * rational(step[axis]) for axis, slope in gradient.items())
    if along_step != 0:
        return bool(along_step > 0)
    return bool(gradient[min(gradient)] < 0)


def is_on_boundary(broken: Bits) -> Any:
    """Whether a point is on the boundary of its region, from the marks of its broken ties along the last axis."""
    return broken.any(axis=-1)


def may_have_wall(stage: Stage, states: Bits, varies: Bits) -> Bits:
    """The gates that could bound the region, given which of the stage's units depend on the input at all.

    Rivals that are both constant never change places. A pool's walls belong to its losers.
    """
    if stage.pools is None:
        return varies.copy()
    either_varies = stage.margins(varies.astype(np.float64), states, 1) > 0
    return either_varies & (states == 0)


def whole_contests(stage: Stage, units: Ints, marked: Any) -> Ints:
    """Those of the units in whose contest one is marked."""
    if not len(units):
        return units
    return units[_over_contests(np.logical_or, marked[units], _contest_starts(stage, units))]


def all_alike(stage: Stage, units: Ints, labels: Array, only_zeros: bool = False) -> Bits:
    """For each of the units, whether all of them in its contest have the same label. A rectifier's rival has 0."""
    own = labels[units]
    if not len(units) or stage.pools is None:
        return own == 0
    starts = _contest_starts(stage, units)
    first = 0 if only_zeros else np.repeat(own[starts], np.diff(starts, append=len(units)))
    return _over_contests(np.logical_and, own == first, starts)


def _contest_starts(stage: Stage, units: Ints) -> Ints:
    """Where each contest starts among these units, which ascend."""
    if stage.pools is None:
        return np.arange(len(units))
    pools = np.searchsorted(stage.pools, units, side="right")
    return np.flatnonzero(np.diff(pools, prepend=-1))


def _over_contests(combine: np.ufunc, values: Any, starts: Ints) -> Any:
    """For each value, the combination of all those in its contest."""
    sizes = np.diff(starts, append=len(values))
    return np.repeat(combine.reduceat(values, starts), sizes)


def step_inwards(problem: Problem, x: Floats) -> Step:
    """The step: a direction from x into the interior of the domain, and otherwise of no special kind."""
    is_free = problem.lower < problem.upper
    lengths = np.random.default_rng(0).uniform(0.5, 1, problem.dim) * is_free
    is_active = np.array([slack == 0 for slack in exact_slacks(problem, x)], dtype=bool)
    active_rows = problem.A[is_active]
    if not active_rows.any():
        return np.where(x == problem.lower, lengths, -lengths)

    walls = [[*integer_row(-row), 0] for row in active_rows if row.any()]
    direction = interior_point(walls, [-1] * problem.dim, [1] * problem.dim)
    if direction is None:
        raise InputError("the polytope is flat, so it has no interior")

    # That may be a corner of the cube. Its equal coordinates would leave a pool's candidates tied, so bend it.
    for power in range(1, 16):
        bent = nearest_floats(direction) + lengths / 8**power
        exact = _rationals(bent)
        if all(sum(map(mul, wall, exact)) > 0 for wall in walls):
            return bent
    return np.array(direction, dtype=object)


def step_floats(step: Step) -> Floats:
    """The floats nearest to a step."""
    return nearest_floats(step.tolist()) if step.dtype == object else step


def exact_slacks(problem: Problem, x: Floats) -> list[Rational]:
    """``b - A @ x``, for the rows of the domain's polytope."""
    if not len(problem.b):
        return []
    point = _rationals(x)
    rows = zip(problem.A, _rationals(problem.b), strict=True)
    return [limit - sum(map(mul, _rationals(row), point)) for row, limit in rows]


def _rationals(values: Floats) -> list[Rational]:
    return [rational(value) for value in values.tolist()]
