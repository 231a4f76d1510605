"""Sharing the traversal out among workers, and handing the results back in order."""

import heapq
import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from regions._base.arguments import whole_number
from regions._enumerate.estimate.forecast import Forecast
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.walker import Task, TaskResult
from regions._parallel.deadline import INTERRUPT as INTERRUPT
from regions._parallel.deadline import NO_MEMORY, POLL_SECONDS, Deadline
from regions._parallel.pool import LostWorkersError, Timed, Workers

_FIRST_BUDGET = 512
_LEAST_BUDGET = 64  # or a slow replay of the path would shrink batches to one region each
_HEAD_START = 1000  # regions credited to a run's rate, for those in batches still under way
_FORECAST_AFTER_SECONDS = 1.0
_GRACE_SECONDS = 0.5  # for stopped workers to hand in what they have
_LOOKAHEAD_BYTES = 1 << 27  # of batches that wait for an earlier one
_BATCH_OVERHEAD_BYTES = 1 << 12


@dataclass(frozen=True)
class Limits:
    time_limit: float | None = None
    max_regions: int | None = None

    def __post_init__(self) -> None:
        Deadline(self.time_limit)
        if self.max_regions is not None:
            whole_number(self.max_regions, "the region limit")


Progress = Callable[["Run"], None]


class Run:
    """Iterating gives batches in the order of their regions, so a stopped run has a prefix of the whole.

    ``stopped_by`` then says what ended it early, and ``Task(run.position)`` is the work left.
    """

    def __init__(
        self,
        prepared: PreparedProblem,
        workers: Workers,
        limits: Limits,
        *,
        keep: bool,
        progress: Progress | None = None,
    ) -> None:
        self.prepared, self.limits = prepared, limits
        self.found = self._found_before = self.decisions = self.rational = 0
        self.kept_bytes = 0  # whoever keeps the batches in memory adds to this
        self.forecast: Forecast | None = None
        self.stopped_by: str | None = None
        self._workers, self._keep, self._progress = workers, keep, progress
        self._budget, self._deadline = _FIRST_BUDGET, Deadline(limits.time_limit)
        self._started = time.monotonic()
        self._start_from(b"")
        self._standing = [(0, b"")]  # one value, for the forecast's thread

    def skip_to(self, position: bytes | None, found: int) -> None:
        """Go on from where an earlier run got to; None if it was complete."""
        self._start_from(position or b"")
        self.found = self._found_before = found
        self._started, self._deadline = time.monotonic(), Deadline(self.limits.time_limit)
        if position is None:
            self._order.clear()

    def _start_from(self, path: bytes) -> None:
        self._order = deque([Task(path)])  # every task not yet handed back
        self._waiting = [Task(path)]
        self._running: set[Future[Timed]] = set()
        self._finished: dict[Task, TaskResult] = {}
        self._held_bytes = 0

    @property
    def complete(self) -> bool:
        return not self._order

    @property
    def position(self) -> bytes:
        return self._order[0].path

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def warning(self) -> str | None:
        """Why the run is unlikely to finish, once that is clear."""
        if self.forecast is None:
            return None
        rate = (self.found - self._found_before + _HEAD_START) / self.seconds
        region_bytes = self.kept_bytes // max(1, self.found)
        return self.forecast.warning(self.found, rate, self.limits.max_regions, region_bytes)

    def __iter__(self) -> Iterator[TaskResult]:
        try:
            with self._deadline.catching_interrupts():  # so that nothing is left half written
                while self._order and not self._must_stop():
                    self._submit()
                    patience = min(POLL_SECONDS, self._deadline.seconds_left)
                    self._collect(wait(self._running, patience, FIRST_COMPLETED).done)
                    yield from self._release()
                    self._report()
                self._halt()
                self._collect(wait(self._running, _GRACE_SECONDS).done)
                yield from self._release()
        finally:
            if self._running:
                self._halt()
            if self.forecast is not None:
                self.forecast.stop()

    def _halt(self) -> None:
        self._deadline.stop("the end of the run")  # for workers that are in rational arithmetic
        self._workers.stop()

    def _report(self) -> None:
        if self._progress is None or self.complete:
            return
        self._standing[0] = (self.found, self.position)
        if self.forecast is None and self.seconds > _FORECAST_AFTER_SECONDS:
            standing = self._standing
            with self._deadline.in_force():
                self.forecast = Forecast(self.prepared, self._workers.engine, lambda: standing[0])
        self._progress(self)

    def _allowance(self) -> float:
        return (self.limits.max_regions or math.inf) - self.found

    def _must_stop(self) -> bool:
        used_up = "the region limit" if self._allowance() <= 0 else None
        self.stopped_by = self.stopped_by or used_up or self._deadline.stopped_by
        return self.stopped_by is not None

    def _submit(self) -> None:
        slots = self._workers.slots
        while self._waiting and len(self._running) < slots:
            if self._held_bytes > _LOOKAHEAD_BYTES and self._waiting[0] != self._order[0]:
                break
            budget = int(min(self._budget, self._allowance()))
            with self._deadline.in_force():
                self._running.add(self._workers.submit(heapq.heappop(self._waiting), budget, self._keep))

    def _collect(self, done: set[Future[Timed]]) -> None:
        for future in done:
            self._running.remove(future)
            try:
                batch, seconds = future.result()
            except (LostWorkersError, MemoryError) as error:
                self.stopped_by = self.stopped_by or (
                    NO_MEMORY if isinstance(error, MemoryError) else str(error)
                )
                continue
            if batch.rest != (batch.task,):  # else it only found that it needs a larger workspace
                self._finished[batch.task] = batch
                self._held_bytes += _size(batch)
            for task in batch.rest:
                heapq.heappush(self._waiting, task)
            if batch.rest and batch.count:
                speedup = min(8.0, self._workers.batch_seconds / max(seconds, 1e-6))
                self._budget = max(_LEAST_BUDGET, math.ceil(batch.count * speedup))

    def _release(self) -> Iterator[TaskResult]:
        while self._order and self._order[0] in self._finished and self._allowance() > 0:
            batch = self._finished.pop(self._order[0])
            if batch.count > self._allowance():  # it ran ahead, past the limit
                self._start_from(batch.task.path)
                return
            self._held_bytes -= _size(batch)
            self._order.popleft()
            self._order.extendleft(reversed(batch.rest))
            self.found += batch.count
            self.decisions += batch.decisions
            self.rational += batch.rational
            yield batch


def _size(batch: TaskResult) -> int:
    return _BATCH_OVERHEAD_BYTES + (0 if batch.columns is None else batch.columns.nbytes)
