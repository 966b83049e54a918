"""What workbooks, Parquet, JSON and the statistics programs' files hold besides plain values."""

import datetime as dt
import json

import lightgbm
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xgboost
import xlsxwriter
from pandas.testing import assert_frame_equal

import glassboost as gb
from glassboost.data.column import Column
from glassboost.data.reading import Pasted, ReadOptions, peek, read
from glassboost.data.schema import Schema

FRAME = pd.DataFrame({"town": ["Köln", "Nîmes", None], "x": [1.234, np.nan, 2.5], "n": [1, 2, 30]})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table"


def sheet(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_value_merged_down_several_rows_holds_for_each(path):
    rows = [[], [None, "region", "n"], [None, "N", 1], [None, None, 2], [None, "S", 3], [None, None, 4]]
    frame = read(sheet(path, rows, ["B3:B4"])).frame
    assert frame.region.fillna("").tolist() == ["N", "N", "S", ""]


def test_a_workbooks_durations_and_times_of_day_are_durations(path):
    spans = [dt.timedelta(days=2, seconds=5), dt.timedelta(seconds=90)]
    frame = read(
        sheet(path, [["took", "at"], [spans[0], dt.time(8, 30)], [spans[1], dt.time(0, 0, 1)]])
    ).frame
    assert (frame.took.tolist(), frame["at"].dt.total_seconds().tolist()) == (spans, [30_600, 1])


@pytest.mark.parametrize("writer", ["openpyxl", "xlsxwriter"])
def test_formulas_without_stored_values_are_told_and_never_scored(path, writer):
    rows = [[None, "a", "twice"], *([None, n, f"=B{n + 2}*2"] for n in range(5))]
    if writer == "openpyxl":
        sheet(path, rows)
    else:
        with xlsxwriter.Workbook(path) as book:
            page = book.add_worksheet()
            for number, row in enumerate(rows):
                page.write_row(number, 0, row)
    assert "have no stored values: 'twice'" in read(path).notes[0].text
    with pytest.raises(gb.FileError, match="no stored values: 'twice'"):
        read(path, schema=Schema((Column("twice"),)))


def test_formulas_with_stored_values_are_values(path):
    with xlsxwriter.Workbook(path) as book:
        page = book.add_worksheet()
        page.write_row(0, 0, ["a", "twice"])
        for n in range(1, 4):
            page.write(n, 0, n - 1)
            page.write_formula(n, 1, f"=A{n + 1}*2", value=2 * n - 2)
    assert (read(path).frame.twice.tolist(), read(path).notes) == ([0, 2, 4], ())


def test_sparks_last_day_stays_in_9999(path):
    table = pa.table({"ends": pa.array([dt.datetime(9999, 12, 31)], pa.timestamp("us"))})
    pa.parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(path).frame.ends[0] == dt.datetime(9999, 12, 31)


def test_polars_text_is_read_and_scored(path, tmp_path):
    words = pa.array(list("abc") * 20, pa.string_view())
    coded = pa.DictionaryArray.from_arrays(pa.array([0, 1] * 30, pa.uint32()), words[:2])
    pa.feather.write_feather(pa.table({"word": words, "coded": coded, "y": np.arange(60.0) % 3}), path)
    model = gb.train(frame := read(path).frame, "y", n_estimators=3)
    gb.predict_file(model, path, tmp_path / "scored.csv")
    assert pd.read_csv(tmp_path / "scored.csv").prediction.tolist() == pytest.approx(model.predict(frame))


def test_stored_types_and_a_named_range_survive(path):
    frame = pd.DataFrame(
        {"code": pd.array([2**60 + 1, None], "Int64"), "size": pd.Categorical(["s", "l"], ["s", "l"], True)},
        pd.RangeIndex(5, 7, name="row"),
    )
    frame.to_parquet(path)
    assert_frame_equal(read(path).frame, frame.reset_index())


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_json(orient="records"),
        FRAME.to_json(orient="records", indent=2, force_ascii=False),
        FRAME.to_json(orient="records", lines=True),
        FRAME.to_json(),
        '{"count": 3, "rows": ' + FRAME.to_json(orient="records") + "}",
    ],
)
def test_json(text):
    assert_frame_equal(read(Pasted(text)).frame, FRAME)


def test_nested_json_records_are_flattened_and_their_text_is_parsed():
    records = [
        {"user": {"age": 30}, "share": "25%", "on": "2024-01-31"},
        {"user": {"age": 40}, "share": None},
    ]
    frame = read(Pasted(json.dumps(records))).frame
    assert (frame["user.age"].tolist(), frame.share[0], frame.on[0].day) == ([30, 40], 0.25, 31)


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav, pyreadstat.write_xport])
def test_statistics_programs(path, write):
    frame = pd.DataFrame({"town": ["Bonn", "Metz", ""], "x": FRAME.x, "day": [dt.date(2024, 1, 31)] * 3})
    write(frame, path)
    found = read(path).frame
    assert (found.town.dropna().tolist(), found.x.sum(), found.day[0]) == (
        ["Bonn", "Metz"],
        3.734,
        pd.Timestamp("2024-01-31"),
    )
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(gb.FileError, match="damaged or cut off"):
        read(path)


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels_stand_in_for_their_codes(path, write):
    frame = pd.DataFrame({"sex": [1, 2] * 10, "age": [*range(20, 39), 99]})
    write(frame, path, variable_value_labels={"sex": {1: "male", 2: "female"}, "age": {99: "Refused"}})
    reading = read(path)
    assert reading.frame.sex[:2].tolist() == ["male", "female"]
    assert (reading.frame.age.max(), reading.frame.age.isna().sum()) == (38, 1)
    assert "'Refused' in row 20" in reading.notes[0].text


