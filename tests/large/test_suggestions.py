"""A query needs one fold. A window that we suggest for it is one that we accept."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from networks import random_layers

import regions
from regions._cli import main
from regions._fold import forecast

DEEP = regions.Network(*random_layers(0, [6, *[60] * 5, 2]))
POINTS = np.random.default_rng(0).normal(size=(4, 6))


@pytest.fixture(autouse=True)
def few_may_switch(huge, monkeypatch):
    monkeypatch.setattr("regions._planner.MOST_OPEN_GATES", 24)
    monkeypatch.setattr("regions._enumerate.folding._SUGGESTED_UNITS", 6)


def cube(dim, radius=50):
    return regions.Slice(POINTS[0], POINTS[1 : dim + 1], regions.Box(-radius, radius))


def suggestion(net, domain):
    with pytest.raises(regions.InputError, match="One that fits") as refusal:
        regions.output_range(net, domain)
    sides = np.array(re.split("[:,]", re.search(r"--box (\S+);", str(refusal.value))[1]), float)
    box = regions.Box(sides[::2], sides[1::2])
    return regions.Slice(domain.origin, domain.directions, box) if isinstance(domain, regions.Slice) else box


@pytest.mark.parametrize("trial_seconds", [0, 10])
@pytest.mark.parametrize("domain", [cube(1), cube(2), cube(3), regions.Box(-9, 11)], ids=str)
def test_a_suggested_window_is_accepted(domain, trial_seconds, monkeypatch):
    monkeypatch.setattr("regions._enumerate.folding._TRIAL_SECONDS", trial_seconds)
    assert regions.output_range(DEEP, suggestion(DEEP, domain)).complete


def test_also_where_the_forecast_misses_most_units(monkeypatch):
    """Far more gates stay open in a fold than the forecast sees, so that only a trial can tell."""
    outlook = forecast.Tangent.outlook
    monkeypatch.setattr(
        forecast.Tangent, "outlook", lambda *args: forecast.Outlook(**vars(outlook(*args)) | {"units": 1})
    )
    assert regions.output_range(DEEP, suggestion(DEEP, cube(2))).complete


def test_no_window_is_suggested_where_none_fits():
    weights, _ = random_layers(0, [2, 60, 1])
    with pytest.raises(regions.InputError, match="too many boundaries meet") as refusal:
        regions.output_range(regions.Network(weights), regions.Box(-1, 1))
    assert "--box" not in str(refusal.value)


def test_tiles_enumerate_a_window_where_all_boundaries_meet():
    weights, _ = random_layers(0, [2, 60, 1])
    assert regions.count(regions.Network(weights), regions.Box(-1, 1)) == 2 * 60


@pytest.mark.parametrize("axes", ["0", "0,1"])
def test_the_suggested_options_keep_the_slice(axes, tmp_path):
    regions.save_onnx(DEEP, model := str(tmp_path / "net.onnx"))
    refusal = CliRunner().invoke(main, ["range", model, "--axes", axes, "--box", "-49:51"])
    options = re.search(r"One that fits is ([^;]+);", refusal.stderr)[1].split()
    assert options[:2] == ["--at", "1.0"]
    assert CliRunner().invoke(main, ["range", model, "--axes", axes, *options]).exit_code == 0
