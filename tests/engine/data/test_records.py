from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.data.column import Column
from glassboost.data.records import RecordEncoder

COLUMNS = [
    Column("x"),
    Column("x", missing=("-200",), unit="%"),
    Column("x", missing=("-200", "0", "n.v."), decimal=",", unit="€"),
    Column("x", "category", ("basic", "Plus", "1", "2.5", "NA", "True"), missing=("999",)),
    Column("x", "category", ("False", "True")),
    Column("x", "date"),
    Column("x", "date", zone="America/New_York", date_order="month", missing=("1900-01-01",)),
    Column("x", "date", zone="+05:30"),
]
SPELLINGS = [
    *(None, True, False, 0, 1, 1.0, 2.5, -1, -200, 999, 1e300, 2**70, float("nan"), float("inf")),
    *("", " ", "?", "NA", "N/A", "n.v.", "basic", " plus", "PLUS ", "1.0", "true", "TRUE", "999", "-200"),
    *(
        "1,5",
        "1.5",
        "007",
        "1.500",
        "-200.0",
        "1.234,5 €",
        "1900-01-01",
        "2024-02-30",
        "2024-03-10T02:30",
        "2024-01-01T24:00",
    ),
    *("03/04/2024", "4 March 2024", "2024-06-01 12:00:00.5Z", "2024-11-03T05:30:00+00:00"),
]
ZONES = st.none() | st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
MOMENTS = st.datetimes(datetime(1890, 1, 1), datetime(2210, 1, 1), timezones=ZONES).map(datetime.isoformat)


def check(value):
    def outcome(encode):
        try:
            return float(encode())
        except gb.DataError:
            return "refused"

    for column in COLUMNS:
        quick = outcome(lambda column=column: RecordEncoder([column]).encode([{"x": value}])[0][0, 0])
        usual = outcome(lambda column=column: column.encode(pd.DataFrame([{"x": value}])["x"])[0])
        assert repr(quick) == repr(usual), (column, value)


def test_a_value_is_encoded_as_in_a_frame():
    for value in SPELLINGS:
        check(value)


@given(
    MOMENTS
    | st.floats()
    | st.integers(-(10**6), 10**6)
    | st.text(max_size=6)
    | st.decimals(-999, 999, places=3).map(str)
)
def test_any_value_is_encoded_as_in_a_frame(value):
    check(value)


def test_a_rows_hour_does_not_depend_on_the_offsets_of_others():
    rows = [{"x": "2024-06-01T12:00+02:00"}, {"x": "2024-06-01T12:00-05:00"}, {"x": "2024-06-01 12:00"}]
    assert len(np.unique(RecordEncoder([Column("x", "date")]).encode(rows)[0])) == 1


def test_one_row_is_predicted_as_it_is_among_others(mixed_table):
    frame = mixed_table().astype({"size": "float32"})
    model = gb.train(frame, "y", n_estimators=60)
    frame.loc[::7, ["plan", "town"]], frame.loc[::5, "when"], frame.loc[::9, "town"] = "new", pd.NaT, None
    assert_array_equal([model.predict(frame[at : at + 1])[0] for at in range(70)], model.predict(frame[:70]))
