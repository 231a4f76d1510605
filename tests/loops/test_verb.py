"""``regions loop``, the files of plants, and the portrait."""

import json
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.io
from click.testing import CliRunner
from PIL import Image
from scipy.sparse import csc_array

import regions
from regions import Box, InputError, Network, closed_loop
from regions._cli import main

A, B, GAINS = np.array([[1.0, 1], [0, 1]]), np.array([[0.5], [1]]), [-0.25, -0.875]
CONTROLLER = Network([[GAINS, GAINS], [[1, -1]]], [[1, -1], [-1]])
STATES = np.random.default_rng(0).normal(size=(10, 2)) * 3


def step(states):
    return states @ A.T + np.clip(states @ GAINS, -1, 1)[..., None] * B[:, 0]


def run(*words):
    return CliRunner().invoke(main, ["loop", "u.onnx", *words])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    regions.save_onnx(CONTROLLER, "u.onnx")
    np.savez("plant.npz", A=A, B=B, dt=0.5)
    plt.switch_backend("agg")
    yield
    plt.close("all")


def write(name, variables):
    if name.endswith(".json"):
        Path(name).write_text(json.dumps(variables, default=np.ndarray.tolist), encoding="utf-8-sig")
    elif name.endswith(".npz"):
        np.savez(name, **variables)
    elif name == "v73.mat":
        with h5py.File(name, "w", userblock_size=512) as file:
            for key, value in variables.items():
                file[key] = np.atleast_2d(value).T
                file[key].attrs["MATLAB_class"] = np.bytes_("double")
        with open(name, "r+b") as stream:
            stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    else:
        scipy.io.savemat(name, variables)
    return name


@pytest.mark.parametrize("name", ["p.json", "p.npz", "p.mat", "v73.mat"])
def test_every_format_gives_the_same_loop(name):
    sensor = {"observe": np.array([[1.0, 2], [0, 1]]), "observe_offset": np.array([0.5, 0])}
    loop = closed_loop(
        CONTROLLER, write(name, {"A": A, "B": B[:, 0], "offset": [1.0, 2], "Ts": 0.1, **sensor})
    )
    thrusts = np.clip((STATES @ sensor["observe"].T + [0.5, 0]) @ GAINS, -1, 1)
    assert loop(STATES) == pytest.approx(STATES @ A.T + np.outer(thrusts, B) + [1, 2])
    assert f"The plant is {name}" in str(loop.notes) and "0.1 apart" in str(loop.notes)


@pytest.mark.parametrize(
    ("variables", "note"),
    [
        ({"sys": {"A": A, "B": B, "C": np.eye(2), "D": 0, "Ts": -1}}, "sampled instants, and"),
        ({"A": csc_array(A), "B": B, "C": np.zeros((0, 0)), "Ts": 1}, "1 apart"),
        ({"A": A.astype(np.uint8), "B": B, "Q": np.eye(2)}, "taken to be in discrete time.*not used: 'Q'"),
    ],
)
def test_a_plant_as_matlab_saves_it(variables, note):
    loop = closed_loop(CONTROLLER, write("p.mat", variables))
    assert loop(STATES) == pytest.approx(step(STATES))
    assert all(part in str(loop.notes) for part in note.split(".*"))


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"A": A, "B": B, "Ts": 0}, "continuous time"),
        ({"A": A, "B": B, "dt": None}, "continuous time"),
        ({"A": A, "B": B, "Ad": A, "Bd": B}, "both A and Ad"),
        ({"A": A, "B": B, "Offset": [1, 2]}, "'Offset' but no offset"),
        ({"A": A}, "no B"),
        ({"one": {"A": A, "B": B}, "two": {"A": A, "B": B}}, "more than one plant"),
        ({"A": [[1, 1], [0]], "B": B}, "A "),
        ([A, B], "must have names"),
    ],
)
def test_a_doubtful_plant_is_refused(variables, words):
    result = run(write("p.json", variables))
    assert result.exit_code == 2 and words in result.stderr


def test_a_matlab_object_is_not_called_damage():
    holding_one = Path(scipy.io.matlab.__file__).parent / "tests/data/parabola.mat"
    if not holding_one.exists():
        pytest.skip("this SciPy was installed without its tests' files")
    assert "only MATLAB can read" in run(str(holding_one)).stderr


