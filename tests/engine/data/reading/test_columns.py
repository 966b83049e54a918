"""What the values of a column mean."""

import json

import babel.dates
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassboost import DataError, SettingError
from glassboost.data.parsing.months import LANGUAGES
from glassboost.data.reading import Pasted, ReadOptions, read
from glassboost.data.schema import Schema

nan = np.nan


def parse(values, separator=",", schema=None, other=None, **options):
    rows = zip(values, other or ["k"] * len(values), strict=True)
    text = f"x{separator}other\n" + "".join(f'"{a}"{separator}"{b}"\n' for a, b in rows)
    return read(Pasted(text), ReadOptions(**options), schema=schema)


def column(values, **more):
    return parse(values, **more).frame.x


def told(reading):
    return " ".join(note.text for note in reading.notes)


@pytest.mark.parametrize(
    ("values", "numbers"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1,234.5", "12,000", "1,00,000"], [1234.5, 12000, 100000]),
        (["1.234,5", "12.000", "7"], [1234.5, 12000, 7]),
        (["1\u00a0234,5", "12 000", "1'000"], [1234.5, 12000, 1000]),
        (["1,234", "987"], [1234, 987]),
        (["1.234", "987"], [1.234, 987]),
        (["$1,200.50", "-$3", "$(4.5)", "7"], [1200.5, -3, -4.5, 7]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["5.5%", "-1 %", "0"], [0.055, -0.01, 0]),
        (["60.5K", "1.2M", "300"], [60_500, 1_200_000, 300]),
        (["$5m", "$1.5bn"], [5e6, 1.5e9]),
        (["5m", "12 m"], [5, 12]),
        (["3\u00a0100", "3\u202f750"], [3100, 3750]),
        (["00", *map(str, range(5, 105))], [0, *range(5, 105)]),
        (["12 kg", "3.5 kg"], [12, 3.5]),
        (["80 m²", "95m²"], [80, 95]),
        (["−2", "3-", "(4)", "+5", "１２"], [-2, -3, -4, 5, 12]),
        (["\u20035\u2003", "\u30006\x0b"], [5, 6]),
        (["1e3", ".5", "5.", "-inf"], [1000, 0.5, 5, -np.inf]),
        ([" 1 ", "", " ", "NA", "n/a", "?", "-", "..", "[c]", "None", "#DIV/0!"], [1] + [nan] * 10),
    ],
)
def test_numbers(values, numbers):
    assert_array_equal(column(values).to_numpy(), np.array(numbers, float))


@pytest.mark.parametrize(
    "values",
    [
        ["01234", "75001", "10115"],
        ["1234567890123456789", "1234567890123456788"],
        ["US", "NA", "DE"],
        ["None", "Some", "-", "unknown"],
        ["Na", "Nan", "Null"],
        ["0", "1", "2", "3+"] * 30,
        ["NA", "EMEA", "APAC"],
        ["$5", "€5", "$7", "€9"],
        ["12A", "14B", "7C"],
        ["12²", "1½"],
        ["1.2.3", "1.10.2", "2.0.11"],
        ["0x1F", "0x2A"],
        ["aB", "Ab", "a", "A"],
        ["1-5", "6-10", "11-20"],
    ],
)
def test_text_stays_as_typed(values):
    assert column(values).tolist() == values


def test_one_late_value_decides_a_long_column():
    numbers = [str(n) for n in range(1000, 3000)]
    numbers[777] = "0123"
    assert column(numbers)[777] == "0123"
    dates = ["01/02/2024"] * 2000
    dates[777] = "01/13/2024"
    assert column(dates)[0] == pd.Timestamp("2024-01-02")


def test_missing_among_words():
    assert column(["red", "NA", "?", "null", ""]).isna().tolist() == [False, True, True, True, True]


def test_one_slip_does_not_turn_numbers_into_text():
    reading = parse([*(f"{n}.5" for n in range(20)), "about 7"])
    assert reading.frame.x.sum() == 200
    assert "'about 7' in row 22" in told(reading)
    assert reading.notes[0].level == "warning"


def test_many_slips_leave_text_until_the_user_decides():
    values = [*(f"{n}.5" for n in range(20)), "<1", "<2", ">9"]
    assert "most values are numbers, but not '<1' in row 22" in told(parse(values))
    assert column(values, kinds={"x": "number"}).isna().sum() == 3


def test_answers_in_several_cases_are_one():
    reading = parse(["Yes", "yes ", "Yes", "NO", "No", "No", "Cafe\u0301"])
    assert reading.frame.x.tolist() == ["Yes"] * 3 + ["No"] * 3 + ["Café"]
    assert "merged" in told(reading)
    assert column(["TRUE", "false", ""]).tolist() == [True, False, pd.NA]


