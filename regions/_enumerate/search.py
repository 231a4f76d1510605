"""How to enumerate: the choices that a user makes, and runs under them."""

from dataclasses import dataclass

from regions._base import whole_number
from regions._enumerate.folding import Folding
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.run import Run
from regions._enumerate.walker import Keep
from regions._model import Problem
from regions._parallel import Workers


@dataclass
class Enumerator:
    workers: Workers
    max_regions: int | None = None
    engine: str = "auto"
    arithmetic: str = "auto"
    run: Run | None = None  # the latest

    def __post_init__(self) -> None:
        if self.max_regions is not None:
            self.max_regions = whole_number(self.max_regions, "the region limit")
        self._folding = Folding(self.arithmetic, self.workers.local_threads, self.max_regions)

    def folded(self, problem: Problem, *, may_be_long: bool = False) -> Problem:
        """The problem itself, unless its network is large and its window small."""
        return self._folding.apply(problem, may_be_long or self.workers.client is not None)

    def start(self, problem: Problem, *, keep: Keep = True) -> Run:
        return self.start_as_is(self.folded(problem), keep=keep)

    def start_as_is(self, problem: Problem, *, keep: Keep = True) -> Run:
        self.run = Run(PreparedProblem(problem), self.workers, self.max_regions, self.engine, keep=keep)
        return self.run
