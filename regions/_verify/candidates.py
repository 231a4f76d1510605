"""Regions that may meet a goal, each put to ever dearer tests: its corners, a linear program, and an exact one."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from regions._base import Floats, checkpoint, ragged_offsets
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import corners_by_vertices, float_rows, gate_walls
from regions._enumerate.table import Columns
from regions._exact.numbers import Rational, float_below, nearest_floats, rational, unscaled
from regions._exact.simplex import maximize
from regions._verify.cut import Cut
from regions._verify.kernels.space import UNDERFLOW
from regions._verify.nodes import ONE_NODE
from regions._verify.question import Condition, Point

Row = list[Rational]  # (a, c) for a @ x + c

_ROUNDING = 2.0**-46
_BLURRED = 1e-6  # with errors of this share, too many regions would need rationals


class Candidates:
    """``levels`` is read afresh for each region, since the points found raise it."""

    def __init__(self, cut: Cut, prepared: PreparedProblem, levels: Sequence[Rational]) -> None:
        self._cut, self._prepared, self._levels, problem = cut, prepared, levels, cut.problem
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
        problem, conditions, (units, scales) = (
            self._cut.problem,
            self._cut.conditions[goal],
            self._cut.outputs[goal],
        )
        rows, were_lost = self._eased(columns, maps=True)
        maps = rows.reshape(len(columns), -1, problem.dim + 1)[:, units]
        soft = (maps / nearest_floats(scales)[:, None])[:, [condition.soft for condition in conditions]]
        # Where floats lose the rows, corners would need rationals for each gate, so the box stands in for them.
        tops = self._tops_in_box(soft) if were_lost else self._tops(columns, soft)
        chosen = np.flatnonzero(~(tops < self._floor(goal)))
        chosen = chosen[np.argsort(-tops[chosen], kind="stable")]
        walls, offsets = gate_walls(columns := columns.take(chosen), problem.gate_count)
        eased = self._eased(columns, maps=False)[0] if len(chosen) else maps[:0]
        for region, place in enumerate(chosen.tolist()):
            own = slice(*offsets[region : region + 2])
            while not tops[place] < self._floor(goal) and self._may_meet(goal, maps[place], eased[own]):
                self._exact.select(problem.unpack(columns.packed[region]))
                if (point := self._exactly(goal, walls[own].tolist())) is None:
                    break
                yield [_value(row, point) for row in self._lift]

    def _floor(self, goal: int) -> float:
        """No soft condition of the goal is below this where it is met."""
        return min(float_below(self._levels[goal] * rational(end[ONE_NODE])) for end in self._cut.hull)

    @np.errstate(all="ignore")
    def _tops(self, columns: Columns, maps: Floats) -> Floats:
        """For each region, a bound on the least of these rows, from its corners."""
        if not self._prepared.has_vertices:
            return np.full(len(columns), np.inf)
        parts = [part[:3] for part in corners_by_vertices(self._prepared, columns)]
        counts, points, radii = map(np.concatenate, zip(*parts, strict=True))
        rows = maps.repeat(counts, axis=0)
        doubts = radii[:, None] * self._prepared.frame.scale + _ROUNDING * self._reach
        values = (rows[..., :-1] * points[:, None] + abs(rows[..., :-1]) * doubts[:, None]).sum(
            axis=2
        ) + rows[..., -1]
        values += _ROUNDING * (abs(values) + abs(rows[..., -1])) + UNDERFLOW * self._reach
        return np.maximum.reduceat(values, ragged_offsets(counts)[:-1]).min(axis=1, initial=np.inf)

    @np.errstate(all="ignore")
    def _tops_in_box(self, maps: Floats) -> Floats:
        sizes = abs(maps[..., :-1]).sum(axis=2) * self._reach
        values = sizes + maps[..., -1] + _ROUNDING * (sizes + abs(maps[..., -1])) + UNDERFLOW * self._reach
        return values.min(axis=1, initial=np.inf)

    def _may_meet(self, goal: int, *eased: Floats) -> bool:
        checkpoint()
        if not np.isfinite(np.vstack(eased)).all():
            return True
        sums, walls = ([[*map(rational, row)] for row in part.tolist()] for part in eased)
        return self._widest(goal, self._above(goal, sums), walls, lambda _: False) is not None

    @np.errstate(all="ignore")
    def _eased(self, columns: Columns, *, maps: bool) -> tuple[Floats, bool]:
        """Rows that are nowhere in the box below the true ones, and whether floats alone had lost them."""
        rows, errors = float_rows(self._along, columns, maps=maps)
        if errors.max(initial=0) > _BLURRED * abs(rows).max(initial=0) and (sharp := self._along.sharpened()):
            rows, errors = float_rows(sharp, columns, maps=maps)
        if were_lost := bool(errors.max(initial=0) > abs(rows).max(initial=0)):
            rows = np.array([*map(nearest_floats, self._exact_rows(columns, maps=maps))])
            errors = _ROUNDING * abs(rows).sum(axis=1) + UNDERFLOW
        rows[:, -1] = np.nextafter(rows[:, -1] + np.nextafter(errors * self._reach, np.inf), np.inf)
        return rows, were_lost

    def _exact_rows(self, columns: Columns, *, maps: bool) -> Iterator[Row]:
        problem = self._cut.problem
        walls, offsets = gate_walls(columns, problem.gate_count)
        for packed, own in zip(columns.packed, np.split(walls, offsets[1:-1]), strict=True):
            checkpoint()
            self._exact.select(problem.unpack(packed))
            if maps:
                yield from self._exact.rationals(len(problem.stages) - 1)
            else:
                yield from (
                    unscaled(row.tolist(), exponent) for row, exponent in map(self._exact.gate_row, own)
                )

    def _above(self, goal: int, sums: list[Row]) -> list[Row]:
        """The conditions less their level, from the problem's outputs."""
        level, parts = self._levels[goal], (self._cut.conditions[goal], sums, self._cut.outputs[goal][1])
        return [
            [
                entry / scale - level * w * int(c.soft)
                for entry, w in zip(row, self._lift[ONE_NODE], strict=True)
            ]
            for c, row, scale in zip(*parts, strict=True)
        ]

    def _exactly(self, goal: int, walls: list[int]) -> Row | None:
        conditions, last = self._cut.conditions[goal], len(self._cut.problem.stages) - 1
        rows = self._above(goal, self._exact.rationals(last, self._cut.outputs[goal][0]))
        if any(
            self._highest(row) <= 0
            for row, condition in zip(rows, conditions, strict=True)
            if condition.strict
        ):
            return None
        given = [self._exact.gate_row(wall)[0].tolist() for wall in walls]
        found = self._widest(goal, rows, given, lambda c: c.soft or c.strict)
        if found and not found[0] and any(condition.strict for condition in conditions):
            found = self._widest(goal, rows, given, lambda c: c.strict)
            return found[1:] if found and found[0] else None
        return found and found[1:]

    def _widest(
        self, goal: int, rows: list[Row], walls: list[Row], counts: Callable[[Condition], bool]
    ) -> Row | None:
        """The most by which every condition that ``counts`` can hold while the others do, and then where."""
        weights = [int(counts(condition)) for condition in self._cut.conditions[goal]]
        ceiling = min(
            (self._highest(row) for row, weight in zip(rows, weights, strict=True) if weight), default=1
        )
        if ceiling < 0:
            return None
        table = [[-weight, *row] for weight, row in zip(weights, rows, strict=True)]
        table += ([0, *row] for row in (*walls, *self._sides))
        lower, upper = self._box
        return maximize([1] + [0] * len(lower), table, [0, *lower], [ceiling, *upper])

    def _highest(self, row: Row) -> Rational:
        return _value(row, [high if a > 0 else low for a, low, high in zip(row, *self._box, strict=False)])


def _value(row: Row, point: Sequence[Rational]) -> Rational:
    return sum((a * x for a, x in zip(row, point, strict=False)), row[-1])
