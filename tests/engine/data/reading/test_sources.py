"""File formats, encodings, long files and files that are no tables."""

import bz2
import datetime as dt
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import glassboost as gb
from glassboost.data.reading import Pasted, ReadingWarning, ReadOptions, delimited, grid, read
from glassboost.data.schema import Schema
from glassboost_resources.samples import SAMPLES

FRAME = pd.DataFrame(
    {
        "town": ["Köln", "São Tomé", "Nîmes"],
        "x": [1.234, np.nan, 2.5],
        "n": [1, 2, 30],
        "zip": ["01", "20", "03"],
    }
).assign(when=pd.to_datetime(["2024-01-02 00:00", "2024-03-04 05:06", None]).as_unit("us"))
TEXT = FRAME.to_csv(index=False)


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return archive.getvalue()


def saved(write, **more):
    write(buffer := io.BytesIO(), **more)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book.save)


@pytest.fixture
def parse(tmp_path):
    def parse(content, progress=None, schema=None, **options):
        (path := tmp_path / "table.csv").write_bytes(content)
        return read(path, ReadOptions(**options), progress=progress, schema=schema)

    return parse


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "FIRST_BLOCK", 6000)
    monkeypatch.setattr(delimited, "BLOCK", 1000)


FORMATS = {
    **{name: TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "cp1252")},
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "zip": zipped(**{"__MACOSX/._a.csv": "x" * 999, "a.csv": TEXT}),
    "xlsx": saved(FRAME.to_excel, index=False, engine="openpyxl"),
    "parquet": saved(FRAME.to_parquet),
    "parquet with an index": saved(FRAME.set_index("town").to_parquet),
    "feather": saved(FRAME.to_feather),
}
FORMATS["zipped xlsx"] = zipped(**{"a.xlsx": FORMATS["xlsx"]})
FORMATS["gzipped parquet"] = gzip.compress(FORMATS["parquet"])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_known_by_its_content(parse, name):
    assert_frame_equal(parse(FORMATS[name]).frame, FRAME)


def test_an_open_document_sheet(parse):
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    merged = '"float" office:value="1.5" table:number-rows-spanned="2">'
    cells = ['"string"><text:p>x</text:p>', merged, '"string">', '"float" office:value="2">']
    rows = "".join(
        f"<table:table-row><table:table-cell office:value-type={c}</table:table-cell></table:table-row>"
        for c in cells
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="s">{rows}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
    }
    assert parse(zipped(**members, **{"content.xml": content})).frame.x.tolist() == [1.5, 1.5, 2]


def test_other_encodings_are_an_option(parse):
    assert parse("город,n\nОмск,1\n".encode("cp1251"), encoding="cp1251").frame["город"][0] == "Омск"


def test_sheets(parse):
    content = workbook(Notes=[["Read me"]], Data=[["a", "b"], [1, 2], [3, 4]], More=[["c", "d"], [5, 6]])
    reading = parse(content)
    assert (list(reading.frame), reading.sheets) == (["a", "b"], ("Data", "Notes", "More"))
    assert "Set sheet to read 'Notes' and 'More'" in reading.notes[0].text
    assert parse(content, sheet="more").frame.c.tolist() == [5]
    with pytest.raises(gb.FileError, match="no sheet named 'Less', only 'Notes', 'Data' and 'More'"):
        parse(content, sheet="Less")


def test_a_sheets_numbers_are_not_reread_with_the_marks_of_its_text(parse):
    rows = [
        [],
        [None, "x", 2020, "day"],
        [None, 1.234, 5, dt.date(2024, 2, 1)],
        [None, "2,5", 7, "31/01/2024"],
    ]
    frame = parse(workbook(s=rows)).frame
    assert frame.to_dict("list") == {
        "x": [1.234, 2.5],
        "2020": [5, 7],
        "day": list(pd.to_datetime(["2024-02-01", "2024-01-31"])),
    }


def test_stored_types_stand_unless_the_user_or_the_model_says_otherwise(parse):
    stored = pd.DataFrame(
        {"day": ["2024-01-01", "2024-01-02"], "code": ["1", "2"], "n": [-200, 5], "m": [3, 4]}
    )
    content = saved(stored.to_parquet)
    frame = parse(content, missing=("-200",), kinds={"m": "category"}).frame
    assert [values.dtype.kind for _, values in frame.items()] == ["M", "O", "f", "O"]
    assert frame.n.isna().tolist() == [True, False]
    assert parse(content, schema=Schema.learn(pd.DataFrame({"code": [1.5, 2.5]}))).frame.code.tolist() == [
        1,
        2,
    ]


