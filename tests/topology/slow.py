"""Complexes the slow, obvious way: polytopes in Fractions, welded where their exact coordinates are equal.

An unbounded domain is cut off by a box so large that every face reaches into it.
"""

from collections import Counter
from fractions import Fraction
from functools import cached_property
from itertools import product

from reference import Reference, minus, negated, value

FAR = Fraction(2) ** 500


def far_box(dim):
    """A polytope is a dict from each vertex to the names of the planes that it lies on."""
    sides = product((0, 1), repeat=dim)
    return {tuple((2 * up - 1) * FAR for up in ups): frozenset(enumerate(ups)) for ups in sides}


def clipped(corners, forms, name):
    """To where no form is negative."""
    for index, form in zip(product([name], range(len(forms))), forms, strict=True):
        heights = {x: value(form, x) for x in corners}
        found = {x: on | {index} if heights[x] == 0 else on for x, on in corners.items() if heights[x] >= 0}
        for p, q in product(corners, repeat=2):
            shared = corners[p] & corners[q]
            if heights[p] > 0 > heights[q] and sum(shared <= on for on in corners.values()) == 2:
                t = heights[p] / (heights[p] - heights[q])
                found[tuple(a + t * (b - a) for a, b in zip(p, q, strict=True))] = shared | {index}
        corners = found
    return corners


class Complex:
    """``facets`` maps each face, a set of indices of ``points``, to its facets."""

    def __init__(self, polytopes):
        self.facets, self.dimension = {}, {}
        numbers = {}
        for own in filter(None, polytopes):
            corners = {numbers.setdefault(x, len(numbers)): on for x, on in own.items()}
            planes = frozenset().union(*corners.values())
            self._add(frozenset(corners), [{x for x in corners if plane in corners[x]} for plane in planes])
        self.points = [*numbers]
        self._far = [{(k, t > 0) for k, t in enumerate(x) if abs(t) == FAR} for x in self.points]

    def _add(self, face, sides):
        if face not in self.facets:
            parts = {face & side for side in sides} - {face, frozenset()}
            self.facets[face] = facets = [part for part in parts if not any(part < other for other in parts)]
            for facet in facets:
                self._add(facet, sides)
            self.dimension[face] = 1 + self.dimension[facets[0]] if facets else 0

    def faces(self, k):
        """Without those that only the far box made."""
        return [
            face
            for face, dimension in self.dimension.items()
            if dimension == k and not set.intersection(*(self._far[x] for x in face))
        ]

    def is_bounded(self, face):
        return not any(self._far[x] for x in face)

    @cached_property
    def _ranks(self):
        bit, pivots = {face: 1 << k for k, face in enumerate(self.facets)}, {}
        for face, facets in self.facets.items():
            column = sum(bit[facet] for facet in facets)
            while column.bit_length() in pivots:
                column ^= pivots[column.bit_length()][0]
            if column:
                pivots[column.bit_length()] = column, self.dimension[face]
        return Counter(dimension for _, dimension in pivots.values())

    def betti(self, length):
        counts = Counter(self.dimension.values())
        return tuple(counts[k] - self._ranks[k] - self._ranks[k + 1] for k in range(length))


class Slow:
    def __init__(self, network, domain):
        self.reference = Reference(network, domain)
        self.cells, self.dim = [*self.reference.cells.values()], len(self.reference.free)
        self._polytopes = [clipped(far_box(self.dim), cell.forms, "wall") for cell in self.cells]

    def where(self, conditions=lambda y: []):
        """Where no form is negative among those that ``conditions`` makes of the outputs' forms."""
        pairs = zip(self.cells, self._polytopes, strict=True)
        return Complex(clipped(corners, conditions(cell.map), "condition") for cell, corners in pairs)

    def below(self, level, output=0):
        return self.where(lambda y: [negated(shifted(y[output], level))])

    def above(self, level):
        return self.where(lambda y: [shifted(y[0], level)])

    def at(self, level):
        return self.where(lambda y: [shifted(y[0], level), negated(shifted(y[0], level))])

    def winning(self, *classes):
        return self.where(lambda y: [minus(y[winner], other) for winner in classes for other in y])

    def heights(self):
        """The first output at each vertex."""
        pairs = zip(self.cells, self._polytopes, strict=True)
        return {x: value(cell.map[0], x) for cell, corners in pairs for x in corners}


def shifted(form, level):
    return (*form[:-1], form[-1] - Fraction(level))