def test_the_law_is_exported_with_its_regions_measures():
    words = ["analyze", "u.onnx", "--box", "-9:9", "--merged", "--measures", "-o", "law.mat"]
    assert CliRunner().invoke(main, words).exit_code == 0
    law = scipy.io.loadmat("law.mat")
    assert law["region_slope_rank"].ravel().tolist() == [each.any() for each in law["F"].ravel()] == [0, 1, 0]


def test_equilibria_alone():
    result = run("plant.npz")
    assert (
        result.exit_code == 0
        and "(0, 0): stable" in result.stdout
        and "eigenvalues: 0.5, 0.5" in result.stdout
    )


def test_a_violation_comes_with_its_trajectory():
    """From (3, 0) the speeds are 0, -0.75, -0.75, -0.5625, and no other start goes faster."""
    question = "plant.npz", "--start", "2:3,0:0", "--steps", "6", "--safe"
    assert run(*question, "x1 >= -0.75").exit_code == run(*question, "-inf:3,-0.75:0").exit_code == 0
    result = run(*question, "x1 > -0.75", "--json")
    facts = json.loads(result.stdout)
    states = np.array(facts["trajectory"])
    assert (result.exit_code, facts["witness"], facts["unsafe_step"]) == (1, [3, 0], 1)
    assert states.shape == (7, 2) and states[1:] == pytest.approx(step(states[:-1]))
    assert "step 1: (2.625, -0.75)  unsafe" in run(*question, "x1 > -0.75").stdout


@pytest.mark.parametrize(
    ("safe", "steps", "status"), [("x0 < 3", 2, 1), ("x0 > 1.5", 2, 0), ("x0 > 1.5", 3, 1)]
)
def test_the_first_and_last_steps_count(safe, steps, status):
    """The positions are 3, 2.625, 1.875 and 1.21875."""
    assert run("plant.npz", "--start", "3:3,0:0", "--safe", safe, "--steps", str(steps)).exit_code == status


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--start 0:1", "needs --start, --safe and --steps"),
        ("--start 0:1 --steps 2 --safe x2<1", "unknown variable x2"),
        ("--start 0:1 --steps 2 --safe y0<1", "unknown variable y0"),
        ("--start 0:1,0:1,0:1 --steps 2 --safe 0:1", "the plant has 2 states"),
        ("--box 0:inf -o p.png", "must be a bounded"),
        ("-o p.txt", "must end in"),
    ],
)
def test_a_slip_is_named(words, message):
    result = run("plant.npz", *words.split())
    assert result.exit_code == 2 and message in result.stderr


def test_the_picture_names_its_plant():
    assert (
        run("plant.npz", "--start", "2:3,0:1", "--safe", "x1>-0.5", "--steps", "3", "-o", "p.png").exit_code
        == 1
    )
    assert "The plant is plant.npz" in Image.open("p.png").text["Description"]


def test_a_verdict_survives_a_picture_that_cannot_be_drawn():
    result = run("plant.npz", "--start", "0:inf", "--safe", "0:1", "--steps", "2", "-o", "p.png")
    assert result.exit_code == 1 and "is violated" in result.stdout and "must be a bounded" in result.stdout


def test_a_portrait_shows_what_simulation_does():
    start, loop = Box([2, 0], [3, 1]), closed_loop(CONTROLLER, A, B)
    ax = regions.plot.portrait(loop, Box(-5, 5), start=start, steps=2, safe="x1 > -2", sets={"$": Box(-1, 1)})
    drawn = {artist.get_gid(): artist for artist in ax.get_children()}
    states = np.random.default_rng(0).uniform(start.lower, start.upper, (200, 2))
    for index in range(3):
        path = drawn[f"step {index}"].get_path()
        assert path.contains_points(states).all()
        assert path.get_extents().get_points() == pytest.approx(np.quantile(states, [0, 1], axis=0), abs=0.2)
        states = step(states)
    assert drawn["stable equilibrium"].get_xydata().tolist() == [[0, 0]]
    assert drawn["unsafe"].get_path().contains_points([[0.5, 0.29], [0.5, 0.31]]).tolist() == [True, False]
    assert drawn["$"].get_path().get_extents().bounds == (-1, -1, 2, 2)
    with pytest.raises(InputError, match="2 states"):
        regions.plot.portrait(Network([np.eye(3)]))
