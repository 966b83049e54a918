"""Lays a report's blocks out on A4 pages, and paints them as a PDF. This runs in the chart process."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import (
    QFont,
    QFontMetricsF,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextDocument,
    QTextOption,
    QTextTable,
)

from glassboost.file_kinds import PDF_REPORT_CREATOR
from glassboost_app.plots.export import paint_chart
from glassboost_app.plots.offscreen import DRAWINGS, start
from glassboost_app.report.blocks import Block, Picture, RichText, blocks_of
from glassboost_app.report.webpage import FULL, HALF, STYLE
from glassboost_app.theme import theme

# Lengths are in the pixels of the style sheet, of which the page's text is this many across.
WIDTH, FOOTER, MARGIN_MM = 800, 34, 15
CHART_SCALE = WIDTH / FULL[0]
GAP = 10
_GAPS_ABOVE = {"h2": 30, "h3": 18}
_LEAST_PART = 0.2  # of a page: a block that must be cut does not start in less room than this
_STYLE = STYLE.with_name("report-pdf.css")


class _Piece(NamedTuple):
    """A block that has been laid out, or one page's part of it. `paint` draws it from the origin down."""

    height: float
    paint: Callable[[QPainter], None]


def as_pdf(page: str, title: str) -> bytes:
    """Return a report's web page as the content of a PDF file, with the title and a number on each page."""
    start()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    writer.setResolution(96)  # the screen's, for which the text is laid out
    writer.setTitle(title)
    writer.setCreator(PDF_REPORT_CREATOR)
    scale = writer.width() / WIDTH
    height = writer.height() / scale - FOOTER
    pages = _paginate(blocks_of(page), height)
    with QPainter(writer) as painter:
        painter.scale(scale, scale)
        for number, pieces in enumerate(pages, 1):
            if number > 1:
                writer.newPage()
            for top, piece in pieces:
                painter.save()
                painter.translate(0, top)
                piece.paint(painter)
                painter.restore()
            _paint_footer(painter, QRectF(0, height, WIDTH, FOOTER), title, f"Page {number} of {len(pages)}")
    return bytes(buffer.data().data())


def _font(pixels: int) -> QFont:
    font = theme.font(pixels)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # or letters are spaced for a screen
    return font


def _paint_footer(painter: QPainter, area: QRectF, title: str, number: str) -> None:
    painter.setFont(font := _font(11))
    painter.setPen(theme.color("muted"))
    title = QFontMetricsF(font).elidedText(title, Qt.TextElideMode.ElideRight, WIDTH - 120)
    for words, side in ((title, Qt.AlignmentFlag.AlignLeft), (number, Qt.AlignmentFlag.AlignRight)):
        painter.drawText(area, side | Qt.AlignmentFlag.AlignBottom, words)


def _paginate(blocks: Sequence[Block], height: float) -> list[list[tuple[float, _Piece]]]:
    """Return each page's pieces with their tops.

    A heading stays with what follows it, and a note with what it follows. Only a block that is taller than a
    page is cut.
    """
    pages: list[list[tuple[float, _Piece]]] = [[]]
    bottom = 0.0
    for group in _kept_together(blocks):
        gaps = [_GAPS_ABOVE.get(each.element, GAP) if isinstance(each, RichText) else GAP for each in group]
        laid = [_Text(each) if isinstance(each, RichText) else _Charts(each, height) for each in group]
        needed = sum(gaps) + sum(each.height for each in laid)
        if needed - gaps[0] > height:  # it cannot stay whole, so it only needs a fair start
            headings = sum(map(_is_heading, group))
            first = laid[headings].height if headings < len(laid) else 0
            needed = sum(gaps[: headings + 1]) + sum(each.height for each in laid[:headings])
            needed += first if needed + first <= height or first <= height / 2 else _LEAST_PART * height
        if bottom and bottom + needed > height:
            pages.append([])
            bottom = 0
        for at, (gap, each) in enumerate(zip(gaps, laid, strict=True)):
            top = bottom and bottom + gap
            follows_heading = at > 0 and _is_heading(group[at - 1])
            if top + each.height > height >= each.height and not (
                follows_heading and isinstance(each, _Text)
            ):
                pages.append([])
                top = 0
            for part, piece in enumerate(each.pieces(height - top, height)):
                if part:
                    pages.append([])
                    top = 0
                pages[-1].append((top, piece))
                bottom = top + piece.height
    return pages


