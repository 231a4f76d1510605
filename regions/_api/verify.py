"""Proving a property, or refuting it with an input."""

import os
from dataclasses import dataclass
from typing import Any

from regions._base import Floats, InputError
from regions._io.readers import Model, load
from regions._model import Problem
from regions._model.properties.property import Property
from regions._parallel import Workers, best_effort
from regions._verify.outputs import LOGITS, MODEL, Outputs
from regions._verify.question import Encoding
from regions._verify.targets import decide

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
    net: Model,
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
    threads = Workers(workers, client)
    with best_effort(time_limit) as deadline:
        if stated._path is not None and not stated._is_read:
            stated = Property._read(stated._path)
        stated = stated._fitted(network, view.count)
        witness, decided = decide(Encoding(Problem.of(network, stated.domain)), stated, view, threads)
    if witness is not None:
        values = view.values(witness.outputs)
        return Verdict("violated", stated, witness.point, values, witness.precision, about=view.about)
    if decided:
        return Verdict("holds", stated, about=view.about)
    return Verdict("unknown", stated, reason=deadline.stopped_by or TOO_CLOSE, about=view.about)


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
