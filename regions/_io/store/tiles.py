"""The tiles of a saved partition, each read with its fold when it is used."""

from pathlib import Path

from regions._base import LazySequence
from regions._enumerate.tiled_table import TileColumns
from regions._io.store.fold import read_fold_file
from regions._io.store.manifest import MANIFEST, Manifest, damage_to, shard_name, tile_name
from regions._io.store.shards import read_shard
from regions._model import Problem


class SavedTiles(LazySequence[TileColumns]):
    """An item for each shard."""

    def __init__(self, folder: Path, manifest: Manifest, problem: Problem) -> None:
        self._folder = folder.absolute()
        self._manifest = manifest
        self._problem = problem

    def __len__(self) -> int:
        return len(self._manifest.shards)

    def _item(self, index: int) -> TileColumns:
        shard = self._manifest.shards[index]
        checksums = self._manifest.tile_sha256
        with damage_to(self._folder / MANIFEST):
            if shard.tile is None or not 0 <= shard.tile < len(checksums):
                raise ValueError("a shard belongs to no tile")
        fold = read_fold_file(self._folder / tile_name(shard.tile), checksums[shard.tile], self._problem)
        columns = read_shard(self._folder / shard_name(index), shard, self._problem.folded(fold))
        return TileColumns(fold, columns)
