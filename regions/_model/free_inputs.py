"""A fold that reads only a window's free coordinates, as a function of all the coordinates or of those alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from regions._base import Ints, ragged_owners
from regions._model.fold import Fold
from regions._model.linear import Dense, LinearMap, Sparse

MAX_WINDOW_DIM = 7  # the most in which cells can be held by their vertices


def widened(fold: Fold, free: Ints, dim: int) -> Fold:
    """With ``dim`` inputs, of which it reads the ``free`` ones."""

    def widen(linear: LinearMap) -> LinearMap:
        offsets, columns, weights = linear.rows()
        return Sparse((weights, free[columns], offsets), (linear.shape[0], dim))

    disturbances = fold.disturbances
    if disturbances is not None:
        centre, radius = np.zeros(dim), np.full(dim, np.inf)
        centre[free], radius[free] = disturbances.centre, disturbances.radius
        disturbances = disturbances._replace(centre=centre, radius=radius)
    box = None
    if fold.box is not None:
        box = np.full(dim, -np.inf), np.full(dim, np.inf)
        box[0][free], box[1][free] = fold.box
    return replace(_with_input_maps(fold, widen), disturbances=disturbances, box=box)


def narrowed(fold: Fold, free: Ints) -> Fold:
    """The fold as it was before it was ``widened``."""

    def narrow(linear: LinearMap) -> LinearMap:
        offsets, columns, weights = linear.rows()
        matrix = np.zeros((linear.shape[0], len(free)))
        matrix[ragged_owners(offsets), np.searchsorted(free, columns)] = weights
        return Dense(matrix)

    disturbances = fold.disturbances
    if disturbances is not None:
        disturbances = disturbances._replace(
            centre=disturbances.centre[free], radius=disturbances.radius[free]
        )
    box = fold.box and (fold.box[0][free], fold.box[1][free])
    return replace(_with_input_maps(fold, narrow), disturbances=disturbances, box=box)


def _with_input_maps(fold: Fold, change: Callable[[LinearMap], LinearMap]) -> Fold:
    stages = []
    for stage in fold.stages:
        sources = [(source, change(linear) if source == 0 else linear) for source, linear in stage.sources]
        stages.append(replace(stage, sources=tuple(sources)))
    return replace(fold, stages=tuple(stages))
