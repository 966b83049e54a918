from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost.data.provenance import table_hash
from glassboost.data.read_options import ReadOptions
from glassboost.evaluation.origin import read_for


@pytest.fixture(scope="module")
def frame(table_for):
    return table_for("log_loss", 400)[0]


def trained(data, **settings):
    return gb.train(data, n_estimators=2, **settings)


@pytest.mark.parametrize("roles", [{}, {"time": "when"}, {"group": "town"}, {"ignored": ("age",)}])
def test_a_saved_model_finds_its_split_in_the_training_table(frame, roles, tmp_path):
    frame = frame.assign(y=frame.y.mask(frame.index % 50 == 0))
    data = gb.prepare(frame, gb.Roles("y", **roles), gb.Split(0.25, 0.15, 3), drop_missing_target=True)
    trained(data).save(tmp_path / "m.gbm")
    found = gb.split_rows(gb.load(tmp_path / "m.gbm"), frame.drop(columns=list(roles.get("ignored", ()))))
    assert {name: rows.is_held_out for name, rows in found.items()} == {
        "test": 1,
        "validation": 1,
        "train": 0,
    }
    for name, part in data.subsets.items():
        assert_array_equal(found[name].part.rows, part.rows)


def test_a_split_made_before_the_loss_was_known_is_found(frame):
    frame = frame.assign(y=frame.age % 3)
    data = gb.prepare(frame, gb.Roles("y"), gb.Split())
    found = gb.split_rows(trained(data, loss="softmax"), frame)
    assert_array_equal(found["validation"].part.rows, data.validation.rows)


def test_more_columns_or_another_letter_case_do_not_hide_the_training_table(frame):
    data = gb.prepare(frame, gb.Roles("y", time="when", ignored=("when",)), gb.Split())
    table = frame.rename(columns=str.upper).assign(prediction=0.5, notes=[[]] * len(frame))
    assert_array_equal(gb.split_rows(trained(data), table)["validation"].part.rows, data.validation.rows)


def test_any_other_table_is_never_called_held_out(frame):
    model, edited = trained(gb.prepare(frame, gb.Roles("y"), gb.Split())), frame.copy()
    edited.loc[399, "size"] += 1e-9
    for table in (edited, frame[::-1], frame[:-1], pd.concat([frame, frame[:1]])):
        (rows,) = gb.split_rows(model, table).values()
        assert (rows.name, rows.is_held_out, len(rows.part)) == ("other", False, len(table))
        assert "not the training table" in rows.note


def test_a_model_that_may_have_seen_the_held_out_rows_says_so(frame):
    data = gb.prepare(frame, gb.Roles("y"), gb.Split(0.2, 0.2))
    on_all = trained(frame, target="y")
    estimator = gb.GlassboostClassifier(n_estimators=2).fit(frame.drop(columns="y"), frame.y.rename("y"))
    models = {
        "learned from these": on_all,
        "cannot be rebuilt": trained(replace(data, train=data.test, test=data.train)),
        "earlier model": trained(data, start=on_all),
        "no record": replace(estimator.model_, task=on_all.task),
    }
    for words, model in models.items():
        found = list(gb.split_rows(model, frame).values())
        assert words in found[0].note and not any(rows.is_held_out for rows in found)
    with pytest.warns(UserWarning, match="learned from this table"):
        gb.evaluate(on_all, frame)


def test_second_tables_are_known_and_held_out_only_if_training_lacks_their_rows(frame):
    first, second, overlapping = frame[:300], frame[300:], frame[250:]
    roles = gb.Roles("y", ignored=("age",))
    model = trained(gb.prepare(first, roles, gb.Split(), validation=second, test=overlapping))
    found = gb.split_rows(model, overlapping, second, first)
    assert [len(rows.part) for rows in found.values()] == [150, 100, 300]
    assert (
        found["validation"].is_held_out and not found["test"].is_held_out and "50 rows" in found["test"].note
    )
    twice = trained(gb.prepare(first, gb.Roles("y"), validation=second, test=second))
    assert not gb.split_rows(twice, second)["test"].is_held_out


def test_the_hash_follows_values_and_not_their_storage(frame):
    same = frame[frame.columns[::-1]].astype({"age": "int8", "town": "category", "when": "datetime64[s]"})
    assert table_hash(same.assign(gappy=same.gappy.fillna(-np.nan))) == table_hash(frame)
    others = [
        frame.rename(columns={"age": "years"}),
        frame.replace("town 1", "town one"),
        frame.fillna({"gappy": 0}),
    ]
    assert len({table_hash(each) for each in (frame, *others)}) == 4
    known = pd.DataFrame({"a": [1.5, np.nan, -0.0], "b": ["x", None, "y"]})
    assert table_hash(known)[:16] == "cf9453b97f44a9bc"  # saved models rely on it


def test_the_training_file_is_read_as_it_was_and_another_file_is_not(frame, tmp_path):
    frame.to_csv(tmp_path / "old.csv", index=False)
    frame[::-1].to_csv(tmp_path / "new.csv", index=False)
    table = gb.read_table(tmp_path / "old.csv", last_row=301, kinds={"age": "category"})
    model = trained(gb.prepare(table, gb.Roles("y"), gb.Split()))
    assert model.recipe["file"] == "old.csv"
    old, new = (read_for(model, tmp_path / name, ReadOptions()).frame for name in ("old.csv", "new.csv"))
    assert list(gb.split_rows(model, old)) == ["validation", "train"] and len(new) == 400
