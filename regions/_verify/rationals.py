"""The graph in rational arithmetic, for replaying witnesses and for what floats cannot decide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from flint import fmpq, fmpq_poly

from regions._base import Bits, Floats, checkpoint, paced
from regions._exact.numbers import Rational, rational
from regions._exact.simplex import maximize
from regions._verify.graph import ONE_NODE, ScalarGraph
from regions._verify.kernels.space import HELD_OFF, HELD_ON, ON
from regions._verify.question import Condition, Point

Form = Any  # an affine form, as an fmpq_poly: the constant, then a coefficient for each variable


@dataclass(frozen=True, eq=False)
class Relaxation:
    """A box, the signs of the gates, and sound bounds on the input of each gate whose sign is open."""

    lower: Floats
    upper: Floats
    signs: Bits
    open_gates: dict[int, tuple[float, float]]


def total(terms: Iterable[tuple[int, Rational]], values: Sequence[Any]) -> Any:
    return sum((value * weight for node, weight in terms if (value := values[node])), values[ONE_NODE] * 0)


def excess(condition: Condition, values: Sequence[Any], level: Rational) -> Any:
    value = total(condition.terms, values)
    return value - values[ONE_NODE] * level if condition.soft else value


def meets(conditions: Iterable[Condition], values: Sequence[Rational], level: Rational = 0) -> bool:
    return all((value := excess(c, values, level)) > 0 or (value == 0 and not c.strict) for c in conditions)


def values_at(graph: ScalarGraph, point: Point) -> list[Rational]:
    values = list(point)
    for links, slope in paced(graph.rationals, graph.mean_links):
        z = total(links, values)
        values.append(z if z > 0 else z * slope)
    return values


def best_point(
    graph: ScalarGraph, cell: Relaxation, conditions: Sequence[Condition], level: Rational
) -> Point | None:
    """The point of the relaxation where the strict conditions hold by most; None if they hold nowhere."""
    program = _Program()
    forms = [program.variable(low, high) for low, high in zip(cell.lower, cell.upper, strict=True)]
    for node, (links, slope) in enumerate(graph.rationals, start=len(forms)):
        checkpoint()
        z, sign = total(links, forms), cell.signs[node]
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
