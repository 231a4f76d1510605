"""Sets of inputs: boxes, polytopes and slices."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from regions._base import Floats, InputError, point_rows, real_array

# Directions that are dependent to within the rounding of float32 data span no plane worth looking at.
_COLLINEAR = 1e-7
_MARGIN = 0.25


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Box:
    """``lower <= x <= upper``. Scalars apply to every input, and sides may be infinite."""

    lower: Floats
    upper: Floats

    def __init__(self, lower: Any, upper: Any) -> None:
        low = real_array(lower, "the box's lower bounds", allow_infinite=True)
        high = real_array(upper, "the box's upper bounds", allow_infinite=True)
        if low.ndim and high.ndim and low.size != high.size:
            raise InputError(f"the box has {low.size} lower bounds but {high.size} upper bounds")
        low, high = np.broadcast_arrays(*(side.ravel() if side.ndim else side for side in (low, high)))
        for index in np.flatnonzero((low > high) | (low == np.inf) | (high == -np.inf))[:1]:
            start, end = low.flat[index], high.flat[index]
            where = f" in input {index}" if low.ndim else ""
            fault = "reversed" if start > end else "empty"
            raise InputError(f"the box is {fault}{where}: it runs from {start:g} to {end:g}")
        object.__setattr__(self, "lower", real_array(low, "the box", allow_infinite=True))
        object.__setattr__(self, "upper", real_array(high, "the box", allow_infinite=True))

    def __repr__(self) -> str:
        return f"Box({self.lower.tolist()}, {self.upper.tolist()})"

    def __str__(self) -> str:
        sides = [
            f"{'(' if low == -np.inf else '['}{low:.10g}, {high:.10g}{')' if high == np.inf else ']'}"
            for low, high in zip(self.lower.flat, self.upper.flat, strict=True)
        ]
        power = f"^{len(sides)}" if len(sides) > 1 else ""
        if set(sides) == {"(-inf, inf)"}:
            return f"all of R{power}"
        if len(set(sides)) == 1:
            return f"the box {sides[0]}{power}"
        return "the box " + " x ".join(sides if len(sides) <= 8 else [*sides[:3], "...", sides[-1]])


@dataclass(frozen=True, eq=False, init=False)
class Polytope:
    """``A x <= b``. It may be unbounded."""

    A: Floats
    b: Floats

    def __init__(self, A: Any, b: Any) -> None:
        normals, offsets = real_array(A, "the polytope's A"), real_array(b, "the polytope's b").ravel()
        if normals.ndim != 2 or len(normals) != len(offsets):
            raise InputError(
                f"a polytope needs one row of A for each entry of b, but A has shape {normals.shape} "
                f"and b has {len(offsets)} entries"
            )
        object.__setattr__(self, "A", normals)
        object.__setattr__(self, "b", offsets)

    def __str__(self) -> str:
        return f"a polytope of {len(self.b)} inequalities in R^{self.A.shape[1]}"


@dataclass(frozen=True, eq=False, init=False)
class Slice:
    """The inputs ``origin + t @ directions`` for ``t`` in ``domain``. Results are in ``t``.

    ``anchors`` holds the ``t`` of the inputs given to ``Slice.through``, and is otherwise None.
    """

    origin: Floats
    directions: Floats
    domain: Box | Polytope
    anchors: Floats | None

    def __init__(self, origin: Any, directions: Any, domain: Box | Polytope | None = None) -> None:
        start = real_array(origin, "the slice's origin").ravel()
        axes, _ = point_rows(real_array(directions, "the slice's directions"), len(start))
        lengths = np.abs(axes).max(axis=1, keepdims=True, initial=0)
        if not len(axes) or not lengths.all() or np.linalg.matrix_rank(axes / lengths) < len(axes):
            raise InputError("the slice's directions must be linearly independent, and none of them zero")
        if isinstance(domain, Slice):
            raise InputError("the domain of a slice must be a Box, a Polytope or None")
        object.__setattr__(self, "origin", start)
        object.__setattr__(self, "directions", axes)
        object.__setattr__(self, "domain", fit_domain(domain, len(axes), "the slice has {} directions"))
        object.__setattr__(self, "anchors", None)

    @classmethod
    def through(cls, p: Any, q: Any, r: Any = None, *, domain: Box | Polytope | None = None) -> "Slice":
        """The line through two inputs or the plane through three, with distances undistorted.

        ``p`` is at ``t = 0`` and ``q`` on the first axis. By default the domain is the segment from ``p`` to
        ``q``, or a box around the three inputs with a margin of a quarter of their spread.
        """
        points = [real_array(x, "the slice's points").ravel() for x in ((p, q) if r is None else (p, q, r))]
        if len({len(point) for point in points}) > 1:
            raise InputError(f"the slice's points differ in length: {[len(point) for point in points]}")
        spans = np.array(points[1:]) - points[0]
        basis, triangle = np.linalg.qr(spans.T)
        heights = np.diag(triangle)
        if len(heights) < len(spans) or (np.abs(heights) <= _COLLINEAR * np.linalg.norm(spans, axis=1)).any():
            raise InputError(
                "the two points coincide, so they fix no line"
                if r is None
                else "the three points are collinear, so they fix no plane; give two of them for a line"
            )
        directions = (basis * np.sign(heights)).T
        directions[:, ~spans.any(axis=0)] = 0  # what the points share stays exactly constant
        anchors = np.vstack([np.zeros(len(spans)), triangle.T * np.sign(heights)])
        if domain is None:
            margin = 0 if r is None else _MARGIN * np.ptp(anchors, axis=0).max()
            domain = Box(anchors.min(axis=0) - margin, anchors.max(axis=0) + margin)
        plane = cls(points[0], directions, domain)
        object.__setattr__(plane, "anchors", real_array(anchors, "the slice's points"))
        return plane

    def _within(self, domain: Box | Polytope) -> "Slice":
        part = Slice(self.origin, self.directions, domain)
        object.__setattr__(part, "anchors", self.anchors)
        return part

    def embed(self, t: Any) -> Floats:
        """The network inputs at the coordinates ``t``."""
        rows, bare = point_rows(t, len(self.directions))
        inputs = self.origin + rows @ self.directions
        return inputs[0] if bare else inputs

    def __str__(self) -> str:
        return f"a {len(self.directions)}-D slice of R^{len(self.origin)}, with t in {self.domain}"


Domain: TypeAlias = Box | Polytope | Slice


def fit_domain(domain: Domain | None, dim: int, owner: str = "the network has {} inputs") -> Domain:
    """``domain`` checked against ``dim`` inputs, with None and scalar sides spelled out."""
    if domain is None:
        domain = Box(-np.inf, np.inf)
    if isinstance(domain, Box):
        if domain.lower.ndim == 0:
            return Box(np.full(dim, domain.lower), np.full(dim, domain.upper))
        kind, size = "box", len(domain.lower)
    elif isinstance(domain, Polytope):
        kind, size = "polytope", domain.A.shape[1]
    elif isinstance(domain, Slice):
        kind, size = "slice", len(domain.origin)
    else:
        raise InputError(
            f"a domain must be a Box, a Polytope, a Slice or None, not {type(domain).__name__}; "
            "for example regions.Box(-1, 1)"
        )
    if size != dim:
        raise InputError(f"the {kind} has {size} coordinates but {owner.format(dim)}")
    return domain
