"""Answering a question by visiting regions, where that is forecast to be quicker than more bounds.

Bounds lose on deep networks and on those that nearly cancel, and these often have few regions. Random descents
estimate how many are left, and the traversal runs while its whole cost is at most a few times what the bounds have
had. So neither method is ever held up for long by the other.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from regions._base import Floats, InputError, Stopped, checkpoint, paced
from regions._enumerate.estimate.descents import Descents
from regions._enumerate.estimate.sampling import guess_regions
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Run
from regions._enumerate.table import Columns
from regions._exact.numbers import Rational
from regions._model import outputs_of
from regions._parallel import Deadline, Workers, watched
from regions._verify.cut import Cut
from regions._verify.kernels.space import HELD_OFF, HELD_ON, OPEN
from regions._verify.nodes import UNGATED
from regions._verify.question import Question
from regions._verify.rationals import values_at
from regions._verify.tasks import FeasiblePoint, SearchNode, goal_of, replay

_SHARE = 3.0  # seconds that the traversal may need in all, for each that the bounds have had
_MOST_INPUTS, _FEW_GATES = 16, 48  # with more of both, there are too many regions to ask
_MOST_GOALS = 256
_DOUBT = 30  # a guess may be this many times too high
_SINGLES, _POPULATION = 6, 8
_LONGEST_WAIT = 4.0  # times as long as the bounds have had, before what they leave is estimated again
_CANDIDATES_AT_ONCE = 512
_HEAD_START = 2000  # regions credited to a run at the usual rate, until its own is known
_FOREVER = 1e9  # seconds

Steps = Iterator[FeasiblePoint | None]
Settle = Callable[[Question, Sequence[SearchNode]], Steps]


class _Clock:
    """Like a time limit, it does not count compiling."""

    seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        with Deadline(_FOREVER).in_force() as deadline:
            before = deadline.seconds_left
            try:
                yield
            finally:
                self.seconds += before - deadline.seconds_left

    def steps(self, steps: Iterable[Any]) -> Iterator[Any]:
        items, end = iter(steps), object()
        while True:
            with self.running():
                item = next(items, end)
            if item is end:
                return
            yield item


class Traversals:
    """Takes over the goals of one box after another. ``settle`` searches given cells to the end."""

    def __init__(
        self, question: Question, workers: Workers, levels: Sequence[Rational], settle: Settle
    ) -> None:
        self._question, self._workers, self._levels, self._settle = question, workers, levels, settle
        self._plain, self._clock = question.plain or question, _Clock()
        network = self._plain.network
        is_hopeless = network.dim > _MOST_INPUTS and np.count_nonzero(network.slopes != UNGATED) > _FEW_GATES
        self._due, self._under_way = math.inf if is_hopeless else 0.0, None
        self._usual_rate = workers.slots / (1e-6 + 1e-10 * network.connections)

    def take_turn(
        self, seconds: float, cells: Callable[[], Iterator[Any]]
    ) -> Generator[FeasiblePoint | None, None, set[int]]:
        """Given the ``seconds`` that the bounds have had, and what they leave. Returns the goals it finished."""
        if self._under_way is None and seconds >= self._due:
            with self._clock.running():
                self._under_way = self._begin([*cells()], seconds)
        while (sweep := self._under_way) and self._clock.seconds + sweep.seconds_left <= _SHARE * seconds:
            for finding in self._clock.steps(sweep.advance()):
                if finding is not None and self._plain is not self._question:
                    point = finding.values[: self._plain.network.inputs]
                    finding = FeasiblePoint(finding.goal, values_at(self._question.network, point))
                yield finding
            if sweep.is_over:
                self._under_way, self._due = None, seconds if sweep.finished else math.inf
                return sweep.finished
        return set()

    def _begin(self, cells: list[Any], seconds: float) -> "_Sweep | None":
        """On the hull of the cells that are left of the first one's box."""
        self._due, goals = _LONGEST_WAIT * seconds, self._question.goals
        if not cells:
            return None
        box = goals[goal_of(cells[0])].box
        chosen = [goal for goal in paced({*map(goal_of, cells)}, 10) if np.array_equal(goals[goal].box, box)]
        levels = {goal: self._levels[goal] for goal in chosen[:_MOST_GOALS]}
        boxes = np.array([cell.box for cell in cells if goal_of(cell) in levels]).reshape(
            -1, 2, len(box) // 2
        )
        hull, affordable = (
            (boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)),
            _SHARE * seconds * self._usual_rate,
        )
        try:
            prepared = PreparedProblem((cut := Cut(self._plain, levels, *hull)).problem)
            regions = _estimate(prepared, affordable, seconds)
        except InputError:  # the traversal needs an interior, and numbers in the range of floats
            return None
        if regions > affordable:
            self._due = seconds * min(_LONGEST_WAIT, max(1.5, regions / affordable))
            return None
        return _Sweep(
            self._plain,
            self._levels,
            self._settle,
            self._workers,
            cut,
            prepared,
            hull,
            regions,
            self._usual_rate,
        )


