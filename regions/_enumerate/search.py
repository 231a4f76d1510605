"""How to enumerate: the choices that a user makes, and runs under them."""

from dataclasses import dataclass, replace

from regions import _planner as planner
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
    in_tiles: bool = True  # if not, a window must fit one fold
    run: Run | None = None  # the latest

    def __post_init__(self) -> None:
        if self.max_regions is not None:
            self.max_regions = whole_number(self.max_regions, "the region limit")
        threads = self.workers.local_threads
        self._folding = Folding(self.arithmetic, threads, self.max_regions, self.in_tiles, engine=self.engine)

    def folded(self, problem: Problem, *, may_be_long: bool = False, keep: Keep = True) -> Problem:
        """The problem itself or, if its network is large and its domain a window, with a fold or a tiling."""
        folding = replace(self._folding, keeps=keep is True)
        return folding.apply(problem, may_be_long or self.workers.client is not None)

    def folded_for_faces(self, problem: Problem, *, may_be_long: bool = False) -> Problem:
        """Likewise, for work that joins regions at their faces. Across tiles, that needs the network written out."""
        search = replace(self, in_tiles=False) if planner.is_large(problem) else self
        return search.folded(problem, may_be_long=may_be_long, keep=len(problem.free) > 2)

    def start(self, problem: Problem, *, keep: Keep = True) -> Run:
        return self.start_as_is(self.folded(problem, keep=keep), keep=keep)

    def start_as_is(self, problem: Problem, *, keep: Keep = True) -> Run:
        self.run = Run(PreparedProblem(problem), self.workers, self.max_regions, self.engine, keep=keep)
        return self.run
