"""Affine forms in the variables of a fold, with a bound on their error."""

from functools import cached_property
from typing import Any

import numpy as np

from regions._base import Array, Ints
from regions._jit.cache import Loop
from regions._verify.kernels.products import add_product

_SPARSE_BELOW = 0.3  # of the entries
_SMALL = 1 << 17  # entries
_NEGLIGIBLE = 1e-10
_PRODUCTS = {np.dtype(kind): Loop(add_product) for kind in (np.float32, np.float64)}


class Rows:
    """Row i stands for a number within ``blurs[i]`` of ``matrix[i] @ variables + constants[i]``.

    The blurs also cover the rounding of any sum of multiples of rows. The matrix reads the first ``reach`` variables.
    """

    def __init__(self, matrix: Array, constants: Array, blurs: Array) -> None:
        from scipy.sparse import csr_array

        self.constants, self.blurs, self.reach = constants, blurs, matrix.shape[1]
        is_sparse = matrix.size > _SMALL and np.count_nonzero(matrix) < _SPARSE_BELOW * matrix.size
        self._matrix: Any = csr_array(matrix) if is_sparse else np.ascontiguousarray(matrix)

    def __len__(self) -> int:
        return len(self.constants)

    @property
    def cost(self) -> int:
        return int(self._matrix.size)

    def columns(self, chosen: Ints) -> Array:
        """The chosen rows, as a batch."""
        rows = self._matrix[chosen]
        return np.ascontiguousarray((rows if isinstance(rows, np.ndarray) else rows.toarray()).T)

    def values(self, variables: Array) -> Array:
        """In single precision."""
        sums = np.repeat(self.constants.astype(np.float32)[:, None], variables.shape[1], axis=1)
        _add(self._single, variables[: self.reach], sums)
        return sums

    def add_to(self, forms: Array, multipliers: Array) -> Array:
        """Add each column of multiples of the rows to that of ``forms``. Returns the constants."""
        _add(
            self._transpose if forms.dtype == np.float64 else self._single_transpose,
            multipliers,
            forms[: self.reach],
        )
        return self.constants.astype(forms.dtype) @ multipliers

    def add_sizes_to(self, sums: Array, weights: Array) -> None:
        """Likewise with the size of each entry, in single precision."""
        _add(self._sizes, weights, sums[: self.reach])

    @cached_property
    def _sizes(self) -> Any:
        return abs(self._single_transpose)

    @cached_property
    def _single(self) -> Any:
        """Without the tiny weights of dead units, whose products would underflow, which is slow."""
        matrix = self._matrix.astype(np.float32)
        entries = matrix if isinstance(matrix, np.ndarray) else matrix.data
        entries[abs(entries) < _NEGLIGIBLE * abs(entries).max(initial=0)] = 0
        return matrix

    @cached_property
    def _transpose(self) -> Any:
        return _transposed(self._matrix)

    @cached_property
    def _single_transpose(self) -> Any:
        return _transposed(self._single)


def compile_products() -> None:
    from scipy.sparse import csr_array

    for kind in _PRODUCTS:
        _add(csr_array(np.ones((2, 2), kind)), *np.ones((2, 2, 2), kind))


def _transposed(matrix: Any) -> Any:
    return matrix.T if isinstance(matrix, np.ndarray) else matrix.T.tocsr()


def _add(matrix: Any, batch: Array, sums: Array) -> None:
    if isinstance(matrix, np.ndarray):
        sums += matrix @ batch
    else:
        offsets, columns = (part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices))
        _PRODUCTS[sums.dtype](offsets, columns, matrix.data, np.ascontiguousarray(batch), sums)
