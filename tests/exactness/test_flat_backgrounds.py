"""Points at which many units tie, as on an image with a flat background."""

import csv
import json

import numpy as np
import pytest
from exactness.at_a_point import at_point
from large.tied import flat_images, nn, tied_network, torch
from scale.helpers import run

import regions
from regions._model import Problem
from regions._points.ties import step_inwards
from regions.train import Recorder

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("seed", range(1, 9))
def test_every_method_follows_the_rule_for_ties(seed, monkeypatch):
    net = tied_network(seed)
    (x,) = flat_images(seed, 1)
    problem = Problem.of(net, None)
    expected = at_point(net, x, step_inwards(problem, x))
    norm = (1, 2, "inf")[seed % 3]
    distance = 0 if expected.broken_rectifiers else expected.distance(norm)

    for in_bulk, by_passes in [(False, False), (True, False), (True, True)]:
        monkeypatch.setattr("regions._planner.settles_ties_in_bulk", lambda problem, answer=in_bulk: answer)
        monkeypatch.setattr("regions._planner.measures_by_passes", lambda problem, answer=by_passes: answer)
        region = regions.region_at(net, x)
        assert region.pattern.tolist() == expected.pattern
        broken = problem.layer_offsets[region.ties[:, 0] - 1] + region.ties[:, 1]
        assert broken.tolist() == sorted(expected.broken_in_pools + expected.broken_rectifiers)
        found = regions.boundary_distances(net, x, norm, pool_ties="ignore")
        assert found == pytest.approx(distance, rel=1e-9, abs=0)


@pytest.mark.parametrize("gate", [nn.ReLU(), nn.Hardtanh(-0.25, 0.25)])
@pytest.mark.parametrize("biased", [False, True])
def test_a_flat_background_needs_no_rationals(gate, biased, monkeypatch):
    torch.manual_seed(0)
    first, second = nn.Conv2d(1, 4, 3, bias=biased), nn.Conv2d(4, 4, 3, bias=biased)
    model = nn.Sequential(first, gate, nn.MaxPool2d(2), second, gate, nn.MaxPool2d(2), nn.Flatten())
    net = regions.load(model.eval(), input_shape=(1, 20, 20))
    images = flat_images(2, 2, side=20)
    images[images == images[0, 0]] = 0
    monkeypatch.setattr("regions._exact.rows.ExactRows.__init__", None)
    assert len(regions.region_at(net, images[0]).ties) > 50
    assert regions.occupied(net, images[[0, 1, 0]]).labels.tolist() == [0, 1, 0]


def pooling_module():
    """max(relu(x0 + 1), relu(x1 + 1), relu(x2 + 1))."""
    layer = nn.Conv1d(1, 1, 1)
    nn.init.ones_(layer.weight)
    nn.init.ones_(layer.bias)
    return nn.Sequential(layer, nn.ReLU(), nn.MaxPool1d(3), nn.Flatten()).eval()


# Two candidates tie; none do; two tie, and a rectifier is at its threshold too.
INPUTS = np.array([[2, 2, 1.5], [2, 1, 0], [2, 2, -1]])
IGNORING = [0.5 / 2**0.5, 1 / 2**0.5, 0]


def test_a_distance_of_zero_by_a_pools_tie_is_explained_once():
    net = regions.load(pooling_module(), input_shape=(1, 3))
    with pytest.warns(RuntimeWarning, match='0 for 2 of 6 inputs.*max-pool.*pool_ties="ignore"') as warnings:
        found = regions.boundary_distances(net, np.vstack([INPUTS, INPUTS]))
    assert len(warnings) == 1
    assert found == pytest.approx([0, IGNORING[1], 0] * 2)
    assert regions.boundary_distances(net, INPUTS, pool_ties="ignore") == pytest.approx(IGNORING)
    assert regions.boundary_distances(net, INPUTS[2]) == 0
    with pytest.raises(regions.RegionsError, match='pool_ties must be "count" or "ignore"'):
        regions.boundary_distances(net, INPUTS, pool_ties=True)


def test_the_recorder_ignores_ties_in_pools():
    recorder = Recorder(inputs=INPUTS, measures=["distance"], input_shape=(1, 3))
    assert recorder.record(pooling_module())["distance"] == pytest.approx(IGNORING[0])


def test_the_command_explains_and_ignores_ties_in_pools(tmp_path):
    regions.save_onnx(regions.load(pooling_module(), input_shape=(1, 3)), tmp_path / "net.onnx")
    np.save(tmp_path / "inputs.npy", INPUTS)
    command = ["local", tmp_path / "net.onnx", tmp_path / "inputs.npy", "--distance"]

    result = run(*command, "--json")
    facts = json.loads(result.stdout)
    assert (facts["pool_ties"], facts["inputs_on_pool_ties"]) == ("count", 1)
    assert facts["columns"]["distance"] == pytest.approx([0, IGNORING[1], 0])
    assert "0 for 1 of 3 inputs" in result.stderr and "--pool-ties ignore" in result.stderr

    result = run(*command, "--pool-ties", "ignore")
    rows = csv.DictReader(result.stdout.splitlines())
    assert [float(row["distance"]) for row in rows] == pytest.approx(IGNORING)
    assert "leave out" in result.stderr and "0 for" not in result.stderr
