"""Backward elimination finds the columns that matter, and its scores are honest."""

import json
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.tuning import Elimination, settings_without, split_warning


def table(rows=800, noise=5):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, noise))).add_prefix("noise")
    frame["debt"], frame["income"] = random.uniform(1, 3, (2, rows))
    frame["kind"] = random.choice(["a", "b"], rows)
    return frame.assign(
        y=3 * frame.debt / frame.income + 2 * (frame.kind == "a") + random.normal(size=rows) / 2
    )


def test_a_formula_stays_when_its_sources_go():
    frame, formulas = table(), {"ratio": "debt / income"}
    found = gb.eliminate_columns(frame, "y", formulas=formulas, n_jobs=2)
    assert set(found.chosen.columns) == {"ratio", "kind"} and (found.folds, found.rows) == (5, 800)
    assert found.table()["columns"].tolist() == list(range(9, 0, -1))
    assert Elimination.from_dict(json.loads(json.dumps(found.to_dict()))) == found
    small = gb.train(frame, "y", formulas=formulas, ignored=found.dropped(), n_estimators=2)
    assert small.schema.names == ["kind", "ratio"]
    for damage in ({"steps": [{}]}, {"rows": float("inf")}):
        with pytest.raises(gb.FileError, match="damaged"):
            Elimination.from_dict(found.to_dict() | damage)


def test_choosing_among_noise_does_not_flatter_the_score():
    frame = table(150, 200).filter(like="noise").assign(y=np.arange(150) % 2)
    found = gb.eliminate_columns(frame, "y", n_estimators=15, max_depth=2, folds=3, n_jobs=1)
    assert found.table()["columns"].tolist() == [200, 120, 72, 43, 34, 27, 21, *range(16, 0, -1)]
    assert found.table().score.mean() < 0.56


def test_the_test_rows_take_no_part():
    data = gb.prepare(table(300, 1), gb.Roles("y"), gb.Split(0.2, 0.3))
    other = replace(data, test=replace(data.test, target=data.test.target[::-1]))
    first, second = (gb.eliminate_columns(each, folds=1, n_estimators=10) for each in (data, other))
    assert first == second and first.rows < 0.3 * 210


def test_constraints_hold_at_every_step_and_required_columns_stay():
    frame = table(800, 1).query("kind == 'a'")[["noise0", "debt", "income", "y"]]
    free, held = (
        gb.eliminate_columns(frame, "y", folds=2, required=["noise0"], monotone_constraints=ways)
        for ways in (None, [0, -1, 1])
    )
    assert free.steps[-1].columns == ("noise0",) and free.best.score < 0.7 * frame.y.std()
    assert held.best.score > 0.95 * frame.y.std()  # both constraints go against the truth
    given = {"monotone_constraints": [0, -1, 1], "interaction_constraints": [[0, "debt"], [1]], "gamma": 1}
    assert settings_without(given, gb.prepare(frame, gb.Roles("y")), ["debt"]) == {
        "monotone_constraints": {"income": 1},
        "interaction_constraints": [["noise0"]],
        "gamma": 1,
    }


def test_it_can_be_stopped():
    stop = threading.Event()
    found = gb.eliminate_columns(
        table(300), "y", stop=stop, progress=lambda so_far: len(so_far.steps) == 2 and stop.set()
    )
    assert (len(found.steps), found.planned) == (2, 8)


@pytest.mark.parametrize("given", [{"preset": "best"}, {"preset": "random_forest"}, {"time": "noise0"}])
def test_bags_time_and_a_class_that_folds_lack(given):
    frame = table(300, 1).assign(y=lambda rows: np.where(rows.index == 7, "rare", rows.kind))
    assert "kind" in gb.eliminate_columns(frame, "y", folds=2, n_jobs=1, **given).steps[-1].columns


def test_a_warning_comes_just_where_fewer_columns_change_the_split():
    frame, split = table(400, 2), gb.Split(0.2, 0.2)
    frame.loc[:9, ["noise1", "debt", "income", "kind", "y"]] = frame.loc[10:19].iloc[:, 1:].to_numpy()
    data = gb.prepare(frame, gb.Roles("y"), split)
    for dropped, moves in ((["noise0"], True), (["noise1"], False)):
        smaller = gb.prepare(frame, gb.Roles("y", ignored=tuple(dropped)), split)
        assert bool(split_warning(data, dropped)) == (smaller.test.checksum != data.test.checksum) == moves


def test_a_category_of_many_levels_gets_no_credit_for_its_own_targets():
    random = np.random.default_rng(0)
    family = np.append(np.repeat(np.arange(60), 4), np.arange(60, 620))  # most rows are alone in theirs
    frame = pd.DataFrame({"family": pd.Categorical(family), "flag": random.integers(0, 2, 800)})
    frame["y"] = 1.6 * frame.flag + 1.5 * random.normal(size=620)[family] + random.normal(size=800) / 4
    found = gb.eliminate_columns(frame, "y", folds=3, same_entities=True, n_jobs=1)
    assert found.steps[-1].columns == ("flag",)
