import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton

import glassboost as gb
from glassboost.teaching import FACTS, KNOBS, read_lesson, studies
from glassboost.teaching.lesson import StepState
from glassboost.teaching.view_kinds import VIEWS
from glassboost_app.panels.learn import typeset, views
from glassboost_app.plots.export import to_vector
from glassboost_app.state.step_result import compute_step

LEFT = Qt.MouseButton.LeftButton
MINE = """format = 1
title = "<b>Mine</b>"
[[step]]
title = "One"
views = "fit"
[[step]]
title = "Two"
text = "<img src='x'> & **{rows}** rows"
views = "loss"
"""


@pytest.fixture
def page(user):
    """Reached from the start page, with no table open."""
    buttons = user.window.start_page.findChildren(QPushButton)
    user.click(next(button for button in buttons if button.text() == "Learn boosting"))
    user.settle()
    page = user.window.pages["Learn"]
    assert page.isVisible() and user.bar.isHidden()
    return page


def enter(user, page, title):
    page.contents.cards[title].click()
    user.settle()
    return page.step_view


def press(user, keys):
    window = user.window
    window.activateWindow()
    user.wait(window.isActiveWindow)
    QTest.keySequence(QApplication.focusWidget() or window, QKeySequence(keys))
    user.settle()


def words(step_view):
    notes = step_view.sidebar.notes
    plain = QTextDocumentFragment.fromHtml(notes.text.text()).toPlainText()
    return "\n".join([plain, *map(str, notes.formulas.lines)]).replace("\xa0", " ")


def trial(page):
    return next(iter(page.player.result.trials.values()))


def spot(chart, x, y):
    return QPointF(*(each[0] for each in chart.pixels(x, y))).toPoint()


def test_a_clicker_presents_the_whole_course(user, page):
    enter(user, page, "Five rows by hand")
    press(user, "F5")
    show, player, seen = page.presentation, page.player, []
    user.window.showNormal()
    user.window.resize(1280, 720)
    user.settle()
    ranges = []  # not even for a moment
    show.step_view.sidebar.notes.verticalScrollBar().rangeChanged.connect(lambda _, end: ranges.append(end))
    while True:
        step_view, result = show.step_view, player.result
        seen.append((result.step, result.round))
        assert not result.problem and step_view.sidebar.notes.title.text() == result.step.title
        assert "…" not in words(step_view) and "{" not in words(step_view)
        assert not any(ranges), result.step.title
        if result.round == min(result.step.rounds[0], result.rounds):
            user.window.grab()
            assert not step_view.sidebar.notes.verticalScrollBar().maximum(), result.step.title
            assert [view[:2] for view in step_view.chart_grid.charts] == [
                view[:2] for view in result.step.views
            ]
            for chart in step_view.chart_grid.charts.values():
                assert chart.isVisible() and chart.stroke > 1
                assert len(chart.table()) if chart.has_picture else result.step.asks
        if not step_view.steps.next.isEnabled():
            break
        press(user, "PgDown")
    stops = [step for lesson in player.course for step in lesson.steps for _ in step.rounds]
    assert [step for step, _ in seen] == stops and not user.message

    for expected in seen[-2:-8:-1]:
        press(user, "Left")
        assert (player.result.step, player.result.round) == expected
    press(user, "Esc")
    assert show.isHidden() and page.step_view.sidebar.notes.title.text() == player.result.step.title


def test_a_slide_of_six_charts_stays_legible(user, page, tmp_path):
    six = '[["fit", "tree", "working"], ["loss", "gains", "rivals"]]'
    (path := tmp_path / "six.toml").write_text(MINE.replace('"fit"', six))
    page.open_lesson(read_lesson(path))
    press(user, "F5")
    user.window.grab()
    card = page.presentation.step_view.chart_grid.chart("working")
    blocks, width = card.block_layout()
    assert card.body.width() / width > 0.7 and str(blocks[-1]) in card.words
    loss = page.presentation.step_view.chart_grid.chart("loss")
    user.wait(lambda: loss.title.width() >= loss.title.sizeHint().width())  # once Qt has laid it out


