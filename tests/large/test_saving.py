"""Folded results in files, and through the commands."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from large.models import SHAPE, Awkward, network, plane, torch
from scipy.io import loadmat

import regions
from regions._cli import main

DATA = Path(__file__).parents[1] / "data"


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


@pytest.mark.parametrize("arithmetic", ["exact", "float64"])
def test_a_stopped_run_goes_on_with_its_own_fold(huge, tmp_path, arithmetic):
    domain, folder = plane(1, 2, 0.1), tmp_path / "p.regions"
    whole = regions.analyze(network(1), domain, arithmetic=arithmetic)
    assert len(regions.analyze(network(1), domain, arithmetic=arithmetic, save_to=folder, time_limit=0)) == 0
    regions.analyze(network(1), domain, arithmetic=arithmetic, save_to=folder, resume=True, max_regions=7)
    regions.analyze(network(1), domain, save_to=folder, resume=True)
    part = regions.load_partition(folder)
    assert part.complete and part.arithmetic == manifest(folder)["arithmetic"] == arithmetic
    for column in ("patterns", "weights", "volumes"):
        np.testing.assert_array_equal(getattr(part, column), getattr(whole, column))
    stored = pq.read_table(folder / "shards")["pattern"][0].as_py()
    assert 8 * len(stored) < np.ptp(whole.patterns, axis=0).sum() * 2 < whole.patterns.shape[1]


def test_a_float64_run_is_not_resumed_as_exact(huge, tmp_path):
    given = {"net": network(1), "domain": plane(1, 2, 0.1), "save_to": tmp_path / "p.regions"}
    regions.analyze(**given, max_regions=7, arithmetic="float64")
    with pytest.raises(regions.InputError, match="begun in float64"):
        regions.analyze(**given, resume=True, arithmetic="exact")


def test_a_convolution_that_version_1_stored_as_a_matrix_is_resumed(folding, tmp_path):
    """Written by 22de09f. Never write it again."""
    folder, model = (
        shutil.copytree(DATA / "convolution_v1.regions", tmp_path / "p.regions"),
        Awkward(0, ties=True),
    )
    old = regions.load_partition(folder)
    net = regions.load(model, input_shape=SHAPE)
    model.second.weight[0, 0, 0, 0] += 2.0**-40
    with pytest.raises(regions.InputError, match="different network"):
        regions.analyze(regions.load(model, input_shape=SHAPE), old.domain, save_to=folder, resume=True)
    part = regions.analyze(net, old.domain, save_to=folder, resume=True)
    assert (len(old), part.complete) == (9, True)
    np.testing.assert_array_equal(part.patterns, regions.analyze(net, old.domain).patterns)


def test_a_folder_of_version_2():
    """Every release must open it: never write it again."""
    part, model = regions.load_partition(DATA / "folded_v2.regions"), Awkward(1)
    expected = model(torch.tensor(part.domain.embed(part.points)).reshape(-1, *SHAPE))
    np.testing.assert_allclose(
        np.einsum("nod,nd->no", part.weights, part.points) + part.biases, expected, atol=1e-12
    )
    assert part.arithmetic == "exact" and part.check().ok


@pytest.fixture
def run(huge, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    regions.save_onnx(network(1), "m.onnx")
    np.save("three.npy", np.random.default_rng(0).normal(size=(3, np.prod(SHAPE))))
    monkeypatch.setattr("regions._planner.is_large", lambda problem: True)

    def invoke(verb, *more, status=0, given=("m.onnx", "--through", "three.npy", "--window", "60")):
        result = CliRunner().invoke(main, [verb, *given, *more], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.mark.parametrize("verb", ["analyze", "count", "plot", "report"])
def test_every_verb_says_which_arithmetic(run, verb):
    assert "risk of error below 2^-64" in run(verb).stdout
    rounded, exact = (
        json.loads(run(verb, "--json", *more).stdout) for more in ([], ["--arithmetic", "exact"])
    )
    assert (rounded["arithmetic"], exact["arithmetic"]) == ("probabilistic", "exact")
    assert 30 < rounded["regions"] == exact["regions"] < 120


def test_files_say_so_too(run):
    for name in ("p.regions", "p.json", "p.csv", "p.npz", "p.parquet", "p.graphml", "p.mat"):
        run("analyze", "-o", name)
    run("report", "-o", "p.html")
    assert "2^-64" in run("info", given=["p.regions"]).stdout
    assert "probabilistic" in run("count", "--arithmetic", "exact", given=["p.regions"], status=2).stderr
    assert all(b"probabilistic" in Path(f"p.{suffix}").read_bytes() for suffix in ("csv", "graphml", "mat"))
    assert "risk of error below 2^-64" in Path("p.html").read_text()
    assert (
        np.load("p.npz")["arithmetic"]
        == pq.read_schema("p.parquet").metadata[b"arithmetic"].decode()
        == "probabilistic"
    )
    listing, part = json.loads(Path("p.json").read_text()), regions.load_partition("p.regions")
    listed = [[*map(int, region["pattern"])] for region in listing["regions"]]
    assert (
        listing["arithmetic"] == "probabilistic"
        and listed == part.patterns[:, listing["pattern_units"]].tolist()
    )


def test_the_forecast_and_the_window_on_the_command_line(run):
    assert 40 < json.loads(run("count", "--cost", "--json").stdout)["forecast"]["regions"] <= 70
    chosen = run("count", "--around", "1,2")
    box = chosen.stderr.split("the window is --box ")[1].split()[0].rstrip(".")
    assert run("count", "--box", box, given=["m.onnx", "--through", "three.npy"]).stdout == chosen.stdout
    assert "--window" in run("count", "--around", "1,2", given=["m.onnx"], status=2).stderr


def test_a_fold_gives_the_networks_image_and_merged_law(folding, tmp_path):
    part = regions.analyze(network(1), domain := plane(1, 2, 0.02))
    assert part.problem.fold is not None and len(part) > 1
    part.save(tmp_path / "law.mat", merged=True)
    law = loadmat(tmp_path / "law.mat")
    for H, k, F, g, own in zip(*(law[name].ravel() for name in [*"HkFg", "regions"]), strict=True):
        t = part.points[int(own[0, 0]) - 1]
        assert (H @ t <= k[:, 0]).all() and F @ t + g[:, 0] == pytest.approx(network(1)(domain.embed(t)))
    corners = network(1)(domain.embed(part[0].vertices))
    assert np.sort(regions.image(network(1), domain)[0].vertices, 0) == pytest.approx(np.sort(corners, 0))
