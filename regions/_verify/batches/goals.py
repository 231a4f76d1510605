"""The goals of a batch of cells as one objective: a weighted sum of each one's conditions."""

from collections.abc import Sequence

import numpy as np

from regions._base import Array, Ints, ragged_offsets, ragged_owners
from regions._verify.batches.dual import Steps
from regions._verify.batches.rows import Rows

_HARD_RATE = 0.2


class WeightedGoals:
    """Cell i has the conditions ``rows[i]`` of ``targets``. Weights on the ``soft`` ones add up to 1.

    ``weights`` has a column for each cell, and a row for each condition that any of them has.
    """

    def __init__(self, targets: Rows, soft: Array, rows: Sequence[Ints], weights: Sequence[Array]) -> None:
        used, places = np.unique(np.concatenate(rows), return_inverse=True)
        self._offsets = ragged_offsets(np.array([*map(len, rows)]))
        self._entries = places, ragged_owners(self._offsets)
        self.has, self.weights = (
            np.zeros((len(used), len(rows)), np.bool_),
            np.zeros((len(used), len(rows)), np.float32),
        )
        self.has[self._entries], self.weights[self._entries] = True, np.concatenate(weights)
        self.soft, self.best = self.has & (soft[used, None] != 0), self.weights.copy()
        self._columns, self._constants, self._blurs = (
            targets.columns(used),
            targets.constants[used],
            targets.blurs[used],
        )
        self._single, self._turn = self._columns.astype(np.float32), Steps(self.weights)
        sizes = (abs(self._columns).sum(axis=0) + 1e-30)[
            :, None
        ]  # a hard condition's weight has no scale of its own
        self._scales = (
            np.where(self.soft, 0.5, _HARD_RATE * (sizes * self.soft).max(axis=0) / sizes) * self.has
        )

    def forms(self) -> tuple[Array, Array]:
        return self._single @ self.weights, self._constants.astype(np.float32) @ self.weights

    def best_forms(self) -> tuple[Array, Array, Array]:
        """In double precision, with their blurs."""
        return self._columns @ self.best, self._constants @ self.best, self._blurs @ self.best

    def values(self, variables: Array) -> Array:
        return self._single.T @ variables + self._constants[:, None]

    def improve(self, variables: Array, better: Array, rate: float) -> None:
        np.copyto(self.best, self.weights, where=better)
        if len(self._entries[0]) > self.has.shape[1]:
            values = self.values(variables)
            values -= self.soft * (values * self.weights * self.soft).sum(axis=0)
            step = self._turn(values.astype(np.float32), rate) * self._scales
            weights = np.fmax(self.weights - step, 1e-9 * self.soft)
            self.weights = (weights / np.where(self.soft, (weights * self.soft).sum(axis=0), 1)).astype(
                np.float32
            )

    def of_each(self) -> list[Array]:
        """The best weights, by cell."""
        return np.split(self.best[self._entries], self._offsets[1:-1])
