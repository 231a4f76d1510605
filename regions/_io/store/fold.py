"""The fold that a saved partition's patterns and walls refer to."""

from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from regions._base import Arithmetic
from regions._io.store.arrays import Arrays, read_arrays, stage_arrays, stored_stages, write_arrays
from regions._io.store.manifest import FOLD, Manifest, damage_to
from regions._io.store.problem_migration import migrated_fold
from regions._model import Disturbances, Fold, Network, Problem, Tiling


def write_fold(folder: Path, fold: Fold | None) -> str | None:
    """Returns the checksum."""
    return None if fold is None else write_fold_file(folder / FOLD, fold)


def write_fold_file(path: Path, fold: Fold) -> str:
    """Returns the checksum."""
    facts = {
        "units": fold.units,
        "sources": fold.sources,
        "twins": fold.twins,
        "common": np.packbits(fold.common, bitorder="little"),
        "arithmetic": np.array(fold.arithmetic),
        "names": np.array([stage.name for stage in fold.stages], dtype=str),
    }
    if fold.disturbances is not None:
        facts["disturbances"] = np.array([np.concatenate(sizes) for sizes in fold.disturbances[:2]])
        facts["window"] = np.array([fold.disturbances.centre, fold.disturbances.radius])
    if fold.box is not None:
        facts["box"] = np.array(fold.box)
    return write_arrays(path, stage_arrays(fold.stages) | facts)


def as_saved(folder: Path, manifest: Manifest, problem: Problem) -> Problem:
    """The problem as the folder's regions refer to it: with its fold, in tiles, or as it is."""
    if manifest.in_tiles:
        return replace(problem, tiling=Tiling(cast(Arithmetic, manifest.arithmetic)))
    if manifest.fold_sha256 is None:
        return problem
    return problem.folded(read_fold_file(folder / FOLD, manifest.fold_sha256, problem))


def read_fold_file(path: Path, sha256: str, problem: Problem) -> Fold:
    with damage_to(path):
        arrays = migrated_fold(read_arrays(path, sha256), problem)
        small = Network.from_stages(stored_stages(arrays), (problem.dim,))
        _require_fit(arrays, small, problem)
        disturbances = None
        if "disturbances" in arrays:
            ends = np.cumsum([stage.width for stage in small.stages[:-1]])
            of_constants, of_slopes = (tuple(np.split(sizes, ends)) for sizes in arrays["disturbances"])
            disturbances = Disturbances(of_constants, of_slopes, *arrays["window"])
        box = None
        if "box" in arrays:
            lower, upper = arrays["box"].reshape(2, problem.dim)
            box = lower, upper
        return Fold(
            stages=small.stages,
            units=arrays["units"],
            sources=arrays["sources"],
            twins=arrays["twins"],
            common=np.unpackbits(arrays["common"], count=problem.gate_count, bitorder="little"),
            arithmetic=arrays["arithmetic"].item(),
            disturbances=disturbances,
            box=box,
        )


def _require_fit(arrays: Arrays, small: Network, problem: Problem) -> None:
    """The kernels index raw memory by these numbers."""
    gates = np.arange(sum(small.widths))
    fits = (
        small.output_dim == problem.network.output_dim
        and arrays["units"].shape == arrays["sources"].shape
        and np.array_equal(np.unique(arrays["sources"]), gates)
        and arrays["twins"].shape == gates.shape
        and ((arrays["twins"] >= 0) & (arrays["twins"] // 2 <= gates)).all()
    )
    if not fits:
        raise ValueError("it does not fit the network")
