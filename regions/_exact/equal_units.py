"""Proofs that units are equal, from their weights and their inputs alone.

Real images have flat backgrounds and real networks saturate, so thousands of units are exactly equal. No precision
shows that, but the connections do: the same weights on equal values give equal values. So each value gets a *number*,
stage by stage, as in a compiler's value numbering.

- Values with the same number are equal, and those with opposite numbers are opposite.
- A value with the number 0 is zero.
- Values with different numbers may still be equal. Nothing may be concluded about them.

The inputs' numbers set the scope. Numbered by their values at a point, they prove units equal at that point. With a
number each, they prove units equal as functions, wherever the gates have the states that were given.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regions._base import Floats, Ints, checkpoint, ragged_offsets, ragged_owners
from regions._exact.kernels.numbering import canonical_sums, first_equal_rows, first_in_pools
from regions._model import Convolution, Dense, Diagonal, LinearMap, Sparse, Stage

Flags = NDArray[np.bool_]

_FIRST_CONSTANT = (
    1 << 52
)  # the numbers from here on stand for floats, and the smaller ones are handed out in turn
_MIXER = np.uint64(0x5851F42D4C957F2D)  # any odd number with mixed bits
_WIDE = 32  # terms, from which a dense row is compared as a whole


class _Numbered(NamedTuple):
    """Each unit's ``number``. It is also the total of two values, which have the numbers ``sum`` and ``constant``."""

    number: Ints
    sum: Ints
    constant: Ints

    @classmethod
    def whole(cls, numbers: Ints) -> "_Numbered":
        return cls(numbers, numbers, np.zeros_like(numbers))


