"""Figures of a local or a served model. Each function returns a matplotlib `Figure`, and pyplot is never involved."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from voronoid.errors import InvalidInput, quoted
from voronoid.extras import importing_extra
from voronoid.labels import Label
from voronoid.maps import positions
from voronoid.results import Evaluation, MapTables, ModelInfo, Neurons
from voronoid.settings import Settings

with importing_extra("plot"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import ListedColormap, PowerNorm
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

    from voronoid.lettering import lettering, width_of

# Each scale runs one way in lightness, so it reads the same without colour vision. Zero counts are left blank.
_VALUES = colormaps["viridis"].with_extremes(bad="0.93")
_COUNTS = ListedColormap(colormaps["Blues"](np.linspace(0.2, 1, 256))).with_extremes(bad="none")
_BAR = "#2171b5"

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_HEXAGON = np.array([(0, -2), (1, -1), (1, 1), (0, 2), (-1, 1), (-1, -1)]) / [2, math.sqrt(12)]

_MOST_BARS = 40
_USUAL_PLANES = 24
_MOST_PLANES = 100
_MOST_LABELS = 200
_MOST_OUTLINED_UNITS = 33  # along a side
_DIGIT_INCHES = 0.075  # at 8 points


class Drawable(Protocol):
    """What `Model` and the client's models share."""

    def info(self) -> ModelInfo: ...
    def neurons(self) -> Neurons: ...
    def map(self) -> MapTables: ...


def u_matrix(model: Drawable) -> Figure:
    """A map's units, lighter where they lie far from their neighbours: the borders between clusters."""
    settings, distances = model.info().settings, model.map().u_matrix
    _require_neurons(np.count_nonzero(~np.isnan(distances)))
    figure, axes, _ = _map_figure(settings, "U-matrix")
    units = _draw_units(axes, settings, distances, _VALUES)
    if not np.nanmax(distances):
        units.set_clim(0, 1)
    _add_scale(axes, units, settings, "distance to neighbours")
    return figure


def hits(model: Drawable) -> Figure:
    """The rows that each neuron has won: on the grid for a map, and otherwise as bars."""
    settings, neurons = model.info().settings, model.neurons()
    _require_neurons(len(neurons.ids))
    if settings.grid is None:
        pairs = zip(neurons.ids, neurons.labels, strict=True)
        names = [f"#{number}" if label is None else f"#{number} ({label})" for number, label in pairs]
        return _ranking(names, neurons.hits, "Hits", "rows won", "neurons")
    figure, axes, unit_inches = _map_figure(settings, "Hits")
    units = _draw_units(axes, settings, np.where(neurons.hits, neurons.hits, np.nan), _COUNTS)
    most = max(1, int(neurons.hits.max()))
    units.set_norm(shade := PowerNorm(0.5, 0, most))  # or a few busy units would wash out the rest
    _add_scale(axes, units, settings, "rows won", ticks=_round_ticks(5, integer=True))
    if (len(f"{most:,}") + 1) * _DIGIT_INCHES <= unit_inches:
        for place, count in zip(positions(settings), neurons.hits, strict=False):
            _write_count(axes, place, count, shade(count))
    return figure


def component_planes(model: Drawable, features: Sequence[str | int] | None = None) -> Figure:
    """A map's weights, one panel a feature, in the input's units.

    `features` picks them by name or column. Without it, of more than 24 those are drawn that vary most over the map.
    """
    settings, neurons = model.info().settings, model.neurons()
    width, height = _extent(settings)
    _require_neurons(len(neurons.ids))
    columns = _varying_most(neurons) if features is None else _columns_of(features, settings)
    width, height = np.maximum(np.array([width, height]) * 2.2 / max(width, height), 0.7)
    across = min(len(columns), 8, max(3, math.ceil(math.sqrt(1.5 * len(columns) * (height + 0.5) / 3))))
    down = math.ceil(len(columns) / across)
    figure = Figure((max(4, across * (max(width, 1.6) + 0.9)), down * (height + 0.5) + 0.5), layout="constrained")
    cut = features is None and len(columns) < settings.dim
    figure.suptitle("Component planes" + (f": the {len(columns)} of {settings.dim:,} that vary most" if cut else ""))
    names, style = lettering([_feature_name(settings, column) for column in columns], longest=26)
    for place, (column, name) in enumerate(zip(columns, names, strict=True)):
        axes = figure.add_subplot(down, across, place + 1)
        axes.set_title(name, fontsize=9, **style)
        axes.set_axis_off()
        units = _draw_units(axes, settings, neurons.weights[:, column], _VALUES)
        scale = figure.colorbar(
            units, cax=axes.inset_axes((1.04, 0, 0.1 / width, 1)), ticks=_round_ticks(6 if height > 1 else 4)
        )
        scale.ax.tick_params(labelsize=8)
        scale.formatter = StrMethodFormatter("{x:.6g}")
    return figure


