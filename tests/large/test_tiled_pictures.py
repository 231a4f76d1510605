"""Pictures of a plane that is enumerated in tiles, against the network's own cells."""

import numpy as np
import pytest
from large.models import network, plane

import regions
from regions._geometry.subdivision import Subdivision
from regions._heads.thresholds import Rule
from regions._model import Problem
from regions._topology.decision import deciding_problem
from regions.plot._overview import overview_of
from regions.plot._scene import blank_scene, scene_of


def test_polygons_and_overviews_have_the_same_classes_in_tiles(in_tiles, monkeypatch):
    net, domain = network(3), plane(3, 2, 0.04)
    rule = Rule(float(net(domain.origin)[0]))
    cells = Subdivision.of_problem(deciding_problem(Problem.of(net, domain), rule))
    areas = np.bincount(cells.patterns[:, -1], cells.volumes)

    scene = scene_of(net, domain, [2])
    assert scene.part.problem.tiling is not None
    assert scene.class_map(rule).shares == pytest.approx(areas / areas.sum())

    monkeypatch.setattr("regions._planner.most_regions_drawn", lambda problem: 10)
    overview = overview_of(blank_scene(net, domain, [2]), "class", rule, None)
    assert overview.found == len(scene.part)
    assert overview.classes.shares == pytest.approx(areas / areas.sum())


def test_tiles_without_a_boundary_have_one_class(in_tiles):
    assert regions.decision(network(3), plane(3, 2, 0.04), level=-1e6).shares.tolist() == [0, 1]
