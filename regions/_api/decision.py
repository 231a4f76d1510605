"""Where each class wins."""

from typing import Any

from regions._api.enumeration import enumerating_workers
from regions._api.inputs import problem_of
from regions._api.partition import Partition
from regions._complex.decision import Decision, deciding_problem
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Run
from regions._io.readers import Model
from regions._model.domains import Domain
from regions._parallel.deadline import Deadline


def decision(
    net: Model,
    domain: Domain | None = None,
    *,
    level: float | None = None,
    output: int = 0,
    engine: str = "auto",
    workers: int | None = None,
    time_limit: float | None = None,
    max_regions: int | None = None,
    client: Any = None,
) -> Decision:
    """Where each class wins: the largest output, or the side of ``level`` on which one ``output`` lies.

    A network with one output has the level 0 by default. If a limit stops the work, this raises ``IncompleteError``.
    """
    problem = problem_of(net, domain)
    with Deadline(time_limit):
        prepared = PreparedProblem(deciding_problem(problem, level, output))
        cells = Partition(Run(prepared, enumerating_workers(workers, client), max_regions, engine).collect())
        return Decision(cells, level, output)
