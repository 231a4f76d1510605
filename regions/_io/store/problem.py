"""The network and the domain of a saved partition, as named arrays that keep every bit."""

import io
import json
import re
from dataclasses import asdict
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regions._base import InputError
from regions._io.store.manifest import DOMAIN, NETWORK, Manifest, checked_bytes, damage_to, write_durably
from regions._model import (
    Box,
    Convolution,
    Dense,
    Domain,
    Head,
    HeadOutput,
    LinearMap,
    ModelFile,
    Network,
    Polytope,
    Problem,
    Slice,
    Sparse,
    Stage,
)

Arrays = dict[str, NDArray[Any]]


def write_problem(folder: Path, problem: Problem) -> Manifest:
    """Returns the manifest of a run that has not begun."""
    network, domain = problem.network, problem.domain
    labels = {
        "input_shape": network.input_shape,
        "names": np.array([stage.name for stage in network._stages], dtype=str),
        "notes": np.array(network.notes, dtype=str),
        "classes": None if network.classes is None else np.array(network.classes, dtype=str),
        "head": None if network._head is None else json.dumps(asdict(network._head), default=str),
        "model_file": network._file,
    }
    anchors = {"anchors": domain.anchors if isinstance(domain, Slice) else None}
    return Manifest(
        str(domain),
        _write(folder / NETWORK, _network_arrays(network) | _present(labels)),
        _write(folder / DOMAIN, _domain_arrays(domain) | _present(anchors)),
    )


def read_network(folder: Path, manifest: Manifest) -> Network:
    with damage_to(folder / NETWORK):
        arrays = _read(folder / NETWORK, manifest.network_sha256)
        stages = [_stage(arrays, f"stage{k}", name) for k, name in enumerate(arrays["names"].tolist(), 1)]
        classes = arrays["classes"].tolist() if "classes" in arrays else None
        network = Network._from_stages(
            stages, arrays["input_shape"].tolist(), arrays["notes"].tolist(), classes, _head(arrays)
        )
        network._file = ModelFile(*arrays["model_file"].tolist()) if "model_file" in arrays else None
        return network


def _head(arrays: Arrays) -> Head | None:
    if "head" not in arrays:  # then only a note can tell, and not which outputs the head applies to
        named = re.search(r"^The final (\S+) was left off", "\n".join(arrays["notes"].tolist()), re.MULTILINE)
        return Head(named[1], None) if named else None
    stored = json.loads(arrays["head"].item())
    outputs = stored["outputs"] and tuple(
        HeadOutput(o["function"], o["logit"], tuple(o["group"]), Fraction(o["scale"]), Fraction(o["offset"]))
        for o in stored["outputs"]
    )
    return Head(stored["name"], outputs)


def read_domain(folder: Path, manifest: Manifest) -> Domain:
    with damage_to(folder / DOMAIN):
        arrays = _read(folder / DOMAIN, manifest.domain_sha256)
        inner = Polytope(arrays["A"], arrays["b"]) if "A" in arrays else Box(arrays["lower"], arrays["upper"])
        if "origin" not in arrays:
            return inner
        plane = Slice(arrays["origin"], arrays["directions"], inner)
        object.__setattr__(plane, "anchors", arrays.get("anchors"))
        return plane


def require_same(folder: Path, manifest: Manifest, problem: Problem) -> None:
    """Names and notes may differ; no number may."""
    if not _equal(_network_arrays(read_network(folder, manifest)), _network_arrays(problem.network)):
        raise InputError(f"cannot resume {folder}: it was made with a different network")
    if not _equal(_domain_arrays(read_domain(folder, manifest)), _domain_arrays(problem.domain)):
        other = "" if manifest.domain == str(problem.domain) else f", not {problem.domain}"
        raise InputError(
            f"cannot resume {folder}: it was made on a different domain, {manifest.domain}{other}"
        )


def _network_arrays(network: Network) -> Arrays:
    arrays: dict[str, Any] = {}
    for number, stage in enumerate(network._stages, start=1):
        parts = {"bias": stage.bias, "slopes": stage.slopes, "pools": stage.pools}
        parts["sources"] = np.array([source for source, _ in stage.sources], dtype=np.int64)
        for index, (_, linear) in enumerate(stage.sources):
            parts |= {f"matrix{index}{suffix}": array for suffix, array in linear.arrays().items()}
        arrays |= {f"stage{number}.{name}": part for name, part in parts.items()}
    return _present(arrays)


def _stage(arrays: Arrays, prefix: str, name: str) -> Stage:
    sources = enumerate(arrays[f"{prefix}.sources"].tolist())
    return Stage(
        tuple((source, _map(arrays, f"{prefix}.matrix{index}")) for index, source in sources),
        arrays[f"{prefix}.bias"],
        arrays.get(f"{prefix}.slopes"),
        arrays.get(f"{prefix}.pools"),
        name,
    )


def _map(arrays: Arrays, name: str) -> LinearMap:
    if name in arrays:
        return Dense(arrays[name])
    return Convolution.stored(arrays, name) if f"{name}.kernel" in arrays else Sparse.stored(arrays, name)


def _domain_arrays(domain: Domain) -> Arrays:
    if isinstance(domain, Slice):
        return {"origin": domain.origin, "directions": domain.directions} | _domain_arrays(domain.domain)
    if isinstance(domain, Box):
        return {"lower": domain.lower, "upper": domain.upper}
    return {"A": domain.A, "b": domain.b}


def _present(values: dict[str, Any]) -> Arrays:
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


def _equal(first: Arrays, second: Arrays) -> bool:
    return first.keys() == second.keys() and all(np.array_equal(first[name], second[name]) for name in first)


def _write(path: Path, arrays: dict[str, Any]) -> str:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return write_durably(path, buffer.getvalue())


def _read(path: Path, sha256: str) -> Arrays:
    return dict(np.load(io.BytesIO(checked_bytes(path, sha256)), allow_pickle=False))
