"""``regions check``: the piecewise-linear theorem, tested on one network."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from regions._cli import options
from regions._cli.model import loader_options, model_argument
from regions._cli.output import FAILED, INCOMPLETE, print_json
from regions._cli.rounds import Rounds
from regions._cli.slices import slice_options
from regions._cli.subject import read_subject
from regions._parallel.deadline import Deadline, checkpoint

if TYPE_CHECKING:
    from regions._check.report import CheckReport
    from regions._complex.subdivision import Partition


@click.command("check")
@model_argument
@options.box
@slice_options
@click.option("--exact", is_flag=True, help="Do all of it in rational arithmetic. Slower, and a proof.")
@options.engine
@options.workers
@options.time_limit
@options.max_regions
@options.as_json
@loader_options
def command(
    model: str,
    box: str | None,
    through: str | None,
    axes: str | None,
    at: str | None,
    exact: bool,
    engine: str,
    workers: int | None,
    time_limit: float | None,
    max_regions: int | None,
    as_json: bool,
    **loading: Any,
) -> None:
    """Check the regions and their maps, independently of the engines.

    Under a time limit, or after Ctrl-C, as many regions are checked as there is time for.
    """
    from regions._check import refuse_high_dimension

    subject = read_subject(model, box, through, axes, at, **loading)
    refuse_high_dimension(subject.problem.dim)
    with Deadline(time_limit).in_force():
        rounds = Rounds(
            lambda first: subject.partition(first, max_regions, engine=engine, workers=workers),
            lambda part: finished_check(part, exact),
        )
    part, report = rounds.part, rounds.result
    if as_json:
        summary = {"ok": report.ok, "complete": part.complete, "domain": str(part.domain)}
        print_json({**summary, "exact": report.exact, **asdict(report)})
    else:
        click.echo(f"{_heading(part, report)}\n{report!r}")
    if not report.ok:
        click.get_current_context().exit(FAILED if report.failed else INCOMPLETE)


def finished_check(part: "Partition", exact: bool) -> "CheckReport":
    """Raises if the check was stopped with nothing to show."""
    report = part.check(exact=exact)
    if not report.failed and report.claims[0].status == "unknown":
        checkpoint()
    return report


def _heading(part: "Partition", report: "CheckReport") -> str:
    from regions._complex.description import counted

    found = ("all " if part.complete else "the first ") + counted(len(part), "activation region")
    how = "in rationals" if report.exact else "to within rounding (--exact uses rationals)"
    return f"Checked {found} on {part.domain}, {how}."
