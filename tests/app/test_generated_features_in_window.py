"""A run with generated features in the window."""

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost_app.widgets import paint


@pytest.fixture
def loans(user, write):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 3, (1500, 3)).round(3), columns=["debt", "income", "age"])
    user.open(write(frame.assign(y=np.sin(7 * frame.debt / frame.income))), "y")
    user.set(n_estimators=10)
    return frame


def test_the_inspector_names_a_ratio_and_the_setting_turns_it_off(user, loans):
    field = user.window.pages["Train"].settings.fields["generated_features"]
    assert field.isVisible() and field.box.placeholderText() == "20"
    user.train()
    rivals = user.go_to("Trees").inspector.rivals
    assert rivals.table().split.str.match("debt ÷ income|income ÷ debt").any()
    assert rivals.caption.text().startswith("Each feature's")
    user.go_to("Train")
    user.set(generated_features=0)
    user.train()
    assert len(user.go_to("Trees").inspector.rivals.table()) == 3


def test_a_long_name_keeps_its_signs(themed_app):
    metrics, name = paint.font_and_metrics(12, False)[1], "(Monthly income − Monthly debt) ÷ age"
    whole = metrics.horizontalAdvance(name)
    assert paint.elided(name, metrics, paint.MIDDLE, whole + 1) == name
    for share in (0.9, 0.6, 0.2):
        short = paint.elided(name, metrics, paint.MIDDLE, share * whole)
        assert "…" in short and metrics.horizontalAdvance(short) <= share * whole + 1
        assert share < 0.5 or (" − " in short and short.endswith(" ÷ age"))


def test_one_click_keeps_a_feature_as_a_formula_and_undo_takes_it_back(user, loans, tmp_path):
    model, page = user.train().model, user.window.pages["Train"]
    name = gb.generated_features(model).index[0]
    assert name in ("debt ÷ income", "income ÷ debt") and page.about_tabs.text().startswith(name)
    user.open_tab(page.tabs, page.tabs.tabText(1))
    user.click_cell(page.features.table, 0, 2)
    user.settle()
    top, bottom = name.split(" ÷ ")
    assert np.allclose(user.project.setup.shaped.frame[name], loans[top] / loans[bottom])
    user.click_cell(page.features.table, 0, 2)
    assert user.project.page == "Data" and len(user.project.setup.plan.formulas) == 1
    user.press("Ctrl+Z")
    assert not user.project.setup.plan.formulas
    assert user.go_to("Train").features.table.grid.words(0, 2) == "Keep"
    user.click_cell(page.features.table, 0, 2)
    assert name in user.train().model.formulas and page.charts.isVisible()
    user.choose(user.bar.run, "Run 1")
    assert f"|{name}|{top} / {bottom}|" in user.export_report(tmp_path / "report.html").words
