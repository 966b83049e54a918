"""A file read in chunks equals the file read whole, wherever the chunks fall."""

import os
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.data.column import Column
from glassboost.data.reading import ReadOptions, delimited, read
from glassboost.data.reading.chunks import ChunkedFile
from glassboost.data.schema import Schema

SCHEMA = Schema((Column("n"), Column("day", "date"), Column("kind", "category", ("a", "b"))))


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "FIRST_BLOCK", 700)
    monkeypatch.setattr(delimited, "BLOCK", 1500)


@pytest.fixture
def file(tmp_path):
    def write(numbers=("1",), days=("2024-01-31",), end=""):
        count = max(len(numbers), len(days))
        cells = zip(np.resize(numbers, count), np.resize(days, count), strict=True)
        rows = "".join(f"r{i};{n};{day};{'ab'[i % 2]}\n" for i, (n, day) in enumerate(cells))
        (tmp_path / "new.csv").write_text("id;n;day;kind\n" + rows + end, "utf-8")
        return tmp_path / "new.csv"

    return write


def in_chunks(path, rows=37, schema=SCHEMA, **options):
    chunked = ChunkedFile(path, ReadOptions(**options), schema, lambda _: None)
    return pd.concat([chunk.frame for chunk in chunked.chunks(rows)], ignore_index=True), chunked.notes


def outcome(reading):
    try:
        return np.array(SCHEMA.encode(reading()), float)
    except gb.DataError as error:
        return str(error)


NUMBERS = ["5", "0", "-12", "1,234", "1.234", "0,125", "2,5", "2.5", "1.234,5", "1,234.5", "", "n/a", "oops"]
NUMBERS += ["$0.00", "$0.50", "3 m2", "3 m3", "7%", "1e3", "007", "(4)", "-200", "inf"]
DAYS = [
    "2024-01-31",
    "01/02/2024",
    "13/02/2024",
    "02/13/2024",
    "3.4.2024",
    "5 Mar 2024",
    "",
    "soon",
    "45000.5",
]
DAYS += ["2024-01-31 10:00", "2024-01-31 25:61", "2024-01-31T10:00+01:00", "2024-07-31T10:00+02:00"]


def runs(values):
    lengths = st.sampled_from([1, 2, 60, 250])
    return st.lists(st.tuples(st.sampled_from(values), lengths), min_size=1, max_size=4).map(
        lambda pairs: [value for value, length in pairs for _ in range(length)]
    )


@settings(max_examples=40)
@given(
    st.one_of(st.tuples(runs(NUMBERS)), st.tuples(st.just(["1"]), runs(DAYS))),
    st.sampled_from([(), ("-200",)]),
)
def test_values_and_faults_are_those_of_the_whole_file(file, columns, missing):
    path = file(*columns)
    options = {"missing": missing, "header_row": 1, "first_row": 2}
    whole = outcome(lambda: read(path, ReadOptions(**options), schema=SCHEMA).frame)
    assert_array_equal(outcome(lambda: in_chunks(path, 200, **options)[0]), whole)


def test_the_last_row_can_settle_how_the_first_is_read(file):
    frame, _ = in_chunks(file(["1,234"] * 400 + ["2,5"], ["01/02/2024"] * 400 + ["01/13/2024"]))
    assert (frame.n[0], frame.day[0]) == (1.234, pd.Timestamp("2024-01-02"))
    with pytest.raises(gb.DataError, match="'1,234' in row 2 can be read with a decimal point or"):
        in_chunks(file(["1,234"] * 400))


def test_a_slip_is_judged_against_the_whole_column(file):
    frame, notes = in_chunks(file(["7"] * 400 + ["oops"] * 3), rows=1000)
    assert frame.n.isna().sum() == 3
    assert "3 values could not be read as a number" in notes[0].text and "row 402" in notes[0].text
    with pytest.raises(gb.DataError, match="must hold numbers, but it has 'oops' in row 402"):
        in_chunks(file(["7"] * 400 + ["oops"] * 30))


def test_titles_gaps_repeated_headers_and_totals_are_left_out_as_in_a_whole_file(file):
    path = file(list(map(str, range(600))), end=f";{sum(range(600))};;\n\nSource: the shop\n")
    lines = path.read_text().splitlines()
    path.write_text(
        "\n".join(["Sales", "", *lines[:300], "", lines[0], *lines[300:450], ";;;", *lines[450:]])
    )
    frame, notes = in_chunks(path)
    assert frame.n.tolist() == list(range(600))
    assert len(notes) == 5 and notes == read(path, schema=SCHEMA).notes


def test_periods_in_parquet_are_dates(tmp_path):
    months = pd.period_range("2024-01", periods=3, freq="M")
    pd.DataFrame({"n": 1, "day": months, "kind": "a"}).to_parquet(tmp_path / "new.parquet")
    assert in_chunks(tmp_path / "new.parquet")[0].day.tolist() == months.to_timestamp().tolist()


def test_a_column_of_prose_is_refused_at_its_first_chunk(file):
    chunked = ChunkedFile(
        file(["w" * length + "x" for length in range(1, 300)]), ReadOptions(), SCHEMA, float
    )
    with pytest.raises(gb.DataError, match="must hold numbers"):
        next(chunked.chunks(50))


def test_a_file_that_changes_between_the_passes_is_refused(file):
    chunked = ChunkedFile(file(["1"] * 9), ReadOptions(), SCHEMA, lambda _: None)
    file(["22"] * 9)
    with pytest.raises(gb.FileError, match="changed while"):
        list(chunked.chunks(5))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(file, tmp_path):
    text, pipe = file(["1", "2"] * 300).read_text(), tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=(text,), daemon=True).start()
    assert in_chunks(pipe)[0].n.sum() == 900
