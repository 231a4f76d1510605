"""All the geometry that the check uses. The same code runs on whole numbers and, compiled, on floats.

``forms[i]`` is an affine form, and ``noise[i]`` says how far each of its coefficients may be off; it is None
for whole numbers. Points are homogeneous, so ``(x, 1)`` is a point and ``(x, 0)`` a direction.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import typeof
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

from regions._base import Bits, Ints
from regions._check.forms import Numbers
from regions._jit.cache import Compiled

NONE = -1
_CANCELLED = 2.0**-38
_PATIENCE = 50  # steps for each dimension; then floats give up, and whole numbers change to Bland's rule

_helper = register_jitable(forceinline=True, error_model="numpy", _nrt=False)  # no reference counting


def _compiled_for_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    compiled = Compiled(function, error_model="numpy")

    def call(forms: Numbers, noise: Numbers, *rest: Any) -> Any:
        if noise is None:
            return function(forms, noise, *rest)
        if not compiled.function.overloads:
            compiled.ensure(*map(typeof, (forms, noise, *rest)))
        return compiled.function(forms, noise, *rest)

    return call


@_helper
def _value(forms: Numbers, i: int, points: Numbers, j: int) -> Any:
    total = forms[i, 0] * points[j, 0]
    for k in range(1, points.shape[1]):
        total += forms[i, k] * points[j, k]
    return total


@_helper
def _sign(forms: Numbers, noise: Numbers, i: int, points: Numbers, j: int) -> int:
    value, slack = _value(forms, i, points, j), 0
    if noise is not None:
        for k in range(points.shape[1]):
            slack += noise[i, k] * abs(points[j, k])
    return 1 if value > slack else 0 if value >= -slack else -1


@_compiled_for_floats
def first_not_positive(forms: Numbers, noise: Numbers, point: Numbers, may_be_zero: Bits) -> int:
    """A form that is not positive at the point, or NONE. Some are allowed to be zero everywhere instead."""
    for i in range(len(forms)):
        if _sign(forms, noise, i, point, 0) <= 0:
            for k in range(forms.shape[1]):
                if forms[i, k] != 0 or not may_be_zero[i]:
                    return i
    return NONE


@_compiled_for_floats
def vanishing(forms: Numbers, noise: Numbers, planes: Numbers) -> NDArray[np.bool_]:
    """For each plane, which forms are zero all over it."""
    size = forms.shape[1]
    found, points = np.zeros((len(planes), len(forms)), np.bool_), np.zeros((size, size), forms.dtype)
    for p, plane in enumerate(planes):
        lead = 0
        for k in range(size):
            lead = k if abs(plane[k]) > abs(plane[lead]) else lead
        points[:] = 0
        for k in range(size):  # these span the plane
            points[k, k] = plane[lead]
            points[k, lead] -= plane[k]
        for i in range(len(forms)):
            k = 0
            while k < size and (k == lead or _sign(forms, noise, i, points, k) == 0):
                k += 1
            if k == size:
                found[p, i] = True
    return found


@_compiled_for_floats
def first_not_implied(forms: Numbers, noise: Numbers, facets: Ints) -> int:
    """A form that is negative somewhere in the polyhedron of ``forms[facets]``, or NONE.

    A few facets, the ``basis``, bound a cone that holds the polyhedron and is spanned by ``edges``; an edge
    without a facet counts both ways. So a form that is negative on no edge is negative nowhere in the
    polyhedron. Otherwise a facet that cuts that edge off enters the basis. If none does, the edge is a witness.
    """
    size = forms.shape[1]
    edges, basis = np.eye(size, size, 0, forms.dtype), np.full(size, NONE)
    needs_proof = np.ones(len(forms), np.bool_)
    needs_proof[facets] = False
    pending = np.flatnonzero(needs_proof)
    count, steps = len(pending), 0
    while count and (noise is None or steps < _PATIENCE * size):
        steps += 1
        j = _descent(forms, noise, pending[0], edges, basis)
        if j != NONE:
            downhill = -_sign(forms, noise, pending[0], edges, j)
            basis[j] = _cutting(forms, noise, facets, edges, j, downhill, steps < _PATIENCE * size)
            if basis[j] == NONE:
                break
            _pivot(forms, facets[basis[j]], edges, j)
        elif _spans(forms, noise, facets, edges, basis):
            unproved = 0
            for i in range(count):
                pending[unproved] = pending[i]
                unproved += _descent(forms, noise, pending[i], edges, basis) != NONE
            count, steps = unproved, 0
        else:  # rounding has built up
            chosen, edges, basis = basis, np.eye(size, size, 0, forms.dtype), np.full(size, NONE)
            _rebuild(forms, noise, facets, chosen, edges, basis)
    return pending[0] if count else NONE


@_helper
def _rebuild(forms: Numbers, noise: Numbers, facets: Ints, chosen: Ints, edges: Numbers, basis: Ints) -> None:
    """Starting from all of space, put the chosen facets in the basis, each on the edge that it cuts most."""
    for f in range(len(facets) - 1, -1, -1):  # the domain's sides first, as they round least
        if f not in chosen:
            continue
        best, greatest = 0, -1.0
        for j in range(len(edges)):
            height = abs(_value(forms, facets[f], edges, j))
            if basis[j] == NONE and height > greatest:
                best, greatest = j, height
        if basis[best] == NONE and _sign(forms, noise, facets[f], edges, best):
            basis[best] = f
            _pivot(forms, facets[f], edges, best)


@_helper
def _descent(forms: Numbers, noise: Numbers, i: int, edges: Numbers, basis: Ints) -> int:
    """The edge along which form i is negative, or NONE. Bland's rule takes the least basis entry."""
    found = NONE
    for j in range(len(edges)):
        if found == NONE or basis[j] < basis[found]:
            sign = _sign(forms, noise, i, edges, j)
            if sign < 0 or (sign > 0 and basis[j] == NONE):
                found = j
    return found


