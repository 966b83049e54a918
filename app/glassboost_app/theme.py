"""The window's colours, fonts and icons, in a light and a dark version."""

import tomllib
from functools import cache
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QApplication

import glassboost_resources

ICONS = Path(glassboost_resources.__file__).parent / "icons"
THEMES = ICONS.with_name("themes")
TEXT_PIXELS = 13
_PALETTE = {
    "surface": ("Window", "Base", "Button", "ToolTipBase"),
    "raised": ("AlternateBase",),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "faint": ("PlaceholderText",),
    "accent": ("Highlight", "Link"),
}


@cache
def _mix(start: str, end: str, step: int) -> tuple[int, int, int]:
    """Return the red, green and blue of the colour `step` 256ths of the way from `start` to `end`.

    It is cached because a tree's picture blends a colour for every branch.
    """
    first, second = QColor(start).rgb(), QColor(end).rgb()
    channels = [(first >> shift & 255, second >> shift & 255) for shift in (16, 8, 0)]
    red, green, blue = (round(low + (high - low) * step / 256) for low, high in channels)
    return red, green, blue


class Theme(QObject):
    """The current colours, fonts and icons. Colours are asked for by their names in the theme files.

    The one instance is `theme`. It emits `changed` when it switches between light and dark.
    """

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choice = "system"
        self._colors: dict[str, str] = {}
        self._icons: dict[tuple[str, str], QIcon] = {}

    def install(self, app: QApplication) -> None:
        """Apply the theme to the application, and follow the system's light or dark setting from now on."""
        self._app = app
        app.setStyle("Fusion")
        typeface = QFont("Inter") if QFontDatabase.hasFamily("Inter") else app.font()
        typeface.setPixelSize(TEXT_PIXELS)
        typeface.setFeature(QFont.Tag("calt"), 0)  # Inter would draw "->" in a name as an arrow
        app.setFont(typeface)
        app.setWindowIcon(QIcon(str(ICONS / "logo.svg")))
        app.styleHints().colorSchemeChanged.connect(self._apply)
        self._apply()

    def choose(self, choice: str) -> None:
        """Switch to the "light" or the "dark" theme, or follow the "system"."""
        self.choice = choice
        self._apply()

    def color(self, name: str, opacity: float = 1.0) -> QColor:
        color = QColor(self._colors[name])
        color.setAlphaF(opacity)
        return color

    def blend(self, start: str, end: str, share: float) -> QColor:
        """Return a mix of two named colours, from `start` at share 0 to `end` at share 1."""
        return QColor(*_mix(self._colors[start], self._colors[end], int(share * 256)))

    def font(self, pixels: int, bold: bool = False) -> QFont:
        font = self._app.font()
        font.setPixelSize(pixels)
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        return font

    def icon(self, name: str, color: str = "muted") -> QIcon:
        """Return an icon in one colour, which is a theme colour or an SVG colour such as "white"."""
        if (name, color) in self._icons:
            return self._icons[name, color]
        drawing = (ICONS / f"{name}.svg").read_text(encoding="utf-8")
        icon = self._icons[name, color] = QIcon()
        for mode, stroke in ((QIcon.Mode.Normal, color), (QIcon.Mode.Disabled, "outline")):
            colored = drawing.replace("currentColor", self._colors.get(stroke, stroke))
            pixmap = QPixmap()
            pixmap.loadFromData(colored.replace("<svg", '<svg width="64" height="64"').encode())
            icon.addPixmap(pixmap, mode)
        return icon

    def drawing(self, name: str, size: int, pixel_ratio: float) -> QPixmap:
        """Return a square SVG picture as a pixmap, with each `$name` in its file set to that theme colour."""
        source = Template((ICONS / f"{name}.svg").read_text(encoding="utf-8")).substitute(self._colors)
        pixmap, side = QPixmap(), round(size * pixel_ratio)
        pixmap.loadFromData(source.replace("<svg", f'<svg width="{side}" height="{side}"').encode())
        pixmap.setDevicePixelRatio(pixel_ratio)
        return pixmap

    def _apply(self) -> None:
        system = "dark" if self._app.styleHints().colorScheme() == Qt.ColorScheme.Dark else "light"
        name = self.choice if self.choice in ("light", "dark") else system
        colors = tomllib.loads((THEMES / f"{name}.toml").read_text(encoding="utf-8"))
        if colors == self._colors:
            return
        self._colors, self._icons = colors, {}
        palette = QPalette(self.color("surface"))
        for color, roles in _PALETTE.items():
            for role in roles:
                palette.setColor(QPalette.ColorRole[role], self.color(color))
        self._app.setPalette(palette)
        style = Template((THEMES / "style.qss").read_text(encoding="utf-8"))
        self._app.setStyleSheet(
            ""
        )  # replacing a sheet would style each widget once for each of its ancestors
        self._app.setStyleSheet(style.substitute(colors, icons=ICONS.as_posix()))
        self.changed.emit()


theme = Theme()
