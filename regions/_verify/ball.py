"""A ball in the 1- or 2-norm. Bounds may use it, which on hundreds of inputs gains far more than its box."""

from typing import NamedTuple

import numpy as np

from regions._base import Floats

_TINY = 1e-150  # its square underflows


class Ball(NamedTuple):
    """Batches are along the last axis, with a row for each entry of ``centre``."""

    centre: Floats
    radius: float
    order: float

    def highest(self, slopes: Floats) -> Floats:
        """Of each linear form, up to the rounding of a sum."""
        lengths = np.linalg.norm(slopes, 2 if self.order == 2 else np.inf, axis=0)
        return self.centre.astype(slopes.dtype) @ slopes + self.radius * (lengths + _TINY)

    def peak(self, slopes: Floats) -> Floats:
        """Where that is."""
        if self.order == 1:
            slopes = slopes * (np.arange(len(slopes))[:, None] == abs(slopes).argmax(axis=0))
        return self.centre[:, None] + self.radius * np.nan_to_num(slopes / np.linalg.norm(slopes, axis=0))

    def pulled_in(self, points: Floats) -> Floats:
        """Along their radii, to just inside."""
        offsets = points - self.centre[:, None]
        shares = (1 - 2.0**-20) * self.radius / np.linalg.norm(offsets, self.order, axis=0)
        return self.centre[:, None] + offsets * np.fmin(shares, 1)
