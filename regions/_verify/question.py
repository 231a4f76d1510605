"""The one question behind every query: does some input meet one of these goals?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from regions._base import Floats, Ints, paced
from regions._exact.numbers import Rational, rational
from regions._model import Problem, Stage, attached
from regions._model.properties.formula import ONE, Atom
from regions._verify.graph import ONE_NODE, Builder, ScalarGraph

_FAR = 1e100  # a side beyond this is handled like an infinite one, so that nothing overflows

Point: TypeAlias = list[Rational]  # (w, t) stands for the coordinates t / w


@dataclass(frozen=True)
class Condition:
    """A sum of nodes is positive, or with ``strict`` false, at least zero.

    The search steers for inputs at which the ``soft`` conditions hold by the widest margin, and can ask them to
    reach a level other than zero.
    """

    terms: tuple[tuple[int, Rational], ...]
    strict: bool = False
    soft: bool = True

    @classmethod
    def of(cls, terms: Iterable[tuple[Any, Any]], *, strict: bool = False) -> "Condition":
        total: dict[int, Rational] = {}
        for node, coefficient in terms:
            total[int(node)] = total.get(int(node), 0) + rational(coefficient)
        return cls(tuple(sorted((node, c) for node, c in total.items() if c)), strict)

    def hardened(self) -> "Condition":
        return replace(self, soft=False)

    def opposite(self) -> "Condition":
        return replace(self, terms=tuple((node, -c) for node, c in self.terms))


@dataclass(frozen=True, eq=False)
class Goal:
    """All of the conditions at once, on a box of the graph's inputs."""

    conditions: tuple[Condition, ...]
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Question:
    graph: ScalarGraph
    goals: tuple[Goal, ...]


class Encoding:
    """A problem as a graph under construction, with the nodes of the network's inputs and outputs.

    The stages ``beside`` it read the same input.
    """

    def __init__(self, problem: Problem, beside: Sequence[Stage] = ()) -> None:
        self.problem, self.builder = problem, Builder(problem.dim)
        self.layers = self.builder.add(
            attached(problem.stages, beside, problem.input_value), self.builder.coordinates
        )
        self.x: Ints = self.layers[problem.input_value]
        self.y: Ints = self.layers[len(problem.stages)]
        self.walls = [
            Condition.of([(ONE_NODE, limit), *zip(self.builder.coordinates, -row, strict=True)])
            for row, limit in paced(zip(problem.A, problem.b, strict=True), 3 * problem.dim)
        ]

    def condition(self, atom: Atom) -> Condition:
        nodes = {"x": self.x, "y": self.y}
        terms = [(ONE_NODE if key == ONE else nodes[key[0]][key[1]], c) for key, c in atom.terms]
        return Condition.of(terms, strict=atom.strict)

    def goals(
        self, conditions: Sequence[Condition], lower: Floats | float = -np.inf, upper: Floats | float = np.inf
    ) -> list[Goal]:
        """Goals that together cover the part of the domain within ``lower`` and ``upper``."""
        low, high = np.maximum(self.problem.lower, lower), np.minimum(self.problem.upper, upper)
        stated = {condition.terms for condition in (*conditions, *self.walls)}
        opposed = {c for c in (*conditions, *self.walls) if c.opposite().terms in stated}
        if any(condition.strict for condition in opposed):
            return []
        # An equation leaves no margin to steer by.
        steered = tuple(c.hardened() if c in opposed else c for c in (*conditions, *self.walls))
        return _compactified(steered, low, high)

    @cached_property
    def graph(self) -> ScalarGraph:
        """Reading this ends the construction."""
        return self.builder.graph()


FINITE = Condition.of([(ONE_NODE, 1)], strict=True)


def _compactified(conditions: tuple[Condition, ...], lower: Floats, upper: Floats) -> list[Goal]:
    """Finite boxes for a box that may be infinite.

    Write x = t / w. The graph is homogeneous in (w, t), so it is enough to look at the faces of a cube: w = 1
    for the inputs near the origin, and t[j] = 1 or -1, with 0 < w <= 1, for those whose largest is x[j].
    """
    if (lower > upper).any():
        return []
    wide = np.maximum(-lower, upper) > _FAR
    near = np.where(wide, np.maximum(lower, -1), lower), np.where(wide, np.minimum(upper, 1), upper)
    goals = [Goal(conditions, np.append(1.0, near[0]), np.append(1.0, near[1]))] * all(near[0] <= near[1])
    if not wide.any():
        return goals
    sides = [
        Condition.of([(j + 1, sign), (ONE_NODE, -sign * side[j])]).hardened()
        for sign, side in ((1, lower), (-1, upper))
        for j in np.flatnonzero(np.isfinite(side) & (side != 0))
    ]
    low = np.append(0.0, np.minimum(np.where(wide, -1.0 * (lower < 0), lower), 0))
    high = np.append(1.0, np.maximum(np.where(wide, 1.0 * (upper > 0), upper), 0))
    for j in np.flatnonzero(wide):
        for face in [-1.0] * bool(lower[j] < -1) + [1.0] * bool(upper[j] > 1):
            on_face = np.arange(len(low)) == j + 1
            box = np.where(on_face, face, low), np.where(on_face, face, high)
            goals.append(Goal((*conditions, *sides, FINITE), *box))
    return goals


def coordinates(point: Point) -> list[Rational]:
    return [t / point[0] for t in point[1:]]


def beats(outputs: Ints, rival: int, label: int) -> Condition:
    """Class ``rival`` is preferred to ``label``. Ties go to the lower index; one output is a score for 1."""
    terms = (
        [(outputs[0], rival - label)] if len(outputs) == 1 else [(outputs[rival], 1), (outputs[label], -1)]
    )
    return Condition.of(terms, strict=rival > label)
