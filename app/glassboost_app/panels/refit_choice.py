"""The box that chooses between a run's final model and the model as it was judged."""

from PySide6.QtWidgets import QCheckBox, QWidget

from glassboost_app.state.run import RunState
from glassboost_app.widgets.basics import Label, column, describe, restyle

TITLE = "Refit on all rows"
ABOUT = "Saving, exporting and scoring then use a model that has learned from the held-out rows too"


class RefitChoice(QWidget):
    """A check box for `RunState.uses_final`, over a caption that says what follows from it."""

    def __init__(self, run: RunState | None = None) -> None:
        super().__init__()
        self.box, self.caption = QCheckBox(TITLE), Label(role="caption", wrap=True)
        describe(self.box, TITLE, ABOUT)
        self.box.clicked.connect(self._choose)
        self.setLayout(column(self.box, self.caption, spacing=2))
        self.show_run(run)

    def show_run(self, run: RunState | None) -> None:
        """Show a run's choice, or hide where it has none."""
        self._run = run
        if not (run and run.model and run.has_final):
            return self.hide()
        if self.parent():  # until then, showing it would open a window
            self.show()
        subsets = run.model.provenance.subsets
        held_out, is_by_time = sum(subsets[name].rows for name in subsets if name != "train"), run.is_by_time
        rows = f"the latest {held_out:,} rows" if is_by_time else f"the {held_out:,} held-out rows"
        self.box.setChecked(run.uses_final)
        self.caption.setText(
            f"It learns from {rows} too. The held-out scores stay its record."
            if run.uses_final
            else f"The model is as it was judged, and has learned nothing from {rows}."
        )
        restyle(self.caption, state="warning" if is_by_time and not run.uses_final else "")

    def _choose(self) -> None:
        assert self._run
        self._run.use_final(self.box.isChecked())
        self.show_run(self._run)
