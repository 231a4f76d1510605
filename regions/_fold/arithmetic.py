"""What the sweep needs of an arithmetic, and plain float64. The other one is ``_exact/fixed.py``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from regions._base import Array, Floats, Ints
from regions._jit.convolve import product_with
from regions._model import Convolution, Diagonal, LinearMap


class FoldArithmetic(Protocol):
    """Its matrices have a row for each variable, and the methods of ``Fixed``. ``index`` is the stage's."""

    def numbers(self, matrix: Floats) -> Any:
        """These floats as one of its matrices."""

    def scattered(self, rows: Ints, entries: Floats) -> Any:
        """Likewise with one entry in each column, in these rows. It need only be fit to be spread, and multiplied."""

    def weights(self, linear: LinearMap, index: int) -> Any:
        """The map in the form that ``product`` takes. It is made once for all blocks."""

    def diagonal(self, weights: Any) -> Floats | None:
        """The gains, if these weights only scale each unit and ``scaled`` is the quickest way to do that."""

    def product(self, terms: Sequence[tuple[Any, Any]], index: int) -> Any:
        """The sum of each of the weights applied to the rows of its matrix."""

    def scaled(self, x: Any, gains: Floats, index: int) -> Any:
        """Each column times its gain."""


class _FloatWeights(NamedTuple):
    linear: LinearMap
    apply: Callable[[Floats], Floats]


@dataclass(frozen=True)
class FloatMatrix:
    matrix: Floats

    @property
    def nbytes(self) -> int:
        return self.matrix.nbytes

    def floats(self) -> tuple[Floats, float]:
        """The entries, and a bound on the errors in each column."""
        return self.matrix, 0.0

    def entries(self) -> tuple[Floats, Floats]:
        """The entries, and a bound on the error of each."""
        return self.matrix, np.zeros_like(self.matrix)

    def used_rows(self) -> Any:
        return self.matrix.any(axis=1)

    def used_columns(self) -> Any:
        return self.matrix.any(axis=0)

    def rows(self, chosen: Array) -> "FloatMatrix":
        return FloatMatrix(self.matrix[chosen])

    def columns(self, chosen: Ints) -> "FloatMatrix":
        return FloatMatrix(self.matrix.take(chosen, axis=1))

    def spread(self, places: Ints, width: int) -> "FloatMatrix":
        """Its columns at these places among zeros."""
        matrix = np.zeros((len(self.matrix), width))
        matrix[:, places] = self.matrix
        return FloatMatrix(matrix)

    def above(self, other: "FloatMatrix") -> "FloatMatrix":
        return FloatMatrix(np.vstack([self.matrix, other.matrix]))

    def through(self, weights: _FloatWeights) -> Floats:
        return weights.apply(self.matrix)


@dataclass(frozen=True)
class _ScatteredRows:
    """A few ``values``, in these ``rows`` and ``columns``, so a product only picks columns of the weights."""

    rows: Ints
    columns: Ints
    values: Floats

    @property
    def nbytes(self) -> int:
        return 3 * self.values.nbytes

    def spread(self, places: Ints, width: int) -> "_ScatteredRows":
        return _ScatteredRows(self.rows, places[self.columns], self.values)

    def through(self, weights: _FloatWeights) -> Floats:
        linear = weights.linear
        count = self.rows.max() + 1
        # A convolution skips zeros, and is too large to write out.
        if isinstance(linear, Convolution) or len(self.rows) > count:
            matrix = np.zeros((count, linear.shape[1]))
            matrix[self.rows, self.columns] = self.values
            return weights.apply(matrix)
        columns = linear.matrix().T[self.columns]
        if not isinstance(columns, np.ndarray):
            columns = columns.toarray(order="C")
        columns *= self.values[:, None]
        return columns


class Float64Arithmetic:
    """Its matrices claim no error. Whoever needs a bound on it keeps one beside the sweep."""

    def numbers(self, matrix: Floats) -> FloatMatrix:
        return FloatMatrix(matrix)

    def scattered(self, rows: Ints, entries: Floats) -> _ScatteredRows:
        return _ScatteredRows(rows, np.arange(len(entries)), entries)

    def weights(self, linear: LinearMap, index: int) -> _FloatWeights:
        return _FloatWeights(linear, product_with(linear))

    def diagonal(self, weights: _FloatWeights) -> Floats | None:
        return weights.linear.weights if isinstance(weights.linear, Diagonal) else None

    def product(
        self, terms: Sequence[tuple[_FloatWeights, FloatMatrix | _ScatteredRows]], index: int
    ) -> FloatMatrix:
        products = (x.through(weights) for weights, x in terms)
        total = next(products)
        for more in products:
            total += more
        return FloatMatrix(total)

    def scaled(self, x: FloatMatrix, gains: Floats, index: int) -> FloatMatrix:
        return FloatMatrix(x.matrix * gains)
