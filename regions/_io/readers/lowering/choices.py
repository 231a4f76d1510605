"""Choosing between two values by a comparison, which is read only where it is provably continuous."""

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np

from regions._base import InputError
from regions._io.readers.limits import check_shape
from regions._io.readers.lowering.gates import maximum
from regions._io.readers.lowering.graph import NetworkBuilder
from regions._io.readers.lowering.moves import expand
from regions._io.readers.lowering.rows import AffineSums
from regions._io.readers.lowering.tensor import Tensor, Value, as_tensor, graph_of, rearrange

_ONE = -1  # stands for the constant term among the nodes of an expression
_Expression = dict[int, Fraction]


class Choice(Tensor):
    """``above`` where a gap is positive and ``below`` where it is negative, with a jump between them.

    It can be moved and combined, in case the jump cancels; whatever needs its rows is refused. ``gaps`` has
    the gap for each way to read its threshold.
    """

    def __init__(self, place: str, gaps: Sequence[Tensor], above: Value, below: Value) -> None:
        self.graph, self.place, self.gaps = gaps[0].graph, place, gaps
        self.shape = check_shape(np.broadcast_shapes(gaps[0].shape, np.shape(above), np.shape(below)))
        self.above, self.below = expand(above, self.shape), expand(below, self.shape)
        self.ndim, self.size = self.above.ndim, self.above.size

    def refuse(self) -> NoReturn:
        raise InputError(
            f"it uses the comparison {self.place}, whose two sides were not shown to agree where they meet, "
            "so it is taken to be not continuous"
        )

    rows = property(refuse)  # type: ignore[assignment]

    def reshape(self, shape: Sequence[int]) -> Value:
        return self.rearranged(lambda array: array.reshape(shape), [self])

    def rearranged(self, move: Callable[..., Any], values: Sequence[Value]) -> Value:
        if len(values) > 1:
            self.refuse()
        gaps = [rearrange(move, expand(gap, self.shape)) for gap in self.gaps]
        return Choice(self.place, gaps, rearrange(move, self.above), rearrange(move, self.below))

    def __add__(self, other: Value) -> Value:
        return self._combined(operator.add, other)

    def __mul__(self, other: Value) -> Value:
        return self._combined(_product, other)

    def __truediv__(self, other: Value) -> Value:
        return self._combined(operator.truediv, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def _combined(self, function: Callable[[Value, Value], Value], other: Value) -> Value:
        if isinstance(other, Choice) and other.gaps is not self.gaps:
            self.refuse()
        above, below = (other.above, other.below) if isinstance(other, Choice) else (other, other)
        return _resolved(
            Choice(self.place, self.gaps, function(self.above, above), function(self.below, below))
        )


def exceeds(x: Value, *thresholds: Value) -> Value:
    """The mask ``x > threshold``. Several thresholds are readings of one, as before and after rounding."""
    graph = graph_of(x, *thresholds)
    if graph is None:
        return np.asarray(x > thresholds[0])
    for value in (x, *thresholds):
        if isinstance(value, Tensor) and (value.rows.lengths > 1).any():
            value.settle()  # so that the branches are likely to name the same nodes
    return Choice(graph.place, [x - threshold for threshold in thresholds], np.ones(()), np.zeros(()))


def is_mask(x: Value) -> bool:
    """Whether it is a ``Choice`` between zeros and ones, which every number type holds."""
    return isinstance(x, Choice) and all(
        not isinstance(side, Tensor) and np.isin(side, (0, 1)).all() for side in (x.above, x.below)
    )


def negated(mask: Value) -> Value:
    return where(mask, np.zeros(()), np.ones(())) if isinstance(mask, Tensor) else np.logical_not(mask)


def where(mask: Value, a: Value, b: Value) -> Value:
    if is_mask(mask):
        return _resolved(Choice(mask.place, mask.gaps, where(mask.above, a, b), where(mask.below, a, b)))
    if isinstance(mask, Tensor):
        raise InputError("its condition depends on the input, and is no comparison")
    shape = np.broadcast_shapes(mask.shape, np.shape(a), np.shape(b))
    if mask.all() or not mask.any():
        return expand(a if mask.all() else b, shape)
    return rearrange(lambda a, b: np.where(mask, a, b), expand(a, shape), expand(b, shape))


def _product(a: Value, b: Value) -> Value:
    if any(not isinstance(factor, Tensor) and not np.any(factor) for factor in (a, b)):
        return np.zeros(np.broadcast_shapes(np.shape(a), np.shape(b)))
    return a * b


def _resolved(choice: Choice) -> Value:
    """If the branches differ by a multiple of the gap, the choice is their maximum or their minimum."""
    graph = graph_of(choice.above, choice.below)
    if graph is None:
        return choice
    above, below = as_tensor(choice.above, graph).rows, as_tensor(choice.below, graph).rows
    for gap in choice.gaps:
        rows, signs = expand(gap, choice.shape).rows, []
        for entry in range(choice.size):
            jump = _added(_expression(above, entry), _expression(below, entry), Fraction(-1))
            if (ratio := _ratio(graph, jump, _expression(rows, entry))) is None:
                break
            signs.append(-1.0 if ratio < 0 else 1.0)
        else:
            flip = np.reshape(signs, choice.shape)
            return maximum([choice.above * flip, choice.below * flip]) * flip
    return choice


def _ratio(graph: NetworkBuilder, jump: _Expression, gap: _Expression) -> Fraction | None:
    """The number with ``jump == ratio * gap`` exactly, looking back through affine stages, or None."""
    while jump:
        if jump.keys() == gap.keys() and len(ratios := {jump[node] / gap[node] for node in gap}) == 1:
            return ratios.pop()
        nodes = sorted({*jump, *gap} - {_ONE}, reverse=True)
        found = next(((node, row) for node in nodes if (row := graph.affine_row(node))), None)
        if found is None:
            return None
        node, definition = found[0], _expression(*found[1])
        jump, gap = (_added(side, definition, side.pop(node, Fraction(0))) for side in (jump, gap))
    return Fraction(0)


def _expression(rows: AffineSums, row: int) -> _Expression:
    own = slice(*rows.offsets[row : row + 2])
    terms = zip([_ONE, *rows.nodes[own].tolist()], [rows.bias[row], *rows.weights[own].tolist()], strict=True)
    return {node: Fraction(weight) for node, weight in terms if weight}


def _added(total: _Expression, other: _Expression, factor: Fraction) -> _Expression:
    for node, weight in other.items():
        total[node] = total.get(node, 0) + factor * weight
    return {node: weight for node, weight in total.items() if weight}
