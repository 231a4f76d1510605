"""Bounds on the number of activation regions of a fully connected ReLU network, in exact arithmetic.

``widths`` lists the hidden layers only. An upper bound holds for all weights and on every domain, and so also
bounds the linear pieces. A lower bound says that some weights reach it, and nothing about a given network.
A formula used outside its conditions raises an error that names them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import accumulate
from math import factorial, prod

from regions._base import InputError, check_depth, check_room, layer_widths, whole_number, wide_enough

__all__ = [
    "hanin_rolnick_estimate",
    "least_shallow_width",
    "montufar_lower_bound",
    "montufar_upper_bound",
    "one_input_maximum",
    "pascanu_lower_bound",
    "pattern_upper_bound",
    "sawtooth_error_bound",
    "serra_lower_bound",
    "serra_upper_bound",
    "zaslavsky",
]


def zaslavsky(input_dim: int, width: int, *, central: bool = False) -> int:
    """The regions that ``width`` hyperplanes in general position cut space into: the most for one layer.

    With ``central``, all of them pass through one point, as they do in a layer without biases.
    """
    dim, width = whole_number(input_dim, "input_dim"), whole_number(width, "width")
    return 2 * sum(_binomials(width - 1, dim - 1)) if central else sum(_binomials(width, dim))


def pascanu_lower_bound(input_dim: int, widths: Sequence[int]) -> int:
    """Pascanu, Montúfar and Bengio (2013), who fold one coordinate. Needs widths >= ``input_dim``."""
    dim, (*folding, last) = wide_enough(input_dim, widths, 1, "Pascanu's lower bound")
    return prod(width // dim for width in folding) * zaslavsky(dim, last)


def montufar_lower_bound(input_dim: int, widths: Sequence[int]) -> int:
    """Montúfar et al. (2014), who fold every coordinate. Needs widths >= ``input_dim``."""
    dim, (*folding, last) = wide_enough(input_dim, widths, 1, "Montúfar's lower bound")
    return prod((width // dim) ** dim for width in folding) * zaslavsky(dim, last)


def serra_lower_bound(input_dim: int, widths: Sequence[int]) -> int:
    """Serra et al. (2018), who gain a fold in each coordinate.

    Needs widths >= ``3 * input_dim`` in the layers that fold, which are all but the last.
    """
    dim, (*folding, last) = whole_number(input_dim, "input_dim"), layer_widths(widths)
    if folding:
        wide_enough(dim, folding, 3, "before the last layer, Serra's lower bound")
    return prod((width // dim + 1) ** dim for width in folding) * zaslavsky(dim, last)


def pattern_upper_bound(widths: Sequence[int]) -> int:
    """2^N for N units: every unit is on or off."""
    units = sum(layer_widths(widths, allow_empty=True))
    check_room(units // 64, "the bound")
    return 1 << units


def montufar_upper_bound(input_dim: int, widths: Sequence[int]) -> int:
    """Montúfar (2017): Zaslavsky's count for each layer, in the dimension of the narrowest one before it."""
    widths = layer_widths(widths, allow_empty=True)
    dims = accumulate(widths, min, initial=whole_number(input_dim, "input_dim"))
    return prod(map(zaslavsky, dims, widths))


def serra_upper_bound(input_dim: int, widths: Sequence[int]) -> int:
    """Serra et al. (2018), the tightest here: a region with few units on has an image of low dimension.

    It relies on units that are off giving zero, so it does not cover leaky units or skip connections.
    """
    widths = layer_widths(widths, allow_empty=True)
    by_rank = Counter({min([whole_number(input_dim, "input_dim"), *widths[:1]]): 1})
    for width in widths:
        by_rank = _cut_by_layer(by_rank, width)
    return by_rank.total()


def one_input_maximum(widths: Sequence[int]) -> int:
    """The most regions that one input allows. Needs widths >= 3 in all layers but the last."""
    *folding, last = layer_widths(widths)
    if min(folding, default=3) < 3:
        raise InputError(
            f"the one-input maximum needs at least 3 units in every layer but the last, not {min(folding)}; "
            "serra_upper_bound(1, widths) still bounds the count"
        )
    return prod(width + 1 for width in (*folding, last))


def least_shallow_width(input_dim: int, pieces: int) -> int:
    """No single hidden layer narrower than this can have ``pieces`` linear pieces."""
    dim, pieces = whole_number(input_dim, "input_dim"), whole_number(pieces, "pieces")
    low, high = 0, 1
    while sum(_binomials(high, dim)) < pieces:
        high *= 2
    while low < high:  # the bisect module stops at 2^63
        middle = (low + high) // 2
        low, high = (low, middle) if sum(_binomials(middle, dim)) >= pieces else (middle + 1, high)
    return low


def hanin_rolnick_estimate(input_dim: int, widths: Sequence[int]) -> Fraction:
    """An estimate, not a bound: a random network of N units has about N^d / d! regions in d dimensions.

    After Hanin and Rolnick (2019). It assumes random biases, no narrow layer, and N much larger than d.
    """
    dim, units = whole_number(input_dim, "input_dim"), sum(layer_widths(widths))
    if units <= dim:
        raise InputError(f"the Hanin-Rolnick estimate needs many more units ({units}) than inputs ({dim})")
    return Fraction(units**dim, factorial(dim))


def sawtooth_error_bound(depth: int, width: int) -> Fraction:
    """One hidden layer of ``width`` units has at least this mean absolute error against the sawtooth.

    The sawtooth has 2^depth pieces on [0, 1]. The argument is Telgarsky's (2016): the line at height 1/2 cuts
    off 2^depth - 1 triangles, and a function of few pieces is on the wrong side of almost half of them.
    """
    depth, pieces = whole_number(depth, "depth"), whole_number(width, "width") + 1
    check_depth(depth)
    return max(Fraction(0), Fraction(1, 8) - Fraction(pieces + 1, 1 << (depth + 2)))


def _binomials(n: int, top: int) -> Iterator[int]:
    """C(n, 0), ..., C(n, min(n, top))."""
    return accumulate(range(min(n, top)), lambda previous, j: previous * (n - j) // (j + 1), initial=1)


def _cut_by_layer(by_rank: Counter[int], width: int) -> Counter[int]:
    """A region of rank r has up to C(width, j) parts with j <= r units off, of rank min(r, width - j).

    Running sums make this linear in the rank, where the sum as written is quadratic.
    """
    top = max(by_rank)
    at_least = Counter[int]()  # how many regions have at least this rank
    for rank in range(top, -1, -1):
        at_least[rank] = at_least[rank + 1] + by_rank[rank]
    parts, patterns = Counter[int](), 0
    for off, choices in enumerate(_binomials(width, top)):
        on = width - off
        patterns += choices
        if on < top:
            parts[on] += choices * at_least[max(off, on + 1)]
        if off <= on:  # the ranks for which this is the last j that keeps them
            for rank in {off, on} & by_rank.keys():
                parts[rank] += patterns * by_rank[rank]
    return parts
