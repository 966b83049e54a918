"""The sheet on which the user answers an exercise, and sees which line went wrong."""

from functools import partial
from itertools import pairwise

from PySide6.QtCore import QRegularExpression, Qt, Signal
from PySide6.QtGui import QRegularExpressionValidator, QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel, QLineEdit, QWidget

from glassboost.teaching import LONGEST_ANSWER, Exercise, ExerciseLine, Mark
from glassboost_app.panels.learn import typeset
from glassboost_app.state.attempts import Attempt
from glassboost_app.state.lesson_player import LessonPlayer
from glassboost_app.widgets.basics import Button, Label, column, describe, empty, restyle, row, scrolling

NARROWEST_BOX, WIDEST_BOX, GAP, MARGIN = 52, 84, 5, 14
VERDICTS = {"right": "✓ Right", "carried": "Carried forward", "wrong": "✗ Wrong", "unreadable": "Not read"}
_LABEL_STATES = {"right": "right", "carried": "warning", "wrong": "problem", "unreadable": "problem"}
_BOX_STATES = {"right": "right", "carried": "carried", "wrong": "wrong", "unreadable": "wrong"}


def _rich(role: str, words: str = "", wraps: bool = True) -> QLabel:
    label = QLabel(typeset.phrase(words), textFormat=Qt.TextFormat.RichText, wordWrap=wraps)
    label.setProperty("role", role)
    label.setMinimumWidth(1)
    return label


def _questions(exercise: Exercise) -> object:
    """Return all that decides an exercise's widgets, which its answers do not."""
    return [(line.prompt, line.note, [blank[:2] for blank in line.blanks]) for line in exercise.lines]


