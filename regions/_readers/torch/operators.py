"""The ATen operators that torch reduces its layers to. Arguments arrive by their names in the schema."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace as Arguments

import numpy as np

from regions._errors import InputError
from regions._readers.lowering import gates, heads, layers, moves, windows
from regions._readers.lowering.tensor import Value, constant

# These only move entries, so torch itself can run them on the entries' numbers.
MOVES = (
    *("cat", "stack", "clone", "flip", "roll", "repeat", "index", "index_select", "gather", "_unsafe_view"),
    *("pixel_shuffle", "pixel_unshuffle", "upsample_nearest1d", "upsample_nearest2d"),
    *(f"{mode}_pad{rank}d" for mode in ("reflection", "replication") for rank in (1, 2, 3)),
)


def _scaled(x: Value, factor: float) -> Value:
    return x if factor == 1 else x * factor


def _divide(a: Arguments) -> Value:
    if getattr(a, "rounding_mode", None):
        raise InputError("rounding is not continuous")
    return a.self / a.other


def _threshold(a: Arguments) -> Value:
    if a.threshold != a.value:
        raise InputError(f"it jumps from {a.value} to {a.threshold}, so it is not continuous")
    return gates.maximum([a.self, a.value])


def _axes(values: Sequence[int], rank: int) -> list[int]:
    return list(values) * (rank // len(values))


def _convolution(a: Arguments) -> Value:
    if a.transposed:
        raise InputError("transposed convolutions are not supported")
    sizes = a.weight.shape[2:]
    settings = (_axes(values, len(sizes)) for values in (a.stride, a.dilation, a.padding, a.padding))
    sweeps = [windows.Sweep(*axis) for axis in zip(sizes, *settings, strict=True)]
    return windows.convolve(a.input, a.weight, a.bias, sweeps, a.groups)


def _pool(
    rank: int, pool: Callable[[Value, list[windows.Sweep], Arguments], Value]
) -> Callable[[Arguments], Value]:
    def apply(a: Arguments) -> Value:
        lists = (
            a.kernel_size,
            a.stride or a.kernel_size,
            getattr(a, "dilation", [1]),
            a.padding,
            a.padding,
            a.ceil_mode,
        )
        settings = zip(*(_axes(np.ravel(values).tolist(), rank) for values in lists), strict=True)
        sweeps = [windows.Sweep(*axis) for axis in settings]
        y = pool(a.self.reshape((1, -1, *a.self.shape[-rank:])), sweeps, a)
        return y.reshape((*a.self.shape[:-rank], *y.shape[2:]))

    return apply


def _max_pool(x: Value, sweeps: list[windows.Sweep], a: Arguments) -> Value:
    return windows.max_pool(x, sweeps)


def _average_pool(x: Value, sweeps: list[windows.Sweep], a: Arguments) -> Value:
    return windows.average_pool(x, sweeps, a.count_include_pad, a.divisor_override)


def _adaptive_places(a: Arguments) -> np.ndarray:
    """The flat places in each window of a 2-D adaptive pool, filled up with -1."""
    taps = []
    for length, count in zip(a.self.shape[-2:], a.output_size, strict=True):
        starts, ends = np.arange(count) * length // count, -(-np.arange(1, count + 1) * length // count)
        positions = starts[:, None] + np.arange((ends - starts).max())
        taps.append(np.where(positions < ends[:, None], positions, -1))
    rows, columns = taps[0][:, None, :, None], taps[1][None, :, None, :]
    places = np.arange(a.self.size).reshape(a.self.shape)[..., rows, columns]
    return np.where((rows < 0) | (columns < 0), -1, places).reshape(*places.shape[:-2], -1)


def _adaptive_average(a: Arguments) -> Value:
    places = _adaptive_places(a)
    return a.self.weighted_sums(places, np.ones(1)) / (places >= 0).sum(axis=-1)


def _batch_norm(a: Arguments) -> Value:
    if getattr(a, "training", False) or getattr(a, "running_mean", None) is None:
        raise InputError(
            "it uses the statistics of each batch; only batch norm in eval mode is piecewise linear"
        )
    variance = a.running_var + (a.eps if hasattr(a, "eps") else a.epsilon)
    statistics = (a.running_mean, variance, a.weight, a.bias)
    return layers.normalize(
        a.input, *(None if x is None else moves.per_channel(constant(x), a.input) for x in statistics)
    )


def _reduction(over: Callable[[Value, Sequence[int]], Value]) -> Callable[[Arguments], Value]:
    def apply(a: Arguments) -> Value:
        axes = getattr(a, "dim", None)
        return layers.reduce(
            over, a.self, [axes] if isinstance(axes, int) else axes, getattr(a, "keepdim", False)
        )

    return apply


def _constant_pad(a: Arguments) -> Value:
    widths = np.reshape(a.pad, (-1, 2)).tolist()[::-1]
    return moves.pad(a.self, [[0, 0]] * (a.self.ndim - len(widths)) + widths, fill=a.value)


OPERATORS: dict[str, Callable[[Arguments], Value]] = {
    **dict.fromkeys(("convolution", "_convolution"), _convolution),
    **dict.fromkeys(("native_batch_norm", "cudnn_batch_norm"), _batch_norm),
    **dict.fromkeys(("_native_batch_norm_legit", "_native_batch_norm_legit_no_training"), _batch_norm),
    **dict.fromkeys(("mm", "bmm"), lambda a: a.self @ a.mat2),
    **dict.fromkeys(("max", "amax"), _reduction(gates.largest)),
    **dict.fromkeys(("min", "amin"), _reduction(gates.smallest)),
    **{f"max_pool{rank}d_with_indices": _pool(rank, _max_pool) for rank in (2, 3)},
    **{f"avg_pool{rank}d": _pool(rank, _average_pool) for rank in (2, 3)},
    "max_pool1d": _pool(1, _max_pool),
    "_adaptive_avg_pool2d": _adaptive_average,
    "adaptive_max_pool2d": lambda a: gates.largest_of(a.self, _adaptive_places(a)),
    "_prelu_kernel": lambda a: gates.rectify(a.self, a.weight),
    "_softmax": lambda a: heads.squash(a.self, "softmax", a.dim),
    "_log_softmax": lambda a: heads.squash(a.self, "log-softmax", a.dim),
    "sigmoid": lambda a: heads.squash(a.self, "sigmoid"),
    "tanh": lambda a: heads.squash(a.self, "tanh"),
    "log": lambda a: heads.logarithm(a.self),
    "exp": lambda a: heads.exponential(a.self),
    "_to_copy": lambda a: a.self,
    "abs": lambda a: gates.rectify(a.self, -1.0),
    "add": lambda a: a.self + _scaled(a.other, a.alpha),
    "addmm": lambda a: _scaled(a.mat1 @ a.mat2, a.alpha) + _scaled(a.self, a.beta),
    "addmv": lambda a: _scaled(a.mat @ a.vec, a.alpha) + _scaled(a.self, a.beta),
    "clamp": lambda a: gates.clip(a.self, a.min, a.max),
    "clamp_max": lambda a: gates.clip(a.self, None, a.max),
    "clamp_min": lambda a: gates.clip(a.self, a.min, None),
    "constant_pad_nd": _constant_pad,
    "copy": lambda a: moves.expand(a.src, a.self.shape),
    "div": _divide,
    "dot": lambda a: a.self @ a.tensor,
    "fill": lambda a: moves.expand(a.value, a.self.shape),
    "hardsigmoid": lambda a: gates.relu6_over_6(a.self),
    "hardtanh": lambda a: gates.clip(a.self, a.min_val, a.max_val),
    "leaky_relu": lambda a: gates.rectify(a.self, a.negative_slope),
    "maximum": lambda a: gates.maximum([a.self, a.other]),
    "mean": _reduction(layers.mean),
    "minimum": lambda a: gates.minimum([a.self, a.other]),
    "mul": lambda a: a.self * a.other,
    "mv": lambda a: a.self @ a.vec,
    "neg": lambda a: -a.self,
    "relu": lambda a: gates.rectify(a.self),
    "rsub": lambda a: a.other - _scaled(a.self, a.alpha),
    "sub": lambda a: a.self - _scaled(a.other, a.alpha),
    "sum": _reduction(layers.total),
    "threshold": _threshold,
    "zero": lambda a: np.zeros(a.self.shape),
}
