"""Which gates keep their state on a cell, and a variable for each rectifier or pool that may not.

These routines decide a *group*: one rectifier, or some candidates of one pool. Its nodes are in ``group_nodes``, and
have forms. They set each node's ``group_gains``. For a group that stays open those are its *leans*, and its output is
``sum(lean * z) + size * e`` for a new variable e, as in the DeepZ zonotope.
"""

from regions._enumerate.kernels.forms import add_term, add_up, bound, is_nothing
from regions._enumerate.kernels.state import CONTENDS, LOSES, REPEATS, Folds, VertexCells
from regions._jit.compiler import routine, tail
from regions._jit.simd import VLEN, above, load, magnitude, splat, store
from regions._rounding import SAFETY, relative_error

_LEAST_SIZE, _MOST_SIZE = 2.0**-400, 2.0**400


@routine
def _add_item(folds: Folds, node: int, lean: float) -> None:
    """Keep the node's head, and note where its tail is until ``link_items`` reads that."""
    item = folds.item_count
    if item + VLEN >= folds.item_room:
        folds.is_full = 1
        return
    rounding = relative_error(max(folds.ends[node] - folds.starts[node], 0) + 4)  # of working out its row
    store(folds.item_heads, item * VLEN, load(folds.heads, node * VLEN))
    folds.item_nodes[item], folds.item_leans[item] = node, lean
    folds.item_norms[item] = folds.norms[node]
    folds.item_errors[item] = folds.errors[node] + rounding * folds.norms[node]
    folds.item_starts[item], folds.item_ends[item] = folds.starts[node], folds.ends[node]
    folds.item_places[item] = folds.places[node]
    folds.item_count = item + 1


@routine
def link_items(folds: Folds, first: int) -> None:
    """Store the tails of a stage's items, from the ``first`` on, in blocks of eight items.

    A block has a *link* for each variable that any of its items reads, with a weight for each item.
    """
    for item in range(first, folds.item_count, VLEN):
        lanes = min(VLEN, folds.item_count - item)
        start, end = folds.item_starts[item], 0
        for lane in range(lanes):
            start, end = min(start, folds.item_starts[item + lane]), max(end, folds.item_ends[item + lane])
        first_link = link = folds.block_links[folds.block_count]
        if link + end >= folds.link_room:
            folds.is_full = 1
            return

        weights = tail(
            folds.link_weights, (first_link - start) * VLEN
        )  # by column, before the zeros are dropped
        for column in range(start, end):
            store(weights, column * VLEN, splat(0.0))
        for lane in range(lanes):
            own = tail(folds.arena, folds.item_places[item + lane])
            for column in range(folds.item_starts[item + lane], folds.item_ends[item + lane]):
                weights[column * VLEN + lane] = own[column]
        for column in range(start, end):
            vector = load(weights, column * VLEN)
            store(folds.link_weights, link * VLEN, vector)
            folds.link_variables[link] = folds.first_new + column
            link += above(magnitude(vector), splat(0.0)) != 0
        folds.block_count += 1
        folds.block_links[folds.block_count] = link


@routine
def _add_variable(folds: Folds, owner: int, size: float, least: float, most: float) -> float:
    """For the items since the last variable's. Times the ``size``, which it returns, it is in this range."""
    variable = folds.variable_count
    is_sane = _LEAST_SIZE < size < _MOST_SIZE and most - least < 8 * size
    if variable - folds.first_new >= folds.most_new or not is_sane:
        folds.is_full = 1
        return 0.0
    folds.owners[variable], folds.sizes[variable] = owner, size
    folds.middles[variable] = (least + most) / (2 * size)
    folds.spreads[variable] = (most - least) / (2 * size) * SAFETY + relative_error(16)
    folds.variable_items[variable + 1] = folds.item_count
    folds.variable_count = variable + 1
    return size


@routine
def decide_rectifier(ws: VertexCells) -> float:
    """Returns the size of the new variable, or 0 if the gate is closed. An open one is left on."""
    folds = ws.folds
    node = folds.group_nodes[0]
    slope = ws.slope[node]
    low, high = bound(ws, node)
    if low > 0 or high < 0 or is_nothing(folds, node):
        ws.on[node] = low > 0
        folds.group_gains[0] = 1.0 if low > 0 else slope
        return 0.0

    lean = (high - slope * low) / (high - low)
    left, right = (slope - lean) * low, (1 - lean) * high
    size = max(abs(1 - lean), abs(slope - lean)) * (folds.norms[node] + folds.errors[node]) * SAFETY
    ws.on[node], folds.group_gains[0] = 1, lean
    _add_item(folds, node, lean)
    return _add_variable(folds, node, size, min(0.0, min(left, right)), max(0.0, max(left, right)))


