from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost.data import Formula, RowFilter
from glassboost.project.entries import Note, Place


@pytest.fixture
def shop(tmp_path):
    """A file with every kind of column, missing values and a row with no target."""
    random, rows = np.random.default_rng(0), 400
    spend = np.where(random.random(rows) < 0.1, np.nan, random.gamma(2, 30, rows).round(2))
    plan, town = random.choice(["basic", "plus", ""], rows), random.integers(0, 40, rows)
    risk = np.nan_to_num(spend) / 40 + (plan == "basic") + town % 3 - 3
    frame = pd.DataFrame(
        {
            "code": [f"C{number:04}" for number in range(rows)],
            "spend": spend,
            'it\'s "a" <b>plan</b>': plan,
            "town": [f"town {number}" for number in town],
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D"),
            "member": random.random(rows) < 0.5,
            "left": np.where(risk + random.logistic(size=rows) > 0, "yes", "no"),
        }
    )
    frame.loc[5, "left"] = None
    frame.to_csv(tmp_path / "shop.csv", index=False, sep=";", decimal=",")
    return tmp_path / "shop.csv"


@pytest.fixture
def plan(shop):
    return gb.Plan(gb.Table.read(shop), {"left": "target", "code": "ID"}, positive_class="no", seed=3)


@pytest.fixture
def shaped_plan(shop):
    """A plan with a formula target, a kept column, and steps that are switched off."""
    formulas = [
        Formula("year", "year(joined)"),
        Formula("half", "spend / 2", is_on=False),
        Formula('it\'s "near"\\', "town in ('town 1', 'town 2', 'town 4') or member"),
        Formula("lost", "[left] = 'yes' and coalesce(spend, 0) > 20"),
    ]
    where = [RowFilter("year < 2022"), RowFilter("spend > 50", is_on=False)]
    roles = {"lost": "target", "code": "ID", "joined": "ignored", "half": "ignored"}
    return gb.Plan(gb.Table.read(shop), roles, formulas=formulas, where=where, keep=("spend",))


@pytest.fixture
def shaped_project(shaped_plan):
    run = gb.Run(shaped_plan.dataset(), n_estimators=4, max_depth=2)
    run.advance(60)
    saved = gb.SavedRun.of(run, shaped_plan, "Run 1")
    return gb.Project(shaped_plan.with_steps(shaped_plan.formulas, "member"), [saved, saved])


@pytest.fixture
def project(plan):
    run = gb.Run(plan.dataset(), n_estimators=6, max_depth=2, subsample=0.7)
    run.advance(60)
    fork = run.fork(3, learning_rate=0.5)
    fork.advance(60)
    first, second = gb.SavedRun.of(run, plan, "Run 1"), gb.SavedRun.of(fork, plan, "Run 2")
    second = replace(second, model=second.model.with_cutoff(0.3, (1, 4)), origin=("Run 1", 3))
    return gb.Project(
        plan.with_role("time", "joined"),
        [first, second, gb.SavedRun("old.gbm", first.model.up_to(2))],
        {"max_depth": 3, "monotone_constraints": {"spend": 1}},
        {"cv": Note({"scores": np.array([0.5, np.inf])}, plan)},
        Place("Trees", 1, 4, 0, 1, 17, False, {"spend": "12"}, {"Explain": "One row"}),
    )
