"""What a verb works on: a model and the domain options, or a saved partition, which has its own domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from regions._cli.model import read_model
from regions._cli.slices import read_slice

if TYPE_CHECKING:
    from regions._domains import Domain
    from regions._network import Network
    from regions._partition import Partition
    from regions._problem import Problem

EARLIER_STOP = "a limit or an interruption"  # a saved partition does not say which


@dataclass(frozen=True)
class Source:
    """``folder`` names a saved partition of this network on this domain, if the verb was given one."""

    network: "Network"
    domain: "Domain | None"
    folder: str | None = None

    @cached_property
    def problem(self) -> "Problem":
        from regions._problem import Problem

        return Problem.of(self.network, self.domain)

    @cached_property
    def saved(self) -> "Partition | None":
        from regions._store.reader import load_partition

        return None if self.folder is None else load_partition(self.folder)

    def partition(self, first: int | None, max_regions: int | None, **options: Any) -> "Partition":
        """The ``first`` saved regions, or else those of a new run, which takes the limit and the options."""
        from regions._analyze import partition_of
        from regions._cli.progress import progress_bar

        if self.saved is not None:
            return self.saved._first(first)
        with progress_bar() as progress:
            most = fewer(first, max_regions)
            return partition_of(self.problem, max_regions=most, progress=progress, **options)


def fewer(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def read_source(
    model: str,
    box: str | None = None,
    through: str | None = None,
    axes: str | None = None,
    at: str | None = None,
    **loading: Any,
) -> Source:
    return source_of(model, read_model(model, **loading), (box, through, axes, at))


def source_of(
    model: str, network: "Network", domain_options: Sequence[str | None], names: Sequence[str] | None = None
) -> Source:
    """With any of the domain options, a saved partition stands only for its network."""
    from regions._store.manifest import Manifest, folder_at, is_saved_partition
    from regions._store.problem import read_domain

    if is_saved_partition(model):
        if all(option is None for option in domain_options):
            return Source(network, read_domain(folder_at(model), Manifest.read(folder_at(model))), model)
        click.echo(f"Note: the options set a new domain, so only the network in {model} is used.", err=True)
    box, through, axes, at = domain_options
    return Source(network, read_slice(network, box, through, axes, at, names))
