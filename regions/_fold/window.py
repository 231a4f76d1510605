"""The fold of a window with few coordinates, whose gates a zonotope closes.

The variables are the coordinates, the constant 1, and then the outputs of each stage's open gates or pools.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from regions._base import Arithmetic, Floats, Ints, random_for
from regions._exact.equal_units import EqualUnits
from regions._exact.fixed import FixedArithmetic
from regions._exact.probes import RISK
from regions._fold.arithmetic import Float64Arithmetic, FoldArithmetic
from regions._fold.audit import Audit, ProbeAudit
from regions._fold.blocks import Block
from regions._fold.gates import DistinctGates, GateInputs, Gates, PoolBounds, RectifierBounds, with_margin
from regions._fold.network import SmallNetwork
from regions._fold.sweep import Forms, NewVariables, OverBudget, Passage, StageSums, StageSweep
from regions._fold.variables import Spread
from regions._fold.zonotope import Zonotope
from regions._model import Fold, Stage

MEMORY_BUDGET = 3 << 29  # bytes of coefficients

_MOST_ROWS = 64  # in a block
_MOST_SPLITS = 10
_RISK = RISK / 4  # of one fold. A comparison has two, and what is read from them may take probes too.


class TooManyOpen(Exception):
    """More gates may switch than the caller allowed."""


class Unfoldable(Exception):
    """The numbers of a fold cannot describe this network."""


class _Reading(NamedTuple):
    """The terms of some variables in a stage's open gates, or in the network's outputs."""

    stage: int
    variables: Ints
    forms: Forms


class WindowFolder:
    """It raises TooManyOpen beyond ``most_open`` gates, and Refuted if probes do not confirm a probabilistic fold.

    The ``digest`` seeds those.
    """

    def __init__(
        self,
        stages: Sequence[Stage],
        digest: Callable[[], bytes],
        arithmetic: Arithmetic,
        threads: int,
        most_open: int,
        show: Callable[[int, int], None],
    ) -> None:
        self._stages = stages
        self._digest = digest
        self._arithmetic = arithmetic
        self._threads = threads
        self._most_open = most_open
        self._show = show

    def fold(self, lower: Floats, upper: Floats) -> Fold:
        """The fold on this box.

        If the coefficients do not fit in memory, parts of the window find the open gates. With those known,
        the coefficients can be worked out a few at a time, for one network of the whole window.
        """
        numbers: FoldArithmetic = Float64Arithmetic()
        if self._arithmetic == "exact":
            numbers = FixedArithmetic(self._stages, lower / 2 + upper / 2)
        self._sweep = StageSweep(self._stages, numbers, self._threads, _MOST_ROWS)
        try:
            return self._fold_at_once(lower, upper, MEMORY_BUDGET, _RISK / 4).fold(self._arithmetic)
        except OverBudget:  # its traceback holds the coefficients, so the work goes on outside this clause
            pass
        gates = self._gates_of_halves(lower, upper, _MOST_SPLITS)
        return self._read_in_turns(gates, lower, upper).fold(self._arithmetic)

    def _start(self, lower: Floats, upper: Floats, risk: float) -> tuple[SmallNetwork, Audit]:
        spread = Spread.of_window(lower, upper)
        audit = Audit()
        if self._arithmetic == "probabilistic":
            audit = ProbeAudit(self._stages, spread, random_for("fold", self._digest(), lower, upper), risk)
        return SmallNetwork(self._stages, spread, audit), audit

    def _fold_at_once(self, lower: Floats, upper: Floats, budget: float, risk: float) -> SmallNetwork:
        small, audit = self._start(lower, upper, risk)
        variables = Zonotope.of_window(lower, upper)
        rule = _ZonotopeRule(self._stages, small, audit, variables, self._most_open, self._show)
        self._sweep.run([self._coordinates(len(lower))], rule, budget)
        return small

    def _gates_of_halves(self, lower: Floats, upper: Floats, splits: int) -> dict[int, Gates]:
        is_cut = np.arange(len(lower)) == np.argmax(upper - lower)
        middle = np.clip(lower / 2 + upper / 2, lower, upper)
        first = self._gates_of_part(lower, np.where(is_cut, middle, upper), splits - 1)
        second = self._gates_of_part(np.where(is_cut, middle, lower), upper, splits - 1)
        gates = {index: first[index] | second[index] for index in first}
        if sum(len(found.units) for found in self._distinct(gates, len(lower)).values()) > self._most_open:
            raise TooManyOpen
        return gates

    def _gates_of_part(self, lower: Floats, upper: Floats, splits: int) -> dict[int, Gates]:
        try:
            risk = _RISK / 2 ** (_MOST_SPLITS + 1)
            return self._fold_at_once(lower, upper, MEMORY_BUDGET if splits else math.inf, risk).gates
        except OverBudget:
            pass
        return self._gates_of_halves(lower, upper, splits)

    def _distinct(self, gates: dict[int, Gates], dim: int) -> dict[int, DistinctGates]:
        equal = EqualUnits(self._stages, dim)
        distinct = {}
        for index, stage in enumerate(self._stages):
            equal.enter()
            if stage.gated:
                outputs = equal.leave(gates[index].on, gates[index].off)
                distinct[index] = DistinctGates.of(stage, gates[index], outputs)
        return distinct

    def _read_in_turns(self, gates: dict[int, Gates], lower: Floats, upper: Floats) -> SmallNetwork:
        """The small network under known gates, from one sweep for each block that the threads can hold at once."""
        dim = len(lower)
        distinct = self._distinct(gates, dim)
        turns: list[dict[int, NewVariables]] = []
        count = dim + 1
        for index, found in distinct.items():
            new = found.variables(count)
            count += new.size
            size = self._threads * self._sweep.rows_per_block(index + 1)
            turns += [{index: new.part(start, start + size)} for start in range(0, new.size, size)]

        readings: list[_Reading] = []
        self._sweep.run(
            [self._coordinates(dim)], _KnownGatesRule(self._stages, gates, distinct, {}, readings)
        )
        for done, turn in enumerate(turns):
            self._show(done, len(turns))
            self._sweep.run([], _KnownGatesRule(self._stages, gates, distinct, turn, readings))

        small, _ = self._start(lower, upper, _RISK / 4)
        for index, stage in enumerate(self._stages):
            _, margin = small.enter()
            own = [reading for reading in readings if reading.stage == index]
            forms_of = partial(_assembled, own, len(small.spread.reference), dim, margin)
            if stage.gated:
                found = small.distinct(gates[index])
                small.pass_gates(found, forms_of(found.units))
            else:
                small.pass_affine(forms_of)
        return small

    def _coordinates(self, dim: int) -> Block:
        """The block of the coordinates and the constant."""
        rows = np.eye(dim + 1)
        return self._sweep.input_block(0, rows[:, :dim], rows[:, dim])


class _ZonotopeRule:
    """It closes the gates that cannot switch while the variables are in the zonotope, and adds the others to it."""

    def __init__(
        self,
        stages: Sequence[Stage],
        small: SmallNetwork,
        audit: Audit,
        variables: Zonotope,
        most_open: int,
        show: Callable[[int, int], None],
    ) -> None:
        self._stages = stages
        self._small = small
        self._audit = audit
        self._variables = variables
        self._most_open = most_open
        self._show = show

    def decide(self, index: int, z: StageSums) -> Passage | None:
        stage, small = self._stages[index], self._small
        inputs = GateInputs(z, *small.enter(), self._variables)
        if not stage.gated:
            small.pass_affine(inputs.forms)
            return None

        if not np.isfinite(inputs.ranges.sizes).all():
            raise Unfoldable("the network's values on this window are beyond the range of floats")
        self._audit.confirm(z, small.spread)
        bounds = RectifierBounds(stage, inputs) if stage.pools is None else PoolBounds(stage, inputs)
        distinct = small.distinct(bounds.gates)
        if small.gate_count + len(distinct.units) > self._most_open:
            raise TooManyOpen  # before the zonotope grows by the square of their number

        forms = inputs.forms(distinct.units)
        self._variables = self._variables.joined(bounds.outputs(distinct, forms))
        self._show(index, len(self._stages))
        return small.pass_gates(distinct, forms)


class _KnownGatesRule:
    """It takes the ``gates`` as given, adds only the ``new`` variables of each stage, and appends to ``readings``."""

    def __init__(
        self,
        stages: Sequence[Stage],
        gates: dict[int, Gates],
        distinct: dict[int, DistinctGates],
        new: dict[int, NewVariables],
        readings: list[_Reading],
    ) -> None:
        self._stages = stages
        self._gates = gates
        self._distinct = distinct
        self._new = new
        self._readings = readings

    def decide(self, index: int, z: StageSums) -> Passage | None:
        stage = self._stages[index]
        if stage.gated:
            self._read(index, z, self._distinct[index].units)
            return Passage(self._gates[index].gains(stage), self._new.get(index))
        if index == len(self._stages) - 1:
            self._read(index, z, np.arange(stage.width))
        return None

    def _read(self, index: int, z: StageSums, units: Ints) -> None:
        self._readings += [_Reading(index, variables, forms) for variables, forms in z.by_block(units)]


def _assembled(
    readings: Sequence[_Reading], count: int, dim: int, margin: Floats | None, units: Ints
) -> Forms:
    """One stage's readings, as the forms of these units in so many variables."""
    forms = Forms(*np.zeros((2, count, len(units))))
    for reading in readings:
        forms.coefficients[reading.variables], forms.errors[reading.variables] = reading.forms
    return with_margin(forms, dim, margin, units)
