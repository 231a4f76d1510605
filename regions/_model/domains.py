"""Sets of inputs: boxes, polytopes and slices.

A domain is made before it meets a model. It stores flat numbers, and remembers the axes and names that they came
with, so that ``fit_domain`` can hold those against the model's.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from regions._base import Extent, Floats, InputError, Integers, Ints, check_choice, real_array
from regions._model.layout import InputLayout, input_order, input_rows, names_in
from regions._model.linear import Dense
from regions._model.span import Span, fractions_of, orthonormal_frame
from regions._model.stage import Stage

_MARGIN = 0.25


class _Given(NamedTuple):
    """How a domain's numbers were laid out. ``partly_named`` says that some of its vectors had no names."""

    layout: InputLayout
    partly_named: bool = False


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Box:
    """``lower <= x <= upper``. Scalars apply to every input, and sides may be infinite."""

    lower: Floats
    upper: Floats
    _given: _Given

    def __init__(self, lower: Any, upper: Any) -> None:
        low = real_array(lower, "the box's lower bounds", allow_infinite=True)
        high = real_array(upper, "the box's upper bounds", allow_infinite=True)
        if low.ndim and high.ndim and low.size != high.size:
            raise InputError(f"the box has {low.size} lower bounds but {high.size} upper bounds")
        sides, given = _in_one_order([low, high], [names_in(lower), names_in(upper)], "the box's bounds")
        low, high = np.broadcast_arrays(*sides)
        for index in np.flatnonzero((low > high) | (low == np.inf) | (high == -np.inf))[:1]:
            start, end = low.flat[index], high.flat[index]
            where = f" in input {index}" if low.ndim else ""
            fault = "reversed" if start > end else "empty"
            raise InputError(f"the box is {fault}{where}: it runs from {start:g} to {end:g}")
        object.__setattr__(self, "lower", real_array(low, "the box", allow_infinite=True))
        object.__setattr__(self, "upper", real_array(high, "the box", allow_infinite=True))
        object.__setattr__(self, "_given", given)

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
        free = np.flatnonzero(self.lower < self.upper)
        if len(sides) > 8 > len(free) > 0:
            ranges = ", ".join(f"x{index} in {sides[index]}" for index in free)
            return f"the box with {ranges} and the other {len(sides) - len(free):,} inputs fixed"
        return "the box " + " x ".join(sides if len(sides) <= 8 else [*sides[:3], "...", sides[-1]])


@dataclass(frozen=True, eq=False, init=False)
class Polytope:
    """``A x <= b``. It may be unbounded, or flat: give an equation as two opposite rows."""

    A: Floats
    b: Floats
    _given: _Given = field(repr=False)

    def __init__(self, A: Any, b: Any) -> None:
        normals, offsets = real_array(A, "the polytope's A"), real_array(b, "the polytope's b").ravel()
        if normals.ndim != 2 or len(normals) != len(offsets):
            raise InputError(
                f"a polytope needs one row of A for each entry of b, but A has shape {normals.shape} "
                f"and b has {len(offsets)} entries"
            )
        object.__setattr__(self, "A", normals)
        object.__setattr__(self, "b", offsets)
        object.__setattr__(self, "_given", _Given(InputLayout(normals.shape[1:], names_in(A))))

    def __str__(self) -> str:
        return f"a polytope of {len(self.b)} inequalities in R^{self.A.shape[1]}"


