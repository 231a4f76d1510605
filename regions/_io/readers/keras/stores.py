"""Where each kind of Keras model keeps a layer's weights."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Protocol

from regions._base import Floats, InputError, real_array
from regions._io.readers import hdf5
from regions._io.readers.limits import check_nesting

MODELS = ("Sequential", "Functional", "Model")
LAYER_FOLDERS = ("layers", "_layer_checkpoint_dependencies")  # the second up to Keras 2.13


class Store(Protocol):
    def weights(self) -> list[Any]:
        """A layer's own arrays, in Keras's order."""

    def children(self, layers: list[dict[str, Any]]) -> list["Store"]:
        """A model's store for each of these layer configurations."""


def layers_of(model: dict[str, Any]) -> list[dict[str, Any]]:
    return model["config"] if isinstance(model["config"], list) else model["config"]["layers"]


def model_arrays(file: Any) -> dict[str, Any]:
    """The arrays in a .weights.h5 file, without those of training."""
    training = re.compile(r"_?(optimizer|\w*metrics?|\w*loss\w*)[/\\]")
    arrays = hdf5.datasets(file, lambda name: not training.match(name))
    return {name.replace("\\", "/"): array for name, array in arrays.items()}  # as Keras 2 wrote on Windows


def in_keras_order(group: Any) -> dict[str, Any]:
    """The arrays of an .h5 file, by "layer/weight name"."""
    arrays = hdf5.datasets(group)
    names = [
        f"{layer}/{hdf5.text(weight)}"
        for layer in map(hdf5.text, group.attrs["layer_names"])
        for weight in group[layer].attrs["weight_names"]
    ]
    return {name: arrays[name] for name in names}


def checked_weights(store: Store) -> list[Floats]:
    return [real_array(array, "its weights") for array in store.weights()]


@dataclass(frozen=True)
class LiveStore:
    owner: Any
    name: str | None = None

    def _layer(self) -> Any:
        return (
            self.owner
            if self.name is None
            else next((x for x in self.owner.layers if x.name == self.name), None)
        )

    def weights(self) -> list[Any]:
        return [] if self._layer() is None else self._layer().get_weights()

    def children(self, layers: list[dict[str, Any]]) -> list[Store]:
        return [LiveStore(self._layer(), layer["config"].get("name", "")) for layer in layers]


@dataclass(frozen=True)
class ArchiveStore:
    """A .keras file names each layer by its class and a counter, whatever the layer's own name."""

    arrays: dict[str, Any]
    folders: dict[tuple[str, str], str]  # by the folder of the model and the name of the layer
    path: str = ""

    @classmethod
    def of(cls, model: dict[str, Any], file: Any) -> "ArchiveStore":
        finder = _FolderFinder([path.replace("\\", "/") for path in hdf5.paths(file)])
        finder.visit(model, "", 0)
        return cls(model_arrays(file), finder.folders)

    def weights(self) -> list[Any]:
        for folder in (f"{self.path}{inner}vars/" for inner in ("", "cell/", "layer/")):
            if count := sum(name.startswith(folder) for name in self.arrays):
                return [self.arrays[f"{folder}{index}"] for index in range(count)]
        return []

    def children(self, layers: list[dict[str, Any]]) -> list[Store]:
        paths = [self.folders.get((self.path, layer["config"].get("name")), "missing/") for layer in layers]
        return [ArchiveStore(self.arrays, self.folders, path) for path in paths]


class _FolderFinder:
    """Versions of Keras count differently, but all keep the order, and save a shared layer where it is first met."""

    def __init__(self, paths: list[str]) -> None:
        self.folders: dict[tuple[str, str], str] = {}
        self._paths = paths
        self._met: dict[tuple[str, str], list[str]] = defaultdict(list)

    def visit(self, model: dict[str, Any], path: str, depth: int) -> None:
        check_nesting(depth)
        layers = layers_of(model) if model["class_name"] in MODELS else []
        counts = Counter(_snake_case(layer["class_name"]) for layer in layers)
        free = {kind: self._of_kind(path, kind, count) for kind, count in counts.items()}
        shared = {kind for kind in counts if len(free[kind]) < counts[kind]}
        for layer in layers:
            kind, name = _snake_case(layer["class_name"]), layer["config"].get("name")
            met = self._met[kind, name]
            if kind in shared and len(met) == 1:
                self.folders[path, name] = met[0]
            elif free[kind]:
                met.append(self.folders.setdefault((path, name), free[kind].pop(0)))
                self.visit(layer, met[-1], depth + 1)
        if unclaimed := [folder for kind in shared for folder in free[kind]]:
            raise InputError(
                f"it does not say which of the layers of one name has the weights in {unclaimed[0]}"
            )

    def _of_kind(self, path: str, kind: str, count: int) -> list[str]:
        pattern = re.compile(
            rf"{re.escape(path)}({'|'.join(LAYER_FOLDERS)})/{re.escape(kind)}(?:_(\d+))?(?=/|$)"
        )
        found = {f"{match[0]}/": match for name in self._paths if (match := pattern.match(name))}
        if any(match[1] == LAYER_FOLDERS[0] and int(match[2] or 0) >= count for match in found.values()):
            raise InputError(
                f"its weights count more {kind} layers than it lists, as when a Sequential uses one layer twice: "
                "pass the live model to regions.load"
            )
        return sorted(found, key=lambda folder: int(found[folder][2] or 0))


@dataclass(frozen=True)
class LegacyStore:
    """An .h5 model has a group for each top-level layer. Inside a nested model, only the names tell."""

    arrays: dict[str, Any]  # by "layer/weight name", in Keras's order
    depth: int = 0

    def weights(self) -> list[Any]:
        return list(self.arrays.values())

    def children(self, layers: list[dict[str, Any]]) -> list[Store]:
        names = [layer["config"].get("name", "") for layer in layers]
        models = {name for name, layer in zip(names, layers, strict=True) if layer["class_name"] in MODELS}
        return [
            LegacyStore({key: self.arrays[key] for key in self._keys(name, names, models)}, self.depth + 1)
            for name in names
        ]

    def _keys(self, name: str, names: list[str], models: set[str]) -> list[str]:
        if self.depth == 0:
            return [key for key in self.arrays if key.startswith(f"{name}/")]
        scopes = {key: set(key.split("/")[1:-1]) for key in self.arrays}
        if name in models:  # whose own name need not be a scope
            return [key for key in scopes if name in scopes[key] or not scopes[key] & models]
        if own := [key for key in scopes if name in scopes[key]]:
            return own
        # TensorFlow 1 adds a counter to the scope of a layer that it has built before.
        counted = re.compile(rf"{re.escape(name)}_\d+")
        return [key for key in scopes if any(map(counted.fullmatch, scopes[key] - {*names}))]


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name).lower()
