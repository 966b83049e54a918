import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

import glassboost as gb
from glassboost.losses import LOSSES
from glassboost.project.plan import TASK_ROLES
from glassboost.settings import SETTINGS
from glassboost_app.panels.save_model import SaveModelDialog
from glassboost_app.panels.target import TASKS
from glassboost_app.state.run import Status

ENDLESS = {"n_estimators": 1_000_000, "early_stopping_rounds": "none"}


def pictures(page):
    return [chart.body.grab().toImage() for chart in page.charts.charts]


def start_slowly(user, table):
    page = user.open(table, "left")
    user.set(**ENDLESS)
    user.choose(user.bar.speed, "20 a second")
    user.click(user.bar.train)
    user.wait(lambda: all(chart.has_picture for chart in page.charts.charts))
    return page


def test_a_sample_trains_from_the_start_page(user):
    user.click(user.window.start_page.samples[0])
    user.settle()
    run = user.train()
    page = user.window.pages["Train"]
    assert run.status is Status.FINISHED
    assert all(chart.has_picture for chart in page.charts.charts)
    assert user.bar.slider.value() == page.loss.best_round == np.argmin(run.model.history.validation_loss)
    assert float(user.bar.score.text()) > 0.7


def test_all_four_plots_change_during_training(user, table):
    page = start_slowly(user, table)
    first, before = page.loss.round, pictures(page)
    user.wait(lambda: all(old != new for old, new in zip(before, pictures(page), strict=True)))
    assert user.run.status is Status.RUNNING and page.loss.round > first