def confusion(evaluation: Evaluation) -> Figure:
    """A row for each true label and a column for each answer, shaded by the share of the true label's rows."""
    if evaluation.accuracy is None:
        raise InvalidInput("the evaluation has no labelled rows, so there is no confusion matrix")
    totals: Counter[Label | None] = Counter()
    for (truth, _), count in evaluation.outcomes.items():
        totals[truth] += count
    shown = _most_confused(evaluation)
    labels, counts = shown.labels, shown.confusion
    counts = counts[: len(labels) - (labels[-1] is None)]
    shares = counts / np.array([max(1, totals[label]) for label in labels[: len(counts)]])[:, None]

    roomy = (len(f"{counts.max():,}") + 1.5) * _DIGIT_INCHES
    numbered = len(labels) <= 30
    cell = max(roomy, 0.3, 3 / len(labels)) if numbered else max(0.1, 8 / len(labels))
    names, style = lettering("(no answer)" if label is None else label for label in labels)
    points = min(9, 60 * cell)
    name_inches = max(map(width_of, names)) * points / 100
    upright = name_inches > cell
    side = cell * len(labels)
    figure = Figure((side + name_inches + 1.8, side + name_inches * upright + 1.3), layout="compressed")
    axes = figure.add_subplot(xlabel="answer", ylabel="true label")
    image = axes.imshow(np.ma.masked_equal(shares, 0), _COUNTS, vmin=0, vmax=1, interpolation="none")
    axes.set_xticks(range(len(labels)), names, fontsize=points, rotation=90 * upright, **style)
    axes.set_yticks(range(len(counts)), names[: len(counts)], fontsize=points, **style)
    if not numbered:  # lines lead the eye to the labels
        axes.grid(color="0.93", linewidth=0.5)
        image.set_zorder(2)
    title = f"Accuracy {evaluation.accuracy:.1%} on {totals.total():,} rows"
    axes.set_title(title + ("" if shown is evaluation else f": {len(labels)} of {len(evaluation.labels):,} labels"))
    scale = axes.inset_axes((1 + 0.15 / side, 0, 0.15 / side, 1))
    figure.colorbar(image, cax=scale, label="share of the true label's rows", format=PercentFormatter(1))
    for row, column in np.argwhere(counts) if numbered else ():
        _write_count(axes, (column, row), counts[row, column], shares[row, column])
    return figure


def relevances(model: Drawable) -> Figure:
    """How much each feature counts in the distance, beyond its scale."""
    settings = model.info().settings
    if not settings.learn_relevance:
        raise InvalidInput('only an "lvq" model with learn_relevance has relevances; in this one they are all 1')
    names = [_feature_name(settings, column) for column in range(settings.dim)]
    figure = _ranking(names, model.neurons().relevances, "Relevances", "relevance (the mean is 1)", "features")
    figure.axes[0].axvline(1, color="0.2", linestyle=":", linewidth=1)
    return figure


def _require_neurons(count: int | np.intp) -> None:
    if count == 0:
        raise InvalidInput("the model has no neurons yet, so there is nothing to draw")


def _feature_name(settings: Settings, column: int) -> str:
    return settings.feature_names[column] if settings.feature_names else f"column {column}"


def _varying_most(neurons: Neurons) -> list[int]:
    spread = neurons.weights.var(axis=0, dtype=np.float64) * neurons.feature_weights
    return sorted(np.argsort(-spread, kind="stable")[:_USUAL_PLANES].tolist())


def _columns_of(features: Sequence[str | int], settings: Settings) -> list[int]:
    if isinstance(features, str) or not 0 < len(features) <= _MOST_PLANES:
        raise InvalidInput(f"features must be a list of 1 to {_MOST_PLANES} names or columns, not {quoted(features)}")
    column_of = {key: column for column in range(settings.dim) for key in (column, settings.feature(column))}
    if unknown := [feature for feature in features if feature not in column_of]:
        raise InvalidInput(f"the model has no feature {quoted(unknown[0])}")
    return [column_of[feature] for feature in features]


def _most_confused(evaluation: Evaluation) -> Evaluation:
    """The part with the commonest mistakes, if there are too many labels to draw."""
    if len(evaluation.labels) <= _MOST_LABELS:
        return evaluation
    outcomes = evaluation.outcomes
    kept: set[Label | None] = set()
    for pair in sorted(outcomes, key=lambda pair: (pair[0] == pair[1], -outcomes[pair])):
        if len(kept) + len(set(pair) - kept) <= _MOST_LABELS:
            kept.update(pair)
    return replace(evaluation, outcomes={pair: count for pair, count in outcomes.items() if kept.issuperset(pair)})


