"""Every region, as JSON or CSV."""

import csv
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from regions._base.arrays import Floats
from regions._base.errors import InputError
from regions._complex.geometry import RegionBatch
from regions._complex.subdivision import Partition
from regions._model.provenance import provenance
from regions._parallel.deadline import checkpoint


def require_finite(*columns: Floats) -> None:
    if not all(np.isfinite(column).all() for column in columns):
        raise InputError("a region has numbers beyond the range of floats; Region.exact() can give them")


def finite_blocks(part: Partition) -> Iterator[RegionBatch]:
    for block in part._blocks():
        require_finite(block.inequalities.A, block.inequalities.b, block.maps, block.columns.points)
        yield block


def pattern_texts(block: RegionBatch) -> list[str]:
    return [digits.tobytes().decode() for digits in block.patterns + ord("0")]


def _records(part: Partition) -> Iterator[dict[str, Any]]:
    for block in finite_blocks(part):
        A, b, units, offsets = block.inequalities
        for index, pattern in enumerate(pattern_texts(block)):
            checkpoint()
            rows = slice(offsets[index], offsets[index + 1])
            yield {
                "pattern": pattern,
                "point": block.columns.points[index].tolist(),
                "A": A[rows].tolist(),
                "b": b[rows].tolist(),
                "units": units[rows].tolist(),
                "weight": block.maps[index, :, :-1].tolist(),
                "bias": block.maps[index, :, -1].tolist(),
            }


def write_json(part: Partition, path: Path) -> None:
    head = {
        "count": len(part),
        "complete": part.complete,
        "domain": str(part.domain),
        "widths": part.network.widths,
        **provenance(part.network),
    }
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.write(json.dumps(head).removesuffix("}") + ', "regions": [')
        for index, record in enumerate(_records(part)):
            stream.write(f"{',' * (index > 0)}\n{json.dumps(record)}")
        stream.write("\n]}\n")


def write_csv(part: Partition, path: Path) -> None:
    """Arrays are JSON in their cells. That goes for the pattern too, or spreadsheets would read it as a number,
    and for the first row's provenance, where they could read a file's name as a formula.
    """
    arrays = ["pattern", "point", "A", "b", "units", "weight", "bias", "provenance"]
    with path.open("w", encoding="utf-8", newline="") as stream:
        table = csv.writer(stream)
        table.writerow(["region", "complete", *arrays])
        for index, record in enumerate(_records(part)):
            record["pattern"] = [*map(int, record["pattern"])]
            record["provenance"] = {} if index else provenance(part.network)
            table.writerow(
                [index, part.complete, *(json.dumps(record[name], separators=(",", ":")) for name in arrays)]
            )
