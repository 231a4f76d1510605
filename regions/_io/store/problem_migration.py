"""The part of ``migration`` that needs the problem: slices through inputs, and folds."""

from dataclasses import replace
from typing import Any

import numpy as np

from regions._base import Floats
from regions._enumerate.frame import Frame
from regions._io.store.arrays import stage_arrays, stored_stages
from regions._model import Box, Domain, Problem, Slice

_ROUNDED_DIRECTIONS = 1e-13  # of the largest entry: how far two ways of working them out differ


def is_rounded_form_of(saved: Domain, asked: Domain) -> bool:
    """Whether these are one call of ``Slice.through``, of which versions 1 and 2 saved only rounded directions.

    A run that was begun on that slice has to go on on it.
    """
    if not (isinstance(saved, Slice) and isinstance(asked, Slice)):
        return False
    if saved.anchors is None or saved.span is not None or asked.anchors is None:
        return False
    if type(saved.domain) is not type(asked.domain) or not np.array_equal(saved.origin, asked.origin):
        return False
    sides = ("lower", "upper") if isinstance(saved.domain, Box) else ("A", "b")
    pairs = [(getattr(saved.domain, side), getattr(asked.domain, side)) for side in sides]
    pairs += [(saved.directions, asked.directions), (saved.anchors, asked.anchors)]
    return all(_agree_to_rounding(*pair) for pair in pairs)


def _agree_to_rounding(first: Floats, second: Floats) -> bool:
    size = abs(first[np.isfinite(first)]).max(initial=0)
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=_ROUNDED_DIRECTIONS * size)


def migrated_fold(arrays: dict[str, Any], problem: Problem) -> dict[str, Any]:
    """The arrays of a fold's file of any version, as the current version has them.

    In version 2 each gate stood for one unit. A fold began with ``noise`` stages, and a disturbed unit read one of
    their nodes, with its disturbance as the weight. That bounded a form's coefficients in coordinates that were divided
    by how far the window reaches from zero, or by 1 if that is more.
    """
    if "noise" not in arrays:
        return arrays
    noise = int(arrays["noise"])
    stages, sizes = [], []
    for stage in stored_stages(arrays)[noise:]:
        weights = [abs(linear) for source, linear in stage.sources if 0 < source <= noise]
        sizes.append(
            sum((linear.apply(np.ones(linear.shape[1])) for linear in weights), np.zeros(stage.width))
        )
        sources = [
            (source and source - noise, linear) for source, linear in stage.sources if not 0 < source <= noise
        ]
        stages.append(replace(stage, sources=tuple(sources)))

    gates = np.arange(len(arrays["gates"]))
    migrated = stage_arrays(stages) | {
        "names": arrays["names"][noise:],
        "units": arrays["gates"],
        "sources": gates,
        "twins": 2 * gates,
        "common": arrays["common"],
        "arithmetic": np.array("exact" if arrays["exact"] else "float64"),
    }
    if noise:
        of_slopes = np.concatenate(sizes)
        radius = np.maximum(abs(Frame.of(problem).input_rows()).sum(axis=1), 1.0)
        migrated["disturbances"] = np.array([np.zeros_like(of_slopes), of_slopes])
        migrated["window"] = np.array([np.zeros_like(radius), radius])
    return migrated
