"""Convolution and pooling, in any number of dimensions, on (batch, channel, ...) tensors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regions._base import Floats, InputError, Ints
from regions._io.readers.limits import check_shape
from regions._io.readers.lowering.gates import largest_of
from regions._io.readers.lowering.moves import per_channel
from regions._io.readers.lowering.tensor import Value, constant, transformed, weighted_sums
from regions._model import Convolution

_PADDING, _OVERHANG = -1, -2


@dataclass(frozen=True)
class Window:
    """How a window moves along one axis. With ``ceil``, a last window may hang over the end."""

    size: int
    stride: int = 1
    dilation: int = 1
    before: int = 0
    after: int = 0
    ceil: bool = False

    def __post_init__(self) -> None:
        if min(self.size, self.stride, self.dilation) < 1:
            raise InputError("its window sizes, strides and dilations must be positive")

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def same(self, length: int, extra_first: bool = False) -> "Window":
        """Padded so that there is one window for each stride."""
        padding = max((length - 1) // self.stride * self.stride + self.span - length, 0)
        before = (padding + extra_first) // 2
        return replace(self, before=before, after=padding - before, ceil=False)

    def taps(self, length: int) -> Ints:
        """The position of each entry of each window, which may lie outside ``range(length)``."""
        room = length + self.before + self.after - self.span
        count = (room + (self.stride - 1) * self.ceil) // self.stride + 1
        if self.ceil and (count - 1) * self.stride >= length + self.before:
            count -= 1
        if count < 1:
            raise InputError(f"its window spans {self.span} entries, but its input has only {length}")
        check_shape((count, self.size))
        return np.arange(count)[:, None] * self.stride + np.arange(self.size) * self.dilation - self.before

    def covered(self, count: int) -> int:
        """How many entries so many windows cover."""
        return (count - 1) * self.stride + self.span

    def transposed_taps(self, length: int) -> Ints:
        """For each position that ``length`` windows cover, less the padding, the window that has each entry there."""
        count = self.covered(length) - self.before - self.after
        if count < 1:
            raise InputError("its padding leaves no entries")
        check_shape((count, self.size))
        starts = np.arange(count)[:, None] + self.before - np.arange(self.size) * self.dilation
        return np.where(starts % self.stride, _PADDING, starts // self.stride)


def convolve(x: Value, kernel: Value, bias: Value, window_axes: Sequence[Window], groups: int = 1) -> Value:
    """``kernel`` has the shape (out channels, in channels / groups, *window)."""
    taps = [window.taps(length) for window, length in zip(window_axes, x.shape[2:], strict=True)]
    return _convolved(x, constant(kernel), bias, taps, groups)


def convolve_transposed(
    x: Value, kernel: Value, bias: Value, window_axes: Sequence[Window], groups: int = 1
) -> Value:
    """``kernel`` is (in channels, out channels / groups, *window). Padding crops the result, and may be negative."""
    taps = [window.transposed_taps(length) for window, length in zip(window_axes, x.shape[2:], strict=True)]
    by_group = constant(kernel).reshape(groups, -1, *kernel.shape[1:]).swapaxes(1, 2)
    return _convolved(x, by_group.reshape(-1, *by_group.shape[2:]), bias, taps, groups)


def _convolved(x: Value, kernel: Floats, bias: Value, taps: list[Ints], groups: int) -> Value:
    batch, channels = x.shape[:2]
    if channels != kernel.shape[1] * groups:
        raise InputError(
            f"it takes {kernel.shape[1] * groups} channels, but the layer before gives {channels}"
        )
    taps = [np.where((at >= 0) & (at < n), at, _PADDING) for at, n in zip(taps, x.shape[2:], strict=True)]
    check_shape(axis.size for axis in taps)
    shape = check_shape([batch, len(kernel), *map(len, taps)])
    y = transformed(Convolution(kernel, x.shape, taps), x, shape)
    return y if bias is None else y + per_channel(bias, y)


def max_pool(x: Value, window_axes: Sequence[Window]) -> Value:
    return largest_of(x, np.maximum(_windows(x.shape, window_axes), _PADDING))


def average_pool(
    x: Value, window_axes: Sequence[Window], count_padding: bool, divisor: int | None = None
) -> Value:
    windows = _windows(x.shape, window_axes)
    counts = (windows >= (_PADDING if count_padding else 0)).sum(axis=-1)
    return weighted_sums(x, np.maximum(windows, _PADDING), np.ones(1)) / (divisor or counts)


def _windows(shape: Sequence[int], window_axes: Sequence[Window]) -> Ints:
    """Flat places in a tensor of this shape, arranged as (batch, channel, *grid, entry of the window)."""
    rank = len(window_axes)
    taps = [window.taps(length) for window, length in zip(window_axes, shape[2:], strict=True)]
    check_shape([*shape[:2], *(axis.size for axis in taps)])
    places = np.arange(shape[0] * shape[1]).reshape(*shape[:2], *[1] * 2 * rank)
    padding = overhang = np.zeros((), dtype=bool)
    for axis, (window, length) in enumerate(zip(window_axes, shape[2:], strict=True)):
        position = np.expand_dims(taps[axis], [other for other in range(2 * rank) if other % rank != axis])
        places = places * length + position
        padding = padding | (position < 0) | (position >= length)
        overhang = overhang | (position >= length + window.after)
    places = np.where(overhang, _OVERHANG, np.where(padding, _PADDING, places))
    return places.reshape(*places.shape[: 2 + rank], -1)
