"""The small network that a window's fold leaves, put together a stage at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from regions._base import Arithmetic, Floats, Ints, ragged_owners
from regions._exact.equal_units import EqualUnits, first_equals
from regions._fold.audit import Audit, DisturbedRows
from regions._fold.gates import DistinctGates, Gates
from regions._fold.sweep import Forms, Passage
from regions._fold.variables import Spread
from regions._model import Dense, Disturbances, Fold, Stage
from regions._rounding import SAFETY, factor_sizes


class SmallNetwork:
    """It has a stage for each one that has open gates, and the outputs.

    For each of the network's stages call ``enter``, and then ``pass_gates`` or ``pass_affine``.
    """

    def __init__(self, stages: Sequence[Stage], spread: Spread, audit: Audit) -> None:
        self.spread = spread
        self.gates: dict[int, Gates] = {}
        self._network = stages
        self._audit = audit
        self._dim = len(spread.reference) - 1
        self._equal = EqualUnits(stages, self._dim)
        self._index = -1

        self._stages: list[Stage] = []
        self._rows: list[DisturbedRows] = []
        self._variables = [
            np.arange(self._dim)
        ]  # for each value of the small network, the variable of each entry
        self._numbers_of_variables = np.zeros(self._dim + 1, np.int64)
        self._sources = [np.empty(0, np.int64)]
        self._twins = np.empty(0, np.int64)

    @property
    def gate_count(self) -> int:
        return len(self._twins)

    def enter(self) -> tuple[Ints, Floats | None]:
        """The next stage's numbers, which prove units equal, and the margin that its audit asks for."""
        self._index += 1
        self._numbers = self._equal.enter()
        return self._numbers, self._audit.margin(self._index)

    def pass_affine(self, forms_of: Callable[[Ints], Forms]) -> None:
        stage = self._network[self._index]
        if self._index == len(self._network) - 1:
            units = np.arange(stage.width)
            self._add(self._read(units, forms_of(units)), Stage((), stage.bias, name=stage.name))
        self._audit.pass_on(None, self.spread)

    def distinct(self, gates: Gates) -> DistinctGates:
        """The open gates of the stage in hand, of which equal ones count once."""
        self.gates[self._index] = gates
        outputs = self._equal.leave(gates.on, gates.off)
        return DistinctGates.of(self._network[self._index], gates, outputs)

    def add_gates(self, gates: DistinctGates, z: Forms) -> None:
        """Add the ``distinct`` gates, whose inputs are ``z``, if no later stage is to read them."""
        stage = self._network[self._index]
        assert stage.slopes is not None
        pools = None if stage.pools is None else gates.groups
        kind = Stage((), stage.bias, stage.slopes[gates.units], pools, stage.name)
        self._add(self._read(gates.units, z), kind)

        numbers = self._numbers[gates.units]
        twins = first_equals(abs(numbers))
        self._sources.append(self.gate_count + gates.sources)
        self._twins = np.append(self._twins, 2 * (self.gate_count + twins) + (numbers != numbers[twins]))

    def pass_gates(self, gates: DistinctGates, z: Forms) -> Passage:
        """Add the ``distinct`` gates, whose inputs are ``z``, and the variables that are their outputs."""
        stage = self._network[self._index]
        first_variable = len(self.spread.reference)
        if len(gates.units):
            self.add_gates(gates, z)
            self._variables.append(first_variable + ragged_owners(gates.groups))
            self._numbers_of_variables = np.append(self._numbers_of_variables, gates.output_numbers)
            self.spread = self.spread.joined(stage, gates, z)

        passage = Passage(self.gates[self._index].gains(stage), gates.variables(first_variable))
        self._audit.pass_on(passage, self.spread)
        return passage

    def fold(self, arithmetic: Arithmetic) -> Fold:
        may_be_on = np.concatenate([gates.on for gates in self.gates.values()])
        may_be_off = np.concatenate([gates.off for gates in self.gates.values()])
        of_constants = tuple(factor_sizes(rows.of_constants * SAFETY) for rows in self._rows)
        of_slopes = tuple(factor_sizes(rows.of_slopes * SAFETY) for rows in self._rows)
        disturbances = None
        if any(sizes.any() for sizes in (*of_constants, *of_slopes)):
            centre, radius = (part[: self._dim] for part in self.spread)
            disturbances = Disturbances(of_constants, of_slopes, centre, radius)
        return Fold(
            stages=tuple(self._stages),
            units=np.flatnonzero(may_be_on & may_be_off),
            sources=np.concatenate(self._sources),
            twins=self._twins,
            common=(~may_be_off).view(np.uint8),
            arithmetic=arithmetic,
            disturbances=disturbances,
        )

    def _read(self, units: Ints, z: Forms) -> DisturbedRows:
        """The rows of these units. What their numbers prove is made exactly true of the rows too."""
        numbers = self._numbers[units]
        twins = first_equals(abs(numbers))
        rows = self._audit.rows(units, z, self.spread)
        coefficients = rows.coefficients[:, twins] * np.where(numbers == numbers[twins], 1.0, -1.0)

        # A pool's candidate is often zero, or a copy of one variable.
        variables = self._numbers_of_variables
        copied = first_equals(np.append(variables, abs(numbers)))[len(variables) :]
        is_exact = copied < len(variables)  # the coordinates have the number of zero here
        coefficients[:, is_exact] = 0.0
        coefficients[copied[is_exact], is_exact] = np.sign(numbers[is_exact])
        of_constants = np.where(is_exact, 0.0, rows.of_constants[twins])
        return DisturbedRows(coefficients, of_constants, np.where(is_exact, 0.0, rows.of_slopes[twins]))

    def _add(self, rows: DisturbedRows, kind: Stage) -> None:
        """A stage with these rows, and with the gates and the name of ``kind``."""
        matrix = rows.coefficients.T
        sources = [
            (value, Dense(matrix[:, own]))
            for value, own in enumerate(self._variables)
            if matrix[:, own].any()
        ]
        self._stages.append(replace(kind, sources=tuple(sources), bias=matrix[:, self._dim].copy()))
        self._rows.append(rows)
