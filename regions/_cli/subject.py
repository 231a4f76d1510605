"""What a verb works on: a model and the domain options, or a saved partition, which has its own domain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import click

from regions._api.partition import Partition, load_partition
from regions._cli.model import read_model
from regions._cli.slices import read_slice
from regions._io.store.manifest import Manifest, folder_at, is_saved_partition
from regions._io.store.problem import read_domain
from regions._model.domains import Domain
from regions._model.network import Network
from regions._model.problem import Problem


@dataclass(frozen=True)
class Subject:
    """``folder`` names a saved partition of this network on this domain, if the verb was given one."""

    network: Network
    domain: Domain | None
    folder: str | None = None

    @cached_property
    def problem(self) -> Problem:
        return Problem.of(self.network, self.domain)

    @cached_property
    def saved(self) -> Partition | None:
        return None if self.folder is None else load_partition(self.folder)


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
    model: str, network: Network, domain_options: Sequence[str | None], names: Sequence[str] | None = None
) -> Subject:
    """With any of the domain options, a saved partition stands only for its network."""
    if is_saved_partition(model):
        if all(option is None for option in domain_options):
            return Subject(network, read_domain(folder_at(model), Manifest.read(folder_at(model))), model)
        click.echo(f"Note: the options set a new domain, so only the network in {model} is used.", err=True)
    box, through, axes, at = domain_options
    return Subject(network, read_slice(network, box, through, axes, at, names))
