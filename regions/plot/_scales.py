"""From numbers to colours, and the ticks that say how."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm, LogNorm, Normalize, SymLogNorm, TwoSlopeNorm
from matplotlib.ticker import MaxNLocator

from regions._base import Array, Floats
from regions.plot._colours import value_colours

_ROUNDING = 1e-12
_UNSEEN_SHARE = 0.01  # of the picture; the smallest values, which cover this much, share the last shade
_MOST_STEPS = 12
_WIDE_RANGE, _SKEW = 1000, 20  # the largest value over the least that shows, and over the typical one
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def value_scale(values: Floats, level: float | None) -> ScalarMappable:
    """Diverging about the level, or about zero, if the values lie well to both sides of it."""
    low, high, centre = values.min(), values.max(), level or 0.0
    if min(centre - low, high - centre) > (high - low) / 10:
        return ScalarMappable(TwoSlopeNorm(centre, low, high), value_colours(True))
    # Differences that are only rounding get no shades of their own.
    margin = 0 if high - low > _ROUNDING * abs(low) else (abs(low) or 1) / 2
    return ScalarMappable(Normalize(low - margin, high + margin), value_colours(False))


def size_scale(sizes: Floats) -> ScalarMappable:
    return ScalarMappable(Normalize(0, sizes.max() or 1), value_colours(False))


def area_scale(sizes: Floats, areas: Floats) -> ScalarMappable:
    least = min(_quantile(sizes, areas, _UNSEEN_SHARE), sizes.max() / 10)
    return ScalarMappable(LogNorm(least, sizes.max()), value_colours(False).reversed())


def fitting_scale(values: Array, areas: Floats) -> ScalarMappable:
    """For finite values on regions of these areas: in steps, logarithmic or linear."""
    low, high = float(values.min()), float(values.max())
    if values.dtype.kind == "b":
        low, high = 0.0, 1.0
    if values.dtype.kind != "f" and 0 < high - low < _MOST_STEPS and max(-low, high) < 1e9:
        colours = value_colours(False).resampled(int(high - low) + 1)
        return ScalarMappable(Normalize(low - 0.5, high + 0.5), colours)
    sizes, largest = np.abs(values.astype(float)), max(-low, high)
    if largest:
        least, typical = (_quantile(sizes[sizes > 0], areas[sizes > 0], q) for q in (_UNSEEN_SHARE, 0.5))
        if largest > max(_WIDE_RANGE * least, _SKEW * typical):
            if low > 0:
                return ScalarMappable(LogNorm(least, high), value_colours(False))
            linear_below = 10 ** np.ceil(np.log10(max(least, _ROUNDING * largest)))
            ends = (-largest, largest) if low < 0 < high else (low, high)
            return ScalarMappable(SymLogNorm(linear_below, 1, *ends), value_colours(low < 0 < high))
    return value_scale(values.astype(float), None)


def overflow(scale: ScalarMappable) -> str:
    """The ends of the scale beyond which there are values."""
    values, (low, high) = scale.get_array(), scale.get_clim()
    if values is None:
        return "neither"
    return ("neither", "min", "max", "both")[int(values.min() < low) + 2 * int(values.max() > high)]


def ticks_of(scale: ScalarMappable, most: int) -> tuple[list[float], list[str]]:
    """Up to so many values, well apart on the bar, and each in full: a bar has no room for a common factor."""
    values, (low, high) = scale.get_array(), scale.get_clim()
    kind = "f" if values is None else values.dtype.kind
    if kind == "b":
        return [0, 1], ["False", "True"]
    if values is not None and low <= values.min() == values.max() <= high:
        return [float(values.min())], [_spelled(float(values.min()), 6)]
    stops = [low, scale.norm.vcenter, high] if isinstance(scale.norm, TwoSlopeNorm) else [low, high]
    locator = MaxNLocator(max((most - 1) // (len(stops) - 1), 2), steps=[1, 2, 5, 10], integer=kind != "f")
    spans = [(locator.tick_values(start, end), start, end) for start, end in pairwise(stops)]
    ticks = np.unique(np.concatenate([_between(*span) for span in spans]))
    if isinstance(scale.norm, BoundaryNorm):
        ticks = scale.norm.boundaries
    elif (decades := _decades(scale.norm, low, high)) is not None:
        ticks = _between(decades, low, high)
    places = fractions(scale, ticks)
    for every in range(1, len(ticks) + 1):
        kept = (np.arange(len(ticks)) - np.abs(ticks).argmin()) % every == 0
        if (np.diff(places[kept]) > 0.7 / most).all():
            ticks = ticks[kept]
            break
    digits = next((n for n in range(3, 17) if np.allclose(_rounded(ticks, n), ticks, 1e-14, 0)), 17)
    return ticks.tolist(), [_spelled(tick, digits) for tick in ticks]


def fractions(scale: ScalarMappable, values: Any) -> Floats:
    """How far along the bar each value lies."""
    if isinstance(scale.norm, BoundaryNorm):
        steps = scale.norm.boundaries
        return np.interp(values, steps, np.linspace(0, 1, len(steps)))
    return np.ma.filled(scale.norm(np.asarray(values, float)), np.nan)


def _between(ticks: Any, low: float, high: float) -> Floats:
    return ticks[(low - _ROUNDING * abs(low) <= ticks) & (ticks <= high + _ROUNDING * abs(high))]


def _decades(norm: Any, low: float, high: float) -> Floats | None:
    """Powers of ten, if the scale is logarithmic over two or more."""
    linear_below = getattr(norm, "linthresh", 0)
    if not (linear_below or isinstance(norm, LogNorm)):
        return None
    first, last = np.log10([linear_below or low, max(-low, high)])
    powers = 10 ** np.arange(np.ceil(first - 1e-9), np.floor(last + 1e-9) + 1)
    if len(powers) < 2:
        return None
    return np.concatenate([-powers[::-1], [0], powers]) if linear_below else powers


def _quantile(values: Floats, areas: Floats, share: float) -> float:
    ascending = np.argsort(values)
    covered = np.cumsum(areas[ascending])
    return values[ascending[np.searchsorted(covered, share * covered[-1])]]


def _rounded(values: Floats, digits: int) -> list[float]:
    return [float(f"{value:.{digits}g}") for value in values]


def _spelled(value: float, digits: int) -> str:
    if value == 0 or 1e-3 <= abs(value) < 10 ** max(5, digits):
        return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-").replace(
            "-", "\u2212"
        )
    factor, power = np.format_float_scientific(abs(value), digits - 1, trim="-").split("e")
    text = f"{factor.rstrip('.')}\u00d710{str(int(power)).translate(_SUPERSCRIPTS)}".removeprefix("1\u00d7")
    return "\u2212" * bool(value < 0) + text