def test_a_presentation_works_from_the_keyboard(user, page):
    enter(user, page, "Gradient descent in function space")
    user.click(page.present)
    user.settle()
    show = page.presentation
    assert user.window.isFullScreen() and show.isVisible()
    press(user, "Shift+Right")
    press(user, "Up")
    assert page.player.result.round == 1 and trial(page).settings.learning_rate > 0.3
    press(user, "R")
    assert page.player.result.round == 0 and trial(page).settings.learning_rate == 0.3
    press(user, "T")
    assert show.step_view.sidebar.isHidden()
    press(user, "B")
    assert user.window.grab().toImage().pixelColor(200, 200).name() == "#000000"
    press(user, ".")
    press(user, "P")
    user.wait(lambda: page.player.round >= 2)
    press(user, "Space")
    assert page.player.result.round == 5 and not page.player.is_playing
    user.window.close()
    assert not show.isVisible() and not user.window.isFullScreen()


def test_points_and_cells_can_be_edited_in_a_presentation(user, page):
    enter(user, page, "Five rows by hand")
    user.click(page.present)
    user.settle()
    show, screen = page.presentation, user.window.magnifier.view.viewport()

    def on_screen(widget, point):
        return screen.mapFromGlobal(widget.mapToGlobal(point))

    chart = show.step_view.chart_grid.chart("fit")
    start, end = (on_screen(chart.canvas, spot(chart, 1, y)) for y in (2.5, 7.5))
    QTest.mousePress(screen, LEFT, pos=start)
    QTest.mouseMove(screen, end)
    QTest.mouseRelease(screen, LEFT, pos=end)
    user.settle()
    assert trial(page).toy.y.tolist() == pytest.approx([7.5, 3.8, 6.2, 7.1, 9], abs=0.05)

    press(user, "PgDown")
    view = show.step_view.chart_grid.chart("table").view
    user.click(screen, on_screen(view.viewport(), view.visualRect(view.model().index(0, 1)).center()))
    for keys in ("4", ".", "5", "Return"):  # the full stop would otherwise blank the screen
        press(user, keys)
    user.wait(lambda: trial(page).toy.y[0] == 4.5)
    assert show.blank.isHidden()


def test_the_five_rows_can_be_typed_over(user, page):
    step_view = enter(user, page, "Five rows by hand")
    assert "F_0 = mean of y = 5.72" in words(step_view)
    user.click(step_view.sidebar.entries[2])
    user.settle()
    sheet = step_view.chart_grid.chart("table")
    assert "x ≤ 2.5" in words(step_view) and "e−" not in step_view.chart_grid.chart("working").words

    def type_y(typed):
        user.click_cell(sheet.view, 4, 1)
        user.type(next(box for box in sheet.findChildren(QLineEdit) if box.isVisible()), typed)
        QApplication.processEvents()
        user.settle()

    type_y("20,5")
    assert "x ≤ 4.5" in words(step_view) and sheet.table()["F"][0] == pytest.approx(8.02)
    type_y("1,000")
    assert "as 1000 or as 1.000" in step_view.messages.label.text() and sheet.table()["y"][4] == 20.5
    type_y("many")
    assert "y must be a number" in step_view.messages.label.text() and sheet.table()["y"][4] == 20.5

    press(user, "PgDown")
    assert step_view.chart_grid.chart("table").table()["y"][4] == 9  # each step starts as the lesson has it
    press(user, "PgUp")
    assert sheet.table()["y"][4] == 20.5
    user.click(step_view.rounds.reset)
    user.settle()
    assert "x ≤ 2.5" in words(step_view)


