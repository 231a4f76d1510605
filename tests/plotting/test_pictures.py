"""What is drawn, compared with the network itself."""

import matplotlib
import numpy as np
import pytest
import shapely
from matplotlib import pyplot
from matplotlib.offsetbox import AnnotationBbox
from mpl_toolkits.mplot3d.proj3d import proj_transform

import regions
from regions import Box, Network, Polytope, Slice, plot
from regions.plot._colours import class_colours, layer_colours, value_colours
from regions.plot._faces import face_polygons


def artist(ax, name):
    return next(child for child in ax.get_children() if child.get_gid() == name)


def segments(collection):
    """Pairs of points, with the colour of each."""
    for path, colour in zip(collection.get_paths(), collection.get_edgecolor(), strict=True):
        for start, end, _ in path.vertices.reshape(-1, 3, 2):
            yield start, end, colour[:3]


def framed_sides(ax):
    return [side for side, spine in ax.spines.items() if spine.get_edgecolor() != ax.get_facecolor()]


def pixels_at(ax, points):
    ax.figure.canvas.draw()
    image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    x, y = ax.transData.transform(points).astype(int).T
    return image[y, x]


def test_each_edge_is_drawn_once_where_a_unit_of_its_layer_vanishes():
    random = np.random.default_rng(0)
    W, b = [random.normal(size=shape) for shape in ((6, 2), (6, 6), (1, 6))], random.normal(size=(2, 6))
    part = regions.analyze(Network(W, [*b, None]), Box(-2, 2))
    ax, length = plot.partition(part), 0
    for start, end, colour in segments(artist(ax, "edges")):
        first = W[0] @ (start + end) / 2 + b[0]
        layer = np.abs(layer_colours(2) - colour).sum(axis=1).argmin()
        assert np.abs([first, W[1] @ np.maximum(first, 0) + b[1]][layer]).min() < 1e-12
        length += np.linalg.norm(end - start)
    faces = [shapely.Polygon(path.vertices) for path in artist(ax, "regions").get_paths()]
    assert shapely.area(faces).sum() == pytest.approx(16)
    assert 2 * length + 16 == pytest.approx(shapely.length(faces).sum())


def test_a_pattern_has_one_colour_in_every_picture(random_net):
    net, colours = random_net(2, 6, 6, 1), []
    for box in (Box(-1, 1), Box([0, 0], [3, 2])):
        part = regions.analyze(net, box)
        colours.append(artist(plot.partition(part), "regions").get_facecolor()[part.locate([0.4, 0.3])])
    assert colours[0] == pytest.approx(colours[1])


@pytest.mark.parametrize("fill", ["output", "gradient", "area"])
def test_a_fill_matches_its_colour_bar(fill):
    ax = plot.partition(Network([[[1, 0], [0, 1]], [[3, 4]]]), Box([-1, -1], [2, 3]), fill=fill)
    points = [[1, 2], [1.5, -0.5], [-0.5, 1], [-0.5, -0.5]]
    expected = {"output": [11, 4.5, 4, 0], "gradient": [5, 3, 4, 0], "area": [6, 2, 3, 1]}[fill]
    scale = ax.child_axes[0]._colorbar.mappable
    assert pixels_at(ax, points) == pytest.approx(scale.to_rgba(np.array(expected))[:, :3], abs=0.02)


def test_an_output_that_changes_sign_is_shaded_about_zero():
    ax = plot.partition(Network([[[1, 0]]]), Box([-1, -1], [4, 4]), fill="output")
    shades = value_colours(True)([0.25, 0.5, 0.75])[:, :3]
    assert pixels_at(ax, [[-0.5, 1], [0, 1], [2, 1]]) == pytest.approx(shades, abs=0.02)


def test_the_drawn_boundary_has_tied_logits(examples):
    net = regions.load(examples / "rings.onnx")
    ax = plot.partition(net, Box(-1.5, 1.5), fill="class")
    logits = net(np.vstack(artist(ax, "boundary").get_segments()))
    assert logits[:, 0] == pytest.approx(logits[:, 1], abs=1e-10)
    assert artist(ax, "boundary").get_linewidth()[0] > 1.5 * max(artist(ax, "edges").get_linewidth())


