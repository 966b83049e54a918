"""Formulas and filters in the exports: SQLite, DuckDB and the engine must agree on the raw table."""

import runpy
import sqlite3
from contextlib import closing
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xgboost
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.data import spell_name, spell_text
from glassboost.data.formulas.functions import ANY, FUNCTIONS, ORDERED
from glassboost.data.formulas.operations import OPERATIONS
from glassboost.data.shaping import Shaping
from glassboost.model.export import sql_operations, sql_query
from glassboost.model.export.sql_formulas import SqlFormulas

N = None
TABLE = pd.DataFrame(
    {
        "a": [1.0, -2.5, 0.0, N, 1e300, np.inf, 2.675, 1000, -8, 0.5],
        'b "2"': [4, 2, 0, 3, -7, 7, 1, 10**15, 2**29, -1],
        "day": pd.to_datetime(
            [
                *("2024-02-29 13:45", "2023-12-31", "1969-12-31 23:59:59.5", N, "2000-03-01", "1900-02-28"),
                *("2100-03-01", "1700-01-31", "2024-01-01 00:00:01", "2000-02-29"),
            ],
            format="ISO8601",
        ),
        "took": ["1:30:00", "0:00:45", N, "25:00:00", "0:00:00", "3:00:00.25"] + ["12:00:00"] * 4,
        "home": ["Rent", " OWN\u00a0", N, "ÉCO", "éco", "it's 5%", "N/A", "TRUE", "İſ Straße", "ΟΔΟΣ ς"],
        "code": ["a\\b", "1e3", "-.5", "7.", "a_b\nc", "1e400", "北京 🦆", "", "1.2.3", "x@y.com"],
        "smoker": ["yes", "no", "no", N] + ["yes", "no"] * 3,
        "member": [True, False] * 5,
    }
)


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("data", database, index=False)
        cursor = database.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description], dtype=object)


@cache
def duck():
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def in_duckdb(query, frame):
    duck().register("data", pa.Table.from_pandas(frame, preserve_index=False))
    cursor = duck().execute(query)
    return pd.DataFrame(cursor.fetchall(), columns=[each[0] for each in cursor.description], dtype=object)


DATABASES = (in_sqlite, in_duckdb)


def check_formulas(formulas, frame=TABLE, databases=DATABASES, rtol=0, learned_from=None):
    """Compare the last formula's values. Text must match in the letters that `frame` has."""
    shaping = Shaping.learn(frame if learned_from is None else learned_from, formulas)
    last, query = shaping.formulas[-1], sql_query.Query()
    expected = shaping.values(frame)[last.name]
    is_text = isinstance(expected, pa.Array)
    categories = list(filter(None, expected.to_pylist())) if is_text else []
    value = SqlFormulas(query, shaping, [last.name], categories).add(shaping.expressions[last], last.subject)
    for run in databases:
        found = run(query.text("data", {"f": value}), frame)["f"].tolist()
        if is_text:
            assert found == expected.to_pylist()
        else:
            assert all(each is None or (type(each) is float and np.isfinite(each)) for each in found)
            assert_allclose(np.array(found, float), expected, rtol=rtol)


def test_every_operation_has_sql():
    assert {*sql_operations.SPELLINGS, *sql_operations.REWRITTEN} == set(OPERATIONS)


def test_an_operation_without_sql_is_refused_by_name(monkeypatch):
    monkeypatch.delitem(sql_operations.SPELLINGS, "sqrt")
    with pytest.raises(gb.ExportError, match=r"'sqrt', which the formula 'f' needs"):
        check_formulas({"f": "sqrt(a)"})


COLUMNS = {
    "number": ["a", spell_name('b "2"')],
    "truth": ["smoker", "member"],
    "date": ["[day]"],
    "duration": ["took"],
    "text": ["home", "code"],
}
TEXTS = [
    "",
    " ",
    "é",
    "ÉCO",
    "own",
    "it's",
    "%",
    "_",
    "%\\%",
    "a\\b",
    "%c_",
    "a_b_c",
    "Σ",
    "i",
    ".",
    "\n",
    "(",
    "ß",
]
CONSTANTS = {
    "number": ["0", "1", "2", "3", "-1", "0.5", "1e300", "null"],
    "truth": ["true", "false"],
    "date": ["2024-01-31", "1969-12-31"],
    "duration": ["'1:30:00'"],
    "text": [*map(spell_text, TEXTS), "'month'", "'week'", "'Y'", "'M'"],
}
# The last bit of these is up to each program's maths library, and a later floor or test could magnify it.
INEXACT = {"^", "power", "pow", "exp", "ln", "log", "log10", "log2"}
CALLS = [(name, each) for name in sorted(FUNCTIONS.keys() - INEXACT) for each in FUNCTIONS[name]]


