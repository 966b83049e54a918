"""How large the window draws its pages, and whether it is presenting them."""

from PySide6.QtCore import QObject, Signal

from glassboost_app.state.preferences import Preferences

TEXT_SIZES = (80, 90, 100, 110, 125, 150, 175, 200, 250, 300, 400)  # per cent
NORMAL = 100


class Display(QObject):
    """The text size, which is remembered between launches, and the state of a presentation.

    A presentation starts at a size that suits the screen. A size that is chosen in it lasts until it ends,
    and slides keep one apart from the other pages.
    """

    changed = Signal()

    def __init__(self, preferences: Preferences, parent: QObject) -> None:
        super().__init__(parent)
        self._preferences = preferences
        self.is_presenting = False
        self._has_slides = False
        stored = preferences.get("text_size", "")
        self._usual = next((size for size in TEXT_SIZES if str(size) == stored), NORMAL)
        self._presented: dict[bool, int | None] = {}

    @property
    def is_slide(self) -> bool:
        """Whether a lesson is being presented, which has the whole screen to itself."""
        return self.is_presenting and self._has_slides

    @property
    def text_size(self) -> int | None:
        """The size that is wanted, in per cent, or None for whatever suits the screen."""
        return self._presented.get(self.is_slide) if self.is_presenting else self._usual

    def set_text_size(self, size: int | None) -> None:
        """Choose one of the `TEXT_SIZES`, or None for the size that the window or presentation starts at."""
        if self.is_presenting:
            self._presented[self.is_slide] = size
        else:
            self._usual = size or NORMAL
            self._preferences.set("text_size", str(self._usual))
        self.changed.emit()

    def present(self, is_presenting: bool) -> None:
        """Start or end a presentation."""
        if is_presenting != self.is_presenting:
            self.is_presenting, self._presented = is_presenting, {}
            self.changed.emit()

    def offer_slides(self, has_slides: bool) -> None:
        """Say whether the page in view is presented as slides."""
        was_slide, self._has_slides = self.is_slide, has_slides
        if self.is_slide != was_slide:
            self.changed.emit()
