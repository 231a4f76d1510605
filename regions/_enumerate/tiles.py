"""A window that is too large for one fold, as *tiles*: cells of the search tree that are each folded by themselves.

Near its root the tree is that of the first few gates that may switch, whose inputs are affine in the coordinates. So
a *prefix* of the network, which has only those, gives the tree's upper nodes. A node that is still too large when its
prefix has no gate left gets a prefix of its own. No region is cut in two, and a path means what it does without tiles.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regions import _planner as planner
from regions._base import Bits, Floats, InputError, Ints, Stopped
from regions._enumerate.folding import window_of
from regions._enumerate.prepared import PreparedProblem
from regions._enumerate.rebuild import corners_by_vertices
from regions._enumerate.table import Columns
from regions._enumerate.walker import Keep, Task, TaskResult, Walker
from regions._exact.probes import RISK
from regions._fold.forecast import Tangent
from regions._fold.guards import Guards
from regions._fold.sweep import OverBudget
from regions._fold.window import MEMORY_BUDGET, HeldWindow, TooManyOpen, Unfoldable, WindowFolder
from regions._model import Fold, Problem, probed, widened
from regions._rounding import SAFETY

# A fold takes over a millisecond, so this many would take a thread decades. They share the risk that one fold has.
_MOST_FOLDS = 2**40

_PREFIX_CELLS = 2048  # about as many as the gates of a prefix can make
_MOST_PREFIX_GATES = 4096
_MEASURE_AGAIN = 8.0  # once a box is so many times smaller than that of the last forecast
_MOST_OVERSIZE = 1.3
_SCRAP = 0.3  # of a cell's size
_PADDING = 2.0**-20  # of a cell's width, so that no side of its box is a facet
_KEPT_PREFIXES = 16  # for each walker

Value = TypeVar("Value")


@dataclass(frozen=True)
class _TreeCell:
    """The cell at the end of ``path``, inside the box of its ``window``, which holds the gates decided so far.

    About ``density`` units switch for each unit of a box's size, as forecast on a box of ``measured_size``.
    """

    path: bytes
    window: HeldWindow
    guards: Guards
    density: float
    measured_size: float


class Tile(NamedTuple):
    """The cell at the end of ``path``. In the tree of the ``prepared`` fold, it is at the end of ``entrance``."""

    path: bytes
    entrance: bytes
    prepared: PreparedProblem


class _Leaves(NamedTuple):
    """The regions of a prefix within its cell, in order, with a box around each in the window's coordinates."""

    fold: Fold
    end: int
    patterns: Bits
    columns: Columns
    pool_starts: Ints
    lower: Floats
    upper: Floats


class _Node(NamedTuple):
    """The cell that some consecutive ``leaves`` make up."""

    cell: _TreeCell
    leaves: _Leaves | None
    start: int = 0
    stop: int = 1


