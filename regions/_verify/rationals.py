"""The stages in rational arithmetic, for replaying witnesses and for what floats cannot decide."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq, fmpq_poly

from regions._base import Bits, Floats, Ints, LazySequence, checkpoint, paced, ragged_owners
from regions._exact.numbers import Integers, Rational, rational
from regions._exact.simplex import maximize
from regions._verify.kernels.space import HELD_OFF, HELD_ON, OFF, ON
from regions._verify.nodes import ONE_NODE, NumberedStages
from regions._verify.question import Condition, Point

Form = Any  # an affine form, as an fmpq_poly: the constant, then a coefficient for each variable


@dataclass(frozen=True, eq=False)
class Relaxation:
    """A box, the signs of the gates, and sound bounds on the input of each gate whose sign is open and matters."""

    lower: Floats
    upper: Floats
    signs: Bits
    is_needed: Bits
    open_gates: dict[int, tuple[float, float]]


def total(terms: Iterable[tuple[int, Rational]], values: Sequence[Any]) -> Any:
    return sum((value * weight for node, weight in terms if (value := values[node])), values[ONE_NODE] * 0)


def excess(condition: Condition, values: Sequence[Any], level: Rational) -> Any:
    value = total(condition.terms, values)
    return value - values[ONE_NODE] * level if condition.soft else value


def meets(conditions: Iterable[Condition], values: Sequence[Rational], level: Rational = 0) -> bool:
    return all((value := excess(c, values, level)) > 0 or (value == 0 and not c.strict) for c in conditions)


class _Values(LazySequence[Rational]):
    """Most are never asked for, and reducing them would take longer than finding them."""

    def __init__(self, starts: Ints, one: int, scale: int, values: list[tuple[Integers, int]]) -> None:
        self._starts, self._scale = [ONE_NODE, *starts.tolist()], scale
        self._values = [(np.array([one], dtype=object), 0), *values]

    def __len__(self) -> int:
        return self._starts[-1]

    def _item(self, index: int) -> Rational:
        place = bisect_right(self._starts, index) - 1
        whole, exponent = self._values[place]
        return fmpq(whole[index - self._starts[place]], self._scale << -exponent)


def values_at(network: NumberedStages, point: Point) -> Sequence[Rational]:
    """Of every node."""
    scale = math.lcm(*(int(x.q) for x in point))
    one, *whole = (int((x * scale).p) for x in point)
    return _Values(network.starts, one, scale, network.exact.values(np.array(whole, dtype=object), one))


def needed_nodes(network: NumberedStages, signs: Bits, conditions: Sequence[Condition]) -> Bits:
    """The nodes that the conditions and the held gates depend on."""
    is_needed, is_live = (signs == HELD_OFF) | (signs == HELD_ON), (signs != OFF) | (network.slopes != 0)
    is_needed[[node for condition in conditions for node, _ in condition.terms]] = True
    for value in paced(range(len(network.stages), 0, -1), 200):
        units = np.flatnonzero((is_needed & is_live)[network.nodes(value)])
        for source, linear in network.stages[value - 1].sources:
            is_needed[network.nodes(source)[linear.rows(units)[1]]] = True
    return is_needed & is_live


def _sums(network: NumberedStages, forms: list[Form], is_needed: Bits) -> Iterator[tuple[int, Form]]:
    """Each unit's node and its input, from the ``forms`` of the nodes before it, which the caller adds to."""
    for index, stage in enumerate(network.stages):
        nodes = network.nodes(index + 1)
        units = np.flatnonzero(is_needed[nodes])
        z = [forms[ONE_NODE] * rational(bias) for bias in stage.bias[units].tolist()]
        for source, linear in stage.sources:
            (offsets, columns, weights), read = linear.rows(units), network.nodes(source)
            live = np.array([bool(forms[node]) for node in read.tolist()])[columns]
            links = zip(
                *(part[live].tolist() for part in (ragged_owners(offsets), read[columns], weights)),
                strict=True,
            )
            for unit, node, weight in paced(links, 5):
                z[unit] += forms[node] * fmpq(*weight.as_integer_ratio())
        known = dict(zip(nodes[units].tolist(), z, strict=True))
        yield from ((node, known.get(node, fmpq_poly())) for node in nodes.tolist())


def best_point(
    network: NumberedStages, cell: Relaxation, conditions: Sequence[Condition], level: Rational
) -> Point | None:
    """The point of the relaxation where the strict conditions hold by most; None if they hold nowhere."""
    program = _Program()
    forms = [program.variable(low, high) for low, high in zip(cell.lower, cell.upper, strict=True)]
    for node, z in _sums(network, forms, cell.is_needed):
        checkpoint()
        sign, slope = cell.signs[node], rational(network.slopes[node])
        if node in cell.open_gates:
            forms.append(z * slope + program.rectified(z, *cell.open_gates[node]) * (1 - slope))
            continue
        if sign in (HELD_OFF, HELD_ON):
            program.require(z if sign == HELD_ON else -z)
        forms.append(z if sign in (ON, HELD_ON) else z * slope)
    for condition in conditions:
        program.require(excess(condition, forms, level), strict=condition.strict)
    solution = program.solve()
    if solution is None:
        return None
    return [form[0] if form.degree() < 1 else solution[form.degree()] for form in forms[: len(cell.lower)]]


class _Program:
    """A linear program. Variable 0 is the margin of the strict rows."""

    def __init__(self) -> None:
        self._ranges = [(fmpq(0), fmpq(1))]
        self._rows: list[tuple[Form, bool]] = []
        self._gate_rows: dict[int, list[Form]] = {}

    def variable(self, low: float, high: float) -> Form:
        if low == high:
            return fmpq_poly([rational(low)])
        self._ranges.append((rational(low), rational(high)))
        return fmpq_poly([1]).left_shift(len(self._ranges) - 1)

    def rectified(self, z: Form, low: float, high: float) -> Form:
        """relu(z), given ``low <= z <= high``."""
        if self._highest(z) <= 0:
            return z * 0
        if self._highest(-z) <= 0:
            return z
        output, least, most = self.variable(0.0, high), rational(low), rational(high)
        self._gate_rows[output.degree()] = [output - z, (z - least) * most - output * (most - least)]
        return output

    def require(self, form: Form, *, strict: bool = False) -> None:
        self._rows.append((form, strict))

    def _highest(self, form: Form) -> Rational:
        terms = zip(form.coeffs()[1:], self._ranges[1:], strict=False)
        return sum((c * (high if c > 0 else low) for c, (low, high) in terms if c), form[0])

    def solve(self) -> dict[int, Rational] | None:
        if any(self._highest(form) < 0 for form, _ in self._rows):
            return None
        ceiling = min((self._highest(form) for form, strict in self._rows if strict), default=fmpq(1))
        if ceiling == 0:
            return None
        rows, used = list(self._rows), []
        for column in reversed(range(1, len(self._ranges))):
            if any(form[column] for form, _ in rows):
                used.append(column)
                rows += [(form, False) for form in self._gate_rows.get(column, [])]
        lower, upper = zip((0, ceiling), *(self._ranges[column] for column in used), strict=True)
        table = [[-int(strict), *(form[column] for column in used), form[0]] for form, strict in rows]
        best = maximize([1] + [0] * len(used), table, lower, upper)
        if best is None or best[0] == 0:
            return None
        return {column: low for column, (low, _) in enumerate(self._ranges)} | dict(
            zip(used, best[1:], strict=True)
        )
