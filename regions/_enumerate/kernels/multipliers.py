"""Hints for the check: a box round each region, and multiples of its walls that prove its other margins.

Nothing here has to be right, so there are no error bounds. It is a dual simplex method in which every variable
has two bounds, so that the last goal's basis can start the next. Variables are the coordinates, then the walls.
"""

import numpy as np
from numba.extending import register_jitable

from regions._base import Floats, Ints

_CLEAR = 1e-3  # of a goal's value at the region's point: a lower bound this high will survive the check
_FAR = 1e6  # times the point's own distance; a region that goes further counts as unbounded
_REUSE_FROM = 32  # coordinates, from which a program costs far more than trying a neighbour's answer
_TOLERANCE, _TILT = 1e-13, 1e-11

_routine = register_jitable(forceinline=True, error_model="numpy", _nrt=False)


@_routine
def _set_goal(table: Floats, count: int, goal: Floats, basis: Ints, columns: Ints, ends: Floats) -> None:
    """Row ``count`` becomes the goal, in terms of the variables of the columns.

    It is tilted a little, since the method would cycle among costs that are zero.
    """
    dim, slope = len(columns), 0.0
    for k in range(dim):
        slope += abs(goal[k]) / ends[2, k]
    for k in range(dim):
        goal[k] += _TILT * slope / dim * ends[2, k] * (1 + (k * k * 40503 & 1023) / 1024)
    for j in range(dim):
        table[count, j] = goal[columns[j]] if columns[j] < dim else 0.0
    table[count, dim] = goal[dim]
    for i in range(count):
        if basis[i] < dim:
            factor = goal[basis[i]]
            for j in range(dim + 1):
                table[count, j] += factor * table[i, j]


@_routine
def _entering(ratios: Floats, gains: Floats, moves: Ints, end: int, gap: float) -> int:
    """Taking moves in the order of their ratios, the one at which the gains reach the gap; by selection."""
    start = 0
    while end - start > 1:
        middle = (start + end) >> 1
        chosen, moves[middle] = moves[middle], moves[end - 1]
        split, passed = start, 0.0
        for i in range(start, end - 1):
            move = moves[i]
            less = ratios[move] < ratios[chosen]
            moves[i], moves[split] = moves[split], move
            passed += gains[move] * less
            split += less
        moves[end - 1] = moves[split]
        moves[split] = chosen
        if passed >= gap:
            end = split
        elif passed + gains[chosen] >= gap or split + 1 == end:
            return chosen
        else:
            start, gap = split + 1, gap - passed - gains[chosen]
    return moves[start]


@_routine
def _pivot(table: Floats, count: int, row: int, column: int) -> None:
    inverse = 1 / table[row, column]
    table[row, column] = -1.0
    for j in range(table.shape[1]):
        table[row, j] *= -inverse
    source = table[row]
    for i in range(count + 1):
        if i != row:
            target = table[i]
            factor, target[column] = target[column], 0.0
            for j in range(len(source)):
                target[j] += factor * source[j]


@_routine
def _raise_bound(
    table: Floats,
    count: int,
    basis: Ints,
    columns: Ints,
    ends: Floats,
    work: Floats,
    moves: Ints,
    enough: float,
) -> float:
    """Pivot until the goal's lower bound is enough, or is its minimum. ``ends[2]`` scales each variable."""
    dim, corner, ratios, gains, bound = len(columns), work[0], work[1], work[2], 0.0
    for _ in range(50 + 30 * count):
        bound = table[count, dim]
        for j in range(dim):
            corner[j] = ends[1 if table[count, j] < 0 else 0, columns[j]]
            bound += table[count, j] * corner[j]
        if bound > enough:
            break
        row, worst, gap = -1, _TOLERANCE, 0.0
        for i in range(count):
            value = table[i, dim]
            for j in range(dim):
                value += table[i, j] * corner[j]
            below = ends[0, basis[i]] - value
            above = value - ends[1, basis[i]] if basis[i] < dim else -1.0
            if max(below, above) * ends[2, basis[i]] > worst:
                row, worst, gap = i, max(below, above) * ends[2, basis[i]], below if below > 0 else -above
        if row < 0:
            break
        end = 0
        for j in range(dim):
            span = ends[1, columns[j]] - ends[0, columns[j]]
            gains[j] = table[row, j] * (span if (table[count, j] < 0) == (gap < 0) else -span)
            ratios[j], moves[end] = abs(table[count, j] / table[row, j]), j
            end += gains[j] > 1e-9 * abs(gap)
        if end == 0:
            break
        column = _entering(ratios, gains, moves, end, abs(gap))
        _pivot(table, count, row, column)
        basis[row], columns[column] = columns[column], basis[row]
    return bound


@_routine
def _reuse(
    forms: Floats,
    target: int,
    old_walls: Ints,
    old: Floats,
    walls: Ints,
    new: Floats,
    ends: Floats,
    form: Floats,
) -> float:
    """Carry another region's multipliers over to the walls that both have. Returns the bound that they give."""
    dim = len(form) - 1
    for k in range(dim + 1):
        form[k] = forms[k, target]
    for i in range(len(walls)):
        new[i] = 0.0
        for j in range(len(old_walls)):
            new[i] += old[j] if old_walls[j] == walls[i] and old[j] > 0 else 0.0
        for k in range(dim + 1 if new[i] else 0):
            form[k] -= new[i] * forms[k, walls[i]]
    low = form[dim]
    for k in range(dim):
        low += min(form[k] * ends[0, k], form[k] * ends[1, k])
    return low