def test_arff():
    text = (
        "% A clinic\n@RELATION clinic\n@attribute 'body mass' real\n@attribute class{0,1}\n"
        "@attribute note string\n\n@data\n% the first day\n70.5,1,'it\\'s, fine'\n?, 0 ,ok\n"
    )
    frame = read(Pasted(text)).frame
    assert list(frame) == ["body mass", "class", "note"] and frame["class"].dtype == "category"
    assert frame.astype(object).fillna("").to_numpy().tolist() == [[70.5, "1", "it's, fine"], ["", "0", "ok"]]
    with pytest.raises(gb.FileError, match="Row 3 of its data has 1 values for 3"):
        read(Pasted(text + "5\n"))


def test_other_libraries_models_are_named(tmp_path):
    X, y = np.arange(60.0).reshape(30, 2), np.arange(30)
    booster = xgboost.train({}, xgboost.DMatrix(X, y), 1)
    for name in ("XGBoost.json", "XGBoost.ubj"):
        booster.save_model(tmp_path / name)
    lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, y), 1).save_model(tmp_path / "LightGBM.txt")
    for each in tmp_path.iterdir():
        with pytest.raises(gb.FileError, match=f"not a table, but an? {each.stem} model"):
            read(each)


@pytest.mark.parametrize("value", ["€5", "é", "5 °C", "Zoë’s", "½"])
def test_utf8_is_never_taken_for_a_code_page(path, value):
    path.write_text("day|kind\n" + f"03 Mar 2025|x{value}\n" * 80, "utf-8")
    assert (read(path).frame.kind[0], read(path).notes) == (f"x{value}", ())


@pytest.mark.parametrize(
    ("encoding", "town"), [("cp1251", "Москва"), ("cp932", "東京、港区"), ("cp1250", "Łódź")]
)
def test_a_preview_shows_text_that_is_not_unicode_in_each_encoding(path, encoding, town):
    path.write_bytes(f"town,n\nLondon,1\n{town},2\n".encode(encoding))
    for given in (ReadOptions(), ReadOptions(encoding=encoding)):
        assert peek(path, given).decodings[encoding] == town
    assert peek(path, given).rows[2] == [town, "2"]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split"])
def test_json_is_read_the_right_way_up(orient):
    assert_frame_equal(read(Pasted(FRAME.to_json(orient=orient))).frame, FRAME)


def test_json_records_may_be_keyed_by_name():
    text = json.dumps({name: {"age": age, "town": "Metz"} for age, name in enumerate("abc")})
    assert read(Pasted(text)).frame.to_dict("list") == {"age": [0, 1, 2], "town": ["Metz"] * 3}


@pytest.mark.parametrize("content", [[[1, 2], [3, 4]], [1, 2, 3], {"columns": ["a"], "data": [[1, 2]]}])
def test_json_values_without_names_are_refused(content):
    with pytest.raises(gb.FileError, match=r"not a list of records|one value for each"):
        read(Pasted(json.dumps(content, indent=1)))


def test_long_codes_in_json_keep_their_digits_beside_a_null():
    codes = [12345678901234567, None, 12345678901234569]
    frame = read(Pasted(json.dumps([{"code": code, "n": 1e20} for code in codes]))).frame
    assert frame.code.dropna().tolist() == ["12345678901234567", "12345678901234569"]
    assert frame.n.tolist() == [1e20] * 3


def test_arff_rows_may_mix_quotes_and_have_tabs_and_comments():
    top = "@relation r\n@attribute x real\n@attribute note string\n@data % three rows\n"
    frame = read(Pasted(top + '1,\'a "b", 5 %\'\n2,\t"it\'s, so" % a comment\n3\tplain\n')).frame
    assert frame.to_dict("list") == {"x": [1, 2, 3], "note": ['a "b", 5 %', "it's, so", "plain"]}


def test_whole_hours_and_minutes_are_durations_beside_longer_ones():
    frame = read(Pasted("wait,length\n1h 30m,5m\n45m,7m\n2h,8m\n20m,9m\n")).frame
    assert (frame.wait.dt.total_seconds() / 60).tolist() == [90, 45, 120, 20]
    assert frame.length.tolist() == [5, 7, 8, 9]


def test_portugal_is_no_duration():
    countries = ["ES", "FR", *["PT"] * 20, "ES"]
    assert read(Pasted("\n".join(["country", *countries]))).frame.country.tolist() == countries


@pytest.mark.parametrize("period", ["tm", "tq", "th"])
def test_statas_months_quarters_and_half_years_are_dates(path, period):
    frame = pd.DataFrame({"when": pd.to_datetime(["2024-07-01", None, "1959-01-01"]).as_unit("us"), "n": 1})
    frame.to_stata(path, convert_dates={"when": period}, write_index=False)
    assert read(path).frame.when.equals(frame.when)