class Tiles:
    """Finds and folds the tiles of a problem. Threads share it, and it travels as its problem."""

    def __init__(self, problem: Problem) -> None:
        assert problem.tiling is not None
        self.problem = problem
        self._tiling = problem.tiling
        self._walkers = 0
        self._nodes = _Recent()
        self._prefixes = _Recent()
        self._folded = _Recent()
        self._too_large: set[tuple[bytes, int]] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return Tiles, (self.problem,)

    def add_walker(self) -> None:
        """Keep enough for one more thread."""
        self._walkers += 1

    def cell_on(self, path: bytes, stop: Bits) -> _TreeCell | None:
        """The first cell that seems small enough, on this path and then by first children. None at a dead end."""
        node = _Node(self._root, None)
        lookahead = self._lookahead
        while not self._seems_small(node.cell):
            if node.stop - node.start == 1:
                node = self._with_prefix(node.cell, lookahead, stop)
                # Gates that only touch the cell are open too, and thousands do at a flat image.
                is_uncut = node.stop == 1
                lookahead = min(2 * lookahead, _MOST_PREFIX_GATES) if is_uncut else self._lookahead
                continue
            if self._would_only_shed(node):
                break
            child = self._child(node, path[len(node.cell.path) :])
            if child is None:
                return None
            node = child
        return node.cell

    def fold(self, cell: _TreeCell) -> Tile | None:
        """None if the cell proves too large. From then on it does not seem small."""
        tile = self._folded.get(_key(cell), lambda: self._fold(cell), 2 * self._walkers)
        if tile is None:
            self._too_large.add(_key(cell))
        return tile

    @cached_property
    def _window(self) -> Problem:
        """The problem that is folded: in few coordinates, and without the gates that were added to the network."""
        window = self.problem.unfolded
        if window.folds_on_a_slice:
            window = window.along_free_coordinates(*self._box)
        added = 2 * len(self._tiling.probes)
        return replace(window, stages=window.stages[: len(window.stages) - added])

    @cached_property
    def _box(self) -> tuple[Floats, Floats]:
        box = window_of(self.problem.unfolded)
        assert box is not None
        return box

    @cached_property
    def _folder(self) -> WindowFolder:
        window = self._window
        return WindowFolder(
            window.stages, lambda: window.digest, self._tiling.arithmetic, RISK / 16 / _MOST_FOLDS
        )

    @cached_property
    def _root(self) -> _TreeCell:
        return self._measured(_TreeCell(b"", HeldWindow(*self._box), Guards.none(), 0.0, math.inf))

    @cached_property
    def _tile_units(self) -> int:
        return planner.units_in_a_tile(self.problem)

    @cached_property
    def _gate_count(self) -> int:
        return sum(stage.width for stage in self._window.stages if stage.gated)

    @cached_property
    def _lookahead(self) -> int:
        """The most gates that cannot make too many cells."""
        dim = len(self.problem.free)
        gates = 1
        while sum(math.comb(2 * gates, size) for size in range(dim + 1)) <= _PREFIX_CELLS:
            gates *= 2
        return gates

    def _size(self, window: HeldWindow) -> float:
        """The mean of its sides, each as a share of the whole window's. The walls that cross it grow with that."""
        lower, upper = self._box
        free = lower < upper
        return float(((window.upper - window.lower)[free] / (upper - lower)[free]).mean())

    def _would_only_shed(self, node: _Node) -> bool:
        """Whether it is nearly small enough, and its cut takes off only a scrap that is not worth a fold of its own."""
        if not self._seems_small(node.cell, _MOST_OVERSIZE):
            return False
        children = (self._child(node, digit) for digit in (b"\0", b"\1"))
        largest = max(self._size(child.cell.window) for child in children if child is not None)
        return largest > (1 - _SCRAP) * self._size(node.cell.window)

    def _seems_small(self, cell: _TreeCell, allowance: float = 1.0) -> bool:
        if len(cell.window.held) == self._gate_count:
            return True
        units = cell.density * self._size(cell.window)
        return units <= allowance * self._tile_units and _key(cell) not in self._too_large

    def _measured(self, cell: _TreeCell) -> _TreeCell:
        """With a new forecast, if the last was for a far larger box and this one is likely to be split again."""
        size = self._size(cell.window)
        is_near_a_tile = 0 < cell.density * size <= 2 * self._tile_units
        if size * _MEASURE_AGAIN > cell.measured_size or is_near_a_tile or size == 0:
            return cell
        lower, upper = cell.window.lower, cell.window.upper
        units = Tangent(self._window, lower / 2 + upper / 2).outlook(lower, upper).units
        return replace(cell, density=units / size, measured_size=size)

    def _child(self, node: _Node, digits: bytes) -> _Node | None:
        """The node that the first of these digits lead to. A pool takes one for each winner that it passes over."""
        leaves = node.leaves
        assert leaves is not None
        gate = _first_branching(leaves, node.start, node.stop)
        patterns = leaves.patterns[node.start : node.stop]
        if leaves.pool_starts[gate] < 0:
            step = digits[:1] or b"\0"
            chosen = np.flatnonzero(patterns[:, gate] == step[0])
        else:
            winners = patterns[:, leaves.pool_starts == gate].argmax(axis=1)
            passed_over = len(digits) - len(digits.lstrip(b"\1"))
            if passed_over >= len(np.unique(winners)):
                return None
            step = b"\1" * passed_over + b"\0"
            chosen = np.flatnonzero(winners == np.unique(winners)[passed_over])

        above = replace(node.cell, path=node.cell.path + step)
        start = node.start + int(chosen[0])
        return self._nodes.get(
            above.path, lambda: self._node(above, leaves, start, start + len(chosen)), 64 * self._walkers
        )

    def _node(self, above: _TreeCell, leaves: _Leaves, start: int, stop: int) -> _Node:
        """Of these leaves, with the path and the forecast of the cell ``above``."""
        fold, pattern = leaves.fold, leaves.patterns[start]
        undecided, end = len(pattern), leaves.end
        if stop - start > 1:
            undecided = _first_branching(leaves, start, stop)
            end = fold.gates[undecided]

        walls = leaves.columns.walls[leaves.columns.offsets[start] : leaves.columns.offsets[stop]]
        guards = Guards.among(fold, pattern, walls[walls < undecided].astype(np.int64))
        lower = np.maximum(leaves.lower[start:stop].min(axis=0), above.window.lower)
        upper = np.minimum(leaves.upper[start:stop].max(axis=0), above.window.upper)
        window = HeldWindow(lower, upper, fold.patterns(pattern)[:end].copy())
        return _Node(self._measured(replace(above, window=window, guards=guards)), leaves, start, stop)

    def _with_prefix(self, cell: _TreeCell, lookahead: int, stop: Bits) -> _Node:
        def work() -> _Node:
            leaves = self._leaves(cell, lookahead, stop) or self._leaves(cell, self._lookahead, stop)
            assert leaves is not None
            return self._node(cell, leaves, 0, len(leaves.patterns))

        return self._prefixes.get(_key(cell), work, _KEPT_PREFIXES * self._walkers)

    def _leaves(self, cell: _TreeCell, lookahead: int, stop: Bits) -> _Leaves | None:
        """Of the cell's prefix. None if a longer ``lookahead`` than usual makes too many."""
        try:
            fold, end = self._folder.prefix(cell.window, lookahead)
        except Unfoldable as error:
            raise InputError(str(error)) from None
        fold = cell.guards.before(fold, cell.window.lower, cell.window.upper)
        fold = replace(fold, common=np.pad(fold.common, (0, self.problem.gate_count - len(fold.common))))
        prepared = PreparedProblem(replace(self._on_domain(fold), conditions=0, boundary_only=False))

        walker = Walker(prepared, "vertex", stop)
        tasks = [Task(cell.guards.path, len(cell.guards.path))]
        parts = []
        while tasks:
            found = walker.run(tasks.pop(), _PREFIX_CELLS)
            if stop[0]:
                raise Stopped("the end of the run")
            assert found.columns is not None
            parts.append(found.columns)
            tasks += reversed(found.rest)
            if lookahead > self._lookahead and sum(map(len, parts)) > _PREFIX_CELLS:
                return None

        columns = Columns.join(parts)
        problem = prepared.problem
        lower, upper = map(self._window.lifted, _boxes_around(prepared, columns))
        return _Leaves(fold, end, problem.unpack(columns.packed), columns, problem.pool_starts, lower, upper)

    def _fold(self, cell: _TreeCell) -> Tile | None:
        most_open = planner.most_open_in_a_tile(self.problem)
        has_open_gates = len(cell.window.held) < self._gate_count
        try:
            fold = self._folder.fold(cell.window, most_open, MEMORY_BUDGET if has_open_gates else math.inf)
        except (TooManyOpen, OverBudget):
            return None
        except Unfoldable as error:
            raise InputError(str(error)) from None
        fold = cell.guards.before(fold, cell.window.lower, cell.window.upper)
        for gates in self._tiling.probes:
            fold = fold.extended(probed(fold.stages, [gates]))
        return Tile(cell.path, cell.guards.path, PreparedProblem(self._on_domain(fold)))

    def _on_domain(self, fold: Fold) -> Problem:
        problem = self.problem
        return problem.folded(widened(fold, problem.free, problem.dim) if problem.folds_on_a_slice else fold)


