"""The lessons' own views, as a student meets them on the Learn page."""

import numpy as np
import pytest
from PySide6.QtGui import QTextDocumentFragment

from glassboost.teaching import ALGORITHM_LINES, StepState, read_lesson, studies
from glassboost_app.panels.learn import views
from glassboost_app.plots.importance import ImportanceChart
from glassboost_app.plots.learn.table import TableChart
from glassboost_app.plots.plot import Plot, RowPlot
from glassboost_app.state.step_result import compute_step
from glassboost_app.theme import theme
from glassboost_resources.lessons import COURSE, PLAYGROUND

STEPS = {step.title: step for path in (PLAYGROUND, *COURSE) for step in read_lesson(path).steps}


@pytest.fixture
def page(user):
    user.window.project.page_wanted.emit("Learn")
    user.settle()
    return user.page("Learn")


def go_to(user, page, title):
    """Open the course's step of this title, and return a function that finds its charts."""
    for lesson in page.player.course:
        for place in (at for at, step in enumerate(lesson.steps) if step.title == title):
            page.open_lesson(lesson, place)
    user.settle()
    return page.step_view.chart_grid.chart


def set_control(user, page, name, typed):
    user.type(page.step_view.sidebar.controls.fields[name].box, typed)
    user.settle()


def words(page):
    return " ".join(
        QTextDocumentFragment.fromHtml(page.step_view.sidebar.notes.text.text()).toPlainText().split()
    )


def filled(step, kind, subject="", round=None):
    """Return a new chart that shows one view of a step."""
    result = compute_step(
        StepState(step, step.rounds[0] if round is None else round, step.node), views.prepare, None
    )
    chart = views.CHARTS[kind][0]()
    next(fill for view, fill in result.pictures.items() if view[:2] == (kind, subject))(chart)
    return chart, next(iter(result.trials.values()))


def test_next_lights_each_line_of_the_pseudocode_with_its_value(user, page):
    go_to(user, page, "Choose the initial score")
    seen = []
    while page.player.lesson.title == "The algorithm, line by line":
        code = next(iter(page.step_view.chart_grid.charts.values()))
        seen.append((ALGORITHM_LINES[code.lit], code.lines[code.lit].value))
        assert not any(line.value for line in code.lines[code.lit + 1 :])
        user.click(page.step_view.steps.next)
        user.settle()
    assert seen == [
        ("start", "F₀ = 0"), ("gradients", "G = 0, H = 2"), ("search", "x ≤ 3.5"), ("split", "3 leaves"),
        ("weights", "−0.86, 0.86, 0"), ("update", "loss 0.693 → 0.603"),
        ("loop", "m = 2"), ("loop", "m = 3"), ("loop", "m = 4"), ("end", "5 trees"),
    ]  # fmt: skip


def test_words_tables_and_charts_follow_the_controls(user, page):
    chart = go_to(user, page, "Find the best cut")
    assert not set("λγ") & set(chart("working").words) and "G_L² / (H_L)" in chart("working").words
    assert chart("table").title.text() == "Tree 1, by hand" and "round 0" in chart("table").caption.text()

    chart = go_to(user, page, "The best weight")
    set_control(user, page, "reg_lambda", "0")  # λ keeps its place in the formula while it is being moved
    assert "H + λ" in chart("working").words and chart("parabola").drawing.tags[0].x == pytest.approx(-2)

    go_to(user, page, "Leaf-wise")
    assert "is better than the" in words(page)
    set_control(user, page, "max_leaves", "2")
    assert (
        "has 2 leaves" in words(page) and "is equal to the" in words(page) and "with 2 leaves" in words(page)
    )

    chart = go_to(user, page, "The waterfall")
    set_control(user, page, "row", "1")
    arrows = {line.name: line.end - line.start for line in chart("waterfall").lines[1:-1]}
    assert arrows == pytest.approx(chart("orders").table().set_index("order").iloc[-1].to_dict())
    assert [line.end for line in chart("waterfall").lines][::4] == pytest.approx([7, 4])
    set_control(user, page, "row", "9")
    assert chart("waterfall").message.text() == "There is no row 9: the table has 8."


def test_every_plot_has_axis_titles(themed_app):
    examples = {view.kind: (step, view.subject) for step in STEPS.values() for view in step.views}
    assert examples.keys() == views.CHARTS.keys(), "the course shows every kind of view"
    for kind, (step, subject) in examples.items():
        made = views.CHARTS[kind][0]
        if issubclass(made, Plot) and not issubclass(made, ImportanceChart):  # whose columns have headings
            chart, _ = filled(step, kind, subject)
            assert chart.x_title and (chart.y_title or isinstance(chart, RowPlot)), kind


def test_a_change_of_theme_only_recolours_a_lesson(user, page):
    for title in ("Early stopping", "Bias and variance"):
        go_to(user, page, title)
        before = page.player.step_state
        for choice in ("dark", "light"):
            theme.choose(choice)
        assert page.player.step_state is before


def test_a_slide_cuts_no_cell_heading_or_round_short(user, page):
    user.window.resize(1366, 768)
    user.project.display.present(True)
    view = page.presentation.step_view
    for title in (
        "Every order of three columns",
        "The waterfall",
        "Leave-one-out leaks too",
        "Compute g and h",
    ):
        go_to(user, page, title)
        for chart in (each for each in view.chart_grid.charts.values() if isinstance(each, TableChart)):
            widths = [chart.view.columnWidth(at) for at in range(len(chart.cells.headings))]
            assert all(np.array(widths) >= np.array(chart.cells.needed_widths(chart.cells.size)) - 6), title
            assert (
                sum(widths) <= chart.view.viewport().width() and not chart.view.verticalScrollBar().maximum()
            )
    go_to(user, page, "Smaller steps, more trees")
    label = view.rounds.position
    assert label.text() == "Round 200 of 200" and label.sizeHint().width() <= label.width()


def test_a_tree_is_drawn_among_the_pseudo_residuals_in_their_own_unit(themed_app):
    chart, trial = filled(STEPS["One wrong label"], "residuals", "All rows", 3)  # its leaves are Newton's
    sheet, line = trial.worksheet(3).round({"leaf": 9}), chart.drawing.lines[-1]
    assert np.unique(line.y) == pytest.approx(np.sort(-sheet.groupby("leaf")["g"].mean()))
    assert np.abs(line.y).max() < 1 < sheet["leaf"].abs().max()


def test_the_networks_boundary_is_where_its_probability_is_a_half(themed_app):
    chart, trial = filled(STEPS["A rotated boundary"], "network")
    line, rows = chart.drawing.lines[0], trial.toy.train.iloc[:0].drop(columns="y")
    chances = trial.keep(studies.network).predict(rows.assign(x1=line.x, x2=line.y))
    assert len(chances) > 100 and chances == pytest.approx(0.5, abs=0.02)
    assert (
        np.abs(np.diff(line.x + 1j * line.y)[::2]).max() < 0.06
    )  # each stroke lies in one square of the grid


def test_both_playgrounds_show_the_loss_and_the_next_tree(themed_app):
    for title in ("Fit a curve", "Separate two classes"):
        (loss, trial), (tree, _) = filled(STEPS[title], "loss"), filled(STEPS[title], "tree")
        assert loss.table()["validation"].tolist() == trial.curves[1].tolist()
        assert tree.table()["weight"].tolist() == [
            node.weight for node in trial.next_tree(STEPS[title].rounds[0]).nodes
        ]
