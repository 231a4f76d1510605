"""Bounds on the gates' own inputs. Each has its own slopes, so it nears the best that the relaxation gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from regions._base import Array, Ints
from regions._model.proof import LOWER, MULTIPLIER, UPPER, steps_of
from regions._parallel import in_parallel
from regions._verify.batches.dual import Dual
from regions._verify.batches.limits import Limits
from regions._verify.batches.rows import Rows

_AT_ONCE = 128  # bounds
_STEPS, _RATE = 6, 0.6


class GateBounds(NamedTuple):
    """``extras`` has a column for each upper bound and then each lower one, as ``Dual.prove`` gives them."""

    low: Array
    high: Array
    extras: Array


class _Fixed(NamedTuple):
    coefficients: Array
    constants: Array

    def forms(self) -> tuple[Array, Array]:
        return self.coefficients.astype(np.float32), self.constants.astype(np.float32)

    def improve(self, variables: Array, better: Array, rate: float) -> None:
        pass


def outward(bounds: Array) -> Array:
    """Upper bounds, raised to 24 bits and to at least zero. NaN becomes infinite."""
    fractions, exponents = np.frexp(np.where(bounds <= 0, 0, np.where(bounds > 0, bounds, np.inf)))
    return np.ldexp(np.ceil(fractions * (2.0**24 + 1)), exponents - 24)


def gate_bounds(
    layers: Sequence[Rows], limits: Limits, rows: Rows, units: Ints, steps: int, threads: int
) -> GateBounds:
    """Of some ``rows`` that read these ``layers``, on one cell, after ``steps`` on each bound's own dials."""
    count = sum(map(len, layers))

    @np.errstate(all="ignore")
    def bound(start: int) -> tuple[Array, Array]:
        chosen, signs = both[start : start + _AT_ONCE], sides[start : start + _AT_ONCE]
        objective = _Fixed(np.ascontiguousarray(rows.columns(chosen) * signs), rows.constants[chosen] * signs)
        dials = limits.first_dials()[:count]
        if steps and count:
            dials = np.repeat(dials, len(chosen), axis=1)
            dials = Dual(layers, limits, np.float32).descend(objective, dials, steps, _RATE, 0 * signs).dials
        return Dual(layers, limits).prove(*objective, rows.blurs[chosen], dials)

    both, sides = np.tile(units, 2), np.repeat([1.0, -1.0], len(units))
    bounds, extras = map(
        np.hstack, zip(*in_parallel(bound, range(0, len(both), _AT_ONCE), threads), strict=True)
    )
    return GateBounds(-outward(bounds[len(units) :]), outward(bounds[: len(units)]), extras)


def tightened(
    layers: Sequence[Rows], nodes: Ints, limits: Limits, threads: int, steps: list[Array] | None
) -> Limits:
    """With every open gate bounded again, a layer at a time. What that shows is added to a certificate's ``steps``."""
    limits, start = limits._replace(low=limits.low.copy(), high=limits.high.copy()), 0
    for index, rows in enumerate(layers):
        units = np.flatnonzero(limits.is_open[start : start + len(rows)])
        gates, start = start + units, start + len(rows)
        if not len(units):
            continue
        found = gate_bounds(layers[:index], limits, rows, units, _STEPS, threads)
        low, high = limits.low[gates, 0], limits.high[gates, 0]
        limits.low[gates, 0], limits.high[gates, 0] = np.maximum(low, found.low), np.minimum(high, found.high)
        for column in (
            np.flatnonzero(np.append(found.high < high, found.low > low)) if steps is not None else ()
        ):
            is_lower, place = divmod(column, len(units))
            claim = steps_of(LOWER if is_lower else UPPER, nodes[gates[place]], found[1 - is_lower][place])
            steps += [multiplier_steps(nodes, found.extras[:, column]), claim]  # type: ignore[operator]
    return limits


def multiplier_steps(nodes: Ints, extras: Array) -> Array:
    listed = np.flatnonzero(~np.isnan(extras))
    return steps_of(MULTIPLIER, nodes[listed], extras[listed])
