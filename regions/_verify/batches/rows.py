"""Affine forms in the variables of a fold, with a bound on their error."""

from functools import cached_property
from typing import Any

import numpy as np

from regions._base import Floats, Ints
from regions._jit.cache import Loop
from regions._verify.kernels.products import add_product

_SPARSE_BELOW = 0.3  # of the entries
_PRODUCTS = {np.dtype(kind): Loop(add_product) for kind in (np.float32, np.float64)}


class Rows:
    """Row i stands for a number within ``blurs[i]`` of ``matrix[i] @ variables + constants[i]``.

    The blurs also cover the rounding of any sum of multiples of rows. The matrix reads the first ``reach`` variables.
    """

    def __init__(self, matrix: Floats, constants: Floats, blurs: Floats) -> None:
        from scipy.sparse import csr_array

        self.constants, self.blurs, self.reach = constants, blurs, matrix.shape[1]
        is_sparse = np.count_nonzero(matrix) < _SPARSE_BELOW * matrix.size
        self._matrix: Any = csr_array(matrix) if is_sparse else np.ascontiguousarray(matrix)

    def __len__(self) -> int:
        return len(self.constants)

    @property
    def cost(self) -> int:
        return int(self._matrix.size)

    def columns(self, chosen: Ints) -> Floats:
        """The chosen rows, as a batch."""
        rows = self._matrix[chosen]
        return np.ascontiguousarray((rows if isinstance(rows, np.ndarray) else rows.toarray()).T)

    def values(self, variables: Floats) -> Floats:
        """In single precision."""
        sums = np.repeat(self.constants.astype(np.float32)[:, None], variables.shape[1], axis=1)
        _add(self._single, variables[: self.reach], sums)
        return sums

    def add_to(self, forms: Floats, multipliers: Floats) -> Floats:
        """Add each column of multiples of the rows to that of ``forms``. Returns the constants."""
        _add(self._transposes[forms.dtype], multipliers, forms[: self.reach])
        return self.constants.astype(forms.dtype) @ multipliers

    def add_sizes_to(self, sums: Floats, weights: Floats) -> None:
        """Likewise with the size of each entry, in single precision."""
        _add(self._sizes, weights, sums[: self.reach])

    @cached_property
    def _sizes(self) -> Any:
        return abs(self._transposes[self._single.dtype])

    @cached_property
    def _single(self) -> Any:
        return self._matrix.astype(np.float32)

    @cached_property
    def _transposes(self) -> dict[Any, Any]:
        pairs = ((matrix.dtype, matrix.T) for matrix in (self._matrix, self._single))
        return {kind: matrix if isinstance(matrix, np.ndarray) else matrix.tocsr() for kind, matrix in pairs}


def _add(matrix: Any, batch: Floats, sums: Floats) -> None:
    if isinstance(matrix, np.ndarray):
        sums += matrix @ batch
    else:
        offsets, columns = (part.astype(np.int32, copy=False) for part in (matrix.indptr, matrix.indices))
        _PRODUCTS[sums.dtype](offsets, columns, matrix.data, np.ascontiguousarray(batch), sums)
