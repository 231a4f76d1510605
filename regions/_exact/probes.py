"""Bounds on the lengths of unknown vectors, from their products with a few random ones.

If w has independent standard Gaussian entries, then ``e @ w`` is Gaussian with deviation ``|e|``. So for k such
*probes*, the squares of the products add up to ``|e|**2`` times a chi-squared variable with k degrees of freedom. Its
density at x is at most ``x**(k/2 - 1) / (2**(k/2) Gamma(k/2))``, so it is below q with a chance of at most
``(q/2)**(k/2) / Gamma(k/2 + 1)``. The vector must not depend on the probes.
"""

import math

import numpy as np

from regions._base import Floats
from regions._rounding import SAFETY

RISK = 2.0**-64  # the most that any one answer may risk, over all its random checks
PROBES = 8


def length_bounds(products: Floats, risk: float) -> Floats:
    """An upper bound on the Euclidean length of each vector, which fails with a chance below ``risk`` for each.

    ``products`` has a row for each probe and a column for each vector, and may overstate their magnitudes.
    """
    half = len(products) / 2
    log_quantile = math.log(2) + (math.log(risk) + math.lgamma(half + 1)) / half
    return _lengths(products) * (SAFETY * math.exp(-log_quantile / 2))


@np.errstate(over="ignore", under="ignore")
def _lengths(columns: Floats) -> Floats:
    """By their squares, which is far quicker, wherever those stay within the range of floats."""
    lengths = np.sqrt(np.einsum("i...,i...->...", columns, columns))
    is_extreme = ~((lengths > 2.0**-400) & (lengths < 2.0**400))
    if not is_extreme.any():
        return lengths
    return np.where(is_extreme, np.hypot.reduce(columns, axis=0, initial=0.0, where=is_extreme), lengths)
