"""The check on a network that is too large to read, which goes through its fold."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from exactness.damage import rebuilt, without

import regions
from regions import Box, Network
from regions._api.partition import Partition
from regions._cli import main
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.table import RegionTable
from regions._geometry.subdivision import Subdivision

pytestmark = pytest.mark.usefixtures("huge")
both = pytest.mark.parametrize("arithmetic", ["exact", "float64"])


def folded(arithmetic):
    random = np.random.default_rng(0)
    weights = [random.normal(size=shape) for shape in ((30, 2), (30, 30), (2, 30))]
    network = Network(weights, [random.normal(size=len(matrix)) for matrix in weights])
    return regions.analyze(network, Box(0.1, 0.6), arithmetic=arithmetic)


def statuses(report):
    return {claim.name: claim.status for claim in report.claims if not claim.ok}


def on_fold(part, fold):
    """The same regions, claimed for another fold."""
    return Partition(RegionTable(PreparedProblem(part.problem.unfolded.folded(fold)), part.columns, True))


def with_disturbances(part, factor):
    fold = part.problem.fold
    larger = tuple(sizes * factor for sizes in fold.disturbances.on_window())
    return on_fold(part, replace(fold, disturbances=fold.disturbances._replace(of_slopes=larger)))


@both
@pytest.mark.parametrize("exact", [False, True])
def test_a_true_partition_holds_and_says_what_is_trusted(arithmetic, exact):
    part = folded(arithmetic)
    report = part.check(exact=exact)
    assert len(part) > 20 and bool(part.problem.is_disturbed) == (arithmetic == "exact")
    assert report.ok and report.complete and report.arithmetic == arithmetic
    assert f"Taken on trust: {report.trusted[0]}" in repr(report)
    assert ("nothing is proved" in repr(report)) == (arithmetic == "float64")


@pytest.mark.parametrize(("seed", "radius"), [(0, 0.06), (1, 0.2)])
def test_walls_that_a_pool_shares_with_its_rectifiers_are_settled(seed, radius):
    models = pytest.importorskip("large.models")
    part = regions.analyze(models.network(seed), models.plane(seed, 2, radius), arithmetic="exact")
    report = part.check()
    assert part.problem.is_disturbed and report.ok and report.in_rationals
    for region in (0, len(part) // 2):
        assert statuses(without(part, region).check()) == {"cover": "fails"}


@both
def test_damage_to_the_partition_is_found(arithmetic):
    part = folded(arithmetic)
    for region in (0, len(part) // 2):
        assert statuses(without(part, region).check()) == {"cover": "fails"}
    assert statuses(rebuilt(part, points=part.points[::-1].copy()).check())["non-empty"] == "fails"

    walls, offsets = part.columns.walls, part.columns.offsets
    assert walls[0] < part.problem.gate_count
    open_region = rebuilt(part, walls=walls[1:], offsets=np.append(0, offsets[1:] - 1))
    assert not open_region.check().ok and open_region.check().failed

    vars(part)["_maps"] = part.joined(lambda batch: batch.maps) + 1e-6
    assert statuses(part.check())["maps"] == "fails"


def test_what_the_disturbances_could_explain_is_unknown():
    part = folded("exact")
    largest = max(sizes.max() for sizes in part.problem.disturbances.on_window())

    def report_on_maps(factor):
        blurred = with_disturbances(part, factor)
        vars(blurred)["_maps"] = part.joined(lambda batch: batch.maps) + 1e-10
        return blurred.check()

    assert statuses(report_on_maps(1))["maps"] == "fails"
    assert statuses(report_on_maps(1e-7 / largest)) == {"maps": "unknown", "continuous": "unknown"}

    blurred = with_disturbances(part, 100 / largest)
    for claimed in (blurred, without(blurred, 3)):
        report = claimed.check()
        assert not (report.ok or report.failed or report.complete)


@both
@pytest.mark.parametrize("mutation", ["output", "open gate", "closed gate", "too few gates"])
def test_a_wrong_fold_is_caught_though_its_regions_are_its_own(arithmetic, mutation):
    problem = folded(arithmetic).problem
    fold, stages = problem.fold, list(problem.fold.stages)
    if mutation == "closed gate":
        common = fold.common.copy()
        common[np.setdiff1d(np.arange(len(common)), fold.gates)[0]] ^= 1
        fold = replace(fold, common=common)
    elif mutation == "too few gates":
        fold = regions.analyze(problem.network, Box(0.1, 0.4), arithmetic=arithmetic).problem.fold
    else:
        index = -1 if mutation == "output" else 0
        stages[index] = replace(stages[index], bias=stages[index].bias + 1e-5)
        fold = replace(fold, stages=tuple(stages))
    report = Partition(Subdivision.of_problem(problem.unfolded.folded(fold)).region_table).check()
    assert report.claims[0].name == "fold" and report.claims[0].status == "fails"
    assert not any(claim.ok for claim in report.claims)


def test_the_commands_say_what_is_trusted(tmp_path):
    folded("float64").save(saved := tmp_path / "a.regions")
    text = CliRunner().invoke(main, ["check", str(saved)])
    assert text.exit_code == 0 and "float64 fold" in text.output and "Taken on trust" in text.output
    facts = json.loads(CliRunner().invoke(main, ["check", str(saved), "--json"]).stdout)
    assert (facts["ok"], facts["complete"], facts["arithmetic"], len(facts["trusted"])) == (
        True,
        True,
        "float64",
        1,
    )
    assert CliRunner().invoke(main, ["report", str(saved), "-o", str(tmp_path / "a.html")]).exit_code == 0
    assert "nothing is proved about the network" in (tmp_path / "a.html").read_text()