class TileWalker:
    """Like a ``Walker``, for a problem in tiles. Each result lies in one tile, and has that tile's fold."""

    def __init__(self, tiles: Tiles, stop: Bits) -> None:
        tiles.add_walker()
        self._tiles = tiles
        self._stop = stop
        self._walker: Walker | None = None

    def run(self, task: Task, budget: int, keep: Keep = True) -> TaskResult:
        """A task that spans several tiles is only divided, so that other workers need not wait for a fold."""
        cell = self._tiles.cell_on(task.path, self._stop)
        reached = task.path if cell is None else cell.path
        uncles = tuple(
            Task(reached[:depth] + b"\1", depth + 1)
            for depth in range(len(reached) - 1, task.floor - 1, -1)
            if not reached[depth]
        )
        columns = Columns.none(self._tiles.problem) if keep is True else None
        nothing = TaskResult(task, 0, columns, uncles, 0, 0)
        if cell is None:
            return nothing
        if uncles:
            return replace(nothing, rest=(Task(max(task.path, reached), len(reached)), *uncles))

        tile = self._tiles.fold(cell)
        if tile is None:
            return self.run(task, budget, keep)
        if self._walker is None or self._walker.prepared is not tile.prepared:
            self._walker = Walker(tile.prepared, "vertex", self._stop)
        own_task = _moved(task, tile.path, tile.entrance)
        found = self._walker.run(own_task, budget, keep)
        rest = tuple(_moved(left, tile.entrance, tile.path) for left in found.rest)
        if found.rest == (own_task,):
            rest = (task,)
        return replace(found, task=task, rest=rest, fold=tile.prepared.problem.fold if keep is True else None)


