"""The options that say how to enumerate, and a run under them."""

from contextlib import ExitStack
from dataclasses import dataclass, fields
from typing import Any

from regions._api.enumeration import enumerating_workers
from regions._api.partition import Partition
from regions._cli.subject import Subject
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Run
from regions._model.problem import Problem
from regions._parallel.cluster import connected
from regions._parallel.deadline import Deadline

EARLIER_STOP = "a limit or an interruption"  # a saved partition does not say which


@dataclass
class Enumeration:
    """As a context manager it connects to any cluster, and starts the clock."""

    workers: int | None = None
    time_limit: float | None = None
    max_regions: int | None = None
    engine: str = "auto"
    scheduler: str | None = None
    run: Run | None = None  # the latest

    @classmethod
    def take(cls, given: dict[str, Any]) -> "Enumeration":
        """Removes its own options from ``given``."""
        return cls(**{field.name: given.pop(field.name) for field in fields(cls) if field.name in given})

    def __enter__(self) -> None:
        with ExitStack() as exits:
            self._workers = enumerating_workers(self.workers, exits.enter_context(connected(self.scheduler)))
            exits.enter_context(Deadline(self.time_limit).in_force())
            self._exits = exits.pop_all()

    def __exit__(self, *failure: Any) -> None:
        self._exits.__exit__(*failure)

    def most(self, first: int | None) -> int | None:
        return min((limit for limit in (first, self.max_regions) if limit is not None), default=None)

    def start(self, problem: Problem, first: int | None = None, *, keep: bool = True) -> Run:
        self.run = Run(PreparedProblem(problem), self._workers, self.most(first), self.engine, keep=keep)
        return self.run

    def partition(self, subject: Subject, first: int | None = None, *, keep: bool = True) -> Partition:
        """The ``first`` saved regions, or else those of a new run."""
        if subject.saved is not None:
            return subject.saved._first(first)
        return Partition(self.start(subject.problem, first, keep=keep).collect())

    @property
    def stopped_by(self) -> str:
        return (self.run and self.run.stopped_by) or EARLIER_STOP