def test_a_flat_level_set_is_hatched():
    ax = plot.partition(Network([[[1, 0]], [[1]]]), Box(-1, 1), level=0)
    (path,) = artist(ax, "ties").get_paths()
    assert shapely.Polygon(path.vertices).equals(shapely.box(-1, -1, 0, 1))


def test_pieces_drop_the_edges_across_which_nothing_changes():
    net = Network([[[1, 0], [-1, 0], [0, 1]], [[1, -1, 1]]])
    ax = plot.partition(net, Box(-1, 1), pieces=True)
    assert all(start[1] == end[1] == 0 for start, end, _ in segments(artist(ax, "edges")))
    assert ax.get_title().startswith("2 linear pieces (exact)")


def test_each_panel_adds_the_edges_of_one_layer(random_net):
    panels = plot.layers(random_net(2, 5, 5, 5, 1), Box(-2, 2))
    colours = [{tuple(colour) for *_, colour in segments(artist(ax, "edges"))} for ax in panels]
    assert colours == [set(map(tuple, layer_colours(3)[:depth])) for depth in (1, 2, 3)]


def test_a_dense_plot_does_not_clot(random_net):
    ax = plot.partition(random_net(2, 96, 96, 1), Box(-4, 4), ax=pyplot.figure(figsize=(3, 3)).add_subplot())
    assert pixels_at(ax, np.random.default_rng(0).uniform(-1, 1, (2000, 2))).mean() > 0.5


def test_the_chosen_window_holds_the_corners_and_fades_out():
    triangle = Network([[[1, 0], [0, 1], [1, 1]], [[1, 1, 1]]], [[-100, 50, -53], None])
    ax = plot.partition(triangle)
    assert all(ax.viewLim.contains(*corner) for corner in [(100, -50), (103, -50), (100, -47)])
    assert ax.viewLim.width < 10
    assert ax.get_title().startswith("7 activation regions (exact)\nin the window [")
    assert framed_sides(ax) == []


def test_the_chosen_window_holds_every_tooth_of_a_deep_sawtooth():
    ax = plot.function(regions.construct.sawtooth(11))
    assert -0.5 < ax.get_xlim()[0] <= 0 and 1 <= ax.get_xlim()[1] < 1.5
    assert pixels_at(ax, np.random.default_rng(0).uniform(0, 1, (100, 2))).mean() > 0.5


def test_only_the_endless_sides_are_open(diamond):
    ax = plot.partition(diamond, Box([-1, -np.inf], [np.inf, 2]))
    assert (ax.get_xlim()[0], ax.get_ylim()[1]) == (-1, 2)
    assert framed_sides(ax) == ["left", "top"]


def test_a_polytope_is_drawn_as_it_is(diamond):
    ax = plot.partition(diamond, Polytope([[-1, 0], [0, -1], [1, 1]], [1, 1, 1]))
    assert sum(shapely.Polygon(p.vertices).area for p in artist(ax, "regions").get_paths()) == pytest.approx(
        4.5
    )


def test_data_give_the_window_and_take_the_colour_of_their_class(random_net):
    ax = plot.partition(random_net(2, 4, 3), data=[[10, 20], [12, 21]], labels=[2, 2])
    assert 9.5 < ax.get_xlim()[0] < 10 < 12 < ax.get_xlim()[1] < 12.5
    assert artist(ax, "data").get_facecolor()[0, :3] == pytest.approx(0.85 * class_colours(np.array(2)))


def test_a_slice_marks_its_anchors_and_projects_the_data(random_net):
    images = np.random.default_rng(0).uniform(size=(3, 64))
    plane = Slice.through(*images)
    ax = plot.partition(random_net(64, 5, 2), plane, data=images)
    assert np.array(artist(ax, "data").get_offsets()) == pytest.approx(plane.anchors)
    thumbnails = [box.offsetbox.get_data() for box in ax.artists if isinstance(box, AnnotationBbox)]
    assert np.array(thumbnails)[..., 0] == pytest.approx(images.reshape(3, 8, 8))


def test_the_graph_is_the_network_and_its_hinges_add_up_to_it(random_net):
    net, x = random_net(1, 8, 8, 1), np.linspace(-3, 3, 500)
    ax = plot.function(net, Box(-3, 3), hinges=True)
    assert np.interp(x, *artist(ax, "function").get_data()) == pytest.approx(net(x[:, None])[:, 0])
    hinges = [np.interp(x, *hinge.T) for hinge in artist(ax, "hinges").get_segments()]
    assert len(hinges) > 5
    assert sum(hinges) + np.interp(x, *artist(ax, "affine part").get_data()) == pytest.approx(
        net(x[:, None])[:, 0]
    )


