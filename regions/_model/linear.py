"""Linear maps: the only way that code outside the kernels touches weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Self

import numpy as np

from regions._base import Floats, Ints, ragged_offsets, ragged_take

_CSR_PARTS = ("data", "indices", "indptr", "shape")

Entries = tuple[Ints, Ints, Floats]  # each row's offset, then the columns and the weights of all rows


class LinearMap(ABC):
    """``shape`` is (outputs, inputs). Every entry of the matrix is zero or one of the stored ``weights``."""

    shape: tuple[int, int]
    weights: Floats

    def apply(self, x: Floats) -> Floats:
        """To the last axis."""
        return self._apply(x.reshape(-1, self.shape[1])).reshape(*x.shape[:-1], self.shape[0])

    def apply_transposed(self, y: Floats) -> Floats:
        return self._apply_transposed(y.reshape(-1, self.shape[0])).reshape(*y.shape[:-1], self.shape[1])

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        """With each weight changed, by a function that leaves zero alone."""
        changed = copy(self)
        changed.weights = change(self.weights)
        return changed

    def __abs__(self) -> Self:
        return self.mapped(np.abs)

    def _apply(self, x: Floats) -> Floats:
        return x @ self.matrix().T

    def _apply_transposed(self, y: Floats) -> Floats:
        return y @ self.matrix()

    @abstractmethod
    def matrix(self) -> Any:
        """Written out, as a NumPy or CSR array."""

    @abstractmethod
    def rows(self, units: Ints | None = None) -> Entries:
        """The entries that are not zero, exactly, of some rows or of all."""

    @abstractmethod
    def arrays(self) -> dict[str, Any]:
        """What ``stored_map`` rebuilds it from, by suffix."""


class Dense(LinearMap):
    def __init__(self, matrix: Floats) -> None:
        self.weights, self.shape = np.ascontiguousarray(matrix), (len(matrix), matrix.shape[1])

    def matrix(self) -> Floats:
        return self.weights

    def rows(self, units: Ints | None = None) -> Entries:
        matrix = self.weights if units is None else self.weights[units]
        rows, columns = np.nonzero(matrix)
        return ragged_offsets(np.bincount(rows, minlength=len(matrix))), columns, matrix[rows, columns]

    def arrays(self) -> dict[str, Any]:
        return {"": self.weights}


class Sparse(LinearMap):
    """From the arguments of ``scipy.sparse.csr_array``."""

    def __init__(self, entries: Any, shape: tuple[int, int] | None = None) -> None:
        from scipy.sparse import csr_array

        self._pattern = csr_array(entries, shape=shape)
        self._pattern.check_format()
        self.weights, self.shape = self._pattern.data, self._pattern.shape

    @classmethod
    def identity(cls, size: int) -> "Sparse":
        return cls((np.ones(size), np.arange(size), np.arange(size + 1)), (size, size))

    def matrix(self) -> Any:
        matrix = copy(self._pattern)
        matrix.data = self.weights
        return matrix

    def rows(self, units: Ints | None = None) -> Entries:
        offsets, columns, weights = self._pattern.indptr.astype(np.int64), self._pattern.indices, self.weights
        if units is not None:
            places, offsets = ragged_take(offsets, units)
            columns, weights = columns[places], weights[places]
        stored = weights != 0
        return ragged_offsets(stored)[offsets], columns[stored].astype(np.int64), weights[stored]

    def arrays(self) -> dict[str, Any]:
        return {f".{part}": getattr(self.matrix(), part) for part in _CSR_PARTS}


def stored_map(arrays: Mapping[str, Any], name: str) -> LinearMap:
    if name in arrays:
        return Dense(arrays[name])
    *parts, shape = (arrays[f"{name}.{part}"] for part in _CSR_PARTS)
    return Sparse(tuple(parts), tuple(shape))
