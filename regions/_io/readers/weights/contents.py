"""Sorting a file's entries into layers, activation names, input statistics and the rest."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from regions._base import InputError
from regions._io.readers.limits import check_layers
from regions._io.readers.options import Options, flag
from regions._io.readers.weights import activations
from regions._io.readers.weights.parts import OF_OUTPUTS, Part, group, make_part, natural

_LOGS = r"loss\w*|acc|accs|accuracy|history|metrics?|sizes?|dims?|shapes?|units|widths|classes|labels"
_SETTINGS = r"config|args|hparams|hyper_parameters"
_COUNTERS = r"epochs?|steps?|iter\w*|lr|learning|decay|seed|best|version|num"
_STATISTIC = re.compile(r"(?:.*\.)?(?:(?:x|in|input|obs)_?)?(mean|std)", re.I)
_ACTIVATION = re.compile(
    r"(?:(.*)\.)?(?:\w*_|hidden)?(?:activations?|act|nonlinearity|transfer(?=_?f))"
    r"(?:_[a-z]+|f(?:c?n|unc|unction)s?|\.name|\.type)?[._]?(\d*)",
    re.I,
)
_FINAL = re.compile(r"(.*\.)?(out|output|final|last)_?act(ivation)?(_?f(c?n|unc|unction))?_?", re.I)
_TYPE = re.compile(r"(.*\d)\.(?:type|kind|op)", re.I)


class Contents:
    """What a file of weights holds.

    Attributes:
        parts: the layers to use, in stored order or in the order that the user gave.
        statistics: the names of the input's "mean" and "std", if they are stored.
        hidden: each activation that the file names for all hidden layers.
        final: the activation after the last layer, if the file names one.
        listed: one activation for each layer, if the file has such a list.
        mentioned: where other text names an activation that is not piecewise linear.
        skipped: what was left out without a refusal.
    """

    def __init__(self, entries: dict[str, Any], options: Options) -> None:
        prefix = options.key_prefix or ""
        self._entries = {name: value for name, value in entries.items() if name.startswith(prefix)}
        if prefix and not self._entries:
            raise InputError(f"no name starts with {prefix!r}; the names are {listing(list(entries))}")
        self._layers, others = group(
            {name: x for name, x in self._entries.items() if _may_be_weights(name, x)}
        )
        check_layers(len(self._layers))
        self._read_activations({name: value for name, value in entries.items() if isinstance(value, str)})
        self.parts = [self._part(name) for name in options.layer_order or self._stored_order()]
        if not any(part.is_linear for part in self.parts):
            found = listing(list(self._entries))
            raise InputError(
                f"it holds no weight matrices under names such as W1 or fc1.weight; it has {found}"
            )
        self.statistics = _statistics(others)
        unused = [name for name in others if name not in self.statistics.values()]
        if not options.layer_order:
            self._check_all_used(unused)
            _check_one_network(self.parts)
        used = {part.name for part in self.parts}
        self.skipped = [*unused, *(name for name in self._layers if name not in used)]

    def _check_all_used(self, unused: list[str]) -> None:
        """Plain numbers and lists of whole numbers are settings, which only get a note."""
        arrays = {name: value for name in unused if isinstance(value := self._entries[name], np.ndarray)}
        if tensors := [
            name for name, array in arrays.items() if array.dtype.kind not in "iu" or array.ndim > 1
        ]:
            raise InputError(
                f"{listing(tensors)} would go unused. Choose what to read with {flag('key_prefix')}, or with "
                f"{flag('layer_order')} from the layers {listing(list(self._layers))}"
            )

    def _read_activations(self, strings: dict[str, str]) -> None:
        self.hidden: set[str] = set()
        self.final: str | None = None
        self._own: dict[str, str] = {}
        self.mentioned: str | None = None
        listed = {}
        for name, text in strings.items():
            if _FINAL.fullmatch(name):
                self.final = text
            elif found := _ACTIVATION.fullmatch(name):
                if found[2]:
                    listed[name] = text
                elif found[1] not in self._layers and not re.search(r"\d$", found[1] or ""):
                    self.hidden.add(text)
                elif name in self._entries:
                    self._own[found[1]] = text
            elif (found := _TYPE.fullmatch(name)) and found[1] not in self._layers and name in self._entries:
                self._own.setdefault(found[1], text)
            elif activations.plain(text) in activations.SMOOTH:
                self.mentioned = f"{name} is {text}"
        self.listed = [listed[name] for name in sorted(listed, key=natural)]

    def _stored_order(self) -> list[str]:
        names = list(dict.fromkeys([*self._layers, *self._own]))
        return sorted(names, key=natural) if len(names) > len(self._layers) else names

    def _part(self, name: str) -> Part:
        """The layer with this name, with this ending to its name, or with an array of this name."""
        matches = [name] if name in self._layers else self._layers_like(name)
        if len(matches) == 1:
            return make_part(matches[0], self._layers[matches[0]], self._entries, self._own.get(matches[0]))
        if (
            name in self._own
            or activations.is_activation(name)
            or activations.plain(name) in activations.SQUASHES
        ):
            return activations.step(self._own.get(name, name), name)
        raise InputError(f"{name!r} names no single layer; the layers are {listing(list(self._layers))}")

    def _layers_like(self, name: str) -> list[str]:
        return [
            layer
            for layer, roles in self._layers.items()
            if layer.endswith(f".{name}") or name in roles.values()
        ]


def _may_be_weights(name: str, value: Any) -> bool:
    """Anything but text, counters and logs. A layer may have one of their words in its name too."""
    if isinstance(value, str):
        return False
    words = f"{_LOGS}|{_SETTINGS}" + ("" if np.ndim(value) else f"|{_COUNTERS}")
    return (
        np.ndim(value) > 1
        or not re.search(rf"(?<![a-z])({words})(?![a-z])", name, re.I)
        or bool(re.search(r"(?<![a-z])(weight|bias|mean|var|std)$", name))
    )


def _statistics(names: list[str]) -> dict[str, str]:
    inputs = [
        name for name in names if not OF_OUTPUTS.search(name) and not re.search(r"(?<![a-z])out", name, re.I)
    ]
    found = [(match[1].lower(), name) for name in inputs if (match := _STATISTIC.fullmatch(name))]
    return dict(found) if sorted(role for role, _ in found) == ["mean", "std"] else {}


def _check_one_network(parts: list[Part]) -> None:
    """A model and its averaged or target copy may well chain, but are not one network."""
    owners = defaultdict(list)
    for part in parts:
        owner, _, rest = part.name.partition(".")
        if part.is_linear:
            owners[re.sub(r"\d+", "", owner)].append((rest, part.arrays["weight"].shape))
    first_with: dict[tuple[Any, ...], str] = {}
    for owner, layers in owners.items():
        if (
            len(layers) > 1
            and layers[0][0]
            and (first := first_with.setdefault(tuple(layers), owner)) != owner
        ):
            raise InputError(
                f"{first} and {owner} look like two copies of a network: pick one with {flag('key_prefix')}"
            )


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:20]) + (f" and {len(names) - 20:,} more" if len(names) > 20 else "") or "nothing"
