"""The coefficients of a block of variables in the values of a network."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from regions._base import Floats, Ints
from regions._fold.arithmetic import FloatMatrix, FoldArithmetic

BIAS = -1  # the value that is the constant 1, which biases multiply

_COMPACT_BELOW = 0.5  # of a stage's units


@dataclass(frozen=True)
class Coefficients:
    """A matrix of the arithmetic, with a row for each variable and a column for each of the ``units``.

    The coefficients in the other units, of ``width`` in all, are exactly zero. A variable reaches only its cone of
    influence, so in the next few convolutions most are.
    """

    numbers: Any
    units: Ints | slice
    width: int

    @classmethod
    def compacted(cls, numbers: Any, width: int) -> "Coefficients":
        """From a column for every unit. The columns of zeros are dropped if they are many."""
        used = numbers.used_columns()
        if np.count_nonzero(used) >= _COMPACT_BELOW * width:
            return cls(numbers, slice(None), width)
        units = np.flatnonzero(used)
        return cls(numbers.columns(units), units, width)

    def whole(self) -> Any:
        """The matrix with a column for every unit."""
        if isinstance(self.units, slice):
            return self.numbers
        return self.numbers.spread(self.units, self.width)

    def restricted(self, units: Ints) -> "Coefficients":
        """The coefficients in these units, which are numbered from zero in the order given."""
        if isinstance(self.units, slice):
            return Coefficients(self.numbers.columns(units), slice(None), len(units))
        columns = np.searchsorted(self.units, units)
        found = np.flatnonzero(np.append(self.units, -1)[columns] == units)
        return Coefficients(self.numbers.columns(columns[found]), found, len(units))


class Block:
    """What the ``variables`` add to each value that is still to be read, and to ``z`` of the stage in hand.

    Given the gates, one block needs no other, so each can be worked on by its own thread.
    """

    def __init__(self, arithmetic: FoldArithmetic, variables: Ints, values: dict[int, Coefficients]) -> None:
        self._arithmetic = arithmetic
        self.variables = variables
        self.values = values
        self.z: Coefficients | None = None

    @property
    def nbytes(self) -> int:
        held = [*self.values.values(), self.z]
        return sum(coefficients.numbers.nbytes for coefficients in held if coefficients is not None)

    def enter(
        self, index: int, weights: list[tuple[int, Any]], width: int, read_later: Container[int]
    ) -> None:
        """Work out ``z`` from the stage's ``weights`` on each source, and forget the values that are done with."""
        terms = [(linear, self.values[source]) for source, linear in weights if source in self.values]
        self.values = {source: value for source, value in self.values.items() if source in read_later}
        if not terms:
            return
        factors = [self._arithmetic.diagonal(linear) for linear, _ in terms]
        if len(terms) == 1 and factors[0] is not None and isinstance(terms[0][1].numbers, FloatMatrix):
            value = terms[0][1]
            numbers = self._arithmetic.scaled(value.numbers, factors[0][value.units], index)
            self.z = Coefficients(numbers, value.units, width)
            return

        product = self._arithmetic.product([(linear, value.whole()) for linear, value in terms], index)
        stays_whole = any(
            own is not None and isinstance(value.units, slice)
            for own, (_, value) in zip(factors, terms, strict=True)
        )
        self.z = (
            Coefficients(product, slice(None), width)
            if stays_whole
            else Coefficients.compacted(product, width)
        )

    def leave(self, index: int, gains: Floats | None, kept: Ints | None) -> None:
        """Multiply ``z`` by the gains, as the stage's value. If only some units are ``kept``, the gains are theirs."""
        value = self.z
        self.z = None
        if value is None:
            return
        if kept is not None:
            value = value.restricted(kept)
        if gains is not None:
            numbers = self._arithmetic.scaled(value.numbers, gains[value.units], index)
            value = Coefficients(numbers, value.units, value.width)
            if not self.values:
                value = self._without_idle_variables(value)
        if len(self.variables):
            self.values[index + 1] = value

    def can_absorb(self, other: "Block") -> bool:
        """Whether nothing is lost if the two become one: neither has a cone of influence, nor errors of its own."""
        if self.values.keys() != other.values.keys():
            return False
        return all(
            isinstance(value.numbers, FloatMatrix) and isinstance(value.units, slice)
            for value in (*self.values.values(), *other.values.values())
        )

    def absorb(self, other: "Block") -> None:
        """Take over the other block's variables."""
        self.variables = np.append(self.variables, other.variables)
        for source, value in self.values.items():
            numbers = value.numbers.above(other.values[source].numbers)
            self.values[source] = Coefficients(numbers, value.units, value.width)

    def _without_idle_variables(self, value: Coefficients) -> Coefficients:
        """Drop the variables that no longer reach any unit, such as those that only fed a pool's losers."""
        used = value.numbers.used_rows()
        if used.all():
            return value
        self.variables = self.variables[used]
        return Coefficients(value.numbers.rows(used), value.units, value.width)
