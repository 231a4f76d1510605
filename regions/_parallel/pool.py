"""What runs the traversal's tasks: threads here, or anything else with the same interface."""

import os
import time
from collections import deque
from concurrent.futures import Future
from typing import Protocol

import numpy as np

from regions._base.arguments import whole_number
from regions._enumerate.kernels.traversal import walk
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.walker import Task, TaskResult, Walker
from regions._parallel.deadline import in_background

Timed = tuple[TaskResult, float]  # the seconds that it ran, without any time in queues or on the wire


class Workers(Protocol):
    """Wherever tasks run. ``slots`` of them are under way at a time, each for about ``batch_seconds``."""

    engine: str
    batch_seconds: float

    @property
    def slots(self) -> int: ...

    def submit(self, task: Task, budget: int, keep: bool) -> Future[Timed]: ...

    def stop(self) -> None: ...


class LostWorkersError(Exception):
    """A task cannot be finished for want of workers. The message says what happened to them."""


class Walkers:
    """Runs tasks on any number of threads at once, with a workspace for each."""

    def __init__(self, prepared: PreparedProblem, engine: str) -> None:
        self._prepared, self._engine, self._stop = prepared, engine, np.zeros(1, dtype=np.uint8)
        self._idle: deque[Walker] = deque()

    def prepare(self) -> None:
        self._idle.append(self._walker())
        walk.prepare(self._idle[0].ws)

    def run(self, task: Task, budget: int, keep: bool) -> Timed:
        walker, started = self._walker(), time.monotonic()
        batch = walker.run(task, budget, keep=keep)
        self._idle.append(walker)
        return batch, time.monotonic() - started

    def stop(self) -> None:
        self._stop[0] = 1

    def _walker(self) -> Walker:
        try:
            return self._idle.pop()
        except IndexError:
            return Walker(self._prepared, self._engine, self._stop)


class Threads:
    batch_seconds = 0.1

    def __init__(self, prepared: PreparedProblem, engine: str, workers: int | None) -> None:
        self.slots, self.engine = thread_count(workers), prepared.choose_engine(engine)
        self._walkers = Walkers(prepared, self.engine)
        self._walkers.prepare()  # here, so that compiling is not charged to a time limit

    def submit(self, task: Task, budget: int, keep: bool) -> Future[Timed]:
        return in_background(lambda: self._walkers.run(task, budget, keep))

    def stop(self) -> None:
        self._walkers.stop()


def thread_count(workers: int | None) -> int:
    if workers is not None:
        return whole_number(workers, "the number of workers")
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
