"""One stage's gates, held as each region's pattern says."""

import numpy as np

from regions._base import Bits, Floats, Ints


def hold_gates(
    z: Floats,
    before: Ints,
    runs: Ints,
    states: Bits,
    start: int,
    slopes: Floats,
    pools: Ints,
    sign: float,
    smallest: float,
    margins: Floats,
) -> Floats:
    """Fills in the margins from ``start`` on, and gives the stage's values for each run of regions.

    Region i has ``z[before[i]]``. A value that is positive is raised to ``smallest``.
    """
    _, size, width = z.shape
    values, signs, gains = np.empty((runs[-1] + 1, size, width)), np.empty(width), np.empty(width)
    for region in range(len(runs)):
        on = states[region, start : start + width]
        fresh = region == 0 or runs[region] != runs[region - 1]
        if fresh:
            for unit in range(width):
                slope = slopes[unit]
                signs[unit], gains[unit] = 1.0 if on[unit] else sign, 1.0 if on[unit] else slope
        for k in range(size):
            row, margin = z[before[region], k], margins[region, k, start : start + width]
            for unit in range(width):
                margin[unit] = signs[unit] * row[unit]
            for pool in range(len(pools) - 1):
                winner = 0.0
                for unit in range(pools[pool], pools[pool + 1]):
                    winner = row[unit] if on[unit] else winner
                for unit in range(pools[pool], pools[pool + 1]):
                    margin[unit] = 0.0 if on[unit] else winner + margin[unit]
            if fresh:
                value = values[runs[region], k]
                for unit in range(width):
                    product = gains[unit] * row[unit]
                    value[unit] = smallest if (product > 0) & (product < smallest) else product
    return values
