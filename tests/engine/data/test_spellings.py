"""The same rows, saved in any usual way, give the same predictions or an error that names the column."""

import csv
import datetime as dt
import json
import warnings
from dataclasses import dataclass, replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.data.column import Column
from glassboost.data.reading import Pasted
from glassboost.data.records import RecordEncoder
from glassboost.data.schema import Schema
from glassboost.model.file import ENVELOPE

pytestmark = pytest.mark.filterwarnings("ignore::glassboost.data.reading.ReadingWarning")
ROWS = 120
GERMAN = ["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"]


def comma(text):
    return text.translate(str.maketrans(",.", ".,"))


def in_zone(hours):
    return lambda moment: moment.astimezone(dt.timezone(dt.timedelta(hours=hours))).isoformat()


def clock(span):
    return f"{span // dt.timedelta(hours=1)}:{span.seconds // 60 % 60:02}:{span.seconds % 60:02}"


@dataclass(frozen=True)
class Quantity:
    """How to make a column from random numbers between 0 and 1, and the ways to write one of its values."""

    make: object
    spellings: tuple
    is_typed: bool = True  # a workbook can hold it

    def __repr__(self):
        return f"values such as {self.make(0.5)!r}"


QUANTITIES = [
    Quantity(lambda u: round(u * 90, 3), (str, "{:.3f}".format, lambda v: comma(str(v)), "{:.5e}".format)),
    Quantity(
        lambda u: round(u * 90_000, 2),
        (
            str,
            "${:,.2f}".format,
            lambda v: comma(f"{v:,.2f} €"),
            lambda v: f"{v:,.2f}".replace(",", "\u00a0"),
        ),
    ),
    Quantity(lambda u: int(u * 5000) * 100, (str, "{:,}".format, lambda v: f"{v / 1000:g}K")),
    Quantity(lambda u: int(u * 1000) / 1000, (str, "{:.1%}".format, lambda v: comma(f"{v * 100:.1f} %"))),
    Quantity(
        lambda u: dt.datetime(1930, 1, 1) + dt.timedelta(int(u * 25_000)),
        (
            *(f"{{:{form}}}".format for form in ("%Y-%m-%d", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%d/%m/%y")),
            lambda v: f"{v.day}. {GERMAN[v.month - 1]} {v.year}",
        ),
    ),
    Quantity(
        lambda u: dt.datetime(2024, 1, 1, tzinfo=dt.UTC) + dt.timedelta(hours=int(u * 8000)),
        (
            in_zone(0),
            in_zone(5.5),
            lambda v: in_zone(1 + (3 < v.month < 11))(v),
            lambda v: f"{v + dt.timedelta(hours=5.5):%Y/%m/%d %I:%M:%S %p} GMT+5:30",
        ),
        is_typed=False,
    ),
    Quantity(
        lambda u: dt.time(int(u * 24), int(u * 1440) % 60),
        (str, lambda v: f"{v.hour}:{v.minute:02}", "{:%I:%M %p}".format),
    ),
    Quantity(
        lambda u: dt.timedelta(seconds=int(u * 200_000)),
        (str, clock, lambda v: str(pd.Timedelta(v)), lambda v: pd.Timedelta(v).isoformat()),
    ),
    Quantity(
        lambda u: bool(u > 0.5),
        tuple(
            words.split().__getitem__
            for words in ("False True", "FALSE TRUE", "f t", "no yes", "0 1", "FALSCH WAHR", "N Y")
        ),
    ),
    Quantity(lambda u: ["Köln", "EMEA", "NA", "São Paulo"][int(u * 4)], (str, "{} ".format, str.upper)),
]


@st.composite
def two_files(draw):
    quantity = draw(st.sampled_from(QUANTITIES))
    as_text = st.tuples(
        st.sampled_from(quantity.spellings), st.sampled_from([",", ";", "\t", "utf-16", "cp1252", "json"])
    )
    as_typed = st.sampled_from([(None, "xlsx"), (None, "parquet")][not quantity.is_typed :])
    ways = st.one_of(as_text, as_text, as_typed)
    return quantity, draw(ways), draw(ways), draw(st.integers(0, 5))


def save(path, values, target, way):
    spell, form = way
    rows = [(spell(value) if spell else value, y) for value, y in zip(values, target.tolist(), strict=True)]
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in [("x", "y"), *rows]:
            book.active.append(row)
        book.save(path)
    elif form == "parquet":
        pd.DataFrame(rows, columns=["x", "y"]).to_parquet(path)
    elif form == "json":
        path.write_text(json.dumps([{"x": x, "y": y} for x, y in rows]))
    else:
        separator, encoding = (form, "utf-8") if len(form) == 1 else (",", form)
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=separator).writerows([("x", "y"), *rows])
    return path


def ways_to_score(model, path, texts):
    """Yield functions that each give the model's prediction for every row."""
    yield lambda: model.predict(gb.read_table(path))
    yield lambda: model.predict(gb.read_table(path, schema=model.schema))
    yield lambda: gb.predict_file(model, path, chunk_rows=50).first_rows["prediction"].to_numpy()
    if texts:
        yield lambda: model.predict(pd.DataFrame({"x": texts}))


@settings(max_examples=250, deadline=None, derandomize=True)
@given(two_files())
def test_a_model_from_one_spelling_scores_another_alike_or_names_the_column(tmp_path_factory, case):
    quantity, first, second, seed = case
    folder, shares = tmp_path_factory.mktemp("spelled"), np.random.default_rng(seed).random(ROWS)
    values, target = list(map(quantity.make, shares)), (shares * 1000).astype(int)
    try:
        frame = gb.read_table(save(folder / "first", values, target, first))
    except gb.DataError as error:
        assert "'x'" in str(error)
        return
    model = gb.train(frame, "y", n_estimators=4, learning_rate=1, preset="xgboost")
    expected, path = model.predict(frame), save(folder / "second", values, target, second)
    assert np.corrcoef(expected, target)[0, 1] > 0.8
    texts = second[0] and list(map(second[0], values))
    for score in ways_to_score(model, path, texts):
        try:
            assert_array_equal(score(), expected)
        except gb.DataError as error:
            assert "'x'" in str(error) and (
                first != second or score.__code__.co_freevars == ("model", "texts")
            )


@pytest.mark.parametrize("quantity", QUANTITIES, ids=repr)
def test_a_rows_value_does_not_depend_on_the_other_rows(quantity):
    values = list(map(quantity.make, np.linspace(0.01, 0.99, 40)))
    column = learned(*(f'"{quantity.spellings[0](value)}"' for value in values))
    alone = {}
    for text in (spell(value) for spell in quantity.spellings for value in values[::8]):
        try:
            alone[text] = column.encode(pd.Series([text]))[0]
        except gb.DataError:
            continue
    assert len(alone) > 1
    together, _ = RecordEncoder([column]).encode([{"x": text} for text in alone])
    assert_array_equal(together[0], list(alone.values()))


def table(*cells, separator=",", **options):
    return gb.read_table(
        Pasted(f"x{separator}y\n" + "".join(f"{cell}{separator}1\n" for cell in cells)), **options
    )


def learned(*cells, **options):
    return Schema.learn(table(*cells, **options)).columns[0]


def test_times_with_offsets_keep_their_own_clock_where_the_model_has_no_zone():
    column, texts = (
        learned("2024-01-01 09:00", "2024-07-01 10:00"),
        ["2024-01-15T09:00+01:00", "2024-07-15T09:00+02:00"],
    )
    for values in (texts, list(map(dt.datetime.fromisoformat, texts))):
        assert_array_equal(column.encode(pd.Series(values, dtype=object)) % 86400, [9 * 3600] * 2)
    with pytest.raises(gb.DataError, match="In 'x', the times were moved to UTC"):
        column.encode(table(*texts).x)
    with pytest.raises(gb.DataError, match="In 'x', each time needs its offset"):
        learned(*texts).encode(pd.Series(["2024-01-15 09:00"]))


def test_two_digit_years_fall_in_the_century_of_training():
    column = learned("1931-11-16", "1999-11-16")
    for values in (table("16-Nov-39").x, pd.Series(["16-Nov-39"])):
        assert column.format(column.encode(values)[0]) == "1939-11-16"
    assert table("16-Nov-39", first_year=1900).x[0].year == 1939
    with pytest.raises(gb.DataError, match="century"):
        learned("1831-11-16", "1999-11-16").encode(table("16-Nov-39").x)
    with pytest.raises(gb.DataError, match=r"1939-11-16 lies outside.*wrong century"):
        learned("16-Nov-30", "16-Nov-45").encode(table("1939-11-16").x)


def test_minutes_are_not_taken_for_hours():
    with pytest.raises(gb.DataError, match="may mean minutes"):
        learned("0:02:10", "0:05:00").encode(table("3:45").x)
    with pytest.raises(gb.DataError, match="'3:45' in row 2 may be hours or minutes"):
        table("3:45", "1:02:03")


def test_another_currency_is_refused_without_a_schema_too():
    with pytest.raises(
        gb.DataError, match=r"'x' has numbers in '€', but the model learned the numbers in '\$'"
    ):
        learned("$1", "$2").encode(table("€1").x)


@pytest.mark.parametrize(
    ("unit", "cell", "number"), [("%", "7%", 7), ("%", "14.35 %", 14.35), ("K", "2.5K", 2.5)]
)
def test_a_model_of_format_1_keeps_its_scale(unit, cell, number):
    column = Column.from_dict({"name": "x", "unit": unit})
    for values in (
        table(cell).x,
        table(cell, schema=Schema((column,))).x,
        pd.Series([cell]),
        pd.Series([number]),
    ):
        assert column.encode(values).tolist() == [number]


def test_a_model_of_format_1_takes_durations_and_seconds():
    column = Column.from_dict({"name": "x", "unit": "s"})
    for values in (pd.Series([90]), pd.to_timedelta(pd.Series(["90s"])), pd.Series(["0:01:30"])):
        assert column.encode(values).tolist() == [90]


@pytest.mark.parametrize(
    "categories",
    [
        ("8:30", "9:15"),
        ("15. Okt 2023", "15. Mär 2023"),
        ("60.5K", "1.2M"),
        ("1,5", "2,5"),
        ("$5.50", "$7"),
        ("5 kg", "7 kg"),
    ],
)
def test_categories_are_found_again_after_the_reader_has_given_them_a_type(categories):
    frame = table(*categories, separator=";")
    assert frame.x.dtype.kind != "O"
    assert Column("x", "category", categories).encode(frame.x).tolist() == [0, 1]


def test_bare_numbers_are_refused_where_the_categories_are_amounts():
    with pytest.raises(gb.DataError, match="Pass the text itself"):
        Column("x", "category", ("$5.50", "$7")).encode(pd.Series([5.5]))


def test_what_the_reader_took_for_missing_is_a_category_where_the_model_has_it():
    column = Column("x", "category", ("red", "?"))
    assert column.encode(table("red", "?").x).tolist() == [0, 1]
    with pytest.raises(gb.DataError, match=r"'\?' was read as 'missing'. Read the file with schema"):
        column.encode(table("red", "?", "").x)


def test_a_word_that_is_neither_true_nor_false_is_refused():
    with pytest.raises(gb.DataError, match=r"'DOĞRU'\. Write true or false"):
        learned("true", "false", "true").encode(pd.Series(["DOĞRU"]))


def test_a_wrong_code_page_is_not_scored_as_new_categories(tmp_path):
    column = learned("Омск", "Омск", "Paris")
    (path := tmp_path / "new.csv").write_bytes(("x,y\nОмск,1\n" + "Paris,1\n" * 50).encode("cp1251"))
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        guessed = gb.read_table(path).x
    assert "as in 'Îìñê'. If those letters are wrong, set encoding" in str(told[0].message)
    with pytest.raises(gb.DataError, match="Set encoding"):
        column.encode(guessed)
    assert column.encode(gb.read_table(path, encoding="cp1251").x)[0] == 0
    with pytest.raises(gb.DataError, match="Set encoding"):
        replace(column, categories=("Paris", "Îìñê"), is_encoding_guessed=True).encode(pd.Series(["Омск"]))


@pytest.mark.parametrize(
    ("texts", "kind", "first"),
    [
        (["01/31/2022", "02/01/2022"], "date", "2022-01-31"),
        (["01/02/2022", "03/04/2022"], "category", "01/02/2022"),
        (["25%", "30%"], "number", "0.25"),
        (["$1,200", "$900"], "number", "1,200"),
        (["1:30:00", "0:00:05.5"], "number", "1:30:00"),
        (["5A", "6A"], "category", "5A"),
        (["10", "20"], "category", "10"),
    ],
)
def test_text_in_a_frame_takes_the_kind_that_it_plainly_has(texts, kind, first):
    schema, encoded = Schema.learn_and_encode(pd.DataFrame({"x": texts * 2}))
    assert (schema.columns[0].kind, schema.columns[0].format(encoded[0][0])) == (kind, first)


def test_a_target_in_percent_is_not_scored_against_a_model_that_predicts_whole_percents():
    frame = gb.read_table(Pasted("x,y\n" + "".join(f"{n},{10 + n}%\n" for n in range(60))))
    whole = frame.assign(y=frame.y * 100)
    model = gb.train(whole, "y", n_estimators=40)
    for score in (model.score, lambda rows: gb.evaluate(model, rows)):
        with pytest.raises(gb.DataError, match=r"'y' was read as 0\.1 to 0\.69.*Multiply the column by 100"):
            score(frame)
    assert model.score(whole)["r2"] > 0.9
    assert gb.train(frame, "y", n_estimators=40).score(frame)["r2"] > 0.9


def test_percent_signs_are_refused_where_the_model_learned_whole_percents_without_them():
    column = learned(10, 25, 60)
    for values in (table("25%", "40%").x, pd.Series(["25%"])):
        with pytest.raises(gb.DataError, match="'x' has percentages"):
            column.encode(values)
    assert column.encode(table("25%", "50%").x * 100).tolist() == [25, 50]
    assert learned(0.1, 0.6).encode(table("25%").x).tolist() == [0.25]
    assert learned("150%", "300%", "20%").encode(table("25%").x).tolist() == [0.25]


def test_a_model_of_format_1_that_learned_whole_percents_still_takes_percent_signs(tmp_path, monkeypatch):
    frame = pd.DataFrame({"x": np.arange(100.0), "y": np.arange(100.0)})
    model = gb.train(frame, "y", n_estimators=20)
    with monkeypatch.context() as patch:
        patch.setattr("glassboost.model.file.ENVELOPE", replace(ENVELOPE, version=1))
        model.save(tmp_path / "old.gbm")
    assert_array_equal(
        gb.load(tmp_path / "old.gbm").predict(table("7%", "80%")), model.predict(frame.iloc[[7, 80]])
    )
