import datetime
import tracemalloc
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import glassboost as gb
from glassboost.data import sheets
from glassboost.data.reading import delimited

READERS = {
    "csv": partial(pd.read_csv, engine="pyarrow"),
    "parquet": pd.read_parquet,
    "xlsx": partial(pd.read_excel, engine="openpyxl"),
}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def fit(table_for):
    def trained(loss, **more):
        frame, roles = table_for(loss)
        return gb.train(frame, "y", loss=loss, n_estimators=12, **roles, **more), table_for(loss, 150, 1)[0]

    return trained


@pytest.fixture(scope="module")
def churn(fit):
    model, new = fit("log_loss", positive_class="no")
    return model.with_cutoff(0.7), new


@pytest.mark.parametrize(
    ("loss", "given", "wanted"),
    [
        ("squared_error", "csv", "parquet"),
        ("log_loss", "xlsx", "csv"),
        ("softmax", "parquet", "xlsx"),
        ("poisson", "csv", "csv"),
        ("cox", "parquet", "parquet"),
    ],
)
def test_a_file_gets_the_models_answers_in_its_own_order(fit, loss, given, wanted):
    model, new = fit(loss)
    getattr(new, "to_excel" if given == "xlsx" else f"to_{given}")(f"new.{given}", index=False)
    scored = gb.predict_file(model, f"new.{given}", f"out.{wanted}", chunk_rows=40)
    found = READERS[wanted](f"out.{wanted}")
    assert scored.rows == 150 and list(found) == [*new, *scored.added]
    assert_allclose(found["size"], new["size"], rtol=1e-15)
    if model.classes is None:
        assert_allclose(found.prediction, model.predict(new), rtol=1e-14)
        assert scored.mean == pytest.approx(found.prediction.mean())
    else:
        assert_array_equal(found.prediction, model.predict(new))
        assert_allclose(found.filter(like="probability_"), model.predict_proba(new), rtol=1e-14)
        assert scored.predicted == found.prediction.value_counts().to_dict()


def test_where_chunks_fall_changes_no_byte(churn, tmp_path):
    model, new = churn
    new.assign(town=new.town.where(new.index % 7 > 0, "elsewhere")).to_csv("new.csv", index=False)
    results = [gb.predict_file(model, "new.csv", f"{n}.csv", reasons=2, chunk_rows=n) for n in (7, 64, 1000)]
    assert len({(tmp_path / f"{n}.csv").read_bytes() for n in (7, 64, 1000)}) == 1
    assert results[0].findings() == results[2].findings() != []
    found = pd.read_csv("7.csv")
    assert_array_equal(found.prediction == "no", found.probability_no > 0.7)
    pd.testing.assert_frame_equal(
        gb.predict_file(model, "new.csv", reasons=2).first_rows, results[0].first_rows
    )


