"""Colour bars, as children of the axes so that they go when it is cleared."""

from typing import Any

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.transforms import Bbox, BboxTransformTo, TransformedBbox

from regions.plot._colours import FAINT_INK, INK
from regions.plot._lettering import Caption, literal
from regions.plot._room import pixels_per_point
from regions.plot._scales import overflow, ticks_of

_WIDTH, _TICK_SPACING = 9.0, 15.0  # points
_MOST_LINES = 3  # of the name


class Bar:
    def __init__(self, ax: Any, scale: ScalarMappable, name: str) -> None:
        self._ax, self._scale, self._place = ax, scale, Bbox.from_bounds(1.035, 0, 0.035, 0.45)
        onto_place = BboxTransformTo(TransformedBbox(self._place, ax.transAxes))
        self.axes = ax.inset_axes((0, 0, 1, 1), transform=onto_place)
        self._bar = ax.figure.colorbar(scale, cax=self.axes, extend=overflow(scale))
        self._bar.set_label("", color=INK, fontsize=8.5)
        literal(self.axes.yaxis.label, name)
        self._name = Caption(self.axes.yaxis.label, _MOST_LINES)
        self.axes.tick_params(colors=FAINT_INK, labelsize=8, length=2.5, width=0.6)
        self.axes.spines["outline"].set_visible(False)
        self._set_ticks(7)

    @property
    def shown(self) -> bool:
        return self.axes in self._ax.child_axes and self.axes.get_visible()

    def move(self, left: float, bottom: float, top: float, renderer: Any) -> Bbox:
        """Takes pixels, and gives the box of the bar with its lettering."""
        unit = pixels_per_point(self._ax)
        corners = [(left, bottom), (left + _WIDTH * unit, max(top, bottom + unit))]
        self._place.set_points(self._ax.transAxes.inverted().transform(corners))
        most = int(np.clip((top - bottom) / (_TICK_SPACING * unit), 1, 11)) + 1
        if most != self._most and self._bar.locator is self._locator:
            self._set_ticks(most)
        self._name.fit(top - bottom + 8 * unit, renderer)
        return self.axes.get_tightbbox(renderer)

    def _set_ticks(self, most: int) -> None:
        values, labels = ticks_of(self._scale, most)
        self._bar.set_ticks(values, labels=labels)
        self._bar.minorticks_off()
        self._most, self._locator = most, self._bar.locator
