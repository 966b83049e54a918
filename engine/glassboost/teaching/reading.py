"""Reads a lesson file, and names the place of whatever is wrong in it."""

import math
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from glassboost.errors import FileError, GlassboostError
from glassboost.teaching import own_table
from glassboost.teaching.facts import FACTS, TEXT_FACTS
from glassboost.teaching.knobs import DATA_KNOBS, KNOBS, DataKey, check_knobs, data_key, suggest
from glassboost.teaching.lesson import QUOTE, Lesson, LessonView, Step, split_subject
from glassboost.teaching.questions import QUESTIONS, check_by_hand
from glassboost.teaching.quotes import quoted_names
from glassboost.teaching.shapes import SHAPES
from glassboost.teaching.studies import check_refits
from glassboost.teaching.toys import LARGEST, Toy, make_toy
from glassboost.teaching.trial import settle
from glassboost.teaching.view_kinds import TRAITS, VIEWS, setting_traits

FORMAT = 1
MOST_BYTES = 200_000
MOST_STEPS, MOST_MODELS, MOST_CONTROLS, MOST_FORMULAS, MOST_STOPS = 50, 6, 12, 6, 20
MOST_VIEWS_EACH_WAY, MOST_QUESTIONS, MOST_TABLES = 3, 12, 6
LONGEST_TITLE, LONGEST_NAME, LONGEST_LINE, LONGEST_TEXT = 80, 24, 400, 3000  # characters
_NOT_CONTROLS = ("method", "leaky")  # they decide which views make sense
_LESSON_KEYS = ("format", "title", "summary", "settings", "points", "table", "step")
_TABLE_KEYS = ("file", "target", "columns", "positive", "validation", *own_table.READING_KEYS)
_STEP_KEYS = (
    "title", "text", "formulas", "try", "views", "controls", "rounds", "node", "settings", "compare",
    "points", "table", "edits", "ask",
)  # fmt: skip
_LONG_NAME = re.compile(r"(?:\. *[^\s.,]{1,40} *){30}")  # tomllib takes quadratic time over these
_KINDS = {str: "text in quotes", int: "a whole number", list: "a list in [ ]", dict: "a table"}


