"""Seeded random architectures, saved in every format, against the framework's own forward pass."""

import itertools
import json
import os

import numpy as np
import pytest
import scipy.io

import regions
from regions._io.readers.batches import real_outputs

os.environ["KERAS_BACKEND"] = "torch"
torch = pytest.importorskip("torch")
keras = pytest.importorskip("keras")
L, K, nn = keras.layers, keras.ops, torch.nn
pytestmark = pytest.mark.filterwarnings("ignore")

FIRST, COUNT = map(int, os.environ.get("REGIONS_TEST_SEEDS", "0,10").split(","))
SEEDS = range(FIRST, FIRST + COUNT)
WIDTH = 3  # of every tensor that layers could be confused over, so that a wrong wiring still fits


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def vector_layer(random):
    return pick(
        random,
        lambda: L.Dense(
            WIDTH, pick(random, None, "relu", "relu6", "leaky_relu", "hard_tanh", "hard_sigmoid")
        ),
        lambda: L.Dense(WIDTH, "relu", use_bias=False),
        lambda: L.BatchNormalization(scale=pick(random, True, False), center=pick(random, True, False)),
        lambda: L.ReLU(pick(random, None, 1.5), pick(random, 0.0, 0.25)),
        lambda: L.Rescaling(random.normal(size=WIDTH).tolist(), 0.5),
        lambda: L.Normalization(mean=random.normal(size=WIDTH).tolist(), variance=[1.0, 2.0, 3.0]),
        L.Normalization,
        L.PReLU,
        L.LeakyReLU,
    )()


def operation(random, a, b):
    constants = random.normal(size=WIDTH).astype("f4")
    return pick(
        random,
        lambda: pick(random, L.Add, L.Subtract, L.Average, L.Maximum, L.Minimum)()([a, b]),
        lambda: pick(random, K.subtract, K.maximum, K.minimum)(a, b),
        lambda: 1.5 - a / 3.0 + b * constants,
        lambda: pick(random, K.relu, K.abs, K.negative, K.leaky_relu, K.hard_tanh)(a),
        lambda: K.clip(a, -0.5, 1.0) - K.mean(b, axis=1, keepdims=True),
        lambda: K.concatenate([a[:, 1:], b[:, :1]], axis=1),
        lambda: pick(random, K.max, K.sum, K.min)(K.stack([a, b], axis=1), axis=1),
        lambda: K.split(K.concatenate([a, b], -1), [2, 5], 1)[1],
        lambda: K.flip(a, 1) @ np.outer(constants, [1, 2, 3]).astype("f4"),
    )()


def nested_call(random, tensors, reusable, depth):
    """A model inside a model, with its inputs and outputs in lists or dicts, called once or twice."""
    names = list(random.permutation(["a", "b", "c"])[: random.integers(1, 4)].tolist())
    inputs = {name: keras.Input((WIDTH,), name=name) for name in names}
    made = graph(random, list(inputs.values()), reusable, depth + 1)
    outputs = {
        key: L.Dense(WIDTH)(made[-1 - at]) for at, key in enumerate(random.permutation(["u", "v"]).tolist())
    }
    outputs["w"] = L.Add()([*inputs.values(), made[-1]])
    by_key = pick(random, True, False)
    inner = keras.Model(
        inputs if by_key else list(inputs.values()), pick(random, outputs, list(outputs.values()))
    )
    results = []
    for _ in range(random.integers(1, 3)):
        given = {name: pick(random, *tensors, *results) for name in random.permutation(names).tolist()}
        results += keras.tree.flatten(
            inner(given if by_key or pick(random, True, False) else list(given.values()))
        )
    return results


def graph(random, tensors, reusable, depth=0):
    for _ in range(random.integers(2, 6)):
        a, b, step = tensors[-1], pick(random, *tensors), random.integers(6)
        if step == 0 and depth < 2:
            tensors += nested_call(random, tensors, reusable, depth)
        elif step == 1:
            tensors.append(keras.Sequential([vector_layer(random), vector_layer(random)])(a))
        elif step == 2:
            tensors.append(operation(random, a, b))
        elif step == 3 and reusable:
            tensors.append(pick(random, *reusable)(a))
        else:
            reusable.append(vector_layer(random))
            tensors.append(reusable[-1](a))
    return tensors


