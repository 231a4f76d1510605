import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import regions
from regions._cli.slices import read_slice

QUICK = ("--dpi", 40)


@pytest.mark.parametrize(("suffix", "mark"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("PDF", b"%PDF")])
@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        (1, ["--hinges"]),
        (2, ["--fill", "output", "--boundary"]),
        (2, ["--kind", "layers"]),
        (3, ["--level", 0]),
    ],
)
def test_every_format(run, random_net, inputs, options, suffix, mark):
    run("plot", random_net(inputs, 4, 3, 2), *options, *QUICK, "-o", f"out.{suffix}")
    assert Path(f"out.{suffix}").read_bytes().startswith(mark)


def test_the_classes_are_reported(run, diamond):
    found = json.loads(run("plot", diamond, "--box", "-2:2", "--level", 1, "--json", *QUICK).stdout)
    assert (found["regions"], found["complete"]) == (4, True)
    assert [(row["share"], row["holes"]) for row in found["classes"]] == [(0.125, 0), (0.875, 1)]
    assert Path(found["file"]).exists()


def test_a_chosen_window_is_announced(run, diamond):
    assert "The window was chosen to show the regions" in run("plot", diamond, *QUICK).stdout


def test_a_spreadsheets_file_gives_the_same_picture(run, random_net):
    Path("clean.csv").write_text("a,b,kind\n0.5,1.5,cat\n-1,0.25,dog\n")
    Path("saved.csv").write_bytes(
        "\ufeffMy pets;;\r\n\r\na;b;kind\r\n0,5;1,5;cat\r\n-1;0,25;dog\r\n;;\r\n".encode()
    )
    for name in ("clean", "saved"):
        run("plot", random_net(2, 4, 2), "--data", f"{name}.csv", "-o", f"{name}.png", *QUICK)
    assert Path("clean.png").read_bytes() == Path("saved.png").read_bytes()


def test_names_stay_text(run, diamond):
    names = [r"$\broken{$", "<b>&amp;", "_hidden $5 to $6"]
    Path("data.csv").write_text(f"{names[0]},{names[1]},label\n0,0,{names[2]}\n1,1,bell\a\n")
    run("plot", diamond, "--data", "data.csv", "--title", "$^$", "-o", "out.svg")
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    comments = [node.text.strip() for node in ElementTree.parse("out.svg", parser).iter(ElementTree.Comment)]
    assert {names[0], f"data: {names[2]}", "$^$"} <= set(comments)


def test_checkpoints_play_in_numeric_order(run, random_net):
    for step in (1, 2, 10):
        regions.save_onnx(random_net(2, 4, 1, seed=step), f"step{step}.onnx")
    for name, steps in (("shell", (1, 10, 2)), ("typed", (1, 2, 10)), ("reversed", (10, 2, 1))):
        run("plot", *(f"step{step}.onnx" for step in steps), "--box", "-1:1", "-o", f"{name}.gif", *QUICK)
    assert Image.open("shell.gif").n_frames == 3
    assert (
        Path("shell.gif").read_bytes() == Path("typed.gif").read_bytes() != Path("reversed.gif").read_bytes()
    )


def test_a_stopped_run_draws_what_it_found_and_says_so(run, random_net):
    result = run("plot", random_net(2, 12, 1), "--box", "-2:2", "--max-regions", 5, "-o", "out.svg", status=3)
    assert "at least 5" in result.stdout
    assert "At least 5 activation regions (incomplete)" in Path("out.svg").read_text()


@pytest.mark.parametrize("verb", ["plot", "report"])
def test_a_large_model_is_told_how_to_give_a_slice(run, random_net, verb):
    message = run(verb, random_net(784, 4, 2), status=2).stderr
    assert "--through" in message and "--axes" in message


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "out.bmp"], "must end in"),
        (["-o", "missing/out.png"], "cannot write"),
        (["--hinges"], "--hinges does not apply"),
        (["--kind", "decision"], "needs 3 free inputs"),
        (["--data", "missing.csv"], "No such file"),
        (["--axes", "0,0"], "twice"),
        (["--axes", "0,2"], "no input '2'"),
        (["--axes", "0", "--at", "1,2,3"], "--at has 3"),
        (["--at", "1"], "needs --axes"),
        (["--extent", "all"], "needs --through"),
    ],
)
def test_bad_input_gets_one_message_and_no_file(run, diamond, options, cause):
    assert cause in run("plot", diamond, *options, status=2).stderr
    assert [path.suffix for path in Path().iterdir()] == [".onnx"]


def test_the_extent_says_how_far_a_slice_reaches(run):
    """The walls are x0 = -0.1, which misses the triangle, and x0 = 9, which misses the rectangle too."""
    net = regions.Network([[[1, 0, 0], [1, 0, 0]], [[1, 1]]], [[0.1, -9], None])
    np.save("three.npy", np.eye(3))
    through = (net, "--through", "three.npy")
    for extent, count in [((), 2), (("--extent", "hull"), 1), (("--extent", "all"), 3)]:
        assert json.loads(run("count", *through, *extent, "--json").stdout)["regions"] == count
    assert json.loads(run("plot", *through, "--extent", "hull", "--json", *QUICK).stdout)["regions"] == 1
    run("verify", *through, "--extent", "hull", "--assert", "y0 <= 1.2")
    run("verify", *through, "--extent", "all", "--assert", "y0 <= 1.2", status=1)
    assert "not both" in run("count", *through, "--extent", "all", "--box", "0:1", status=2).stderr


def test_axes_keep_their_own_coordinates(random_net):
    net = random_net(4, 3, 1)
    assert read_slice(net, "-1:1", axes="x3,1", at="5,6,7,8").embed([0.5, -1]).tolist() == [5, -1, 7, 0.5]
    plane = read_slice(net, "0:2,0:4,0:6,0:8", axes="b,d", names="abcd")
    assert plane.embed([0, 0]).tolist() == [1, 0, 3, 0]
    assert plane.domain.upper.tolist() == [4, 8]
