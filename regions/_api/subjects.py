"""The problem that a query is about, with whatever a partition in place of the network already knows."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from regions import _planner as planner
from regions._api.partition import problem_of
from regions._base import ArithmeticChoice, Method, may_stand_for
from regions._geometry.subdivision import Subdivision
from regions._io.readers import Model
from regions._model import Domain, Problem
from regions._parallel import Deadline


class _Answer(Protocol):
    @property
    def complete(self) -> bool: ...


Answer = TypeVar("Answer", bound=_Answer)


def problem_with_fold(net: Model, domain: Domain | None) -> Problem:
    """Like ``problem_of``, but a partition that is asked about its own domain lends its fold."""
    if isinstance(net, Subdivision) and (domain is None or domain is net.domain):
        return net.problem
    return problem_of(net, domain)


def finished_partition(net: Model, domain: Domain | None, arithmetic: ArithmeticChoice) -> Subdivision | None:
    """``net``, if it holds all the regions of ``domain`` in an arithmetic that will do."""
    if not isinstance(net, Subdivision) or not net.complete:
        return None
    if domain is not None and domain is not net.domain:
        return None
    return net if may_stand_for(net.arithmetic, arithmetic) else None


def answered(
    ask: Callable[[Method], Answer], problem: Problem, method: Method, time_limit: float | None
) -> Answer:
    """Run a query, which gives what it has if it is stopped.

    A fold's margins leave exact ties open. If the network itself is within reach, its own bounds then get a turn.
    """
    with Deadline(time_limit) as deadline:
        answer = ask(method)
        may_have_folded = method == "auto" and planner.questions_a_fold(problem, method)
        if answer.complete or deadline.stopped_by or not may_have_folded or planner.is_large(problem):
            return answer
        second = ask("bounds")
        return second if second.complete else answer
