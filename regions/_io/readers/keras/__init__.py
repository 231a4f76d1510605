"""Keras models, live or saved. Files are read with h5py alone."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from regions._io.readers import hdf5
from regions._io.readers.formats import parsing
from regions._io.readers.keras.layers import Dialect
from regions._io.readers.keras.live import convert
from regions._io.readers.keras.model import lower
from regions._io.readers.keras.stores import ArchiveStore, LegacyStore, in_keras_order
from regions._io.readers.options import Options
from regions._model import Network

__all__ = ["convert", "read", "read_legacy"]


def read(path: Path, options: Options) -> Network:
    with parsing("a Keras file"), zipfile.ZipFile(path) as archive:
        config = json.loads(archive.read("config.json"))
        version = json.loads(archive.read("metadata.json")).get("keras_version", "3")
        with hdf5.opened(io.BytesIO(archive.read("model.weights.h5"))) as file:
            store = ArchiveStore.of(config, file)
        return lower(config, store, Dialect.of_file(version, config), options)


def read_legacy(file: Any, options: Options) -> Network:
    """An open .h5 file that holds a whole model."""
    config, group = json.loads(file.attrs["model_config"]), file["model_weights"]
    version = hdf5.text(group.attrs.get("keras_version", file.attrs.get("keras_version", "3")))
    return lower(config, LegacyStore(in_keras_order(group)), Dialect.of_file(version, config), options)