@dataclass(frozen=True, eq=False, init=False)
class Slice:
    """The inputs ``origin + t @ directions`` for ``t`` in ``domain``. Results are in ``t``.

    ``anchors`` holds the ``t`` of the inputs given to ``Slice.through``, and is otherwise None. Such a slice goes
    through those inputs exactly, so its ``directions`` and ``anchors`` are only the nearest that floats come.
    """

    origin: Floats
    directions: Floats
    domain: Box | Polytope
    anchors: Floats | None
    span: Span | None = field(repr=False)
    _given: _Given = field(repr=False)

    def __init__(self, origin: Any, directions: Any, domain: Box | Polytope | None = None) -> None:
        start, axes, given = _origin_and_directions(origin, directions)
        lengths = np.abs(axes).max(axis=1, keepdims=True, initial=0)
        if not len(axes) or not lengths.all() or np.linalg.matrix_rank(axes / lengths) < len(axes):
            raise InputError("the slice's directions must be linearly independent, and none of them zero")
        if isinstance(domain, Slice):
            raise InputError("the domain of a slice must be a Box, a Polytope or None")
        object.__setattr__(self, "origin", start)
        object.__setattr__(self, "directions", axes)
        object.__setattr__(self, "domain", fit_domain(domain, len(axes), "the slice has {} directions"))
        object.__setattr__(self, "anchors", None)
        object.__setattr__(self, "span", None)
        object.__setattr__(self, "_given", given)

    @classmethod
    def through(
        cls,
        p: Any,
        q: Any,
        r: Any = None,
        *,
        domain: Box | Polytope | None = None,
        extent: Extent | None = None,
    ) -> "Slice":
        """The segment between two inputs, or a rectangle around three in their plane, with distances undistorted.

        ``p`` is at ``t = 0`` and ``q`` on the first axis. The rectangle's margin is a quarter of the inputs' spread.

        Args:
            domain: another part of the line or plane, in the coordinates ``t``.
            extent: ``"hull"`` for the segment or triangle whose corners are the inputs, or ``"all"`` for the whole
                unbounded line or plane. It cannot be given with ``domain``.
        """
        if extent is not None:
            check_choice("extent", extent, Extent)
            if domain is not None:
                raise InputError("give extent or domain, not both: each says how far the slice reaches")
        inputs = (p, q) if r is None else (p, q, r)
        points = [np.atleast_1d(real_array(x, "the slice's points")) for x in inputs]
        if len({point.size for point in points}) > 1:
            raise InputError(f"the slice's points differ in length: {[point.size for point in points]}")
        points, given = _in_one_order(points, [names_in(x) for x in inputs], "the slice's points")
        corners = real_array(points, "the slice's points")
        directions, anchors = orthonormal_frame(corners)
        # If as few inputs vary as there are directions, any directions span them all. But only shares say
        # exactly where a hull ends.
        is_rounded = np.count_nonzero(directions.any(axis=0)) > len(directions)
        is_hull = extent == "hull" or (r is None and extent is None and domain is None)
        span = Span.of(corners, anchors) if is_rounded or is_hull else None
        if extent == "all":
            domain = Box(-np.inf, np.inf)
        elif extent == "hull" and r is not None:
            assert span is not None
            span = span.with_exact_sum()
            domain = Polytope(*span.triangle())
        elif domain is None:
            margin = 0 if r is None else _MARGIN * np.ptp(anchors, axis=0).max()
            domain = Box(anchors.min(axis=0) - margin, anchors.max(axis=0) + margin)
        plane = cls(corners[0], directions, domain).anchored(real_array(anchors, "the slice's points"), span)
        object.__setattr__(plane, "_given", given)
        return plane

    def anchored(self, anchors: Floats | None, span: Span | None) -> "Slice":
        """A copy that goes through some inputs."""
        plane = Slice(self.origin, self.directions, self.domain)
        object.__setattr__(plane, "anchors", anchors)
        object.__setattr__(plane, "span", span)
        return plane

    def within(self, domain: Box | Polytope) -> "Slice":
        part = Slice(self.origin, self.directions, domain).anchored(self.anchors, self.span)
        object.__setattr__(part, "_given", self._given)
        return part

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """From ``t`` to the input, with nothing rounded."""
        if self.span is not None:
            return self.span.stages()
        return (Stage(((0, Dense(self.directions.T)),), self.origin, name="slice"),)

    def generators(self) -> tuple[Integers, Floats]:
        """Weights and vectors such that the input is exactly ``(weights @ [*t, 1]) @ vectors``."""
        if self.span is not None:
            return self.span.barycentric(), self.span.points
        return fractions_of(np.eye(len(self.directions) + 1)), np.vstack([self.directions, self.origin])

    def exact_rows(self, inputs: Ints | slice = slice(None)) -> Integers:
        """For each of these inputs, the fractions that multiply ``t`` and then 1."""
        weights, vectors = self.generators()
        return fractions_of(vectors[:, inputs]).T @ weights

    def defining_arrays(self) -> dict[str, Floats]:
        """All that fixes the input at each ``t``."""
        arrays = {"origin": self.origin, "directions": self.directions}
        if self.span is not None:
            arrays |= {"points": self.span.points, "to_shares": self.span.to_shares}
        return arrays

    @property
    def axes(self) -> list[int] | None:
        """The input that each coordinate is equal to, or None if the slice does not run along the inputs' axes."""
        rows, inputs = np.nonzero(self.directions)
        along_axes = len(rows) == len(self.directions) and (self.directions[rows, inputs] == 1).all()
        return inputs.tolist() if along_axes and not self.origin[inputs].any() else None

    def embed(self, t: Any) -> Floats:
        """The inputs at the coordinates ``t``, flat and in the order of ``origin``."""
        rows, bare = input_rows(t, InputLayout((len(self.directions),)))
        inputs = self.origin + rows @ self.directions
        return inputs[0] if bare else inputs

    def __str__(self) -> str:
        return f"a {len(self.directions)}-D slice of R^{len(self.origin)}, with t in {self.domain}"


