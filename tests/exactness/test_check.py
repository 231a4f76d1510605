"""The checker passes true partitions, and names what is wrong with damaged ones."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from exactness.samples import DEGENERATE, degenerate, dense_network, tied_problem

import regions
from regions import Box, _check
from regions._api.partition import Partition, Region
from regions._cli import main
from regions._enumerate.table import RegionTable
from regions._model.linear import Dense
from regions._model.stage import Stage

both_modes = pytest.mark.parametrize("exact", [False, True])


@pytest.fixture(autouse=True)
def floats_even_when_small(monkeypatch):
    monkeypatch.setattr(_check, "_ALWAYS_EXACT", -1)


@pytest.fixture
def part():
    return regions.analyze(dense_network(3, [2, 5, 4, 2]), Box(-2, 2), engine="vertex")


def rebuilt(part, keep=None, **changes):
    columns = part._columns if keep is None else part._columns.take(np.array(keep, dtype=int))
    return Partition(RegionTable(part._prepared, replace(columns, **changes), True))


def without(part, region):
    return rebuilt(part, np.delete(np.arange(len(part)), region))


def failures(part, exact):
    report = part.check(exact=exact)
    assert not report
    return {claim.name: claim.regions for claim in report.claims if claim.status == "fails"}


def test_floats_settle_an_ordinary_partition(part):
    report = part.check()
    assert report and not report.exact and report.in_rationals == 0
    assert [line.split()[0] for line in repr(report).splitlines()] == ["holds"] * 6


@pytest.mark.parametrize("seed", range(40, 80))
def test_floats_pass_networks_full_of_ties(seed):
    assert regions.analyze(*tied_problem(seed)).check().ok


@both_modes
def test_a_dropped_region_is_missed_by_its_neighbours(part, exact):
    for region in range(0, len(part), 4):
        beside = np.flatnonzero(part.adjacency().toarray()[region])
        assert failures(without(part, region), exact) == {"cover": tuple(beside - (beside > region))}
    assert failures(rebuilt(part, []), exact) == {"cover": ()}


@pytest.mark.parametrize(
    ("name", "exact"), [("sliver_1e-7", False), ("sliver_1e-13", True), ("tiny_triangle_f64", True)]
)
def test_a_dropped_sliver(name, exact):
    part = regions.analyze(*degenerate(name))
    assert list(failures(without(part, np.argmin(part.volumes)), exact)) == ["cover"]


@both_modes
def test_a_repeated_region(part, exact):
    assert failures(rebuilt(part, [*range(len(part)), 4]), exact) == {"disjoint": (4, len(part))}


@both_modes
def test_any_flipped_bit(part, exact):
    for gate in range(9):
        packed = part._packed.copy()
        packed[5, gate // 8] ^= 1 << gate % 8
        assert any(5 in culprits for culprits in failures(rebuilt(part, packed=packed), exact).values())


@both_modes
def test_a_missing_inequality(part, exact):
    columns = part._columns
    region = int(np.argmax(np.diff(columns.offsets)))
    offsets = columns.offsets - (np.arange(len(part) + 1) > region)
    damaged = rebuilt(part, walls=np.delete(columns.walls, columns.offsets[region]), offsets=offsets)
    assert list(failures(damaged, exact).values()) == [(region,)]


@both_modes
def test_a_point_of_another_region(part, exact):
    points = part.points.copy()
    points[2] = points[3]
    assert failures(rebuilt(part, points=points), exact) == {"non-empty": (2,)}


@pytest.mark.parametrize(("error", "exact"), [(1e-9, False), (1e-12, True)])
def test_a_float_map_that_is_slightly_off(part, error, exact):
    maps = part._maps.copy()
    region = int(abs(maps).max(axis=(1, 2)).argmax())
    maps[region] *= 1 + error
    part._maps = maps
    assert failures(part, exact)["maps"] == (region,)


@pytest.mark.parametrize(("field", "claims"), [("bias", {"maps", "continuous"}), ("b", {"inequalities"})])
def test_rational_data_that_is_off_by_any_amount(part, monkeypatch, field, claims):
    honest = Region.exact

    def nudged(region):
        data, is_target = honest(region), np.array_equal(region.pattern, part.patterns[3])
        return data._replace(**{field: getattr(data, field) + Fraction(is_target, 10**40)})

    monkeypatch.setattr(Region, "exact", nudged)
    found = failures(part, exact=True)
    assert set(found) == claims and all(3 in culprits for culprits in found.values())


@both_modes
def test_a_function_that_jumps(exact):
    pool = Stage(((0, Dense(np.array([[1.0], [-1.0]]))),), np.ones(2), np.zeros(2), np.array([0, 2]))
    first_candidate_alone = Stage(((1, Dense(np.array([[1.0, 0.0]]))),), np.zeros(1))
    net = regions.Network._from_stages([pool, first_candidate_alone], (1,))
    assert failures(regions.analyze(net, Box(-1, 1)), exact) == {"continuous": (0, 1)}


@pytest.mark.parametrize("domain", [None, Box(-1, 1)], ids=str)
def test_floats_settle_regions_in_many_dimensions(domain):
    report = regions.analyze(dense_network(0, [12, 4, 4, 2]), domain).check()
    assert report.ok and report.in_rationals <= report.regions // 20


def test_an_incomplete_partition_cannot_pass(part):
    report = regions.analyze(part.network, part.domain, max_regions=5).check()
    assert not report
    assert {claim.name: claim.status for claim in report.claims if not claim.ok} == {"cover": "unknown"}


def run(*options, model=DEGENERATE / "generic_d2.onnx"):
    return CliRunner().invoke(main, ["check", str(model), *options])


def test_the_command_prints_each_claim():
    result = run("--box", "-1:1", "--exact")
    assert result.exit_code == 0
    assert result.stdout.count("holds ") >= 6 and "the box [-1, 1]^2" in result.stdout
    summary = json.loads(run("--json").stdout)
    assert summary["ok"] and summary["complete"] and len(summary["claims"]) == 6


def test_the_command_exits_by_the_verdict(monkeypatch, tmp_path):
    assert run("--max-regions", "3").exit_code == 3
    regions.save_onnx(dense_network(0, [101, 2, 1]), tmp_path / "wide.onnx")
    refused = run(model=tmp_path / "wide.onnx")
    assert refused.exit_code == 2 and "slice" in refused.stderr

    honest = Partition.check
    monkeypatch.setattr(Partition, "check", lambda part, exact: honest(without(part, 0), exact))
    result = run()
    assert result.exit_code == 1 and "has no neighbour across unit" in result.stdout
