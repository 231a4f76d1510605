"""Sharing a search out among threads or a Dask cluster, most promising cells first."""

import heapq
import itertools
import math
import pickle
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from typing import Any

from regions._exact.numbers import Rational, rational
from regions._parallel.cluster import check_client, remotely
from regions._parallel.deadline import (
    NO_MEMORY,
    POLL_SECONDS,
    Deadline,
    Stopped,
    current_deadline,
    in_background,
)
from regions._parallel.pool import LostWorkersError, thread_count
from regions._verify.explorer import Cell, Explorer, FeasiblePoint, Outcome, SearchTask
from regions._verify.kernels.branch import explore
from regions._verify.kernels.space import BOUND, PROMISE, Space
from regions._verify.question import Question

OVERFLOW = "floating-point overflow"

_WORK = 10_000_000  # some hundredths of a second
_CLUSTER_WORK = 20 * _WORK
_MOST_CELLS = 16
_GRACE_SECONDS = 1.0
_WAITING_BYTES = 1 << 27  # beyond this, the search goes depth first and stops growing

Submit = Callable[[SearchTask], Future[Outcome]]


class Crew:
    """The workers and the clock that all the searches of one query share. The deadline in force applies too.

    As a context manager it puts its clock in force, and a stop or a lack of memory only ends the block.
    """

    def __init__(self, time_limit: float | None, workers: int | None, client: Any = None) -> None:
        self._deadline = Deadline(time_limit)
        self.threads = thread_count(workers)
        self.slots, self.work, self._client = self.threads, _WORK, client
        if client is None:
            with self._deadline.in_force():  # so that compiling is not charged to it
                explore.prepare(Space())
        else:
            check_client(client)
            self.slots, self.work = 2 * max(1, sum(client.nthreads().values())), _CLUSTER_WORK
        self.stopped_by: str | None = None

    def __enter__(self) -> "Crew":
        self._deadline.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if stopped := isinstance(error, Stopped | MemoryError):
            self.stopped_by, error = self.stopped_by or _reason(error), None
        self._deadline.__exit__(kind, error, traceback)
        return stopped

    @property
    def seconds_left(self) -> float:
        return self._deadline.seconds_left

    def may_go_on(self) -> bool:
        self.stopped_by = self.stopped_by or self._deadline.stopped_by
        return self.stopped_by is None

    def hire(self, question: Question) -> Submit:
        if self._client is not None:
            # Unlike scattered data, a task's result is made again when the worker that held it is lost.
            shared = self._client.submit(pickle.loads, pickle.dumps(question), pure=False)
            return lambda task: remotely(self._client, _run_once, shared, task)
        idle = deque([Explorer(question)])

        def work(task: SearchTask) -> Outcome:
            try:
                explorer = idle.pop()
            except IndexError:
                explorer = Explorer(question)
            outcome = explorer.run(task)
            idle.append(explorer)
            return outcome

        return lambda task: in_background(lambda: work(task))


def with_grace() -> AbstractContextManager[Deadline]:
    """For a first look at the domain, so that even a limit of zero leaves something to show."""
    deadline = current_deadline()
    ample = deadline.seconds_left > _GRACE_SECONDS
    return (deadline if ample else Deadline(_GRACE_SECONDS, nested=False)).in_force()


def _reason(error: BaseException | None) -> str:
    return NO_MEMORY if isinstance(error, MemoryError) else getattr(error, "reason", str(error))


def _run_once(question: Question, task: SearchTask) -> Outcome:
    return Explorer(question).run(task)


class Search:
    """Each step of the iteration gives a point that meets a goal, or None.

    Raise ``level`` after a point, or the same one may come again.
    """

    def __init__(
        self, question: Question, crew: Crew, level: Rational = 0, *, by_bound: bool = False
    ) -> None:
        self.level = rational(level)
        self._question, self._crew = question, crew
        self._priority, self._serial = BOUND if by_bound else PROMISE, itertools.count()
        self._waiting: list[tuple[float, int, Cell]] = []
        self._running: dict[Future[Outcome], list[Cell]] = {}
        self._enqueue(Cell.roots(question)[::-1])

    @property
    def complete(self) -> bool:
        return not self._waiting and not self._running

    @property
    def bound(self) -> float:
        """No point that is still to be examined puts the soft conditions above this."""
        cells = itertools.chain((cell for *_, cell in self._waiting), *self._running.values())
        return max((float(cell.notes[BOUND]) for cell in cells), default=-math.inf)

    def first(self) -> FeasiblePoint | None:
        return next(filter(None, self), None)

    def __iter__(self) -> Iterator[FeasiblePoint | None]:
        crew = self._crew
        if self.complete:
            return
        submit, work = crew.hire(self._question), 1 + crew.work // 64  # short at first, to share cells out
        while not self.complete and crew.may_go_on():
            while self._waiting and len(self._running) < crew.slots:
                count = min(_MOST_CELLS, 1 + len(self._waiting) // (2 * crew.slots))
                cells = [heapq.heappop(self._waiting)[-1] for _ in range(count)][::-1]
                self._running[submit(SearchTask(cells, self.level, work, crew.seconds_left))] = cells
                work = min(2 * work, crew.work)
            for future in wait(self._running, min(POLL_SECONDS, crew.seconds_left), FIRST_COMPLETED).done:
                try:
                    outcome = future.result()
                except (LostWorkersError, MemoryError, Stopped) as loss:  # its cells stay unfinished
                    crew.stopped_by = _reason(loss)
                    return
                self._enqueue(outcome.rest)
                del self._running[future]
                if outcome.overflowed:
                    crew.stopped_by = OVERFLOW
                yield outcome.finding

    def _enqueue(self, cells: list[Cell]) -> None:
        for cell in cells:
            crowded = len(self._waiting) * (cell.box.nbytes + cell.signs.nbytes + 512) > _WAITING_BYTES
            priority = math.inf if crowded else cell.notes[self._priority]
            heapq.heappush(self._waiting, (-priority, -next(self._serial), cell))
