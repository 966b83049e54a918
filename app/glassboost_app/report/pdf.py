"""Lays the blocks of a report or a handout out on A4 pages, as a PDF. This runs in the chart process."""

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
from glassboost_app.report.blocks import Block, Figure, Picture, RichText, blocks_of
from glassboost_app.report.webpage import FULL, HALF, STYLE
from glassboost_app.theme import theme

# Lengths are in the pixels of the style sheet, of which the page's text is this many across.
WIDTH, FOOTER, MARGIN_MM = 800, 34, 15
CHART_SCALE = WIDTH / FULL[0]
GAP = 10
_GAPS_ABOVE = {"h2": 30, "h3": 18}
_LEAST_PART = 0.2  # of a page: a block that must be cut does not start in less room than this
_SHORT_OPENING = 100  # a heading with less than this under it stays with the next block too
_STYLE = STYLE.with_name("report-pdf.css")


class _Piece(NamedTuple):
    """A block that has been laid out, or one page's part of it. `paint` draws it from the origin down."""

    height: float
    paint: Callable[[QPainter], None]


_NOTHING = _Piece(0, lambda painter: None)  # the part of a block on a page that has no room for it


class Document(NamedTuple):
    """Blocks that begin on a new page, and whose pages are numbered from 1."""

    footer: str
    blocks: list[Block]


def as_pdf(page: str, title: str) -> bytes:
    """Return a report's web page as the content of a PDF file, with the title and a number on each page."""
    return documents_as_pdf([Document(title, blocks_of(page))], title, PDF_REPORT_CREATOR)


def documents_as_pdf(documents: Sequence[Document], title: str, creator: str) -> bytes:
    """Return the content of a PDF file that holds the documents one after another."""
    start()
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
    writer.setPageMargins(QMarginsF(*[MARGIN_MM] * 4), QPageLayout.Unit.Millimeter)
    writer.setResolution(96)  # the screen's, for which the text is laid out
    writer.setTitle(title)
    writer.setCreator(creator)
    scale = writer.width() / WIDTH
    height = writer.height() / scale - FOOTER
    with QPainter(writer) as painter:
        painter.scale(scale, scale)
        for at, (footer, blocks) in enumerate(documents):
            pages = _paginate(blocks, height)
            for number, pieces in enumerate(pages, 1):
                if at or number > 1:
                    writer.newPage()
                for top, piece in pieces:
                    painter.save()
                    painter.translate(0, top)
                    piece.paint(painter)
                    painter.restore()
                area = QRectF(0, height, WIDTH, FOOTER)
                _paint_footer(painter, area, footer, f"Page {number} of {len(pages)}")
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
    """Return each page's pieces with their tops. A block that fits on a page with its heading is not cut."""
    pages: list[list[tuple[float, _Piece]]] = [[]]
    bottom = 0.0
    laid = [_Text(each) if isinstance(each, RichText) else _Whole(each, height) for each in blocks]
    for group in _kept_together(laid):
        sizes = [each.gap + each.height for each in group]
        # How many blocks lead up to the main one.
        lead = max((at for at, each in enumerate(group) if not each.is_note), default=0)
        # A group that cannot stay whole lets its notes go, or else only needs a fair start.
        wishes = sum(sizes), sum(sizes[: lead + 1]), sum(sizes[:lead]) + _LEAST_PART * height
        needed = next((each for each in wishes if each <= height), height)
        for at, each in enumerate(group):
            is_whole_note = each.is_note and each.height <= height
            if bottom and bottom + (needed if at == 0 else sizes[at] * is_whole_note) > height:
                pages.append([])
                bottom = 0
            top = bottom and bottom + each.gap
            for part, piece in enumerate(each.pieces(height - top, height)):
                if part:
                    pages.append([])
                    top = 0
                if piece.height:
                    pages[-1].append((top, piece))
                bottom = top + piece.height
    return pages


def _kept_together(blocks: "Sequence[_Text | _Whole]") -> "list[list[_Text | _Whole]]":
    """Return the blocks in groups: any headings and a short opening, one main block, and the notes on it."""
    groups: list[list[_Text | _Whole]] = []
    for block in blocks:
        last = groups[-1] if groups else []
        is_opening = bool(last) and last[0].is_heading and sum(each.height for each in last) < _SHORT_OPENING
        has_main = any(not (each.is_heading or each.is_note) for each in last)
        goes_on = is_opening and not (block.is_heading or (has_main and last[-1].is_note))
        if not (last and (block.is_note or last[-1].is_heading or goes_on)):
            groups.append([])
        groups[-1].append(block)
    return groups


class _Whole:
    """A figure, or a line of charts, which is never cut."""

    is_heading = False

    def __init__(self, block: Figure | list[Picture], page_height: float) -> None:
        if not isinstance(block, Figure):
            tallest = max(each.height for each in block)
            scale = min(CHART_SCALE, 0.9 * page_height / tallest)
            block = Figure(tallest * scale, partial(_paint_charts, block, scale), GAP, is_kept=False)
        self.height, self._paint, self.gap, self.is_note = block

    def pieces(self, room: float, page_height: float) -> Iterator[_Piece]:
        if self.height > room:
            yield _NOTHING
        yield _Piece(self.height, self._paint)


def _paint_charts(pictures: list[Picture], scale: float, painter: QPainter) -> None:
    painter.scale(scale, scale)
    for at, picture in enumerate(pictures):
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
        self.gap, self.is_heading = _GAPS_ABOVE.get(block.element, GAP), block.element in ("h1", "h2", "h3")
        self.is_note = block.kind in ("note", "warning", "kept")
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
        if room < min(self.height, _SHORT_OPENING):
            yield _NOTHING
            room = page_height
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
