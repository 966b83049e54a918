import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QKeySequence, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton

import glassboost as gb
from glassboost.teaching import FACTS, KNOBS, read_lesson, studies
from glassboost.teaching.lesson import VIEWS, Wish
from glassboost_app.panels.learn import typeset, views
from glassboost_app.plots.export import to_drawing
from glassboost_app.state.scene import stage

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
    return page.room


def press(user, keys, window=None):
    window = window or user.window
    window.activateWindow()
    user.wait(window.isActiveWindow)
    QTest.keySequence(QApplication.focusWidget() or window, QKeySequence(keys))
    user.settle()


def words(room):
    notes = room.sidebar.notes
    plain = QTextDocumentFragment.fromHtml(notes.text.text()).toPlainText()
    return "\n".join([plain, *map(str, notes.formulas.lines)]).replace("\xa0", " ")


def trial(page):
    return next(iter(page.lab.scene.trials.values()))


def spot(chart, x, y):
    return QPointF(*(each[0] for each in chart.pixels(x, y))).toPoint()


def test_a_clicker_presents_the_whole_course(user, page):
    enter(user, page, "Five rows by hand")
    press(user, "F5")
    show, lab, seen = page.presentation, page.lab, []
    show.showNormal()
    show.resize(1280, 720)
    ranges = []  # not even for a moment
    show.room.sidebar.notes.verticalScrollBar().rangeChanged.connect(lambda _, end: ranges.append(end))
    while True:
        room, scene = show.room, lab.scene
        seen.append((scene.step, scene.round))
        assert not scene.problem and room.sidebar.notes.title.text() == scene.step.title
        assert "…" not in words(room) and "{" not in words(room)
        assert not any(ranges), scene.step.title
        if scene.round == min(scene.step.rounds[0], scene.rounds):
            show.grab()
            assert not room.sidebar.notes.verticalScrollBar().maximum(), scene.step.title
            assert [view[:2] for view in room.stage.charts] == [view[:2] for view in scene.step.views]
            for chart in room.stage.charts.values():
                assert chart.isVisible() and chart.has_picture and len(chart.table()) and chart.stroke > 1
        if not room.steps.next.isEnabled():
            break
        press(user, "PgDown", show)
    stops = [step for lesson in lab.course for step in lesson.steps for _ in step.rounds]
    assert [step for step, _ in seen] == stops and not user.message

    for expected in seen[-2:-8:-1]:
        press(user, "Left", show)
        assert (lab.scene.step, lab.scene.round) == expected
    press(user, "Esc", show)
    assert show.isHidden() and page.room.sidebar.notes.title.text() == lab.scene.step.title


def test_a_slide_of_six_charts_stays_legible(user, page, tmp_path):
    six = '[["fit", "tree", "working"], ["loss", "gains", "rivals"]]'
    (path := tmp_path / "six.toml").write_text(MINE.replace('"fit"', six))
    page.open_lesson(read_lesson(path))
    press(user, "F5")
    page.presentation.grab()
    card = page.presentation.room.stage.chart("working")
    blocks, width = card.sheet()
    assert card.body.width() / width > 0.7 and str(blocks[-1]) in card.words
    loss = page.presentation.room.stage.chart("loss")
    user.wait(lambda: loss.title.width() >= loss.title.sizeHint().width())  # once Qt has laid it out


def test_a_presentation_works_from_the_keyboard(user, page):
    enter(user, page, "Gradient descent in function space")
    user.click(page.present)
    show = page.presentation
    assert show.isFullScreen()
    press(user, "Shift+Right", show)
    press(user, "Up", show)
    assert page.lab.scene.round == 1 and trial(page).settings.learning_rate > 0.3
    press(user, "R", show)
    assert page.lab.scene.round == 0 and trial(page).settings.learning_rate == 0.3
    press(user, "T", show)
    assert show.room.sidebar.isHidden()
    press(user, "B", show)
    assert show.grab().toImage().pixelColor(200, 200).name() == "#000000"
    press(user, ".", show)
    press(user, "P", show)
    user.wait(lambda: page.lab.round >= 2)
    press(user, "Space", show)
    assert page.lab.scene.round == 5 and not page.lab.is_playing
    user.window.close()
    assert show.isHidden()


