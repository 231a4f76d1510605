"""Sharing a search out among workers, most promising cells first."""

import heapq
import itertools
import math
from collections.abc import Iterator
from concurrent.futures import Future
from functools import partial

from regions._exact.numbers import Rational, rational
from regions._parallel import Workers, current_deadline, finished, progress
from regions._verify.explorer import Explorer, FeasiblePoint, Outcome, SearchNode, SearchTask
from regions._verify.kernels.space import BOUND, PROMISE
from regions._verify.question import Question

OVERFLOW = "floating-point overflow"

_WORK = 10_000_000  # some hundredths of a second
_CLUSTER_WORK = 20 * _WORK
_MOST_CELLS = 16
_WAITING_BYTES = 1 << 27  # beyond this, the search goes depth first and stops growing


class Search:
    """Each step of the iteration gives a point that meets a goal, or None.

    Raise ``level`` after a point, or the same one may come again.
    """

    def __init__(
        self, question: Question, workers: Workers, level: Rational = 0, *, by_bound: bool = False
    ) -> None:
        self.level = rational(level)
        self._question, self._workers = question, workers
        self._priority, self._serial = BOUND if by_bound else PROMISE, itertools.count()
        self._waiting: list[tuple[float, int, SearchNode]] = []
        self._running: dict[Future[tuple[Outcome, float]], list[SearchNode]] = {}
        self._enqueue(SearchNode.roots(question)[::-1])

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
        if self.complete:
            return
        workers, deadline, tasks = self._workers, current_deadline(), itertools.count()
        pool, most_work = (
            workers.pool(partial(Explorer, self._question)),
            _CLUSTER_WORK if workers.client else _WORK,
        )
        work = 1 + most_work // 64  # short at first, to share cells out
        with progress("tasks") as show:
            while not self.complete and not deadline.stopped_by:
                while self._waiting and len(self._running) < workers.slots:
                    count = min(_MOST_CELLS, 1 + len(self._waiting) // (2 * workers.slots))
                    cells = [heapq.heappop(self._waiting)[-1] for _ in range(count)][::-1]
                    self._running[pool.submit(SearchTask(cells, self.level, work, deadline.seconds_left))] = (
                        cells
                    )
                    work = min(2 * work, most_work)
                for future in finished(self._running, deadline):  # the cells of any other stay unfinished
                    outcome, _ = future.result()
                    self._enqueue(outcome.rest)
                    del self._running[future]
                    if outcome.overflowed:
                        deadline.stop(OVERFLOW)
                    show(next(tasks), None)
                    yield outcome.finding

    def _enqueue(self, cells: list[SearchNode]) -> None:
        for cell in cells:
            crowded = len(self._waiting) * (cell.box.nbytes + cell.signs.nbytes + 512) > _WAITING_BYTES
            priority = math.inf if crowded else cell.notes[self._priority]
            heapq.heappush(self._waiting, (-priority, -next(self._serial), cell))
