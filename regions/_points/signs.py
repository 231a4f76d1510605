"""The state of every gate at one input of a large network, for the cost of passes through it.

Through many layers a bound on float64's rounding outgrows the values, and a unit's exact row is as long as the
input. So the pass is made in fixed point, and only what that leaves in doubt is done exactly. The ties that
``bulk_ties`` leaves are broken by a second such pass, along the step, or by single gradients.
"""

from functools import cached_property, partial
from typing import Any

import numpy as np

from regions._base import Floats, Ints, checkpoint, counted
from regions._enumerate.prepared import PreparedProblem
from regions._exact.fixed import Fixed
from regions._exact.fixed_pass import fixed_forward
from regions._exact.gradients import ExactGradients
from regions._exact.numbers import rational
from regions._exact.unfolded import ExactForms
from regions._model import Stage, forward
from regions._parallel import warn
from regions._points.bulk_ties import BulkTies, PassSoFar
from regions._points.float_pass import FloatPass
from regions._points.ties import (
    Gradient,
    Step,
    break_ties,
    decide_by_values,
    may_have_wall,
    step_floats,
    whole_contests,
)
from regions._rounding import SAFETY

_MOST_EXACT = 50_000_000  # values times their depth, which is how exact numbers grow
_MOST_GRADIENT_WEIGHTS = 5_000_000


class Signs:
    """The ``pattern`` at ``x``, or where a gate is tied there, after a small ``step``.

    ``margins`` has how far each gate is from changing, to within ``margin_errors``. That holds for those marked in
    ``has_wall``, which are not tied and may change at all.
    ``tied`` marks the gates that tie at x, ``ties`` those whose tie was broken, and ``unproved`` the guesses.
    """

    @np.errstate(all="ignore")
    def __init__(self, prepared: PreparedProblem, float_pass: FloatPass, x: Floats, step: Step) -> None:
        problem = prepared.problem
        self.step = step
        self.pattern = np.zeros(problem.gate_count, np.uint8)
        self.tied = np.zeros(problem.gate_count, np.uint8)
        self.ties = np.zeros(problem.gate_count, np.uint8)
        self.unproved = np.zeros(problem.gate_count, np.uint8)
        self.has_wall = np.empty(problem.gate_count, bool)
        self.margins = np.empty(problem.gate_count)
        self.margin_errors = np.empty(problem.gate_count)

        self._prepared = prepared
        self._x = x
        self._stages = problem.stages
        self._is_free = problem.lower < problem.upper
        self._held = problem.stage_states(self.pattern)
        self._gradients = ExactGradients(self._stages, self._held, _MOST_GRADIENT_WEIGHTS)
        self._bulk = BulkTies(problem, float_pass, x, step, self._held)
        self._decide_all()

    def slopes(self, direction: Floats) -> Floats:
        """The slope of each gate's margin in a direction, in floats and up to its sign."""
        checkpoint()
        steps = forward(self._stages, direction, self._held, 0.0)
        slopes = (stage.margins(z, states) for stage, z, states, _ in steps if states is not None)
        return np.concatenate([np.empty(0), *slopes])

    def warn_if_unproved(self) -> None:
        gates = np.flatnonzero(self.unproved)
        if len(gates):
            layer, unit = self._prepared.problem.wall_units(gates[:1])[0]
            warn(
                f"the state is not proved for {counted(len(gates), 'unit')}, from layer {layer} unit {unit} on, nor "
                "for what follows them: they are tied or nearly so, and the network is too large to settle "
                "that exactly"
            )

    def _decide_all(self) -> None:
        varying = [self._is_free]  # for the input and each stage, the values that depend on the input
        first_gate = 0
        for index, z in enumerate(fixed_forward(self._stages, self._x, self._held)):
            stage = self._stages[index]
            states = self._held[index]
            varies = _reads_any(stage, varying)
            if states is not None:
                gates = slice(first_gate, first_gate + stage.width)
                first_gate = gates.stop

                (values,), (errors,) = z.entries()
                tied = self._decide_at_x(index, gates, values, errors)
                self.tied[gates][tied] = 1
                self._break_ties(index, gates, whole_contests(stage, tied, varies))

                self.has_wall[gates] = may_have_wall(stage, states, varies)
                self.has_wall[gates][tied] = False
                self.margins[gates] = abs(stage.margins(values, states))
                self.margin_errors[gates] = SAFETY * stage.margins(errors, states, 1)
                varies &= stage.gains(states) != 0
            varying.append(varies)

    def _decide_at_x(self, index: int, gates: slice, values: Floats, errors: Floats) -> Ints:
        """Set a stage's states by its values, and return the units that are tied at x."""
        stage = self._stages[index]
        states = self.pattern[gates]
        close = decide_by_values(stage, states, np.arange(stage.width), values, errors)
        rounded = whole_contests(stage, close, errors > 0)
        rounded = rounded[~self._bulk.are_tied(index, rounded)]
        if not len(rounded):
            return close

        values_so_far = sum(earlier.width for earlier in self._stages[: index + 1])
        if values_so_far * (index + 1) > _MOST_EXACT:
            self.unproved[gates][rounded] = 1
            return close

        self._exact_values.select(self.pattern)
        still_tied = decide_by_values(
            stage, states, rounded, self._exact_values.integers(index, rounded)[:, 0]
        )
        return np.union1d(np.setdiff1d(close, rounded, assume_unique=True), still_tied)

    def _break_ties(self, index: int, gates: slice, tied: Ints) -> None:
        """Set the states of a stage's units that are tied at x, and mark the ties that this breaks."""
        if not len(tied):
            return
        stage = self._stages[index]
        states = self.pattern[gates]
        ties = self.ties[gates]

        left = self._bulk.break_ties(index, states, ties, tied)
        if len(left) and self._pass_along_step is not None:
            (slopes,), (errors,) = self._pass_along_step.at(index).entries()
            left = self._bulk.break_ties(index, states, ties, left, (slopes, errors))

        broken, undecided = break_ties(stage, states, left, partial(self._gradient_of_lead, index), self.step)
        ties[broken] = 1
        ties[whole_contests(stage, tied, ties)] = 1
        self.unproved[gates][undecided] = 1

    @cached_property
    def _exact_values(self) -> ExactForms:
        return self._prepared.exact.rows(self._x[:, None])

    @cached_property
    def _pass_along_step(self) -> PassSoFar[Fixed] | None:
        """Each stage's slopes in fixed point, if the step is made of floats."""
        step = step_floats(self.step)
        if self.step.dtype == object and [*map(rational, step.tolist())] != self.step.tolist():
            return None
        return PassSoFar(fixed_forward(self._stages, step, self._held, biased=False))

    def _gradient_of_lead(self, index: int, unit: int, rival: int | None) -> Gradient | None:
        factors = {unit: 1} if rival is None else {unit: 1, rival: -1}
        form = self._gradients.form(index, factors)
        if form is None:
            return None
        return {axis: slope for axis, slope in form.slopes.items() if self._is_free[axis]}


def _reads_any(stage: Stage, marked: list[Any]) -> Any:
    """The units that read a marked value. There are marks for the input and for each earlier stage."""
    reads = np.zeros(stage.width, dtype=bool)
    for source, linear in stage.sources:
        reads |= abs(linear).apply(marked[source].astype(np.float64)) > 0
    return reads
