"""One worker's part of a search. What goes in and what comes out can be pickled."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from regions._base import Bits, Floats, Stopped, paced
from regions._exact.numbers import Rational, float_below, rational
from regions._parallel import Deadline, watched
from regions._verify.graph import UNGATED
from regions._verify.kernels import space
from regions._verify.kernels.branch import explore
from regions._verify.question import Point, Question
from regions._verify.rationals import Relaxation, best_point, meets, values_at
from regions._verify.workspace import make_room, new_space

_MOST_PATIENCE = 1 << 20
_BRIEF = 1 << 16  # weights; bounding fewer is not worth a thread
_WORK_OF_A_CLOSER_LOOK = 100  # for each weight


class SearchNode(NamedTuple):
    box: Floats
    signs: Bits
    notes: Floats

    @classmethod
    def roots(cls, question: Question) -> list["SearchNode"]:
        signs = np.full(question.graph.size, space.OPEN, dtype=np.uint8)
        return [
            cls(np.append(goal.lower, goal.upper), signs, np.array([index, math.inf, math.inf, 0, 0]))
            for index, goal in enumerate(paced(question.goals, 10))
        ]


@dataclass(frozen=True)
class SearchTask:
    """Examine ``cells``, last first, for a point at which the soft conditions reach ``level``."""

    cells: list[SearchNode]
    level: Rational
    work: int
    seconds: float


@dataclass(frozen=True, eq=False)
class FeasiblePoint:
    """A point that meets goal number ``goal``, and the exact value there of every node."""

    goal: int
    values: list[Rational]


@dataclass(frozen=True, eq=False)
class Outcome:
    rest: list[SearchNode]
    finding: FeasiblePoint | None = None
    overflowed: bool = False


class Explorer:
    """For one thread at a time. Its tasks are short, so it has no use for a flag to ``stop`` it."""

    def __init__(self, question: Question, stop: Bits | None = None) -> None:
        self.question, self.ws = question, new_space(question)
        explore.prepare(self.ws)
        self._patience = 0
        self._stack = [
            array.reshape(self.ws.slots, -1) for array in (self.ws.boxes, self.ws.signs, self.ws.notes)
        ]

    def run(self, task: SearchTask) -> Outcome:
        ws = self.ws
        for array, column in zip(self._stack, zip(*task.cells, strict=True), strict=True):
            array[: len(column)] = column
        ws.top, ws.work, ws.work_limit = len(task.cells) - 1, 0, task.work
        ws.numbers[space.LEVEL] = float_below(task.level)
        finding = None
        with Deadline(task.seconds).in_force(), suppress(Stopped):  # a Dask worker has no other deadline
            while finding is None and (status := self._explore()) in (space.PROMISING, space.DOUBTFUL):
                settle = status == space.DOUBTFUL or ws.columns == ws.first_gate
                finding = self._look_closer(task.level, settle)
                ws.work += _WORK_OF_A_CLOSER_LOOK * len(ws.weights)
        rest = [SearchNode(*(array[slot].copy() for array in self._stack)) for slot in range(ws.top + 1)]
        return Outcome(rest, finding, status == space.OVERFLOWED)

    def bound_signs(self, lower: Floats, upper: Floats) -> Bits | None:
        """Signs that bounds alone give the nodes on a box of the domain; None if they rule out every goal."""
        box = np.concatenate([[1.0], lower, [1.0], upper])
        self.ws.signs_only = True
        cells = paced(SearchNode.roots(self.question), 100 + len(self.ws.weights) // 10)
        tasks = (SearchTask([cell._replace(box=box)], rational(0), 1, 0.0) for cell in cells)
        signs = next((cell.signs for task in tasks for cell in self._attend(task).rest), None)
        self.ws.signs_only = False
        return signs

    def _attend(self, task: SearchTask) -> Outcome:
        return watched(lambda: self.run(task)) if len(self.ws.weights) > _BRIEF else self.run(task)

    def _explore(self) -> int:
        while (status := explore(self.ws)) == space.CROWDED:
            make_room(self.ws, 2 * self.ws.most_gates)
            self.ws.work_limit = max(self.ws.work_limit, self.ws.work + 1)
        return status

    def _look_closer(self, level: Rational, settle: bool) -> FeasiblePoint | None:
        """Replay the kernel's point. To ``settle`` a doubt, also solve its linear program exactly."""
        ws = self.ws
        if finding := self._replay([rational(x) for x in ws.point], level):
            return finding
        if not settle:
            return None
        conditions = self.question.goals[self._goal()].conditions
        point = best_point(self.question.graph, self._relaxation(), conditions, level)
        if point is None:
            ws.top -= ws.children
            self._patience //= 2
            return None
        ws.doubts_to_skip = self._patience = min(2 * self._patience + 1, _MOST_PATIENCE)
        finding = self._replay(point, level)
        assert finding or ws.children > 1, "with no open gate, the linear program is the graph itself"
        return finding

    def _goal(self) -> int:
        return int(self.ws.notes[self.ws.top * space.NOTES + space.GOAL])

    def _replay(self, point: Point, level: Rational) -> FeasiblePoint | None:
        goal, values = self._goal(), values_at(self.question.graph, point)
        return (
            FeasiblePoint(goal, values)
            if meets(self.question.goals[goal].conditions, values, level)
            else None
        )

    def _relaxation(self) -> Relaxation:
        """Of the cell that the kernel has just replaced by its children."""
        ws, (boxes, signs, _) = self.ws, self._stack
        children = slice(ws.top + 1 - ws.children, ws.top + 1)
        was_open = ((signs[ws.top] == space.OPEN) & (ws.slopes != UNGATED)) | (
            signs[children.start] != signs[ws.top]
        )
        gates = {node: (ws.low[node], ws.high[node]) for node in np.flatnonzero(was_open).tolist()}
        lower, upper = boxes[children, : ws.inputs].min(axis=0), boxes[children, ws.inputs :].max(axis=0)
        return Relaxation(lower, upper, signs[ws.top], gates)
