"""The fold that a saved partition's patterns and walls refer to."""

from pathlib import Path

import numpy as np

from regions._io.store.arrays import Arrays, read_arrays, stage_arrays, stored_stages, write_arrays
from regions._io.store.manifest import FOLD, Manifest, damage_to
from regions._io.store.problem_migration import migrated_fold
from regions._model import Disturbances, Fold, Network, Problem


def write_fold(folder: Path, fold: Fold | None) -> str | None:
    """Returns the checksum."""
    if fold is None:
        return None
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
    return write_arrays(folder / FOLD, stage_arrays(fold.stages) | facts)


def read_fold(folder: Path, manifest: Manifest, problem: Problem) -> Fold | None:
    if manifest.fold_sha256 is None:
        return None
    with damage_to(folder / FOLD):
        arrays = migrated_fold(read_arrays(folder / FOLD, manifest.fold_sha256), problem)
        small = Network.from_stages(stored_stages(arrays), (problem.dim,))
        _require_fit(arrays, small, problem)
        disturbances = None
        if "disturbances" in arrays:
            ends = np.cumsum([stage.width for stage in small.stages[:-1]])
            of_constants, of_slopes = (tuple(np.split(sizes, ends)) for sizes in arrays["disturbances"])
            disturbances = Disturbances(of_constants, of_slopes, *arrays["window"])
        return Fold(
            stages=small.stages,
            units=arrays["units"],
            sources=arrays["sources"],
            twins=arrays["twins"],
            common=np.unpackbits(arrays["common"], count=problem.gate_count, bitorder="little"),
            arithmetic=arrays["arithmetic"].item(),
            disturbances=disturbances,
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
