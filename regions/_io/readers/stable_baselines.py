"""Stable-Baselines3 archives, as the deterministic policy. Their pickled settings are never unpickled."""

import base64
import io
import json
import pickletools
import re
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from regions._base import Floats, InputError
from regions._io.readers import weights
from regions._io.readers.formats import parsing
from regions._io.readers.lowering import gates, heads, layers
from regions._io.readers.lowering.graph import NetworkBuilder
from regions._io.readers.lowering.tensor import Tensor, Value, constant
from regions._io.readers.options import Options, flag
from regions._io.readers.torch.checkpoint import contents
from regions._io.readers.weights.activations import activate
from regions._io.readers.weights.parts import natural
from regions._model import Network


@dataclass(frozen=True)
class _Family:
    name: str
    modules: tuple[str, ...]  # that the policy runs, in order
    activation: str = "ReLU"  # by default
    squashes: bool = False


_ACTOR_CRITIC = _Family(
    "PPO or A2C", ("mlp_extractor.shared_net.", "mlp_extractor.policy_net.", "action_net."), "Tanh"
)
_SAC = _Family("SAC", ("actor.latent_pi.", "actor.mu."), squashes=True)
# By a module that the families before it lack.
_FAMILIES = {
    "action_net.": _ACTOR_CRITIC,
    "q_net.q_net.": _Family("DQN", ("q_net.q_net.",)),
    "actor.log_std": _SAC,
    "actor.mu.": _Family("TD3 or DDPG", ("actor.mu.",), squashes=True),
}
_KNOWN_POLICIES = re.compile(
    r"stable_baselines3\.\w+\.policies|sb3_contrib\.(tqc|common\.maskable)\.policies"
)
_ACTIVATIONS = {"LeakyReLU": "leaky_relu:0.01"} | {
    name: name for name in ("ReLU", "ReLU6", "Hardtanh", "Identity")
}
_PICK = f"{flag('key_prefix')} or {flag('layer_order')} reads a part of it as plain weights"


def read(path: Path, options: Options) -> Network:
    with parsing("a Stable-Baselines3 archive"), zipfile.ZipFile(path) as archive:
        data = json.loads(archive.read("data"))
        state = contents(io.BytesIO(archive.read("policy.pth")), options.trust)
        family = next((kind for start, kind in _FAMILIES.items() if _under(state, start)), None)
        settings = data.get("policy_kwargs") or {}
        activation = settings.get("activation_fn", family.activation if family else "unknown")
        if options.key_prefix or options.layer_order:
            part = weights.convert(state, replace(options, activation=_activation(activation, options)))
            return part._noted(
                "This is a part of the policy, without any tanh, scaling or clipping of actions."
            )
        options.allow("a Stable-Baselines3 policy", "activation")
        module = data.get("policy_class", {}).get("__module__")
        if family is None or (module and not _KNOWN_POLICIES.fullmatch(module)):
            raise InputError(f"its policy is not that of DQN, TD3, DDPG, SAC, PPO or A2C. {_PICK}")
        _check_flat_features(state, settings)
        x = _layers(state, family, activation, options)
        return heads.network(x.graph, [_action(x, family, data, settings)])


def _under(state: dict[str, Any], start: str) -> list[str]:
    return sorted((name for name in state if name.startswith(start)), key=natural)


def _check_flat_features(state: dict[str, Any], settings: dict[str, Any]) -> None:
    extractor = settings.get(
        "features_extractor_class", "stable_baselines3.common.torch_layers.FlattenExtractor"
    )
    is_flat = re.search(r"stable_baselines3\.common\.torch_layers\.(Flatten|Combined)Extractor", extractor)
    if not is_flat or any("features_extractor." in name for name in state):
        raise InputError(
            f"the code of its features extractor is not in the file: export the policy to ONNX. {_PICK}"
        )


