"""One worker's part of a search, a cell at a time in the compiled kernels."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from regions._base import Bits, Floats, Stopped, paced
from regions._exact.numbers import Rational, float_below, rational
from regions._model.proof import CELL, EMPTY, NEXT, steps_of
from regions._parallel import watched
from regions._verify.kernels import space
from regions._verify.kernels.branch import explore
from regions._verify.nodes import UNGATED
from regions._verify.question import Condition, Question
from regions._verify.rationals import Relaxation, best_point, needed_nodes
from regions._verify.tasks import FeasiblePoint, Outcome, SearchNode, SearchTask, goal_of, replay
from regions._verify.workspace import make_room, new_space

_MOST_PATIENCE = 1 << 20
_MOST_EXACT_GATES = 200  # open ones; a rational program on more would take hours
_BRIEF = 1 << 16  # weights; bounding fewer is not worth a thread
_WORK_OF_A_CLOSER_LOOK = 100  # for each weight


class Explorer:
    """For one thread at a time."""

    def __init__(self, question: Question, recording: bool = False) -> None:
        self.question, self.ws = question, new_space(question, recording)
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
        ws.step_count, ws.next_number = 0, task.first_number
        ws.levels[[*task.levels]] = [*map(float_below, task.levels.values())]
        finding = None
        with suppress(Stopped):
            while finding is None and (status := self._explore()) in (space.PROMISING, space.DOUBTFUL):
                settle = status == space.DOUBTFUL or ws.columns == ws.first_gate
                finding = self._look_closer(task.levels[self._goal()], settle)
                ws.work += _WORK_OF_A_CLOSER_LOOK * len(ws.weights)
        rest = [SearchNode(*(array[slot].copy() for array in self._stack)) for slot in range(ws.top + 1)]
        steps = [ws.steps[: 3 * ws.step_count].reshape(-1, 3).copy()] if ws.step_room else []
        return Outcome(rest, [finding] if finding else [], status == space.OVERFLOWED, steps)

    def bound_signs(self, lower: Floats, upper: Floats) -> Bits | None:
        """Signs that bounds alone give the nodes on a box of the domain; None if they rule out every goal."""
        box = np.concatenate([[1.0], lower, [1.0], upper])
        self.ws.signs_only = True
        cells = paced(SearchNode.roots(self.question), 100 + len(self.ws.weights) // 10)
        tasks = (SearchTask([cell._replace(box=box)], {goal_of(cell): rational(0)}, 1, 0.0) for cell in cells)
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
        if finding := replay(self.question, self._goal(), ws.point, level):
            return finding
        if not settle:
            return None
        conditions = self.question.goals[self._goal()].conditions
        if len((relaxation := self._relaxation(conditions)).open_gates) > _MOST_EXACT_GATES:
            return None
        point = best_point(self.question.network, relaxation, conditions, level)
        if point is None:
            ws.top -= ws.children
            self._record_empty()
            self._patience //= 2
            return None
        ws.doubts_to_skip = self._patience = min(2 * self._patience + 1, _MOST_PATIENCE)
        finding = replay(self.question, self._goal(), point, level)
        assert finding or ws.children > 1, "with no open gate, the linear program is the network itself"
        return finding

    def _record_empty(self) -> None:
        """In place of the last cell's split. With no multipliers, the checker solves the same program."""
        if (ws := self.ws).step_room:
            number, start = ws.steps[3 * ws.step_count - 1], ws.step_count - ws.children
            ws.steps[3 * start : 3 * start + 9] = steps_of(
                [NEXT, CELL, EMPTY], 0, [number, number, 0]
            ).ravel()
            ws.step_count = start + 3

    def _goal(self) -> int:
        return int(self.ws.notes[self.ws.top * space.NOTES + space.GOAL])

    def _relaxation(self, conditions: Sequence[Condition]) -> Relaxation:
        """Of the cell that the kernel has just replaced by its children."""
        ws, (boxes, signs, _) = self.ws, self._stack
        children = slice(ws.top + 1 - ws.children, ws.top + 1)
        was_open = ((signs[ws.top] == space.OPEN) & (ws.slopes != UNGATED)) | (
            signs[children.start] != signs[ws.top]
        )
        own = np.where(was_open, space.OPEN, signs[ws.top]).astype(np.uint8)
        is_needed = needed_nodes(self.question.network, own, conditions)
        gates = {
            node: (ws.low[node], ws.high[node]) for node in np.flatnonzero(was_open & is_needed).tolist()
        }
        lower, upper = boxes[children, : ws.inputs].min(axis=0), boxes[children, ws.inputs :].max(axis=0)
        return Relaxation(lower, upper, own, is_needed, gates)