def _is_heading(block: Block) -> bool:
    return isinstance(block, RichText) and block.element in ("h1", "h2", "h3")


def _kept_together(blocks: Sequence[Block]) -> list[list[Block]]:
    groups: list[list[Block]] = []
    for block in blocks:
        is_note = isinstance(block, RichText) and block.kind in ("note", "warning")
        if not (groups and (is_note or _is_heading(groups[-1][-1]))):
            groups.append([])
        groups[-1].append(block)
    return groups


class _Charts:
    """A line of charts, which is never cut."""

    def __init__(self, pictures: list[Picture], page_height: float) -> None:
        tallest = max(each.height for each in pictures)
        self._pictures, self._scale = pictures, min(CHART_SCALE, 0.9 * page_height / tallest)
        self.height = tallest * self._scale

    def pieces(self, room: float, page_height: float) -> Iterator[_Piece]:
        yield _Piece(self.height, self._paint)

    def _paint(self, painter: QPainter) -> None:
        painter.scale(self._scale, self._scale)
        for at, picture in enumerate(self._pictures):
            painter.translate(at * (FULL[0] - HALF[0]), 0)
            area = QRectF(0, 0, picture.width, picture.height)
            if picture.is_vector:
                paint_chart(DRAWINGS[picture.content], painter)
            else:
                painter.drawImage(area, QImage.fromData(picture.content))
            painter.setPen(theme.color("border"))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), 10, 10)


class _Text:
    """A block of rich text. It is only cut between rows or lines, and then a table's heading repeats."""

    def __init__(self, block: RichText) -> None:
        self._document = document = QTextDocument(useDesignMetrics=True, documentMargin=0)
        option = document.defaultTextOption()
        option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
        document.setDefaultTextOption(option)
        document.setDefaultFont(_font(13))
        document.setDefaultStyleSheet(_STYLE.read_text(encoding="utf-8"))
        document.setHtml(block.markup)
        document.setTextWidth(WIDTH)
        self._scale = min(WIDTH / document.size().width(), 1)  # a table of many columns may be too wide
        self.height = document.size().height() * self._scale

    def _row_tops(self) -> tuple[list[float], float]:
        """Return where each row of a table starts, and the height of its heading."""
        layout, tables = self._document.documentLayout(), self._document.rootFrame().childFrames()
        if not (tables and isinstance(table := tables[0], QTextTable)):
            return [], 0
        tops = []
        for row in range(table.rows()):
            cell = table.cellAt(row, 0)
            top = layout.blockBoundingRect(cell.firstCursorPosition().block()).top()
            tops.append((top - cell.format().toTableCellFormat().topPadding()) * self._scale)
        return tops[1:], tops[1] if table.format().headerRowCount() and tops[1:] else 0

    def _line_tops(self) -> Iterator[float]:
        block, layout = self._document.begin(), self._document.documentLayout()
        while block.isValid():
            top, lines = layout.blockBoundingRect(block).top(), block.layout()
            yield from ((top + lines.lineAt(at).y()) * self._scale for at in range(lines.lineCount()))
            block = block.next()

    def pieces(self, room: float, page_height: float) -> Iterator[_Piece]:
        """Yield the block in parts, of which the first fits in `room` and each other on a page."""
        top, repeated = 0.0, 0.0
        rows, heading = self._row_tops() if self.height > room else ([], 0)
        while repeated + self.height - top > room:
            first, limit = max(top, heading), top + room - repeated
            fitting = [each for each in rows if first < each <= limit]
            end = max(fitting or [each for each in self._line_tops() if first < each <= limit] or [limit])
            yield _Piece(repeated + end - top, partial(self._paint, repeated, top, end))
            top, repeated, room = end, min(heading, page_height / 2), page_height
        yield _Piece(repeated + self.height - top, partial(self._paint, repeated, top, self.height))

    def _paint(self, heading: float, top: float, end: float, painter: QPainter) -> None:
        for first, last, place in [(0, heading, 0)] * bool(heading) + [(top, end, heading)]:
            painter.save()
            painter.translate(QPointF(0, place - first))
            painter.scale(self._scale, self._scale)
            part = QRectF(0, first / self._scale, WIDTH / self._scale, (last - first) / self._scale)
            self._document.drawContents(painter, part)
            painter.restore()