def test_the_curve_playground_follows_points_controls_and_rounds(user, page):
    step_view = enter(user, page, "Fit a curve")
    chart, fields = step_view.chart_grid.chart("fit"), step_view.sidebar.controls.fields
    canvas = chart.canvas.viewport()
    user.click(canvas, spot(chart, 5, 2))
    user.settle()
    assert trial(page).toy.train.iloc[80].tolist() == pytest.approx([5, 2], abs=0.05)

    QTest.mousePress(canvas, LEFT, pos=spot(chart, 5, 2))
    QTest.mouseMove(canvas, spot(chart, 4, 1.8))
    user.settle()  # it trains while the button is still down
    assert trial(page).toy.train.iloc[80].tolist() == pytest.approx([4, 1.8], abs=0.05)
    QTest.mouseRelease(canvas, LEFT, pos=spot(chart, 4, 1.8))

    user.choose(fields["loss"].choice, "Huber")
    user.type(fields["max_depth"].box, "4")
    user.click(fields["learning_rate"].slider, QPoint(fields["learning_rate"].slider.width() - 2, 9))
    user.settle()
    used, rows = trial(page).settings, trial(page).toy.train
    assert (used.loss, used.max_depth, used.learning_rate, len(rows)) == ("huber", 4, 1, 81)
    line = chart.drawing.lines[0]
    assert line.y == pytest.approx(gb.train(rows, "y", **vars(used)).predict(line.x[:, None], 5))

    at = spot(chart, 4, 1.8)
    QApplication.sendEvent(
        canvas, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, canvas.mapToGlobal(at))
    )
    user.settle()
    assert len(trial(page).toy.y) == 80 and not QApplication.activePopupWidget()

    user.type(fields["max_depth"].box, "0")
    assert "at most 12" in step_view.messages.label.text() and fields["max_depth"].box.text() == "4"
    step_view.setFocus()
    for keys, round in (("Right", 6), ("Left", 5), ("Left", 4)):
        press(user, keys)
        assert page.player.result.round == round
    strip = step_view.chart_grid.chart("sum")
    user.click(strip.body, strip.cells[2].center().toPoint())
    user.settle()
    assert step_view.chart_grid.chart("residuals").title.text() == "Pseudo-residuals and tree 3"
    assert b"<svg" in to_vector(chart, ".svg")


def test_each_drag_typed_number_and_reset_is_undone_and_redone_as_a_whole(user, page):
    step_view = enter(user, page, "Fit a curve")
    chart, fields = step_view.chart_grid.chart("fit"), step_view.sidebar.controls.fields
    canvas, slider, states = chart.canvas.viewport(), fields["learning_rate"].slider, []

    def state():
        user.settle()
        shown = (fields["rows"].box.text(), slider.value(), fields["loss"].choice.currentText())
        return trial(page).knobs, trial(page).toy.train.to_numpy().tolist(), len(chart.toy.y), shown

    def drag(widget, *points):
        QTest.mousePress(widget, LEFT, pos=points[0])
        for point in points[1:]:
            QTest.mouseMove(widget, point)
        QTest.mouseRelease(widget, LEFT, pos=points[-1])

    assert not step_view.rounds.undo.isEnabled()
    for change in (
        lambda: drag(canvas, spot(chart, 5, 2), spot(chart, 4, 2), spot(chart, 3, 2)),
        lambda: drag(canvas, spot(chart, 3, 2), spot(chart, 6, 2)),
        lambda: drag(slider, QPoint(30, 9), QPoint(50, 9), QPoint(70, 9)),
        lambda: drag(slider, QPoint(20, 9), QPoint(10, 9)),
        lambda: user.choose(fields["loss"].choice, "Huber"),
        lambda: user.click(step_view.rounds.reset),
        lambda: user.type(fields["rows"].box, "125"),  # which passes through 12, and leaves the box the focus
    ):
        states.append(state())
        change()
        assert state() != states[-1]
    states.append(state())
    for expected in states[-2::-1]:
        press(user, "Ctrl+Z")
        assert state() == expected
    assert not step_view.rounds.undo.isEnabled()
    for expected in states[1:]:
        press(user, "Ctrl+Shift+Z")
        assert state() == expected

    user.click(step_view.rounds.undo)
    press(user, "PgDown")
    assert not step_view.rounds.undo.isEnabled()  # each step has a history of its own
    press(user, "PgUp")
    assert step_view.rounds.redo.isEnabled()
    user.choose(fields["loss"].choice, "Huber")
    assert not step_view.rounds.redo.isEnabled()


