"""What the base install works out by itself, against the parsers and libraries that could do the same."""

from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

import babel.dates
import dateutil.tz
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array, csgraph

import glassboost as gb
from glassboost.data import parsing
from glassboost.data.entities import connected_components
from glassboost.data.learning import learn_column
from glassboost.data.parsing.cells import Cells
from glassboost.data.parsing.months import LANGUAGES, month_number
from glassboost.data.parsing.numbers import missing_numbers, parse_numbers
from glassboost.data.parsing.parser import Hints
from glassboost.data.zones import named_zone, zone_name

PIECES = (
    "0|1|7|12|30|007|2024|4712-12-31|1234567890123456|.|,|-|+|/|:|(|)|$|€|%|e|E|inf|∞|²|１|٣|"
    "h|m|min|days|P|T|D|S|pm|Jan|März|Z|UTC|kg|USD|x|unknown| |\u00a0|\u202f|\u200b|\0"
)
TEXTS = st.lists(st.sampled_from(PIECES.split("|")), min_size=1, max_size=5).map("".join)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(TEXTS, min_size=60, max_size=60), st.sampled_from(".,"))
@example(
    ["1.234", "0.10", "-0", "0", "-inf", "$ -", "-45m", "1 day", "PT1H", "007", "00", "\u200b5", "5\u00a0kg"],
    ".",
)
def test_words_and_plain_numbers_have_the_keys_that_the_parsers_give(texts, decimal):
    texts = [text for text in texts if "PT" not in text or text == "PT1H"]  # Portugal is no duration
    assert parsing.comparable_values(texts, decimal, "day") == parsing._parsed_values(texts, decimal, "day")


@pytest.mark.parametrize(
    ("usual", "odd"),
    [("1.5", "1e1000"), ("1.5", "-Infinity"), ("2024-01-31", "4712-12-31"), ("1:30:00", "-45m")],
)
def test_an_odd_value_that_a_parser_reads_is_no_word(usual, odd):
    cells = Cells.of([usual, odd])
    parser = parsing.choose_parser("a", cells, Hints(in_frame=True))
    parser.read(cells)
    assert not parser.unreadable and not parsing.is_word(odd)
    assert learn_column("a", pd.Series([usual, odd] * 5))[0].kind in ("number", "date")


def test_codes_for_missing_are_the_numbers_that_the_parser_reads():
    codes = ("-200", "-200,0", "9,999", "9.999", "0,999", "9999,999", "1e5", "-1,5E-3")
    assert (
        missing_numbers((*codes, "none")).tolist()
        == parse_numbers(pa.array(codes, "large_string")).values().tolist()
    )


@pytest.mark.parametrize("storage", ["python", "pyarrow"])
def test_how_pandas_stores_text_does_not_matter(storage):
    dtype = pd.StringDtype(storage, np.nan)
    names = [f"n{row}" for row in range(6000)]
    assert learn_column("a", pd.Series(names, dtype=dtype))[0].kind == "unused"
    column, codes = learn_column("a", pd.Series([*names, *names, "a\0b", "a\0c", " n0", None], dtype=dtype))
    assert column.categories == ("n0", *sorted(names[1:]), "a\0b", "a\0c") and np.isnan(codes[-1])


@pytest.mark.parametrize(
    "zone",
    [
        UTC,
        ZoneInfo("UTC"),
        ZoneInfo("Asia/Kolkata"),
        timezone(timedelta(hours=-3.5)),
        timezone(timedelta(hours=1)),
    ],
)
def test_zones_have_the_names_that_arrow_gives_them(zone):
    assert zone_name(zone) == pa.lib.tzinfo_to_string(zone)
    moment = pd.Timestamp("2024-07-01", tz="UTC").to_pydatetime()
    assert moment.astimezone(named_zone(zone_name(zone))).utcoffset() == moment.astimezone(zone).utcoffset()


def test_dateutils_zones_are_named_or_refused():
    assert zone_name(dateutil.tz.gettz("Europe/Paris")) == "Europe/Paris"
    assert zone_name(dateutil.tz.tzoffset("A", 3600)) == "+01:00"
    with pytest.raises(gb.DataError, match="has no name"):
        zone_name(dateutil.tz.tzstr("EST5EDT"))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_months_are_babels(language):
    for context in ("format", "stand-alone"):
        for number, name in babel.dates.get_month_names("wide", context, language).items():
            assert month_number(name.split()[-1]) == number


@pytest.mark.parametrize("edges", [1, 30, 300, 900])
def test_components_are_scipys(edges):
    first, second = np.random.default_rng(edges).integers(0, 500, (2, edges))
    links = coo_array((np.ones(edges), (first, second)), shape=(500, 500))
    expected = csgraph.connected_components(links, directed=False)[1]
    assert connected_components(first, second, 500).tolist() == expected.tolist()
