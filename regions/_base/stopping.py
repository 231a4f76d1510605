"""The points at which a long job can be stopped. ``_parallel.deadline`` decides when."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar

from regions._base.errors import IncompleteError

IN_FORCE: ContextVar[Any] = ContextVar("deadline", default=None)

_MICROSECONDS_BETWEEN_CHECKS = 50_000

Item = TypeVar("Item")


class Stopped(IncompleteError):
    """``reason`` ended the work before there was a result."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} stopped the work before there was a result"


def stopped_by() -> str | None:
    return None if (deadline := IN_FORCE.get()) is None else deadline.stopped_by


def checkpoint() -> None:
    if reason := stopped_by():
        raise Stopped(reason)


def paced(items: Iterable[Item], cost: int) -> Iterator[Item]:
    """With checkpoints, for items that take about ``cost`` microseconds each. A brief loop always finishes."""
    stride = 1 + _MICROSECONDS_BETWEEN_CHECKS // max(1, cost)
    for count, item in enumerate(items, start=1):
        yield item
        if count % stride == 0:
            checkpoint()


def off_the_clock() -> AbstractContextManager[None]:
    """For compiling, which no time limit counts."""
    return nullcontext() if (deadline := IN_FORCE.get()) is None else deadline.paused()
