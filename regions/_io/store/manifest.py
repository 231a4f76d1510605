"""The manifest, which alone says what a saved partition holds. Files that it does not list are leftovers."""

import hashlib
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from regions._base import InputError, file_error, whole_file
from regions._io.store.migration import migrated_manifest

FORMAT, VERSION = "regions partition", 3
FOLD, TILES = "fold.npz", "tiles"
SUFFIX, MANIFEST, NETWORK, DOMAIN, SHARDS = ".regions", "manifest.json", "network.npz", "domain.npz", "shards"
_MANIFEST_BYTES, _ENTRY_BYTES = 1 << 24, 1024  # ample for its fixed part, and for that of a shard's entry
_SMALL_BYTES = 1 << 25
_ZIP_ERRORS = (zipfile.BadZipFile, EOFError, NotImplementedError)


@dataclass(frozen=True)
class Shard:
    """In a partition in tiles, its patterns and walls refer to the fold whose file has the number ``tile``."""

    regions: int
    first_pattern: str  # packed, in hexadecimal
    walls_are_facets: bool
    sha256: str
    tile: int | None = None


@dataclass(frozen=True)
class Manifest:
    """``position`` is the path in the search tree from which to go on, in 0s and 1s; None once complete.

    If the run is ``in_tiles``, ``tile_sha256`` has the checksum of each tile's fold.
    """

    domain: str
    network_sha256: str
    domain_sha256: str
    position: str | None = ""
    shards: tuple[Shard, ...] = ()
    fold_sha256: str | None = None
    has_convolutions: bool = False
    arithmetic: str = "exact"
    in_tiles: bool = False
    tile_sha256: tuple[str, ...] = ()

    @property
    def regions(self) -> int:
        return sum(shard.regions for shard in self.shards)

    @property
    def complete(self) -> bool:
        return self.position is None

    @property
    def path(self) -> bytes:
        return bytes(map(int, self.position or ""))

    def write(self, folder: Path) -> None:
        facts = {"format": FORMAT, "version": VERSION, "complete": self.complete, "regions": self.regions}
        facts |= asdict(self)
        write_durably(folder / MANIFEST, json.dumps(facts | {"sha256": _seal(facts)}, indent=1).encode())

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        if not (folder / MANIFEST).is_file():
            why = f"it holds no {MANIFEST}" if folder.is_dir() else "there is no such folder"
            raise InputError(f"{folder} is not a saved partition: {why}")
        with damage_to(folder / MANIFEST):
            if (folder / MANIFEST).stat().st_size > _most_manifest_bytes(folder):
                raise ValueError("it is far too large for the files beside it")
            facts = json.loads((folder / MANIFEST).read_bytes())
            if not isinstance(facts, dict) or facts.get("format") != FORMAT:
                raise InputError(f"{folder} is not a saved partition: its {MANIFEST} is of another kind")
            if facts["version"] > VERSION:
                raise InputError(
                    f"{folder} has the newer format version {facts['version']}, and this release reads up to "
                    f"version {VERSION}: upgrade regions"
                )
            if facts.pop("sha256") != _seal(facts):
                raise ValueError("its checksum does not match")
            facts = migrated_manifest(facts)
            facts["shards"] = tuple(Shard(**shard) for shard in facts["shards"])
            facts["tile_sha256"] = tuple(facts["tile_sha256"])
            return cls(**{field.name: facts[field.name] for field in fields(cls)})


def _most_manifest_bytes(folder: Path) -> int:
    """It has a digit of ``position`` for each gate, and for each shard a pattern of four gates to a digit."""
    network, shards = folder / NETWORK, len(list(folder.glob(f"{SHARDS}/*.parquet")))
    gates = network.stat().st_size // 16 if network.exists() else 0  # each has a bias and a slope
    return _MANIFEST_BYTES + gates + shards * (_ENTRY_BYTES + gates // 4)


def is_saved_partition(path: str | os.PathLike[str]) -> bool:
    folder = folder_at(path)
    return os.path.isdir(folder) and (folder.suffix.lower() == SUFFIX or os.path.isfile(folder / MANIFEST))


def folder_at(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the name of a file or folder, not {type(path).__name__}")
    return Path(os.path.expanduser(path))


def shard_name(number: int) -> str:
    return f"{SHARDS}/{number:08d}.parquet"


def tile_name(number: int) -> str:
    return f"{TILES}/{number:08d}.npz"


def write_durably(path: Path, contents: bytes) -> str:
    """Returns the checksum. The bytes reach the disk before any manifest can mention them."""
    with whole_file(path) as scratch, scratch.open("wb") as stream:
        stream.write(contents)
        stream.flush()
        os.fsync(stream.fileno())
    return hashlib.sha256(contents).hexdigest()


def file_size(path: Path) -> int:
    size = path.stat().st_size
    if not path.is_file():  # a pipe or a device may never end
        raise ValueError("it is not a file")
    return size


def check_file(path: Path, sha256: str) -> None:
    """Compare the checksum, in flat memory."""
    with path.open("rb") as stream:
        _require_checksum(hashlib.file_digest(stream, "sha256").hexdigest(), sha256)


def checked_bytes(path: Path, sha256: str) -> bytes:
    """A large file is checked before it is held in memory as well."""
    if file_size(path) > _SMALL_BYTES:
        check_file(path, sha256)
    contents = path.read_bytes()
    _require_checksum(hashlib.sha256(contents).hexdigest(), sha256)
    return contents


def _require_checksum(found: str, expected: str) -> None:
    if found != expected:
        raise ValueError("its checksum does not match the manifest's")


@contextmanager
def damage_to(path: Path) -> Iterator[None]:
    """Name ``path`` in whatever goes wrong with reading it."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise file_error(f"cannot read {path}", error) from None
    except (KeyError, TypeError, ValueError, RecursionError, *_ZIP_ERRORS) as error:
        raise InputError(
            f"{path} is damaged: {f'it lacks {error}' if isinstance(error, KeyError) else error}"
        ) from None


def _seal(facts: dict[str, Any]) -> str:
    """Of the content rather than the bytes, so that a change of line endings does no harm."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
