"""Opening a saved partition."""

import os
from pathlib import Path

from regions._complex.subdivision import Partition
from regions._enumerate.prepared import PreparedProblem
from regions._io.store.manifest import Manifest, checked_bytes, folder_at, shard_name
from regions._io.store.problem import read_domain, read_network
from regions._io.store.shards import Shards
from regions._model.problem import Problem


def load_partition(path: str | os.PathLike[str]) -> Partition:
    """Open a folder written by ``Partition.save``, ``analyze(save_to=...)`` or ``regions analyze -o``.

    Every checksum is tested now. Regions are read when they are used, so the folder must stay in place.
    """
    folder = folder_at(path)
    manifest = Manifest.read(folder)
    problem = Problem.of(read_network(folder, manifest), read_domain(folder, manifest))
    check_shards(folder, manifest)
    return partition_in(folder, manifest, PreparedProblem.of(problem))


def check_shards(folder: Path, manifest: Manifest) -> None:
    for number, shard in enumerate(manifest.shards):
        checked_bytes(folder / shard_name(number), shard.sha256)


def partition_in(folder: Path, manifest: Manifest, prepared: PreparedProblem) -> Partition:
    return Partition(
        prepared, Shards(folder, manifest.shards, prepared.problem), manifest.complete, manifest.path
    )
