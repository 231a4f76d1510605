"""Checks on the sizes and rates that users pass to the theory, the constructions and the trainer."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from regions._base.errors import InputError

MAX_ENTRIES = 50_000_000  # 400 MB of float64
MAX_LAYERS = 10_000


def whole_number(value: Any, what: str, least: int = 1) -> int:
    """``value`` as a Python int, which cannot overflow as NumPy's integers do."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def positive_number(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{what} must be a positive, finite number, not {value!r}")
    return float(value)


def non_negative(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{what} must be a finite number that is not negative, not {value!r}")
    return float(value)


def layer_widths(widths: Any, *, allow_empty: bool = False) -> list[int]:
    if not isinstance(widths, Iterable):
        raise InputError(f"widths must be a list with one number for each hidden layer, not {widths!r}")
    checked = [whole_number(width, "a layer's width") for width in widths]
    if not checked and not allow_empty:
        raise InputError("widths must list at least one hidden layer")
    return checked


def check_room(entries: int, what: str) -> None:
    """Refuse, before allocating them, arrays that are too large to hold."""
    if entries > MAX_ENTRIES:
        raise InputError(f"{what} would hold more than {MAX_ENTRIES:,} numbers; ask for a smaller one")


def check_depth(layers: int) -> None:
    if layers > MAX_LAYERS:
        raise InputError(f"the network would have more than {MAX_LAYERS:,} layers; ask for a smaller one")


def check_network_size(sizes: Sequence[int]) -> None:
    """``sizes`` are those of the input, the hidden layers and the output."""
    check_depth(len(sizes) - 2)
    check_room(sum((fan_in + 1) * width for fan_in, width in pairwise(sizes)), "the network")


def wide_enough(input_dim: int, widths: Sequence[int], factor: int, bound: str) -> tuple[int, list[int]]:
    dim, widths = whole_number(input_dim, "input_dim"), layer_widths(widths)
    if min(widths) < factor * dim:
        raise InputError(
            f"{bound} needs at least {factor * dim} units a layer for {dim} inputs, not {min(widths)}"
        )
    return dim, widths


def norm_order(norm: object) -> float:
    orders = {"1": 1, "2": 2, "inf": math.inf}
    if (name := str(norm).lower().removesuffix(".0")) not in orders:
        raise InputError(f'the norm must be 1, 2 or "inf", not {norm!r}')
    return orders[name]
