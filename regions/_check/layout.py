"""The margins of a problem, and how they are numbered.

A *form* is ``(a, c)`` for ``a @ x + c``, over the coordinates in which the domain is not flat. A *margin* is a
form that a pattern needs not to be negative: z for a gate that is on, -z for one that is off, and the winner's
lead for a candidate of a pool. After the gates come the rows of a polytope, and last ``1 >= 0``.

On a flat polytope these are the forms of the problem's chart, whose hull is confirmed in hull.py.
"""

import numpy as np

from regions._base import Bits, Floats, Ints, ragged_owners
from regions._check.evidence import Flags, Statement
from regions._model import Dense, Problem, Stage


class Layout:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.gates = problem.gate_count
        self.free = problem.free
        self.margins = self.gates + len(problem.b) + 1

        chart = problem.chart
        self.box = np.array([chart.lower, chart.upper])[:, self.free]
        self.flat = chart.lower == chart.upper
        self.fixed = np.where(self.flat, chart.lower, 0.0)
        domain = _domain_margins(chart.polytope)
        self.disturbances: tuple[Floats, ...] | None = None  # for each unit, how far its input can be off
        if problem.disturbances is not None:
            self.stages = (*problem.stages, domain)
            self.disturbances = (*problem.disturbances.on_window(), np.zeros(domain.width))
        else:
            self.stages = (*chart.stages, domain)
        ends = np.cumsum([stage.width * stage.gated for stage in self.stages]).tolist()
        self.spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    def in_free_coordinates(self, stated: Floats) -> Floats:
        """Rows ``(a, c)`` in all the coordinates, as the forms that ``stages`` should give."""
        hull = self.problem.flat
        if hull is not None:
            return self.problem.in_free_coordinates(stated) * hull.gain
        if not self.flat.any():
            return stated
        constants = stated @ np.append(self.fixed, 1.0)
        return np.concatenate([stated[..., self.free], constants[..., None]], axis=-1)

    def is_on_hull(self, points: Floats) -> Flags:
        """For each point, whether its other coordinates go with its free ones. On a polytope they are rounded."""
        hull = self.problem.flat
        if hull is None:
            return (points[:, self.flat] == self.fixed[self.flat]).all(axis=1)
        homogeneous = np.column_stack([points[:, self.free], np.ones(len(points))])
        allowance = 2.0**-51 * (len(self.free) + 2) * (abs(homogeneous) @ abs(hull.floats).T)
        return (abs(points - homogeneous @ hull.floats.T) <= allowance).all(axis=1)

    def is_unrounded(self, walls: Ints) -> Flags:
        """Which walls are stated just as the domain has them: a box's sides, and a flat polytope's rows."""
        return walls >= self.gates if self.problem.flat is not None else self.margins_of(walls) < 0

    def states(self, packed: Bits) -> Bits:
        """The patterns, followed by the domain's margins, which are on."""
        states = np.ones((len(packed), self.margins), np.uint8)
        states[:, : self.gates] = self.problem.unpack(packed)
        return states

    def tie_rules(self, states: Bits) -> tuple[Flags, Flags]:
        """For each region, whether each pool has one winner, and which margins may be zero everywhere.

        A unit that is zero everywhere is off, and of equal candidates the first wins.
        """
        valid, may_be_zero = np.ones(len(states), np.bool_), states == 0
        may_be_zero[:, self.gates :] = True
        for stage, span in zip(self.stages, self.spans, strict=True):
            if stage.pools is not None:
                winners, pools = np.cumsum(states[:, span], 1, np.int32), np.arange(1, len(stage.pools))
                valid &= (winners[:, stage.pools[1:] - 1] == pools).all(axis=1)
                may_be_zero[:, span] = winners == np.repeat(pools, np.diff(stage.pools))
        return valid, may_be_zero

    def margins_of(self, walls: Ints) -> Ints:
        """The margin of each of the problem's walls, or -1 for a side of the box."""
        beyond = walls - 2 * self.problem.dim
        return np.where(walls < self.gates, walls, np.where(beyond >= self.gates, beyond, -1))

    def premises(self, said: Statement) -> tuple[Ints, Flags]:
        """For each region its walls as margins, padded with the last; and which sides of the box it lists."""
        count, margins, owners = len(said.points), self.margins_of(said.walls), ragged_owners(said.offsets)
        sides = np.full((count, 2 * self.problem.dim), said.rows is None)
        sides[owners[margins < 0], said.walls[margins < 0] - self.gates] = True
        lengths = np.bincount(owners[margins >= 0], minlength=count)
        walls = np.full((count, lengths.max(initial=1)), self.margins - 1)
        walls[np.arange(walls.shape[1]) < lengths[:, None]] = margins[margins >= 0]
        if said.rows is None:
            walls = np.hstack([walls, np.tile(np.arange(self.gates, self.margins - 1), (count, 1))])
        return np.minimum(walls, self.margins - 1, order="C"), sides.reshape(count, 2, -1)

    def describe(self, margin: int) -> str:
        if margin >= self.gates:
            return f"inequality {margin - self.gates} of the domain"
        layer, unit = self.problem.wall_units(np.array([margin]))[0]
        return f"unit {unit} of layer {layer}"

    def is_continuous(self) -> bool:
        """A rectifier is continuous, and so is a maximum. One candidate of a pool, read alone, is not."""
        for stage in self.stages:
            if stage.pools is not None and (np.any(stage.slopes) or stage is self.stages[-2]):
                return False
            for source, linear in stage.sources:
                if source and (pools := self.stages[source - 1].pools) is not None:
                    matrix = linear.matrix()
                    if (matrix != matrix[:, np.repeat(pools[:-1], np.diff(pools))]).sum():
                        return False
        return True


def _domain_margins(polytope: Stage) -> Stage:
    """The polytope's rows and then the constant 1, as gates that are on."""
    sources = []
    for source, linear in polytope.sources:
        rows = np.zeros((polytope.width + 1, linear.shape[1]))
        offsets, columns, weights = linear.rows()
        rows[ragged_owners(offsets), columns] = weights
        sources.append((source, Dense(rows)))
    return Stage(tuple(sources), np.append(polytope.bias, 1.0), np.zeros(polytope.width + 1))
