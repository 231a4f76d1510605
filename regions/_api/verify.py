"""Proving a property, or refuting it with an input."""

import os
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from regions._base.arrays import Floats
from regions._base.errors import InputError
from regions._io.readers import load
from regions._model.domains import Slice
from regions._model.problem import Problem
from regions._model.properties.formula import Atom, Case
from regions._model.properties.property import Property, box_of
from regions._parallel.deadline import paced
from regions._verify.outputs import LOGITS, MODEL, TRUE, Outputs
from regions._verify.question import Condition, Encoding
from regions._verify.search import Crew
from regions._verify.witness import Target, Witness, find_witness, some_input

TOO_CLOSE = "a value too close to a threshold of the final activation"


@dataclass(frozen=True, eq=False)
class Verdict:
    """The answer of ``verify``.

    Attributes:
        status: "holds", "violated" or "unknown".
        witness, outputs: if violated, an input that breaks the property, and the outputs there.
        precision: the lowest precision in which the witness breaks it: "float32", "float64", or "rational"
            when ``witness`` is only the nearest floats to such an input.
        reason: if unknown, what stopped the search.
        about: "logits" if the condition and ``outputs`` are before the model's ``head``, else "model".
    """

    status: str
    property: Property
    witness: Floats | None = None
    outputs: Floats | None = None
    precision: str | None = None
    reason: str | None = None
    about: str = MODEL

    def __bool__(self) -> bool:
        raise TypeError('a verdict has three values; compare its .status with "holds"')


def verify(
    net: Any,
    prop: Property | str | os.PathLike[str],
    *,
    time_limit: float | None = None,
    workers: int | None = None,
    client: Any = None,
    outputs: str | None = None,
) -> Verdict:
    """Decide a ``Property``, or the one in a VNN-LIB 1.0 file, exactly.

    The work runs on ``workers`` threads, by default one for each core, or on the cluster of a Dask ``client``.
    If the model has a ``head``, ``outputs`` says whether y is "logits" or the "model"'s own output. By default a
    file is about the model, and a typed condition about the logits.
    """
    network, stated = load(net), _as_property(prop)
    view = Outputs(network, (LOGITS if stated._path is None else MODEL) if outputs is None else outputs)
    witness, decided = None, False
    with Crew(time_limit, workers, client) as crew:
        if stated._path is not None and not stated._is_read:
            stated = Property._read(stated._path)
        stated._check_fit(network.input_dim, view.count)
        witness, decided = _decide(Encoding(Problem.of(network, stated.domain)), stated, view, crew)
        crew.may_go_on()
    if witness is not None:
        values = view.values(witness.outputs)
        return Verdict("violated", stated, witness.point, values, witness.precision, about=view.about)
    if decided:
        return Verdict("holds", stated, about=view.about)
    return Verdict("unknown", stated, reason=crew.stopped_by or TOO_CLOSE, about=view.about)


def _decide(encoding: Encoding, stated: Property, view: Outputs, crew: Crew) -> tuple[Witness | None, bool]:
    common, cases = stated._cases()
    targets = _targets(encoding, common, cases, view)
    if stated._declared and targets:
        inputs = _targets(encoding, _on_inputs(common), list(dict.fromkeys(map(_on_inputs, cases))), view)
        some_input(encoding, inputs, "the property's input set")
    else:
        some_input(encoding, [Target(())], "the domain")
    witness, decided = find_witness(encoding, targets, crew)
    if not decided and crew.may_go_on():  # it has only met inputs within the enclosure of a threshold
        narrowed = [target._replace(conditions=target.surely or target.conditions) for target in targets]
        witness, _ = find_witness(encoding, narrowed, crew)
    return witness, decided


def _as_property(prop: Any) -> Property:
    if isinstance(prop, Property):
        return prop
    if not isinstance(prop, str | os.PathLike):
        raise InputError(f"a property must be a Property or a VNN-LIB file, not {type(prop).__name__}")
    if set("<>") & set(str(prop)) and not os.path.exists(prop):
        raise InputError(
            f"text is read as a file name; for a condition, pass Property(domain, {str(prop)[:60]!r})"
        )
    return Property._unread(prop)


def _on_inputs(case: Case) -> Case:
    return tuple(atom for atom in case if atom.on_inputs and any(letter for (letter, _), _ in atom.terms))


def _targets(encoding: Encoding, common: Case, cases: list[Case], view: Outputs) -> list[Target]:
    @cache
    def bracket(atom: Atom) -> list[Condition]:
        return [encoding.condition(side) for side in dict.fromkeys(view.bracket(atom)) if side != TRUE]

    def split(case: Case) -> tuple[Floats, Floats, Case]:
        if isinstance(encoding.problem.domain, Slice):  # its coordinates are not the inputs that atoms name
            return *box_of((), encoding.problem.dim)[:2], case
        return box_of(case, encoding.problem.dim)

    def in_float32(atoms: Case, values: Floats, ulps: int) -> bool:
        return view.met_in_float32(atoms, values[encoding.x], values[encoding.y], ulps)

    (lower, upper, rest), targets = split(common), []
    shared = [bracket(atom) for atom in paced(rest, 100)]
    for case in paced(cases, 100 + len(shared) + 30 * max(map(len, cases), default=0)):
        low, high, own = split(case)
        pairs = [pair for pair in (*shared, *map(bracket, paced(own, 100))) if pair]
        outer, inner = ([pair[side] for pair in pairs] for side in (0, -1))
        replay = partial(in_float32, (*rest, *own)) if view.head else None
        targets.append(
            Target(outer, np.maximum(lower, low), np.minimum(upper, high), inner * (inner != outer), replay)
        )
    return targets
