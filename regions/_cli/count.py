"""``regions count``."""

from typing import Any

import click

from regions._base.errors import InputError
from regions._cli import options, summary
from regions._cli.model import loader_options, model_argument
from regions._cli.output import INCOMPLETE, print_json
from regions._cli.progress import progress_bar
from regions._cli.slices import slice_options
from regions._cli.subject import EARLIER_STOP, Subject, read_subject
from regions._parallel.deadline import Deadline


@click.command()
@model_argument
@options.box
@slice_options
@options.pieces
@click.option("--estimate", is_flag=True, help="Estimate the count, with a 95% interval, by random descents.")
@click.option(
    "--population", type=int, metavar="N", help="For --estimate: more is slower and closer. Default: 128."
)
@click.option("--seed", type=int, metavar="N", help="For --estimate. Default: 0.")
@options.as_json
@options.time_limit
@options.max_regions
@options.engine
@options.workers
@options.scheduler
@loader_options
def command(
    model: str,
    box: str | None,
    through: str | None,
    axes: str | None,
    at: str | None,
    pieces: bool,
    estimate: bool,
    population: int | None,
    seed: int | None,
    as_json: bool,
    time_limit: float | None,
    max_regions: int | None,
    engine: str,
    workers: int | None,
    scheduler: str | None,
    **loading: Any,
) -> None:
    """Count the activation regions, without storing them."""
    from regions._api.enumeration import collect, start_run
    from regions._parallel.cluster import connected

    subject = read_subject(model, box, through, axes, at, **loading)
    if estimate:
        _refuse(
            "--estimate", pieces=pieces or None, max_regions=max_regions, workers=workers, scheduler=scheduler
        )
        _estimate(subject, as_json, population=population, seed=seed, engine=engine, time_limit=time_limit)
        return
    _refuse("an exact count; add --estimate", population=population, seed=seed)
    with connected(None if subject.folder else scheduler) as client, Deadline(time_limit).in_force():
        if subject.saved is not None:
            part, found, stopped_by = subject.saved, len(subject.saved), EARLIER_STOP
        else:
            with progress_bar() as progress:
                run = start_run(
                    subject.problem, engine, workers, None, max_regions, progress, client=client, keep=pieces
                )
                part, found, stopped_by = collect(run), run.found, run.stopped_by or ""
        facts = {"regions": found, "complete": part.complete, "domain": str(part.domain)}
        if pieces and part.complete:
            facts |= summary.piece_facts(part)
    if as_json:
        print_json(facts)
    else:
        click.echo(summary.count_line(found, part.domain, None if part.complete else stopped_by))
        if "pieces" in facts:
            click.echo(summary.piece_line(facts))
    if not part.complete or (pieces and "pieces" not in facts):
        raise click.exceptions.Exit(INCOMPLETE)


def _refuse(mode: str, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {mode}")


def _estimate(subject: Subject, as_json: bool, **given: Any) -> None:
    from regions._enumerate.estimate.interval import estimate

    chosen = {name: value for name, value in given.items() if value is not None}
    found = estimate(subject.network, subject.domain, **chosen)
    if as_json:
        facts = {"regions": found.value if found.exact else None, "complete": found.exact}
        interval = {"estimate": found.value, "lower": found.lower, "upper": found.upper}
        print_json(facts | interval | {"domain": str(found.domain)})
    else:
        click.echo(found)
