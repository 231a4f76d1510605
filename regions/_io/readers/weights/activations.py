"""Activations by name, and where they go in a chain."""

import re
from collections.abc import Callable
from itertools import pairwise

from regions._base import InputError
from regions._io.readers.lowering import gates, heads
from regions._io.readers.lowering.tensor import Tensor
from regions._io.readers.options import flag
from regions._io.readers.weights.parts import Part

IDENTITIES = ("", "linear", "identity", "none", "purelin", "dropout", "flatten")
SQUASHES = {
    **dict.fromkeys(("sigmoid", "logistic", "logsig"), "sigmoid"),
    **dict.fromkeys(("tanh", "tansig"), "tanh"),
    "softmax": "softmax",
    "logsoftmax": "log-softmax",
}
SMOOTH = ("tanh", "tansig", "sigmoid", "logsig", "gelu", "elu", "selu", "silu", "swish", "mish", "softplus")
Gap = Callable[
    [Part, Part], bool | None
]  # whether an activation lies between two neighbours, if that is known
_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": gates.rectify,
    "poslin": gates.rectify,
    "abs": lambda x: gates.rectify(x, -1.0),
    "relu6": lambda x: gates.clip(x, 0.0, 6.0),
    "hardtanh": lambda x: gates.clip(x, -1.0, 1.0),
    "satlins": lambda x: gates.clip(x, -1.0, 1.0),
    "satlin": lambda x: gates.clip(x, 0.0, 1.0),
} | dict.fromkeys(IDENTITIES, lambda x: x)


def plain(name: str) -> str:
    """A name without its spelling: ``nn.Leaky_ReLU(0.1)`` gives ``leakyrelu``."""
    return re.sub(r"[\W_]", "", re.split("[:(]", name.lower())[0].rpartition(".")[2]) or name.strip()


def is_activation(name: str) -> bool:
    return plain(name) in (*_FUNCTIONS, "leakyrelu")


def activate(x: Tensor, name: str) -> Tensor:
    setting = re.sub(r"^[^:(]*[:(]?|\)$", "", name)
    if plain(name) in SQUASHES:
        return heads.squash(x, SQUASHES[plain(name)], 1)
    if plain(name) == "leakyrelu":
        try:
            slope = float(setting.removeprefix("negative_slope="))
        except ValueError:
            raise InputError(f"give its slope, as in leaky_relu:0.1, with {flag('activation')}") from None
        return gates.rectify(x, slope)
    if plain(name) not in _FUNCTIONS or setting:
        raise InputError(
            "this is not a supported piecewise-linear activation; "
            "relu, leaky_relu:SLOPE, abs, relu6, hardtanh and linear are"
        )
    return _FUNCTIONS[plain(name)](x)


def step(activation: str, name: str | None = None) -> Part:
    return Part(name or activation, "activation", activation=activation)


def with_activations(chain: list[Part], name: str, gap: Gap | None) -> list[Part]:
    """Put the activation between each two linear layers that have no PReLU between them.

    It goes after any batch norm, unless the numbering of a torch ``Sequential`` shows a gap elsewhere.
    """
    gaps = [(gap or _gap)(*pair) for pair in pairwise(chain)]
    # Numbers without any gap are those of a ModuleList, whose activations are in the code.
    sequentials = {part.parent for part, found in zip(chain, gaps, strict=False) if found}
    linear = [index for index, part in enumerate(chain) if part.is_linear]
    after = set()
    for start, end in pairwise(linear):
        if any(part.kind == "PReLU" for part in chain[start:end]):
            continue
        if True in gaps[start:end]:
            after.add(gaps.index(True, start))
        elif None in gaps[start:end] or chain[start].parent not in sequentials:
            after.add(end - 1)
    return [item for index, part in enumerate(chain) for item in (part, step(name))[: 1 + (index in after)]]


def _gap(one: Part, other: Part) -> bool | None:
    """Whether a layer without weights lies between two numbered ones; None if the names do not tell."""
    first, second = one.index, other.index
    if one.parent != other.parent or first is None or second is None:
        return None
    return second > first + 1 if second > first else None