def image_layer(random, form):
    window = {"padding": pick(random, "same", "valid"), "strides": pick(random, 1, 2), "data_format": form}
    return pick(
        random,
        lambda: L.Conv2D(WIDTH, (2, 3), activation="relu", **window),
        lambda: L.DepthwiseConv2D(2, depth_multiplier=pick(random, 1, 2), **window),
        lambda: L.SeparableConv2D(WIDTH, 2, depth_multiplier=pick(random, 1, 2), **window),
        lambda: L.MaxPooling2D(2, **window),
        lambda: L.AveragePooling2D(2, data_format=form),
        lambda: L.ZeroPadding2D(((0, 1), (2, 0)), data_format=form),
        lambda: L.Cropping2D(((1, 0), (0, 1)), data_format=form),
        lambda: L.UpSampling2D((1, 2), data_format=form),
        lambda: L.BatchNormalization(axis=pick(random, 1, -1)),
    )()


def random_model(random):
    if random.integers(3):
        x = start = keras.Input((WIDTH,))
    else:
        form = pick(random, "channels_last", "channels_first")
        x = start = keras.Input((8, 8, 2) if form == "channels_last" else (2, 8, 8))
        x = L.Dense(WIDTH)(L.Flatten(form)(image_layer(random, form)(image_layer(random, form)(x))))
    tensors = graph(random, [x], [])
    ending = pick(
        random,
        lambda y: y,
        L.Softmax(),
        L.Dense(2, pick(random, "sigmoid", "tanh", "softmax", "log_softmax")),
        lambda y: L.Rescaling([1.0, -2.0, 3.0], 0.5)(K.tanh(y)) / 3.0,
    )
    return keras.Model(start, [ending(tensors[-1]), pick(random, *tensors[1:])])


def random_chain(random):
    """Dense layers and batch norms with ReLU between, and the layer order that says so."""
    separate, layers, order = pick(random, True, False), [], []
    for index in range(random.integers(1, 4)):
        layers.append(L.Dense(pick(random, WIDTH, WIDTH, 4), None if separate else "relu"))
        steps = [f"dense_{index}" if index else "dense", "relu"]
        if random.integers(2):
            count = sum(isinstance(layer, L.BatchNormalization) for layer in layers)
            layers.append(L.BatchNormalization())
            steps.insert(1 if separate else 2, f"batch_normalization_{count}".removesuffix("_0"))
        layers += [L.ReLU()] if separate else []
        order += steps
    return keras.Sequential([keras.Input((WIDTH,)), *layers, L.Dense(2)]), [*order, f"dense_{index + 1}"]


def sampled(model, random):
    """Give the model random weights, and return inputs and its outputs."""
    for weight in model.weights:
        values = random.normal(size=weight.shape)
        weight.assign(abs(values) + 0.5 if "variance" in weight.name else values)
    inputs = random.normal(size=(8, *model.input_shape[1:])).astype("f4")
    outputs = [y.detach().numpy().reshape(8, -1) for y in keras.tree.flatten(model(inputs))]
    return inputs, np.concatenate(outputs, axis=1)


def assert_gives(net, inputs, outputs):
    tolerance = 2e-4 * (1 + abs(outputs).max())
    np.testing.assert_allclose(real_outputs(net, inputs), outputs, rtol=0, atol=tolerance)


@pytest.mark.parametrize("seed", SEEDS)
def test_whole_keras_models(seed, tmp_path):
    random = np.random.default_rng(seed)
    model = random_model(random)
    samples = sampled(model, random)
    assert_gives(regions.load(model), *samples)
    for path in (tmp_path / "model.keras", tmp_path / "model.h5"):
        model.save(path)
        assert_gives(regions.load(path), *samples)


