"""Data points, and the inputs that a slice goes through."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.lines import Line2D

from regions._base import Floats, InputError, Ints
from regions.plot._colours import INK, class_colours
from regions.plot._fills import Scale
from regions.plot._frame import Key
from regions.plot._images import SliceImages
from regions.plot._labels import Labels
from regions.plot._layout import FigureLayout
from regions.plot._mesh import RASTER_FROM, size_in_points
from regions.plot._scene import Scene
from regions.plot._thumbnails import Thumbnails

_MARKERS = "o^sDvP<X>p"
_MOST_LABELS = 40
_ARROWS = "→↗↑↖←↙↓↘"


def draw_data(ax: Any, scene: Scene) -> tuple[list[Key], list[Scale]]:
    """In two or three dimensions. Classes differ in marker as well as colour."""
    points, labels = scene.points, scene.labels
    if points is None:
        return [], []
    area, colours = np.clip(size_in_points(ax).prod() / (14 * len(points)), 1.5, 26), label_colours(scene)
    style = {"s": area, "edgecolors": "white", "linewidths": np.sqrt(area) / 10, "zorder": 5, "gid": "data"}
    style["rasterized"] = len(points) > RASTER_FROM
    name = "data" if scene.part.dim == scene.part.network.input_dim else "data, projected"
    if labels is None:
        ax.scatter(*points.T, color=INK, **style)
        return [(_marker("o", INK), name)], []
    if not scene.categorical:
        ax.scatter(*points.T, color=colours, **{**style, "edgecolors": INK})
        return [], [(_label_scale(labels), name)]
    kinds = np.unique(labels)
    if len(kinds) > _MOST_LABELS:
        raise InputError(f"the data have {len(kinds):,} different labels, but a legend holds {_MOST_LABELS}")
    keys: list[Key] = []
    for kind, index in zip(kinds, _class_indices(kinds, scene), strict=True):
        marker, colour = (
            _MARKERS[(index + index // len(_MARKERS)) % len(_MARKERS)],
            colours[labels == kind][0],
        )
        ax.scatter(*points[labels == kind].T, color=colour, marker=marker, **style)
        keys.append((_marker(marker, colour), f"{name}: {spelled(kind)}"))
    return keys, []


def label_colours(scene: Scene) -> Floats:
    """A row of RGB for each data point."""
    assert scene.points is not None
    if scene.labels is None:
        return np.tile(to_rgb(INK), (len(scene.points), 1))
    if not scene.categorical:
        return _label_scale(scene.labels).to_rgba(scene.labels)[:, :3]
    kinds, ranks = np.unique(scene.labels, return_inverse=True)
    return 0.85 * class_colours(_class_indices(kinds, scene))[ranks]


def draw_anchors(ax: Axes, scene: Scene, heights: Floats | None = None, with_images: bool = True) -> None:
    """On a line, ``heights`` says where on the graph the anchors go."""
    if scene.anchors is None:
        return
    places = scene.anchors if heights is None else np.column_stack([scene.anchors, heights])
    away = (scene.anchors - scene.lower) / (scene.upper - scene.lower) - 0.5  # from the window's middle
    shown = (np.abs(away) <= 0.5 + 1e-9).all(axis=1)
    ax.scatter(
        places[shown, 0],
        places[shown, 1],
        s=42,
        color=INK,
        edgecolors="white",
        linewidths=1.2,
        zorder=7,
        clip_on=False,  # a triangle's corners lie on the frame
        gid="anchors",
    )
    for index in np.flatnonzero(shown):
        Labels.of(ax).name_point("pqr"[index], places[index])
    if with_images and (images := SliceImages.of(scene)) is not None:
        FigureLayout.of(ax).thumbnails = Thumbnails(
            ax, list(images.at(scene.anchors)), _captions(away, shown)
        )


def _captions(away: Floats, shown: Any) -> list[str]:
    """An arrow points to an anchor that lies outside the window."""
    turns = np.round(np.arctan2(away[:, 1:].sum(axis=1), away[:, 0]) * 4 / np.pi).astype(int)
    return [
        name if inside else f"{name} {_ARROWS[turn]}"
        for name, inside, turn in zip("pqr", shown, turns, strict=False)
    ]


def _label_scale(labels: Floats) -> ScalarMappable:
    """Unlike the fills' scales, so that equal colours do not suggest equal values."""
    return ScalarMappable(Normalize(labels.min(), labels.max()), "viridis")


def _class_indices(kinds: Any, scene: Scene) -> Ints:
    """The class of each label, where the model names it or it is an index. Otherwise, its rank."""
    network, texts = scene.part.network, [spelled(kind) for kind in kinds]
    for names in (network.classes or (), tuple(map(str, range(max(2, network.output_dim))))):
        if set(texts) <= set(names):
            return np.array([names.index(kind) for kind in texts])
    return np.arange(len(kinds))


def spelled(label: Any) -> str:
    return str(label) if isinstance(label, str) else f"{label:.0f}"


def _marker(marker: str, colour: Any) -> Line2D:
    return Line2D([], [], ls="none", marker=marker, color=colour, ms=5.5, mec="white", mew=0.5)
