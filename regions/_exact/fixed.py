"""A network's values in fixed point, to as many bits as its depth calls for, with a rigorous error bound.

A bound on rounding grows by the absolute row sums of each layer: by 2**60 through a ResNet-18. Only numbers that
much longer than floats leave it small enough to settle signs.

Values and weights are cut into *limbs*, so short that floats multiply and add them with no rounding, and BLAS can do
the work. Only the products of the leading limbs need that. The *tail*, which is all the rest, takes one rounded product
for each limb of the weights.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regions._base import Bits, Floats, Ints, checkpoint, ragged_offsets
from regions._exact.kernels.limbs import (
    leading_limbs,
    mark_used_columns,
    sparse_product,
    sum_into_limbs,
    taken_columns,
)
from regions._jit.convolve import product_into
from regions._model import Dense, Diagonal, LinearMap, Sparse, Stage, forward
from regions._rounding import LEAST_FACTOR, SAFETY, UNDERFLOW, factor_sizes, relative_error

_SPARE_BITS = 52  # of a typical value, that are to be right in the last stage
_MOST_BITS = 600
_LONGEST_LIMB = 24  # bits, which a float32 holds
_LEAST_EXPONENT = -300  # of a row of weights against the largest, so that no product of limbs underflows
_NUMBERS_PER_PRODUCT = 3 << 18  # in the rows that go through together
# Limbs are added from the smallest up. The partial sums grow geometrically, so all their roundings are less than four.
_TO_FLOAT_ROUNDINGS = 4


@dataclass(frozen=True)
class Fixed:
    """A matrix whose row r is ``sum(limbs[i, r] * 2 ** (exponents[r] - bits * i))``.

    No limb is above ``2 ** (bits - 1)`` in size. Column j is within ``error[j]`` of the true one.
    """

    limbs: np.ndarray
    exponents: Ints
    bits: int
    error: Floats

    @property
    def nbytes(self) -> int:
        return self.limbs.nbytes

    def floats(self) -> tuple[Floats, Floats]:
        """Each entry is within four roundings of its size, plus its column's error, of the true one."""
        (total,) = _leading(self, 0, np.empty((1, *self.limbs.shape[1:])))
        np.ldexp(total, self.exponents[:, None].astype(np.int32), out=total)
        is_tiny = self.exponents - self.bits * len(self.limbs) < math.log2(UNDERFLOW)
        return total, self.error + LEAST_FACTOR * self.limbs[:, is_tiny].any(axis=(0, 1))

    def entries(self) -> tuple[Floats, Floats]:
        """With an error for each, which is zero where the float is the true value."""
        values, error = self.floats()
        is_long = self.limbs[2:].any(axis=0)  # a float holds two limbs
        return values, error + _at_least(relative_error(_TO_FLOAT_ROUNDINGS) * abs(values) * is_long)

    def used_rows(self) -> Bits:
        return np.logical_or(self.limbs.any(axis=(0, 2)), self.error.any())

    def used_columns(self) -> Bits:
        is_used = self.error != 0
        mark_used_columns(_plain(self.limbs), is_used)
        return is_used

    def rows(self, chosen: Bits) -> "Fixed":
        return replace(self, limbs=_plain(self.limbs[:, chosen]), exponents=self.exponents[chosen])

    def columns(self, chosen: Ints) -> "Fixed":
        """The column -1 stands for zeros."""
        error = np.append(self.error, 0.0)[chosen]
        if not self.error.size:
            return replace(
                self, limbs=np.zeros((*self.limbs.shape[:2], len(chosen)), np.float32), error=error
            )
        return replace(self, limbs=taken_columns(_plain(self.limbs), _plain(chosen, np.int64)), error=error)

    def spread(self, places: Ints, width: int) -> "Fixed":
        """Its columns at these places among zeros."""
        columns = np.full(width, -1)
        columns[places] = np.arange(len(places))
        return self.columns(columns)


# Given a matrix and its first row to take, it fills an array with the products of that matrix's leading limbs.
_Multiplier = Callable[[Fixed, int, Floats], object]


