"""The playground and the course of the Learn page. docs/writing-lessons.md gives their format."""

from pathlib import Path

_FOLDER = Path(__file__).parent
PLAYGROUND = _FOLDER / "playground.toml"
COURSE = tuple(sorted(_FOLDER.glob("[0-9]*.toml"), key=lambda path: int(path.name.partition("-")[0])))
