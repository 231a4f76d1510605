"""The order and layout in which layers chain."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

from regions._base import InputError
from regions._io.readers.options import flag
from regions._io.readers.weights.parts import Part, natural

_FIRST = re.compile(r"(?<![a-z])(in|inp|input|stem|embed|first)(?![a-z])", re.I)
_LAST = re.compile(r"(?<![a-z])(out|output|head|classifier|final|last|logits|readout)(?![a-z])", re.I)
_COUNTED_BY_CLASS = re.compile("batch_normalization|p_re_lu")  # by Keras, whose numbers pair nothing up
_MOST_STEPS = 20_000
_SPELLED = {"out_in": "W @ x (out_in)", "in_out": "X @ W (in_out)"}


def arrange(
    parts: list[Part], likeliest: list[list[str]], given: bool, stored: bool
) -> tuple[list[Part], str]:
    """The one chain and layout that fit, from the first group of layouts in which any does.

    The order of ``parts`` is binding if it was ``given``, and is tried first if it is as ``stored``.
    """
    searches = [(True, False)] if given else [(True, True), (False, True), (True, False), (False, False)]
    for layouts, (as_listed, by_names) in product(likeliest, searches):
        if as_listed and not given and not (stored and _keeps_numbering(parts)):
            continue
        readings = [
            (chain, layout)
            for layout in layouts
            for chain in islice(_chains([parts] if as_listed else _series(parts), layout, by_names, given), 2)
        ]
        if len(readings) == 1 and not as_listed and (rival := _rival(parts, *readings[0], stored)):
            readings.append((rival, readings[0][1]))
        if len(readings) == 1:
            return readings[0]
        if readings:
            raise _ambiguous(*readings[:2])
    shapes = ", ".join(f"{part.name} {part.arrays['weight'].shape}" for part in parts[:40] if part.is_linear)
    raise InputError(
        f"the layers do not form one chain{_first_break(parts, likeliest[0])}. Their shapes are {shapes}. "
        f"Choose and order them with {flag('layer_order')} or {flag('key_prefix')}. "
        "Skips and branches need the live model or an ONNX file"
    )


def _rival(parts: list[Part], chain: list[Part], layout: str, stored: bool) -> list[Part] | None:
    """Another place for a batch norm or PReLU, where its number may count its own kind and not the layers."""
    linear = [part for part in chain if part.is_linear]
    if stored and _keeps_numbering(parts) and parts != chain and linear == [x for x in parts if x.is_linear]:
        for listed in _chains([parts], layout, False, False):
            return listed
    numbered = [run for run in _series(chain) if not run[0].is_linear]
    if any(len(run) < len(linear) - 1 and _counts_itself(run) for run in numbered):
        return next(
            (other for other in _chains([linear, *numbered], layout, False, False) if other != chain), None
        )
    return None


def _counts_itself(run: list[Part]) -> bool:
    """As bn1 and bn2 may, but not bn2 alone or blocks.1.bn."""
    numbers = [int(found[0]) for part in run if (found := re.search(r"\d{1,9}$", part.name))]
    return len(numbers) == len(run) and numbers[0] <= 1 and numbers[-1] - numbers[0] == len(run) - 1


def _ambiguous(one: tuple[list[Part], str], other: tuple[list[Part], str]) -> InputError:
    if one[1] != other[1]:
        return InputError(
            f"the matrices fit both {' and '.join(_SPELLED.values())}: say which with {flag('layout')}"
        )
    first, second = (",".join(part.name for part in chain) for chain, _ in (one, other))
    return InputError(
        f"the layers fit in the order {first} and also {second}: say which with {flag('layer_order')}"
    )


def _first_break(parts: list[Part], layouts: Sequence[str]) -> str:
    reach = max(
        next((end for end, part in enumerate(parts) if not _fits(parts[:end], part, layout)), len(parts))
        for layout in layouts
    )
    return f": as listed, layer {parts[reach].name} does not fit" if reach < len(parts) else ""


def _series(parts: list[Part]) -> list[list[Part]]:
    """Parts whose names differ only in numbers, such as fc1 and fc2, go in the order of those numbers."""
    series: dict[str, list[Part]] = {}
    for part in sorted(parts, key=lambda part: natural(part.name)):
        series.setdefault(re.sub(r"_?\d+", "", part.name), []).append(part)
    return list(series.values())


def _keeps_numbering(parts: list[Part]) -> bool:
    position = {part: index for index, part in enumerate(parts)}
    return all(run == sorted(run, key=position.__getitem__) for run in _series(parts))


def _chains(series: list[list[Part]], layout: str, by_names: bool, given: bool) -> Iterator[list[Part]]:
    """Every way to interleave the series so that the shapes fit."""
    linear = [part for run in series for part in run if part.is_linear]
    pending: list[tuple[list[Part], list[int]]] = [([], [0] * len(series))]
    for _ in range(_MOST_STEPS // len(series) + sum(map(len, series)) + 1):
        if not pending:
            return
        chain, taken = pending.pop()
        if len(chain) == sum(map(len, series)):
            yield chain
        for index, run in enumerate(series):
            part = run[taken[index]] if taken[index] < len(run) else None
            if part is None or not _fits(chain, part, layout) or (not given and _repeats(chain, part)):
                continue
            if not by_names or _suits_name(chain, part, linear):
                pending.append(([*chain, part], [*taken[:index], taken[index] + 1, *taken[index + 1 :]]))
    if pending:
        raise InputError(f"names and shapes leave too many orders to try: give {flag('layer_order')}")


def _fits(chain: list[Part], part: Part, layout: str) -> bool:
    previous = next((earlier for earlier in reversed(chain) if earlier.is_linear), None)
    width = None if previous is None else len(previous.weight(layout))
    if not part.is_linear:
        return width is None or _spans(part, width)
    fan_out, fan_in = part.weight(layout).shape[:2]
    if "bias" in part.arrays and part.arrays["bias"].size != fan_out:
        return False
    if previous is None or width is None:
        return all(_spans(earlier, fan_in) for earlier in chain)
    if previous.kind == part.kind:
        return fan_in == width
    return part.kind == "dense" and fan_in % width == 0


def _spans(part: Part, width: int) -> bool:
    """A PReLU may have one slope for all units."""
    return all(array.size in (width, 1 if part.kind == "PReLU" else width) for array in part.arrays.values())


def _repeats(chain: list[Part], part: Part) -> bool:
    """Two batch norms in a row mean that they were declared together, not that they run together."""
    return part.kind in ("batch norm", "PReLU") and bool(chain) and chain[-1].kind == part.kind


def _suits_name(chain: list[Part], part: Part, linear: list[Part]) -> bool:
    """Whether "input" comes first, "head" last, and "bn2" after "fc2"."""
    before = [earlier for earlier in chain if earlier.is_linear]
    if part.is_linear:
        early, late = _FIRST.search(part.name), _LAST.search(part.name)
        return not (early and before) and not (late and len(before) < len(linear) - 1)
    numbers = [] if _COUNTED_BY_CLASS.search(part.name) else re.findall(r"\d+", part.name)
    partners = [other for other in linear if numbers and re.findall(r"\d+", other.name) == numbers]
    return len(partners) != 1 or before[-1:] == partners