def test_points_and_cells_can_be_edited_in_a_presentation(user, page):
    enter(user, page, "Five rows by hand")
    user.click(page.present)
    show = page.presentation

    def on_screen(widget, point):
        return show.mapFromScene(widget.mapTo(show.slide.widget(), point))

    chart = show.room.stage.chart("fit")
    start, end = (on_screen(chart.canvas, spot(chart, 1, y)) for y in (2.5, 7.5))
    QTest.mousePress(show.viewport(), LEFT, pos=start)
    QTest.mouseMove(show.viewport(), end)
    QTest.mouseRelease(show.viewport(), LEFT, pos=end)
    user.settle()
    assert trial(page).toy.y.tolist() == pytest.approx([7.5, 3.8, 6.2, 7.1, 9], abs=0.05)

    press(user, "PgDown", show)
    view = show.room.stage.chart("table").view
    user.click(
        show.viewport(), on_screen(view.viewport(), view.visualRect(view.model().index(0, 1)).center())
    )
    for keys in ("4", ".", "5", "Return"):  # the full stop would otherwise blank the screen
        press(user, keys, show)
    user.wait(lambda: trial(page).toy.y[0] == 4.5)
    assert show.slide.opacity() == 1


def test_the_five_rows_can_be_typed_over(user, page):
    room = enter(user, page, "Five rows by hand")
    assert "F_0 = mean of y = 5.72" in words(room)
    user.click(room.sidebar.entries[2])
    user.settle()
    sheet = room.stage.chart("table")
    assert "x ≤ 2.5" in words(room) and "e−" not in room.stage.chart("working").words

    def type_y(typed):
        user.click_cell(sheet.view, 4, 1)
        user.type(next(box for box in sheet.findChildren(QLineEdit) if box.isVisible()), typed)
        QApplication.processEvents()
        user.settle()

    type_y("20,5")
    assert "x ≤ 4.5" in words(room) and sheet.table()["F"][0] == pytest.approx(8.02)
    type_y("1,000")
    assert "as 1000 or as 1.000" in room.messages.label.text() and sheet.table()["y"][4] == 20.5
    type_y("many")
    assert "y must be a number" in room.messages.label.text() and sheet.table()["y"][4] == 20.5

    press(user, "PgDown")
    assert room.stage.chart("table").table()["y"][4] == 9  # each step starts as the lesson has it
    press(user, "PgUp")
    assert sheet.table()["y"][4] == 20.5
    user.click(room.rounds.reset)
    user.settle()
    assert "x ≤ 2.5" in words(room)


def test_the_curve_playground_follows_points_controls_and_rounds(user, page):
    room = enter(user, page, "Fit a curve")
    chart, fields = room.stage.chart("fit"), room.sidebar.controls.fields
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
    assert "at most 12" in room.messages.label.text() and fields["max_depth"].box.text() == "4"
    room.setFocus()
    for keys, round in (("Right", 6), ("Left", 5), ("Left", 4)):
        press(user, keys)
        assert page.lab.scene.round == round
    strip = room.stage.chart("sum")
    user.click(strip.body, strip.cells[2].center().toPoint())
    user.settle()
    assert room.stage.chart("residuals").title.text() == "Pseudo-residuals and tree 3"
    assert b"<svg" in to_drawing(chart, ".svg")


def test_the_class_playground_flips_labels_and_its_thumbnails_add_up(user, page):
    room = enter(user, page, "Separate two classes")
    chart = room.stage.chart("fit")
    user.choose(room.sidebar.controls.fields["data"].choice, "Rings")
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
    chart = enter(user, page, "Fit a curve").stage.chart("fit")
    QTest.mousePress(chart.canvas.viewport(), LEFT, pos=spot(chart, 5, 2))
    press(user, "PgDown")
    QTest.mouseMove(chart.canvas.viewport(), spot(chart, 0, 0))
    QTest.mouseRelease(chart.canvas.viewport(), LEFT, pos=spot(chart, 0, 0))
    user.settle()
    assert not page.lab.is_changed and chart.toy is trial(page).toy


def test_the_textbook_method_does_the_first_lesson_on_the_train_page(user, page, write):
    enter(user, page, "Five rows by hand")
    train = user.open(write(trial(page).toy.train), "y")
    user.choose(train.settings.fields["preset"].choice, "Textbook")
    user.set(max_depth=1, learning_rate=0.5)
    losses = user.train().model.history.train_loss
    assert 2 * losses[:3] == pytest.approx([5.3896, 2.0872, 0.9860], abs=1e-4)


