"""The ``regions`` command. Each verb is a module here with a click command named ``command``.

Verb modules import the library inside their functions, so that ``--help`` stays instant.
"""

from importlib import import_module
from typing import Any

import click

from regions import __version__
from regions._cli.ending import tidy_warnings, trusted_ending

VERBS = (
    "info",
    "analyze",
    "count",
    "plot",
    "report",
    "check",
    "verify",
    "range",
    "lipschitz",
    "robustness",
    "compare",
    "monotonicity",
    "preimage",
)


class _Verbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"regions._cli.{cmd_name}").command if cmd_name in VERBS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with trusted_ending():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with trusted_ending(), tidy_warnings():
            return super().invoke(ctx)


@click.group(cls=_Verbs, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="regions")
def main() -> None:
    """Exact linear regions of ReLU networks.

    Exit status: 0 done or holds, 1 violated or a failed check, 2 bad input, 3 incomplete or unknown,
    4 a failure of regions or of the machine.
    """