def test_the_class_playground_flips_labels_and_its_thumbnails_add_up(user, page):
    step_view = enter(user, page, "Separate two classes")
    chart = step_view.chart_grid.chart("fit")
    user.choose(step_view.sidebar.controls.fields["data"].choice, "Rings")
    user.settle()
    canvas, middle = chart.canvas.viewport(), spot(chart, -2.5, 2.5)
    QTest.mouseClick(canvas, LEFT, Qt.KeyboardModifier.ShiftModifier, middle)
    user.settle()
    assert trial(page).toy.y[250] == 0
    user.click(canvas, spot(chart, *trial(page).toy.train.iloc[250, :2]))
    user.settle()
    assert trial(page).toy.y[250:].tolist() == [1]
    model, added = trial(page).model, trial(page).keep(views._additions)
    grid = studies.grid(trial(page).toy, len(added[0]))
    assert model.base + added[:20].sum(axis=0).ravel() == pytest.approx(model.predict_raw(grid, 20), abs=1e-6)


def test_a_point_that_is_still_held_does_not_follow_into_the_next_step(user, page):
    chart = enter(user, page, "Fit a curve").chart_grid.chart("fit")
    QTest.mousePress(chart.canvas.viewport(), LEFT, pos=spot(chart, 5, 2))
    press(user, "PgDown")
    QTest.mouseMove(chart.canvas.viewport(), spot(chart, 0, 0))
    QTest.mouseRelease(chart.canvas.viewport(), LEFT, pos=spot(chart, 0, 0))
    user.settle()
    assert not page.player.is_changed and chart.toy is trial(page).toy


def test_the_textbook_method_does_the_first_lesson_on_the_train_page(user, page, write):
    enter(user, page, "Five rows by hand")
    train = user.open(write(trial(page).toy.train), "y")
    user.choose(train.settings.fields["preset"].choice, "Textbook")
    user.set(max_depth=1, learning_rate=0.5)
    losses = user.train().model.history.train_loss
    assert 2 * losses[:3] == pytest.approx([5.3896, 2.0872, 0.9860], abs=1e-4)


def test_a_click_on_a_node_shows_its_arithmetic(user, page):
    step_view = enter(user, page, "From first to second order")
    user.click(step_view.steps.dots, step_view.steps.dots.centres()[2].toPoint())
    user.settle()
    tree, working = step_view.chart_grid.chart("tree"), step_view.chart_grid.chart("working")
    assert working.title.text().startswith("Leaf")
    user.click(tree.view, tree.view.marks[1].center().toPoint())
    user.settle()
    assert working.title.text() == f"Split: {trial(page).next_tree(0).nodes[1].condition}"


def test_a_copy_of_the_playground_opens_with_the_points_and_settings_in_view(user, page, launch, tmp_path):
    step_view, path = enter(user, page, "Separate two classes"), tmp_path / "mine.toml"
    chart, fields = step_view.chart_grid.chart("fit"), step_view.sidebar.controls.fields
    user.type(fields["rows"].box, "40")
    user.type(fields["max_depth"].box, "5")
    user.settle()
    user.click(chart.canvas.viewport(), spot(chart, 2, 1))
    step_view.setFocus()
    press(user, "Right")
    mine = trial(page)
    assert len(mine.toy.y) == 41

    user.click(page.home)
    enter(user, page, "Five rows by hand")
    user.click(page.home)
    enter(user, page, "Separate two classes")
    assert trial(page).toy is mine.toy  # a look at another lesson loses nothing either
    press(user, "Right")
    user.click(page.copy)
    user.give_file(path)
    later = launch()
    later.drop(path)
    press(later, "PgDown")
    for each in (page, later.window.pages["Learn"]):
        assert (each.player.lesson.path, each.player.place, each.player.round) == (path, 1, 21)
        assert trial(each).toy.train.equals(mine.toy.train) and trial(each).knobs == mine.knobs
        assert trial(each).curves[1].tolist() == mine.curves[1].tolist()

    user.type(fields["max_depth"].box, "2")
    path.write_text(path.read_text("utf-8").replace("Separate two", "Two"), "utf-8")
    user.wait(lambda: step_view.sidebar.notes.title.text() == "Two classes")
    assert trial(page).settings.max_depth == 2


