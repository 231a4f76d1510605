"""The boundary's topology changes as a network learns nested rings, and at width 2 it cannot become right."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import regions
from paper_figures._style import BLUE, GREEN, GREY, ORANGE, PAGE_WIDTH, PINK, Table, column, picture
from regions import Box, Network, construct, plot, train

BOX = Box(-1.5, 1.5)
WIDTHS, DEPTH, SEEDS = (2, 3, 4, 6, 12), 3, range(5)
EPOCHS, SHOWN = 150, (2, 3, 8, 150)
POINTS, LABELS = train.rings()


def draw() -> tuple[Figure, Table]:
    figure = plt.figure(figsize=(PAGE_WIDTH, 4.0))
    top, bottom = figure.subfigures(2, 1, height_ratios=(1, 1.15))
    *planes, narrow = top.subplots(1, len(SHOWN) + 1)
    over_time, by_width = bottom.subplots(1, 2)
    runs = {(width, seed): _checkpoints(width, seed) for width in WIDTHS for seed in SEEDS}
    table = [
        _row(run[epoch], width, seed, epoch)
        for (width, seed), run in runs.items()
        for epoch in (range(EPOCHS + 1) if (width, seed) == (WIDTHS[-1], 0) else [EPOCHS])
    ]
    for ax, epoch in zip(planes, SHOWN, strict=True):
        _draw_plane(ax, runs[WIDTHS[-1], 0][epoch], f"Width {WIDTHS[-1]}, epoch {epoch}")
    best = int(np.argmax(column(table, "accuracy", width=2)))
    _draw_plane(narrow, runs[2, best][EPOCHS], "Width 2, best run")
    _draw_over_time(over_time, table)
    _draw_by_width(by_width, table)
    return figure, table


def _checkpoints(width: int, seed: int) -> list[Network]:
    found: list[Network] = []
    train.sgd(
        construct.random_network(2, [width] * DEPTH, 2, seed=seed),
        POINTS,
        LABELS,
        loss="cross_entropy",
        optimizer="adam",
        epochs=EPOCHS,
        batch_size=60,
        callback=lambda epoch, net, loss: found.append(net),
    )
    return found


def _row(net: Network, width: int, seed: int, epoch: int) -> dict[str, float]:
    parts, loops = regions.level_set(net, BOX, classes=(0, 1)).betti
    accuracy = float(np.mean(net(POINTS).argmax(axis=1) == LABELS))
    return {"width": width, "seed": seed, "epoch": epoch, "b0": parts, "b1": loops, "accuracy": accuracy}


def _draw_plane(ax: Axes, net: Network, title: str) -> None:
    boundary = regions.level_set(net, BOX, classes=(0, 1))
    for label, (colour, marker) in enumerate([(BLUE, "o"), (ORANGE, "^")]):
        ax.scatter(*POINTS[label == LABELS].T, s=2.5, c=colour, marker=marker, linewidths=0, zorder=0)
    plot.level_set(boundary, ax=ax).collections[-1].set_linewidth(1.1)
    picture(ax, "{}\n$b_0$ = {}, $b_1$ = {}".format(title, *boundary.betti))
    ax.title.set_parse_math(True)


def _draw_over_time(ax: Axes, table: Table) -> None:
    run = {"width": WIDTHS[-1], "seed": 0}
    epochs = column(table, "epoch", **run)
    ax.step(
        epochs, column(table, "b0", **run), where="post", color=PINK, linewidth=2.6, label="$b_0$, curves"
    )
    ax.step(epochs, column(table, "b1", **run), where="post", color=GREEN, label="$b_1$, loops")
    ax.set_xscale("symlog", linthresh=3, linscale=0.7)
    ax.set(
        xlabel="Epoch", ylabel="Betti number", title=f"The boundary at width {WIDTHS[-1]}", xlim=(0, EPOCHS)
    )
    ax.set_xticks(ticks := [0, 1, 3, 10, 30, 100], map(str, ticks))
    ax.locator_params(axis="y", integer=True)
    ax.legend(loc="lower right")


def _draw_by_width(ax: Axes, table: Table) -> None:
    for place, width in enumerate(WIDTHS):
        loops = column(table, "b1", width=width, epoch=EPOCHS)
        ax.plot(place + np.linspace(-0.22, 0.22, len(loops)), sorted(loops), "o", color=GREEN)
    ax.axhline(2, color=GREY, linewidth=0.6, linestyle="--", zorder=0)
    ax.text(-0.3, 2.05, "the rings need 2", color=GREY, fontsize=7, va="bottom")
    ax.set(xlabel=f"Width of {DEPTH} hidden layers", ylabel="Loops, $b_1$", title="At the end of each run")
    ax.set_xticks(range(len(WIDTHS)), map(str, WIDTHS))
    ax.locator_params(axis="y", integer=True)
    ax.margins(y=0.14)
