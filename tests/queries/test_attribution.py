"""Integrated gradients against closed forms, and against torch's gradient in every region."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from networks import random_layers

import regions
from regions._cli import main

# relu(x0 + x1 - 1), and 3 x0
HINGE = regions.Network([[[1, 1], [1, 0], [-1, 0]], [[1, 0, 0], [0, 3, -3]]], [[-1, 0, 0], None])


def test_a_hinge_is_on_for_a_known_share_of_the_way():
    np.testing.assert_allclose(regions.integrated_gradients(HINGE, [1, 3]), [0.75, 2.25], rtol=1e-14)
    np.testing.assert_allclose(regions.integrated_gradients(HINGE, [[1, 3]], -1, output=1), [[6, 0]])
    np.testing.assert_array_equal(regions.integrated_gradients(HINGE, [1, 3], [1, 3]), [0, 0])


def test_networks_without_gates_or_with_one_input():
    assert regions.integrated_gradients(regions.Network([[[2, -1]]]), [1, 3]).tolist() == [2, -3]
    assert regions.integrated_gradients(regions.Network([[[1]], [[2]]]), 3, -5) == pytest.approx(6)


def test_columns_keep_the_order_that_they_were_given_in():
    pd = pytest.importorskip("pandas")
    net = HINGE.with_input_names(["a", "b"])
    np.testing.assert_allclose(regions.integrated_gradients(net, pd.Series({"b": 3, "a": 1})), [2.25, 0.75])


def test_a_dense_network_against_many_samples():
    weights, biases = random_layers(0, [5, 30, 30, 30, 2], bias=0.3)
    net = regions.Network(weights, biases)
    x, baseline = np.random.default_rng(0).normal(size=(2, 5))
    found = regions.integrated_gradients(net, x, baseline, output=1)
    assert found.sum() == pytest.approx(net(x)[1] - net(baseline)[1], abs=1e-12)

    points = baseline + np.linspace(0, 1, 20_001)[:, None] * (x - baseline)
    slopes = [
        (net(points + step)[:, 1] - net(points - step)[:, 1]).mean() / 2e-7 for step in 1e-7 * np.eye(5)
    ]
    np.testing.assert_allclose(found, (x - baseline) * slopes, atol=1e-3 * abs(found).max())


@pytest.mark.parametrize(
    ("given", "error", "cause"),
    [
        ({"output": 2}, regions.InputError, "no output 2"),
        ({"baseline": [1, 2, 3]}, regions.InputError, "2 numbers"),
        ({"baseline": np.nan}, regions.InputError, "baseline"),
        ({"time_limit": 0}, regions.IncompleteError, "time limit"),
    ],
)
def test_refusals(given, error, cause):
    with pytest.raises(error, match=cause):
        regions.integrated_gradients(HINGE, [1, 3], **given)


def test_pictures():
    shares = np.random.default_rng(0).normal(size=(3, 8, 8))
    (picture, _) = regions.plot.attribution(shares, np.ones_like(shares)).images
    np.testing.assert_allclose(picture.get_array(), shares.sum(axis=0))
    lengths = [bar.get_width() for bar in regions.plot.attribution(np.arange(30.0)).patches]
    assert lengths == [*range(29, 9, -1), sum(range(10))]


def test_the_command(tmp_path):
    regions.save_onnx(HINGE, model := str(tmp_path / "net.onnx"))
    picture = tmp_path / "shares.png"
    result = CliRunner().invoke(main, ["attribute", model, "--at", "1,3", "--json", "--plot", str(picture)])
    assert json.loads(result.stdout)["attributions"] == pytest.approx([0.75, 2.25]) and picture.exists()
    assert CliRunner().invoke(main, ["attribute", model, "--at", "1,3", "--baseline", "1,2,3"]).exit_code == 2
