"""Weights as nested lists in JSON."""

import json
from pathlib import Path
from typing import Any

from regions._io.readers import weights
from regions._io.readers.formats import parsing
from regions._io.readers.limits import NESTING, TEXT_BYTES, check_bytes, check_nesting
from regions._io.readers.options import Options
from regions._model import Network


def read(path: Path, options: Options) -> Network:
    return weights.convert(contents(path), options)


def contents(path: Path) -> Any:
    check_bytes(path.stat().st_size, "the text", TEXT_BYTES)
    with parsing("JSON"):
        try:
            return json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
        except RecursionError:
            check_nesting(NESTING + 1)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value and found[key] is not value:
            raise ValueError(f"the key {key!r} appears twice")
    return found
