"""Opening a saved partition."""

from pathlib import Path

from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.table import ColumnStore, RegionTable
from regions._enumerate.tiled_table import TileStore
from regions._io.store.manifest import Manifest, check_file, damage_to, file_size, shard_name, tile_name
from regions._io.store.problem import read_problem
from regions._io.store.shards import Shards, check_shard
from regions._io.store.tiles import SavedTiles


def read_table_in(folder: Path) -> RegionTable:
    manifest = Manifest.read(folder)
    problem = read_problem(folder, manifest)
    check_shards(folder, manifest)
    return table_in(folder, manifest, PreparedProblem(problem))


def check_shards(folder: Path, manifest: Manifest) -> None:
    for number, shard in enumerate(manifest.shards):
        check_shard(folder / shard_name(number), shard)
    for number, sha256 in enumerate(manifest.tile_sha256):
        with damage_to(folder / tile_name(number)):
            file_size(folder / tile_name(number))  # refuses what is no file
            check_file(folder / tile_name(number), sha256)


def table_in(folder: Path, manifest: Manifest, prepared: PreparedProblem) -> RegionTable:
    problem = prepared.problem
    store: ColumnStore
    if manifest.in_tiles:
        counts = [shard.regions for shard in manifest.shards]
        store = TileStore(problem, SavedTiles(folder, manifest, problem), counts)
    else:
        store = Shards(folder, manifest.shards, problem)
    return RegionTable(prepared, store, manifest.complete, manifest.path)
