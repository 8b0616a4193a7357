"""Draws a run's ratios to the peers. The background is clear, and the inks suit both a light page and a dark one."""

import itertools
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmarks.harness import DATA, METRICS, Shape

INK = "#7a818b"
COLOURS = dict(zip(METRICS, ("#2f81f7", "#d9730d"), strict=True))
SERIES = list(itertools.product(METRICS, DATA))
STYLE = dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK) | {
    "font.size": 11,
    "svg.fonttype": "none",
    "svg.hashsalt": "voronoid",  # so that the same figures give the same file
}


class Target(NamedTuple):
    work: str
    peer: str
    ratio: float


class Point(NamedTuple):
    target: Target
    shape: Shape
    data: str
    metric: str
    ratio: float


def marker(metric: str, data: str) -> dict:
    colour = COLOURS[metric]
    shape, fill = "o" if metric == METRICS[0] else "s", colour if data == DATA[0] else "none"
    return {"marker": shape, "markersize": 5.5, "color": colour, "markerfacecolor": fill, "linestyle": ""}


def draw_panel(axes: Axes, target: Target, points: list[Point], shapes: list[Shape]) -> None:
    for row in range(0, len(shapes), 2):
        axes.axhspan(row - 0.5, row + 0.5, color=INK, alpha=0.1, linewidth=0)
    axes.axvline(1, color=INK, linewidth=1)
    axes.axvline(target.ratio, color=INK, linewidth=1.5, linestyle="--")
    axes.text(target.ratio, 1.01, f"target {target.ratio}x", ha="center", transform=axes.get_xaxis_transform())
    for point in points:
        offset = (SERIES.index((point.metric, point.data)) - 1.5) / 5
        axes.plot(point.ratio, shapes.index(point.shape) + offset, **marker(point.metric, point.data))
    axes.set_title(target.work, pad=22, fontweight="bold", fontsize="medium")
    axes.set_xlabel(f"times the speed of {target.peer}", fontsize="small")
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)


def draw(points: list[Point], path: Path) -> None:
    targets, shapes = (list(dict.fromkeys(column)) for column in list(zip(*points, strict=True))[:2])
    with matplotlib.rc_context(STYLE):
        figure = Figure((1.2 + 2.8 * len(targets), 1.8 + 0.42 * len(shapes)), layout="constrained")
        panels = figure.subplots(1, len(targets), sharex=True, sharey=True, squeeze=False)[0]
        for axes, target in zip(panels, targets, strict=True):
            draw_panel(axes, target, [point for point in points if point.target == target], shapes)
        panels[0].set_yticks(range(len(shapes)), map(str, shapes))
        panels[0].set(ylabel="neurons x dim", ylim=(len(shapes) - 0.5, -0.5))
        keys = [Line2D([], [], label=", ".join(series), **marker(*series)) for series in SERIES]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(targets) + 1, frameon=False)
        figure.savefig(path, transparent=True, metadata={"Date": None, "Creator": None})
