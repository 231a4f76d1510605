"""Some goals on one box as a problem for the traversal, with a last layer of gates that shows where they are met.

Regions are of full dimension, but a goal may be met at one point. So a condition that is not strict is eased a
little. Then the closure of some region that has all of a goal's gates on holds any point that meets the goal.
"""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np
from flint import fmpq_mat

from regions._base import Bits, Floats, InputError
from regions._exact.numbers import Rational, float_below, float_pieces, fraction, nearest_floats, rational
from regions._model import (
    Box,
    Dense,
    Network,
    Polytope,
    Problem,
    Sparse,
    Stage,
    attached,
    homogeneous,
    picking,
)
from regions._verify.nodes import ONE_NODE, NumberedStages
from regions._verify.question import Condition, Question

_EASE, _LEAST_EASE = 2.0**-36, 2.0**-100  # any that is positive would do

Row = list[Rational]  # weights on (w, t), then a constant


class Cut:
    """``levels`` names the goals. Raises InputError if the box and their conditions on the inputs leave no room."""

    def __init__(
        self, question: Question, levels: Mapping[int, Rational], lower: Floats, upper: Floats
    ) -> None:
        network, goals = question.network, {index: question.goals[index] for index in levels}
        self.levels = levels
        shared = [
            condition
            for condition in next(iter(goals.values())).conditions
            if all(node < network.inputs for node, _ in condition.terms)
            and all(
                condition in goal.conditions and not (condition.soft and levels[i])
                for i, goal in goals.items()
            )
        ]
        self._lift, domain, imposed = _domain(shared, lower, upper)
        places: dict[tuple[Condition, float], int] = {}
        self._gates = {
            index: [
                places.setdefault((c, float_below(levels[index]) * c.soft), len(places))
                for c in goal.conditions
                if c not in imposed
            ]
            for index, goal in goals.items()
        }
        self._count = max(1, len(places))
        stages = self._with_gates(network, [*places] or [(Condition(()), 0.0)])
        self.problem = Problem.of(Network._from_stages(stages, (self._lift.shape[1] - 1,)), domain)

    def _with_gates(
        self, network: NumberedStages, gates: Sequence[tuple[Condition, float]]
    ) -> Sequence[Stage]:
        sums = [_above(*gate) for gate in gates]
        pieces = [(gate, piece) for gate, terms in enumerate(sums) for piece in float_pieces(terms)]
        stages = self._lifted((*network.stages, network.sums([piece for _, piece in pieces])))
        added = Sparse((np.ones(len(pieces)), ([gate for gate, _ in pieces], range(len(pieces)))))
        ease = np.zeros(len(gates))
        for gate, piece in pieces:
            if not gates[gate][0].strict:
                ease[gate] += max(_EASE * sum(map(abs, piece.values())), _LEAST_EASE)
        output = Stage(((len(stages) + 1, picking(np.zeros(1, np.int64), len(gates))),), np.zeros(1))
        return (*stages, Stage(((len(stages), added),), ease, np.zeros(len(gates))), output)

    def _lifted(self, stages: Sequence[Stage]) -> Sequence[Stage]:
        """In the coordinates that are left."""
        slopes, constants = self._lift[:, :-1], self._lift[:, -1]
        if slopes[ONE_NODE].any() or constants[ONE_NODE] != 1:
            order = np.roll(np.arange(len(slopes)), -1)
            stages = homogeneous(
                stages, Stage(((0, Dense(np.eye(len(order) - 1, len(order)))),), np.zeros(len(order) - 1))
            )
        elif np.array_equal(self._lift[1:], np.eye(len(slopes) - 1, len(slopes))):
            return stages
        else:
            order = np.arange(1, len(slopes))
        return attached([Stage(((0, Dense(slopes[order])),), constants[order])], stages, 1)

    def matches(self, packed: Bits) -> dict[int, Bits]:
        """For each goal, which regions may meet it."""
        first = self.problem.gate_count - self._count
        on = np.unpackbits(packed[:, first // 8 :], axis=1, bitorder="little")[:, first % 8 :].view(np.bool_)
        return {goal: on[:, gates].all(axis=1) for goal, gates in self._gates.items()}

    def points(self, coordinates: Floats) -> Floats:
        """Rounded, as (w, t)."""
        return coordinates @ self._lift[:, :-1].T + self._lift[:, -1]


def _above(condition: Condition, level: float) -> dict[int, Fraction]:
    if not math.isfinite(level):
        raise InputError("the level is beyond the range of floats")
    terms = {node: fraction(weight) for node, weight in condition.terms}
    return terms | {ONE_NODE: terms.get(ONE_NODE, 0) - Fraction(level)}


def _domain(
    shared: Sequence[Condition], lower: Floats, upper: Floats
) -> tuple[Floats, Box | Polytope, set[Condition]]:
    """(w, t) as affine forms in the coordinates that equations leave free, their domain, and what that imposes."""
    size = len(lower)

    def row(terms: Mapping[int, Rational], constant: float = 0.0) -> Row:
        return [*(rational(terms.get(node, 0)) for node in range(size)), rational(constant)]

    rows = {condition: row(dict(condition.terms)) for condition in shared}
    stated = {condition.terms for condition in shared}
    equations = [row({node: 1}, -lower[node]) for node in np.flatnonzero(lower == upper).tolist()]
    lift, free = _solved([*equations, *(rows[c] for c in shared if c.opposite().terms in stated)], size)
    if not _are_floats(lift.entries()):
        lift, free = _solved(equations, size)

    def lifted(given: Row) -> Row:
        return (fmpq_mat([given]) * lift).entries()

    bound = np.setdiff1d(np.flatnonzero(lower < upper), free).tolist()
    sides = [
        lifted(row({n: sign}, -sign * side[n])) for n in bound for sign, side in ((1, lower), (-1, upper))
    ]
    walls = {condition: wall for condition, given in rows.items() if _are_floats(wall := lifted(given))}
    table = np.array([nearest_floats(w) for w in (*filter(_are_floats, sides), *walls.values())]).reshape(
        -1, len(free) + 1
    )
    least = np.minimum(table[:, :-1] * lower[free], table[:, :-1] * upper[free]).sum(axis=1) + table[:, -1]
    table, eye = table[least < 0], np.eye(len(free))  # leaving a row out only makes the domain larger
    forms = nearest_floats(lift.entries()).reshape(size + 1, -1)[:-1]
    if not len(table):
        return forms, Box(lower[free], upper[free]), {*walls}
    A, b = np.vstack([-table[:, :-1], -eye, eye]), np.concatenate([table[:, -1], -lower[free], upper[free]])
    return forms, Polytope(A, b), {*walls}


def _solved(equations: list[Row], size: int) -> tuple[fmpq_mat, list[int]]:
    """The solutions, with a last entry of 1, as a matrix times the free coordinates and 1."""
    reduced, rank = fmpq_mat(equations or [[0] * (size + 1)]).rref()
    solved = {next(j for j, entry in enumerate(line) if entry): line for line in reduced.tolist()[:rank]}
    free = [j for j in range(size) if j not in solved]
    if size in solved or not free:
        raise InputError("the equations leave at most one point")
    lines = [[-solved[i][j] if i in solved else int(i == j) for j in (*free, size)] for i in range(size + 1)]
    return fmpq_mat(lines), free


def _are_floats(numbers: Sequence[Rational]) -> bool:
    floats = nearest_floats(numbers)
    return bool(np.isfinite(floats).all()) and [*map(rational, floats.tolist())] == [*numbers]