def random_formula(random, type, depth):
    if not depth:
        return random.choice(COLUMNS[type])
    name, signature = random.choice([each for each in CALLS if each[1].result in (type, ANY, ORDERED)])
    common = type if signature.result in (ANY, ORDERED) else random.choice(list(COLUMNS))
    types = signature.parameters + signature.parameters[-1:] * (signature.repeats and random.randrange(2))
    types = [common if each in (ANY, ORDERED) else each for each in types]
    varying = len(types) - 1 if name == "datediff" else 0
    parts = [
        random.choice(CONSTANTS[each])
        if place != varying and random.random() < (0.7 if each == "text" else 0.4)
        else random_formula(random, "number" if random.random() < 0.05 else each, random.randrange(depth))
        for place, each in enumerate(types)
    ]
    if name == "in":
        return f"({parts[0]} in ({', '.join(parts[1:])}))"
    if name in ("and", "or", "like") or not name[0].isalpha():
        return f"({name * (len(parts) == 1)}{f' {name} '.join(parts)})"
    return f"(not {parts[0]})" if name == "not" else f"{name}({', '.join(parts)})"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.randoms(use_true_random=True), st.sampled_from(list(COLUMNS)))
def test_random_formulas_agree(random, type):
    formulas = {"f": random_formula(random, type, 4)}
    try:
        check_formulas(formulas, databases=[in_duckdb])
    except gb.FormulaError:
        reject()
    try:
        check_formulas(formulas, databases=[in_sqlite])
    except sqlite3.OperationalError as error:
        assert "In SQLite, the formula ''f'' can" in str(error)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{name}({value})"
            for name in ("ln", "log10", "log2", "exp", "sqrt")
            for value in COLUMNS["number"]
        ),
        *(
            "a ^ 0.5",
            "a ^ -1",
            "a ^ 0",
            "1 ^ a",
            "a ^ a",
            "0 ^ a",
            "1 / exp(a)",
            "exp(-a * a)",
            "1 / (a * a)",
        ),
    ],
)
def test_results_outside_a_functions_domain_are_missing(text):
    check_formulas({"f": text}, rtol=1e-14)


@pytest.mark.parametrize(
    "text",
    [
        'floor(log10([b "2"])) + floor(log2([b "2"]))',
        "floor(log10(a))",
        '[b "2"] / 2 + 7 % [b "2"] + length(home) / length(code) + member / (member + member)',
        "year([day]) * 10000 + month([day]) * 100 + day([day])",
        "number(code)",
        "home = 'éco'",
        "home in ('Éco', 'own', 'true', 'οδοσ ς')",
        "upper(home) like '%STRAẞE'",
        "contains(home, 'is')",
        "upper(home) & lower(home)",
        'text([b "2"]) & member & a * 0',
        "text_after(code, '\r') = text_before(home, '')",
    ],
)
def test_where_the_databases_have_their_own_ways(text):
    check_formulas({"f": text})


def test_calendar_parts_over_four_centuries():
    days = pd.DataFrame({"d": pd.date_range("1800-01-01", "2200-12-31", freq="13D")})
    check_formulas({"f": "year(d) * 10000 + month(d) * 100 + day(d)"}, days)


@pytest.mark.parametrize(
    "outline",
    [
        *("({} + a)", "(1e-300 - {})", "coalesce(a, {})", "if(a > 0, 1e300, {})", "if(member, {}, a)"),
        *(
            "min(a, {})",
            "(2 / {})",
            "sign({})",
            "(a < {})",
            "(member or {})",
            "length({})",
        ),
    ],
)
def test_deep_formulas_fit_both_parsers(outline):
    text = "a"
    for _ in range(60):
        text = outline.format(text)
    check_formulas({"f": text}, TABLE[:4])


def test_long_formulas_and_chains_of_them():
    check_formulas({"f": " + ".join(["a"] * 200)})
    check_formulas({"f": f"a in ({', '.join(map(str, range(1500)))})"})
    chain = {"f0": "a"} | {f"f{i + 1}": f"f{i} + f{i} / 7" for i in range(60)}
    check_formulas(chain)


@pytest.mark.parametrize("outline", ["max({} + 1, 0)", "number({} & '')"])
def test_a_chain_of_formulas_runs_until_it_is_refused(outline):
    with pytest.raises(gb.ExportError, match="formulas are too long for one query"):
        for length in (10, 20, 40, 80, 160, 320):
            chain = {f"f{i + 1}": outline.format(f"f{i}") for i in range(length)}
            check_formulas({"f0": "a"} | chain, TABLE[:4])
    assert length > 20