def test_a_doubtful_mark_is_settled_by_another_column_or_an_option():
    values = ["1.234", "2.500"]
    with pytest.raises(DataError, match=r"'1\.234' in row 2 can be read.*Set decimal"):
        parse(values, ";")
    assert column(values, separator=";", other=["0,5", "1"]).tolist() == [1234, 2500]
    assert column(values, separator=";", other=["0.5", "1"]).tolist() == [1.234, 2.5]
    assert column(values, decimal=",").tolist() == [1234, 2500]


@pytest.mark.parametrize(
    ("values", "moments"),
    [
        (["01/02/2024", "31/01/2024"], ["2024-02-01", "2024-01-31"]),
        (["1/2/2024", "1/31/2024"], ["2024-01-02", "2024-01-31"]),
        (["01.02.2024", "03.04.24"], ["2024-02-01", "2024-04-03"]),
        (["2024/01/02", "2024-1-3", "n/a"], ["2024-01-02", "2024-01-03", None]),
        (["2 Jan 2024", "Sept 3rd, 2024", "04-MAY-99"], ["2024-01-02", "2024-09-03", "1999-05-04"]),
        (["2024-01", "March 2024"], ["2024-01-01", "2024-03-01"]),
        (["1/31/2024 12:05 AM", "1/31/2024 1:05:09 pm"], ["2024-01-31 00:05", "2024-01-31 13:05:09"]),
        (["31/01/2024 18.30.00", "2024-01-31T01:02:03.25"], ["2024-01-31 18:30", "2024-01-31 01:02:03.25"]),
        (["2024-01-31T10:00:00Z", "2024-02-01T10:00:00Z"], ["2024-01-31 10:00Z", "2024-02-01 10:00Z"]),
        (["2024-01-31 10:00+01:00", "2024-07-01 10:00+0200"], ["2024-01-31 09:00Z", "2024-07-01 08:00Z"]),
        (["2024-01-31 10:00+01:00"], ["2024-01-31 09:00Z"]),
        (["13AUG2023:18:07:50", "1/31/2024 1:05 p.m."], ["2023-08-13 18:07:50", "2024-01-31 13:05"]),
        (["Sun Aug 13 2023 18:00:00 GMT+0530 (India Standard Time)"], ["2023-08-13 12:30Z"]),
        (["2023年8月13日", "2023년 8월 14일", "15 авг. 2023 г."], ["2023-08-13", "2023-08-14", "2023-08-15"]),
        (["1500-01-01", "9999-12-31"], ["1500-01-01", "9999-12-31"]),
    ],
)
def test_dates(values, moments):
    assert column(values).tolist() == [pd.Timestamp(each) if each else pd.NaT for each in moments]


def test_a_doubtful_order_is_settled_by_another_column_or_an_option():
    values = ["01/02/2024", "03/04/2024"]
    with pytest.raises(DataError, match=r"'01/02/2024' in row 2 can be read.*Set date_order"):
        parse(values)
    assert column(values, other=["01/31/2024"] * 2).dt.month.tolist() == [1, 3]
    assert column(values, date_order="day").dt.month.tolist() == [2, 4]
    assert column(["24/01/31"], date_order="year")[0] == pd.Timestamp("2024-01-31")
    with pytest.raises(DataError, match="'31/01/2024' and '01/31/2024' disagree"):
        parse(["31/01/2024", "01/31/2024"])


def test_first_days_of_many_months_show_their_order():
    months = pd.date_range("2022-01-01", periods=24, freq="MS")
    for spelling in ("%d/%m/%Y", "%m/%d/%Y"):
        assert column(list(months.strftime(spelling))).tolist() == list(months)


def test_numbers_become_dates_or_categories_on_request():
    assert "may be a spreadsheet's dates" in told(parse(["45322", "45323"]))
    assert column(["45322", "20240131"], kinds={"x": "date"}).tolist() == [pd.Timestamp("2024-01-31")] * 2
    frame = parse(["1.10", "1.1", "1.1"], kinds={"X": "category"}).frame
    assert Schema.learn(frame).columns[0].categories == ("1.1", "1.10")


@pytest.mark.parametrize(
    "given",
    [
        {"decimal": ";"},
        {"separator": "ab"},
        {"encoding": "elvish"},
        {"header_row": 3, "first_row": 2},
        {"sep": ","},
    ],
)
def test_bad_options_are_refused(given):
    with pytest.raises(SettingError):
        ReadOptions.of(given)


def trained_on(values, **options):
    schema = Schema.learn(parse(values, **options).frame.drop(columns="other"))
    return Schema.from_dict(json.loads(json.dumps(schema.to_dict())))