@pytest.mark.parametrize(
    "style",
    [
        {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M", "encoding": "utf-16"},
        {"sep": "\t", "date_format": "%m/%d/%Y %I:%M %p", "na_rep": "N/A", "lineterminator": "\r\n"},
        {"decimal": ",", "date_format": "%d %b %Y %H:%M", "quoting": 1},
    ],
)
def test_a_file_typed_another_way_scores_the_same(churn, style):
    model, new = churn
    new.iloc[:, ::-1].rename(columns=str.upper).assign(PLAN=new.plan.str.title()).to_csv("new.csv", **style)
    scored = gb.predict_file(model, "new.csv")
    assert_array_equal(scored.first_rows.probability_no, model.predict_proba(new)[:, 0])


def assert_reasons(model, new, supporting):
    """`supporting` has a row's SHAP values, with NaN for those that are no reason for its prediction."""
    new.to_csv("new.csv", index=False)
    found, typed = gb.predict_file(model, "new.csv", reasons=6).first_rows, pd.read_csv("new.csv", dtype=str)
    assert supporting.isna().any(axis=None) and supporting.notna().any(axis=None)
    for row, effects in supporting.iterrows():
        names = effects.dropna().abs().sort_values(ascending=False, kind="stable").index
        cells = [f"{name} = {typed[name].fillna('missing')[row]}" for name in names]
        assert found.filter(like="reason_").iloc[row].dropna().tolist() == cells
        assert found.filter(like="effect_").iloc[row].dropna().tolist() == effects[names].tolist()


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_reasons_push_towards_the_class_that_the_cutoff_gives(fit, positive):
    model, new = fit("log_loss", positive_class=positive)
    model, shap = model.with_cutoff(0.3), model.shap(new)
    chances = model.predict_proba(new)[:, int(positive == "yes")]
    assert ((chances > 0.3) & (chances < 0.5)).any()
    effects = pd.DataFrame(shap.values, columns=shap.columns)
    assert_reasons(model, new, effects.where(effects.mul(np.where(chances > 0.3, 1, -1), axis=0) > 0))


def test_reasons_raise_the_score_and_the_probability_of_the_predicted_class(fit):
    model, new = fit("softmax")
    shap, raw = model.shap(new), model.predict_raw(new)
    effects, helps = [], []
    for values, scores in zip(shap.values, raw, strict=True):
        chosen = scores.argmax()
        effects.append(values[:, chosen])
        helps.append([softmax(scores - each)[chosen] < softmax(scores)[chosen] for each in values])
    effects, helps = pd.DataFrame(effects, columns=shap.columns), np.array(helps)
    assert ((effects > 0) & ~helps).any(axis=None)  # some columns do more for a rival class
    assert_reasons(model, new, effects.where((effects > 0) & helps))


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_reasons_for_a_number_push_it_to_its_side_of_the_base_value(fit, loss):
    model, new = fit(loss)
    shap = model.shap(new)
    effects, side = pd.DataFrame(shap.values, columns=shap.columns), model.predict_raw(new) - shap.base_values
    assert_reasons(model, new, effects.where(effects.mul(side, axis=0) > 0))


def test_shap_columns_add_up_for_each_class(fit):
    model, new = fit("softmax")
    new.to_csv("new.csv", index=False)
    every = gb.predict_file(model, "new.csv", shap=True, chunk_rows=64).first_rows
    one = gb.predict_file(model, "new.csv", only_class="LOW").first_rows
    for found in (every.filter(regex="^(shap|base).*_low$"), one.filter(regex="^(shap|base)")):
        assert_allclose(found.sum(axis=1), model.predict_raw(new)[:, 1], atol=1e-9)
    with pytest.raises(gb.SettingError, match="no class 'd'"):
        gb.predict_file(model, "new.csv", only_class="d")


def test_columns_stay_as_typed_and_text_is_never_a_formula(churn, tmp_path):
    (tmp_path / "new.csv").write_text(
        "=Note,zip,card,count,paid,size,age,gappy,plan,town,when,prediction\n"
        "=1+1,01234,12345678901234567,3,2024-02-01,1.50,2,n/a,@max,town 1,2024-01-05,old\n"
        "<r><f>A1</f></r>,99999,5,,2024-02-02,-2,3,4,plus,town 2,2024-01-06 10:30,old\n"
    )
    for suffix in READERS:
        scored = gb.predict_file(churn[0], "new.csv", f"out.{suffix}", reasons=6)
    assert "look for 'prediction (2)'" in scored.notes[-1].text
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines[0].startswith("'=Note,zip") and lines[2].startswith(
        "<r><f>A1</f></r>,99999,5,,2024-02-02,-2,"
    )
    assert lines[1].startswith("'=1+1,01234,12345678901234567,3,2024-02-01,1.50,2,n/a,'@max,")
    day = datetime.datetime
    first = ["=1+1", "01234", "12345678901234567", 3, day(2024, 2, 1), 1.5, 2, None, "@max", "town 1"]
    assert list(pq.read_table("out.parquet").to_pylist()[0].values())[:11] == [*first, day(2024, 1, 5)]
    rows = list(openpyxl.load_workbook("out.xlsx").active)
    assert [cell.value for cell in rows[1][:10]] == first and rows[2][0].value == "<r><f>A1</f></r>"
    assert all(cell.data_type != "f" for row in rows for cell in row)


def test_stored_types_pass_through(churn):
    model, new = churn
    more = {"id": [2**60 + 1, None] * 75, "tags": [["a"], None] * 75, "flag": [True, False] * 75}
    table = pa.table(dict(new.assign(when=new.when.astype(str)).items()) | more)
    pq.write_table(table, "new.parquet", row_group_size=40)
    for suffix in READERS:
        gb.predict_file(model, "new.parquet", f"out.{suffix}", chunk_rows=33)
    assert pq.read_table("out.parquet", columns=table.column_names) == pq.read_table("new.parquet")
    for found in (pd.read_csv("out.csv", dtype={"id": str}), READERS["xlsx"]("out.xlsx", dtype={"id": str})):
        assert (found.id[0], found.tags[0], found.flag[0]) == (str(2**60 + 1), "['a']", True)
        assert_array_equal(found.prediction, model.predict(new))


def test_a_model_that_reads_no_column_has_no_reasons():
    frame = pd.DataFrame({"same": "a", "y": np.arange(30.0)})
    frame.to_csv("new.csv", index=False)
    scored = gb.predict_file(gb.train(frame, "y", n_estimators=2), "new.csv", "out.xlsx", reasons=2)
    assert (scored.added, scored.mean, scored.findings()) == (("prediction",), pytest.approx(14.5, 0.1), [])


def test_a_model_of_an_array_takes_columns_by_position():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = gb.GlassboostRegressor(n_estimators=5).fit(X, X[:, 1]).model_
    pd.DataFrame(X, columns=["x1", "b"]).to_csv("new.csv", index=False)
    assert_array_equal(gb.predict_file(model, "new.csv").first_rows.prediction, model.predict(X))


@pytest.mark.parametrize("suffix", READERS)
def test_a_fault_or_a_cancel_leaves_the_old_output_and_nothing_else(fit, tmp_path, suffix):
    model, new = fit("poisson")
    new.assign(years=new.years.where(new.index != 120, 0)).to_csv("new.csv", index=False)
    (output := tmp_path / f"out.{suffix}").write_text("old")

    def cancel(done):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(gb.DataError, match="above 0 in every row, but row 121"):
        gb.predict_file(model, "new.csv", output, chunk_rows=50)
    with pytest.raises(KeyboardInterrupt):
        gb.predict_file(model, "new.csv", output, chunk_rows=50, progress=cancel)
    with pytest.raises(gb.FileError, match="also an input"):
        gb.predict_file(model, "new.csv", tmp_path / "new.csv")
    assert output.read_text() == "old" and len(list(tmp_path.iterdir())) == 2


def test_what_a_sheet_cannot_hold_is_refused(churn, monkeypatch):
    model, new = churn
    new.assign(note="x" * 40_000)[:3].to_csv("long.csv", index=False)
    with pytest.raises(gb.FileError, match="'note' has 40,000 in row 2"):
        gb.predict_file(model, "long.csv", "out.xlsx")
    monkeypatch.setattr(sheets, "MOST_ROWS", 2)
    with pytest.raises(gb.FileError, match="holds 2 rows, and there are 3"):
        gb.predict_file(model, "long.csv", "out.xlsx")


def test_memory_does_not_grow_with_the_file(churn, mixed_table, monkeypatch):
    monkeypatch.setattr(delimited, "FIRST_BLOCK", 2**16)
    monkeypatch.setattr(delimited, "BLOCK", 2**18)

    def peak(rows):
        mixed_table(rows).to_csv("new.csv", index=False)
        held = []
        tracemalloc.start()
        gb.predict_file(
            churn[0], "new.csv", "out.csv", progress=lambda _: held.append(pa.total_allocated_bytes())
        )
        own = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return own + max(held) - pa.total_allocated_bytes()

    assert peak(60_000) < 1.5 * peak(12_000)


def test_rows_like_the_training_rows_raise_no_flag(churn, mixed_table):
    for seed, rows in enumerate((1, 5, 30, 30, 100, 3000), 1):
        assert gb.compare_rows(churn[0], mixed_table(rows, seed)).findings() == []


def test_a_saved_model_tells_how_new_rows_differ(churn, mixed_table):
    churn[0].save("m.gbm")
    old, new = mixed_table(), mixed_table(2000, 3)
    new = new.assign(size=new["size"] + 1, age=new.age.where(new.index % 2 > 0))
    new.loc[:9, "town"] = ["Oz"] * 3 + ["Ys"] * 7
    drift = gb.compare_rows(gb.load("m.gbm"), new)
    found = {each.column.name: each for each in drift.columns}
    assert sorted(each.column for each in drift.findings()) == ["age", "size", "town"]
    assert found["town"].unseen == (("Ys", 7), ("Oz", 3))
    assert (found["age"].missing, found["gappy"].trained_missing) == (0.5, old.gappy.isna().mean())
    edges = [-np.inf, *found["size"].trained.edges, np.inf]
    before, now = (np.histogram(each["size"], edges)[0] / len(each) for each in (old, new))
    assert_allclose(before, 0.1, atol=0.002)
    assert_allclose(found["size"].shares()[["training", "new"]].T, [before, now])
    by_hand = (now - before) @ np.log(now / before) - 9 * (1 / 600 + 1 / 2000)
    assert drift.to_frame().loc["size", "shift"] == pytest.approx(by_hand, rel=0.02)
