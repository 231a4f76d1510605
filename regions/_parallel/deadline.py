"""Time limits and Ctrl-C.

A job runs inside ``with Deadline(time_limit):``. Whatever it calls, at any depth and on any thread that it starts,
calls ``checkpoint()`` now and then, which raises ``Stopped`` once the job has to end.
"""

import inspect
import math
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from itertools import takewhile
from numbers import Real
from typing import Any, TypeVar

from regions._base.errors import IncompleteError, InputError

INTERRUPT, TIME_LIMIT, NO_MEMORY = "Ctrl-C", "the time limit", "a lack of memory"
POLL_SECONDS = 0.1

_STEPS_BETWEEN_CHECKS = 50_000

Result = TypeVar("Result")

_CURRENT: ContextVar["Deadline | None"] = ContextVar("deadline", default=None)
_CLOCK_LOCK = threading.RLock()


class Stopped(IncompleteError):
    """``reason`` ended the work before there was a result."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.reason} stopped the work before there was a result"


class Deadline:
    """Passes after ``time_limit`` seconds, on ``stop``, or with the deadline in force when it was made.

    As a context manager it is in force itself, and the first Ctrl-C only makes it pass. The job can then return
    what it has, with a warning. If it has nothing, its ``IncompleteError`` leaves as a ``KeyboardInterrupt``.
    """

    def __init__(self, time_limit: float | None = None, *, nested: bool = True) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit >= 0):
            raise InputError(f"the time limit must be a number of seconds, not {time_limit!r}")
        outer = _CURRENT.get() if nested else None
        self._chain: list[Deadline] = [] if outer is None else [outer, *outer._chain]
        self._end = time.monotonic() + (math.inf if time_limit is None else time_limit)
        self._reason: str | None = None

    @property
    def stopped_by(self) -> str | None:
        now = time.monotonic()
        for deadline in (self, *self._chain):
            if deadline._reason is not None or deadline._end <= now:
                return deadline._reason or TIME_LIMIT
        return None

    @property
    def seconds_left(self) -> float:
        end = min(deadline._end for deadline in (self, *self._chain))
        return 0.0 if self.stopped_by else max(0.0, end - time.monotonic())

    def stop(self, reason: str) -> None:
        """Ctrl-C is meant for the whole job, so it also stops the deadlines around this one."""
        for deadline in (self, *self._chain) if reason == INTERRUPT else (self,):
            if deadline._reason is None or reason == INTERRUPT:
                deadline._reason = reason

    @contextmanager
    def in_force(self) -> Iterator["Deadline"]:
        """For checkpoints only: Ctrl-C keeps its usual meaning."""
        token = _CURRENT.set(self)
        try:
            yield self
        except MemoryError as error:
            raise Stopped(NO_MEMORY) from error
        finally:
            _CURRENT.reset(token)

    def catching_interrupts(self) -> AbstractContextManager[None]:
        """Unless the program handles the signal itself. A second Ctrl-C raises at once."""
        if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            return nullcontext()
        return _handling_interrupts(self._interrupt)

    def _interrupt(self, *_: object) -> None:
        self.stop(INTERRUPT)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    def __enter__(self) -> "Deadline":
        self._exits = ExitStack()
        self._exits.enter_context(self.in_force())
        self._exits.enter_context(self.catching_interrupts())
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._exits.close()
        if isinstance(error, MemoryError):
            raise Stopped(NO_MEMORY) from error
        if self._reason == INTERRUPT and not self._chain:
            if isinstance(error, IncompleteError):
                raise KeyboardInterrupt(str(error)) from None
            if error is None:
                warn("Ctrl-C stopped the work, so the result may be incomplete")


def current_deadline() -> Deadline:
    """The one in force, or else one that never passes."""
    return _CURRENT.get() or Deadline()


def checkpoint() -> None:
    if (deadline := _CURRENT.get()) is not None and (reason := deadline.stopped_by):
        raise Stopped(reason)


def paced(items: Iterable[Result], cost: int) -> Iterator[Result]:
    """With checkpoints, for items that take about ``cost`` microseconds each. A brief loop always finishes."""
    stride = 1 + _STEPS_BETWEEN_CHECKS // max(1, cost)
    for count, item in enumerate(items, start=1):
        yield item
        if count % stride == 0:
            checkpoint()


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For compiling, which no time limit counts, and which has no checkpoint to notice Ctrl-C."""
    current = current_deadline()
    ours = isinstance(getattr(signal.getsignal(signal.SIGINT), "__self__", None), Deadline)
    with _CLOCK_LOCK, _handling_interrupts(signal.default_int_handler) if ours else nullcontext():
        left = {deadline: deadline._end - time.monotonic() for deadline in (current, *current._chain)}
        for deadline in left:
            deadline._end = math.inf if left[deadline] > 0 else deadline._end
        try:
            yield
        finally:
            for deadline, seconds in left.items():
                deadline._end = time.monotonic() + seconds


@contextmanager
def _handling_interrupts(handler: Callable[..., Any]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Under the caller's deadline. A pool's threads would delay the exit."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return future


def watched(work: Callable[[], Result]) -> Result:
    """For compiled code, which sees neither signals nor checkpoints: the caller can give up waiting for it."""
    future = in_background(work)
    while not wait([future], POLL_SECONDS).done:
        checkpoint()
    return future.result()


def warn(message: str) -> None:
    """A ``RuntimeWarning`` that points at the first line outside the package."""
    modules = (call.frame.f_globals.get("__name__", "") for call in inspect.stack(0))
    inside = takewhile(lambda name: name.startswith("regions."), modules)
    warnings.warn(message, RuntimeWarning, stacklevel=1 + len(list(inside)))
