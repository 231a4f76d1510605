"""Operations that only move entries about, on tensors and constants alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from regions._base import Ints
from regions._io.readers.limits import check_entries, check_shape
from regions._io.readers.lowering.tensor import Value, rearrange


def concatenate(values: Sequence[Value], axis: int) -> Value:
    return rearrange(lambda *arrays: np.concatenate(arrays, axis), *values)


def stack(values: Sequence[Value], axis: int) -> Value:
    return rearrange(lambda *arrays: np.stack(arrays, axis), *values)


def move_axis(x: Value, source: int, destination: int) -> Value:
    return rearrange(lambda array: np.moveaxis(array, source, destination), x)


def along(x: Value, axis: int, key: slice | int | Ints) -> Value:
    """Index one axis."""
    axis = normalize_axis_index(axis, x.ndim)
    if isinstance(key, np.ndarray):
        check_entries(x.size // max(x.shape[axis], 1) * key.size)
    return rearrange(lambda array: array[(slice(None),) * axis + (key,)], x)


def overwritten(x: Value, key: Any, new: Value) -> Value:
    """A copy of ``x`` after ``x[key] = new``."""

    def put(array: np.ndarray, entries: np.ndarray) -> np.ndarray:
        copy = array.copy()
        copy[key] = entries
        return copy

    return rearrange(put, x, new)


def split(x: Value, axis: int, sizes: Sequence[int]) -> list[Value]:
    ends = np.cumsum(sizes)
    return [along(x, axis, slice(end - size, end)) for size, end in zip(sizes, ends, strict=True)]


def expand(x: Value, shape: Sequence[int]) -> Value:
    full = check_shape(np.broadcast_shapes(np.shape(x), tuple(shape)))
    return rearrange(lambda array: np.broadcast_to(array, full), x)


def tile(x: Value, repeats: Sequence[int]) -> Value:
    check_shape([x.size, *repeats])
    return rearrange(lambda array: np.tile(array, repeats), x)


def pad(x: Value, widths: Sequence[Sequence[int]], mode: str = "constant", fill: Value = 0.0) -> Value:
    """``widths`` has a (before, after) for each axis, and a negative one crops. Modes are NumPy's."""
    check_shape(size + max(a, 0) + max(b, 0) for size, (a, b) in zip(x.shape, widths, strict=True))
    x = x[tuple(slice(max(-a, 0), size + min(b, 0)) for size, (a, b) in zip(x.shape, widths, strict=True))]
    grown = np.maximum(widths, 0)
    if mode == "constant":
        return rearrange(
            lambda array, value: np.pad(array, grown, constant_values=value.item()), x, np.array(fill)
        )
    return rearrange(lambda array: np.pad(array, grown, mode), x)  # type: ignore[call-overload]


def per_channel(values: Value, x: Value) -> Value:
    """Shape a vector so that it lines up with axis 1 of ``x``."""
    return values.reshape((-1,) + (1,) * (x.ndim - 2))
