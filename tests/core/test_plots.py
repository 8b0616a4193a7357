import io
import itertools
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from voronoid import Evaluation, InvalidInput, Model, plots
from voronoid.lettering import lettering

ODD = ["$5 or $\\frac{", "<b>&amp;</b>", "Привет\x00\n", "long " * 50 + "end"]


def rendered(figure, kind="png"):
    """Any warning, such as of a missing glyph or a layout that collapsed, fails the test."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format=kind, dpi=30)
    return file.getvalue()


def evaluation(outcomes):
    return Evaluation(sum(outcomes.values()), None, None, None, outcomes)


def names_on(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def som(grid=(2, 3), dim=2, **settings):
    return Model("som", grid=grid, weights=np.arange(grid[0] * grid[1] * dim).reshape(-1, dim) ** 2, **settings)


@pytest.mark.parametrize(("topology", "corners"), [("hexagonal", 6), ("rectangular", 4)])
def test_each_unit_has_its_value_and_shares_a_side_with_its_neighbours(topology, corners):
    model = som((3, 3), topology=topology)
    model.learn(model.weights[[1, 1, 5]])
    for figure, expected in [
        (plots.u_matrix(model), model.map().u_matrix.ravel()),
        (plots.hits(model), [0, 2, 0, 0, 0, 1, 0, 0, 0]),
        (plots.component_planes(model, [1]), model.weights[:, 1]),
    ]:
        (units,) = figure.axes[0].collections
        assert np.array_equal(units.get_array().filled(0), expected)
        outlines = [set(map(tuple, path.vertices.round(6))) for path in units.get_paths()]
        assert set(map(len, outlines)) == {corners}
        beside_the_centre = [unit for unit, outline in enumerate(outlines) if len(outline & outlines[4]) == 2]
        assert beside_the_centre == ([1, 2, 3, 5, 7, 8] if corners == 6 else [1, 3, 5, 7])
        assert figure.axes[0].yaxis_inverted()


@pytest.mark.parametrize("grid", [(1, 1), (1, 5), (300, 1), (40, 40)])
def test_maps_of_any_shape_are_drawn_even_before_they_are_full(grid):
    model = Model("som", dim=1, grid=grid, topology="hexagonal")
    model.learn([[1], [2], [4]])
    for draw in (plots.u_matrix, plots.hits, plots.component_planes):
        assert rendered(draw(model)).startswith(b"\x89PNG")


def test_of_many_planes_those_that_vary_most_are_drawn():
    figure = plots.component_planes(Model("som", grid=(1, 2), weights=[np.zeros(30), np.arange(30)]))
    assert [axes.get_title() for axes in figure.axes] == [f"column {column}" for column in range(6, 30)]
    assert "24 of 30" in figure.get_suptitle()


def test_confusion_has_true_labels_as_rows_and_a_column_for_no_answer():
    (axes,) = plots.confusion(evaluation({("a", "a"): 3, ("a", "None"): 1, ("None", None): 2000})).axes
    assert (names_on(axes.yaxis), names_on(axes.xaxis)) == (["None", "a"], ["None", "a", "(no answer)"])
    assert axes.images[0].get_array().filled(0).tolist() == [[0, 0, 1], [0.25, 0.75, 0]]
    assert {text.get_position(): text.get_text() for text in axes.texts} == {(2, 0): "2,000", (0, 1): "1", (1, 1): "3"}


def test_of_very_many_labels_the_most_confused_are_drawn():
    (axes,) = plots.confusion(evaluation({(n, n): 9 for n in range(60_000)} | {(59_000, 58_000): 1})).axes
    assert names_on(axes.yaxis)[-2:] == ["58000", "59000"]
    assert axes.images[0].get_array()[-1, -2:].tolist() == [0.1, 0.9]
    assert "200 of 60,000 labels" in axes.get_title()


def test_bars_are_ranked_and_named():
    x = np.random.default_rng(0).normal(size=(2000, 50))
    model = Model("lvq", dim=50)
    model.learn(x, (x[:, 17] > 0).astype(int))
    bars, curve = plots.relevances(model).axes
    ranked = sorted(model.relevances().values(), reverse=True)
    assert names_on(bars.yaxis)[0] == "column 17"
    assert [bar.get_width() for bar in bars.patches] == ranked[:40]
    assert curve.patches[0].get_data().values.tolist() == ranked

    layer = Model("kohonen", weights=[[0], [9]], weight_labels=["low", None])
    layer.learn([[9], [9], [0]])
    (bars,) = plots.hits(layer).axes
    assert (names_on(bars.yaxis), [bar.get_width() for bar in bars.patches]) == (["#1", "#0 (low)"], [2, 1])


def test_labels_and_names_stay_text():
    model = Model("lvq", feature_names=ODD)
    model.learn(np.eye(4), ODD)
    for figure in (
        plots.confusion(model.evaluate(np.eye(4), ODD)),
        plots.relevances(model),
        plots.hits(model),
        plots.component_planes(som(dim=4, feature_names=ODD)),
    ):
        drawn = "".join(ElementTree.fromstring(rendered(figure, "svg")).itertext())
        assert all(text in drawn for text in (*ODD[:2], r"Привет\x00\n", "…", "long end"))


def test_a_character_comes_from_any_font_that_has_it_or_else_is_spelled_out():
    # The first is in matplotlib's STIX fonts, and not in its usual one.
    (rare, *others), style = lettering(["\N{SCRIPT SMALL G}", "\U0010fffd", "", "日本語"])
    assert (rare, others[:2]) == ("\N{SCRIPT SMALL G}", [r"\U0010fffd", '""'])
    assert others[2] in ("日本語", r"\u65e5\u672c\u8a9e")
    figure = Figure()
    figure.text(0, 0, rare + others[2], **style)
    rendered(figure)


def test_a_served_model_gives_the_same_pictures(client):
    x = np.random.default_rng(0).normal(size=(200, 2))
    for kind, figures in [("som", [plots.u_matrix, plots.hits, plots.component_planes]), ("lvq", [plots.relevances])]:
        models = Model(kind, dim=2), client.create(kind, kind, dim=2)
        for model in models:
            model.learn(x, (x[:, 0] > 0).astype(int))
        for draw in figures:
            assert rendered(draw(models[0])) == rendered(draw(models[1]))


def test_a_figure_that_does_not_apply_says_why():
    layer = Model("kohonen", weights=[[0]])
    refusals = [
        *itertools.product([plots.u_matrix, plots.component_planes], [layer], ['only a "som" model has a map']),
        *itertools.product([plots.u_matrix, plots.component_planes, plots.hits], [Model("som", dim=1)], ["no neurons"]),
        (plots.relevances, layer, "with learn_relevance"),
        (plots.confusion, layer.evaluate([[0]]), "no labelled rows"),
        (lambda model: plots.component_planes(model, ["heat"]), som(), "no feature 'heat'"),
        (lambda model: plots.component_planes(model, []), som(), "1 to 100 names or columns"),
    ]
    for draw, subject, message in refusals:
        with pytest.raises(InvalidInput, match=message):
            draw(subject)


def test_plots_need_neither_pyplot_nor_numba():
    code = "import sys, voronoid.plots; sys.exit(bool({'matplotlib.pyplot', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_without_matplotlib_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "voronoid.plots")
    with pytest.raises(ModuleNotFoundError, match=r"pip install 'voronoid\[plot\]'"):
        __import__("voronoid.plots")