def _estimate(prepared: PreparedProblem, enough: float, seconds: float) -> float:
    """The number of regions, only roughly if that is more than ``enough``. Infinite if it takes over ``seconds``."""

    def descend() -> float:
        rough = np.logaddexp2.reduce([descents.single() for _ in range(_SINGLES)]) - math.log2(_SINGLES)
        return rough if rough > math.log2(4 * enough) else descents.together(_POPULATION)

    if not len(prepared.problem.b) and (guess := guess_regions(prepared.problem) / _DOUBT) > enough:
        return guess
    stop = np.zeros(1, dtype=np.uint8)
    try:
        with Deadline(seconds).in_force():
            descents = Descents(prepared, prepared.choose_engine("auto"), 0, stop)
            return 2.0 ** min(watched(descend), 1000)
    except Stopped:
        checkpoint()
        return math.inf
    finally:
        stop[0] = 1


class _Sweep:
    """One traversal. Regions that may meet a goal become cells with every gate held, for the kernels to settle."""

    def __init__(
        self,
        question: Question,
        levels: Sequence[Rational],
        settle: Settle,
        workers: Workers,
        cut: Cut,
        prepared: PreparedProblem,
        hull: tuple[Floats, Floats],
        regions: float,
        usual_rate: float,
    ) -> None:
        self._question, self._levels, self._settle, self._workers = question, levels, settle, workers
        self._hull, self._regions, self._usual_rate = hull, regions, usual_rate
        self.is_over, self.finished = False, set[int]()
        self._roots = SearchNode.roots(question)
        self._start(cut, prepared)

    def _start(self, cut: Cut, prepared: PreparedProblem) -> None:
        self._cut, self._run = cut, Run(prepared, self._workers, quiet=True)
        self._walking, self._settling = _Clock(), _Clock()
        self._batches, self._candidates = self._walking.steps(self._run), list[SearchNode]()

    @property
    def seconds_left(self) -> float:
        found, seconds = self._run.found, self._walking.seconds + self._settling.seconds
        return (
            max(self._regions - found, found / 2)
            * (seconds + _HEAD_START / self._usual_rate)
            / (found + _HEAD_START)
        )

    def advance(self) -> Steps:
        """By one batch of regions."""
        batch = next(self._batches, None)
        if batch is None and not self._run.complete:
            raise Stopped(str(self._run.stopped_by))
        if batch is not None and batch.columns is not None:
            yield from self._sift(batch.columns)
        if batch is None or len(self._candidates) >= _CANDIDATES_AT_ONCE:
            if batch is not None and self._is_outdated():
                cut = Cut(
                    self._question, {goal: self._levels[goal] for goal in self._cut.levels}, *self._hull
                )
                self._start(cut, PreparedProblem(cut.problem))
                return
            yield from self._settling.steps(self._settle(self._question, self._candidates))
            self._candidates = []
        if batch is None:
            self.is_over, self.finished = True, {*self._cut.levels}
        yield None

    def _is_outdated(self) -> bool:
        """Whether the levels have risen, and their old gates let so much through that starting again is cheaper."""
        cost = self._settling.seconds + len(self._candidates) * 30 / self._usual_rate
        return cost > self._walking.seconds and any(
            self._levels[goal] != old for goal, old in self._cut.levels.items()
        )

    def _sift(self, columns: Columns) -> Steps:
        network, problem = self._question.network, self._cut.problem
        is_gate = np.concatenate(
            [np.zeros(network.inputs, np.bool_), *(np.full(s.width, s.gated) for s in network.stages)]
        )
        for goal, matches in self._cut.matches(columns.packed).items():
            if not matches.any():
                continue
            points = np.clip(self._cut.points(columns.points[matches]), *self._hull)
            order = np.argsort(self._margins(goal, points))
            yield replay(self._question, goal, points[order[-1]], self._levels[goal])
            signs = np.full((len(order), network.size), OPEN, dtype=np.uint8)
            states = problem.unpack(columns.packed[matches][order])[:, : is_gate.sum()]
            signs[:, is_gate] = np.where(states, HELD_ON, HELD_OFF)
            signs[:, network.slopes == UNGATED] = OPEN
            root = self._roots[goal]._replace(box=np.concatenate(self._hull))
            self._candidates += (root._replace(signs=row) for row in signs)

    @np.errstate(all="ignore")
    def _margins(self, goal: int, points: Floats) -> Floats:
        network, soft = (
            self._question.network,
            [c.floats for c in self._question.goals[goal].conditions if c.soft],
        )
        stages = (*network.stages, network.sums(soft or [{}]))
        return outputs_of(stages, points[:, 1:], constant=points[:, :1]).min(axis=1) / points[:, 0]
