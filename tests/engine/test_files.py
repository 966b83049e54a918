import errno

import pytest

from glassboost import FileError
from glassboost.files import atomic_write


def test_replaces_the_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    path.chmod(0o600)
    mode = path.stat().st_mode
    with atomic_write(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode) == ("new", mode)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space left on device"), FileError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_keeps_the_old_file(tmp_path, fault, raised):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(raised), atomic_write(path) as temporary:
        temporary.write_text("half")
        raise fault
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("name", "cause"), [("no/such.csv", "does not exist"), (".", "folder")])
def test_a_bad_place_is_named(tmp_path, name, cause):
    with pytest.raises(FileError, match=cause), atomic_write(tmp_path / name):
        pass
