"""Long whole numbers as short digits, *limbs*, which floats multiply and add with no rounding.

So a product with any ``LinearMap`` is exact, and still runs through BLAS. Limbs may be negative, and the least
significant comes first.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regions._base import Floats, checkpoint
from regions._exact.numbers import Integers
from regions._model import LinearMap

_WORD = 16  # bits in the limbs of Python's integers
_MOST_LIMBS_OF_A_FLOAT = 140  # of that size
_NUMBERS_PER_PRODUCT = 1 << 22


class Split(NamedTuple):
    """``sum(limbs[i] * 2 ** (bits * (place + i))) + rest``."""

    limbs: list[Floats]
    place: int
    rest: Floats


def split(values: Floats, bits: int, most: int) -> Split:
    """Into at least one limb, and at most ``most``. None is above ``2 ** (bits - 1)`` in size."""
    place = math.frexp(abs(values).max(initial=0))[1] // bits + 1
    limbs: list[Floats] = []
    while not limbs or (len(limbs) < most and values.any()):
        place -= 1
        limbs.append(np.rint(np.ldexp(values, -bits * place)))
        values = values - np.ldexp(limbs[-1], bits * place)
    return Split(limbs[::-1], place, values)


def exact_product(linear: LinearMap, values: Integers, exponent: int) -> Integers:
    """``linear / 2**exponent``, which must be whole, times a matrix with a row for each of its inputs."""
    weights = split(linear.weights, _WORD, _MOST_LIMBS_OF_A_FLOAT)
    maps = [linear.mapped(lambda _, limb=limb: limb) for limb in weights.limbs]  # type: ignore[misc]
    shift = _WORD * weights.place - exponent
    columns = [_from_words(_times(maps, _to_words(column))) for column in values.T]
    product = np.array(columns, dtype=object).T
    return product << shift if shift >= 0 else product >> -shift


def _to_words(numbers: Integers) -> np.ndarray:
    """A row for each limb. Only the last has a sign."""
    size = max(int(number).bit_length() for number in numbers) // _WORD + 1
    data = b"".join(int(number).to_bytes(2 * size, "little", signed=True) for number in numbers)
    words = np.frombuffer(data, "<u2").reshape(-1, size).T.astype(np.int32)
    words[-1] = words[-1].astype(np.int16)
    return words


def _times(maps: list[LinearMap], words: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(words) + len(maps) + 4, maps[0].shape[0]), dtype=np.int64)
    step = max(1, _NUMBERS_PER_PRODUCT // max(maps[0].shape))
    for start in range(0, len(words), step):
        limbs = words[start : start + step].astype(np.float64)
        for place, linear in enumerate(maps, start):
            checkpoint()
            sums[place : place + len(limbs)] += linear.apply(limbs).astype(np.int64)
    return sums


def _from_words(sums: np.ndarray) -> list[int]:
    for low, high in pairwise(sums):
        high += low >> _WORD
    return [int.from_bytes(row, "little", signed=True) for row in sums.T.astype("<u2", order="C")]
