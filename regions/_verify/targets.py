"""Deciding a property: the inputs that would break it, and the search for one."""

from functools import cache, partial

import numpy as np

from regions._base import Floats, paced, stopped_by
from regions._model import Slice
from regions._model.properties.formula import Atom, Case
from regions._model.properties.property import Property, box_of
from regions._parallel import Workers
from regions._verify.outputs import TRUE, Outputs
from regions._verify.question import Condition, Encoding
from regions._verify.witness import Target, Witness, find_witness, some_input


def decide(
    encoding: Encoding, stated: Property, view: Outputs, workers: Workers
) -> tuple[Witness | None, bool]:
    common, cases = stated._cases()
    targets = _targets(encoding, common, cases, view)
    if stated._declared and targets:
        inputs = _targets(encoding, _on_inputs(common), list(dict.fromkeys(map(_on_inputs, cases))), view)
        some_input(encoding, inputs, "the property's input set")
    else:
        some_input(encoding, [Target(())], "the domain")
    witness, decided = find_witness(encoding, targets, workers)
    if not decided and not stopped_by():  # it has only met inputs within the enclosure of a threshold
        narrowed = [target._replace(conditions=target.surely or target.conditions) for target in targets]
        witness, _ = find_witness(encoding, narrowed, workers)
    return witness, decided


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
