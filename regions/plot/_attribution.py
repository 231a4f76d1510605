"""Each input's share of an output: as a picture for an image, and otherwise as bars."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from regions._base import Floats, InputError, real_array
from regions._io.readers.images import ImageLayout
from regions.plot._colours import FAINT_INK, INK
from regions.plot._frame import axes_for
from regions.plot._images import channels_last, image_layout

_MOST_BARS = 20
_RAISES, _LOWERS = "#b2182b", "#2166ac"  # the ends of the picture's scale
_SATURATED = 0.995  # the quantile of the magnitudes from which colours are at their fullest
_IMAGE_STRENGTH = 0.22


def attribution(
    values: ArrayLike,
    x: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the result of ``integrated_gradients``. Red inputs raise the output, and blue ones lower it.

    Values in the shape of an image are summed over its channels, and drawn over the input ``x`` if that is given.
    Any others, or those with ``names``, are bars, for the twenty largest.
    """
    shares = real_array(values, "the attributions")
    if not shares.size:
        raise InputError("there are no attributions to draw")
    layout = None if names is not None else image_layout(shares.shape)
    if layout is None:
        axes = _bars(ax, shares.ravel(), names)
    else:
        axes = _picture(ax, shares, layout, None if x is None else real_array(x, "the input"))
    axes.set_title(f"Attributions, which add up to {shares.sum():.4g}", color=INK, fontsize=10)
    return axes


def _picture(ax: Axes | None, shares: Floats, layout: ImageLayout, x: Floats | None) -> Axes:
    if x is not None and x.size != shares.size:
        raise InputError(f"the input has {x.size:,} numbers, but there are {shares.size:,} attributions")
    axes = axes_for(ax, (4.8, 4.0))
    pixels = channels_last(shares, layout)[0].sum(axis=2)
    sizes = abs(pixels[pixels != 0])
    reach = np.quantile(sizes, _SATURATED) if len(sizes) else 1.0
    picture = axes.imshow(pixels, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    if x is not None:
        grey = channels_last(x, layout)[0].mean(axis=2)
        axes.imshow(grey, cmap="gray", alpha=_IMAGE_STRENGTH, interpolation="nearest")
    axes.set_axis_off()
    bar = axes.figure.colorbar(picture, ax=axes, extend="both", shrink=0.85)
    bar.set_label("share of a pixel", color=INK, fontsize=9)
    bar.ax.tick_params(colors=FAINT_INK, labelsize=8)
    return axes


def _bars(ax: Axes | None, shares: Floats, names: Sequence[str] | None) -> Axes:
    if names is not None and len(names) != len(shares):
        raise InputError(f"there are {len(names):,} names, but {len(shares):,} attributions")
    order = np.argsort(-abs(shares), kind="stable")
    shown, rest = order[:_MOST_BARS], order[_MOST_BARS:]
    labels = [f"x{index}" if names is None else str(names[index]) for index in shown]
    lengths = shares[shown]
    if len(rest):
        labels.append(f"the other {len(rest):,}")
        lengths = np.append(lengths, shares[rest].sum())

    axes = axes_for(ax, (5.2, 1.2 + 0.24 * len(lengths)))
    places = np.arange(len(lengths))
    axes.barh(places, lengths, color=np.where(lengths > 0, _RAISES, _LOWERS), height=0.7)
    axes.set_yticks(places, labels, parse_math=False)
    axes.set_ylim(len(lengths) - 0.5, -0.5)
    axes.axvline(0, color=FAINT_INK, linewidth=0.6)
    axes.set_xlabel("share of the change in the output", color=INK, fontsize=10)
    axes.tick_params(color=FAINT_INK, labelcolor=INK, labelsize=8, length=2.5, width=0.6)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set(color=FAINT_INK, linewidth=0.6)
    return axes