def long_table():
    rng = np.random.default_rng(0)
    notes = rng.choice(["plain", "two\nlines", 'a "quote", here'], 1500)
    return pd.DataFrame({"x": rng.normal(size=1500).round(4), "note": notes, "n": np.arange(1500)})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blocks_join_without_a_seam(parse, small_blocks, encoding, end):
    frame = long_table()
    frame.loc[1400, "note"] = "a late café"
    done = []
    text = frame.to_csv(index=False, lineterminator=end) + f"{end}Source: us{end}"
    reading = parse(text.encode(encoding), progress=done.append)
    assert_frame_equal(reading.frame, frame)
    assert (reading.options.encoding, reading.options.last_row) == (encoding, 1501)
    assert len(done) > 10 and done == sorted(done) and done[-1] == 1


def test_a_late_fault_in_a_long_file_names_its_row(parse, small_blocks):
    frame = long_table().astype({"x": object})
    frame.loc[1200, "x"] = "1.5.5"
    reading = parse(frame.to_csv(index=False).encode())
    assert "'1.5.5' in row 1,202" in reading.notes[0].text
    assert reading.frame.x.drop(1200).tolist() == frame.x.drop(1200).tolist()


def test_raising_from_progress_cancels(parse, small_blocks):
    class Cancelled(Exception):
        pass

    def cancel(done):
        if done > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        parse(long_table().to_csv().encode(), progress=cancel)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (np.random.default_rng(0).bytes(5000), "not text"),
        (b"\x89PNG\r\n\x1a\n" + bytes(500), "not text"),
        (TEXT.encode("utf-16-le").replace(b"\xf6", b"o")[:60], "set encoding"),
        (b'[{"a": 1}, {"a": 2', "not valid JSON"),
        (b'{"a": {"b": {"c": 1}}, "d": 2}', "not a list of records"),
        (b"Glassboost model\n\x02", "a Glassboost model"),
        (b"\x80\x04\x95" + bytes(50), "pickle"),
        (b"<!DOCTYPE html><table></table>", "HTML"),
        (zipped(**{"folder/": ""}), "empty"),
        *(
            (FORMATS[name][:-20], "damaged")
            for name in ("gzip", "bzip2", "zip", "xlsx", "parquet", "feather")
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_table_is_refused(parse, content, message):
    with pytest.raises(gb.FileError, match=rf"Cannot read .*table\.csv\. .*{message}"):
        parse(content)


def test_absent_files_and_folders(tmp_path):
    for path in (tmp_path / "none.csv", tmp_path):
        with pytest.raises(gb.FileError, match="Cannot read"):
            gb.read_table(path)


@pytest.mark.parametrize(
    ("limit", "name"), [("BYTES", "utf-8"), ("ROWS", "utf-8"), ("ROWS", "parquet"), ("COLUMNS", "xlsx")]
)
def test_limits(parse, monkeypatch, limit, name):
    monkeypatch.setattr(grid, f"MOST_{limit}", 2)
    with pytest.raises(gb.FileError, match="too large: the limit is"):
        parse(FORMATS[name])


def test_the_size_limit_counts_unpacked_bytes(parse, monkeypatch):
    monkeypatch.setattr(grid, "MOST_BYTES", 10_000)
    with pytest.raises(gb.FileError, match="too large"):
        parse(gzip.compress(b"a,b\n" + b"1,2\n" * 10_000))


def test_the_library_warns_of_what_it_left_out():
    with pytest.warns(ReadingWarning, match="Left out row 1"):
        assert gb.read_table(Pasted("Title\na;b\n1;2\n3;4"), separator=";").b.tolist() == [2, 4]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.title)
def test_clean_files_read_as_in_pandas(sample):
    frame = read(sample.path).frame
    assert sample.target in frame and sample.credit
    dates = [name for name in frame if frame[name].dtype.kind == "M"]
    assert_frame_equal(frame, pd.read_csv(sample.path, parse_dates=dates), check_dtype=False)


CELLS = [
    "",
    " ",
    "a",
    "1",
    "2.5",
    "1,234",
    "01",
    "NA",
    "2020",
    "1/2/2024",
    "31.1.24 9:00",
    '"',
    "Total",
    "é",
    "5%",
    "\0",
]


@settings(
    max_examples=200,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=8), st.sampled_from(",;\t"))
def test_any_text_gives_a_table_or_an_error_of_ours(parse, rows, separator):
    try:
        frame = parse("\n".join(map(separator.join, rows)).encode()).frame
    except gb.GlassboostError as error:
        assert str(error).endswith(".")
    else:
        assert 0 < len(frame) <= len(rows) and frame.columns.is_unique
        assert len(gb.describe(frame).columns) == frame.shape[1]


def test_codes_that_begin_like_decimals_keep_their_spelling_in_a_long_file(parse, small_blocks):
    codes = [*["250.10", "250.1", "0.50"] * 900, *(f"V{number % 50}.80" for number in range(2000))]
    text = "code,n\n" + "".join(f"{code},{number}\n" for number, code in enumerate(codes))
    assert parse(text.encode()).frame["code"].tolist() == codes