class _LessonError(GlassboostError):
    """A mistake in a lesson file, with the places that hold it, from the outside in."""

    def __init__(self, message: str, places: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.places = places


@contextmanager
def _at(place: str) -> Iterator[None]:
    """Add a place, such as a key or a step, to any error that the block raises."""
    try:
        yield
    except GlassboostError as error:
        raise _LessonError(str(error), (place, *getattr(error, "places", ()))) from None


def read_lesson(path: str | os.PathLike[str]) -> Lesson:
    """Read and check a lesson file.

    Parameters
    ----------
    path : str or path
        A TOML file in the lesson format.

    Returns
    -------
    Lesson
        The lesson. No model is trained until a step's `train` is called.

    Raises
    ------
    FileError
        If anything in the file is wrong. The message names the place.

    Examples
    --------
    >>> from glassboost.teaching import read_lesson
    >>> from glassboost_resources.lessons import COURSE
    >>> lesson = read_lesson(COURSE[0])
    >>> all(trial.rounds > 0 for trial in lesson.steps[0].train().values())
    True
    """
    path = Path(path)
    with _in_file(path):
        source = _source(path)
    return parse_lesson(source, path)


def parse_lesson(source: str, path: Path) -> Lesson:
    """Return the lesson that a file at `path` with this text would hold."""
    with _in_file(path):
        _check_size(len(source.encode()))
        return _lesson(_parsed(source), source, path)


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise _LessonError(f"A lesson may be at most {MOST_BYTES // 1000} kB.")


@contextmanager
def _in_file(path: Path) -> Iterator[None]:
    """Turn a mistake in a lesson into a FileError that names the file and the place."""
    try:
        yield
    except _LessonError as fault:
        raise FileError(f"{', '.join((path.name, *fault.places))}: {str(fault)[:500]}") from None


def _source(path: Path) -> str:
    try:
        if not path.is_file():
            raise _LessonError("There is no such file.")
        _check_size(path.stat().st_size)
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _LessonError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise _LessonError("This is not UTF-8 text. Save the file as UTF-8.", (f"line {line}",)) from None


def _parsed(source: str) -> dict[str, Any]:
    if found := _LONG_NAME.search(source):
        raise _LessonError(
            "This name has too many dots.", (f"line {source.count(chr(10), 0, found.start()) + 1}",)
        )
    try:
        return tomllib.loads(source)
    except RecursionError:
        raise _LessonError("Its brackets are nested too deeply.") from None
    except ValueError as error:
        raise _LessonError(f"This is not valid TOML. {error}.") from None


def _checked(value: Any, kind: type, most: int = 0) -> Any:
    """Return the value if it has this type and, unless `most` is 0, no more than that length."""
    if not isinstance(value, kind) or isinstance(value, bool):
        raise _LessonError(f"It must be {_KINDS[kind]}.")
    if most and len(value) > most:  # type: ignore[arg-type]
        raise _LessonError(f"It may have at most {most:,} {'characters' if kind is str else 'entries'}.")
    return value


def _take(table: dict[str, Any], key: str, kind: type, most: int = 0, needed: bool = False) -> Any:
    """Return the checked value of a key, or an empty one of its type if the key is absent."""
    with _at(key):
        if needed and not table.get(key):
            raise _LessonError("It is missing or empty.")
        return _checked(table.get(key, kind()), kind, most)


def _listed(value: Any, kind: type, most: int) -> list[Any]:
    """Return a checked list of entries. A single entry needs no brackets."""
    entries = _checked(value if isinstance(value, list) else [value], list, most)
    for number, entry in enumerate(entries, 1):
        with _at(f"entry {number}"):
            _checked(entry, kind, LONGEST_LINE * (kind is str))
    return entries


def _known(name: str, known: Any, noun: str) -> str:
    """Return the name if it is among those known. Otherwise raise, with a suggestion."""
    if name not in known:
        raise _LessonError(f"There is no {noun} named {name[:50]!r}. {suggest(name, known)}")
    return name


def _lesson(table: dict[str, Any], source: str, path: Path) -> Lesson:
    if "format" not in table:
        raise _LessonError(f"This is not a lesson, which begins with format = {FORMAT}.")
    if (version := _take(table, "format", int)) != FORMAT:
        advice = "It is for a newer Glassboost. This one" if version > FORMAT else "Glassboost"
        raise _LessonError(f"{advice} reads format {FORMAT}.", ("format",))
    for key in table:
        _known(key, _LESSON_KEYS, "key")
    title, summary = (
        _take(table, "title", str, LONGEST_TITLE, True),
        _take(table, "summary", str, LONGEST_LINE),
    )
    files = _Files(path.parent)
    settings, points, steps = _settings(table), _points(table, files), []
    tables = _take(table, "step", list, MOST_STEPS, True)
    lines = [at for at, line in enumerate(source.split("\n"), 1) if line.strip().startswith("[[step]]")]
    for index, step in enumerate(tables):
        with _at(f"step {index + 1}" + (f" (line {lines[index]})" if len(lines) == len(tables) else "")):
            steps.append(_step(_checked(step, dict), settings, points, files))
    return Lesson(title, summary, tuple(steps), path, source, tuple(files.names))


def _settings(table: dict[str, Any]) -> dict[str, Any]:
    given = _take(table, "settings", dict)
    with _at("settings"):
        return check_knobs(given)


class _Files:
    """Reads the CSV files that a lesson names, each choice of columns only once."""

    def __init__(self, folder: Path) -> None:
        self.names: dict[str, None] = {}
        self._folder, self._read = folder, dict[str, Toy]()

    def rows(self, table: dict[str, Any]) -> Toy:
        if repr(table) not in self._read:
            if len(self._read) == MOST_TABLES:
                raise _LessonError(f"A lesson may have at most {MOST_TABLES} different tables.")
            self._read[repr(table)] = self._rows(table)
        return self._read[repr(table)]

    def _rows(self, table: dict[str, Any]) -> Toy:
        for key in table:
            _known(key, _TABLE_KEYS, "key")
        name, target = (_take(table, key, str, LONGEST_LINE, True) for key in ("file", "target"))
        with _at("file"):
            path = own_table.locate(name, self._folder)
        with _at("columns"):
            if not (columns := _listed(table.get("columns", []), str, own_table.MOST_COLUMNS)):
                raise _LessonError("Name at least one column to learn from.")
        validation = table.get("validation", 0)
        if not isinstance(validation, int | float) or not 0 <= validation <= own_table.MOST_VALIDATION:
            raise _LessonError(f"It must be a share from 0 to {own_table.MOST_VALIDATION}.", ("validation",))
        reading = {
            key: _take(table, key, kind, LONGEST_NAME)
            for key, kind in own_table.READING_KEYS.items()
            if key in table
        }
        positive = _take(table, "positive", str, LONGEST_LINE) or None
        self.names[name] = None
        return own_table.read_rows(path, target, columns, positive, validation, reading)


def _points(table: dict[str, Any], files: _Files) -> Toy | None:
    """Return the rows that a lesson or a step lists as `points`, or names as a `table`."""
    if own := _take(table, "table", dict):
        with _at("table"):
            if "points" in table:
                raise _LessonError("Give either points or a table.")
            return files.rows(own)
    columns = _take(table, "points", dict)
    with _at("points"):
        return Toy.of(_columns(columns)) if columns else None


def _columns(columns: dict[str, Any]) -> dict[str, list[float]]:
    for name in columns:
        for number, value in enumerate(_take(columns, name[:50], list), 1):
            if not isinstance(value, int | float) or abs(value) > LARGEST:
                raise _LessonError(
                    f"It must be a number up to {LARGEST:g} in size.", (name, f"entry {number}")
                )
    return columns


def _edits(value: Any, models: dict[str, dict[str, Any]], points: Toy | None) -> dict[DataKey, Toy]:
    """Return a step's edited data.

    Each entry replaces the training rows of one model's data. Its fresh rows and its true curve stay.
    """
    edits = {}
    for number, entry in enumerate(_listed(value, dict, MOST_MODELS), 1):
        with _at(f"entry {number}"):
            name = _take(entry, "model", str)
            knobs = models[_known(name, list(filter(None, models)), "model") if name else next(iter(models))]
            toy = points or make_toy(**knobs)
            if "points" not in toy.traits:
                raise _LessonError(f"Edits need {TRAITS['points']}.")
            columns = _columns({key: each for key, each in entry.items() if key not in ("model", "spoiled")})
            rows = Toy.of(columns).train
            if list(rows) != list(toy.train):
                raise _LessonError(f"The columns must be those of the data: {', '.join(toy.train)}.")
            with _at("spoiled"):
                spoiled = _listed(entry.get("spoiled", []), int, len(rows))
                if not all(0 <= row < len(rows) for row in spoiled):
                    raise _LessonError(f"They must be rows from 0 to {len(rows) - 1}.")
            edits[data_key(knobs)] = replace(toy.with_rows(rows), spoiled=tuple(spoiled))
    return edits


def _step(table: dict[str, Any], shared: dict[str, Any], points: Toy | None, files: _Files) -> Step:
    """Return one checked step. `shared` and `points` are the lesson's own, which the step may override."""
    for key in table:
        _known(key, _STEP_KEYS, "key")
    own = _settings(table)
    points = _points(table, files) or (None if "data" in own else points)
    differences = _take(table, "compare", dict, MOST_MODELS)
    models: dict[str, dict[str, Any]] = {}
    for name, different in differences.items() or [("", {})]:
        with _at(f"compare, {name[:LONGEST_NAME]}" if differences else "settings"):
            if differences and not (name == name.strip() and re.fullmatch(r"[^{}]+", name)):
                raise _LessonError(
                    "A model's name must not be empty, hold { or }, or begin or end with a space."
                )
            given = shared | own | check_knobs(_checked(different, dict))
            models[_checked(name, str, LONGEST_NAME)] = settle(_data_traits(given, points), given)[0]
    needs = _RequirementChecker(models, points)
    with _at("formulas"):
        formulas = [needs.words(line) for line in _listed(table.get("formulas", []), str, MOST_FORMULAS)]
    words = {key: _take(table, key, str, LONGEST_TEXT).strip() for key in ("text", "try")}
    for key in words:
        with _at(key):
            needs.words(words[key])
    with _at("views"):
        views = _views(table.get("views", []), needs)
    fixed = {name: frozenset(differences.get(name, ())) for name in models}
    with _at("controls"):
        controls = _controls(table.get("controls", []), fixed, points)
    with _at("rounds"):
        last = max(knobs["n_estimators"] for knobs in models.values())
        is_exercise = bool(table.get("ask"))
        rounds = _listed(table.get("rounds", 0 if is_exercise else last), int, MOST_STOPS)
        if is_exercise and len(rounds) > 1:
            raise _LessonError("An exercise stays at one round.")
        if not rounds or rounds != sorted(set(rounds)) or rounds[0] < 0 or rounds[-1] > last:
            raise _LessonError(f"They must rise, from 0 at least to n_estimators ({last}) at most.")
    if (node := _take(table, "node", int)) < 0:
        raise _LessonError("It must be 0, the root, or more.", ("node",))
    with _at("edits"):
        edits = _edits(table.get("edits", []), models, points)
    with _at("ask"):
        knobs = next(iter(models.values()))
        asks = _asks(table.get("ask", []), needs, views, knobs, edits.get(data_key(knobs)) or points)
    return Step(
        _take(table, "title", str, LONGEST_TITLE, True),
        words["text"],
        tuple(formulas),
        words["try"],
        views,
        controls,
        tuple(rounds),
        node,
        models,
        fixed,
        points,
        edits,
        asks,
    )


def _asks(
    value: Any,
    needs: "_RequirementChecker",
    views: tuple[LessonView, ...],
    knobs: dict[str, Any],
    toy: Toy | None,
) -> tuple[str, ...]:
    """Return what a step asks for: lines of the first model's next round, and facts."""
    asks = tuple(dict.fromkeys(each.strip() for each in _listed(value, str, MOST_QUESTIONS)))
    for name, subject in (split_subject(each) for each in asks if each not in QUESTIONS):
        if _known(name, dict.fromkeys([*QUESTIONS, *_NUMBERS]), "question") not in _NUMBERS:
            raise _LessonError(f"{name} is always about the first model, so it cannot name one.")
        needs.check(name, FACTS[name].needs, subject)
    if by_hand := [each for each in asks if each in QUESTIONS]:
        check_by_hand(by_hand, knobs, toy or make_toy(**knobs))
        if not any(view.kind == "table" for view in views):
            raise _LessonError("Add the view table, which gives the reader the rows to work from.")
    return asks


def _data_traits(knobs: dict[str, Any], points: Toy | None) -> frozenset[str]:
    return (points or SHAPES[knobs.get("data", KNOBS["data"].default)]).traits


class _RequirementChecker:
    """Checks that what a step asks to see makes sense for its models."""

    def __init__(self, models: dict[str, dict[str, Any]], points: Toy | None) -> None:
        self._models, self._points = models, points

    def check(self, name: str, needs: str, subject: str, compares: bool = False) -> None:
        """Raise unless the model named `subject`, or else the first or all, has the traits in `needs`."""
        every = list(self._models)
        chosen = [_known(subject, list(filter(None, every)), "model")] if subject else every
        chosen = chosen if compares else chosen[:1]
        traits = {_data_traits(self._models[model], self._points) for model in chosen}
        if len(traits) > 1:
            raise _LessonError(f"{name} cannot show data of different kinds together. Name one model.")
        for knobs in (self._models[model] for model in chosen):
            has = setting_traits(knobs)
            has["fresh"] = not _data_traits(knobs, self._points).isdisjoint(("generated", "fresh"))
            for need in needs.split():
                if need == "refits":
                    check_refits(knobs["rows"], knobs["n_estimators"])
                elif not has.get(need, need in _data_traits(knobs, self._points)):
                    raise _LessonError(f"{name} needs {TRAITS[need]}.")

    def words(self, words: str) -> str:
        """Return the text, after checking each fact or setting that it quotes."""
        for name, subject in (each for quote in QUOTE.findall(words) for each in quoted_names(quote)):
            _known(name, [*FACTS, *KNOBS], "fact or setting")
            self.check(f"{{{name}}}", FACTS[name].needs if name in FACTS else "", subject)
        if re.search("[{}]", QUOTE.sub("", words)):
            raise _LessonError("A { or } has no partner.")
        return words

    def view(self, words: str) -> tuple[str, str]:
        """Return the checked kind and subject of a view."""
        name, subject = split_subject(words)
        kind = VIEWS[_known(name, VIEWS, "view")]
        if name == "bars":
            self.check(subject, FACTS[_known(subject, _NUMBERS, "fact")].needs, "", compares=True)
        elif kind.lines:
            self.check(name, kind.needs, "")
            _known(subject or kind.lines[0], kind.lines, "line")
        else:
            self.check(name, kind.needs, subject, kind.compares)
        return name, subject


_NUMBERS = [name for name in FACTS if name not in TEXT_FACTS]


def _views(value: Any, needs: _RequirementChecker) -> tuple[LessonView, ...]:
    """Return a step's views.

    Each entry is a row of the grid, and a view named in adjacent cells spans them.
    """
    rows = _checked(value if isinstance(value, list) else [value], list, MOST_VIEWS_EACH_WAY)
    if not rows or [] in rows:
        raise _LessonError("Name at least one view, and one in each row.")
    named = []
    for number, row in enumerate(rows, 1):
        with _at(f"row {number}"):
            named.append([needs.view(words) for words in _listed(row, str, MOST_VIEWS_EACH_WAY)])
    width, cells = math.lcm(*map(len, named)), dict[tuple[str, str], list[tuple[int, int]]]()
    for down, row in enumerate(named):
        for across in range(width):
            cells.setdefault(row[across * len(row) // width], []).append((down, across))
    views = []
    for (kind, subject), taken in cells.items():
        (top, left), (bottom, right) = taken[0], taken[-1]
        if taken != [(down, across) for down in range(top, bottom + 1) for across in range(left, right + 1)]:
            raise _LessonError(f"The cells that name {kind} must make one rectangle.")
        views.append(LessonView(kind, subject, (top, left, bottom - top + 1, right - left + 1)))
    return tuple(views)


def _controls(value: Any, fixed: dict[str, frozenset[str]], points: Toy | None) -> tuple[str, ...]:
    controls = dict.fromkeys(_listed(value, str, MOST_CONTROLS))
    for name in controls:
        _known(name, [knob for knob in KNOBS if knob not in _NOT_CONTROLS], "control")
        if all(name in knobs for knobs in fixed.values()):
            raise _LessonError(
                f"Every compared model sets {name} itself, so the control would change nothing."
            )
        if points and name in DATA_KNOBS:
            raise _LessonError(f"{name} needs {TRAITS['generated']}.")
    return tuple(controls)