@pytest.mark.parametrize("seed", SEEDS)
def test_keras_weights_are_right_or_refused_until_the_order_is_given(seed, tmp_path):
    random, path = np.random.default_rng(seed), tmp_path / "model.weights.h5"
    model, order = random_chain(random)
    samples = sampled(model, random)
    model.save_weights(path)
    assert_gives(regions.load(path, layer_order=order), *samples)
    try:
        net = regions.load(path)
    except regions.RegionsError as error:
        assert "layer_order" in str(error) and any("batch" in name for name in order)
    else:
        assert_gives(net, *samples)


@pytest.mark.parametrize("seed", SEEDS)
def test_torch_weights_are_right_or_refused(seed):
    random, layers = np.random.default_rng(seed), []
    for _ in range(random.integers(1, 4)):
        gate = pick(random, [nn.ReLU()], [nn.ReLU(), nn.Dropout()], [nn.PReLU(WIDTH)], [nn.PReLU()])
        layers += [nn.Linear(WIDTH, WIDTH), *pick(random, [], [nn.BatchNorm1d(WIDTH)]), *gate]
    model = nn.ModuleDict({"net": nn.Sequential(*layers, nn.Linear(WIDTH, WIDTH)).eval()})
    extra = pick(
        random, None, nn.CrossEntropyLoss(torch.ones(WIDTH)), nn.BCEWithLogitsLoss(pos_weight=torch.ones(1))
    )
    model[pick(random, "criterion", "objective")] = extra
    for name, tensor in model.state_dict().items():
        tensor.copy_(torch.tensor(random.uniform(0.5 if "var" in name else -2, 2, tensor.shape)))
    inputs = random.normal(size=(8, WIDTH)).astype("f4")
    if extra is not None:
        with pytest.raises(regions.RegionsError, match="key_prefix"):
            regions.load(model.state_dict())
    net = regions.load(model.state_dict(), key_prefix=None if extra is None else "net.")
    assert_gives(net, inputs, model["net"](torch.tensor(inputs)).detach().numpy())


def nnet_text(weights, biases):
    sizes = [weights[0].shape[1], *map(len, weights)]
    header = [[len(weights), sizes[0], sizes[-1], max(sizes)], sizes, *[[0]] * 5]
    rows = [row.tolist() for w, b in zip(weights, biases, strict=True) for row in (*w, *b[:, None])]
    return "".join(",".join(map(repr, row)) + ",\n" for row in header + rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_chains(seed, tmp_path):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 4, size=random.integers(2, 13)).tolist()
    dense = [nn.Linear(*pair, dtype=torch.float64) for pair in itertools.pairwise(sizes)]
    for parameter in nn.ModuleList(dense).parameters():
        parameter.data = torch.tensor(random.normal(0.3, size=parameter.shape))
    inputs = random.normal(size=(8, sizes[0]))
    model = nn.Sequential(*[step for layer in dense for step in (layer, nn.ReLU())][:-1])
    outputs = model(torch.tensor(inputs)).detach().numpy()
    weights, biases = (
        [getattr(layer, role).detach().numpy() for layer in dense] for role in ("weight", "bias")
    )
    layout, (w, b) = pick(random, "out_in", "in_out"), pick(random, ("W", "b"), ("weights_", "biases_"))
    named = {f"{w}{at}": x if layout == "out_in" else x.T for at, x in enumerate(weights)}
    named = dict(sorted((named | {f"{b}{at}": x for at, x in enumerate(biases)}).items()))
    np.savez(tmp_path / "m.npz", **named)
    scipy.io.savemat(tmp_path / "m.mat", named | {"epochs": 10.0}, oned_as=pick(random, "row", "column"))
    (tmp_path / "m.json").write_text(json.dumps(named, default=np.ndarray.tolist))
    (tmp_path / "m.nnet").write_text(nnet_text(weights, biases))
    for path in tmp_path.iterdir():
        try:
            net = regions.load(path)
        except regions.RegionsError as error:
            assert "layout" in str(error) and len(set(sizes)) == 1
            net = regions.load(path, layout=layout)
        assert_gives(net, inputs, outputs)