def test_a_click_on_a_node_shows_its_arithmetic(user, page):
    room = enter(user, page, "From first to second order")
    user.click(room.steps.dots, room.steps.dots.centres()[2].toPoint())
    user.settle()
    tree, working = room.stage.chart("tree"), room.stage.chart("working")
    assert working.title.text().startswith("Leaf")
    user.click(tree.view, tree.view.marks[1].center().toPoint())
    user.settle()
    assert working.title.text() == f"Split: {trial(page).next_tree(0).nodes[1].condition}"


def test_a_copy_of_the_playground_opens_with_the_points_and_settings_in_view(user, page, launch, tmp_path):
    room, path = enter(user, page, "Separate two classes"), tmp_path / "mine.toml"
    chart, fields = room.stage.chart("fit"), room.sidebar.controls.fields
    user.type(fields["rows"].box, "40")
    user.type(fields["max_depth"].box, "5")
    user.settle()
    user.click(chart.canvas.viewport(), spot(chart, 2, 1))
    room.setFocus()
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
        assert (each.lab.lesson.path, each.lab.place, each.lab.round) == (path, 1, 21)
        assert trial(each).toy.train.equals(mine.toy.train) and trial(each).knobs == mine.knobs
        assert trial(each).curves[1].tolist() == mine.curves[1].tolist()

    user.type(fields["max_depth"].box, "2")
    path.write_text(path.read_text("utf-8").replace("Separate two", "Two"), "utf-8")
    user.wait(lambda: room.sidebar.notes.title.text() == "Two classes")
    assert trial(page).settings.max_depth == 2


def test_a_teacher_copies_edits_and_reopens_a_lesson(user, page, launch, tmp_path):
    room, path = enter(user, page, "Target leakage"), tmp_path / "mine.toml"
    user.click(page.copy)
    user.give_file(path)
    assert page.lab.lesson.path == path and str(path) in user.message
    press(user, "PgDown")

    path.write_text(MINE)
    user.wait(lambda: room.sidebar.notes.title.text() == "Two")
    user.settle()
    assert words(room) == "<img src='x'> & 80 rows" and room.sidebar.heading.text() == "<b>Mine</b>"

    (tmp_path / "saving").write_text(MINE.replace('"loss"', '"los"'))
    (tmp_path / "saving").replace(path)
    user.wait(
        lambda: "mine.toml, step 2 (line 6), views, row 1: There is no view named 'los'" in user.message
    )
    assert room.stage.chart("loss").has_picture
    path.write_text(MINE.replace("Two", "Three"))
    user.wait(lambda: room.sidebar.notes.title.text() == "Three" and not user.message)

    again = launch()
    again.drop(path)
    page = again.window.pages["Learn"]
    again.wait(lambda: page.isVisible() and page.lab.scene)
    assert [card.accessibleName() for card in page.contents.own] == ["mine.toml"]


def test_training_that_fails_says_why_and_can_be_undone(user, page, tmp_path):
    source = MINE.replace('"fit"', '"fit"\ncontrols = "top_rate"\nsettings = { sampling = "goss" }')
    (tmp_path / "mine.toml").write_text(source)
    user.click(page.contents.opener)
    user.give_file(tmp_path / "mine.toml")
    room = page.room
    user.type(room.sidebar.controls.fields["top_rate"].box, "0.95")
    user.settle()
    assert "together must be at most 1" in room.messages.label.text()
    user.click(room.sidebar.controls.fields["top_rate"].reset)
    user.settle()
    assert room.messages.isHidden() and room.stage.chart("fit").has_picture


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
    room, path, drawn = enter(user, page, "Fit a curve"), tmp_path / "any.toml", set()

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
            scene = stage(
                Wish(step, random.choice([0, 3, 99]), random.choice([0, 2, 99])), views.prepare, None
            )
            room.stage.show_scene(scene)
            room.stage.grab()
            drawn.update(view.kind for view, chart in room.stage.charts.items() if chart.has_picture)

    check()
    assert len(drawn) > len(VIEWS) / 2