@_helper
def _cutting(
    forms: Numbers, noise: Numbers, facets: Ints, edges: Numbers, j: int, way: int, greedy: bool
) -> int:
    """The facet that is most negative along ``way * edges[j]``, or else the first that is; NONE if none is."""
    found, deepest = NONE, 0
    for f in range(len(facets)):
        if way * _sign(forms, noise, facets[f], edges, j) < 0:
            depth = abs(_value(forms, facets[f], edges, j))
            if found == NONE or (greedy and depth > deepest):
                found, deepest = f, depth
    return found


@_helper
def _pivot(forms: Numbers, i: int, edges: Numbers, j: int) -> None:
    """Make form i positive on edge j, and zero on the others."""
    height = _value(forms, i, edges, j)
    for k in range(len(edges) if height < 0 else 0):
        edges[j, k] = -edges[j, k]
    for other in range(len(edges)):
        if other != j:
            _blend(edges[other], abs(height), edges[j], _value(forms, i, edges, other))


def _blend(edge: Numbers, weight: Any, other: Numbers, other_weight: Any) -> None:
    """Replace the edge by a positive multiple of ``weight * edge - other_weight * other``."""
    edge[:] = weight * edge - other_weight * other
    edge //= math.gcd(*edge)


@overload(_blend, strict=False)
def _blend_floats(*_: Any) -> Callable[..., None]:
    def blend(edge: Numbers, weight: float, other: Numbers, other_weight: float) -> None:
        size = 1e-300
        for k in range(len(edge)):
            first, second = weight * edge[k], other_weight * other[k]
            edge[k] = first - second if abs(first - second) > _CANCELLED * abs(first) else 0.0
            size = max(size, abs(edge[k]))
        for k in range(len(edge)):
            edge[k] /= size

    return blend


@_helper
def _spans(forms: Numbers, noise: Numbers, facets: Ints, edges: Numbers, basis: Ints) -> bool:
    """Whether each edge leaves its own facet of the basis, and stays on the others."""
    for i in range(len(edges)):
        for j in range(len(edges) if basis[i] != NONE else 0):
            if _sign(forms, noise, facets[basis[i]], edges, j) != (i == j):
                return False
    return True
