"""The pattern, the ties and the distances at one point, from every unit's whole row in rationals."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq

exactly = np.vectorize(lambda value: fmpq(*float(value).as_integer_ratio()), otypes=[object])


class AtPoint(NamedTuple):
    """``walls`` has the margin and the gradient of each gate that is not tied."""

    pattern: list
    broken_in_pools: list
    broken_rectifiers: list
    walls: list

    def distance(self, norm):
        return min((_distance(*wall, norm) for wall in self.walls), default=math.inf)


def _distance(margin, gradient, norm):
    steepest = max(map(abs, gradient))
    if not steepest:
        return math.inf
    length = np.linalg.norm(
        [float(slope / steepest) for slope in gradient], {1: np.inf, 2: 2, "inf": 1}[norm]
    )
    ratio = abs(margin) / steepest
    return int(ratio.p) / int(ratio.q) / length if ratio < 10**300 else math.inf


def at_point(net, x, step):
    """A row is a value, a slope along the step, then one down each axis. So rows compare as the rule for ties says."""
    values = [exactly(np.column_stack([x, step, -np.eye(len(x))]))]
    zero = (fmpq(0),) * (len(x) + 2)
    found = AtPoint([], [], [], [])
    for stage in net.stages:
        z = np.full((stage.width, len(zero)), fmpq(0), dtype=object)
        z[:, 0] = exactly(stage.bias)
        for source, linear in stage.sources:
            offsets, columns, weights = linear.rows()
            for unit, (start, end) in enumerate(pairwise(offsets)):
                if start < end:
                    z[unit] += exactly(weights[start:end]) @ values[source][columns[start:end]]
        if not stage.gated:
            values.append(z)
            continue

        first_gate = len(found.pattern)
        rows = [tuple(row) for row in z]
        if stage.pools is None:
            for row in rows:
                _hold_contest(found, [zero, row], found.broken_rectifiers, rivals_without_a_gate=1)
        else:
            for start, end in pairwise(stage.pools):
                _hold_contest(found, rows[start:end], found.broken_in_pools, rivals_without_a_gate=0)
        values.append(z * exactly(np.where(found.pattern[first_gate:], 1.0, stage.slopes))[:, None])
    return found


def _hold_contest(found, rivals, broken, rivals_without_a_gate):
    best = max(rivals)
    leaders = {row for row in rivals if row[0] == best[0]}
    for place, row in enumerate(rivals):
        if row not in leaders:
            lead = np.array(best) - np.array(row)
            found.walls.append((lead[0], lead[2:]))
        if place >= rivals_without_a_gate:
            if row in leaders and len(leaders) > 1:
                broken.append(len(found.pattern))
            found.pattern.append(place == rivals.index(best))