def test_the_hinges_of_a_shallow_network_are_its_units():
    ax = plot.function(Network([[[-1], [2]], [[3, 1]]], [[0, -1], [5]]), Box(-1, 1), hinges=True)
    drawn = np.array(artist(ax, "hinges").get_segments())
    assert drawn == pytest.approx(np.array([[[-1, 3], [0, 0], [1, 0]], [[-1, 0], [0.5, 0], [1, 1]]]))
    assert artist(ax, "affine part").get_ydata() == pytest.approx([5, 5])


def test_the_surface_lies_on_the_graph(random_net):
    net = random_net(2, 6, 2)
    ax = plot.surface(net, Box(-2, 2), output=1)
    corners = artist(ax, "regions").polygons.reshape(-1, 3)
    assert corners[:, 2] == pytest.approx(net(corners[:, :2])[:, 1])


def test_the_decision_surface_of_a_norm_is_an_octahedron():
    ax = plot.decision_surface(
        Network([np.vstack([np.eye(3), -np.eye(3)]), np.ones((1, 6))]), Box(-2, 2), level=1
    )
    faces = {frozenset(map(tuple, face.round(9))) for face in artist(ax, "regions").polygons}
    signs = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    assert faces == {frozenset(map(tuple, np.diag(sign))) for sign in signs}


def test_the_faces_of_each_cell_enclose_its_volume(random_net):
    part = regions.analyze(random_net(3, 6, 5, 1), Box([-1, -2, 0], [1, 2, 9]))
    offsets = part.inequalities().offsets
    owners = np.repeat(np.arange(len(part)), np.diff(offsets))
    faces, _ = face_polygons(part, owners, np.arange(len(owners)) - offsets[owners], np.array([2.0, 4, 9]))
    cones = np.einsum("fj,fkj->f", faces[:, 0], np.cross(faces, np.roll(faces, -1, axis=1))) / 6
    assert np.bincount(owners, cones) == pytest.approx(part.volumes, abs=1e-9)


@pytest.mark.parametrize("projection", ["persp", "ortho"])
@pytest.mark.parametrize(("azimuth", "nearest"), [(10, 1), (190, 0)])
def test_the_nearest_cell_is_painted_last_with_the_faces_that_it_shows(projection, azimuth, nearest):
    part = regions.analyze(Network([[[1, 0, 0]], [[1]]]), Box(-1, 1))
    ax = plot.cells(part, ax=pyplot.figure().add_subplot(projection="3d", proj_type=projection, azim=azimuth))
    ax.figure.canvas.draw()
    faces = artist(ax, "regions")
    front = faces.polygons[np.argmax((2 * nearest - 1) * faces.polygons[..., 0].mean(axis=1))]
    expected = np.column_stack(proj_transform(*front.T, ax.M)[:2])
    assert any(np.allclose(path.vertices[:-1], expected) for path in faces.get_paths()[-3:])


def test_given_axes_are_used_and_no_style_changes(random_net):
    before = dict(matplotlib.rcParams)
    for draw, inputs, projection in [
        (plot.function, 1, None),
        (plot.partition, 2, None),
        (plot.surface, 2, "3d"),
        (plot.cells, 3, "3d"),
        (plot.decision_surface, 3, "3d"),
    ]:
        ax = pyplot.figure().add_subplot(projection=projection)
        assert draw(random_net(inputs, 4, 2), ax=ax) is ax
        ax.figure.canvas.draw()
    assert dict(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fill": "plaid"}, "fill must be"),
        ({"output": 1}, "no output 1"),
        ({"layer": 2}, "no hidden layer 2"),
        ({"level": float("nan")}, "NaN"),
        ({"data": [[0, 0, 0]]}, "2 numbers each"),
        ({"data": [[0, 0]], "labels": [1, 2]}, "2 labels for 1"),
    ],
)
def test_bad_arguments_are_named(diamond, options, cause):
    with pytest.raises(regions.RegionsError, match=cause):
        plot.partition(diamond, Box(-1, 1), **options)
