"""The network inside a saved partition."""

from pathlib import Path

from regions._io.readers.options import Options
from regions._io.store.manifest import Manifest
from regions._io.store.problem import read_network
from regions._model import Network


def read(path: Path, options: Options) -> Network:
    options.allow("a saved partition")
    return read_network(path, Manifest.read(path))