class EqualUnits:
    """Call ``enter`` for each stage in turn, and after it ``leave`` if the stage has gates.

    ``inputs`` has a row for each input. Inputs with equal rows are taken as equal, and a row of zeros as zero. By
    default they all differ.
    """

    def __init__(self, stages: Sequence[Stage], dim: int, inputs: Floats | None = None) -> None:
        self._stages = stages
        self._last_reader = {
            source: index for index, stage in enumerate(stages) for source, _ in stage.sources
        }
        self._next_number = 1
        self._index = -1
        numbers = self._fresh(np.arange(dim)) if inputs is None else self._of_rows(_bits(inputs))
        self._values = {0: _Numbered.whole(numbers)}

    def enter(self) -> Ints:
        """The numbers of the next stage's ``z``."""
        checkpoint()
        self._index += 1
        stage = self._stages[self._index]
        sums = self._of_sums(stage)
        constants = _of_constants(stage.bias)

        numbers = sums + constants  # right where either is zero
        both = np.flatnonzero((sums != 0) & (constants != 0))
        signs = np.sign(sums[both])
        numbers[both] = signs * self._of_pairs(signs * sums[both], signs * constants[both])

        self._values = {
            k: value for k, value in self._values.items() if self._last_reader.get(k, -1) > self._index
        }
        self._values[self._index + 1] = _Numbered(numbers, sums, constants)
        return numbers

    def leave(self, may_be_on: Flags | None = None, may_be_off: Flags | None = None) -> Ints:
        """The numbers of what the stage's gates pass on. By default any gate may have either state.

        A pool is only ever read as a sum, so its output has the place of the first candidate that may win.
        """
        stage = self._stages[self._index]
        z = self._values[self._index + 1]
        unknown = np.ones(stage.width, bool)
        may_be_on = unknown if may_be_on is None else may_be_on
        may_be_off = unknown if may_be_off is None else may_be_off

        if stage.pools is None:
            assert stage.slopes is not None
            passes = ~may_be_off
            changed = np.flatnonzero(may_be_off & (may_be_on | (stage.slopes != 0)) & (z.number != 0))
            outputs = self._of_pairs(z.number[changed], _bits(stage.slopes[changed]))
        else:
            passes, changed, outputs = self._of_pools(stage.pools, z.number, may_be_on)

        value = _Numbered(*(numbers * passes for numbers in z))
        value.number[changed] = outputs
        value.sum[changed] = outputs
        self._values[self._index + 1] = value
        return value.number

    def _of_sums(self, stage: Stage) -> Ints:
        """The number of each unit's weighted sum, without its bias."""
        if len(stage.sources) == 1:
            ((source, linear),) = stage.sources
            copies = _of_copies(linear, self._values[source].number)
            if copies is not None:
                return copies

        values = [_Numbered.whole(np.empty(0, np.int64))]
        sources: list[tuple[int, LinearMap]] = []
        for source, linear in stage.sources:
            value = self._values[source]
            products = self._of_wide_products(linear, value.number)
            if products is not None:
                if len(stage.sources) == 1:
                    return products
                value, linear = _Numbered.whole(products), Diagonal(np.ones(stage.width))
            values.append(value)
            sources.append((source, linear))

        offsets, columns, weights = replace(stage, sources=tuple(sources)).entries()
        read = map(np.concatenate, zip(*values, strict=True))
        offsets, terms, signs, copies = canonical_sums(_ints(offsets), _ints(columns), _bits(weights), *read)
        return np.where(
            offsets[:-1] < offsets[1:], signs * self._fresh(first_equal_rows(offsets, terms)), copies
        )

    def _of_wide_products(self, linear: LinearMap, numbers: Ints) -> Ints | None:
        """The numbers of a layer's products, without writing it out. None for a map that is read term by term."""
        if isinstance(linear, Convolution):
            return self._of_convolution(linear, numbers)
        if (
            isinstance(linear, Dense)
            and linear.terms >= _WIDE
            and 2 * np.count_nonzero(linear.weights) > linear.size
        ):
            is_read = numbers != 0
            return self._of_weights(linear.weights if is_read.all() else linear.weights[:, is_read])
        return None

    def _of_convolution(self, linear: Convolution, numbers: Ints) -> Ints:
        """Two units are equal if they have equal filters on equal patches."""
        groups, outer, window, inner = linear.weights.shape
        # Indexed [image and group, position, ...]. The last pixel of each image is the padding.
        images = numbers.reshape(linear.input_shape[0] * groups, inner, -1).swapaxes(1, 2)
        pixels = self._of_rows(images.reshape(-1, inner)).reshape(len(images), -1)
        padded = np.pad(pixels, ((0, 0), (0, 1)))
        patches = _classes(padded[:, linear.table].reshape(-1, window))
        signs, filters = _signed_classes(linear.weights.reshape(groups * outer, -1))

        patches = patches.reshape(-1, groups, 1, len(linear.table))
        signs = signs.reshape(groups, outer, 1)
        pairs = filters.reshape(groups, outer, 1) * (patches.size + 1) + patches
        return (self._fresh(pairs) * signs * (patches != 0)).ravel()

    def _of_pools(self, pools: Ints, numbers: Ints, may_win: Flags) -> tuple[Flags, Ints, Ints]:
        """Which candidates are surely their pool's maximum; and the places and numbers of the other maxima."""
        if np.count_nonzero(may_win) == len(pools) - 1:  # each pool has one
            return may_win, np.empty(0, np.int64), np.empty(0, np.int64)

        contenders = np.flatnonzero(distinct_candidates(pools, numbers, may_win))
        pool_of = ragged_owners(pools)[contenders]
        counts = np.bincount(pool_of)
        is_alone = counts[pool_of] == 1
        passes = np.zeros(len(numbers), bool)
        passes[contenders[is_alone]] = True

        rivals = contenders[~is_alone]
        offsets = ragged_offsets(counts[counts > 1])
        maxima = self._fresh(first_equal_rows(offsets, numbers[rivals]))
        return passes, rivals[offsets[:-1]], maxima

    def _of_weights(self, matrix: Floats) -> Ints:
        signs, classes = _signed_classes(matrix)
        return signs * self._fresh(classes)

    def _of_pairs(self, first: Ints, second: Ints) -> Ints:
        return self._of_rows(np.column_stack([first, second]))

    def _of_rows(self, matrix: Ints) -> Ints:
        """New numbers, which are equal for equal rows, and 0 for a row of zeros."""
        classes = _classes(matrix)
        return self._fresh(classes) * (classes != 0)

    def _fresh(self, classes: Ints) -> Ints:
        """A number that is not in use for each class, which may be any whole number from 0 on."""
        numbers = classes + self._next_number
        self._next_number += int(classes.max(initial=0)) + 1
        return numbers


