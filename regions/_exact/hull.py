"""A convex set in rational arithmetic, from points and directions that span it. It may be flat or unbounded.

A *generator* is a whole vector ``(x, w)``: the point ``x / w``, or for ``w = 0`` the direction ``x``.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property

from flint import fmpq, fmpz_mat

from regions._base import paced
from regions._exact.numbers import integer_multiple, primitive, quotient
from regions._exact.polyhedra import Generators, generators, null_vectors

Generator = tuple[int, ...]


def spanning(shape: Generators) -> list[Generator]:
    """Those of a polyhedron, with each line in both directions. An empty one has none."""
    if not shape.vertices:
        return []
    points = [tuple(integer_multiple([*vertex, fmpq(1)])) for vertex in shape.vertices]
    rays = [*shape.rays, *shape.lines, *([-entry for entry in line] for line in shape.lines)]
    return [*points, *((*ray, 0) for ray in rays)]


def transformed(matrix: fmpz_mat, vectors: Sequence[Sequence[int]]) -> list[Generator]:
    """Each vector's product with the matrix, in lowest terms."""
    if not vectors:
        return []
    return [tuple(primitive(row)) for row in (fmpz_mat([*map(list, vectors)]) * matrix.transpose()).tolist()]


def pivots(echelon: Sequence[Sequence[object]]) -> list[int]:
    """The column at which each row of an echelon form starts."""
    return [next(j for j, entry in enumerate(row) if entry) for row in echelon if any(row)]


class Hull:
    """The ``vectors`` are in lowest terms, and include a point. If ``minimal``, none is spanned by the others.

    Give ``dim`` if it is known, since finding it is slow for many long coordinates.
    """

    def __init__(
        self, vectors: Iterable[Generator], *, minimal: bool = False, dim: int | None = None
    ) -> None:
        self._vectors = [vector for vector in dict.fromkeys(vectors) if any(vector)]
        self._minimal, self._dim, self.size = minimal, dim, len(self._vectors[0])

    @cached_property
    def _axes(self) -> list[int]:
        """The fewest coordinates that tell its points apart, after the place of ``w``."""
        reduced = fmpz_mat([[vector[-1], *vector[:-1]] for vector in self._vectors]).rref()[0]
        return [(column - 1) % self.size for column in pivots(reduced.tolist())]

    @property
    def dim(self) -> int:
        return len(self._axes) - 1 if self._dim is None else self._dim

    @cached_property
    def _faces(self) -> list[tuple[list[int], set[int]]]:
        """The row of each facet, any at infinity too, and which of the vectors lie on it."""
        flat = [[vector[axis] for axis in self._axes] for vector in self._vectors]
        normals, faces = generators([[*vector, 0] for vector in flat], len(self._axes)).rays, []
        for normal in paced(normals, 100):
            heights = (fmpz_mat([normal]) * fmpz_mat(flat).transpose()).entries()
            placed = dict(zip(self._axes, normal, strict=True))
            row = [placed.get(axis, 0) for axis in range(self.size)]
            faces.append((row, {index for index, height in enumerate(heights) if not height}))
        return faces

    def rows(self) -> list[list[int]]:
        """Each ``(a, c)`` means ``a @ x + c >= 0``. The facets come first, then each equation as two rows."""
        facets = [row for row, on in self._faces if any(self._vectors[index][-1] for index in on)]
        equations = null_vectors(self._vectors, self.size)
        return [*facets, *([sign * entry for entry in row] for row in equations for sign in (1, -1))]

    @cached_property
    def extreme(self) -> list[Generator]:
        """One vector of each least face, and those that lie along whole lines. A polygon's go round it."""
        vectors = self._vectors if self._minimal else self._without_inner_ones()
        if self.dim != 2 or not all(vector[-1] for vector in vectors):
            return sorted(vectors, key=lambda v: [quotient(entry, v[-1] or 1) for entry in v])
        plane = {v: [fmpq(v[axis], v[-1]) for axis in self._axes[1:]] for v in vectors}
        left, low = plane.pop(first := min(plane, key=plane.__getitem__))

        def turn(vector: Generator) -> tuple[bool, object]:
            x, y = plane[vector]
            return (True, 0) if x == left else (False, (y - low) / (x - left))

        return [first, *sorted(plane, key=turn)]

    def _without_inner_ones(self) -> list[Generator]:
        """A vector is needed if no other lies on more of its facets, except for lines, which lie on all."""
        lines, by_contacts = [], dict[int, Generator]()
        for index, vector in enumerate(self._vectors):
            contacts = sum(1 << place for place, (_, on) in enumerate(self._faces) if index in on)
            if contacts.bit_count() == len(self._faces):
                lines.append(vector)
            else:
                by_contacts.setdefault(contacts, vector)
        return [
            vector
            for own, vector in paced(by_contacts.items(), len(by_contacts) // 10)
            if not any(own & other == own != other for other in by_contacts)
        ] + lines