def test_sqlite_stops_where_it_cannot_be_exact():
    towns = pd.DataFrame(
        {"p": ["Zürich", "ÉVRY", "北京", "OSLO", N], "q": ["Genève", "Lyon", "上海", "oslo", "É"]}
    )
    check_formulas({"f": "p = q"}, towns)
    for text, frame, shown in [
        ("p = q", towns.assign(q="évry"), "Évry and évry"),
        ("text(a / 3)", TABLE, "0.3333"),
    ]:
        check_formulas({"f": text}, frame, [in_duckdb])
        with pytest.raises(sqlite3.OperationalError, match=f"In SQLite, the formula ''f'' .* not {shown}"):
            check_formulas({"f": text}, frame, [in_sqlite])


def test_numbers_in_a_column_of_text():
    words, padded = pd.DataFrame({"c": ["a", "b", "a", "7"]}), pd.DataFrame({"c": ["a", "007", "a"]})
    for values in ([7, -1, 10**17], [7.0, 2.5, N, 100.0]):
        check_formulas({"f": "c & '!'"}, pd.DataFrame({"c": values}), learned_from=words)
    shaping, query = Shaping.learn(padded, {"f": "left(c, 1)"}), sql_query.Query()
    value = SqlFormulas(query, shaping, ["f"]).add(shaping.expressions[shaping.formulas[0]], "f")
    for run in DATABASES:
        with pytest.raises((sqlite3.Error, duckdb.Error), match="c must hold text, not 7"):
            run(query.text("data", {"f": value}), pd.DataFrame({"c": [7]}))


# Whole models


@pytest.fixture(scope="module")
def loans():
    random, rows = np.random.default_rng(0), 400
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 10**8, rows), "s")
    frame = pd.DataFrame(
        {
            "debt": random.integers(0, 50, rows),
            "income": random.choice([0, 10, 20, 35, 80, np.nan], rows),
            "age": random.choice([*range(16, 60), np.nan], rows),
            "opened": opened,
            "wait": [f"{hours}:15:00" for hours in random.integers(0, 30, rows)],
            "mail": random.choice(["a@ÉCOLE.fr", "b@école.fr", "c@X.com", "d@Почта.ru", "none", N], rows),
            "tag": random.choice(["x 1.5", "x 2.25", "y 7.75", "z"], rows),
            "owner": random.choice(["yes", "no", N], rows),
        }
    )
    return frame.assign(y=random.poisson(3, rows) + random.random(rows))


def check_model(model, frame):
    for run in DATABASES:
        found = run(gb.to_sql(model), frame)
        if model.classes is None:
            assert_allclose(found.prediction.astype(float), model.predict(frame), rtol=1e-11)
        else:
            assert_allclose(found.iloc[:, 1:3].astype(float), model.predict_proba(frame), rtol=1e-11)
    return list(found)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("debt / income", "number"),
        ("round(ln(debt), 1) + sqrt(age - 20)", "number"),
        ("age >= 30 and owner", "category"),
        ("opened + debt / 7", "date"),
        ("wait / income", "number"),
        ("lower(text_after(mail, '@'))", "category"),
        ("upper(mail) & debt % 7", "category"),
        ("text_after(tag, ' ')", "number"),
    ],
)
@pytest.mark.parametrize("categories", ["sets", "auto"])
def test_a_formula_of_each_type_feeds_the_trees(loans, text, kind, categories):
    formulas = {"unread": "text(debt / 3)", "prediction": text}
    ignored = ["unread", *loans.columns.drop("y")]
    model = gb.train(
        loans,
        "y",
        formulas=formulas,
        ignored=ignored,
        n_estimators=8,
        categories=categories,
        min_child_samples=2,
    )
    assert [each.kind for each in model.schema.inputs.values()] == [kind]
    assert len(np.unique(model.predict(loans))) > 2
    assert check_model(model, loans) == ["prediction"]


@pytest.mark.parametrize("text", ["debt + 0.5", "hours(wait)"])
def test_a_formula_can_be_the_exposure(loans, text, tmp_path):
    frame = loans[["debt", "wait", "age", "y"]]
    model = gb.train(frame, "y", formulas={"e": text}, exposure="e", loss="poisson", n_estimators=3)
    check_model(model, frame)
    for run in DATABASES:
        with pytest.raises((sqlite3.Error, duckdb.Error), match="e must be above 0"):
            run(gb.to_sql(model), frame.assign(debt=-1, wait="0:00:00"))
    with pytest.raises(gb.ExportError, match="cannot compute the formula 'e'"):
        gb.export(model, tmp_path / "m.json")