def distinct_candidates(pools: Ints, numbers: Ints, may_win: Flags) -> Flags:
    """The candidates that may win, less those that equal an earlier one of them. The first of equals wins."""
    return first_in_pools(_ints(pools), numbers, np.array(may_win, bool))


def first_equals(numbers: Ints, offsets: Ints | None = None) -> Ints:
    """For each number, or for each run of them, the place of the first that is the same."""
    return first_equal_rows(
        np.arange(len(numbers) + 1) if offsets is None else _ints(offsets), _ints(numbers)
    )


def _of_copies(linear: LinearMap, numbers: Ints) -> Ints | None:
    """The numbers of a map's products if each is one of the values or zero, as around a pool. Otherwise None."""
    if not isinstance(linear, Sparse) or not (linear.weights == 1).all():
        return None
    is_read = (numbers != 0).astype(np.float64)
    if linear.terms > 1 and linear.apply(is_read).max() > 1:
        return None
    places = linear.apply(is_read * np.arange(1, len(numbers) + 1))
    return np.append(0, numbers)[places.astype(np.int64)]


def _classes(matrix: Ints) -> Ints:
    """For each row, 1 more than the place of one of the rows that equal it, or 0 for a row of zeros.

    Equal rows hash to the same slot. In each round one row takes each slot, and settles all those that equal it.
    This uses no compiled loop, because loading one takes as long as a hundred passes through a small network.
    """
    classes = np.zeros(len(matrix), np.int64)
    unsigned = matrix.view(np.uint64)
    mixers = np.full(matrix.shape[1], _MIXER).cumprod()
    hashes = (unsigned ^ (unsigned >> np.uint64(32))) @ mixers
    waiting = np.arange(len(matrix))
    while len(waiting):
        hashes = (hashes ^ (hashes >> np.uint64(29))) * _MIXER
        bits = len(waiting).bit_length() + 1
        slots = (hashes >> np.uint64(64 - bits)).view(np.int64)
        holders = np.empty(1 << bits, np.int64)
        holders[slots] = waiting
        others = holders[slots]
        classes[waiting] = others + 1
        differs = _any_in_rows(matrix.take(waiting, axis=0) != matrix.take(others, axis=0))
        waiting = waiting[differs]
        hashes = hashes[differs]
    return classes * _any_in_rows(matrix != 0)


def _any_in_rows(flags: Flags) -> Flags:
    """NumPy reduces short rows slowly, but multiplies them quickly."""
    return flags @ np.ones(flags.shape[1], bool)


def _signed_classes(matrix: Floats) -> tuple[Ints, Ints]:
    """The sign of each row's first weight that is not zero, and the classes of the rows divided by those."""
    if not matrix.size:
        return np.zeros(len(matrix), np.int64), np.zeros(len(matrix), np.int64)
    leading = matrix[np.arange(len(matrix)), (matrix != 0).argmax(axis=1)]
    signs = np.sign(leading)
    return signs.astype(np.int64), _classes(_bits(matrix * signs[:, None]))


def _of_constants(floats: Floats) -> Ints:
    return np.sign(floats).astype(np.int64) * (_bits(abs(floats)) + _FIRST_CONSTANT)


def _bits(floats: Floats) -> Ints:
    """Adding zero turns -0.0 into 0.0, so that equal floats have equal bits."""
    return np.add(floats, 0.0, dtype=np.float64, order="C").view(np.int64)


def _ints(array: Ints) -> Ints:
    """As the one type that the loops are compiled for."""
    return np.require(array, np.int64, ["C", "W"])
