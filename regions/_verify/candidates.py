"""Regions that may meet a goal, each decided by a small linear program: first on rounded rows, then exactly."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from regions._base import Floats, checkpoint, paced
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import float_rows, gate_walls
from regions._enumerate.table import Columns
from regions._exact.numbers import Rational, rational
from regions._exact.simplex import maximize
from regions._verify.cut import Cut
from regions._verify.nodes import ONE_NODE
from regions._verify.question import Condition, Point

Row = list[Rational]  # (a, c) for a @ x + c

_BLURRED = 1e-6  # with errors of this share, too many regions would need rationals


class _Margin(NamedTuple):
    width: Rational
    point: list[Rational]


class Candidates:
    """``levels`` is read afresh for each region, since the points found raise it."""

    def __init__(self, cut: Cut, prepared: PreparedProblem, levels: Sequence[Rational]) -> None:
        self._cut, self._levels, problem = cut, levels, cut.problem
        self._along, self._exact = (
            prepared.along(np.arange(problem.dim)),
            prepared.exact.rows(np.eye(problem.dim, problem.dim + 1)),
        )
        self._box = [[*map(rational, side.tolist())] for side in cut.box]
        self._reach = max(1.0, float(abs(np.array(cut.box)).max()))
        self._lift = [[*map(rational, row)] for row in cut.lift.tolist()]
        self._sides = [
            side
            for row, low, high in zip(
                self._lift, *([*map(rational, end.tolist())] for end in cut.hull), strict=True
            )
            for side in ([*row[:-1], row[-1] - low], [*(-a for a in row[:-1]), high - row[-1]])
            if self._highest([-entry for entry in side]) > 0
        ]

    def points(self, goal: int, columns: Columns) -> Iterator[Point]:
        """Points that meet the goal at its level then, until none of the regions has one. The best come first."""
        problem, level = self._cut.problem, self._levels[goal]
        (walls, offsets), margins = gate_walls(columns, problem.gate_count), self._margins(goal, columns)
        is_soft = any(condition.soft for condition in self._cut.conditions[goal])
        least_w = rational(self._cut.hull[0][ONE_NODE] * is_soft)
        for region, margin in margins:
            self._exact.select(problem.unpack(columns.packed[region]))
            while margin is None or margin >= (self._levels[goal] - level) * least_w:
                checkpoint()
                if (
                    point := self._exactly(goal, walls[offsets[region] : offsets[region + 1]].tolist())
                ) is None:
                    break
                yield [_value(row, point) for row in self._lift]

    def _margins(self, goal: int, columns: Columns) -> list[tuple[int, Rational | None]]:
        """The regions that rounded rows do not rule out, each with a bound on its margin unless they overflow."""
        problem, conditions, (units, scales) = (
            self._cut.problem,
            self._cut.conditions[goal],
            self._cut.outputs[goal],
        )
        walls, maps = (self._eased(columns, maps=maps) for maps in (False, True))
        pairs = zip(
            maps.reshape(len(columns), -1, problem.dim + 1)[:, units],
            np.split(walls, gate_walls(columns, problem.gate_count)[1][1:-1]),
            strict=True,
        )
        bounded, unbounded = [], []
        for region, pair in enumerate(paced(pairs, 2000)):
            if not np.isfinite(np.vstack(pair)).all():
                unbounded.append((region, None))
                continue
            sums, given = ([[*map(rational, row)] for row in part.tolist()] for part in pair)
            rows = self._above(conditions, sums, scales, self._levels[goal])
            if found := self._widest(conditions, rows, given, lambda c: c.soft):
                bounded.append((region, found.width))
        return [*sorted(bounded, key=lambda entry: -entry[1]), *unbounded]

    @np.errstate(all="ignore")
    def _eased(self, columns: Columns, *, maps: bool) -> Floats:
        """Rows that are nowhere in the box below the true ones."""
        rows, errors = float_rows(self._along, columns, maps=maps)
        if errors.max(initial=0) > _BLURRED * abs(rows).max(initial=0) and (sharp := self._along.sharpened()):
            rows, errors = float_rows(sharp, columns, maps=maps)
        rows[:, -1] = np.nextafter(rows[:, -1] + np.nextafter(errors * self._reach, np.inf), np.inf)
        return rows

    def _above(
        self, conditions: Sequence[Condition], sums: list[Row], scales: Sequence[Rational], level: Rational
    ) -> list[Row]:
        return [
            [
                entry / scale - level * w * int(condition.soft)
                for entry, w in zip(row, self._lift[ONE_NODE], strict=True)
            ]
            for condition, row, scale in zip(conditions, sums, scales, strict=True)
        ]

    def _exactly(self, goal: int, walls: list[int]) -> list[Rational] | None:
        conditions, (units, scales) = self._cut.conditions[goal], self._cut.outputs[goal]
        sums = self._exact.rationals(len(self._cut.problem.stages) - 1, units)
        rows = self._above(conditions, sums, scales, self._levels[goal])
        if any(
            self._highest(row) <= 0
            for row, condition in zip(rows, conditions, strict=True)
            if condition.strict
        ):
            return None
        given = [self._exact.gate_row(wall)[0].tolist() for wall in walls]
        found = self._widest(conditions, rows, given, lambda c: c.soft or c.strict)
        if found and not found.width and any(c.strict for c in conditions):
            found = self._widest(conditions, rows, given, lambda c: c.strict)
            found = found if found and found.width else None
        return found and found.point

    def _widest(
        self, conditions: Sequence[Condition], rows: list[Row], walls: list[Any], counts: Any
    ) -> _Margin | None:
        """The most by which all conditions that ``counts`` can hold while the others do; None if they cannot."""
        weights = [int(counts(condition)) for condition in conditions]
        ceiling = min(
            (self._highest(row) for row, weight in zip(rows, weights, strict=True) if weight), default=1
        )
        if ceiling < 0:
            return None
        table = [[-weight, *row] for weight, row in zip(weights, rows, strict=True)]
        table += ([0, *row] for row in (*walls, *self._sides))
        lower, upper = self._box
        best = maximize([1] + [0] * len(lower), table, [0, *lower], [ceiling, *upper])
        return best and _Margin(best[0], best[1:])

    def _highest(self, row: Row) -> Rational:
        return _value(row, [high if a > 0 else low for a, low, high in zip(row, *self._box, strict=False)])


def _value(row: Row, point: Sequence[Rational]) -> Rational:
    return sum((a * x for a, x in zip(row, point, strict=False)), row[-1])
