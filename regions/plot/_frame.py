"""Axes, titles, legends and colour bars, styled one artist at a time so that no global setting changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.text import Text

from regions._base import Floats, InputError
from regions.plot._colours import FAINT_INK, INK, layer_colours
from regions.plot._scene import Scene

Key = tuple[Any, str]  # an artist and its name in the legend

_LONGEST_NAME = 40
_MOST_LAYER_KEYS = 8
_FADE = 0.12


def axes_for(ax: Axes | None, size: tuple[float, float], solid: bool = False) -> Any:
    if ax is None:
        from matplotlib import pyplot

        projection = "3d" if solid else None
        return pyplot.figure(figsize=size, layout="compressed").add_subplot(projection=projection)
    if (ax.name == "3d") != solid:
        raise InputError("this picture needs " + ("axes made with projection='3d'" if solid else "2-D axes"))
    return ax


def literal(text: Text, words: str) -> None:
    """Show ``words`` as they are, not as mathematics or TeX."""
    shown = "".join(letter if letter.isprintable() else " " for letter in words)
    if len(shown) > _LONGEST_NAME:
        shown = shown[: _LONGEST_NAME - 1] + "…"
    text.set(text=shown, parse_math=False, usetex=False)


def name_axes(ax: Any, names: Sequence[str]) -> None:
    for letter, name in zip("xyz", names, strict=False):
        label = getattr(ax, f"set_{letter}label")("", color=INK, fontsize=10)
        literal(label, name)
    ax.tick_params(colors=FAINT_INK, labelsize=8, length=2.5, width=0.6)
    ax.locator_params(nbins=5 if ax.name == "3d" else 7)
    for spine in ax.spines.values():
        spine.set(color=FAINT_INK, linewidth=0.6)


def entitle(ax: Axes, headline: str, place: str | None = None) -> None:
    ax.set_title(headline if place is None else f"{headline}\nin {place}", color=INK, fontsize=10, pad=8)
    ax.title.set(parse_math=False, usetex=False)


def frame_window(ax: Axes, lower: Floats, upper: Floats, names: Sequence[str]) -> None:
    width, height = upper - lower
    ax.set(xlim=(lower[0], upper[0]), ylim=(lower[1], upper[1]))
    ax.set_box_aspect(height / width if 1 / 3 <= height / width <= 3 else 1)
    ax.grid(False)
    name_axes(ax, names)


def frame_plane(ax: Axes, scene: Scene) -> None:
    frame_window(ax, scene.lower, scene.upper, scene.names)
    fade_open_sides(ax, scene)


def fade_open_sides(ax: Axes, scene: Scene) -> None:
    """Where the regions go on for ever, there is no frame, and the edges run on past fills that dissolve."""
    if not scene.open_sides.any():
        return
    is_open = np.zeros((2, 2), bool)
    is_open[:, : scene.part.dim] = scene.open_sides
    for side, hidden in zip(("left", "bottom", "right", "top"), is_open.flat, strict=True):
        if hidden:
            ax.spines[side].set(color=ax.get_facecolor(), linewidth=2, zorder=1.8)  # hides any rim of fill
    ramp = np.clip(np.linspace(0, 1 / _FADE, 256), 0, 1)
    ramp = ramp * ramp * (3 - 2 * ramp)
    across, up = (np.where(low, ramp, 1) * np.where(high, ramp[::-1], 1) for low, high in is_open.T)
    veil = np.full((256, 256, 4), to_rgba(ax.get_facecolor()))
    veil[..., 3] = 1 - np.outer(up, across)
    limits = ax.get_xlim(), ax.get_ylim()
    ax.imshow(
        veil,
        extent=(*limits[0], *limits[1]),
        origin="lower",
        aspect="auto",
        interpolation="bilinear",
        zorder=1.7,
    )


def layer_keys(layers: Sequence[int], depth: int, marker: str = "") -> list[Key]:
    """Entries for the layers that are drawn, or for an even sample of them."""
    colours = layer_colours(depth)
    sample = np.unique(
        np.linspace(0, len(layers) - 1, min(len(layers), _MOST_LAYER_KEYS)).round().astype(int)
    )
    style = "none" if marker else "-"
    return [
        (
            Line2D(
                [], [], color=colours[k - 1], lw=max(0.9, 1.7 * 0.8 ** (k - 1)), ls=style, marker=marker, ms=4
            ),
            f"layer {k}",
        )
        for k in (layers[index] for index in sample)
    ]


def add_legend(ax: Axes, keys: Sequence[Key]) -> None:
    if not keys:
        return
    legend = ax.legend(
        [handle for handle, _ in keys],
        ["-"] * len(keys),
        loc="upper left",
        bbox_to_anchor=(1.1 if ax.name == "3d" else 1.03, 1),
        borderaxespad=0,
        borderpad=0,
        frameon=False,
        fontsize=8.5,
        labelcolor=INK,
        handlelength=1.6,
        ncols=1 + len(keys) // 26,
    )
    for text, (_, words) in zip(legend.get_texts(), keys, strict=True):
        literal(text, words)


def add_colour_bars(ax: Axes, scales: Sequence[tuple[ScalarMappable, str]]) -> None:
    for index, (scale, name) in enumerate(scales):
        left = (1.16 if ax.name == "3d" else 1.035) + 0.22 * index
        bar = ax.figure.colorbar(scale, cax=ax.inset_axes((left, 0.12 * (ax.name == "3d"), 0.035, 0.45)))
        bar.set_label(name, color=INK, fontsize=8.5)
        bar.ax.tick_params(colors=FAINT_INK, labelsize=8, length=2.5, width=0.6)
        bar.minorticks_off()
        bar.ax.spines["outline"].set_visible(False)
