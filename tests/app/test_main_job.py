"""The main job from end to end. `start.py lowest` runs it on a wheel, at the lowest versions."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost_app.panels.export_model import ExportDialog
from glassboost_app.panels.save_model import SaveModelDialog
from glassboost_app.plots.chart import Chart

RISKS = {"Zürich": 3, "Genève": -3, "São Paulo": 3, "Malmö": -3, "Bern": 0}


def test_open_train_explain_save_score_and_export(user, write, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"town": random.choice(list(RISKS), 800), "age": random.integers(18, 80, 800)})
    risk = rows.town.map(RISKS) + (45 - rows.age) / 20 + random.logistic(size=800)
    user.open(write(rows.assign(left=np.where(risk > 0, "yes", "no"))), "left")
    assert set(user.project.setup.plan.table.frame.town) == set(RISKS)
    assert user.train().rounds > 1

    for title in ("Evaluate", "Explain"):
        charts = [each for each in user.go_to(title).findChildren(Chart) if each.isVisible()]
        user.wait(lambda charts=charts: charts and all(each.has_picture for each in charts))

    user.click(user.bar.save)
    user.click(user.dialog(SaveModelDialog).save)
    user.give_file(tmp_path / "churn.gbm")
    model = gb.load(tmp_path / "churn.gbm")
    shap = model.shap(rows)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, model.predict_raw(rows), atol=1e-9)

    page = user.go_to("Predict")
    user.click(page.choose)
    user.give_file(write(rows, "new.csv"))
    user.wait(lambda: page.scoring.is_current)
    user.click(page.save)
    user.give_file(tmp_path / "scored.csv")
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert_array_equal(scored.town, rows.town)
    assert_allclose(scored.probability_yes, model.predict_proba(rows)[:, 1])
    by_town = scored.groupby("town").probability_yes.mean()
    assert min(by_town[["Zürich", "São Paulo"]]) > 0.8 and max(by_town[["Genève", "Malmö"]]) < 0.2

    user.press("Ctrl+Shift+E")
    user.click(user.dialog(ExportDialog).save)
    user.give_file(tmp_path / "churn.sql")
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("customers", database, index=False)
        found = pd.read_sql((tmp_path / "churn.sql").read_text("utf-8"), database)
    assert_allclose(found.probability_yes, scored.probability_yes)
