"""A convolution of many images that are zero in the same places.

Under one pattern, most of a layer's inputs are off in every row that goes through it. BLAS multiplies those zeros
too. This kernel lists the inputs that are not zero in a block of eight images, and reads only their weights.
"""

from collections.abc import Callable
from typing import TypeGuard

import numpy as np

from regions._base import Floats, Ints, checkpoint
from regions._jit.compiler import Kernel, Workspace, routine, tail
from regions._jit.simd import MANY_REGISTERS, VLEN, load, multiply_add, padded, splat, store
from regions._model import Convolution, LinearMap

_IMAGES = 8  # in a block
_FILTERS = 2 * VLEN  # in a panel
_RUN = 16  # positions, whose results are written together
_LONG_PATCH = 128  # entries
_FEWEST_IMAGES = 3  # with fewer, most of a block would be padding


class _ImageBlock(Workspace):
    channels: int
    positions: int
    filters: int
    outputs: int  # positions
    window: int
    table: Ints
    panels: Floats  # [panel, entry of the window, channel, filter]

    first: int  # of the images in the block
    count: int  # of them
    images: Floats
    results: Floats
    starts: Ints  # for each position, where its inputs that are not zero start in the next two
    live_channels: Ints
    live_values: Floats  # one for each image
    sums: Floats  # [position of a run, image, filter of a panel]


@routine
def _is_live(ws: _ImageBlock, place: int) -> bool:
    is_live = False
    for image in range(ws.count):
        is_live |= ws.images[(ws.first + image) * ws.channels * ws.positions + place] != 0
    return is_live


@routine
def _list_inputs(ws: _ImageBlock) -> None:
    """Sort the inputs that are not zero by their positions, by counting."""
    for position in range(ws.positions + 2):
        ws.starts[position] = 0
    for channel in range(ws.channels):
        for position in range(ws.positions):
            ws.starts[position + 2] += _is_live(ws, channel * ws.positions + position)
    for position in range(ws.positions):
        ws.starts[position + 2] += ws.starts[position + 1]

    for first in range(0, ws.positions, _RUN):
        for channel in range(ws.channels):
            for position in range(first, min(first + _RUN, ws.positions)):
                place = channel * ws.positions + position
                if _is_live(ws, place):
                    entry = ws.starts[position + 1]
                    ws.starts[position + 1] += 1
                    ws.live_channels[entry] = channel
                    for image in range(ws.count):
                        value = ws.images[(ws.first + image) * ws.channels * ws.positions + place]
                        ws.live_values[entry * _IMAGES + image] = value


@routine
def _sum_patch(ws: _ImageBlock, panel: Floats, output: int, sums: Floats) -> bool:
    """One position of the result, for a panel of filters. Returns whether its patch holds anything."""
    a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = e0 = e1 = f0 = f1 = g0 = g1 = h0 = h1 = splat(0.0)
    is_used = False
    for tap in range(ws.window):
        position = ws.table[output * ws.window + tap]
        if position < 0:
            continue
        weights = tail(panel, tap * ws.channels * _FILTERS)
        is_used |= ws.starts[position] < ws.starts[position + 1]
        for entry in range(ws.starts[position], ws.starts[position + 1]):
            w0 = load(weights, ws.live_channels[entry] * _FILTERS)
            w1 = load(weights, ws.live_channels[entry] * _FILTERS + VLEN)
            x = tail(ws.live_values, entry * _IMAGES)
            a0, a1 = multiply_add(w0, splat(x[0]), a0), multiply_add(w1, splat(x[0]), a1)
            b0, b1 = multiply_add(w0, splat(x[1]), b0), multiply_add(w1, splat(x[1]), b1)
            c0, c1 = multiply_add(w0, splat(x[2]), c0), multiply_add(w1, splat(x[2]), c1)
            d0, d1 = multiply_add(w0, splat(x[3]), d0), multiply_add(w1, splat(x[3]), d1)
            e0, e1 = multiply_add(w0, splat(x[4]), e0), multiply_add(w1, splat(x[4]), e1)
            f0, f1 = multiply_add(w0, splat(x[5]), f0), multiply_add(w1, splat(x[5]), f1)
            g0, g1 = multiply_add(w0, splat(x[6]), g0), multiply_add(w1, splat(x[6]), g1)
            h0, h1 = multiply_add(w0, splat(x[7]), h0), multiply_add(w1, splat(x[7]), h1)
    for place, vector in enumerate((a0, a1, b0, b1, c0, c1, d0, d1, e0, e1, f0, f1, g0, g1, h0, h1)):
        store(sums, place * VLEN, vector)
    return is_used


