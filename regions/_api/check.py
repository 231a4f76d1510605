"""The check of a partition."""

from regions._check import check
from regions._check.report import CheckReport
from regions._complex.subdivision import Subdivision


def check_partition(
    part: Subdivision, exact: bool, time_limit: float | None, workers: int | None
) -> CheckReport:
    return check(part, exact=exact, time_limit=time_limit)