@routine
def are_the_same(ws: VertexCells, first: int, second: int) -> bool:
    """Whether two candidates are twins, or both zero."""
    both_zero = ws.norm[first] + ws.error[first] + ws.norm[second] + ws.error[second] == 0
    return both_zero or ws.twin[first] == ws.twin[second]


@routine
def _find_leader(ws: VertexCells, count: int) -> int:
    """Bound each candidate. Returns the place of the one whose range is highest, or of the first that equals it."""
    folds = ws.folds
    leader, best = 0, 0.0
    for place in range(count):
        node = folds.group_nodes[place]
        if place and are_the_same(ws, node, folds.group_nodes[place - 1]):
            folds.group_lows[place] = folds.group_lows[place - 1]
            folds.group_highs[place] = folds.group_highs[place - 1]
            continue
        low, high = bound(ws, node)
        folds.group_lows[place], folds.group_highs[place] = low, high
        if place == 0 or low + high > best:
            leader, best = place, low + high
    first = 0
    while not are_the_same(ws, folds.group_nodes[first], folds.group_nodes[leader]):
        first += 1
    return first


@routine
def _bound_lead(ws: VertexCells, rival: int, leader: int) -> tuple[float, float]:
    """As one form, which is tighter than the two ranges."""
    folds = ws.folds
    used = folds.arena_used
    terms = add_term(folds, add_term(folds, 0, rival, 1.0), leader, -1.0)
    add_up(folds, folds.spare_form, terms, splat(0.0), 0.0, -1, 0.0)
    folds.arena_used = used
    return bound(ws, folds.spare_form)


@routine
def _repeats(ws: VertexCells, place: int) -> bool:
    folds = ws.folds
    for earlier in range(place):
        is_rival = folds.group_chances[earlier] == CONTENDS
        if is_rival and are_the_same(ws, folds.group_nodes[earlier], folds.group_nodes[place]):
            return True
    return False


@routine
def decide_pool(ws: VertexCells, count: int) -> float:
    """Likewise for a pool, and set ``group_chances``. The candidates that may win are left on.

    Its output leans from the leader towards the strongest rival, and the variable covers that rival's gap and the
    lead of the next.
    """
    folds = ws.folds
    leader = _find_leader(ws, count)
    floor = folds.group_lows[leader]
    strongest, lowest, highest, next_highest = -1, 0.0, 0.0, 0.0
    largest_lead = 0.0  # of their norms
    for place in range(count):
        node, chance = folds.group_nodes[place], CONTENDS
        if folds.group_highs[place] < floor:
            chance = LOSES
        elif _repeats(ws, place):
            chance = REPEATS
        elif place != leader:
            low, high = _bound_lead(ws, node, folds.group_nodes[leader])
            folds.is_full |= not low <= high
            if high >= 0:
                largest_lead = max(
                    largest_lead, folds.norms[folds.spare_form] + folds.errors[folds.spare_form]
                )
            if high < 0:
                chance = LOSES
            elif strongest < 0 or high > highest:
                strongest, lowest, highest, next_highest = place, min(low, 0.0), high, highest
            else:
                next_highest = max(next_highest, high)
        folds.group_chances[place], folds.group_gains[place] = chance, 0.0
        ws.on[node] = chance == CONTENDS
    folds.group_gains[leader] = 1.0
    if strongest < 0:
        return 0.0

    lean = highest / (highest - lowest)
    folds.group_gains[leader], folds.group_gains[strongest] = 1 - lean, lean
    for place in range(count):
        if folds.group_chances[place] == CONTENDS:
            _add_item(folds, folds.group_nodes[place], folds.group_gains[place])

    # The two leans add up to 1 only to within a rounding, which lets that much of the leader itself through.
    node = folds.group_nodes[leader]
    slack = relative_error(2) * (folds.norms[node] + folds.errors[node])
    gap = max(-lean * lowest, (1 - lean) * highest)
    size = (1 + lean) * largest_lead * SAFETY + slack
    return _add_variable(folds, ws.pool_of[node], size, -slack, gap + next_highest + slack)
