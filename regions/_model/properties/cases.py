"""A formula as cases, each a box and some conditions. Or-clauses are split one at a time, and only on demand."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from regions._base import Floats, paced
from regions._model.properties import formula as f
from regions._model.properties.formula import ONE, Atom, Formula, Junction

_FAR = 1e100  # a side beyond this is handled like an infinite one, so that nothing overflows

Sides = dict[tuple[int, bool], float]  # by input, and by whether it is the lower one


@dataclass(frozen=True, eq=False)
class Case:
    """The inputs of a box that meet all ``conditions`` and ``clauses``. The box is as tight as the clauses' parts.

    ``path`` lists the clause and the part of each split so far. Unless ``boxed``, the box is in other coordinates
    than the formula's inputs, and stays as it is.
    """

    lower: Floats
    upper: Floats
    boxed: bool = True
    conditions: tuple[Atom, ...] = ()
    clauses: tuple[Junction, ...] = ()
    path: tuple[tuple[int, int], ...] = ()

    def given(self, formula: Formula) -> "Case":
        lower, upper, conditions, clauses = self.lower, self.upper, [*self.conditions], [*self.clauses]
        for part in paced(_conjuncts(formula), 20):
            sides, is_all = _hull(part) if self.boxed else ({}, False)
            if sides and lower is self.lower:
                lower, upper = lower.copy(), upper.copy()
            for (index, is_lower), bound in sides.items():
                if is_lower:
                    lower[index] = max(lower[index], bound)
                else:
                    upper[index] = min(upper[index], bound)
            if isinstance(part, Junction):
                clauses.append(part)
            elif not is_all:
                conditions.append(part)
        return replace(self, lower=lower, upper=upper, conditions=(*conditions,), clauses=(*clauses,))

    @property
    def is_empty(self) -> bool:
        """As far as a glance shows."""
        return bool((self.lower > self.upper).any()) or not all(clause.parts for clause in self.clauses)

    def part(self, clause: int, part: int) -> "Case":
        others = self.clauses[:clause] + self.clauses[clause + 1 :]
        return replace(self, clauses=others, path=(*self.path, (clause, part))).given(
            self.clauses[clause].parts[part]
        )

    def split(self, clause: int) -> list["Case"]:
        return [self.part(clause, part) for part in paced(range(len(self.clauses[clause].parts)), 50)]

    def spread(self, most: int) -> list["Case"]:
        """Split for as long as that gives at most ``most`` cases."""
        done, waiting = list[Case](), [self]
        while waiting:
            case = waiting.pop()
            if (
                case.is_empty
                or not case.clauses
                or len(done) + len(waiting) + len(case.clauses[0].parts) > most
            ):
                done.append(case)
            else:
                waiting += case.split(0)[::-1]
        return done


def everywhere(dim: int) -> Case:
    return Case(np.full(dim, -np.inf), np.full(dim, np.inf))


def _conjuncts(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, Junction) and formula.word == "and":
        for part in formula.parts:
            yield from _conjuncts(part)
    else:
        yield formula


def side_of(atom: Atom) -> tuple[int, bool, Fraction] | None:
    """For a bound on one input: its index, whether it is a lower bound, and the value."""
    terms = dict(atom.terms)
    constant = terms.pop(ONE, Fraction(0))
    if len(terms) != 1 or not atom.on_inputs:
        return None
    (((_, index), coefficient),) = terms.items()
    value = -constant if coefficient == 1 else constant if coefficient == -1 else -constant / coefficient
    return (
        (index, coefficient.numerator > 0, value)
        if abs(value.numerator) >> 1023 < value.denominator
        else None
    )


def _hull(formula: Formula) -> tuple[Sides, bool]:
    """Sides that no input of the formula passes, and whether they say all that it does."""
    if isinstance(formula, Atom):
        if (side := side_of(formula)) is None:
            return {}, False
        index, is_lower, value = side
        if (bound := float(value)).as_integer_ratio() == value.as_integer_ratio():
            return {(index, is_lower): bound}, not formula.strict
        return {(index, is_lower): math.nextafter(bound, -math.inf if is_lower else math.inf)}, False
    found: dict[tuple[int, bool], list[float]] = {}
    for part in paced(formula.parts, 20):
        for key, bound in _hull(part)[0].items():
            found.setdefault(key, []).append(bound)
    is_and = formula.word == "and"
    kept = (item for item in found.items() if is_and or len(item[1]) == len(formula.parts))
    return {key: (max if key[1] == is_and else min)(bounds) for key, bounds in kept}, False


def on_inputs(formula: Formula) -> Formula:
    """With every comparison that is not about the inputs alone taken as true."""
    true = f.join("and", [])
    if isinstance(formula, Atom):
        return formula if formula.on_inputs and any(key != ONE for key, _ in formula.terms) else true
    parts = [on_inputs(part) for part in paced(formula.parts, 5)]
    if formula.word == "and":
        return f.join("and", parts)
    return true if true in parts or not parts else f.join("or", dict.fromkeys(parts))


def faces(lower: Floats, upper: Floats) -> list[tuple[Floats, Floats]]:
    """Finite boxes of (w, t) that cover a box of x = t / w, which may be infinite.

    A network is homogeneous in (w, t), so it is enough to look at the faces of a cube: w = 1 for the inputs near
    the origin, and t[j] = 1 or -1, with 0 < w <= 1, for those whose largest is x[j]. Those need ``far_sides`` too.
    """
    if (lower > upper).any():
        return []
    wide = np.maximum(-lower, upper) > _FAR
    near = np.where(wide, np.maximum(lower, -1), lower), np.where(wide, np.minimum(upper, 1), upper)
    boxes = [(np.append(1.0, near[0]), np.append(1.0, near[1]))] * bool((near[0] <= near[1]).all())
    low = np.append(0.0, np.minimum(np.where(wide, -1.0 * (lower < 0), lower), 0))
    high = np.append(1.0, np.maximum(np.where(wide, 1.0 * (upper > 0), upper), 0))
    for j in np.flatnonzero(wide):
        for face in [-1.0] * bool(lower[j] < -1) + [1.0] * bool(upper[j] > 1):
            on_face = np.arange(len(low)) == j + 1
            boxes.append((np.where(on_face, face, low), np.where(on_face, face, high)))
    return boxes


def far_sides(lower: Floats, upper: Floats) -> Iterable[list[tuple[int, float]]]:
    """The finite sides of a box, as sums over (w, t) that are not negative. The faces express those at zero."""
    for sign, side in ((1, lower), (-1, upper)):
        for j in np.flatnonzero(np.isfinite(side) & (side != 0)).tolist():
            yield [(0, -sign * side[j]), (j + 1, sign)]
