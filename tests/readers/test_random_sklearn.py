"""Seeded random scikit-learn pipelines, in every format that is read, against their own predictions."""

import pickle

import numpy as np
import pytest

import regions
from regions._io.readers.batches import real_outputs

pytest.importorskip("sklearn")
import joblib
from sklearn import preprocessing as scalers
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = list("dbeac")


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_step(random):
    yes, also = (pick(random, True, False) for _ in range(2))
    return pick(
        random,
        scalers.StandardScaler(with_mean=yes, with_std=also),
        scalers.RobustScaler(with_centering=yes, with_scaling=also),
        scalers.MinMaxScaler((-1, 2), clip=yes),
        scalers.MaxAbsScaler(),
        PCA(whiten=yes and also, n_components=1 if yes else None),
        make_pipeline(SimpleImputer(), scalers.StandardScaler()),
        ColumnTransformer([("last", scalers.MaxAbsScaler(), [-1])], remainder="passthrough"),
        "passthrough",
    )


def random_columns(random, named):
    chosen = random.permutation(5)[: random.integers(1, 4)].tolist()
    ways = [chosen, np.isin(range(5), chosen), slice(min(chosen), max(chosen) + 1), []]
    names = [[NAMES[i] for i in chosen], slice(NAMES[min(chosen)], NAMES[max(chosen)])]
    return pick(random, *ways, *(names if named else []))


def random_model(seed):
    random = np.random.default_rng(seed)
    named = pick(random, True, False)
    X, unseen = random.normal(random.normal(size=5), random.uniform(0.1, 9, 5), (2, 24, 5))
    if named:
        X, unseen = (pytest.importorskip("pandas").DataFrame(rows, columns=NAMES) for rows in (X, unseen))
    parts = [
        (name, pick(random, random_step(random), "drop"), random_columns(random, named)) for name in "pq"
    ]
    columns = ColumnTransformer(
        [*parts, ("r", random_step(random), [3, 1])],
        remainder=pick(random, "drop", "passthrough", scalers.StandardScaler()),
        transformer_weights=pick(random, None, {"p": 0.3, "r": -2, "remainder": 3}),
    )
    kind, target = pick(
        random,
        (MLPRegressor, random.normal(size=24)),
        (MLPRegressor, random.normal(size=(24, 2))),
        (MLPClassifier, ["no", "yes"] * 12),
        (MLPClassifier, [4, 1, 2] * 8),
        (MLPClassifier, random.integers(2, size=(24, 3))),
    )
    widths = random.integers(2, 6, random.integers(1, 4)).tolist()
    mlp = kind(
        hidden_layer_sizes=widths,
        activation=pick(random, "relu", "relu", "identity"),
        max_iter=2,
        random_state=seed,
    )
    steps = pick(random, [columns], [columns, random_step(random)], [random_step(random)])
    return make_pipeline(*steps, mlp).fit(X, target), 2 * unseen


def loaded(model, form, path):
    if form == "live":
        return regions.load(model)
    if form == "skops":
        pytest.importorskip("skops.io").dump(model, path)
    elif form == "joblib":
        joblib.dump(model, path)
    else:
        path.write_bytes(pickle.dumps(model))
    return regions.load(path, trust=form != "skops")


@pytest.mark.parametrize(("form", "count"), [("live", 30), ("skops", 3), ("joblib", 4), ("pkl", 4)])
def test_random_pipelines(form, count, tmp_path):
    for seed in range(100 * len(form), 100 * len(form) + count):
        model, unseen = random_model(seed)
        net = loaded(model, form, tmp_path / f"model.{form}")
        expected = getattr(model, "predict_proba", model.predict)(unseen).reshape(len(unseen), -1)
        np.testing.assert_allclose(
            real_outputs(net, np.array(unseen)), expected, atol=1e-10, err_msg=str(model)
        )
        assert "not compared" not in " ".join(net.notes)


def test_a_column_that_is_not_piecewise_linear_is_refused_by_name():
    X = np.random.default_rng(0).normal(size=(9, 2))
    columns = ColumnTransformer([("f", scalers.FunctionTransformer(np.exp), [0])], remainder="passthrough")
    with pytest.raises(regions.RegionsError, match="FunctionTransformer"):
        regions.load(make_pipeline(columns, MLPRegressor(max_iter=1)).fit(X, X[:, 0]))


def test_a_model_that_predicts_something_else_is_refused():
    X = np.random.default_rng(0).normal(size=(9, 2))
    model = MLPRegressor(max_iter=1, random_state=0).fit(X, X[:, 0])
    model.predict = lambda rows: MLPRegressor.predict(model, rows) + 0.01
    with pytest.raises(regions.RegionsError, match="own forward pass"):
        regions.load(model)
