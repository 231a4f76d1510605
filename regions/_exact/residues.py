"""The network modulo a prime, for many patterns at once.

Numbers whose residues differ are different, however close they are, and numbers that are equal have equal
residues. The primes are small enough for floats to multiply matrices of residues without rounding.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from regions._base.arrays import Bits, Floats, Ints
from regions._model.problem import Problem
from regions._parallel.deadline import checkpoint

_NUMBERS_PER_BATCH = 1 << 18
_LEAST_EXPONENT, _GREATEST_EXPONENT = -1126, 971  # of the last bit of a 53-bit mantissa


def primes(problem: Problem) -> Iterator[int]:
    """Odd primes, from the largest whose sums of products stay below 2**52."""
    terms = max(sum(matrix.shape[1] for _, matrix in stage.sources) for stage in problem.stages) + 2
    for candidate in range(math.isqrt(2**53 // terms) - 1 | 1, 2, -2):
        if (candidate % np.arange(3, math.isqrt(candidate) + 1, 2)).all():
            yield candidate


class Residues:
    """Evaluates forms at ``probes``: rows of whole numbers, one for each free coordinate and one for the 1."""

    def __init__(self, problem: Problem, prime: int, probes: Ints) -> None:
        self.problem, self._prime = problem, prime
        powers = [pow(2, _LEAST_EXPONENT, prime)]
        for _ in range(_GREATEST_EXPONENT - _LEAST_EXPONENT):
            powers.append(2 * powers[-1] % prime)
        self._powers = np.array(powers)
        whole = self.reduce(probes.astype(np.float64))
        ones = whole[:, -1:]
        self._inputs = self.reduce(
            ones * self._of(np.where(problem.lower == problem.upper, problem.lower, 0))
        )
        self._inputs[:, problem.free] = whole[:, :-1]
        stages = problem.stages
        self._blocks = [[(k, self._of_matrix(matrix).T) for k, matrix in stage.sources] for stage in stages]
        self._biases = [self.reduce(ones * self._of(stage.bias)) for stage in stages]
        self._slopes = [None if stage.slopes is None else self._of(stage.slopes) for stage in stages]
        self.batch = max(1, _NUMBERS_PER_BATCH // (len(probes) * sum(stage.width for stage in stages)))

    @classmethod
    def at_random(cls, problem: Problem, count: int) -> "Residues":
        prime = next(primes(problem))
        return cls(
            problem, prime, np.random.default_rng(0).integers(1, prime, (count, len(problem.free) + 1))
        )

    def reduce(self, whole: Floats) -> Floats:
        """The residues nearest to zero."""
        multiples = whole / self._prime
        np.rint(multiples, out=multiples)
        multiples *= -self._prime
        multiples += whole
        return multiples

    def _of(self, numbers: Floats) -> Floats:
        fractions, exponents = np.frexp(numbers)
        mantissas = np.ldexp(fractions, 53).astype(np.int64) % self._prime
        return self.reduce(mantissas * self._powers[exponents - 53 - _LEAST_EXPONENT] % self._prime * 1.0)

    def _of_matrix(self, matrix: Any) -> Any:
        if isinstance(matrix, np.ndarray):
            return self._of(matrix)
        return type(matrix)((self._of(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)

    def _preactivations(self, patterns: Bits) -> list[Floats]:
        """For each stage, indexed [pattern, probe, unit]; the first axis has length 1 until there is a gate."""
        values, found = [self._inputs[None]], []
        stages = zip(
            self._blocks, self._biases, self._slopes, self.problem.stage_states(patterns), strict=True
        )
        for blocks, bias, slopes, states in stages:
            checkpoint()
            z = bias[None]
            for source, matrix in blocks:
                forms = values[source]
                z = z + (forms.reshape(-1, forms.shape[2]) @ matrix).reshape(*forms.shape[:2], -1)
            found.append(z := self.reduce(z))
            if states is not None and slopes is not None:
                on = states[:, None]
                z = self.reduce(z * np.where(on, 1, slopes)) if slopes.any() else z * on
            values.append(z)
        return found

    def outputs(self, patterns: Bits) -> Floats:
        z = self._preactivations(patterns)[-1]
        return np.broadcast_to(z, (len(patterns), *z.shape[1:]))

    def walls(self, patterns: Bits) -> Floats:
        """The form of each gate's wall, up to sign. In a pool, that is the gap to the winner."""
        forms = [np.empty((len(patterns), len(self._inputs), 0))]
        stages = zip(self.problem.stages, self.problem.stage_states(patterns), strict=True)
        for (stage, states), z in zip(stages, self._preactivations(patterns), strict=True):
            if states is not None:
                if stage.pools is not None:
                    winners = np.add.reduceat(z * states[:, None], stage.pools[:-1], axis=2)
                    z = z - np.repeat(winners, np.diff(stage.pools), axis=2)
                forms.append(np.broadcast_to(z, (len(patterns), *z.shape[1:])))
        return np.concatenate(forms, axis=2)

    def may_vanish(self, forms: Floats, owners: Ints, walls: Ints) -> Bits:
        """Which of ``forms[owner]`` may be multiples of its wall: none is missed, and few are wrongly taken.

        Two probes span a line, and this tests the point where that line meets the wall.
        """
        first, second = forms[owners, 0, walls, None], forms[owners, 1, walls, None]
        return self.reduce(forms[owners, 0] * second - forms[owners, 1] * first) == 0