def _outlines(settings: Settings) -> NDArray[np.float64]:
    corners: NDArray[np.float64] = _HEXAGON if settings.topology == "hexagonal" else _SQUARE
    return positions(settings)[:, None] + corners


def _extent(settings: Settings) -> NDArray[np.float64]:
    """The width and the height of a map, in units."""
    extent: NDArray[np.float64] = np.ptp(_outlines(settings), axis=(0, 1))
    return extent


def _map_figure(settings: Settings, title: str) -> tuple[Figure, Axes, float]:
    """Also gives the width of a unit, in inches."""
    extent = _extent(settings)
    unit_inches = min(0.9, 7.5 / extent.max())
    width, height = extent * unit_inches
    figure = Figure((max(width + 1.8, 3), max(height + 1.1, 2.4)), layout="compressed")
    axes = figure.add_subplot(title=title, xlabel="column", ylabel="row", frame_on=False)
    rows, columns = settings.grid or (0, 0)
    for axis, count, pitch, inches in (
        (axes.xaxis, columns, 1, width),
        (axes.yaxis, rows, positions(settings)[-1, 1] / max(1, rows - 1), height),
    ):
        ticks = _round_ticks(math.ceil(inches / 0.5), integer=True).tick_values(0, count)
        numbers = [int(tick) for tick in ticks if 0 <= tick < count]
        axis.set_ticks([number * pitch for number in numbers], map(str, numbers))
    axes.tick_params(length=0)
    return figure, axes, unit_inches


def _draw_units(axes: Axes, settings: Settings, values: NDArray[Any], colours: Any) -> PolyCollection:
    """Row 0 is at the top. NaN is left blank, as are the units of a map that is not filled yet."""
    outlines = _outlines(settings)
    padded = np.full(len(outlines), np.nan)
    padded[: values.size] = values.ravel()
    few = _extent(settings).max() <= _MOST_OUTLINED_UNITS
    units = PolyCollection(list(outlines), array=padded, cmap=colours, edgecolors="0.8" if few else "face")
    units.set(linewidth=0.3, rasterized=not few)
    axes.add_collection(units)
    (left, top), (right, bottom) = outlines.min(axis=(0, 1)) - 0.02, outlines.max(axis=(0, 1)) + 0.02
    # To scale, a long chain of units would be a hairline.
    slender = max(right - left, bottom - top) > 12 * min(right - left, bottom - top)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="auto" if slender else "equal")
    return units


def _add_scale(axes: Axes, units: PolyCollection, settings: Settings, label: str, **options: Any) -> None:
    width, height = _extent(settings)
    location, pad = ("bottom", 0.1) if width > 2.5 * height else ("right", min(0.3, 0.04 * height / width))
    axes.figure.colorbar(units, ax=axes, label=label, location=location, pad=pad, **options)


def _round_ticks(most: int, integer: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer)


def _write_count(axes: Axes, place: Any, count: int, shade: float) -> None:
    colour = "white" if shade > 0.55 else "black" if count else "0.6"
    axes.text(place[0], place[1], f"{count:,}", color=colour, fontsize=8, ha="center", va="center", in_layout=False)


def _ranking(names: list[str], values: NDArray[Any], title: str, measure: str, things: str) -> Figure:
    """Named bars for the highest values and, if there are more, a curve of them all."""
    order = np.argsort(-values, kind="stable")
    top, cut = order[:_MOST_BARS], len(order) > _MOST_BARS
    heights = [0.2 * len(top) + 0.4, 1.4][: 1 + cut]
    figure = Figure((7.5, sum(heights) + 0.9 + 0.7 * cut), layout="constrained")
    grid = figure.add_gridspec(len(heights), height_ratios=heights)
    bars = figure.add_subplot(grid[0], xlabel=measure, ylim=(len(top) - 0.4, -0.6))
    bars.set_title(f"{title}: the highest {len(top)} of {len(order):,} {things}" if cut else title)
    bars.barh(range(len(top)), values[top], color=_BAR)
    bars.set_xlim(0, max(1, values.max()) * 1.03)
    bars.xaxis.set_major_locator(_round_ticks(6, integer=values.dtype.kind == "i"))
    shown, style = lettering(names[place] for place in top)
    bars.set_yticks(range(len(top)), shown, fontsize=9, **style)
    if cut:
        curve = figure.add_subplot(grid[1], xlabel=f"all {things}, in order", ylabel=measure.partition(" (")[0])
        curve.stairs(values[order], color=_BAR, fill=True)
        curve.margins(x=0)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure
