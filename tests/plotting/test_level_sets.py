"""The ``level-set`` verb, and pictures of level sets and barcodes."""

import json
from pathlib import Path

import numpy as np
import pytest
import trimesh
from matplotlib import pyplot
from matplotlib.path import Path as Outline
from mpl_toolkits.mplot3d.proj3d import proj_transform
from PIL import Image

import regions
from regions import Box, IncompleteError, InputError, Network, plot

SHAPES = Path(__file__).parents[1] / "data" / "shapes"
TORUS = SHAPES / "torus.npz"


def artist(ax, name):
    return next(child for child in ax.get_children() if child.get_gid() == name)


def test_the_verb_writes_each_file_and_gives_the_topology(run):
    result = run("level-set", TORUS, "--box", "-2:2", "-o", "a.obj", "-o", "a.png")
    assert "y0 = 0 on the box [-2, 2]^3: 16 faces (exact)" in result.stdout
    assert "Area: 10.3923" in result.stdout and "Betti numbers modulo 2: 1, 2, 1" in result.stdout
    assert trimesh.load("a.obj", process=False).euler_number == 0
    header = json.loads(Path("a.obj").read_text().splitlines()[0][1:])
    assert (
        header["model_file"]
        == json.loads(Image.open("a.png").text["Description"])["model_file"]
        == "torus.npz"
    )
    assert header["complete"] and any("ReLU was assumed" in note for note in header["notes"])


def test_the_verb_says_what_is_degenerate(run):
    facts = json.loads(run("level-set", TORUS, "--level", "-0.375", "--json").stdout)
    assert (facts["betti"], facts["faces"], facts["vertices"], facts["complete"]) == ([1, 1, 0], 0, 4, True)
    assert "4 edges that no face holds" in facts["notes"][-1]


def test_classes_by_index_or_name(run, examples, monkeypatch):
    words = ["level-set", examples / "rings.onnx", "--box", "-1.5:1.5", "--json", "--classes"]
    assert json.loads(run(*words, "0, y1").stdout)["betti"] == [2, 2]
    named = regions.load(examples / "rings.onnx")
    named.classes = ("1", "2")
    monkeypatch.setattr("regions._cli.subject.load", lambda *_, **__: named)
    assert json.loads(run(*words, "2,1").stdout)["set"] == "y1 = y0 at the top"
    assert "no class 0" in run(*words, "0,1", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o a.svg", ".svg needs a 2-D domain, but this one is 3-D; use .ply, .obj, .stl"),
        ("--axes 0,1 -o a.ply", ".ply needs a 3-D domain"),
        ("--axes 0 -o a.png", "a picture needs 2 or 3"),
        ("-o a.txt", "must end in"),
        ("-o nowhere/a.ply", "no such folder"),
        ("--classes 0,1", "one output"),
        ("--classes 0", "indices of two outputs"),
        ("--classes a,b", "cannot read the class 'a'"),
        ("--classes 0,1 --level 1", "not both"),
        ("--output-index 1", "no output 1"),
        ("--level nan", "NaN"),
    ],
)
def test_bad_options(run, options, message):
    assert message in run("level-set", TORUS, "--box", "-2:2", *options.split(), status=2).stderr
    assert not [*Path().iterdir()]


def test_a_part_of_a_surface_has_no_topology(run):
    result = run("level-set", TORUS, "--box", "-2:2", "--max-regions", 5, "-o", "a.ply", status=3)
    assert "incomplete, at least 5 faces" in result.stdout and "modulo 2" not in result.stdout
    assert "a.ply has only a part of the set" in result.stderr
    assert b"\ncomment complete False\n" in Path("a.ply").read_bytes()
    surface = regions.level_set(TORUS, Box(-2, 2), max_regions=5)
    assert (
        not surface.complete
        and len(surface.faces) == 5
        and "incomplete" in plot.level_set(surface).get_title()
    )
    with pytest.raises(IncompleteError, match="the region limit"):
        _ = surface.betti
    with pytest.raises(IncompleteError):
        regions.persistence(TORUS, Box(-2, 2), max_regions=5)
    with pytest.raises(IncompleteError):
        regions.analyze(TORUS, Box(-2, 2), max_regions=5).faces()


def test_refusals(random_net):
    with pytest.raises(InputError, match=r"2\^784 corners"):
        regions.level_set(random_net(784, 8, 1), Box(0, 1))
    with pytest.raises(InputError, match=r"2\^784 corners"):
        regions.persistence(random_net(784, 80, 1), Box(0, 1))
    with pytest.raises(InputError, match="bounded domain"):
        regions.persistence(TORUS)
    with pytest.raises(InputError, match="a point"):
        regions.level_set(TORUS, Box(0, 0))


def test_a_mesh_that_float32_cannot_hold(tmp_path):
    far = regions.level_set(Network([[[1, 1, 1]]], [[-3e9 - 1.5]]), Box(1e9, 1e9 + 1))
    with pytest.warns(RuntimeWarning, match=r"float32.*\.obj"):
        far.save(tmp_path / "far.stl")
    far.save(tmp_path / "far.obj")
    assert np.array_equal(trimesh.load(tmp_path / "far.obj", process=False).vertices, far.vertices)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(("projection", "azimuth"), [("persp", 25), ("ortho", 200)])
def test_where_faces_overlap_the_nearest_is_painted_last(projection, azimuth, pooled):
    from topology.test_pruning import wide_network

    net = wide_network(2, 3, "pool" if pooled else "plain")
    ax = pyplot.figure().add_subplot(projection="3d", proj_type=projection, azim=azimuth)
    plot.level_set(regions.level_set(net, Box(-1, 1)), ax=ax).figure.canvas.draw()
    faces = artist(ax, "regions")
    seen = np.stack(proj_transform(*faces.polygons.reshape(-1, 3).T, ax.M), axis=1).reshape(
        faces.polygons.shape
    )
    spots, overlaps = seen[:, :, :2].mean(axis=1), 0
    painted, depths = np.full(len(spots), np.inf), np.full(len(spots), np.inf)
    for path in faces.get_paths():
        face = seen[abs(seen[:, :, :2] - path.vertices[:-1]).sum(axis=(1, 2)).argmin()]
        plane = np.linalg.lstsq(np.column_stack([face[:, :2], np.ones(len(face))]), face[:, 2])[0]
        covered = Outline(path.vertices).contains_points(spots)
        overlaps += np.isfinite(painted[covered]).sum()
        painted[covered] = spots[covered] @ plane[:2] + plane[2]
        depths = np.minimum(depths, painted)
    assert overlaps > 20 and np.array_equal(painted, depths)


def test_curves_points_and_solid_parts_are_drawn(diamond):
    ax = plot.level_set(regions.level_set(diamond, level=1))
    assert abs(np.array(artist(ax, "boundary").get_segments())).sum(axis=2).tolist() == [[1, 1]] * 4
    assert "4 faces (exact)" in ax.get_title() and "window" in ax.get_title()
    assert artist(plot.level_set(regions.level_set(diamond, Box(-1, 1))), "points").get_xydata().tolist() == [
        [0, 0]
    ]
    assert "nowhere" in plot.level_set(regions.level_set(diamond, level=-1)).get_title()
    ax = plot.level_set(regions.level_set(Network([[[1, 0]], [[1]]]), Box(-1, 1)))
    (solid,) = artist(ax, "solid").get_paths()
    assert solid.contains_points([[-0.9, 0.1], [-0.1, 0.1], [0.1, 0]]).tolist() == [True, True, False]


def test_a_barcode_shows_the_longest_bars_and_says_so():
    found = regions.persistence(SHAPES / "three_torus.npz", Box(-4, 4))
    bars = np.array(artist(plot.barcode(found), "bars").get_segments())[:, :, 0]
    assert bars[1:].tolist() == [[-0.375, 0.625]] * 3 + [[0.625, 1.625]] and bars[0, 1] > 1.625
    ax = plot.barcode(found, most=2)
    assert len(artist(ax, "bars").get_segments()) == 2 and "the 2 longest of 5 bars" in ax.get_title()
