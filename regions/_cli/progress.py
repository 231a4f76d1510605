"""Showing how a run is going, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from regions._enumerate.run import Progress, Run

_ADVICE = (
    "Try a slice (--through FILE or --axes I,J) or a smaller --box; 'regions count --estimate' needs no "
    "enumeration. Ctrl-C stops the run and keeps what it has found."
)
_BAR = (
    "about {percentage:.0f}% |{bar}| {n_fmt} of about {total_fmt} regions [{elapsed}<{remaining}, {rate_fmt}]"
)
_LARGEST_TOTAL = 10**15


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A bar if standard error is a terminal, and in any case a warning if the run is hopeless."""
    from tqdm import tqdm

    warned = False
    with tqdm(unit=" regions", unit_scale=True, disable=None, leave=False, delay=0.5, miniters=0) as bar:

        def show(run: "Run") -> None:
            nonlocal warned
            if not warned and (warning := run.warning):
                warned = True
                bar.write(f"Warning: {warning}. {_ADVICE}", file=sys.stderr)
            total = None if run.forecast is None else run.forecast.total
            known = total is not None and run.found < total < _LARGEST_TOTAL
            bar.total, bar.bar_format = (total, _BAR) if known else (None, None)
            bar.update(run.found - bar.n)

        yield show
