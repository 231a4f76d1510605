"""The images that a slice goes through, in a column beside the axes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.transforms import Bbox

from regions._base import Floats
from regions.plot._colours import FAINT_INK, INK
from regions.plot._room import pixels_per_point

_LARGEST, _CAPTION = 56.0, 14.0  # points


class Thumbnails:
    def __init__(self, ax: Any, images: Sequence[Floats], captions: Sequence[str]) -> None:
        self._ax, self._width = ax, _LARGEST
        self._rows = []
        place = {"xy": (1, 1), "xycoords": "axes fraction", "annotation_clip": False}
        for image, caption in zip(images, captions, strict=True):
            picture = AnnotationBbox(
                OffsetImage(image, interpolation="nearest" if max(image.shape) <= 64 else "antialiased"),
                xybox=(0, 0),
                boxcoords="offset points",
                box_alignment=(0, 1),
                pad=0,
                bboxprops={"edgecolor": FAINT_INK, "linewidth": 0.8},
                **place,  # type: ignore[arg-type]
            )
            name = ax.annotate(caption, xytext=(0, 0), textcoords="offset points", **place)
            name.set(color=INK, style="italic", size=9, va="top", gid="image caption")
            self._rows.append((ax.add_artist(picture), name))

    def plan(self, cell: Floats) -> float:
        """The column's width in points, for a panel of this size."""
        self._width = float(np.clip(cell.min() / 6.5, 20, _LARGEST))
        return self._width

    def move(self, left: float) -> Bbox:
        """Takes and gives pixels."""
        frame, unit = self._ax.bbox, pixels_per_point(self._ax)
        side = np.clip(frame.height / unit / len(self._rows) - _CAPTION, 10, self._width)
        x, y = (left - frame.x1) / unit, 0.0
        for picture, name in self._rows:
            shape = picture.offsetbox.get_data().shape[:2]
            picture.offsetbox.set_zoom(side / max(shape))
            name.xyann, picture.xyann = (x, y), (x, y - _CAPTION + 2.5)
            y -= _CAPTION + side * shape[0] / max(shape)
        return Bbox([[left, frame.y1 + y * unit], [left + self._width * unit, frame.y1]])
