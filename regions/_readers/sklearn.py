"""scikit-learn's MLPs, alone or at the end of a pipeline."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regions._errors import InputError
from regions._network import Network
from regions._readers.limits import check_nesting
from regions._readers.lowering import gates, heads, layers, moves
from regions._readers.lowering.graph import Graph
from regions._readers.lowering.tensor import Tensor
from regions._readers.options import Options

_MLPS = ("MLPClassifier", "MLPRegressor")


def convert(model: Any, options: Options) -> Network:
    options.allow("a scikit-learn model")
    steps = _steps(model, 0)
    for step in steps:
        if _kind(step) not in _STEPS:
            raise InputError(
                f"{type(step).__name__} is not a supported piecewise-linear step; these are: "
                f"{', '.join(_STEPS)}"
            )
        if not hasattr(step, "n_features_in_"):
            raise InputError(f"the {_kind(step)} has not been fitted")
    if not steps or _kind(steps[-1]) not in _MLPS:
        raise InputError("the model does not end in an MLPClassifier or MLPRegressor")
    graph = Graph([steps[0].n_features_in_])
    x = Tensor.input(graph)
    for step in steps:
        with graph.at(_kind(step)):
            x = _STEPS[_kind(step)](x, step)
    if not hasattr(steps[-1], "classes_"):
        return graph.network(x.rows)
    exclusive = steps[-1].out_activation_ == "softmax" or x.size == 1
    if not exclusive:
        graph.note("The classifier is multilabel: each output decides one label by its sign.")
    p = heads.squash(x, "softmax" if steps[-1].out_activation_ == "softmax" else "sigmoid")
    probabilities = moves.concatenate([1 - p, p], 1) if x.size == 1 else p  # as ``predict_proba`` gives them
    return heads.network(graph, [probabilities], np.ravel(steps[-1].classes_).tolist() if exclusive else None)


def _kind(step: Any) -> str:
    """The name of a class of scikit-learn's own. A subclass may compute anything."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else ""


def _steps(model: Any, depth: int) -> list[Any]:
    check_nesting(depth)
    if _kind(model).endswith("SearchCV") and hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_, depth + 1)
    if _kind(model) == "Pipeline":
        return [step for _, part in model.steps for step in _steps(part, depth + 1)]
    return [] if model is None or isinstance(model, str) else [model]  # a string is "passthrough"


def _mlp(x: Tensor, model: Any) -> Tensor:
    if model.activation not in ("relu", "identity"):
        raise InputError(f"its activation, {model.activation}, is not piecewise linear; 'relu' would work")
    if model.out_activation_ not in ("identity", "logistic", "softmax"):
        raise InputError(f"it ends in {model.out_activation_}, which is not piecewise linear")
    for layer, (kernel, bias) in enumerate(zip(model.coefs_, model.intercepts_, strict=True), start=1):
        with x.graph.at(f"layer {layer}"):
            x = layers.dense(x, kernel, bias)
            if model.activation == "relu" and layer < len(model.coefs_):
                x = gates.rectify(x)
    return x


def _standardize(x: Tensor, center: Any, scale: Any) -> Tensor:
    return (x - (0.0 if center is None else center)) / (1.0 if scale is None else scale)


def _clipped(x: Tensor, scaler: Any, low: float, high: float) -> Tensor:
    return gates.clip(x, low, high) if getattr(scaler, "clip", False) else x


def _pca(x: Tensor, pca: Any) -> Tensor:
    x = (x - pca.mean_) @ pca.components_.T
    return layers.normalize(x, 0.0, pca.explained_variance_) if pca.whiten else x


_STEPS: dict[str, Callable[[Tensor, Any], Tensor]] = {
    "MLPClassifier": _mlp,
    "MLPRegressor": _mlp,
    "StandardScaler": lambda x, step: _standardize(x, step.mean_ if step.with_mean else None, step.scale_),
    "RobustScaler": lambda x, step: _standardize(x, step.center_, step.scale_),
    "MinMaxScaler": lambda x, step: _clipped(x * step.scale_ + step.min_, step, *step.feature_range),
    "MaxAbsScaler": lambda x, step: _clipped(x / step.scale_, step, -1.0, 1.0),
    "PCA": _pca,
}
