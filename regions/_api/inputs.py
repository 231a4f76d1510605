"""What the public functions take for a network."""

from regions._complex.subdivision import Subdivision
from regions._enumerate.table import RegionTable
from regions._io.readers import Model, load
from regions._model import Domain, Problem


def problem_of(net: Model, domain: Domain | None) -> Problem:
    """A partition stands for its network and, unless another is given, its domain."""
    return net._problem if isinstance(net, Subdivision) and domain is None else Problem.of(load(net), domain)


def finished_table(net: Model, domain: Domain | None) -> RegionTable | None:
    """The regions of ``problem_of``, if they are all known already."""
    return net._table if isinstance(net, Subdivision) and domain is None and net.complete else None
