"""The charts by themselves, on values that a page meets only now and then."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPointF, QRectF

import glassboost as gb
from glassboost_app.plots.band import BandChart
from glassboost_app.plots.beeswarm import BeeswarmChart
from glassboost_app.plots.curves import CurveChart
from glassboost_app.plots.dependence import DependenceChart
from glassboost_app.plots.distribution import DistributionChart
from glassboost_app.plots.export import to_vector
from glassboost_app.plots.learn.scatter import Drawing, ScatterChart, Tag
from glassboost_app.plots.loss import LossChart
from glassboost_app.plots.node_math import NodeMathChart
from glassboost_app.plots.run_curves import RunCurve, RunCurvesChart
from glassboost_app.plots.specs import ChartSpec, Series
from glassboost_app.widgets import paint

LARGEST = np.finfo(float).max
ODD = st.lists(
    st.sampled_from([0, 2, -1e-12, 3e17, -LARGEST, np.inf, -np.inf, np.nan]), min_size=1, max_size=5
)


@pytest.fixture
def shown(themed_app, qtbot):
    def show(chart, width=420, height=260):
        qtbot.addWidget(chart)
        chart.resize(width, height)
        chart.show()
        return chart

    return show


@pytest.fixture
def written(monkeypatch):
    """Where a chart writes each of its words."""
    write, areas = paint.write, {}

    def note(painter, area, words, *others, **options):
        areas[words] = QRectF(area)
        write(painter, area, words, *others, **options)

    def look(chart):
        areas.clear()
        chart.body.grab()
        return areas

    monkeypatch.setattr(paint, "write", note)
    return look


def curve(name, values, forked_at=None):
    return RunCurve(name, "run1", np.array(values, float), 0, forked_at, False)


def test_any_values_are_drawn_pointed_at_and_saved(shown):
    model = gb.train(pd.DataFrame({"x": [1.5, 2.5, 4], "y": [1.5, 2, 3]}), "y", loss="huber", n_estimators=1)
    [column] = model.schema.columns
    charts = LossChart(), BandChart(), RunCurvesChart(), CurveChart(""), DependenceChart(), BeeswarmChart()
    loss, band, runs, figure, dependence, swarm = map(shown, charts)

    @settings(max_examples=15, derandomize=True, deadline=None)
    @given(ODD)
    @example([0.5, np.nan])  # as a score is where the validation rows are of one class
    @example([-LARGEST, 2])  # which maps use for "no data"
    def check(values):
        values, rounds = np.array(values, float), np.arange(len(values))
        loss.show_losses(values, values[::-1], rounds[-1], 0, "")
        spread = pd.DataFrame(dict.fromkeys(("mean", "low", "high"), values))
        band.show_bands({"train": spread, "validation": spread}, 0, 0, "")
        runs.show_curves([curve("a", values), curve("b", values, 1), curve("c", values[:1])], 0, "")
        lines = tuple(Series(style, rounds, values, style) for style in ("marked", "dashed", "dots"))
        figure.show_spec(ChartSpec("", "", "x", "y", lines, table=spread))
        dependence.show_dependence((column, values), rounds * 1.0, (column, values), None, "")
        swarm.show_shap(rounds[:, None] * 0.0, values[:, None], [column], "", "")
        for chart in (chart for chart in charts if chart.has_picture):
            assert not chart.grab().isNull() and len(chart.table()) == len(values)
            assert all(isinstance(line, str) for line in chart.tip(QPointF(200, 80)))
            assert b"nan" not in to_vector(chart, ".svg")

    check()


@pytest.mark.parametrize("losses", [[0, 0], [9.9e5, 1e3], [-0.004, 0.001], [0.30001, 0.3], [1, 99]])
def test_the_numbers_on_an_axis_have_room(shown, losses):
    chart = shown(LossChart())
    chart.show_losses(np.array(losses, float), None, 0, None, "")
    axis = chart.y_axis
    [(step, values)] = axis.tickValues(*axis.range, chart.area.height())
    assert max(map(paint.width_of, axis.tickStrings(values, 1, step))) + 5 <= chart.area.left()


def test_the_names_of_curves_stay_in_sight_and_apart(shown, written):
    chart = shown(RunCurvesChart())
    chart.show_curves([curve(name, [0, 1]) for name in "abcd"], 0, "")
    names = written(chart)
    assert sorted(names) == list("abcd") and all(map(QRectF(chart.body.rect()).contains, names.values()))
    assert not any(one.intersects(other) for one, other in combinations(names.values(), 2))


def test_two_tags_on_one_point_part_at_any_height(shown, written):
    chart = shown(ScatterChart())
    for y in np.linspace(0, 1, 25):
        chart.show_drawing(Drawing("Tags", "", (0, 1), (0, 1), tags=[Tag(0.5, y, "one"), Tag(0.5, y, "two")]))
        tags = written(chart)
        assert not tags["one"].intersects(tags["two"]) and all(map(chart.area.contains, tags.values()))
    assert chart.accessibleName() == "Tags"


@pytest.mark.parametrize(("width", "words"), [(348, "from 2004-03-10"), (700, "2004-03-10 to 2004-04-14")])
def test_a_range_of_dates_is_not_cut_short(shown, written, width, words):
    labels = ["2004-03-10 to 2004-04-14", "2004-04-14 to 2004-05-17", "missing"]
    chart = shown(DistributionChart(), width)
    chart.show_column("day", "", labels, [900] * 3, [1.5] * 3, "mean y", False)
    assert written(chart)[words].width() >= paint.width_of(words, 12) and "missing" in written(chart)


def test_a_drawing_keeps_every_dot_as_a_circle(shown):
    chart, x = shown(CurveChart("")), np.arange(450.0)
    chart.show_spec(ChartSpec("<b>&", "", "x", "y", (Series("", x, x**2, "dots"),)))
    drawing = ElementTree.fromstring(to_vector(chart, ".svg"))
    assert sum(each.tag.endswith(("circle", "ellipse")) for each in drawing.iter()) == 450
    assert to_vector(chart, ".pdf").startswith(b"%PDF")


def test_a_leaf_of_zero_lowers_nothing(shown):
    rows = pd.DataFrame({"x": [1.5, 2.5], "y": [1.5, 2.5]})
    tree = gb.train(rows, "y", loss="squared_error", n_estimators=1, gamma=9).tree(1)
    chart = shown(NodeMathChart())
    chart.show_node(tree, tree.nodes[0], None, "prediction")
    assert "it leaves the prediction as it is" in chart.words