def test_no_split_falls_between_results_that_differ_in_the_last_bit():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(1, 13, (3000, 2)), columns=["a", "b"])
    frame["y"] = rng.normal(size=3000)
    formulas = {"f": "log10(a) - log10(b)"}
    model = gb.train(frame, "y", formulas=formulas, ignored=["a", "b"], n_estimators=60)
    assert model.with_formulas(frame)["f"].nunique() == (frame["a"] / frame["b"]).nunique()
    check_model(model, frame)


def test_rows_outside_the_filters_are_marked(loans):
    where = ["age >= 21", "dti < 3 or mail like '%École%'", "y > 0.5"]
    model = gb.train(loans, "y", formulas={"dti": "debt / income"}, where=where, n_estimators=3)
    frame = loans.drop(columns="y")
    assert check_model(model, frame) == ["prediction", "outside_filter"]
    for run in DATABASES:
        assert_array_equal(run(gb.to_sql(model), frame).outside_filter, model.outside_filter(frame))
    with pytest.raises(gb.ExportError, match="'outside_filter' twice"):
        gb.to_sql(model, keep="outside_filter")
    with pytest.raises(gb.ExportError, match="not the formula 'dti'"):
        gb.to_sql(model, keep="dti")


def check_xgboost(model, frame, path):
    exported = gb.export(model, path)
    booster, script = xgboost.Booster(model_file=path), runpy.run_path(exported.files[1])
    raw = booster.predict(script["prepare"](booster, frame), output_margin=True)
    assert_allclose(raw, model.predict_raw(frame), rtol=1e-5, atol=1e-5)
    return " ".join(exported.notes)


def test_a_formula_target_needs_no_formula_to_score(loans, tmp_path):
    frame = loans[["debt", "age", "y"]]
    for where, more in [("y > 0.5", []), ("age > 20", ["outside_filter"])]:
        model = gb.train(frame, "high", formulas={"high": "y > 3"}, where=where, n_estimators=3)
        assert check_model(model, frame.drop(columns="y"))[3:] == more
        assert (where in check_xgboost(model, frame.drop(columns="y"), tmp_path / "m.json")) == bool(more)


def test_xgboost_refuses_a_formula_only_if_a_split_reads_it(loans, tmp_path):
    frame = loans[["debt", "income"]].assign(y=(loans.debt / loans.income > 1) * 1.5 + loans.y / 100)
    model = gb.train(frame, "y", formulas={"dti": "debt / income"}, n_estimators=3)
    with pytest.raises(gb.ExportError, match="XGBoost export cannot compute the formula 'dti'"):
        gb.export(model, tmp_path / "m.json")
    assert not list(tmp_path.iterdir())
    check_xgboost(model.up_to(0), frame, tmp_path / "m.json")
    frame = frame.assign(y=(frame.debt > 20) * 1.5 + loans.y / 100)
    model = gb.train(frame, "y", formulas={"twice": "income * 2"}, n_estimators=2, max_depth=1)
    check_xgboost(model, frame, tmp_path / "m.json")


@pytest.mark.parametrize("formulas", [None, {"said": "lower(note)"}])
def test_free_text_is_refused_only_if_a_split_reads_it(loans, tmp_path, formulas):
    random = np.random.default_rng(0)
    words = [
        "the",
        "parcel",
        "was",
        "late",
        "and",
        "we",
        "want",
        "a",
        "refund",
        "for",
        "it",
        "today",
        "thanks",
    ]
    frame = loans[["debt"]].assign(note=[" ".join(random.choice(words, 9)) for _ in range(len(loans))])
    name = "said" if formulas else "note"
    options = {"formulas": formulas, "ignored": ["note"] * bool(formulas), "n_estimators": 2, "max_depth": 1}
    model = gb.train(frame.assign(y=frame.note.str.contains("refund") + loans.y / 100), "y", **options)
    for path in ("m.sql", "m.json"):
        with pytest.raises(gb.ExportError, match=f"cannot compute the (feature|formula) .{name}"):
            gb.export(model, tmp_path / path)
    model = gb.train(frame.assign(y=(frame.debt > 20) + loans.y / 100), "y", **options)
    assert "text" in [each.kind for each in model.schema.columns]
    check_model(model, frame)
    check_xgboost(model, frame, tmp_path / "m.json")
