"""``abs``, ``min`` and ``max`` in linear terms, written out as and/or formulas.

A sum reaches zero with ``max(a, b)`` in it just if it does with ``a`` or with ``b`` there, and with
``-max(a, b)`` just if it does with both. The same goes for passing zero, so strictness is kept.
"""

from collections.abc import Sequence
from fractions import Fraction

from regions._base import InputError
from regions._model.properties import formula as f
from regions._model.properties.formula import ONE, Atom, Formula, Sum, Variable
from regions._model.properties.text import MAX_DEPTH

FUNCTIONS = ("abs", "min", "max")
MAX_TERMS = 100_000


class Maxima:
    """Those of one condition. Each stands in a sum as a variable of its own until the sum is compared."""

    def __init__(self) -> None:
        self._variables: dict[frozenset[Atom], Variable] = {}  # so that equal calls add up or cancel
        self._rivals: dict[Variable, list[Sum]] = {}
        self._terms = 0

    def call(self, function: str, arguments: Sequence[Sum]) -> Sum:
        if function == "min":
            return f.minus(self._largest(function, [f.minus(argument) for argument in arguments]))
        if function == "max":
            return self._largest(function, arguments)
        if len(arguments) != 1:
            raise InputError(f"abs takes one argument, not {len(arguments)}")
        return self._largest(function, [arguments[0], f.minus(arguments[0])])

    def _largest(self, function: str, sums: Sequence[Sum]) -> Sum:
        rivals = {Atom.of(terms): terms for terms in sums}
        if len(rivals) == 1 or all(terms.keys() <= {ONE} for terms in sums):
            return max(sums, key=lambda terms: terms.get(ONE, 0))
        variable = self._variables.setdefault(frozenset(rivals), (function, len(self._variables)))
        self._rivals.setdefault(variable, list(rivals.values()))
        return {variable: Fraction(1)}

    def written_out(self, formula: Formula, depth: int = 0) -> Formula:
        if not isinstance(formula, Atom):
            return f.join(formula.word, [self.written_out(part, depth) for part in formula.parts])
        terms = dict(formula.terms)
        if not (calls := [key for key in terms if key in self._rivals]):
            return formula
        # Ands go outside, so that the negation, which a verifier searches, has few cases. Then outer calls go first.
        call = max(calls, key=lambda key: (terms[key] < 0, key[1]))
        factor, parts = terms.pop(call), []
        for rival in self._rivals[call]:
            self._terms += max(1, len(terms) + len(rival))
            if self._terms > MAX_TERMS or depth >= MAX_DEPTH:
                raise InputError(
                    f"writing out abs, min and max takes more than {MAX_TERMS:,} terms or {MAX_DEPTH} levels; "
                    "each one in a sum multiplies the number of comparisons"
                )
            atom = Atom.of(f.add([terms, f.multiply({ONE: factor}, rival)]), formula.strict)
            parts.append(self.written_out(atom, depth + 1))
        return f.join("or" if factor > 0 else "and", parts)
