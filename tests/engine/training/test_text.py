"""Training on free text, and using the model."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import glassboost as gb
from glassboost.data import prose, provenance
from glassboost.data.column import Column
from glassboost.data.encoded_text import EncodedText
from glassboost.features.kinds import load_features
from glassboost.features.text import ContainsWord, WordScore
from glassboost.model.recognition import known_as
from glassboost.training import text as text_module
from glassboost.training.reopening import reopen
from glassboost.training.rows import encode_rows
from glassboost.training.term_matrix import TermMatrix

SYLLABLES = [first + second for first in "bdfgklmnst" for second in "aeiou"]
WORDS = np.array([first + second for first in SYLLABLES[:30] for second in SYLLABLES])


def reviews(rows, seed=0):
    """Many words each say a little about `liked`. The word "refund" and `x` decide `cost`."""
    rng, leanings = np.random.default_rng(seed), np.random.default_rng(99).normal(size=len(WORDS))
    chances = 1 / (np.arange(len(WORDS)) + 20)
    sizes = rng.integers(8, 40, rows)
    drawn = np.split(rng.choice(len(WORDS), sizes.sum(), p=chances / chances.sum()), np.cumsum(sizes)[:-1])
    mood = np.array([leanings[each].sum() / np.sqrt(len(each)) for each in drawn])
    refund, x = rng.random(rows) < 0.2, rng.normal(size=rows)
    notes = [
        " ".join(WORDS[each]) + " Refund!" * asks for each, asks in zip(drawn, refund.tolist(), strict=True)
    ]
    frame = pd.DataFrame({"note": notes, "x": x, "liked": 3 * mood + rng.logistic(size=rows) > 0})
    return frame.assign(cost=5 * refund + x + rng.normal(size=rows) / 10)


@pytest.fixture(scope="module")
def table():
    return reviews(2000)


@pytest.fixture(scope="module")
def fresh():
    return reviews(2000, seed=1)


@pytest.fixture(scope="module")
def liked(table):
    return gb.train(table, "liked", ignored=["cost"])


@pytest.fixture(scope="module")
def cost(table):
    return gb.train(table, "cost", ignored=["liked"])


def auc(model, rows, target="liked"):
    return roc_auc_score(rows[target], model.predict_proba(rows)[:, 1])


def training_scores(frame, target="liked", **roles):
    """Return the word score and its values in the training rows."""
    data = gb.prepare(frame[["note", target, *roles.values()]], gb.Roles(target, **roles))
    values = encode_rows(data, gb.choose_settings(data), None, None, None).values
    return next(((f, each) for f, each in values.items() if isinstance(f, WordScore)), (None, None))


def test_it_matches_tfidf_with_logistic_regression(table, fresh, liked):
    tfidf = TfidfVectorizer()
    peer = LogisticRegression().fit(tfidf.fit_transform(table["note"]), table["liked"])
    expected = roc_auc_score(fresh["liked"], peer.decision_function(tfidf.transform(fresh["note"])))
    assert auc(liked, fresh) > expected - 0.02 > 0.7


def test_the_weights_are_a_ridge_regression(table, monkeypatch):
    monkeypatch.setattr(text_module, "_TOLERANCE", 1e-9)
    monkeypatch.setattr(text_module, "_STEPS", 200)
    endings = np.random.default_rng(0).choice(["", "s", "ed"], 300)
    notes = [
        note.replace(" ", f"{ending} ") + " ok" for note, ending in zip(table["note"], endings, strict=False)
    ]
    word_sets = EncodedText.of_list(notes).corpus.word_sets
    matrix, y = TermMatrix(word_sets, np.arange(300)), table["cost"][:300].to_numpy()
    used = np.arange(300) >= 60
    weights, scores = text_module._fit(matrix, -y, np.ones(300), used)
    words = [set(note.lower().replace("!", "").split()) for note in notes]
    counted = [Counter([*each, *(word[:4] + "-" for word in each)]) for each in words]
    X = (
        np.array([[each[term] for term in matrix.terms] for each in counted])
        / np.sqrt(word_sets.sizes)[:, None]
    )
    scales = np.sqrt(matrix.scales)
    peer = Ridge(text_module._PENALTY, fit_intercept=False).fit(X[used] * scales, y[used] - y[used].mean())
    np.testing.assert_allclose(weights, peer.coef_ * scales, atol=1e-6)
    np.testing.assert_allclose(scores, X @ weights, atol=1e-9)
    np.testing.assert_allclose(
        WordScore((0,), matrix.terms, weights).read(EncodedText.of_list(notes)), scores
    )


def test_no_row_sees_its_own_target_or_that_of_its_copy_or_group(table):
    def unmoved(frame, rows, **roles):
        changed = frame.assign(cost=frame["cost"] + np.isin(np.arange(len(frame)), rows))
        before, after = (training_scores(each, "cost", **roles)[1] for each in (frame, changed))
        assert not np.allclose(before, after)
        return np.allclose(before[rows], after[rows], rtol=0, atol=1e-9)

    assert unmoved(table, [7])
    assert unmoved(pd.concat([table[:500]] * 3), [7, 507, 1007])
    assert unmoved(table.assign(shop=np.arange(2000) // 20), np.arange(20), group="shop")
    assert unmoved(table.assign(day=np.arange(2000)), np.arange(400), time="day")


def test_a_shuffled_target_teaches_nothing(table, fresh):
    shuffled = table[["note"]].assign(liked=np.random.default_rng(0).permutation(table["liked"]))
    model = gb.train(shuffled, "liked")
    assert model.rounds < 20
    assert abs(auc(model, fresh) - 0.5) < 0.04
    assert [feature.kind for feature in model.features] == ["length"]


def test_useless_text_does_not_hurt(table, fresh):
    noise = np.random.default_rng(0).logistic(size=2000)
    train, test = (each[["note", "x"]].assign(y=2 * each["x"] + noise > 0) for each in (table, fresh))
    assert (
        auc(gb.train(train, "y"), test, "y") > auc(gb.train(train, "y", ignored=["note"]), test, "y") - 0.005
    )


def test_rules_read_naturally_and_say_where_rows_go(table):
    model = gb.train(table[["note"]].assign(y=table["note"].str.contains("Refund")), "y", n_estimators=1)
    root, left, _ = model.tree(1).nodes[:3]
    assert root.condition == "note contains 'refund'"
    assert (left.rows, root.missing_left) == (table["note"].str.contains("Refund").sum(), False)
    names = {feature.name(model.schema.columns) for feature in model.features}
    assert names >= {"note: length", "note: word score", "note contains 'refund'"}


def test_the_file_holds_no_rare_word(table, tmp_path):
    frame = table[["note", "liked"]].assign(customer_id=np.arange(2000) // 10)
    frame.loc[[0, 500], "note"] += " Abernathy"
    frame.loc[10:19, "note"] += " Quillfeather"  # in ten rows of one customer
    frame.loc[::200, "note"] += " 07700900123"
    gb.train(frame, "liked", n_estimators=5).save(tmp_path / "model.gbm")
    content = (tmp_path / "model.gbm").read_bytes().lower()
    assert b"refund" in content
    assert not any(word in content for word in (b"aber", b"quil", b"07700900123"))


def test_every_way_of_scoring_agrees(liked, fresh, tmp_path):
    odd = [None, "", "N/A", "  baba\u00a0bebe ", "12", "unheard of", 'say "baba",\nthen go']
    rows = fresh[:40].assign(note=[*odd, *fresh["note"][len(odd) : 40]])
    expected = liked.predict_proba(rows)
    liked.save(tmp_path / "model.gbm")
    np.testing.assert_array_equal(gb.load(tmp_path / "model.gbm").predict_proba(rows), expected)
    np.testing.assert_array_equal([liked.predict_proba(rows[i : i + 1])[0] for i in range(40)], expected)
    np.testing.assert_array_equal(liked.predict_proba(rows.astype({"note": "category"})), expected)
    np.testing.assert_array_equal(liked.predict_proba(rows[:1].assign(note=np.nan)), expected[:1])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    for name in ("rows.csv", "rows.parquet"):
        gb.predict_file(liked, tmp_path / name, tmp_path / f"{name}.out.parquet", reasons=1)
        scored = pd.read_parquet(tmp_path / f"{name}.out.parquet")
        np.testing.assert_allclose(scored["probability_True"], expected[:, 1], atol=1e-12)


def test_an_unseen_form_of_a_word_counts_by_its_stem(cost):
    assert np.diff(cost.features[-2].read(EncodedText.of_list(["unheard", "refunded"])))[0] > 1


def test_continuing_on_rows_with_few_words_or_none(table, cost):
    for note in (None, "...", "one two"):
        model = gb.train(table[:50].assign(note=note), start=cost, n_estimators=1)
        assert np.isfinite(model.predict(table)).all()


def test_the_model_is_the_same_at_any_thread_count(table):
    one, four = (gb.train(table, "liked", n_estimators=10, n_jobs=n).predict_proba(table) for n in (1, 4))
    np.testing.assert_array_equal(one, four)


def test_each_class_gets_a_word_score(table, fresh):
    def labelled(rows):
        return rows[["note"]].assign(y=np.where(rows["cost"] - rows["x"] > 2, "refund", rows["liked"]))

    model = gb.train(labelled(table), "y")
    assert "note: word score for refund" in {feature.name(model.schema.columns) for feature in model.features}
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(table["note"], labelled(table)["y"])
    ours, theirs = (
        roc_auc_score(labelled(fresh)["y"], each, multi_class="ovr")
        for each in (model.predict_proba(fresh), peer.predict_proba(fresh["note"]))
    )
    assert ours > theirs - 0.02
    assert gb.telling_words(model, fresh, "note", output=2)["effect"].idxmax() == "refund"


def test_text_is_one_column_in_explanations(cost, fresh):
    shap = cost.shap(fresh)
    assert shap.columns == ["note", "x"]
    np.testing.assert_allclose(shap.base_values + shap.values.sum(axis=1), cost.predict(fresh))
    np.testing.assert_array_equal(shap.data[:, 0], fresh["note"].str.len())
    assert (gb.importances(cost, fresh).idxmax()[["gain", "permutation", "shap"]] == "note").all()
    assert {step.column.name for step in gb.waterfall(cost, fresh.iloc[0]).steps} == {"note", "x"}
    assert np.ptp(gb.partial_dependence(cost, fresh[:50], "x").average) > 2


def test_partial_dependence_changes_the_length_alone(table):
    model = gb.train(table[["note"]].assign(y=table["note"].str.len() / 50 + table["cost"]), "y")
    short = pd.DataFrame({"note": ["baba refund", "baba bebe"]})
    padded = [short["note"].str.pad(length, "right", ".") for length in (50, 150)]
    curves = gb.partial_dependence(model, short, "note", values=[padded[0][0], padded[1][0], None])
    assert curves.labels == ["50 characters", "150 characters", "missing"]
    expected = [model.predict(short.assign(note=each)) for each in (*padded, None)]
    np.testing.assert_array_equal(curves.individual.T, expected)


def test_a_what_if_sets_the_text_and_a_waterfall_shows_it(cost, fresh):
    def shown(text):
        steps = gb.waterfall(cost, gb.what_if(cost, fresh[:1], {"note": text})).steps
        return next((step.shown, step.effect > 0) for step in steps if step.column.name == "note")

    assert shown("baba\nrefund") == ("baba refund", True)
    assert shown("baba " * 20) == (("baba " * 12)[:59] + "…", False)
    assert shown("")[0] == shown(None)[0] == "missing"


def test_prose_is_not_a_time(table):
    with pytest.raises(gb.DataError, match="a date or a number"):
        gb.train(table, "cost", time="note")


def test_a_model_knows_its_table_by_its_prose_too(table, liked, monkeypatch):
    assert known_as(liked, table) == ["train"]
    assert known_as(liked, table.assign(note=table["note"] + " more")) == []
    with monkeypatch.context() as patch:  # as in format 1
        for module in (prose, provenance):
            patch.setattr(module, "reads_as_prose", lambda _: False)
        earlier = gb.train(table, "liked", n_estimators=1)
    assert earlier.schema.columns[0].kind == "unused"
    assert known_as(earlier, table) == ["train"]


def test_a_words_effect_is_what_deleting_it_changes(cost, fresh):
    rows = fresh[:500]
    words, having = gb.telling_words(cost, rows, "note", count=5), rows[rows["note"].str.contains("Refund")]
    deleted = having.assign(note=having["note"].str.replace("Refund", "......"))
    assert (len(words), words.index[0], words["rows"].iloc[0]) == (5, "refund", len(having))
    assert words["effect"].iloc[0] == pytest.approx((cost.predict(having) - cost.predict(deleted)).mean())
    assert words["effect"].iloc[0] == pytest.approx(5, abs=0.5)
    assert gb.telling_words(cost, rows.assign(note=None), "note").empty
    with pytest.raises(gb.DataError, match="not as free text"):
        gb.telling_words(cost, rows, "x")


def test_drift_compares_lengths(liked, fresh):
    assert not gb.compare_rows(liked, fresh).findings()
    (finding,) = gb.compare_rows(liked, fresh.assign(note=fresh["note"].str[:20])).findings()
    assert "characters" in finding.text


def test_exports_and_constraints_refuse_text_by_name(cost, table, tmp_path):
    with pytest.raises(gb.ExportError, match=r"SQL export cannot compute the feature .note"):
        gb.to_sql(cost, "rows")
    with pytest.raises(gb.ExportError, match=r"XGBoost export cannot compute the feature .note"):
        gb.export(cost, tmp_path / "model.json")
    with pytest.raises(gb.SettingError, match="'note' is free text"):
        gb.train(table, "cost", monotone_constraints={"note": 1})


@pytest.mark.parametrize("reads_prose", [True, False])
def test_a_saved_run_reopens_with_the_features_that_it_had(table, monkeypatch, reads_prose):
    data = gb.prepare(table[["note", "x", "cost"]], gb.Roles("cost"), gb.Split())
    with monkeypatch.context() as patch:
        for name in () if reads_prose else ("is_prose", "reads_as_prose"):  # as in format 1
            patch.setattr(prose, name, lambda *_: False)
        run = gb.Run(data, gb.choose_settings(data, n_estimators=5))
        list(run)
    monkeypatch.setattr(text_module, "MOST_NAMED", 0)
    reopened = reopen(data, run.model(), tuple(run.schedule))
    assert (reopened.model().schema.columns[0].kind == "text") == reads_prose
    np.testing.assert_array_equal(reopened.model().predict(table), run.model().predict(table))


def test_continuing_on_the_same_rows_leaks_no_target(table):
    rows = table[["note", "liked"]]
    whole = gb.train(rows, "liked", n_estimators=20, subsample=1)
    continued = gb.train(rows, start=gb.train(rows, "liked", n_estimators=10, subsample=1), n_estimators=10)
    assert continued.history.train_loss[-1] == pytest.approx(whole.history.train_loss[-1], rel=0.02)


@pytest.mark.parametrize(
    ("kind", "parameter", "learned"),
    [
        ("word", 3, []),
        ("word", "two words", []),
        ("length", "x", []),
        ("word score", ["a"], [1]),
        ("word score", {"terms": ["a", "a"], "class": ""}, [1, 2]),
        ("word score", {"terms": ["a", "b"], "class": ""}, [1]),
        ("word score", {"terms": ["a", None], "class": ""}, [1, 2]),
        ("word score", {"terms": ["a"], "class": ""}, [np.nan]),
        ("word score", {"terms": ["a"]}, [1]),
        ("value", 0, []),
    ],
)
def test_a_damaged_feature_is_refused(kind, parameter, learned):
    column = Column("note", "text")
    assert isinstance(load_features([[0, "word", "a"]], np.zeros(0), [column])[0], ContainsWord)
    with pytest.raises(ValueError, match="does not suit"):
        load_features([[0, "word", "a"]], np.zeros(0), [replace(column, kind="number")])
    with pytest.raises(ValueError, match=r"wrong|no parameter|does not suit"):
        load_features([[0, kind, parameter]], np.array(learned, float), [column])
