"""What goes to a worker, and what comes back. All of it can be pickled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regions._base import Bits, Floats, paced
from regions._exact.numbers import Rational, rational
from regions._verify.kernels.space import BOUND, GOAL, HELD_OFF, NOTES, NUMBER, OPEN, PROMISE
from regions._verify.question import Point, Question
from regions._verify.rationals import meets, values_at

NUMBERS_PER_TASK = 1 << 26  # for the cells that it makes


class SearchNode(NamedTuple):
    box: Floats
    signs: Bits
    notes: Floats

    @classmethod
    def roots(cls, question: Question, first_number: int = 0) -> list["SearchNode"]:
        signs, notes = (
            np.full(question.network.size, OPEN, dtype=np.uint8),
            np.zeros((len(question.goals), NOTES)),
        )
        notes[:, [BOUND, PROMISE]], notes[:, GOAL] = math.inf, np.arange(len(notes))
        notes[:, NUMBER] = first_number + notes[:, GOAL]
        return [
            cls(goal.box, signs, note) for goal, note in paced(zip(question.goals, notes, strict=True), 10)
        ]

    @property
    def held_count(self) -> int:
        return int(np.count_nonzero(self.signs >= HELD_OFF))

    @property
    def nbytes(self) -> int:
        return self.box.nbytes + self.signs.nbytes + 512


def goal_of(cell: Any) -> int:
    return int(cell.notes[GOAL])


@dataclass(frozen=True)
class SearchTask:
    """Examine ``cells``, last first, for a point at which the soft conditions reach their goal's level."""

    cells: Sequence[Any]
    levels: Mapping[int, Rational]
    work: int
    seconds: float
    first_number: int = 0


@dataclass(frozen=True, eq=False)
class FeasiblePoint:
    """A point that meets goal number ``goal``, and the exact value there of every node."""

    goal: int
    values: Sequence[Rational]


@dataclass(frozen=True, eq=False)
class Outcome:
    """``steps`` are for the certificate, if one is being written."""

    rest: Sequence[Any]
    findings: Sequence[FeasiblePoint] = ()
    overflowed: bool = False
    steps: Sequence[Floats] = ()


def replay(question: Question, goal: int, point: Point | Floats, level: Rational) -> FeasiblePoint | None:
    """The point, if in exact arithmetic it meets the goal. It must be in the goal's box."""
    values = values_at(question.network, [rational(x) for x in point])
    return FeasiblePoint(goal, values) if meets(question.goals[goal].conditions, values, level) else None
