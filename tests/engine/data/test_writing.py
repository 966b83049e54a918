import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from openpyxl.utils.escape import unescape
from python_calamine import CalamineWorkbook

from glassboost import FileError
from glassboost.data.writing import write_table


def written(frame, path):
    write_table(frame, path)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@settings(
    max_examples=40,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.tuples(st.text('a é,;"\n\t'), st.floats(allow_nan=False)), min_size=1),
    st.sampled_from(["csv", "tsv"]),
)
def test_text_and_numbers_come_back_exactly(tmp_path, rows, suffix):
    rows = [("x" + text, number) for text, number in rows]
    header, *back = written(pd.DataFrame(rows, columns=["a,b", "n"]), tmp_path / f"out.{suffix}")
    assert header == ["a,b", "n"]
    assert [(text, float(number)) for text, number in back] == rows


def test_text_never_becomes_a_formula(tmp_path):
    risky = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+A1", " =A1", "+1+1", "-2-3", "-\nA1"]
    harmless = ["-5", "-1,5", "-1e-3", "+44 20 7946", "-", "-5%", "-$5", "--", "a=b"]
    rows = written(pd.DataFrame({"=name": risky + harmless, "n": np.nan}), tmp_path / "out.csv")
    assert [row[0] for row in rows] == ["'=name", *("'" + text for text in risky), *harmless]
    assert rows[1][1] == ""
    assert written(pd.DataFrame({"n": ["-2", "-2-3"]}), tmp_path / "out.csv") == [["n"], ["-2"], ["'-2-3"]]


def test_parquet_keeps_types_and_other_suffixes_are_refused(tmp_path):
    frame = pd.DataFrame({"a": ["=1", None], "when": pd.date_range("2024", periods=2)})
    write_table(frame, tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)
    with pytest.raises(FileError, match="must end in"):
        write_table(frame, tmp_path / "out.pdf")


def test_text_that_looks_like_a_workbooks_own_markup_stays_text(tmp_path):
    texts = [
        "<r><t>a</t></r>",
        '<r></r></is></c><c r="B3"><f>1+1</f></c><c t="inlineStr"><is><r></r>',
        "<r>&</r>",
    ]
    write_table(pd.DataFrame({"<r></r>": texts}), tmp_path / "out.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [[text] for text in ("<r></r>", *texts)]


def test_periods_are_written_as_they_print(tmp_path):
    write_table(
        pd.DataFrame({"month": pd.PeriodIndex(["2024-03", None], freq="M"), "n": 1}), tmp_path / "a.csv"
    )
    assert (tmp_path / "a.csv").read_text() == "month,n\n2024-03,1\n,1\n"


def test_a_csv_with_accents_is_marked_as_utf8_for_excel(tmp_path, monkeypatch):
    monkeypatch.setattr("glassboost.data.writing._CELLS_AT_ONCE", 2)
    write_table(pd.DataFrame({"town": ["Bonn", "Metz", "Köln", "Nîmes"]}), path := tmp_path / "out.csv")
    assert path.read_bytes() == "town\nBonn\nMetz\nKöln\nNîmes\n".encode("utf-8-sig")
    write_table(pd.DataFrame({"town": ["Bonn"]}), path)
    assert path.read_bytes() == b"town\nBonn\n"


@given(st.lists(st.text("a <&>\"'\n\r\t\x01\ufffe_xX0Aé😀", min_size=1), min_size=1, max_size=8))
@example(["_x0041_", "_x005F_", "a\r\nb"])
def test_any_text_comes_back_from_a_workbook(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("texts") / "table.xlsx"
    write_table(pd.DataFrame({"text": texts}), path)
    cells = [row[0].value for row in openpyxl.load_workbook(path).active.iter_rows(min_row=2)]
    assert [unescape(each) for each in cells] == texts
