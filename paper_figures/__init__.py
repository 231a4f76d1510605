"""Figures that check the theory against the engines. Each is a module with ``draw() -> (figure, table)``."""

import csv
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
from threadpoolctl import threadpool_limits

from paper_figures._style import STYLE, Table
from regions._base.files import whole_file

NAMES = (
    "relu",
    "rings",
    "refinement",
    "hinges",
    "approximation",
    "hinge_fits",
    "cones",
    "depth_1d",
    "depth_2d",
    "shallow_cost",
    "random_counts",
    "training",
    "bounds",
    "topology",
)


def build(name: str, folder: Path, dpi: int = 200) -> None:
    """Write NAME.png, NAME.pdf and NAME.csv into ``folder``."""
    # One BLAS thread, so that sums, and with them the tables, do not depend on the number of cores.
    with plt.rc_context(STYLE), threadpool_limits(1):
        figure, table = import_module(f"paper_figures.{name}").draw()
        for suffix in ("png", "pdf"):
            with whole_file(folder / f"{name}.{suffix}") as path:
                figure.savefig(path, dpi=dpi, metadata={"CreationDate": None})
            figure.set_layout_engine("none")  # laid out once, for both files
    plt.close(figure)
    _write_table(table, folder / f"{name}.csv")


def _write_table(table: Table, target: Path) -> None:
    columns = list(dict.fromkeys(column for row in table for column in row))
    with whole_file(target) as path, path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for row in table:
            writer.writerow(
                {key: f"{cell:.6g}" if isinstance(cell, float) else cell for key, cell in row.items()}
            )
