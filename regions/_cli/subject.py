"""What a verb works on: a model and the domain options, or a saved partition, which has its own domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from regions._cli.model import read_model
from regions._cli.slices import read_slice

if TYPE_CHECKING:
    from regions._complex.subdivision import Partition
    from regions._model.domains import Domain
    from regions._model.network import Network
    from regions._model.problem import Problem

EARLIER_STOP = "a limit or an interruption"  # a saved partition does not say which


@dataclass(frozen=True)
class Subject:
    """``folder`` names a saved partition of this network on this domain, if the verb was given one."""

    network: "Network"
    domain: "Domain | None"
    folder: str | None = None

    @cached_property
    def problem(self) -> "Problem":
        from regions._model.problem import Problem

        return Problem.of(self.network, self.domain)

    @cached_property
    def saved(self) -> "Partition | None":
        from regions._io.store.reader import load_partition

        return None if self.folder is None else load_partition(self.folder)

    def partition(self, first: int | None, max_regions: int | None, **options: Any) -> "Partition":
        """The ``first`` saved regions, or else those of a new run, which takes the limit and the options."""
        from regions._api.enumeration import partition_of
        from regions._cli.progress import progress_bar

        if self.saved is not None:
            return self.saved._first(first)
        with progress_bar() as progress:
            most = fewer(first, max_regions)
            return partition_of(self.problem, max_regions=most, progress=progress, **options)


def fewer(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def read_subject(
    model: str,
    box: str | None = None,
    through: str | None = None,
    axes: str | None = None,
    at: str | None = None,
    **loading: Any,
) -> Subject:
    return subject_of(model, read_model(model, **loading), (box, through, axes, at))


def subject_of(
    model: str, network: "Network", domain_options: Sequence[str | None], names: Sequence[str] | None = None
) -> Subject:
    """With any of the domain options, a saved partition stands only for its network."""
    from regions._io.store.manifest import Manifest, folder_at, is_saved_partition
    from regions._io.store.problem import read_domain

    if is_saved_partition(model):
        if all(option is None for option in domain_options):
            return Subject(network, read_domain(folder_at(model), Manifest.read(folder_at(model))), model)
        click.echo(f"Note: the options set a new domain, so only the network in {model} is used.", err=True)
    box, through, axes, at = domain_options
    return Subject(network, read_slice(network, box, through, axes, at, names))
