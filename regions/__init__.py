"""Exact linear regions of ReLU networks.

Names are imported on first use, so that ``import regions`` and ``regions --help`` stay instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from regions._api.enumeration import analyze as analyze
    from regions._api.enumeration import count as count
    from regions._api.enumeration import region_at as region_at
    from regions._api.extremes import compare as compare
    from regions._api.extremes import output_range as output_range
    from regions._api.local import around as around
    from regions._api.local import local_counts as local_counts
    from regions._api.local import occupied as occupied
    from regions._api.preimage import preimage as preimage
    from regions._api.robustness import robustness as robustness
    from regions._api.slopes import lipschitz as lipschitz
    from regions._api.slopes import monotonicity as monotonicity
    from regions._api.verify import verify as verify
    from regions._base.errors import IncompleteError as IncompleteError
    from regions._base.errors import RegionsError as RegionsError
    from regions._complex.cell import Region as Region
    from regions._complex.decision import decision as decision
    from regions._complex.distances import boundary_distances as boundary_distances
    from regions._complex.subdivision import Partition as Partition
    from regions._enumerate.estimate.interval import estimate as estimate
    from regions._io.readers import load as load
    from regions._io.store.reader import load_partition as load_partition
    from regions._io.writers.onnx import save_onnx as save_onnx
    from regions._model.domains import Box as Box
    from regions._model.domains import Polytope as Polytope
    from regions._model.domains import Slice as Slice
    from regions._model.network import Network as Network
    from regions._model.properties.property import Property as Property

__version__ = "0.1.0"

_HOMES = {
    "Box": "_domains",
    "IncompleteError": "_errors",
    "Network": "_network",
    "Partition": "_partition",
    "Polytope": "_domains",
    "Property": "_properties.property",
    "Region": "_region",
    "RegionsError": "_errors",
    "Slice": "_domains",
    "analyze": "_analyze",
    "around": "_local",
    "boundary_distances": "_distances",
    "compare": "_queries.extremes",
    "count": "_analyze",
    "decision": "_decision",
    "estimate": "_estimate.interval",
    "lipschitz": "_queries.slopes",
    "load": "_readers",
    "local_counts": "_local",
    "monotonicity": "_queries.slopes",
    "occupied": "_local",
    "output_range": "_queries.extremes",
    "preimage": "_queries.preimage",
    "region_at": "_analyze",
    "robustness": "_queries.robustness",
    "load_partition": "_store.reader",
    "save_onnx": "_writers.onnx",
    "verify": "_queries.verify",
}
_SUBMODULES = ("construct", "plot", "theory", "train")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"regions.{name}")
    if name in _HOMES:
        return getattr(import_module(f"regions.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'regions' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES])
