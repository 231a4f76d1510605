"""Tests of whether numbers are exactly zero, modulo random primes, with a proved risk.

A residue that is not zero proves that its number is not. The converse can fail in two ways. Scaled by a power of two,
the number is whole, and with n bits it has at most ``n / log2(L)`` prime factors above L. More than
``3 L / (5 ln L)`` primes lie between L and 2 L, so a random one of those seldom divides it. And if the number is a
coefficient of a polynomial of degree d, that vanishes at a random point modulo p with a chance of at most ``d / p``,
by the Schwartz-Zippel lemma. Trials are independent, and are repeated until the chance that all fail is below
``CLAIM_RISK``.
"""

import math
from dataclasses import replace

import numpy as np
from flint import fmpz
from numpy.typing import NDArray

from regions._base import Bits, Floats, random_for
from regions._exact.numbers import grain
from regions._exact.probes import RISK
from regions._exact.residues import Residues, prime_limit
from regions._model import Problem

CLAIM_RISK = RISK / 2**32  # for one row or one rank, of which no array has 2**32

_HOPELESS = 0.5  # if a trial fails this often, there are too few primes for numbers so long


def random_primes(random: np.random.Generator, limit: int, bits: float, degree: int) -> list[int]:
    """A prime below ``limit`` for each trial of a polynomial with coefficients of so many bits.

    The list is empty if no number of trials would do.
    """
    least = limit // 2
    candidates = 3 * least / (5 * math.log(least)) - 1
    chance = bits / math.log2(least) / candidates + degree / least
    if not chance < _HOPELESS:
        return []
    primes: list[int] = []
    while chance ** len(primes) > CLAIM_RISK:
        number = int(random.integers(least, limit))
        if fmpz(number).is_prime():
            primes.append(number)
    return primes


def flat_outputs(problem: Problem, patterns: Bits, suspects: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which of the ``suspects``, indexed [pattern, output], are shown to have no slope within the domain's hull."""
    return _vanishing_outputs(problem, patterns, suspects, slopes=True)


def unbiased_outputs(problem: Problem, patterns: Bits, suspects: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Likewise, which are zero where the free coordinates are."""
    return _vanishing_outputs(problem, patterns, suspects, slopes=False)


def _vanishing_outputs(
    problem: Problem, patterns: Bits, suspects: NDArray[np.bool_], slopes: bool
) -> NDArray[np.bool_]:
    if not suspects.any():
        return suspects
    random = random_for("vanishing outputs", problem.digest)
    primes = random_primes(random, prime_limit(problem), coefficient_bits(problem), 1)
    vanishes = suspects & bool(primes)
    for prime in primes:
        if not len(regions := np.flatnonzero(vanishes.any(axis=1))):
            break
        direction = random.integers(0, prime, len(problem.free))
        probe = np.append(direction, 0) if slopes else np.append(0 * direction, 1)
        residues = Residues(problem, prime, probe[None])
        for some in np.split(regions, range(residues.batch, len(regions), residues.batch)):
            vanishes[some] &= residues.outputs(patterns[some])[:, 0] == 0
    return vanishes


def agree_modulo_primes(first: Problem, second: Problem) -> bool:
    """Whether networks with the same gates are shown to have the same units and outputs under every pattern.

    Those are polynomials in the inputs and in the gates' gains, so each trial takes both at random.
    """
    random = random_for("agreement", first.digest, second.digest)
    widths = [stage.width for stage in first.stages if stage.gated]
    limit = min(prime_limit(first), prime_limit(second))
    primes = random_primes(random, limit, coefficient_bits(first) + coefficient_bits(second), len(widths) + 1)
    all_off = np.zeros((1, first.gate_count), np.uint8)
    for prime in primes:
        probe = np.append(random.integers(0, prime, first.dim), 1)[None]
        gains = [random.integers(0, prime, width).astype(np.float64) for width in widths]
        one = Residues(_with_slopes(first, gains), prime, probe)
        other = Residues(_with_slopes(second, gains), prime, probe)
        gaps = one.walls(all_off) - other.walls(all_off), one.outputs(all_off) - other.outputs(all_off)
        if any((gap % prime).any() for gap in gaps):
            return False
    return bool(primes)


def _with_slopes(problem: Problem, slopes: list[Floats]) -> Problem:
    """With these slopes for the gated stages, in order."""
    remaining = iter(slopes)
    stages = [replace(stage, slopes=next(remaining)) if stage.gated else stage for stage in problem.stages]
    return replace(problem, stages=tuple(stages))


def coefficient_bits(problem: Problem) -> float:
    """A bound on the length of any unit's coefficients under any pattern, and of the difference of two.

    Each is a multiple of ``2**low`` and at most ``2**high`` in size. The polytope's rows count as units.
    """
    fixed = np.append(problem.lower[problem.lower == problem.upper], 1.0)
    lows, highs = [grain(fixed)], [_log_size(fixed)]
    for stage in (*problem.exact_stages, problem.polytope):
        low, terms = grain(stage.bias), [_log_size(stage.bias)]
        for source, linear in stage.sources:
            low = min(low, lows[source] + grain(linear.weights))
            terms.append(highs[source] + _log_size(linear.weights) + math.log2(max(1, linear.terms)))
        gains = np.ones(1) if stage.slopes is None else np.append(stage.slopes, 1.0)
        lows.append(low + grain(gains))
        highs.append(np.logaddexp2.reduce(terms) + _log_size(gains))
    bits = max(high - low for high, low in zip(highs, lows, strict=True)) + 2
    if problem.flat is not None:  # the inputs and the 1 are then the hull's whole numbers
        bits += int(abs(problem.flat.numerators).max() + problem.flat.denominator).bit_length()
    return bits


def _log_size(values: Floats) -> float:
    size = abs(values).max(initial=0)
    return math.log2(size) if size else -math.inf