def test_the_slider_moves_the_tree_and_shap_together(user, table):
    page = user.open(table, "left")
    user.set(n_estimators=40, early_stopping_rounds="none")
    run, slider = user.train(), user.bar.slider
    seen = set()
    for share in (0.9, 0.7, 0.1, 0.5):
        user.click(slider, QPoint(round(slider.width() * share), slider.height() // 2))
        user.settle()
        round_ = slider.value()
        seen.add(round_)
        assert (page.tree.title.text(), page.shap.title.text()) == (
            f"Tree {round_}",
            f"SHAP at round {round_}",
        )
        assert [node.value for node in page.tree.view.tree.nodes] == [
            node.value for node in run.model.tree(round_).nodes
        ]
        shap = run.model.shap(run.run.dataset.validation.features, rounds=round_)
        np.testing.assert_allclose(page.shap.values, shap.values, atol=1e-6)
        assert page.gains.totals.sum() == pytest.approx(run.model.up_to(round_).split_gains().sum())
        assert page.loss.round == round_
    assert len(seen) == 4


def test_arrow_keys_and_a_click_on_the_loss_choose_the_round(user, table):
    page = user.open(table, "left")
    user.set(n_estimators=20, early_stopping_rounds="none")
    user.train()
    user.click(page.loss.canvas.viewport(), QPoint(round(page.loss.to_pixels(7).x()), 50))
    assert user.bar.slider.value() == 7
    page.tree.view.setFocus()
    for keys in ("Right", "Right", "Left"):
        user.press(keys)
    assert user.bar.slider.value() == 8


def test_pause_step_and_resume(user, table):
    start_slowly(user, table)
    user.click(user.bar.pause)
    user.settle()
    paused_at = user.run.rounds
    for _ in range(3):
        user.click(user.bar.step)
    user.settle()
    assert user.run.rounds == user.bar.slider.value() == paused_at + 3
    user.click(user.bar.pause)
    user.wait(lambda: user.run.rounds > paused_at + 4)


def test_stepping_gives_the_model_that_training_gives(user, table, customers):
    user.open(table, "left")
    user.set(n_estimators=3, early_stopping_rounds="none")
    trained = user.train()
    for _ in range(3):
        user.click(user.bar.step)
    user.settle()
    assert user.run is not trained
    assert np.array_equal(user.run.model.predict_raw(customers), trained.model.predict_raw(customers))


def test_stop_leaves_a_model_that_saves_and_predicts(user, table, customers, tmp_path):
    start_slowly(user, table)
    user.wait(lambda: user.run.rounds > 3)
    user.click(user.bar.stop)
    user.settle()
    run = user.run
    assert run.status is Status.STOPPED
    user.click(user.bar.slider, QPoint(1, 5))
    user.click(user.bar.save)
    dialog = user.dialog(SaveModelDialog)
    assert dialog.rounds.checkedButton().text().startswith(f"Round {run.best_round}: the best")
    user.click(dialog.save)
    user.give_file(tmp_path / "stopped")
    saved = gb.load(tmp_path / "stopped.gbm")
    assert np.array_equal(
        saved.predict_raw(customers), run.model.predict_raw(customers, rounds=run.best_round)
    )


def test_a_saved_model_opens_and_is_explained_once_a_table_is_open(user, table, customers, tmp_path):
    model = gb.train(customers, "left", n_estimators=5, early_stopping_rounds=None)
    model.save(tmp_path / "model.gbm")
    user.press("Ctrl+Shift+O")
    user.give_file(tmp_path / "model.gbm")
    page = user.window.pages["Train"]
    assert [chart.has_picture for chart in page.charts.charts] == [True, True, True, False]
    assert page.tree.title.text() == "Tree 5"
    user.drop(table)
    assert page.shap.has_picture


def test_a_bad_setting_gets_a_message_and_the_run_stays(user, table):
    page = user.open(table, "left")
    run = user.train()
    user.set(learning_rate="fast")
    assert "learning_rate must be a number" in user.message
    assert user.train() is run and user.project.runs.all == [run] and page.loss.has_picture
    user.click(page.settings.fields["learning_rate"].reset)
    assert user.train() is not run and not user.message


def test_a_run_that_fails_gives_way_to_the_one_before(user, table):
    page = user.open(table, "plan")
    run = user.train()
    user.choose(page.target.task, TASKS["regression"])
    assert user.train() is run
    assert user.message and "unexpected" not in user.message and page.loss.has_picture


def test_the_form_has_every_setting_and_shows_the_chosen_values(user, table):
    page = user.open(table, "left")
    user.set(max_depth=2, reg_lambda="0,5", max_bin=16)
    assert set(page.settings.fields) == set(SETTINGS)
    settings = user.train().model.settings
    assert (settings.max_depth, settings.reg_lambda, settings.max_bin) == (2, 0.5, 16)
    shown = page.settings.fields["learning_rate"].box.placeholderText()
    assert float(shown) == pytest.approx(settings.learning_rate, rel=0.01)
    QTest.keyClick(page.settings.fields["max_depth"].slider, Qt.Key.Key_Right)
    assert page.settings.fields["max_depth"].box.text() == "3"


def test_a_preset_a_constraint_and_class_weights_reach_the_run(user, table):
    form = user.open(table, "left").settings
    user.set(n_estimators=5)
    user.choose(form.fields["preset"].choice, "LightGBM")
    user.choose(form.fields["bundle_columns"].choice, "Off")
    monotone, weights = form.fields["monotone_constraints"], form.fields["class_weight"]
    user.choose(monotone.choice, "By column")
    user.choose(monotone.key, "spend")
    user.choose(monotone.value, "only rises")
    user.choose(weights.choice, "By class")
    user.choose(weights.key, "yes")
    user.type(weights.weight, "3")
    settings = user.train().model.settings
    assert form.fields["grow_policy"].choice.currentText() == "Leaf-wise" and not settings.bundle_columns
    assert (settings.monotone_constraints, settings.class_weight) == ({"spend": 1}, {"yes": 3})


def test_interaction_constraints_reach_the_run_and_rest_while_a_column_is_left_out(user, table):
    form = user.open(table, "left").settings
    user.set(n_estimators=5, subsample=1)
    field = form.fields["interaction_constraints"]
    user.choose(field.choice, "None (additive)")
    assert user.train().model.settings.interaction_constraints == "no_interactions"
    user.choose(field.choice, "In groups")
    for name in ("spend", "age"):
        user.choose(field.key, name)
        user.choose(field.group, "group 1")
    assert field.entries.text() == "Group 1: spend, age. Every other column stands alone."
    assert user.train().model.settings.interaction_constraints == [["spend", "age"]]
    setup = user.project.setup
    plan = setup.plan
    setup.use(plan.with_role("ignored", "age"))
    assert setup.given["interaction_constraints"] == [["spend"]]
    setup.use(plan)
    assert setup.given["interaction_constraints"] == [["spend", "age"]]


def test_unticked_and_id_columns_are_in_no_tree(user, table):
    page = user.open(table, "left")
    user.click_cell(page.columns.list, 1, 0)
    model = user.train().model
    used = {
        node.column for at in range(model.rounds) for node in model.tree(at + 1).nodes if not node.is_leaf
    }
    assert used == {"spend", "plan"}


def test_the_class_chooses_the_tree_and_the_shap_values(user, table):
    page = user.open(table, "plan")
    run = user.train()
    user.choose(user.bar.output, "plus")
    user.settle()
    shap = run.model.shap(run.run.dataset.validation.features, rounds=page.loss.round)
    np.testing.assert_allclose(page.shap.values, shap.values[..., 2], atol=1e-6)
    assert "of plus" in page.tree.caption.text()


def test_every_loss_trains_from_the_form(user, write, customers):
    random = np.random.default_rng(1)
    customers["amount"] = 1 + customers.age // 20 + random.integers(0, 2, len(customers))
    customers["exposure"] = random.uniform(0.5, 2, len(customers))
    customers["group"] = random.integers(0, 80, len(customers))
    customers["event"] = random.integers(0, 2, len(customers))
    customers["share"] = customers.amount / 10
    page = user.open(write(customers), "left")
    user.set(n_estimators=3)
    for name, loss in LOSSES.items():
        targets = {"log_loss": "left", "softmax": "plan", "cross_entropy": "share"}
        user.choose(page.target.target, targets.get(name, "amount"))
        user.settle()
        user.choose(page.target.task, TASKS[loss.task])
        if loss.task in TASK_ROLES:
            user.choose(page.target.role, TASK_ROLES[loss.task][0])
        field = page.settings.fields["loss"]
        user.choose(field.choice, field.options[name])
        run = user.train()
        assert not user.message and run.model.settings.loss == name
        assert all(chart.has_picture for chart in page.charts.charts), name


def test_zooming_the_tree_brings_cards_and_a_click_selects_a_node(user, table):
    page = user.open(table, "spend")
    user.set(max_depth=9, min_child_weight=0, n_estimators=1)
    user.train()
    view = page.tree.view

    def deepest_card():
        return max(view.tree.nodes[index].depth for index, mark in view.marks.items() if mark.height() > 30)

    fitted = deepest_card()
    user.click(view, view.marks[1].center().toPoint())
    assert user.project.selection.node == view.selected == 1
    assert view.tree.nodes[1].condition in page.tree.tip(view.marks[1].center())
    QTest.keyClicks(view, "+++++")
    assert deepest_card() > fitted and view.rect().contains(view.marks[1].center().toPoint())
    user.click(page.tree.fit_button)
    assert deepest_card() == fitted


def test_a_column_name_stays_text(user, write, customers):
    page = user.open(write(customers.rename(columns={"age": "<b>x</b>"})), "left")
    user.train()
    assert "<b>x</b>" in page.shap.names and "<b>x</b>" in page.gains.names
    assert "&lt;b&gt;x&lt;/b&gt;" in page.columns.list.model().index(1, 0).data(Qt.ItemDataRole.ToolTipRole)
    row = page.gains.band(list(page.gains.names).index("<b>x</b>"), 0, 20)
    assert page.gains.tip(QPointF(row.center()))[0] == "<b>x</b>"


def test_a_run_that_does_not_carry_over_says_so_and_offers_the_way_out(user, write, tmp_path):
    random = np.random.default_rng(0)
    week, price = np.arange(2000) // 50, random.normal(size=2000)
    rush = (week >= 26) & (week < 28)  # the last training weeks, which every later one is taken for
    sales = 8 * rush - price + random.normal(size=2000) / 3
    page = user.open(write(pd.DataFrame({"week": week, "price": price, "sales": sales})), "sales")
    user.project.setup.assign("time", "week")
    first = user.train()
    assert page.stall.isVisible() and "'week'" in page.stall.label.text()
    user.click(page.stall.remedy)
    user.settle()
    assert not page.stall.isVisible() and user.run.plan.role_of("week") == "time only"
    assert [column.name for column in user.run.model.schema.columns] == ["price"]
    np.testing.assert_array_equal(user.run.plan.split_assignment(), first.plan.split_assignment())
    user.project.document.save(tmp_path / "shop.gbp")
    user.settle()
    assert gb.load_project(tmp_path / "shop.gbp").plan.role_of("week") == "time only"
    user.click_cell(page.columns.list, [line.name for line in user.project.setup.columns()].index("week"), 0)
    assert user.project.setup.plan.role_of("week") == "time"


def test_a_model_from_a_script_shows_its_validation_loss(user, customers, tmp_path):
    model = gb.train(customers[:700], "left", validation=customers[700:], n_estimators=5)
    model.save(tmp_path / "model.gbm")
    user.drop(tmp_path / "model.gbm")
    assert user.bar.score_name.text() == f"{model.loss.label}, validation"
    loss = model.history.validation_loss[user.project.selection.round]
    assert float(user.bar.score.text()) == pytest.approx(loss, rel=1e-3)
