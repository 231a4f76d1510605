"""Piecewise-linear functions, written as gates."""

from collections.abc import Iterator, Sequence

import numpy as np

from regions._base import InputError, Ints, ragged_offsets, real_array
from regions._io.readers.limits import check_shape
from regions._io.readers.lowering.moves import concatenate, expand, move_axis, stack
from regions._io.readers.lowering.rows import AffineSums
from regions._io.readers.lowering.tensor import Tensor, Value, constant, graph_of

_FAR = 2.0**20  # adding and removing an offset this large would cost the forward pass its digits


def rectify(x: Value, slope: Value = 0.0) -> Value:
    """``x`` where it is positive, and ``slope * x`` elsewhere."""
    slopes = np.broadcast_to(constant(slope), x.shape)
    if not isinstance(x, Tensor):
        return np.where(x > 0, x, slopes * x).astype(x.dtype if x.dtype.kind == "i" else float)
    return Tensor(x.graph, AffineSums.of_nodes(x.graph.add(x.rows, slopes.flatten())), x.shape)


def clip(x: Value, low: Value = None, high: Value = None) -> Value:
    """``min(max(x, low), high)``. A limit may be None or infinite."""
    if low is None or high is None or graph_of(low, high) or not isinstance(x, Tensor):
        raised = x if low is None else maximum([x, low])
        return raised if high is None else minimum([raised, high])
    if np.all(low == -np.inf) or np.all(high == np.inf):
        return minimum([maximum([x, low]), high])
    high = constant(high)
    low = np.minimum(constant(low), high)
    if (abs(low) > _FAR).any():
        beyond = rectify(stack([low - x, x - high], 0))
        return x + beyond[0] - beyond[1]
    beyond = rectify(stack([x - low, x - high], 0))
    return beyond[0] - beyond[1] + low


def hard_sigmoid(x: Value, slope: float, offset: float) -> Value:
    return clip(x * slope + offset, 0.0, 1.0)


def relu6_over_6(x: Value) -> Value:
    """The hard sigmoid of torch and Keras 3."""
    return clip(x, -3.0, 3.0) / 6.0 + 0.5


def maximum(values: Sequence[Value]) -> Value:
    shape = check_shape(np.broadcast_shapes(*(np.shape(value) for value in values)))
    varying = [value for value in values if isinstance(value, Tensor)]
    fixed = [expand(np.asarray(value), shape) for value in values if not isinstance(value, Tensor)]
    if not varying:
        return np.max(fixed, axis=0)
    floor = real_array(np.max(fixed, axis=0) if fixed else -np.inf, "its limits", allow_infinite=True)
    rivals: list[Value] = [*varying] if (floor == -np.inf).all() else [*varying, constant(floor)]
    if len(rivals) == 1:
        return expand(rivals[0], shape)
    if len(rivals) > 2:
        return largest(stack([expand(rival, shape) for rival in rivals], -1), [-1])
    a, b = rivals
    return a + rectify(b - a) if (floor < -_FAR).any() and len(varying) == 1 else b + rectify(a - b)


def minimum(values: Sequence[Value]) -> Value:
    return -maximum([-value for value in values])


def largest(x: Value, axes: Sequence[int]) -> Value:
    """The maximum over some axes, which are dropped."""
    return largest_of(x, grouped(x, axes))


def smallest(x: Value, axes: Sequence[int]) -> Value:
    return -largest(-x, axes)


def ranked(x: Value, axis: int, descending: bool = False, count: int | None = None) -> Value:
    """The first ``count`` entries in order along an axis. Each comparison of two is a unit."""
    if descending:
        return -ranked(-x, axis, False, count)
    y = move_axis(x, axis, 0)
    if count == 1:
        return move_axis(smallest(y, [0])[None], 0, axis)
    for low, high in _comparisons(y.shape[0]):
        if isinstance(y, Tensor) and not y.rows.is_selection:
            y.settle()
        excess = rectify(y[low] - y[high])
        rest = np.setdiff1d(np.arange(y.shape[0]), [low, high])
        y = concatenate([y[low] - excess, y[high] + excess, y[rest]], 0)[np.argsort([*low, *high, *rest])]
    return move_axis(y[:count], 0, axis)


def _comparisons(size: int) -> Iterator[tuple[Ints, Ints]]:
    """The rounds of Batcher's merge exchange, which sorts anything (Knuth, section 5.2.2, Algorithm M)."""
    strides = [1 << bit for bit in reversed(range((size - 1).bit_length()))]
    for index, stride in enumerate(strides):
        for distance, side in [(stride, 0), *((wider - stride, stride) for wider in strides[:index])]:
            low = np.flatnonzero(np.arange(size - distance) & stride == side)
            if len(low):
                yield low, low + distance


def grouped(x: Value, axes: Sequence[int]) -> Ints:
    """The flat places of ``x``, with the given axes merged into a last one."""
    places = np.moveaxis(np.arange(x.size).reshape(x.shape), axes, range(-len(axes), 0))
    return places.reshape((*places.shape[: x.ndim - len(axes)], -1))


def largest_of(x: Value, places: Ints) -> Value:
    """``x.ravel()[places].max(axis=-1)``, skipping places of -1."""
    used = places >= 0
    if not used.any(axis=-1).all():
        raise InputError("one of its windows holds only padding")
    if not isinstance(x, Tensor):
        return np.where(used, x.ravel()[places], x.min()).max(axis=-1)
    if places.shape[-1] == 1:
        return x.reshape([-1])[places[..., 0]]
    if used.sum() > x.size and (x.rows.lengths > 1).any():
        x.settle()  # or overlapping windows would each copy the weights before them
    pools = ragged_offsets(np.ravel(used.sum(axis=-1)))
    nodes = x.graph.add(x.rows.take(places[used]), np.zeros(pools[-1]), pools)
    return Tensor(
        x.graph, AffineSums(pools, nodes, np.ones(len(nodes)), np.zeros(len(pools) - 1)), places.shape[:-1]
    )