def test_a_teacher_copies_edits_and_reopens_a_lesson(user, page, launch, tmp_path):
    step_view, path = enter(user, page, "Target leakage"), tmp_path / "mine.toml"
    user.click(page.copy)
    user.give_file(path)
    assert page.player.lesson.path == path and str(path) in user.message
    press(user, "PgDown")

    path.write_text(MINE)
    user.wait(lambda: step_view.sidebar.notes.title.text() == "Two")
    user.settle()
    assert words(step_view) == "<img src='x'> & 80 rows" and step_view.sidebar.heading.text() == "<b>Mine</b>"

    (tmp_path / "saving").write_text(MINE.replace('"loss"', '"los"'))
    (tmp_path / "saving").replace(path)
    user.wait(
        lambda: "mine.toml, step 2 (line 6), views, row 1: There is no view named 'los'" in user.message
    )
    assert step_view.chart_grid.chart("loss").has_picture
    path.write_text(MINE.replace("Two", "Three"))
    user.wait(lambda: step_view.sidebar.notes.title.text() == "Three" and not user.message)

    again = launch()
    again.drop(path)
    page = again.window.pages["Learn"]
    again.wait(lambda: page.isVisible() and page.player.result)
    assert [card.accessibleName() for card in page.contents.own] == ["mine.toml"]


def test_training_that_fails_says_why_and_can_be_undone(user, page, tmp_path):
    source = MINE.replace('"fit"', '"fit"\ncontrols = "top_rate"\nsettings = { sampling = "goss" }')
    (tmp_path / "mine.toml").write_text(source)
    user.click(page.contents.opener)
    user.give_file(tmp_path / "mine.toml")
    step_view = page.step_view
    user.type(step_view.sidebar.controls.fields["top_rate"].box, "0.95")
    user.settle()
    assert "together must be at most 1" in step_view.messages.label.text()
    user.click(step_view.sidebar.controls.fields["top_rate"].reset)
    user.settle()
    assert step_view.messages.isHidden() and step_view.chart_grid.chart("fit").has_picture


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("w = − (G)/(H + λ) = {a}", "w = − G / (H + λ) = −2"),
        ("(p (1 − p))/({a}²) − {a}", "p (1 − p) / ((−2)²) − (−2)"),
        ("½ [ a ] (", "½ [ a ] ("),
    ],
)
def test_formulas_are_typeset(themed_app, line, expected):
    assert str(typeset.equation(line, {"a": -2.0})) == expected


def test_only_a_lone_symbol_takes_a_subscript(themed_app):
    assert "F<sub>m+1</sub>, G<sub>L</sub>², min_child_weight" in typeset.prose(
        "F_(m+1), G_L², min_child_weight", {}
    )


def values_of(knob):
    if knob.choices or knob.kind is bool:
        return st.sampled_from([f'"{each}"' for each in knob.choices] or ["true", "false"])
    most = {"rows": 60, "n_estimators": 40}.get(knob.name, min(knob.high, 1e9))
    return st.sampled_from([knob.low, most, *(min(each, most) for each in knob.usual or ())])


KNOB = st.sampled_from(list(KNOBS.values())).flatmap(
    lambda knob: st.tuples(st.just(knob.name), values_of(knob))
)


def test_whatever_a_lesson_may_ask_for_is_drawn_or_explained(user, page, tmp_path):
    step_view, path, drawn = enter(user, page, "Fit a curve"), tmp_path / "any.toml", set()

    @settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(values_of(KNOBS["data"]), st.lists(KNOB, max_size=5), st.sampled_from(list(FACTS)), st.randoms())
    def check(data, knobs, fact, random):
        chosen = {"data": data, "n_estimators": 4, "rows": 30, "tree_method": '"hist"'} | dict(knobs)
        lines = "\n".join(f"{name} = {value}" for name, value in chosen.items())
        for kind in random.sample(list(VIEWS), 5):
            view = f"bars: {fact}" if kind == "bars" else kind
            path.write_text(
                f'format = 1\ntitle = "A"\n[settings]\n{lines}\n[[step]]\ntitle = "B"\nviews = "{view}"'
            )
            try:
                [step] = read_lesson(path).steps
            except gb.FileError:
                continue
            result = compute_step(
                StepState(step, random.choice([0, 3, 99]), random.choice([0, 2, 99])), views.prepare, None
            )
            step_view.chart_grid.show_result(result)
            step_view.chart_grid.grab()
            drawn.update(
                view.kind for view, chart in step_view.chart_grid.charts.items() if chart.has_picture
            )

    check()
    assert len(drawn) > len(VIEWS) / 2
