"""The formula language, against values worked out by hand and by pandas."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassboost as gb
from glassboost.data import FUNCTION_HELP, spell_name, spell_text
from glassboost.data.formulas.functions import FUNCTIONS
from glassboost.data.shaping import Shaping

N = None
TABLE = pd.DataFrame(
    {
        "a": [1.0, -2.5, 0.0, np.nan],
        "b": [4, 2, 0, 3],
        "Annual Income": [100, 200, 300, 400],
        "days in arrears": [0, 31, 30, 90],
        "Sepal.Length": [2.675, 0.5, -0.5, 1234.5],
        "end": pd.to_datetime(["2024-02-29 13:45", "2023-12-31 00:00", "1969-12-31 23:59", None]),
        "start": pd.to_datetime(["2004-03-01", "2023-12-31", "1969-01-01", "2020-01-01"]),
        "took": pd.to_timedelta(["1:30:00", "0:00:45", None, "25:00:00"]),
        "home": ["Rent", "OWN ", None, "Éco"],
        "mail": ["a@x.edu", "b@y.com", "none", None],
        "smoker": ["yes", "no", "no", None],
        "member": [True, False, True, False],
    }
)


def computed(text, table=TABLE):
    values = Shaping.learn(table, {"f": text}).add_to(table)["f"]
    return [None if pd.isna(each) else each for each in values.tolist()]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a + b * 2", [9, 1.5, 0, N]),
        ("= (a + b) × 2", [10, -1, 0, N]),
        ("b / a", [4, -0.8, N, N]),
        ("b - 1 - 1", [2, 0, -2, 1]),
        ("-b ^ 2", [-16, -4, 0, -9]),
        ("2 ** b ** 2", [65536, 16, 1, 512]),
        ("power(a, 0)", [1, 1, 1, N]),
        ("a ^ 0.5", [1, N, 0, N]),
        ("exp(1000 * b)", [N, N, 1, N]),
        ("mod(a, 2)", [1, 1.5, 0, N]),
        ("5 % b", [1, 1, N, 2]),
        ("b * 50%", [2, 1, 0, 1.5]),
        ("log(b)", [np.log(4), np.log(2), N, np.log(3)]),
        ("log2(b) + LOG10(1000)", [5, 4, N, np.log2(3) + 3]),
        ("abs(a) + sign(a)", [2, 1.5, 0, N]),
        ("floor(a) + ceil(a)", [2, -5, 0, N]),
        ("round(Sepal.Length)", [3, 1, -1, 1235]),
        ("round(Sepal.Length, 2)", [2.68, 0.5, -0.5, 1234.5]),
        ("round(Sepal.Length, -2)", [0, 0, 0, 1200]),
        ("min(a, b, 0.5)", [0.5, -2.5, 0, N]),
        ("greatest(a, b)", [4, 2, 0, N]),
        ("Annual Income / 100", [1, 2, 3, 4]),
        ('annual_income + [Annual Income] + `Annual Income` + "Annual Income"', [400, 800, 1200, 1600]),
        ("[days in arrears] > 30", [False, True, False, True]),
        ("a >= 0", [True, False, True, N]),
        ("a <> 0", [True, True, False, N]),
        ("0 < b <= 3", [False, True, False, True]),
        ("b between 2 and 3 and a < 0", [False, True, False, N]),
        ("b not between 2 and 3", [True, False, True, False]),
        ("a > 0 and b > 3", [True, False, False, False]),
        ("a > 0 or b = 3", [True, False, False, True]),
        ("a > 0 or b = 0", [True, False, True, N]),
        ("not a > 0", [False, True, True, N]),
        ("AND(b > 0, b < 4, NOT(member))", [False, True, False, True]),
        ("a in (1, -2.5)", [True, True, False, N]),
        ("a not in (1, b)", [False, True, False, N]),
        ("a is null", [False, False, False, True]),
        ("home is not missing", [True, True, False, True]),
        ("home = ''", [False, False, True, False]),
        ("if(a > 0, 'high', \"low\")", ["high", "low", "low", N]),
        ("if(b, a)", [1, -2.5, N, N]),
        ("case when a > 0 then 1 when a is null then 2 else 3 end", [1, 3, 3, 2]),
        ("CASE home WHEN 'own' THEN b END", [N, 2, N, N]),
        ("coalesce(b / a, a, -1)", [4, -0.8, 0, -1]),
        ("nullif(b, 0)", [4, 2, N, 3]),
        ("(b > 2) + member", [2, 0, 1, 1]),
        ("smoker", [True, False, False, N]),
        ("smoker = 'No'", [False, True, True, N]),
        ("member = 2", [False, False, False, False]),
        ("home = 'own'", [False, True, N, False]),
        ('home in ("RENT", "éco")', [True, False, N, True]),
        ("home like 'r_n%'", [True, False, N, False]),
        ("contains(mail, '.EDU')", [True, False, False, N]),
        ("starts_with(mail, 'B@') or EndsWith(mail, 'ne')", [False, True, True, N]),
        ("left(home, 2) & '-' || right(b * 11, 1)", ["Re-4", "OW-2", N, "Éc-3"]),
        ("upper(mid(home, 2, 2))", ["EN", "WN", N, "CO"]),
        ("len(home)", [4, 3, N, 3]),
        ("text_after(mail, '@')", ["x.edu", "y.com", N, N]),
        ("replace(text_before(mail, '.'), '@', ' at ')", ["a at x", "b at y", N, N]),
        ("number(left(text(Annual Income), 2)) + coalesce(number(home), 0)", [10, 20, 30, 40]),
        ("days(date(end), start)", [7304, 0, 364, N]),
        ("end - start > 364", [True, False, True, N]),
        ("year(end) * 10000 + month(end) * 100 + day(end)", [20240229, 20231231, 19691231, N]),
        ("quarter(end) * 10 + weekday(end)", [14, 47, 43, N]),
        ("hour(end) * 100 + minute(end)", [1345, 0, 2359, N]),
        ("datedif(start, end, 'Y')", [19, 0, 0, N]),
        ("datedif(end, start, 'M')", [N, 0, N, N]),
        ("datediff('years', start, end)", [20, 0, 0, N]),
        ("end >= 2024-01-01", [True, False, False, N]),
        ("end < '2024-02-29 13:46' and end > date(1970, 1, 1)", [True, True, False, N]),
        ("start = DATE '2023-12-31'", [False, True, False, False]),
        ("day(start + 1)", [2, 1, 2, 2]),
        ("hour(start + took * 2)", [3, 0, N, 2]),
        ("start + b * 1e9", [N, N, pd.Timestamp("1969-01-01"), N]),
        ("minutes(coalesce(took, 0))", [90, 0.75, 0, 1500]),
        ("took > '1:00'", [True, False, N, True]),
    ],
)
def test_a_formula_gives_the_value_worked_out_by_hand(text, expected):
    assert computed(text) == [pytest.approx(e) if isinstance(e, float) else e for e in expected]


def test_date_parts_agree_with_pandas():
    dates = pd.Series(pd.to_datetime(np.random.default_rng(0).integers(-8e9, 8e9, 2000), unit="s"))
    table = pd.DataFrame({"d": dates})
    for part in ("year", "quarter", "month", "day", "hour", "minute"):
        assert computed(f"{part}(d)", table) == getattr(dates.dt, part).tolist()
    assert computed("weekday(d)", table) == (dates.dt.day_of_week + 1).tolist()


@pytest.mark.parametrize(
    ("text", "at", "reason"),
    [
        ("a + anual income", "anual income", "Did you mean 'Annual Income'"),
        ("home = rent", "rent", "no column named 'rent'"),
        ("a + lgo(b)", "lgo(b)", "Did you mean log"),
        ("a / avg(a)", "avg(a)", "one row at a time"),
        ("today() - start", "today()", "would change"),
        ("a +* b", "*", "not expected"),
        ("(a + b", "", "closing bracket"),
        ("a > 50,000", ",", "without separators"),
        ("max(a, 1,000)", "000", "thousands separators"),
        ("if(a > 1; 1; 0)", ";", "commas"),
        ("home = 'rent", "'", "not closed"),
        ("days in arrears > 3", "arrears", "square brackets"),
        ("1 + home * 2", "home * 2", "cannot take text and a number"),
        ("b = 'old'", "b = 'old'", "a number and text"),
        ("home < 'c'", "home < 'c'", "no order"),
        ("end > '1/2/2024'", "end > '1/2/2024'", "as 2024-01-31"),
        ("took > 90", "took > 90", "hours"),
        ("log(a, 2)", "log(a, 2)", "cannot take 2 arguments. Write log"),
        ("left(home, b)", "left(home, b)", "written out"),
        ('home = "mail"', '"mail"', "column or text"),
        ("b > 0 and \"hom\" = 'x'", '"hom"', "no column named 'hom'"),
        ("1 + 2", "1 + 2", "reads no column"),
        ("__import__('os').system('x')", ".", "not expected"),
    ],
)
def test_a_mistake_is_named_and_placed(text, at, reason):
    with pytest.raises(gb.FormulaError, match=reason) as caught:
        computed(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert text[error.start : error.end] == at
    assert str(error).startswith("In the formula 'f'")


@pytest.mark.parametrize(
    "text",
    [
        "a" + " + a" * 201,
        "abs(" * 2000 + "a" + ")" * 2000,
        "-" * 9000 + "a",
        "a" + " " * 10_000,
        "round(" * 30 + "a" + ")" * 30,  # which would run 3³⁰ operations
        "(0 < " * 40 + "a" + " < 2)" * 40,
    ],
    ids=range(6),
)
def test_a_formula_past_a_limit_is_refused(text):
    with pytest.raises(gb.FormulaError, match="more than"):
        computed(text)


def test_formulas_up_to_the_limits_work():
    assert computed("b" + " + b" * 199) == [800, 400, 0, 600]
    assert computed("(" * 4000 + "b" + ")" * 4000) == [4, 2, 0, 3]
    chain = {f"f{n}": f"f{n - 1} + 1" if n else "b" for n in range(500)}
    assert Shaping.learn(TABLE, chain).add_to(TABLE)["f499"].tolist() == [503, 501, 499, 502]
    with pytest.raises(gb.SettingError, match="500 formulas"):
        Shaping.learn(TABLE, chain, "b > 0")


def test_text_cannot_double_without_end():
    chain = {f"f{n}": f"f{n - 1} & f{n - 1}" if n else "home" for n in range(60)}
    with pytest.raises(gb.DataError, match="100,000 bytes"):
        Shaping.learn(TABLE, chain).add_to(TABLE)


def test_times_in_two_zones_are_not_compared():
    table = TABLE.assign(end=TABLE["end"].dt.tz_localize("UTC"), start=TABLE["start"].dt.tz_localize("CET"))
    with pytest.raises(gb.FormulaError, match="different time zones"):
        computed("end - start", table)


def test_every_function_is_described():
    described = [FUNCTIONS[name.replace("_", "")] for name in FUNCTION_HELP]
    others = {name for name in FUNCTIONS if name.isalnum() and FUNCTIONS[name] not in described}
    assert others == {"and", "or", "not", "in", "like", "timestamp", "ln"}


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1).filter(lambda text: text.strip() and "\0" not in text and text != "f"))
def test_any_name_or_text_can_be_spelled(text):
    table = pd.DataFrame({text: [1, 2]})
    shaped = Shaping.learn(table, {"new" * 50: f"if({spell_name(text)} > 1, {spell_text(text)})"}).add_to(
        table
    )
    assert shaped.iloc[1, -1] == text


ATOMS = [*map(spell_name, TABLE), "0", "1", "2.5", "1e300", "null", "true", "''", "'a'", "'Y'", "2024-01-31"]
CALLS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(
        lambda name, parts: f"{name}({', '.join(parts)})" if name[0].isalpha() else f"({name.join(parts)})",
        st.sampled_from(sorted(FUNCTIONS)),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=5,
)
TOKENS = [*ATOMS, *FUNCTIONS, *"(),'\"[]%.", "case", "when", "then", "else", "end", "is", "between"]


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(st.one_of(CALLS, CALLS, st.lists(st.sampled_from(TOKENS), max_size=8).map(" ".join), st.text()))
def test_any_text_is_refused_or_gives_each_row_what_it_gets_alone(text):
    try:
        shaping = Shaping.learn(TABLE, {"f": text})
    except gb.FormulaError as error:
        assert 0 <= error.start <= error.end <= len(text)
        return
    whole = shaping.add_to(TABLE)["f"]
    assert whole.dtype.kind != "f" or not np.isinf(whole).any()
    loaded = Shaping.from_dict(shaping.to_dict())
    for row, value in enumerate(whole):
        alone = loaded.add_to(TABLE[row : row + 1])["f"].iloc[0]
        assert pd.isna(alone) if pd.isna(value) else alone == value