class LineOfAnswers(QWidget):
    """One numbered line of an exercise: its prompt, a box for each answer, and its mark."""

    def __init__(self, line: ExerciseLine) -> None:
        super().__init__()
        self.boxes = {blank.key: QLineEdit(maxLength=LONGEST_ANSWER) for blank in line.blanks}
        self._labels = [_rich("faint", blank.label, False) for blank in line.blanks]
        self.solutions = [Label(role="caption") for _ in line.blanks]
        self.verdict, self.advice = Label(role="caption"), _rich("caption")
        for blank, box, label, solution in zip(
            line.blanks, self.boxes.values(), self._labels, self.solutions, strict=True
        ):
            box.setAccessibleName(f"Line {line.number}, {line.prompt}: {blank.label}")
            box.setMinimumWidth(1)
            box.setMaximumWidth(WIDEST_BOX)
            restyle(solution, state="given")
            each: QLabel | QLineEdit
            for each in (box, label, solution):
                each.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._grid, self._across = QGridLayout(), 0
        self._grid.setHorizontalSpacing(GAP)
        self._grid.setVerticalSpacing(1)
        prompt = _rich("title", f"{line.number}.  {line.prompt}")
        notes: list[QLabel | int] = [_rich("caption", line.note), 3] if line.note else []
        self.setLayout(
            column(*notes, row(prompt, self.verdict, grow=prompt), self._grid, self.advice, spacing=2)
        )

    def arrange(self, width: int) -> None:
        """Put as many boxes side by side as fit in this width, in rows of about equal length."""
        count, most = len(self.boxes), max((width + GAP) // (NARROWEST_BOX + GAP), 1)
        rows = -(-count // most)
        across = -(-count // rows)
        for box in self.boxes.values():
            box.setFixedWidth(max(min((width + GAP) // across - GAP, WIDEST_BOX), NARROWEST_BOX))
        if across != self._across:
            self._grid.setColumnStretch(self._across, 0)
            self._grid.setColumnStretch(across, 1)
            self._across = across
            for at, parts in enumerate(zip(self._labels, self.boxes.values(), self.solutions, strict=True)):
                for down, part in enumerate(parts):
                    self._grid.removeWidget(part)
                    self._grid.addWidget(part, 3 * (at // across) + down, at % across)

    def show_marks(self, line: ExerciseLine, mark: Mark, marks: dict[str, Mark], is_revealed: bool) -> None:
        self.verdict.setText(VERDICTS.get(mark.verdict, ""))
        self.advice.setText(typeset.phrase(mark.advice))
        self.advice.setVisible(bool(mark.advice))
        for label in (self.verdict, self.advice):
            restyle(label, state=_LABEL_STATES.get(mark.verdict, ""))
        for blank, solution in zip(line.blanks, self.solutions, strict=True):
            box, own = self.boxes[blank.key], marks.get(blank.key, Mark("empty"))
            restyle(box, state=_BOX_STATES.get(own.verdict, ""))
            box.setToolTip(typeset.phrase(own.advice))
            box.setAccessibleDescription(f"{VERDICTS.get(own.verdict, '')} {own.advice}".strip())
            solution.setText(blank.answer if is_revealed else "")
            solution.setVisible(is_revealed)


class AnswerSheet(QFrame):
    """Takes the answers to the current step's exercise, and marks them when asked."""

    changed = Signal()  # whether the answers may be seen

    def __init__(self, player: LessonPlayer) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._player, self._attempt = player, Attempt()
        self._exercise: Exercise | None = None
        self._questions: object = None
        self.lines: list[LineOfAnswers] = []
        self._next_questions: object = None
        self._next_lines: list[LineOfAnswers] = []
        self.is_solved = False
        self.seed = QLineEdit(placeholderText="none", alignment=Qt.AlignmentFlag.AlignRight)
        self.seed.setValidator(QRegularExpressionValidator(QRegularExpression("[0-9]{0,12}"), self))
        self.seed.setFixedWidth(104)
        describe(self.seed, "Seed", "Each seed gives other numbers. Type the one on your worksheet.")
        self.seed.editingFinished.connect(lambda: player.set_seed(int(self.seed.text() or 0)))
        self.hint, self.summary = Label(role="caption"), Label(role="caption", wrap=True)
        self.reveal = Button("Show answers", "", self._toggle_answers, role="link")
        self.check = Button("Check", "Mark what you have typed (Enter)", self._check, role="primary")
        self._list = column(spacing=13)
        self._scroll = scrolling(column(self._list, None, margins=(MARGIN, 6, MARGIN, 0)), "plain")
        title = Label("Your answers", "title")
        heading = column(row(title, Label("Seed", "caption"), self.seed, grow=title), self.hint, spacing=0)
        heading.setContentsMargins(MARGIN, 7, MARGIN, 0)
        foot = row(self.summary, self.reveal, self.check, margins=(MARGIN, 0, MARGIN, 8), grow=self.summary)
        self.setLayout(column(heading, self._scroll, foot, spacing=6, margins=1, grow=self._scroll))

    @property
    def shows_answers(self) -> bool:
        return self.is_solved or self._attempt.is_revealed

    @property
    def boxes(self) -> dict[str, QLineEdit]:
        return {key: box for line in self.lines for key, box in line.boxes.items()}

    def prepare(self, exercise: Exercise) -> bool:
        """Make one more of an exercise's lines, and return whether all were made already.

        Making them all at once would stall the window.
        """
        if (questions := _questions(exercise)) == self._questions:
            return True
        if questions != self._next_questions:
            for line in self._next_lines:
                line.deleteLater()
            self._next_questions, self._next_lines = questions, []
        if len(self._next_lines) == len(exercise.lines):
            return True
        self._next_lines.append(line := LineOfAnswers(exercise.lines[len(self._next_lines)]))
        line.setParent(self._scroll.widget())
        line.hide()
        line.arrange(self._line_width)
        line.ensurePolished()
        line.adjustSize()
        return False

    def show_exercise(self, exercise: Exercise) -> None:
        """Show the current step's exercise, with whatever the user has typed into it before."""
        player = self._player
        assert player.lesson
        self._exercise, self._attempt = (
            exercise,
            player.attempts[player.lesson.path, player.place, player.seed],
        )
        if (questions := _questions(exercise)) != self._questions:
            self._place_lines(exercise)
            self._questions = questions
        for key, box in self.boxes.items():
            if box.text() != (words := self._attempt.typed.get(key, "")):
                box.setText(words)
        if not self.seed.isModified() or int(self.seed.text() or 0) == player.seed:
            self.seed.setText(str(player.seed or ""))
        self.hint.setText(f"Give {exercise.decimals} decimals, or a fraction")
        self._show_marks()

    def _place_lines(self, exercise: Exercise) -> None:
        while not self.prepare(exercise):
            pass
        empty(self._list)
        self.lines, self._next_lines, self._next_questions = self._next_lines, [], None
        for line in self.lines:
            self._list.addWidget(line)
            line.show()
        self._arrange()
        order = [self.seed, *self.boxes.values(), self.check, self.reveal]
        for earlier, later in pairwise(order):
            self.setTabOrder(earlier, later)
        for (key, box), following in zip(self.boxes.items(), [*order[2:-2], order[-3]], strict=True):
            box.textEdited.connect(partial(self._note, key))
            box.returnPressed.connect(partial(self._enter, key, following))
        self._scroll.verticalScrollBar().setValue(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    @property
    def _line_width(self) -> int:
        return self.width() - 2 * MARGIN - 14  # the scroll bar may come

    def _arrange(self) -> None:
        for line in self.lines:
            line.arrange(self._line_width)

    def _note(self, key: str, words: str) -> None:
        """Keep what was typed, and take the old mark off it."""
        attempt = self._attempt
        attempt.typed[key] = words
        if attempt.checked and attempt.checked.pop(key, None):
            restyle(self.boxes[key], state="")

    def _enter(self, key: str, following: QWidget) -> None:
        """Check, and go on to the next box unless this answer needs mending."""
        self._check()
        if self.boxes[key].property("state") != "wrong":
            following.setFocus(Qt.FocusReason.TabFocusReason)
            self._scroll.ensureWidgetVisible(following)

    def _check(self) -> None:
        self._attempt.checked, showed = dict(self._attempt.typed), self.shows_answers
        self._show_marks()
        if self.shows_answers != showed:
            self.changed.emit()

    def _toggle_answers(self) -> None:
        self._attempt.is_revealed = not self._attempt.is_revealed
        self._show_marks()
        self.changed.emit()

    def _show_marks(self) -> None:
        exercise, attempt, boxes = self._exercise, self._attempt, self.boxes
        assert exercise
        marking = exercise.check(
            {key: words for key, words in (attempt.checked or {}).items() if key in boxes}
        )
        self.is_solved = marking.is_all_right
        for widget, line in zip(self.lines, exercise.lines, strict=True):
            widget.show_marks(line, marking.lines[line.number], marking.blanks, attempt.is_revealed)
        self.summary.setText("" if attempt.checked is None else marking.summary)
        restyle(self.summary, state="right" * self.is_solved)
        words = "Hide answers" if attempt.is_revealed else "Show answers"
        self.reveal.relabel(words, "Show or hide the answers, and the charts that give them away")
