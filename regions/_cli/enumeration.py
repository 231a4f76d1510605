"""The options that say how to enumerate, and a run under them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

from regions._api.enumeration import enumerating_workers
from regions._api.partition import Partition
from regions._base import ArithmeticChoice, InputError, may_stand_for
from regions._cli import options
from regions._cli.options import combined
from regions._cli.subject import Subject, loader_options
from regions._enumerate.run import Run
from regions._enumerate.search import Enumerator
from regions._parallel import Deadline, connected

EARLIER_STOP = "a limit or an interruption"  # a saved partition does not say which
enumeration_options = combined(options.limits, options.engine, options.as_json, loader_options)


def require_arithmetic(saved: Partition, arithmetic: ArithmeticChoice) -> None:
    if not may_stand_for(saved.arithmetic, arithmetic):
        raise InputError(
            f"the saved regions were found in {saved.arithmetic} arithmetic; analyze the model again"
        )


@dataclass
class Enumeration:
    workers: int | None = None
    time_limit: float | None = None
    max_regions: int | None = None
    engine: str = "auto"
    scheduler: str | None = None
    arithmetic: ArithmeticChoice = "auto"
    search: Enumerator | None = None  # the latest

    @classmethod
    def take(cls, given: dict[str, Any]) -> "Enumeration":
        """Removes its own options from ``given``."""
        return cls(**{field.name: given.pop(field.name) for field in fields(cls) if field.name in given})

    @contextmanager
    def running(self) -> Iterator[None]:
        """Connect to any cluster, and start the clock."""
        with connected(self.scheduler) as client, Deadline(self.time_limit).in_force():
            self._workers = enumerating_workers(self.workers, client)
            yield

    def most(self, first: int | None) -> int | None:
        return min((limit for limit in (first, self.max_regions) if limit is not None), default=None)

    def searching(self, first: int | None = None) -> Enumerator:
        self.search = Enumerator(self._workers, self.most(first), self.engine, self.arithmetic)
        return self.search

    @property
    def run(self) -> Run | None:
        return None if self.search is None else self.search.run

    def partition(self, subject: Subject, first: int | None = None, *, keep: bool = True) -> Partition:
        """The ``first`` saved regions, or else those of a new run."""
        if subject.saved is not None:
            require_arithmetic(subject.saved, self.arithmetic)
            return subject.saved.first(first)
        return Partition(self.searching(first).start(subject.problem, keep=keep).collect())

    @property
    def stopped_by(self) -> str:
        return (self.run and self.run.stopped_by) or EARLIER_STOP
