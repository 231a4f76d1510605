"""Nested containers as flat, dotted names."""

import re
from argparse import Namespace
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from regions._base import InputError
from regions._io.readers import limits
from regions._io.readers.weights.parts import split_role

_TRAINING_STATE = re.compile(
    r"(\w*_)?optim(?!al|um|i[sz]ed)\w*|opt|(\w*_)?opt_?state\w*|\w*schedulers?\w*|\w*rng\w*|callbacks|loops"
    r"|(adam[wx]?|adamax|nadam|adagrad|adadelta|rmsprop|sgd)(_state|_\d+)?(:0)?|beta\d_power(:0)?"
    r"|exp_avg(_sq)?|momentum_buffer|grad_?scaler|(average|trailing)(Sq)?(Grad|Avg)(Sq)?",
    re.I,
)
# The fields of an optimizer in torch and in Optax, whatever it is called.
_OPTIMIZER_FIELDS = ({"state", "param_groups"}, {"count", "mu", "nu"})
_BIAS_LIST = re.compile(r"(\D*\.)?(biases|intercepts_?)|b|bs|bias", re.I)


def is_wanted(name: str, prefix: str | None) -> bool:
    """Whether a name leads to or lies under the prefix, and is not an optimizer's. Others need not be read."""
    prefix = prefix or ""
    return (name.startswith(prefix) or prefix.startswith(name)) and not _is_training_state(name, prefix)


def _is_training_state(name: str, prefix: str) -> bool:
    """What the prefix spells out is asked for, whatever it is called."""
    pieces = re.split("[./]", name)
    asked = len(re.split("[./]", prefix.rstrip("./"))) if prefix and name.startswith(prefix) else 0
    return not prefix.startswith(name) and any(map(_TRAINING_STATE.fullmatch, pieces[asked:]))


def flatten(contents: Any, prefix: str = "") -> dict[str, Any]:
    """Every array, number and string by its dotted name, in stored order, without any optimizer's state.

    Outside the prefix, only text is kept. Anything else there is left unread, as 0.
    """
    entries: dict[str, Any] = {}
    size = 0
    for visits, (name, value) in enumerate(_walk(contents, "", prefix, 0)):
        size += np.size(value)
        limits.check_weights(size)
        if visits > 100 * limits.LAYERS:  # shared references can make a small file describe a huge tree
            raise InputError(f"it holds more than {100 * limits.LAYERS:,} entries, which is the limit")
        if value is not None and entries.setdefault(name, value) is not value:
            raise InputError(f"two entries are both named {name}")
    return entries


def _walk(value: Any, name: str, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    limits.check_nesting(depth)
    if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
        value = value.tolist()
    if isinstance(value, Namespace):
        value = vars(value)
    if isinstance(value, list | tuple):
        value = _numbers(value, name) if _is_array(value, name) else dict(enumerate(value))
    if not isinstance(value, Mapping):
        yield name, _leaf(value, name) if name.startswith(prefix) or isinstance(value, str) else 0
        return
    yield name, None
    if any(set(value) == fields for fields in _OPTIMIZER_FIELDS):
        return
    for key, item in value.items():
        inner = f"{name}.{key}" if name else str(key)
        is_state = _is_training_state(inner if prefix else str(key), prefix)
        if isinstance(item, Namespace) or not is_state:
            yield from _walk(item, inner, prefix, depth + 1)


def _is_array(items: list[Any] | tuple[Any, ...], name: str) -> bool:
    """Whether nested lists are one array, and not one array for each layer."""
    innermost, rank = items, 1
    while innermost and isinstance(innermost[0], list | tuple):
        innermost, rank = innermost[0], rank + 1
        limits.check_nesting(rank)
    numeric = [isinstance(item, int | float | np.number) for item in innermost]
    if not any(numeric) or not (all(numeric) or split_role(name)):  # only weights must be all numbers
        return False
    if rank == 2 and len(items) > 1 and _BIAS_LIST.fullmatch(name):
        return False
    if rank == 2 and name.isdecimal():
        return len({len(row) for row in items if isinstance(row, list | tuple)}) == 1
    return rank <= 2 or name.endswith((".weight", ".kernel"))


def _numbers(items: Any, name: str) -> Any:
    try:
        array = np.array(items)
    except ValueError:
        raise InputError(f"the rows of {name or 'the list'} differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name or 'the list'} holds something that is not a number, such as null or text")
    return array


def _leaf(value: Any, name: str) -> Any:
    if hasattr(value, "detach"):  # a torch tensor
        limits.check_stored(value.shape)
        if value.is_quantized or value.is_complex() or value.is_meta:
            raise InputError(f"{name} is quantized, complex or without data")
        return value.detach().cpu().to_dense().double().numpy()
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray | int | float | str):
        return value
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if hasattr(value, "state_dict") or hasattr(value, "get_params"):
        raise InputError(
            f"{name} is a whole {type(value).__name__}: pass that object to regions.load by itself"
        )
    return None