@Kernel
def convolve_block(ws: _ImageBlock) -> None:
    """The results must be zero on entry."""
    _list_inputs(ws)
    for first_filter in range(0, ws.filters, _FILTERS):
        panel = tail(ws.panels, first_filter * ws.window * ws.channels)
        for first in range(0, ws.outputs, _RUN):
            size = min(_RUN, ws.outputs - first)
            is_used = False
            for step in range(size):
                is_used |= _sum_patch(ws, panel, first + step, tail(ws.sums, step * _IMAGES * _FILTERS))
            for image in range(ws.count if is_used else 0):
                for own in range(min(_FILTERS, ws.filters - first_filter)):
                    plane = (ws.first + image) * ws.filters + first_filter + own
                    written = tail(ws.results, plane * ws.outputs + first)
                    for step in range(size):
                        written[step] = ws.sums[(step * _IMAGES + image) * _FILTERS + own]


def product_with(linear: LinearMap) -> Callable[[Floats], Floats]:
    """The quickest way to apply this map to the rows of many matrices."""
    return _BlockConvolution(linear).apply if _suits_blocks(linear) else linear.apply


def product_into(linear: LinearMap) -> Callable[[Floats, Floats], object]:
    """Likewise, into a contiguous matrix that is given second."""
    if _suits_blocks(linear):
        return _BlockConvolution(linear).apply
    return lambda x, written: np.copyto(written, linear.apply(x))


def _suits_blocks(linear: LinearMap) -> TypeGuard[Convolution]:
    """The kernel needs registers for all the sums of a panel. It pays on long patches, as it then writes seldom."""
    if not MANY_REGISTERS or not isinstance(linear, Convolution):
        return False
    groups, _, window, channels = linear.weights.shape
    return groups == 1 and window > 1 and (channels >= VLEN or window * channels >= _LONG_PATCH)


class _BlockConvolution:
    """The same map as ``linear``, with its weights laid out for the kernel. Threads may share it."""

    def __init__(self, linear: Convolution) -> None:
        self._linear = linear
        _, filters, window, channels = linear.weights.shape
        weights = np.zeros((padded(filters, _FILTERS), window * channels))
        weights[:filters] = linear.weights[0].reshape(filters, -1)
        self._panels = np.ascontiguousarray(weights.reshape(-1, _FILTERS, window * channels).swapaxes(1, 2))

    def apply(self, x: Floats, written: Floats | None = None) -> Floats:
        """To the rows of a matrix. The result is ``written``, if that is given."""
        linear = self._linear
        _, filters, window, channels = linear.weights.shape
        images = np.ascontiguousarray(x).reshape(len(x) * linear.input_shape[0], -1)
        if len(images) < _FEWEST_IMAGES:
            if written is None:
                return linear.apply(x)
            written[:] = linear.apply(x)
            return written

        ws = _ImageBlock()
        ws.channels, ws.positions = channels, images.shape[1] // channels
        ws.filters, ws.outputs, ws.window = filters, len(linear.table), window
        ws.table, ws.panels = np.ascontiguousarray(linear.table), self._panels
        ws.starts = np.empty(ws.positions + 2, np.int64)
        ws.live_channels = np.empty(images.shape[1], np.int64)
        ws.live_values = np.zeros(images.shape[1] * _IMAGES)
        ws.sums = np.empty(_RUN * _IMAGES * _FILTERS)
        if written is None:
            written = np.zeros((len(x), linear.shape[0]))
        else:
            written[:] = 0.0
        ws.images, ws.results = images, written
        for start in range(0, len(images), _IMAGES):
            checkpoint()
            ws.first = start
            ws.count = min(_IMAGES, len(images) - start)
            convolve_block(ws)
        return written
