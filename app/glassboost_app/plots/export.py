"""Copying a chart as an image, and saving it as PNG, SVG, PDF or CSV."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPaintDevice, QPainter, QPdfWriter, QRegion
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QMenu, QWidget

from glassboost import FileError
from glassboost.data import write_table
from glassboost.files import atomic_write, check_output
from glassboost_app.jobs import Job
from glassboost_app.plots.chart import Chart, ChartMenuProvider
from glassboost_app.state.project import OpenProject
from glassboost_app.theme import theme
from glassboost_app.widgets.files import ask_for_file

PIXEL_RATIO = 2  # pixels of a PNG for each one on screen
DPI = 96  # of SVG and PDF files
KINDS = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF document", ".csv": "CSV table"}


def paint_chart(chart: QWidget, painter: QPainter) -> None:
    """Paint a chart as it is on screen, but without its border and its controls."""
    painter.fillRect(chart.rect(), theme.color("surface"))
    for child in chart.children():
        if isinstance(child, QWidget) and not (
            child.isHidden() or isinstance(child, QAbstractButton | QComboBox | QMenu)
        ):
            QWidget.render(child, painter, child.pos(), QRegion(), QWidget.RenderFlag.DrawChildren)


def _paint(chart: QWidget, device: QPaintDevice) -> None:
    with QPainter(device) as painter:
        paint_chart(chart, painter)


def to_image(chart: QWidget) -> QImage:
    """Return a chart as a bitmap, at twice its size on screen."""
    image = QImage(chart.size() * PIXEL_RATIO, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PIXEL_RATIO)
    _paint(chart, image)
    return image


def to_vector(chart: QWidget, suffix: str) -> bytes:
    """Return a chart as the content of a vector file. `suffix` is ".svg" or ".pdf"."""
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    device: QSvgGenerator | QPdfWriter
    if suffix == ".svg":
        device = QSvgGenerator()
        device.setOutputDevice(buffer)
        device.setSize(chart.size())
        device.setViewBox(chart.rect())
    else:
        device = QPdfWriter(buffer)
        inches = QSizeF(chart.size()) / DPI
        device.setPageSize(QPageSize(inches, QPageSize.Unit.Inch, "", QPageSize.SizeMatchPolicy.ExactMatch))
        device.setPageMargins(QMarginsF())
    device.setResolution(DPI)
    device.setTitle(chart.accessibleName())
    _paint(chart, device)
    content = bytes(buffer.data().data())
    if suffix == ".svg":
        content = re.sub(rb"[\0-\x08\x0b\x0c\x0e-\x1f]", b" ", content)  # a cell may hold what XML cannot
        # Whoever opens it may not have our typeface.
        return re.sub(rb'(<[^<>]*\sfont-family="[^"]*)"', rb'\1, Helvetica, Arial, sans-serif"', content)
    return content


def _write(picture: QImage | bytes, path: Path) -> None:
    with atomic_write(path, "chart") as temporary:
        if isinstance(picture, bytes):
            temporary.write_bytes(picture)
        elif not picture.save(str(temporary), "PNG"):  # type: ignore[call-overload]
            raise FileError(f"Cannot write {path}.")


class Exporter(ChartMenuProvider):
    """The provider of the copy and save actions in the charts' menus. Each window has one."""

    def __init__(self, project: OpenProject, window: QWidget) -> None:
        super().__init__(window)
        self._project, self._window = project, window
        self._folder: Path | None = None

    def fill(self, menu: QMenu, chart: Chart) -> None:
        menu.addAction("Copy picture", partial(self._copy, chart))
        menu.addSeparator()
        for suffix in (".png", ".svg", ".pdf"):
            menu.addAction(f"Save as {suffix[1:].upper()}…", partial(self._ask, chart, suffix))
        menu.addSeparator()
        menu.addAction("Save data as CSV…", partial(self._ask, chart, ".csv"))

    def _copy(self, chart: Chart) -> None:
        QApplication.clipboard().setImage(to_image(chart))
        self._project.notice.emit(f"Copied “{chart.title.text()}” as a picture.")

    def _ask(self, chart: Chart, suffix: str) -> None:
        """Ask where to save a chart. It is captured first, since training may change it meanwhile."""
        write: Callable[[Path], None]
        if suffix == ".csv":
            write = partial(write_table, chart.table())
        else:
            write = partial(_write, to_image(chart) if suffix == ".png" else to_vector(chart, suffix))
        name = re.sub(r"\W+", "-", chart.title.text().replace(",", "")).strip("-").lower()[:60] or "chart"
        start = (self._folder or self._project.preferences.folder) / (name + suffix)
        kinds = [f"{KINDS[suffix]} (*{suffix})"]
        ask_for_file(self._window, "Save the chart", start, kinds, partial(self._save, write), saving=True)

    def _save(self, write: Callable[[Path], None], path: Path) -> None:
        """Write the file in the background, unless it would replace one of the project's tables."""
        self._folder, inputs = path.parent, self._project.table_files

        def work() -> None:
            check_output(path, *inputs)
            write(path)

        job = Job(work, lambda _: self._project.notice.emit(f"Saved {path}"), activity=f"Saving {path.name}")
        self._project.jobs.start(job)
