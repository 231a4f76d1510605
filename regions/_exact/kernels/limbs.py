"""The loops behind ``fixed``."""

import math

import numpy as np

from regions._base import Floats, Ints
from regions._jit.cache import Loop
from regions._jit.compiler import routine
from regions._rounding import LEAST_FACTOR

_CHUNK = 512  # columns, whose sums stay in the cache
_MOST_CANCELLED = 28  # bits by which a sum may be smaller than its terms, and still fill its first limb
_LEAST_SIZE = 2.0**-950
_NO_EXPONENT = -(1 << 20)  # of a row of zeros


@routine
def _largest_size(values: Floats) -> float:
    """Magnitudes are in the order of their bits, and a loop over those can use vectors."""
    largest = 0
    for word in values.view(np.int64):
        largest = max(largest, word & 0x7FFFFFFFFFFFFFFF)
    return float(np.int64(largest).view(np.float64))


@Loop
def sum_into_limbs(
    terms: Floats, shifts: Ints, bits: int, limbs: np.ndarray, exponents: Ints, first_row: int, error: Floats
) -> None:
    """Write each sum over k of ``terms[k, row] * 2**shifts[k, row]`` as a row of ``limbs``, from ``first_row`` on.

    Where a sum is not exact it is off by less than a unit of the last limb, and the column's ``error`` rises to that.
    """
    count, rows, width = terms.shape
    length = len(limbs)
    base = 2.0**bits
    sums = np.empty((length + 1, _CHUNK))  # the last limb is dropped
    rest = np.empty(_CHUNK)
    rounded = np.empty(_CHUNK, np.bool_)
    sizes = np.empty(count)
    factors = np.empty(count)

    for row in range(rows):
        # Terms and their sum are measured against the largest term, so that nothing overflows.
        top = _NO_EXPONENT
        for k in range(count):
            largest = _largest_size(terms[k, row])
            sizes[k] = max(largest, _LEAST_SIZE) if largest else 0.0
            if largest:
                top = max(top, math.frexp(sizes[k])[1] + shifts[k, row])
        for k in range(count):
            factors[k] = math.ldexp(1.0, shifts[k, row] - top) if sizes[k] else 0.0
        largest = 0.0
        for start in range(0, width, _CHUNK):
            size = min(_CHUNK, width - start)
            rest[:] = 0.0
            for k in range(count):
                term, factor = terms[k, row, start : start + size], factors[k]
                for i in range(size):
                    rest[i] += term[i] * factor
            largest = max(largest, _largest_size(rest))
        total = max(largest * (1 + 2.0**-10), 2.0**-_MOST_CANCELLED)
        scale = bits - 1 - math.frexp(total)[1]
        exponents[first_row + row] = top - scale
        unit = max(math.ldexp(1.0, max(top - scale - bits * (length - 1), -1074)), LEAST_FACTOR)

        for start in range(0, width, _CHUNK):
            size = min(_CHUNK, width - start)
            rounded[:] = False
            sums[:] = 0.0
            for k in range(count):
                term = terms[k, row, start : start + size]
                if sizes[k] == 0 or _largest_size(term) == 0:
                    continue
                shift = shifts[k, row] - top + scale
                first = min(
                    max(0, -(math.frexp(sizes[k])[1] + shift) // bits), length
                )  # limbs that it misses
                factor = math.ldexp(1.0, shift + bits * first)
                for i in range(size):
                    rest[i] = term[i] * factor
                    rounded[i] |= (rest[i] == 0) & (term[i] != 0)
                for place in range(first, length + 1):
                    limb = sums[place]
                    left = 0
                    for i in range(size):
                        whole = np.rint(rest[i])
                        limb[i] += whole
                        rest[i] = (rest[i] - whole) * base
                        left += rest[i] != 0
                    if left == 0:
                        break
                else:
                    for i in range(size):
                        rounded[i] |= rest[i] != 0

            for place in range(length, 0, -1):
                low, high = sums[place], sums[place - 1]
                for i in range(size):
                    carry = np.rint(low[i] * (1 / base))
                    high[i] += carry
                    low[i] -= carry * base
            errors = error[start : start + size]
            for i in range(size):
                is_rounded = rounded[i] | (sums[length, i] != 0)
                errors[i] = max(errors[i], unit if is_rounded else 0.0)
            for place in range(length):
                limb, written = sums[place], limbs[place, first_row + row, start : start + size]
                for i in range(size):
                    written[i] = limb[i]


@Loop
def leading_limbs(
    limbs: np.ndarray, first_row: int, bits: int, columns: Ints, factors: Floats, leading: Floats
) -> None:
    """Fill ``leading`` with the first limbs of some rows. The last of them takes in all that follow it.

    Each column is that of its place in ``columns``, times its place in ``factors``, where these are not empty.
    """
    count, rows, width = leading.shape
    step = 2.0**-bits
    for row in range(rows):
        for start in range(0, width, _CHUNK):
            stop = min(start + _CHUNK, width)
            for place in range(len(limbs) - 1, -1, -1):
                written = leading[min(place, count - 1), row, start:stop]
                if place == len(limbs) - 1 or place < count - 1:
                    written[:] = 0.0
                if len(columns):
                    read, own_columns = limbs[place, first_row + row], columns[start:stop]
                    for i in range(stop - start):
                        written[i] = written[i] * step + read[np.uint64(own_columns[i])]
                else:
                    read = limbs[place, first_row + row, start:stop]
                    for i in range(stop - start):
                        written[i] = written[i] * step + read[i]
                if len(factors) and place < count:
                    own_factors = factors[start:stop]
                    for i in range(stop - start):
                        written[i] *= own_factors[i]


@Loop
def taken_columns(limbs: np.ndarray, columns: Ints) -> np.ndarray:
    """These columns of all limbs and rows, with zeros for the column -1."""
    taken = np.empty((limbs.shape[0], limbs.shape[1], len(columns)), np.float32)
    places = np.maximum(columns, 0).astype(np.uint64)
    is_taken = (columns >= 0).astype(np.float32)
    for place in range(limbs.shape[0]):
        for row in range(limbs.shape[1]):
            read, written = limbs[place, row], taken[place, row]
            for i in range(len(columns)):
                written[i] = read[places[i]] * is_taken[i]
    return taken


@Loop
def mark_used_columns(limbs: np.ndarray, is_used: np.ndarray) -> None:
    """Set the mark of each column that is not all zeros."""
    for place in range(limbs.shape[0]):
        for row in range(limbs.shape[1]):
            read = limbs[place, row]
            for i in range(len(is_used)):
                is_used[i] |= read[i] != 0


@Loop
def sparse_product(offsets: Ints, columns: Ints, weights: Floats, x: Floats) -> Floats:
    """A sparse matrix times each row of ``x``. SciPy would first copy those to columns, and the result back."""
    result = np.empty((len(x), len(offsets) - 1))
    for row in range(len(x)):
        read, written = x[row], result[row]
        for unit in range(len(written)):
            total = 0.0
            for entry in range(np.uint64(offsets[unit]), np.uint64(offsets[unit + 1])):
                total += weights[entry] * read[np.uint64(columns[entry])]
            written[unit] = total
    return result
