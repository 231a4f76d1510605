"""The inputs of an image model, as pixels to look at."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regions._base import Floats, InputError
from regions._io.readers.images import IMAGENET, ImageLayout, layout_of
from regions._model import Slice
from regions.plot._scene import Scene

_SMALLEST, _SMALLEST_FLAT = 4, 8  # pixels a side; less is more likely a list of features
_SLACK = 1e-3


@dataclass(frozen=True, eq=False)
class SliceImages:
    """``origin + t @ directions`` is the image at ``t``: rows, columns and RGB, with 0 black and 1 white."""

    origin: Floats
    directions: Floats

    @classmethod
    def of(cls, scene: Scene) -> "SliceImages | None":
        """None unless the scene is a slice of a model that takes images."""
        domain, layout = scene.part.domain, image_layout(scene.part.network.input_shape)
        if layout is None or not isinstance(domain, Slice):
            return None
        if scene.part.problem.flat is not None:
            hull = scene.part.problem.hull
            domain = Slice(domain.embed(hull[:, -1]), hull[:, :-1].T @ domain.directions)
        known = ((scene.lower + scene.upper) / 2)[None] if scene.anchors is None else scene.anchors
        mean, spread = _normalisation(_as_rgb(domain.embed(known), layout), layout.channels > 1)
        return cls(
            _as_rgb(domain.origin, layout)[0] * spread + mean, _as_rgb(domain.directions, layout) * spread
        )

    def at(self, places: Floats) -> Floats:
        return np.clip(self.origin + np.tensordot(places, self.directions, 1), 0, 1)


def image_layout(shape: tuple[int, ...]) -> ImageLayout | None:
    """As ``load_image`` lays an image out, if it is large enough to be one."""
    try:
        layout = layout_of(shape)
    except InputError:
        return None
    smallest = _SMALLEST_FLAT if max(shape) == np.prod(shape) else _SMALLEST
    return layout if min(layout.height, layout.width) >= smallest else None


def channels_last(inputs: Floats, layout: ImageLayout) -> Floats:
    """One input or several, indexed [input, row, column, channel]."""
    if layout.channels_last:
        return inputs.reshape(-1, layout.height, layout.width, layout.channels)
    return np.moveaxis(inputs.reshape(-1, layout.channels, layout.height, layout.width), 1, 3)


def _as_rgb(inputs: Floats, layout: ImageLayout) -> Floats:
    return channels_last(inputs, layout)[..., [0, 0, 0] if layout.channels == 1 else [0, 1, 2]]


def _normalisation(images: Floats, coloured: bool) -> tuple[Floats, Floats]:
    """The mean and spread of the first usual scaling that these images fit; failing that, their own range."""
    low, high = images.min(), images.max()
    usual: list[tuple[Any, Any]] = [
        (0.0, 1.0),
        (0.5, 0.5),
        *[(IMAGENET["mean"], IMAGENET["std"])] * coloured,
    ]
    for mean, spread in usual + [(0.0, 1 / 255)] * bool(high > 32):
        pixels = images * spread + mean
        if pixels.min() > -_SLACK and pixels.max() < 1 + _SLACK:
            return np.array(mean), np.array(spread)
    reach = high - low or 1.0
    return np.array(-low / reach), np.array(1 / reach)
