"""A box or a polytope of outputs, as a condition."""

from fractions import Fraction

import numpy as np

from regions._model.domains import Box, Polytope
from regions._model.properties import formula as f
from regions._model.properties.formula import ONE, Atom, Formula


def size_of(target: Box | Polytope) -> int | None:
    """None for a box with scalar sides, which fits any number of outputs."""
    if isinstance(target, Polytope):
        return target.A.shape[1]
    return len(target.lower) if target.lower.ndim else None


def membership(target: Box | Polytope, outputs: int) -> Formula:
    if isinstance(target, Polytope):
        rows = [
            (dict(enumerate(row)), b) for row, b in zip(target.A.tolist(), target.b.tolist(), strict=True)
        ]
    else:
        rows = [
            ({index: sign}, sign * bound)
            for sign, side in ((-1, target.lower), (1, target.upper))
            for index, bound in enumerate(np.broadcast_to(side, outputs).tolist())
            if np.isfinite(bound)
        ]
    # With no rows, 0 <= 0 stands in, so that there is always a comparison to evaluate.
    return f.join("and", [_at_most(*row) for row in rows or [({}, 0)]])


def _at_most(weights: dict[int, float], bound: float) -> Atom:
    terms = {("y", index): -weight for index, weight in weights.items()} | {ONE: bound}
    return Atom.of({key: Fraction(value) for key, value in terms.items() if value})