class _Recent:
    """The values of the latest keys. A thread that asks for one that is being worked out waits for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[Any, tuple[threading.Lock, list[Any]]] = OrderedDict()

    def get(self, key: Any, work: Callable[[], Value], most: int) -> Value:
        with self._lock:
            lock, held = self._entries.setdefault(key, (threading.Lock(), []))
            self._entries.move_to_end(key)
            while len(self._entries) > most:
                self._entries.popitem(last=False)
        with lock:
            if not held:
                held.append(work())
            return held[0]


def _key(cell: _TreeCell) -> tuple[bytes, int]:
    return cell.path, len(cell.window.held)


def _moved(task: Task, source: bytes, target: bytes) -> Task:
    """The part of the task below the node ``source``, in a tree where that node is at ``target``."""
    return Task(target + task.path[len(source) :], len(target) + max(0, task.floor - len(source)))


def _first_branching(leaves: _Leaves, start: int, stop: int) -> int:
    """The first gate in which these leaves differ, or the first of its pool."""
    gate = int((leaves.patterns[start] != leaves.patterns[stop - 1]).argmax())
    return gate if leaves.pool_starts[gate] < 0 else int(leaves.pool_starts[gate])


def _boxes_around(prepared: PreparedProblem, columns: Columns) -> tuple[Floats, Floats]:
    """For each region, the sides of a box in the free coordinates that holds it well inside."""
    if prepared.problem.chart.dim < prepared.problem.dim:
        prepared = prepared.chart
    found = list(corners_by_vertices(prepared, columns))
    points = np.concatenate([corners.points[:, prepared.problem.free] for corners in found])
    radii = np.concatenate([corners.radii for corners in found])[:, None] * prepared.frame.scale
    counts = np.concatenate([corners.counts for corners in found])

    starts = np.cumsum(counts) - counts
    errors = SAFETY * radii + 4 * np.spacing(abs(points))
    lower = np.minimum.reduceat(points - errors, starts)
    upper = np.maximum.reduceat(points + errors, starts)
    padding = _PADDING * (upper - lower)
    return lower - padding, upper + padding
