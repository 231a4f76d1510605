"""Maxima of linear terms in the outputs: look for a better point until there provably is none."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from regions._base import Floats, paced, stopped_by
from regions._exact.numbers import Rational, float_above, float_below, nearest_floats
from regions._parallel import Workers
from regions._verify.graph import ONE_NODE, ScalarGraph
from regions._verify.question import FINITE, Condition, Encoding, Goal, Question, coordinates
from regions._verify.rationals import total, values_at
from regions._verify.search import Search
from regions._verify.witness import Target, some_input

EXACT_UP_TO = 16  # inputs; with more, rational linear programs are too slow to close the last digits
_RELATIVE_GAP = 10**9
_CLIMBING_ENTRIES = 1 << 26  # in the workspaces of the peaks that are climbed together


class Peak:
    """The maximum, over the domain, of the largest of some sums of nodes."""

    def __init__(
        self, encoding: Encoding, objectives: Sequence[Condition], start: list[Rational], point: Floats
    ) -> None:
        self._encoding, self._objectives = encoding, objectives
        self._best, self._point = self._height(start), point
        self._search: Search | None = None
        self.infinite = False

    @property
    def complete(self) -> bool:
        return self.infinite or (self._search is not None and self._search.complete)

    @property
    def attained(self) -> float:
        return math.inf if self.infinite else float_below(self._best)

    @property
    def bound(self) -> float:
        """No input gives more. Once complete and exact, this is the maximum rounded up."""
        return math.inf if self._search is None else max(float_above(self._level()), self._search.bound)

    @property
    def point(self) -> Floats:
        """Where ``attained`` is attained; NaN if it is infinite."""
        return np.full_like(self._point, np.nan) if self.infinite else self._point

    def consider(self, values: list[Rational]) -> None:
        if (height := self._height(values)) > self._best:
            self._best, self._point = height, _point(self._encoding, values)
            if self._search is not None:
                self._search.level = self._level()

    def climb(self, workers: Workers) -> Iterator[list[Rational] | None]:
        """Each step may give the values of the nodes at a better point."""
        graph = self._encoding.graph
        goals = [
            _maximising(goal, objective)
            for goal in self._encoding.goals(())
            for objective in paced(self._objectives, 10)
        ]
        horizon = Search(
            Question(graph, tuple(_at_infinity(g) for g in goals if not g.lower[ONE_NODE])), workers
        )
        for finding in horizon:
            if finding is not None:
                self.infinite = True
                return
            yield None
        if horizon.complete:  # no objective rises without end, so any better point has w > 0
            self._search = Search(Question(graph, tuple(goals)), workers, self._level(), by_bound=True)
            yield from (None if finding is None else finding.values for finding in self._search)

    def _height(self, values: list[Rational]) -> Rational:
        objectives = paced(self._objectives, 3)
        return max(total(objective.terms, values) for objective in objectives) / values[ONE_NODE]

    def _level(self) -> Rational:
        exact = len(self._encoding.problem.free) <= EXACT_UP_TO
        return self._best if exact else self._best + abs(self._best) / _RELATIVE_GAP


def _maximising(goal: Goal, objective: Condition) -> Goal:
    constraints = [condition.hardened() for condition in goal.conditions if condition != FINITE]
    return replace(goal, conditions=(*constraints, replace(objective, strict=True)))


def _at_infinity(goal: Goal) -> Goal:
    return replace(goal, upper=np.append(0.0, goal.upper[1:]))


def _point(encoding: Encoding, values: list[Rational]) -> Floats:
    return nearest_floats(coordinates(values[: encoding.graph.inputs]))


def first_peaks(encoding: Encoding, groups: Iterable[Sequence[Condition]]) -> list[Peak]:
    """A peak for each group, which knows one input so far."""
    start = values_at(encoding.graph, some_input(encoding, [Target(())], "the domain"))
    point = _point(encoding, start)
    return [Peak(encoding, group, start, point) for group in paced(groups, 20)]


def climb_all(peaks: Sequence[Peak], graph: ScalarGraph, workers: Workers) -> None:
    """As many as memory allows take turns, so that a time limit leaves bounds on all of them."""
    room = 2 + _CLIMBING_ENTRIES // (len(graph.weights) + graph.size * (graph.inputs + 200))
    waiting = ((peak, peak.climb(workers)) for peak in peaks)
    climbs = dict(islice(waiting, room))
    while climbs and not stopped_by():
        for peak, climb in list(climbs.items()):
            try:
                values = next(climb) if not stopped_by() else None
            except StopIteration:
                del climbs[peak]
                climbs.update(islice(waiting, 1))
                continue
            if values is not None:
                for other in climbs:
                    other.consider(values)