class _WeightLimb(NamedTuple):
    """It multiplies so many ``exact_limbs`` of a value without rounding, and then the tail."""

    multiply: _Multiplier
    exact_limbs: int
    is_on_grid: (
        bool  # the last may be all that is left. If it is a true limb, a tail of one limb is exact too.
    )
    row_sums: Floats  # of its magnitudes


class _Weights(NamedTuple):
    """The map is ``2**exponent`` times the sum of its ``limbs``, unless scaling it underflowed."""

    limbs: list[_WeightLimb]
    exponent: int
    has_underflowed: bool
    sizes: LinearMap
    copied: Ints | None  # the input of each output, if the map only copies


class FixedArithmetic:
    """For these stages, with a precision that suits inputs like ``x``, or slopes there ``along`` a direction.

    The error bounds hold whatever the precision.
    """

    def __init__(
        self, stages: Sequence[Stage], x: Floats, more_bits: int = 0, along: Floats | None = None
    ) -> None:
        self._precisions = np.minimum(_SPARE_BITS + more_bits + _guard_bits(stages, x, along), _MOST_BITS)
        terms = max((linear.terms for stage in stages for _, linear in stage.sources), default=1)
        self._bits = min(_bits_of_a_product(terms) // 2, _LONGEST_LIMB)

    def numbers(self, matrix: Floats) -> Fixed:
        _, exponents = np.frexp(abs(matrix).max(axis=1, initial=0))
        scaled = np.ldexp(matrix, -exponents[:, None])
        has_underflowed = (np.ldexp(scaled, exponents[:, None]) != matrix).any(axis=0)
        x = self._empty(len(matrix), matrix.shape[1], self._precisions[0] + self._bits)
        _write_sums(x, 0, scaled[None], exponents[None])
        return replace(
            _trimmed(x), error=_at_least(x.error + has_underflowed * UNDERFLOW * abs(matrix).max(initial=1))
        )

    def scattered(self, rows: Ints, entries: Floats) -> Fixed:
        matrix = np.zeros((rows.max() + 1, len(entries)))
        matrix[rows, np.arange(len(entries))] = entries
        return self.numbers(matrix)

    def weights(self, linear: LinearMap, index: int) -> _Weights:
        """For products in the stage with this index."""
        exponent = math.frexp(abs(linear.weights).max(initial=0))[1]
        rest = np.ldexp(linear.weights, -exponent)
        has_underflowed = not np.array_equal(np.ldexp(rest, exponent), linear.weights)

        # Each row is cut on a grid of its own, since a layer's filters differ in size by many digits.
        bits = _bits_of_a_product(linear.terms) - self._bits
        largest = linear.largest_in_rows(abs(rest))
        grid = np.ldexp(2.0 ** (1 - bits), np.maximum(np.frexp(largest)[1], _LEAST_EXPONENT))
        bits_of_a_tail = 55 - 2 * math.log2(linear.terms + 1)
        wanted = max(self._precisions[index + 1] - bits_of_a_tail, 1)

        limbs: list[_WeightLimb] = []
        while not limbs or rest.any():
            on_grid = np.rint(rest / grid) * grid
            limb = on_grid if wanted > 0 else rest
            exact_limbs = max(0, math.ceil(wanted / self._bits))
            row_sums = linear.row_sums(abs(limb))
            limbs.append(
                _WeightLimb(_multiplier(linear, limb), exact_limbs, np.array_equal(limb, on_grid), row_sums)
            )
            rest = rest - limb
            grid *= 2.0**-bits
            wanted -= bits
        return _Weights(limbs, exponent, has_underflowed, linear.mapped(factor_sizes), _copied_inputs(linear))

    def diagonal(self, weights: _Weights) -> None:
        """Weights that are already in limbs are quicker than ``scaled``."""

    def product(self, terms: Sequence[tuple[_Weights, Fixed]], index: int) -> Fixed:
        """The sum of each of the ``weights`` applied to the rows of its matrix."""
        rows, width = terms[0][1].limbs.shape[1], terms[0][0].sizes.shape[0]
        if len(terms) == 1 and terms[0][0].copied is not None:
            return terms[0][1].columns(terms[0][0].copied)

        # Each limb of the weights takes the leading limbs of its matrix, and then their tail.
        factors = [(weights, limb, x) for weights, x in terms for limb in weights.limbs]
        ends = ragged_offsets(np.array([min(limb.exact_limbs + 1, len(x.limbs)) for _, limb, x in factors]))
        step = 1 + _NUMBERS_PER_PRODUCT // max(max(weights.sizes.shape) for weights, _ in terms)
        scratch = np.empty(ends[-1] * min(step, rows) * width)
        total = self._empty(rows, width, self._precisions[index + 1])
        for start in range(0, rows, step):
            size = min(step, rows - start)
            products = scratch[: ends[-1] * size * width].reshape(ends[-1], size, width)
            shifts = np.empty((ends[-1], size), np.int64)
            for (weights, limb, x), (first, end) in zip(factors, pairwise(ends), strict=True):
                checkpoint()
                limb.multiply(x, start, products[first:end])
                places = x.bits * np.arange(end - first)[:, None]
                shifts[first:end] = weights.exponent + x.exponents[start : start + size] - places
            _write_sums(total, start, products, shifts)

        error = total.error + sum(_error_of_product(weights, x) for weights, x in terms)
        return replace(_trimmed(total), error=_at_least(error * SAFETY))

    def scaled(self, x: Fixed, gains: Floats, index: int) -> Fixed:
        """Each column times its gain."""
        if ((gains == 0) | (gains == 1)).all():
            return replace(x, limbs=x.limbs * gains.astype(np.float32), error=np.where(gains, x.error, 0.0))
        return self.product([(self.weights(Diagonal(gains), index), x)], index)

    def _empty(self, rows: int, width: int, precision: float) -> Fixed:
        """A matrix of so many bits, whose rows are still to be written."""
        limbs = np.empty((math.ceil((precision + 1) / self._bits), rows, width), np.float32)
        return Fixed(limbs, np.empty(rows, np.int64), self._bits, np.zeros(width))


def _write_sums(x: Fixed, first_row: int, terms: Floats, shifts: Ints) -> None:
    """Make some rows of ``x`` the sum of ``terms[k] * 2**shifts[k]``, where each row has its own shift."""
    terms = _plain(terms, np.float64)
    sum_into_limbs(terms, _plain(shifts, np.int64), x.bits, x.limbs, x.exponents, first_row, x.error)


def _trimmed(x: Fixed) -> Fixed:
    """Without its last limbs, if those are zero."""
    limbs = x.limbs
    while len(limbs) > 1 and not (limbs[-1, :1].any() or limbs[-1].any()):
        limbs = limbs[:-1]
    return replace(x, limbs=limbs)


def _plain(array: np.ndarray, kind: type | None = None) -> np.ndarray:
    """As the one layout that the loops are compiled for."""
    if array.flags.c_contiguous and array.flags.writeable and (kind is None or array.dtype == kind):
        return array
    return np.array(array, kind, order="C")


def _bits_of_a_product(terms: int) -> int:
    """The most bits that two limbs can have together, signs included, if a sum of so many products is to be exact."""
    return 55 - math.ceil(math.log2(max(terms, 1)))


def _multiplier(linear: LinearMap, weights: Floats) -> _Multiplier:
    """The product with this map, but for these weights."""
    changed = linear.mapped(lambda _: weights)
    if isinstance(changed, Diagonal):
        return partial(_leading, factors=weights)
    if isinstance(changed, Sparse | Dense) and changed.terms == 1:
        offsets, columns, entries = changed.rows()
        has_entry = offsets[:-1] < offsets[1:]
        picked = np.zeros(len(has_entry), np.int64)
        picked[has_entry] = columns
        factors = np.zeros(len(has_entry))
        factors[has_entry] = entries
        return partial(_leading, columns=picked, factors=factors)

    sparse_rows = [_plain(part) for part in changed.rows()] if isinstance(changed, Sparse) else None
    write_product = product_into(changed)

    def multiply(x: Fixed, first_row: int, products: Floats) -> None:
        count, rows, width = products.shape
        leading = _leading(x, first_row, np.empty((count, rows, linear.shape[1]))).reshape(count * rows, -1)
        written = products.reshape(count * rows, width)
        if sparse_rows is None:
            write_product(leading, written)
        else:
            written[:] = sparse_product(*sparse_rows, leading)

    return multiply


def _copied_inputs(linear: LinearMap) -> Ints | None:
    if not isinstance(linear, Sparse | Diagonal):
        return None
    if linear.terms != 1 or linear.size != linear.shape[0] or (linear.weights != 1).any():
        return None
    return linear.rows()[1]


def _leading(
    x: Fixed, first_row: int, written: Floats, columns: Ints | None = None, factors: Floats | None = None
) -> Floats:
    """Fill and return ``written``, with as many limbs of as many rows as it has. Its last takes in all that follow.

    If they are given, it gets these ``columns``, each times its place in ``factors``.
    """
    columns = np.empty(0, np.int64) if columns is None else columns
    factors = np.empty(0) if factors is None else factors
    leading_limbs(_plain(x.limbs), int(first_row), x.bits, columns, _plain(factors), written)
    return written


def _error_of_product(weights: _Weights, x: Fixed) -> Floats | float:
    """What the errors of ``x`` become, plus the rounding of the tails' products."""
    rounding = np.zeros(weights.sizes.shape[0])
    is_rounded = weights.has_underflowed
    for limb in weights.limbs:
        if limb.exact_limbs + limb.is_on_grid < len(x.limbs):
            is_rounded = True
            rounding += limb.row_sums * 2.0 ** (-x.bits * limb.exact_limbs)
    if not is_rounded:
        return weights.sizes.apply(x.error) if x.error.any() else 0.0

    error = weights.sizes.apply(x.error + LEAST_FACTOR * x.used_columns())
    largest = _largest_unit(weights.exponent + x.exponents + x.bits - 1) * (1 + 2.0 ** (1 - x.bits))
    share = relative_error(weights.sizes.terms + _TO_FLOAT_ROUNDINGS) * rounding + UNDERFLOW
    return np.where(error != 0, error + share * largest, 0.0)


@np.errstate(over="ignore")
def _largest_unit(exponents: Ints) -> float:
    return max(float(np.ldexp(1.0, exponents.max(initial=-1074).clip(-1074, 1024))), LEAST_FACTOR)


def _at_least(sizes: Floats) -> Floats:
    return np.maximum(sizes, LEAST_FACTOR, out=np.zeros_like(sizes), where=sizes != 0)


@np.errstate(all="ignore")
def _guard_bits(stages: Sequence[Stage], x: Floats, along: Floats | None) -> Floats:
    """For the input and each stage, how many bits of its largest value an error bound will have swallowed by the end.

    The values are those at ``x``, or their slopes ``along`` a direction there.
    """
    held = None
    if along is not None:
        held = [step.states for step in forward(stages, x[None])]
    steps = forward(stages, x[None]) if along is None else forward(stages, along[None], held, 0.0)

    errors = {0: np.ones((1, len(x)))}
    growths, peaks = [0.0], [0.0]
    for index, (stage, z, states, values) in enumerate(steps, start=1):
        sizes = abs(z)
        error = sum((abs(linear).apply(errors[source]) for source, linear in stage.sources), sizes)
        growths.append(np.log2(error.sum() / sizes.sum()))
        peaks.append(np.log2(sizes.max() / sizes.mean()))
        errors[index] = error if states is None else error * abs(stage.gains(states))
        errors = {value: errors[value] for value in values}

    growth = np.maximum.accumulate(np.nan_to_num(growths, posinf=0).clip(0, _MOST_BITS))
    return growth[-1] - growth + np.nan_to_num(peaks)
