"""The units that never switch."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from regions._api.partition import problem_to_enumerate
from regions._base import (
    Arithmetic,
    Floats,
    InputError,
    Ints,
    Method,
    Result,
    assurance,
    check_choice,
    counted,
)
from regions._geometry.subdivision import Subdivision
from regions._io.readers import Model, load
from regions._model import Domain, Problem, input_rows
from regions._parallel import Deadline, Workers, best_effort, progress
from regions._points.passes import points_at_once, states_taken
from regions._queries.survey import Survey


@dataclass(frozen=True, eq=False, repr=False)
class StableUnits(Result):
    """The answer of ``stable_units``. Each list has an array of units for each hidden layer.

    Attributes:
        dead, always_on: the units that are off, or on, in every region of the ``domain``; with no domain, at each
            of the ``samples``. In a max-pool, the candidates that never win, or always do.
        undecided: those that were neither proved stable nor seen to switch when the work was stopped.
        basis: "proof", "data", or else the arithmetic of a large network's fold: "probabilistic" or "float64".
    """

    dead: list[Ints]
    always_on: list[Ints]
    undecided: list[Ints]
    basis: Literal["proof", "data", "probabilistic", "float64"]
    domain: Domain | None
    samples: int | None

    _instead_of_bool = "read its .dead and .always_on"

    @property
    def arithmetic(self) -> Arithmetic:
        if self.basis == "probabilistic":
            return self.basis
        return "exact" if self.proved else "float64"

    @property
    def proved(self) -> bool:
        return self.basis == "proof"

    @property
    def complete(self) -> bool:
        return not any(map(len, self.undecided))

    def summary(self) -> str:
        dead, on, undecided = (sum(map(len, units)) for units in (self.dead, self.always_on, self.undecided))
        counts = f"{counted(dead, 'unit')} dead and {on:,} always on"
        if self.samples is not None:
            return f"{counts}, as seen on {counted(self.samples, 'sample')} (not proved)"
        how = (
            f"proved on {self.domain}" if self.proved else f"on {self.domain} ({assurance(self.arithmetic)})"
        )
        return f"{counts}, {how}" + f"; incomplete, with {undecided:,} undecided" * (not self.complete)

    def __repr__(self) -> str:
        return f"<StableUnits: {self.summary()}>"


def stable_units(
    net: Model,
    domain: Domain | None = None,
    *,
    data: ArrayLike | None = None,
    time_limit: float | None = None,
    workers: int | None = None,
    method: Method = "auto",
) -> StableUnits:
    """The dead and the always-on units of each layer, proved on ``domain``, by default all of R^d.

    With ``data`` and no domain, the units that keep one state on those inputs: forward passes, and no proof. If
    those are stopped, this raises ``IncompleteError``. With both, the data only help to find units that switch.
    ``method`` is as for ``verify``.
    """
    check_choice("method", method, Method)
    threads = Workers(workers)
    if domain is None and data is not None:
        problem = Problem.of(load(net), None)
    else:
        problem = problem_to_enumerate(net, domain)
    points = np.empty((0, problem.dim)) if data is None else input_rows(data, problem.layout)[0]
    survey = Survey(problem)
    if domain is None and data is not None:
        with Deadline(time_limit):
            survey.take_as_all(_states_on(problem, points))
        return StableUnits(survey.dead, survey.always_on, survey.undecided, "data", None, len(points))
    with best_effort(time_limit):
        if isinstance(net, Subdivision) and domain is None and net.complete:
            survey.take_as_all(net.tally.seen, net.arithmetic)
        else:
            survey.run(points, threads, method)
    basis: Any = "proof" if survey.arithmetic == "exact" else survey.arithmetic
    return StableUnits(survey.dead, survey.always_on, survey.undecided, basis, problem.domain, None)


def _states_on(problem: Problem, points: Floats) -> Any:
    if not len(points):
        raise InputError("the data have no rows")
    seen, size = np.zeros((2, problem.gate_count), np.uint8), points_at_once(problem)
    with progress("inputs") as show:
        for start in range(0, len(points), size):
            show(start, len(points))
            seen |= states_taken(problem, points[start : start + size, None])[:, 0]
    return seen
