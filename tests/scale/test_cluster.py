"""Runs on a Dask cluster of separate processes, which these tests start on the loopback interface."""

import json
import os
import signal
import socket
import time

import numpy as np
import pytest
from networks import random_layers
from scale.helpers import MEDIUM, MEDIUM_COUNT, SMALL, SMALL_COUNT, assert_same, run

import regions
from regions import Box, RegionsError
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Run
from regions._model.problem import Problem
from regions._parallel import cluster as _cluster
from regions._parallel.workers import Workers

distributed = pytest.importorskip("distributed")

ENDLESS = regions.Network(*random_layers(0, [10, 60, 60, 1]))


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as started:
        yield started


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster, set_as_default=False) as connected:
        yield connected


def watched(network, client, act, **options):
    """Calls ``act`` once, when the first regions have come in and others are under way."""
    acted = []

    class Watched(Run):
        def _expected(self):
            if self.found and not acted:
                acted.append(act())

    problem = Problem.of(regions.load(network), Box(-1, 1))
    run = Watched(PreparedProblem(problem), Workers(client=client), **options)
    part = regions.Partition(run.collect())
    assert acted
    return run, part


def test_the_same_regions_in_the_same_order(client, tmp_path):
    expected = regions.analyze(MEDIUM, Box(-1, 1), workers=1)
    assert regions.count(MEDIUM, Box(-1, 1), client=client) == MEDIUM_COUNT
    first = regions.analyze(MEDIUM, Box(-1, 1), client=client, max_regions=5000, save_to=tmp_path / "p")
    assert len(first) == 5000
    assert_same(
        regions.analyze(MEDIUM, Box(-1, 1), client=client, save_to=tmp_path / "p", resume=True), expected
    )


@pytest.mark.parametrize("verb", ["analyze", "count"])
def test_the_commands_use_the_scheduler(verb, cluster, client):
    with distributed.get_task_stream(client) as stream:
        result = run(verb, SMALL, "--box", "-1:1", "--scheduler", cluster.scheduler_address, "--json")
    assert json.loads(result.stdout)["regions"] == SMALL_COUNT
    assert any("run_task" in task["key"] for task in stream.data)


def test_a_worker_is_killed_mid_run(client, monkeypatch):
    monkeypatch.setattr("regions._enumerate.run._REMOTE_TASK_SECONDS", 0.02)
    processes = client.run(os.getpid)

    def kill():
        holders = [worker for key, workers in client.who_has().items() if "Site" in key for worker in workers]
        os.kill(processes[holders[0]], getattr(signal, "SIGKILL", signal.SIGTERM))

    _, part = watched(MEDIUM, client, kill)
    assert len(part) == MEDIUM_COUNT
    assert_same(part, regions.analyze(MEDIUM, Box(-1, 1)))
    assert client.run(os.getpid, on_error="ignore") != processes


def test_losing_the_scheduler_keeps_what_was_found(client):
    run, part = watched(ENDLESS, client, client.close)
    assert not part.complete and "Dask scheduler" in run.stopped_by
    assert_same(part, regions.analyze(ENDLESS, Box(-1, 1), max_regions=len(part)))


def test_a_stopped_run_frees_the_workers(client, monkeypatch):
    """These tasks would each run for days."""
    monkeypatch.setattr("regions._enumerate.run._FIRST_BUDGET", 10**12)
    with pytest.raises(regions.IncompleteError):
        regions.count(ENDLESS, Box(-1, 1), client=client, time_limit=0.5)
    for worker in client.nthreads():
        assert client.submit(time.time, workers=[worker], pure=False).result(timeout=60)


def test_bad_input_found_by_a_worker(client):
    with pytest.raises(RegionsError, match="polytope is empty"):
        regions.count(SMALL, regions.Polytope([[1, 0], [-1, 0]], [-1, -1]), client=client)


def test_a_worker_with_another_release(client, monkeypatch):
    monkeypatch.setattr(_cluster, "__version__", "0.0.1")
    with pytest.raises(RegionsError, match=r"this machine has 0\.0\.1"):
        regions.count(SMALL, Box(-1, 1), client=client)


def test_bad_arguments(client):
    for options, message in (({"client": 4}, "Dask Client"), ({"client": client, "workers": 2}, "not both")):
        with pytest.raises(RegionsError, match=message):
            regions.count(SMALL, **options)


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(_cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        result = run("count", SMALL, "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert result.exit_code == 2 and "cannot reach a Dask scheduler" in result.stderr


def test_a_level_set_is_the_same(client):
    level = float(regions.load(MEDIUM)(np.zeros(regions.load(MEDIUM).input_dim))[0])
    here, there = (regions.level_set(MEDIUM, Box(-1, 1), level, client=own) for own in (None, client))
    assert (
        len(here.faces) > 50 and np.array_equal(here.vertices, there.vertices) and here.betti == there.betti
    )
