"""Paints the parts of a handout that are not text: formulas, charts, answer boxes and ruled lines."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter

from glassboost.teaching import Exercise, ExerciseLine, LessonView
from glassboost_app.panels.learn import typeset
from glassboost_app.panels.learn.views import CHARTS
from glassboost_app.plots.chart import Chart
from glassboost_app.plots.equations import Equations, Term
from glassboost_app.plots.export import paint_chart
from glassboost_app.plots.learn.table import TableChart, without_hints
from glassboost_app.plots.offscreen import lay_out
from glassboost_app.report.blocks import Block, Figure, RichText
from glassboost_app.report.pdf import CHART_SCALE, GAP, WIDTH
from glassboost_app.report.webpage import Html, tag
from glassboost_app.theme import theme
from glassboost_app.widgets import paint

CHART_HEIGHT, LONE_CHART_HEIGHT, SKETCH_HEIGHT = 235, 260, 210
PADDING, RULE = 6, 26
PROMPT_WIDTH, BOXES_ACROSS, BOX_HEIGHT, LABEL_HEIGHT = 250, 8, 26, 15


def formulas(lines: Sequence[Equations]) -> Figure:
    """Return a step's formulas in a box."""
    room = WIDTH - 4 * PADDING
    height = sum(line.height(room) for line in lines) + 2 * PADDING

    def draw(painter: QPainter) -> None:
        paint.box(painter, QRectF(0, 0, WIDTH, height), theme.color("raised"), 8)
        top = float(PADDING)
        for line in lines:
            line.paint(painter, QRectF(2 * PADDING, top, room, line.height(room)))
            top += line.height(room)

    return Figure(height, draw)


def charts(pictures: Mapping[LessonView, Any], row_height: int = 0) -> Figure:
    """Return a step's charts, laid out as on screen. Each picture fills a chart, or is a message."""
    cells = {view: view.cells for view in pictures}
    if sorted(cells.values()) == [(0, 0, 1, 1), (1, 0, 1, 1)]:  # a page is wide enough for both
        cells = {view: (0, view.cells[0], 1, 1) for view in pictures}
    rows, columns = (max(each[at] + each[at + 2] for each in cells.values()) for at in (0, 1))
    down = (row_height or (CHART_HEIGHT if rows > 1 else LONE_CHART_HEIGHT)) + GAP
    across = (WIDTH + GAP) / columns

    def draw(painter: QPainter) -> None:
        for view, picture in pictures.items():
            top, left, height, width = cells[view]
            area = QRectF(left * across, top * down, width * across - GAP, height * down - GAP)
            _paint_view(painter, area, _chart(CHARTS[view.kind][0]), picture)

    return Figure(rows * down - GAP, draw, is_kept=rows == 1)


@cache
def _chart(make: Callable[[], Chart]) -> Chart:
    """Return the one chart of a kind. It is filled only as it is painted, so it serves every page."""
    return make()


def _paint_view(painter: QPainter, area: QRectF, chart: Chart, picture: Any) -> None:
    if isinstance(picture, str):
        chart.show_message(picture)
    else:
        picture(chart)
    if isinstance(chart, TableChart):
        chart.allow_edits(False)  # which takes the boxes off its cells
    lay_out(chart, (round(area.width() / CHART_SCALE), round(area.height() / CHART_SCALE)))
    chart.caption.setText(without_hints(chart.caption.text()))
    painter.save()
    painter.translate(area.topLeft())
    painter.scale(CHART_SCALE, CHART_SCALE)
    paint_chart(chart, painter)
    painter.restore()
    paint.box(
        painter, area.adjusted(0.5, 0.5, -0.5, -0.5), theme.color("surface", 0), 8, theme.color("border")
    )


def answers(exercise: Exercise, is_filled: bool) -> Iterator[Block]:
    """Yield each line of an exercise, with a box for each answer."""
    for line in exercise.lines:
        if line.note:
            yield RichText(tag("p", Html(typeset.phrase(line.note)), kind="note"), "p", "note")
        rows = -(-len(line.blanks) // BOXES_ACROSS)
        yield Figure(rows * (BOX_HEIGHT + LABEL_HEIGHT), partial(_paint_line, line, is_filled), gap=9)
    if exercise.lines and not is_filled:
        yield RichText(
            tag("p", f"Give {exercise.decimals} decimals, or a fraction.", kind="note"), "p", "note"
        )


def _paint_line(line: ExerciseLine, is_filled: bool, painter: QPainter) -> None:
    prompt = Equations([Term(f"{line.number}. {line.prompt}", size=12)])
    prompt.paint(painter, QRectF(0, LABEL_HEIGHT + 2, PROMPT_WIDTH - GAP, BOX_HEIGHT))
    pitch = (WIDTH - PROMPT_WIDTH + PADDING) / BOXES_ACROSS
    for at, blank in enumerate(line.blanks):
        down, across = divmod(at, BOXES_ACROSS)
        left, top = PROMPT_WIDTH + across * pitch, down * (BOX_HEIGHT + LABEL_HEIGHT)
        Term(blank.label, color="muted", size=11).paint(
            painter, QRectF(left, top, pitch - PADDING, LABEL_HEIGHT - 2)
        )
        box = QRectF(left, top + LABEL_HEIGHT, pitch - PADDING - 1, BOX_HEIGHT - 1)
        paint.box(painter, box, theme.color("surface"), 4, theme.color("faint"))
        if is_filled:
            paint.write(painter, box, blank.answer, "accent_text", 12, paint.CENTRE, True)


def ruled_lines(count: int) -> Figure:
    """Return empty lines to write on."""

    def draw(painter: QPainter) -> None:
        painter.setPen(theme.color("outline"))
        for line in range(1, count + 1):
            painter.drawLine(QLineF(0, line * RULE, WIDTH, line * RULE))

    return Figure(count * RULE, draw, gap=0)


def name_line() -> Figure:
    """Return the line for the student's name."""

    def draw(painter: QPainter) -> None:
        paint.write(painter, QRectF(0, 0, 50, RULE), "Name", "muted", 13, Qt.AlignmentFlag.AlignBottom)
        painter.setPen(theme.color("outline"))
        painter.drawLine(QLineF(46, RULE, WIDTH / 2, RULE))

    return Figure(RULE, draw)