def _activation(stored: str, options: Options) -> str:
    """The file names a class of torch's, or a function whose code is only in a pickle."""
    found = re.fullmatch(r"(?:<class 'torch\.nn\.[\w.]+\.)?([A-Z]\w+)(?:'>)?", stored)
    if not found and options.activation is None:
        raise InputError(f"its activation is {stored}: say what that is with {flag('activation')}")
    if found and found[1] not in _ACTIVATIONS:
        raise InputError(
            f"its hidden layers use {found[1]}, which is not a supported piecewise-linear activation. "
            "Train it with policy_kwargs=dict(activation_fn=torch.nn.ReLU)"
        )
    return options.activation or _ACTIVATIONS[found[1] if found else ""]


def _layers(state: dict[str, Any], family: _Family, activation: str, options: Options) -> Tensor:
    names = [name for module in family.modules for name in _under(state, module)]
    chain = list(dict.fromkeys(name.rpartition(".")[0] for name in names))
    hidden = _activation(activation, options) if chain[1:] else "linear"
    if odd := [layer for layer in chain if np.ndim(state.get(f"{layer}.weight", 0)) != 2]:
        raise InputError(f"{odd[0]} is not a dense layer. {_PICK}")
    x = Tensor.input(NetworkBuilder(state[f"{chain[0]}.weight"].shape[1:]))
    x.graph.note(
        f"Read as the deterministic policy of {family.name}: {', '.join(chain)}, with {hidden} between."
    )
    x.graph.note(
        "The input is the observation that the policy gets. Wrappers such as VecNormalize are not in the "
        "archive: if training used one, inputs are in its units."
    )
    for layer in chain:
        with x.graph.at(f"layer {layer}"):
            bias = state.get(f"{layer}.bias")
            x = layers.dense(
                x, constant(state[f"{layer}.weight"]).T, None if bias is None else constant(bias)
            )
            x = x if layer == chain[-1] else activate(x, hidden)
    return x


def _action(x: Tensor, family: _Family, data: dict[str, Any], settings: dict[str, Any]) -> Value:
    observations, space = data.get("observation_space", {}), data.get("action_space", {})
    if "low" not in observations or (
        observations.get("dtype") == "uint8" and settings.get("normalize_images", True)
    ):
        x.graph.note(
            "Observations are flattened as the policy does it: discrete ones are one-hot, a dict's are joined "
            "in its space's order, and images are already divided by 255."
        )
    if "low" not in space:
        if family.squashes or (family is _ACTOR_CRITIC and not space):
            raise InputError(f"it does not record the bounds of its actions. {_PICK}")
        scores = "logits" if family is _ACTOR_CRITIC else "Q-values"
        x.graph.note(f"The outputs are the {scores} from which the policy picks its action.")
        return x
    with x.graph.at("the action's bounds"):
        low, high = (_bound(space, side, x) for side in ("low", "high"))
        if not (family.squashes or settings.get("squash_output")):
            x.graph.note("The last layer clips the action to its bounds, as predict does.")
            return _clipped(x, low, high)
        if family is _SAC and data.get("use_sde") and (limit := settings.get("clip_mean", 2.0)) > 0:
            x = gates.clip(x, -limit, limit)
        return (heads.squash(x, "tanh") + 1.0) * ((high - low) / 2) + low


def _clipped(x: Tensor, low: Floats, high: Floats) -> Value:
    """Environments write the largest float32 for an action without bounds."""
    largest = np.finfo(np.float32).max
    return gates.clip(x, np.where(low <= -largest, -np.inf, low), np.where(high >= largest, np.inf, high))


def _bound(space: dict[str, Any], side: str, x: Tensor) -> Floats:
    """The printed bounds may have lost digits. The exact ones are the bytes after their name in the pickle."""
    dtype = np.dtype(space.get("dtype", "float32"))
    if not space.get(":serialized:"):
        x.graph.note("The action's bounds are as the archive prints them.")
        return np.array(re.findall(r"[^\s\[\],]+", str(space[side])), dtype=dtype).astype(float)
    items = [item for _, item, _ in pickletools.genops(base64.b64decode(space[":serialized:"]))]
    blocks = (item for item in items[items.index(side) :] if isinstance(item, bytes | bytearray))
    return np.frombuffer(next(b for b in blocks if len(b) == x.size * dtype.itemsize), dtype).astype(float)