@pytest.mark.parametrize(
    ("training", "options", "scored", "encoded"),
    [
        (["31/01/1970", "30/01/1970"], {}, ["02/01/1970"], [86400]),
        (["01/31/1970", "01/30/1970"], {}, ["01/02/1970"], [86400]),
        (["1.234,5", "2,5"], {}, ["1.234,0", "7"], [1234, 7]),
        (["1,5", "2,5"], {}, ["1.5"], [1.5]),
        (["007", "007", "12"], {}, ["12", "007", "7"], [1, 0, -1]),
        (["1", "1", "a"], {}, ["1.0", "1"], [0, 0]),
        (["NA", "NA", "US"], {}, ["NA"], [0]),
        (["red", "red", "blue", "NA"], {}, ["", "US"], [nan, -1]),
        (["1", "2", "-200"], {"missing": ["-200"]}, ["-200.0", "3"], [nan, 3]),
        (["a", "a", "b", "zz"], {"column_missing": {"x": "zz"}}, ["zz", "b"], [nan, 1]),
        (["1.5", "2.5", "3.5", "refused"], {}, ["refused"], [nan]),
        (["5%", "7%"], {}, ["6%", "0.06"], [0.06, 0.06]),
        (["1.5", "2.5", "3.5", "4.5", "5q"], {}, ["5", "5q"], [5, nan]),
    ],
)
def test_a_file_to_be_scored_is_read_as_the_training_file_was(training, options, scored, encoded):
    schema = trained_on(training, **options)
    assert_array_equal(schema.encode(parse(scored, schema=schema).frame)[0], encoded)
    assert_array_equal(schema.encode(pd.DataFrame({"x": scored}))[0], encoded)


@pytest.mark.parametrize(
    ("training", "scored", "message"),
    [
        (["31/01/2024", "30/01/2024"], ["01/02/2024", "01/31/2024"], "day first, but '01/31/2024' in row 3"),
        (["1", "2"], ["low", "high"], "must hold numbers, but it has 'low' in row 2"),
        (["1 kg", "2 kg"], ["1 lb"], "'1 lb' in row 2, but the model learned the numbers in 'kg'"),
        (["$1", "$2"], ["€1"], "'€1' in row 2, but the model learned the numbers in '\\$'"),
        (["1,5", "2,5"], ["12.345"], "'12.345' in row 2 can be read with a decimal point or a decimal comma"),
        (["1:30:00", "2:00:00"], ["90"], "must hold durations, but it has '90'"),
    ],
)
def test_a_file_at_odds_with_the_model_is_refused(training, scored, message):
    with pytest.raises(DataError, match=message):
        parse(scored, schema=trained_on(training))


def test_another_column_can_show_that_the_models_date_order_is_not_the_files():
    with pytest.raises(DataError, match="day first, but not those of the other columns"):
        parse(["01/02/2024"], other=["01/31/2024"], schema=trained_on(["31/01/2024", "30/01/2024"]))


def test_scoring_needs_only_the_models_columns():
    schema = trained_on(["1", "2"])
    assert parse(["1"], other=["01/02/2024"], schema=schema).frame.other[0] == "01/02/2024"
    with pytest.raises(DataError, match="no column named 'x'"):
        read(Pasted("a,b\n1,2\n"), schema=schema)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(
            st.integers(-(10**9), 10**9),
            st.dates(pd.Timestamp("1950-01-01").date(), pd.Timestamp("2049-01-01").date()),
        ),
        min_size=1,
    ),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y-%m-%d", "%m-%d-%Y"]),
    st.sampled_from(",;\t|"),
)
def test_any_locale_gives_the_values_back(rows, marks, spelling, separator):
    cents, days = zip(*rows, (1, pd.Timestamp("2024-01-31").date()), strict=True)
    amounts = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    frame = parse(amounts, separator, other=[day.strftime(spelling) for day in days]).frame
    assert frame.x.tolist() == [each / 100 for each in cents]
    assert frame.other.dt.date.tolist() == list(days)


@pytest.mark.parametrize("language", LANGUAGES)
def test_month_names_in_other_languages(language):
    days = [pd.Timestamp(2023, month, 15) for month in range(1, 13)]
    names = babel.dates.get_month_names("wide", locale=language)
    assert column([f"15 {names[day.month]} 2023" for day in days]).tolist() == days


def test_short_month_names_as_spreadsheets_save_them():
    texts = ["15. Mär 2023", "15. Mrz 23", "1-févr.-23", "3 de dic. de 2023", "31-ott-23"]
    assert column(texts).dt.month.tolist() == [3, 3, 2, 12, 10]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("8:30", 30_600),
        ("12:05 AM", 300),
        ("1:05:09 pm", 47_109),
        ("100:00:01.5", 360_001.5),
        ("-0:00:05", -5),
        ("1 day, 2:00:00", 93_600),
        ("-1 days +23:00:00", -3600),
        ("PT1H30M", 5400),
        ("P2D", 172_800),
        ("3 PM", 54_000),
        ("12 a.m.", 0),
        ("12:15 p. m.", 44_100),
        ("1h 30m", 5400),
    ],
)
def test_durations_and_times_of_day(text, seconds):
    assert column([text])[0].total_seconds() == seconds
