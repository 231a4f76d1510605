"""The room that an axes' own ticks and labels take."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg

from regions._base import Floats
from regions.plot._lettering import Caption
from regions.plot._room import all_axes, around, pixels_per_point

_SLACK = 9.0  # points by which a label may pass each end of its side


class Margins:
    """Saving a figure asks for them many times, so they are measured again only after a change."""

    def __init__(self, ax: Any) -> None:
        self.names: dict[int, Caption] = {}  # the label of each side
        self._ax, self._measured_for, self._overhang = ax, list[Any](), np.zeros((2, 2))

    def box(self, renderer: Any) -> Floats:
        """In pixels, the box of the axes with its ticks and labels."""
        ax, unit = self._ax, pixels_per_point(self._ax)
        if self._state() != self._measured_for:
            self._fit_names(renderer)
            self._overhang = (self._measure(renderer) - ax.bbox.get_points()) / unit
            self._measured_for = self._state()
        return ax.bbox.get_points() + self._overhang * unit

    def _state(self) -> list[Any]:
        ax = self._ax
        state = [*np.round(ax.bbox.size / pixels_per_point(ax)), ax.figure.dpi, ax.axison]
        state += [*ax.get_proj().flat] if ax.name == "3d" else []
        for axis in all_axes(ax):
            (tick,) = axis.get_major_ticks(1)
            state += [*axis.get_view_interval(), axis.get_major_locator(), axis.get_major_formatter()]
            state += [axis.get_visible(), axis.get_tick_params(), axis.get_label_position(), axis.labelpad]
            for text in (axis.label, tick.label1):
                state += [hash(text.get_fontproperties()), text.get_rotation(), text.get_visible()]
            state.append(axis.label.get_text())
        return state

    def _fit_names(self, renderer: Any) -> None:
        ax, slack = self._ax, _SLACK * pixels_per_point(self._ax)
        for side, name in self.names.items():
            length = ax.bbox.width / 2 if ax.name == "3d" else ax.bbox.size[side]
            if side == 0 and ax.xaxis.offsetText.get_text():  # a power of ten, on the same line
                length -= 2 * (ax.xaxis.offsetText.get_window_extent(renderer).width + slack)
            name.fit(length + 2 * slack, renderer)

    def _measure(self, renderer: Any) -> Floats:
        ax, solid = self._ax, self._ax.name == "3d"
        if solid:  # whose ticks find their places only by being drawn
            ax.M = ax.get_proj()
            ax.invM = np.linalg.inv(ax.M)
            blank = _Blank(1, 1, ax.figure.dpi)
            for axis in all_axes(ax):
                axis.draw(blank)
        return around(ax.bbox, *(axis.get_tightbbox(renderer) for axis in all_axes(ax) if ax.axison or solid))


class _Blank(RendererAgg):
    def draw_text(self, *arguments: Any, **keywords: Any) -> None:
        """Letters cost the most, and only their places are wanted."""