Domain: TypeAlias = Box | Polytope | Slice


def fit_domain(
    domain: Domain | None, inputs: InputLayout | int, owner: str = "the network has {} inputs"
) -> Domain:
    """``domain`` checked against these ``inputs`` and in their order, with None and scalar sides spelled out."""
    wanted = inputs if isinstance(inputs, InputLayout) else InputLayout((inputs,))
    if domain is None:
        domain = Box(-np.inf, np.inf)
    if not isinstance(domain, Domain):
        raise InputError(
            f"a domain must be a Box, a Polytope, a Slice or None, not {type(domain).__name__}; "
            "for example regions.Box(-1, 1)"
        )
    if isinstance(domain, Box) and domain.lower.ndim == 0:
        return Box(np.full(wanted.size, domain.lower), np.full(wanted.size, domain.upper))
    kind, (layout, partly_named) = type(domain).__name__.lower(), domain._given
    if layout.size != wanted.size:
        raise InputError(f"the {kind} has {layout.size} coordinates but {owner.format(wanted.size)}")
    try:
        order = input_order(layout, wanted)
    except InputError as error:
        raise InputError(f"the {kind} does not fit: {error}") from None
    if order is None:
        return domain
    if partly_named:
        raise InputError(
            f"the {kind}'s names are not in the model's order, and some of its numbers have no names, so they "
            "could be in either; give names to all of them"
        )
    return _reordered(domain, order)


def _reordered(domain: Domain, order: list[int]) -> Domain:
    over_inputs = {Box: ("lower", "upper"), Polytope: ("A",), Slice: ("origin", "directions")}
    moved = copy(domain)
    for name in over_inputs[type(domain)]:
        values = real_array(getattr(domain, name)[..., order], name, allow_infinite=True)
        object.__setattr__(moved, name, values)
    if isinstance(moved, Slice):
        vars(moved).pop("stages", None)  # they were cached for the old order
        if moved.span is not None:
            object.__setattr__(moved, "span", replace(moved.span, points=moved.span.points[:, order]))
    names = domain._given.layout.names
    assert names is not None  # nothing else moves numbers
    object.__setattr__(moved, "_given", _Given(InputLayout((len(order),), tuple(names[k] for k in order))))
    return moved


def _in_one_order(
    arrays: Sequence[Floats], names: Sequence[tuple[str, ...] | None], what: str
) -> tuple[list[Floats], _Given]:
    """Arrays of one size, flat and in the order of the first that has names or axes. Scalars stay as they are."""
    layouts = [InputLayout(array.shape, own) for array, own in zip(arrays, names, strict=True)]
    vectors = [layout for layout in layouts if layout.shape]
    common = max(vectors or layouts, key=lambda layout: (layout.names is not None, not layout.is_flat))
    flat = []
    for array, layout in zip(arrays, layouts, strict=True):
        if layout.names is not None and len(layout.names) != array.size:
            raise InputError(f"each of {what} must be one row, but one has shape {array.shape}")
        if not layout.shape:
            flat.append(array)
        elif layout.names is not None and layout.names != common.names:
            if sorted(layout.names) != sorted(common.names or ()):
                raise InputError(f"{what} have different names")
            flat.append(array.ravel()[input_order(layout, common)])
        elif layout.is_flat or layout.long_axes == common.long_axes:
            flat.append(array.ravel())
        else:
            raise InputError(f"{what} have different shapes, {common.shape} and {layout.shape}")
    return flat, _Given(common, any(layout.names is None for layout in vectors))


def _origin_and_directions(origin: Any, directions: Any) -> tuple[Floats, Floats, _Given]:
    start = np.atleast_1d(real_array(origin, "the slice's origin"))
    if isinstance(directions, list | tuple) and any(names_in(row) for row in directions):
        rows = [real_array(row, "the slice's directions") for row in directions]
        names = [names_in(row) for row in directions]
    else:
        array = real_array(directions, "the slice's directions")
        is_one = array.size == start.size
        rows = [np.atleast_1d(row) for row in ([array] if is_one or not array.ndim else array)]
        names = [names_in(directions) if start.size > 1 else None] * len(rows)
    for row in rows:
        if row.size != start.size:
            raise InputError(f"expected directions with {start.size} numbers each, but got {row.size}")
    (start, *rows), given = _in_one_order(
        [start, *rows], [names_in(origin), *names], "the slice's origin and directions"
    )
    return start, real_array(rows, "the slice's directions").reshape(len(rows), start.size), given
