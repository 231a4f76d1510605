"""Rounding the weights of a network's dense and convolution layers, and nothing that gives it its structure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regions._base import Floats, InputError, ragged_owners
from regions._model.convolution import Convolution
from regions._model.linear import Dense, LinearMap
from regions._model.stage import Stage

# Bits of precision, the exponent of the smallest positive number, and the largest number.
_FLOATS = {"float16": (11, -24, 65504.0), "bfloat16": (8, -133, 2.0**128 - 2.0**120)}
_LEVELS = 127


def rounded_stages(stages: Sequence[Stage], kind: str) -> tuple[list[Stage], str]:
    """The new stages, and a note that says what was done."""
    if kind not in (*_FLOATS, "int8"):
        raise InputError(f'weights can be rounded to "float16", "bfloat16" or "int8", not {kind!r}')
    if any(linear.learned is None for stage in stages for _, linear in stage.sources):
        raise InputError(
            "this network was saved by an earlier version, which did not tell layers from pools; "
            "load the model itself to round it"
        )
    if kind == "int8":
        rounded = [_with_maps(stage, _quantized) for stage in stages]
        done = (
            "The weights of its dense and convolution layers were rounded to int8, symmetrically for each unit or "
            f"output channel: to the nearest multiple of 1/{_LEVELS} of its largest absolute weight. Biases, pools"
        )
    else:
        rounded = [_in_floats(stages, index, kind) for index in range(len(stages))]
        done = (
            f"The weights and biases of its dense and convolution layers were rounded to the nearest {kind}, "
            "each bias together with any constant that is added to it. Pools"
        )
    return rounded, (
        f"This is a rounded copy, not the model itself. {done}, skip connections, slopes and scalings such as "
        "batch norm's were kept. Inputs, activations and arithmetic are not rounded."
    )


def _with_maps(stage: Stage, change: Callable[[LinearMap], LinearMap]) -> Stage:
    sources = tuple(
        (source, change(linear) if linear.learned else linear) for source, linear in stage.sources
    )
    return replace(stage, sources=sources)


def _quantized(linear: LinearMap) -> LinearMap:
    sizes = abs(linear.weights)
    if isinstance(linear, Convolution | Dense):
        largest = sizes.max(axis=(2, 3) if isinstance(linear, Convolution) else 1, keepdims=True)
    else:
        units, each = ragged_owners(linear.matrix().indptr), np.zeros(linear.shape[0])
        np.maximum.at(each, units, sizes)
        largest = each[units]
    largest[largest == 0] = 1
    return linear.mapped(lambda weights: np.rint(weights / largest * _LEVELS) / _LEVELS * largest)


def _in_floats(stages: Sequence[Stage], index: int, kind: str) -> Stage:
    stage = stages[index]
    nearest = partial(_nearest, kind=kind, place=stage.name or f"stage {index + 1}")
    if not _adds_a_layers_bias(stages, stage):
        bias = stage.bias
    elif _is_clip(stages, index):  # its two gates stay as far apart as its limits are
        lower, upper = np.split(stage.bias, 2)
        bias = np.append(nearest(lower), nearest(lower) + (upper - lower))
    else:
        bias = nearest(stage.bias)
    return replace(_with_maps(stage, lambda linear: linear.mapped(nearest)), bias=bias)


@np.errstate(over="ignore")
def _nearest(values: Floats, kind: str, place: str) -> Floats:
    """Ties go to even. A library's cast to bfloat16 passes through float32, and so rounds twice."""
    bits, least, largest = _FLOATS[kind]
    exponents = np.maximum(np.frexp(values)[1] - bits, least)
    rounded = np.ldexp(np.rint(np.ldexp(values, -exponents)), exponents)
    if (abs(rounded) > largest).any():
        raise InputError(
            f"{place} has a weight or bias of size {abs(values).max():.6g}, which overflows {kind}: "
            f"its largest number is {largest:.6g}"
        )
    return rounded


def _adds_a_layers_bias(stages: Sequence[Stage], stage: Stage) -> bool:
    """A layer that is not written out leaves its bias to the stages that copy its outputs."""

    def awaits_bias(layer: Stage) -> bool:
        return not layer.gated and not layer.bias.any() and any(linear.learned for _, linear in layer.sources)

    return any(
        linear.learned
        or (source and awaits_bias(stages[source - 1]) and np.isin(linear.weights, (-1, 0, 1)).all())
        for source, linear in stage.sources
    )


def _is_clip(stages: Sequence[Stage], index: int) -> bool:
    """Whether it gates the same sums twice, and no layer reads the gates apart."""
    stage = stages[index]
    readers = (linear for later in stages[index:] for source, linear in later.sources if source == index + 1)
    if (
        not stage.gated
        or stage.pools is not None
        or stage.width % 2
        or any(linear.learned for linear in readers)
    ):
        return False
    halves = np.split(np.arange(stage.width), 2)
    return all(
        not isinstance(linear, Convolution) and all(map(np.array_equal, *map(linear.rows, halves)))
        for _, linear in stage.sources
    )
