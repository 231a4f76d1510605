"""The main entry points: all regions, their number, or the one at a point."""

import os
from pathlib import Path
from typing import Any

from regions._base.arrays import point_rows
from regions._base.errors import IncompleteError, InputError
from regions._complex.cell import Region
from regions._complex.description import counted
from regions._complex.geometry import RegionBatch
from regions._complex.locate import Locator
from regions._complex.subdivision import Partition
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import INTERRUPT, Limits, Progress, Run
from regions._enumerate.table import Columns
from regions._io.readers import load
from regions._io.writers.export import checked_target, is_folder_name
from regions._model.domains import Domain
from regions._model.problem import Problem
from regions._parallel.cluster import Cluster
from regions._parallel.deadline import warn
from regions._parallel.pool import Threads, Workers


def analyze(
    net: Any,
    domain: Domain | None = None,
    *,
    engine: str = "auto",
    workers: int | None = None,
    time_limit: float | None = None,
    max_regions: int | None = None,
    client: Any = None,
    save_to: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Partition:
    """Every activation region of ``net`` on ``domain``, by default all of R^d.

    ``engine`` is "lp", "vertex" or "auto". The work runs on ``workers`` threads, by default one for each core, or
    on the cluster of a Dask ``client``. None of these changes the regions or their order. A run that a limit or
    Ctrl-C stops returns the regions found so far, with ``complete`` false.

    With ``save_to``, the regions go to that new folder as they are found, and are not kept in memory. With
    ``resume`` too, the folder may hold an earlier part of the same run, which is continued.
    """
    if resume and save_to is None:
        raise InputError("resume=True needs save_to, the folder of the run to continue")
    folder = None if save_to is None else _folder(save_to)
    problem = Problem.of(load(net), domain)
    run = start_run(problem, engine, workers, time_limit, max_regions, client=client, keep=True)
    partition = collect(run) if folder is None else record(run, folder, resume)
    if run.stopped_by == INTERRUPT and not run.complete:
        warn(f"{shortfall(run)}, so the partition is incomplete")
    return partition


def count(
    net: Any,
    domain: Domain | None = None,
    *,
    engine: str = "auto",
    workers: int | None = None,
    time_limit: float | None = None,
    max_regions: int | None = None,
    client: Any = None,
) -> int:
    """The exact number of activation regions, in constant memory. Raises IncompleteError if a limit stops it."""
    problem = Problem.of(load(net), domain)
    run = start_run(problem, engine, workers, time_limit, max_regions, client=client, keep=False)
    collect(run)
    if run.complete:
        return run.found
    raise (KeyboardInterrupt if run.stopped_by == INTERRUPT else IncompleteError)(shortfall(run))


def region_at(net: Any, x: Any, domain: Domain | None = None) -> Region:
    """The region that holds ``x``, without enumerating. On a boundary, one of those that touch ``x``."""
    return region_of(PreparedProblem.of(Problem.of(load(net), domain)), x)


def region_of(prepared: PreparedProblem, x: Any) -> Region:
    problem, locator = prepared.problem, Locator(prepared.problem, prepared.flat_net)
    points, _ = point_rows(x, problem.dim)
    if len(points) != 1:
        raise InputError(f"expected one input, but got {len(points)}")
    if not locator.contains(points)[0]:
        raise InputError(f"the input lies outside {problem.domain}")
    packed = locator.packed_patterns(points)
    pattern = problem.unpack(packed[0])
    inner = locator.nearby_interior_point(points[0], pattern)
    return Region(RegionBatch(prepared, Columns.of_patterns(problem, packed, inner[None])), 0)


def start_run(
    problem: Problem,
    engine: str = "auto",
    workers: int | None = None,
    time_limit: float | None = None,
    max_regions: int | None = None,
    progress: Progress | None = None,
    *,
    client: Any = None,
    keep: bool,
) -> Run:
    limits, prepared = Limits(time_limit, max_regions), PreparedProblem.of(problem)
    crew = _crew(prepared, engine, workers, client)
    return Run(prepared, crew, limits, keep=keep, progress=progress or warner())


def _crew(prepared: PreparedProblem, engine: str, workers: int | None, client: Any) -> Workers:
    if client is None:
        return Threads(prepared, engine, workers)
    if workers is not None:
        raise InputError(
            "give a number of workers or a Dask cluster, not both: a cluster has its own workers"
        )
    return Cluster(prepared, engine, client)


def warner() -> Progress:
    """A callback that issues a Python warning if a run is unlikely to finish."""
    warned = False

    def warn_once(run: Run) -> None:
        nonlocal warned
        if not warned and (warning := run.warning):
            warned = True
            advice = "Try a regions.Slice or a smaller regions.Box, or regions.estimate."
            warn(f"{warning}. {advice}")

    return warn_once


def collect(run: Run) -> Partition:
    parts = []
    for batch in run:
        if batch.columns is not None:
            parts.append(batch.columns)
            run.kept_bytes += batch.columns.nbytes
    columns = Columns.join(parts) if parts else Columns.none(run.prepared.problem)
    return Partition(run.prepared, columns, run.complete, b"" if run.complete else run.position)


def record(run: Run, folder: Path, resume: bool) -> Partition:
    """Like ``collect``, but into a folder."""
    from regions._io.store.writer import writer_at

    with writer_at(folder, run.prepared.problem, resume) as writer:
        return writer.record(run)


def _folder(path: str | os.PathLike[str]) -> Path:
    folder = checked_target(path)
    if not is_folder_name(folder):
        raise InputError(f"save_to takes a folder, NAME.regions; Partition.save writes {folder.suffix} files")
    return folder


def partition_of(problem: Problem, *args: Any, **options: Any) -> Partition:
    """Takes what ``start_run`` takes."""
    return collect(start_run(problem, *args, **options, keep=True))


def shortfall(run: Run) -> str:
    return f"{run.stopped_by} stopped the run after {counted(run.found, 'activation region')}"
