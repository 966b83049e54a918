"""Shows one value of a file in each likely encoding, so that the user can pick the right one."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from glassboost.data import OPTIONS
from glassboost_app.widgets.basics import Button, Label, column, restyle

_ACROSS = 3
_LONGEST = 22  # characters


class EncodingChoices(QWidget):
    """A button for each encoding. It is hidden while the text is Unicode, which leaves no doubt."""

    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, Button] = {}
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        question = Label("The text is not Unicode. Which of these reads correctly?", "caption")
        self.setLayout(column(question, self._grid, spacing=6))
        self.hide()

    def offer(self, decodings: dict[str, str], current: str | None) -> None:
        """Show the value as each encoding decodes it, and mark the encoding in use."""
        for encoding, value in decodings.items():
            if encoding not in self.buttons:
                button = Button("", "", partial(self.chosen.emit, encoding))
                button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
                self._grid.addWidget(button, *divmod(len(self.buttons), _ACROSS))
                self.buttons[encoding] = button
            name = OPTIONS["encoding"].choices[encoding]
            self.buttons[encoding].relabel(
                f"{value[:_LONGEST]}\n{name}", f"Read the text as {name} ({encoding})"
            )
            restyle(self.buttons[encoding], role="primary" if encoding == current else "")
        self.setVisible(bool(decodings))