def find_multipliers(
    margins: Floats, walls: Ints, bounds: Floats, points: Floats, domain: Floats, tight: bool
) -> tuple[Floats, Ints, Ints, Floats]:
    """See ``regions._check.evidence.Hints``. Unless ``tight``, each box is the domain's."""
    regions, size, total = margins.shape
    dim, width, found = size - 1, walls.shape[1], 0
    room = regions * (total + 2 * dim * (tight or not np.isfinite(bounds).all()))
    boxes, owners, targets = np.empty((regions, 2, dim)), np.empty(room, np.int64), np.empty(room, np.int64)
    multipliers = np.empty((room, width))
    table, ends, work, goal = (
        np.empty((width + 1, size)),
        np.empty((3, dim + width)),
        np.empty((3, size)),
        np.empty(size),
    )
    basis, columns, moves = np.empty(width, np.int64), np.empty(dim, np.int64), np.empty(size, np.int64)
    heights, lows, latest = np.empty(total), np.empty(total), np.full(total, -1)
    for region in range(regions):
        forms, point, far, count, bounded = margins[region], points[region], 1.0, 0, True
        for k in range(dim):
            far = max(far, abs(point[k]))
        for k in range(dim):
            ends[0, k] = domain[0, k] if domain[0, k] > -np.inf else -_FAR * far
            ends[1, k] = domain[1, k] if domain[1, k] < np.inf else _FAR * far
            ends[2, k], columns[k] = 1 / min(domain[1, k] - domain[0, k], far), k
        for i in range(width):
            count = i + 1 if walls[region, i] != total - 1 else count
        for i in range(count):
            high, slope = forms[dim, walls[region, i]], 0.0
            table[i, dim], basis[i] = high, dim + i
            for k in range(dim):
                table[i, k] = entry = forms[k, walls[region, i]]
                high += max(entry * ends[0, k], entry * ends[1, k])
                slope += abs(entry) / ends[2, k]
            ends[0, dim + i], ends[1, dim + i], ends[2, dim + i] = 0.0, high, 1 / slope if slope else 0.0

        for step in range(2 * dim + total):
            if step < 2 * dim:
                side, k = divmod(step, dim)
                sign, target = 1 - 2 * side, total + step
                if not bounded or (bounds[region, side, k] == ends[side, k] and not tight):
                    continue
                goal[:] = 0.0
                goal[k], goal[dim] = sign, -sign * point[k]
                room_left = sign * (point[k] - ends[side, k])
                _set_goal(table, count, goal, basis, columns, ends)
                enough = np.inf if tight else (_CLEAR - 1) * room_left
                depth = -_raise_bound(table, count, basis, columns, ends, work, moves, enough)
                if tight and 1.125 * depth + 1e-7 / ends[2, k] < room_left:
                    ends[side, k] = point[k] - sign * (1.125 * depth + 1e-7 / ends[2, k])
                elif np.isinf(domain[side, k]):
                    bounded = False
                    continue
                elif bounds[region, side, k] == ends[side, k]:
                    continue
            else:
                target = step - 2 * dim
                if target == 0:
                    for k in range(0 if bounded else dim):  # rationals will confirm these, without a box
                        ends[0, k] = domain[0, k] if domain[0, k] > -np.inf else -_FAR * far
                        ends[1, k] = domain[1, k] if domain[1, k] < np.inf else _FAR * far
                    for m in range(total):
                        heights[m] = lows[m] = forms[dim, m]
                    for k in range(dim):
                        at, low, high = point[k], ends[0, k], ends[1, k]
                        for m in range(total):
                            heights[m] += forms[k, m] * at
                            lows[m] += min(forms[k, m] * low, forms[k, m] * high)
                    for i in range(count):
                        heights[walls[region, i]] = 0.0
                if not (heights[target] > 0 and lows[target] < _CLEAR * heights[target]):
                    continue
                last, latest[target] = latest[target], found
                if last >= 0 and dim >= _REUSE_FROM:
                    old, new = (walls[owners[last]], multipliers[last]), (walls[region], multipliers[found])
                    if _reuse(forms, target, *old, *new, ends, goal) > _CLEAR * heights[target]:
                        owners[found], targets[found], found = region, target, found + 1
                        continue
                for k in range(size):
                    goal[k] = forms[k, target]
                _set_goal(table, count, goal, basis, columns, ends)
                _raise_bound(table, count, basis, columns, ends, work, moves, _CLEAR * heights[target])
            owners[found], targets[found], multipliers[found] = region, target, 0.0
            for j in range(dim):
                if columns[j] >= dim:
                    multipliers[found, columns[j] - dim] = table[count, j]
            found += 1
        for k in range(dim):
            boxes[region, 0, k], boxes[region, 1, k] = (
                (ends[0, k], ends[1, k]) if bounded else (np.nan, np.nan)
            )
    return boxes, owners[:found], targets[:found], multipliers[:found]
