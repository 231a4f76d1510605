"""Convolutions, as linear maps that keep only their kernel."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from regions._base import Floats, Ints, checkpoint, ragged_offsets
from regions._model.linear import Entries, LinearMap, require_writable

_GATHERED = 1 << 21  # numbers in the patches that go through one matrix product
_WIDE = 48  # positions, from which one image is enough for a product


class Convolution(LinearMap):
    """On inputs of ``input_shape``, (batch, channels, *grid), flattened in C order.

    ``kernel`` is (out channels, in channels / groups, *window). ``taps[axis][i, k]`` is the position that entry
    k of the window reads for output position i, or -1 for none. That covers strides, dilation, padding and
    transposed convolutions. No two entries of a row or of a column of a table may be the same position.
    """

    def __init__(self, kernel: Floats, input_shape: Sequence[int], taps: Sequence[Ints]) -> None:
        self.input_shape, self.taps = tuple(map(int, input_shape)), tuple(taps)
        batch, channels, *grid = self.input_shape
        groups = channels // kernel.shape[1]
        if channels != groups * kernel.shape[1] or kernel.shape[2:] != tuple(axis.shape[1] for axis in taps):
            raise ValueError("a convolution's kernel does not fit its input")
        self.table = _table(self.taps, grid)  # for each output position, the positions that its window reads
        # [group, out channel, entry of the window, in channel], as the matrix products need it
        by_group = kernel.reshape(groups, len(kernel) // groups, kernel.shape[1], -1)
        self.weights = np.ascontiguousarray(by_group.swapaxes(2, 3))
        self.shape = (batch * len(kernel) * len(self.table), math.prod(self.input_shape))

    @property
    def terms(self) -> int:
        return math.prod(self.weights.shape[2:])

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.table >= 0)) * self.input_shape[0] * self.weights[:, :, 0].size

    @property
    def _positions(self) -> int:
        return math.prod(self.input_shape[2:])

    def largest_in_rows(self, sizes: Floats) -> Floats:
        return sizes.max(axis=(2, 3), keepdims=True)

    def row_sums(self, sizes: Floats) -> Floats:
        return np.tile(np.repeat(sizes.sum(axis=(2, 3)).ravel(), len(self.table)), self.input_shape[0])

    def _apply(self, x: Floats) -> Floats:
        matrices = self.weights.reshape(*self.weights.shape[:2], -1)
        return _correlate(x.reshape(-1, self.input_shape[1], self._positions), self.table, matrices)

    def transposed(self) -> "Convolution":
        groups, outer, _, inner = self.weights.shape
        window = [taps.shape[1] for taps in self.taps]
        kernel = self.weights.transpose(0, 3, 1, 2).reshape(groups * inner, outer, *window)
        readers = []  # for each axis: the output position that reads each position, by entry of the window
        for taps, size in zip(self.taps, self.input_shape[2:], strict=True):
            outputs, entries = np.nonzero(taps >= 0)
            readers.append(np.full((size, taps.shape[1]), -1))
            readers[-1][taps[outputs, entries], entries] = outputs
        return Convolution(kernel, (self.input_shape[0], groups * outer, *map(len, self.taps)), readers)

    def _apply_transposed(self, y: Floats) -> Floats:
        """Each position that is not zero adds a patch to the input."""
        groups, outer, window, inner = self.weights.shape
        images, slots = y.reshape(-1, groups * outer, len(self.table)), self._positions + 1
        image, position = np.nonzero(images.any(axis=1))
        pixels = np.zeros((len(images) * slots, groups, inner))  # an image's slot 0 takes the padding
        matrices, step = self.weights.reshape(groups, outer, -1), max(1, _GATHERED // (groups * self.terms))
        for start in range(0, len(image), step):
            if start:
                checkpoint()
            chosen, places = image[start : start + step], position[start : start + step]
            patches = images[chosen, :, places].reshape(-1, groups, outer).swapaxes(0, 1) @ matrices
            targets = chosen * slots + 1 + self.table[places].T
            for target, patch in zip(
                targets, patches.reshape(groups, -1, window, inner).swapaxes(0, 2), strict=True
            ):
                pixels[target] += patch
        return pixels.reshape(len(images), slots, groups * inner)[:, 1:].swapaxes(1, 2)

    def matrix(self) -> Any:
        from scipy.sparse import csr_array

        offsets, columns, weights = self.rows()
        return csr_array((weights, columns, offsets), shape=self.shape)

    def rows(self, units: Ints | None = None) -> Entries:
        if units is None:
            require_writable(self.size)
            units = np.arange(self.shape[0])
        groups, outer, _, inner = self.weights.shape
        planes, positions = np.divmod(units, len(self.table))
        bundles, channels = np.divmod(planes, outer)  # a bundle is one group of one image
        weights = self.weights[bundles % groups, channels].swapaxes(1, 2)
        read = self.table[positions][:, None, :]
        columns = (bundles[:, None, None] * inner + np.arange(inner)[:, None]) * self._positions + read
        stored = (read >= 0) & (weights != 0)
        return ragged_offsets(stored.sum(axis=(1, 2))), columns[stored], weights[stored]

    def arrays(self) -> dict[str, Any]:
        window = [axis.shape[1] for axis in self.taps]
        kernel = self.weights.swapaxes(2, 3).reshape(-1, self.weights.shape[3], *window)
        taps = {f".taps{axis}": table for axis, table in enumerate(self.taps)}
        return {".kernel": kernel, ".input_shape": np.array(self.input_shape), **taps}

    @classmethod
    def stored(cls, arrays: Mapping[str, Any], name: str) -> "Convolution":
        kernel = arrays[f"{name}.kernel"]
        taps = [arrays[f"{name}.taps{axis}"] for axis in range(kernel.ndim - 2)]
        return cls(kernel, arrays[f"{name}.input_shape"], taps)


def _table(taps: Sequence[Ints], grid: Sequence[int]) -> Ints:
    """For each output position and entry of the window, the flat input position, or -1."""
    table = np.zeros((1, 1), dtype=np.int64)
    for axis, length in zip(taps, grid, strict=True):
        if axis.max() >= length:
            raise ValueError("a convolution reads past the end of its input")
        before, along = table[:, None, :, None], axis[None, :, None, :]
        table = np.where((before < 0) | (along < 0), -1, before * length + along)
        table = table.reshape(len(before) * len(axis), -1)
    return table


def _correlate(images: Floats, table: Ints, matrices: Floats) -> Floats:
    """Images are [image, channel, position], and each group's matrix takes a patch to the channels of a position.

    Positions at which an image is zero cost almost nothing.
    """
    (groups, outer, _), window, inner = matrices.shape, table.shape[1], images.shape[1] // len(matrices)
    used = images.any(axis=1)
    if groups == 1 and len(table) >= _WIDE and 2 * np.count_nonzero(used) > used.size:
        return _correlate_whole(images, table, matrices[0])
    image, position = np.nonzero(used)
    slots = np.zeros((len(images), images.shape[2] + 1), dtype=np.int32)  # slot 0 holds zeros
    slots[image, position] = np.arange(1, len(image) + 1)
    pixels = np.zeros((groups, len(image) + 1, inner))
    pixels[:, 1:] = images[image, :, position].reshape(-1, groups, inner).swapaxes(0, 1)

    patches = slots.take(table, axis=1)
    image, position = np.nonzero(patches.any(axis=2))
    result = np.zeros((len(images), groups * outer, len(table)))
    matrices, step = matrices.swapaxes(1, 2), max(1, _GATHERED // (groups * window * inner))
    for start in range(0, len(image), step):
        if start:
            checkpoint()
        chosen, places = image[start : start + step], position[start : start + step]
        gathered = pixels.take(patches[chosen, places], axis=1).reshape(groups, len(chosen), -1)
        result[chosen, :, places] = (gathered @ matrices).swapaxes(0, 1).reshape(len(chosen), -1)
    return result


def _correlate_whole(images: Floats, table: Ints, matrix: Floats) -> Floats:
    """For one group, at every position. BLAS then writes the result where it belongs."""
    (outer, terms), inner = matrix.shape, images.shape[1]
    step = max(1, _GATHERED // terms)
    if terms == inner and np.array_equal(table[:, 0], np.arange(images.shape[2])):
        return matrix @ images
    result, pixels = np.empty((len(images), outer, len(table))), np.zeros((images.shape[2] + 1, inner))
    for index, image in enumerate(images):
        pixels[:-1] = image.T
        for start in range(0, len(table), step):
            if start:
                checkpoint()
            patches = pixels.take(table[start : start + step], axis=0).reshape(-1, terms)
            np.matmul(matrix, patches.T, out=result[index, :, start : start + step])
        if index and matrix.size * len(table) > _GATHERED:
            checkpoint()
    return result
