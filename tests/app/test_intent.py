"""What the user has set is kept, means the same, and goes only where it belongs."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost_app.panels.import_dialog import ImportDialog
from glassboost_app.panels.target import TASKS

MONOTONE = "monotone_constraints"


@pytest.fixture
def page(user, table):
    page = user.open(table, "left")
    user.set(n_estimators=8)
    return page


@pytest.fixture
def setup(user, page):
    return user.project.setup


@pytest.fixture
def flats():
    random = np.random.default_rng(4)
    return pd.DataFrame({"area": random.uniform(20, 90, 200), "age": random.integers(0, 90, 200)}).assign(
        rent=lambda rows: 10 * rows.area,
        left=random.choice(["yes", "no"], 200),
        floor=random.integers(0, 5, 200),
    )


def pick(user, choice, label):
    user.choose(choice, label)
    user.settle()


def constrain(user, page, column, direction):
    field = page.settings.fields[MONOTONE]
    user.choose(field.choice, "By column")
    user.choose(field.key, column)
    user.choose(field.value, direction)
    return field


def decision(run):
    return run.model.cutoff, run.model.costs


def adopt_a_tuning(user):
    view = user.go_to("Tune").search
    user.choose(view.unit, "trials")
    user.type(view.amount, "2")
    user.click(view.go)
    user.settle()
    user.click(view.adopt)
    user.settle()
    return user.project.setup.given


def reopened(user, launch, path):
    user.project.document.save(path)
    user.settle()
    later = launch()
    later.drop(path)
    return later


def test_new_runs_and_forks_keep_the_costs_and_the_cutoff(user, page, launch, tmp_path):
    plain = user.train()
    user.train()
    evaluate = user.go_to("Evaluate")
    user.open_tab(evaluate.tabs, "Cut-off")
    user.type(evaluate.cutoff.miss, "5")
    user.type(evaluate.cutoff.box, "0,3")
    user.choose(user.bar.run, plain.name)  # looking at a run is no reason to take its cut-off
    assert decision(user.train()) == (0.3, (1, 5))
    assert (evaluate.cutoff.box.text(), evaluate.cutoff.miss.text()) == ("0.3", "5")
    for parent in (user.run, plain):
        user.project.runs.fork(parent, 3, {"max_depth": 2})
        user.settle()
        assert user.run is not parent and decision(user.run) == decision(parent)
    assert decision(plain) == (0.5, None)
    assert decision(reopened(user, launch, tmp_path / "work.gbp").train()) == (0.3, (1, 5))
    plain.set_cutoff(0.5, (2, 1))
    assert decision(user.train()) == (0.5, (2, 1))


def test_the_cutoff_makes_the_same_decisions_for_the_other_positive_class(user, page, customers):
    first = user.train()
    first.set_cutoff(0.3, (1, 5))
    pick(user, page.target.positive, "no")
    assert decision(user.train()) == (0.7, (5, 1))
    assert (user.run.model.predict(customers) == first.model.predict(customers)).all()


def test_the_cutoff_goes_to_no_other_target_or_table(user, page, write, customers, flats):
    user.train().set_cutoff(0.3, (1, 5))
    user.drop(write(customers.assign(old=np.where(customers.age > 50, "yes", "no")), "wider.csv"))
    assert decision(user.train()) == (0.3, (1, 5))
    pick(user, page.target.target, "old")
    assert decision(user.train()) == (0.5, None)
    user.open(write(flats, "flats.csv"), "left")
    assert decision(user.train()) == (0.5, None)


def test_a_constraint_keeps_its_meaning_for_either_positive_class(user, page, customers):
    field = constrain(user, page, "spend", "only rises")
    assert field.entries.text() == "More spend never lowers the chance that left is “yes”."
    rows = customers.iloc[[0] * 40].assign(spend=np.linspace(0, 200, 40))
    for positive, words in [("yes", "never lowers"), ("no", "never raises"), ("no", "never raises")]:
        pick(user, page.target.positive, positive)
        assert field.entries.text() == f"More spend {words} the chance that left is “{positive}”."
        steps = np.diff(user.train().model.predict_proba(rows)[:, 1])  # of "yes"
        assert steps.min() >= 0 < steps.max()


def test_a_constraint_rests_while_its_column_is_left_out(user, page, setup):
    constrain(user, page, "spend", "only rises")
    user.click_cell(page.columns.list, 2, 0)
    constrain(user, page, "age", "only falls")
    assert user.train().model.settings.monotone_constraints == {"age": -1}
    pick(user, page.target.positive, "no")
    user.click_cell(page.columns.list, 2, 0)
    assert user.train().model.settings.monotone_constraints == {"spend": -1, "age": 1}


def test_a_look_at_another_target_or_task_loses_nothing(user, page, setup):
    pick(user, page.target.positive, "no")
    constrain(user, page, "age", "only rises")
    setup.give_all({"class_weight": {"yes": 3}, "eval_metric": "auc"})
    given = setup.given
    for choice, away, back in [
        (page.target.target, "spend", "left"),
        (page.target.task, TASKS["multiclass"], TASKS["binary"]),
    ]:
        pick(user, choice, away)
        assert "Monotone, Class weights, Metric" in user.message
        settings = user.train().model.settings
        assert not (user.message or settings.monotone_constraints or settings.class_weight)
        pick(user, choice, back)
        assert given.items() <= setup.given.items() and page.target.positive.currentText() == "no"


def test_the_setting_of_a_loss_or_of_goss_goes_with_it(user, page, setup):
    pick(user, page.target.target, "spend")
    fields = page.settings.fields
    pick(user, fields["loss"].choice, fields["loss"].options["quantile"])
    user.set(quantile=0.9)
    constrain(user, page, "age", "only rises")
    for leave in (
        lambda: user.choose(fields["loss"].choice, fields["loss"].options["huber"]),
        lambda: user.click(fields["loss"].reset),
    ):
        leave()
        assert "quantile" not in setup.given and setup.given[MONOTONE] == {"age": 1}
        assert user.train().model.settings.loss != "quantile" and not fields["quantile"].isVisible()
        pick(user, fields["loss"].choice, fields["loss"].options["quantile"])
        assert fields["quantile"].box.text() == "0.9"
    user.choose(fields["sampling"].choice, "GOSS")
    user.set(top_rate=0.3)
    user.choose(fields["sampling"].choice, "Uniform")
    assert "top_rate" not in setup.given


def test_an_event_goes_with_its_target_and_a_constraint_does_not_turn_into_one_on_the_risk(
    user, write, customers
):
    page = user.open(write(customers.assign(died=np.arange(1000) % 3 > 0)), "spend")
    setup = user.project.setup
    user.set(n_estimators=3)
    constrain(user, page, "age", "only rises")
    pick(user, page.target.task, TASKS["survival"])
    pick(user, page.target.role, "died")
    assert MONOTONE not in setup.given
    pick(user, page.target.target, "age")
    assert user.train().model.settings.loss == "squared_error"
    pick(user, page.target.target, "spend")
    assert (setup.loss, page.target.role.currentText()) == ("cox", "died")
    pick(user, page.target.task, TASKS["regression"])
    assert setup.given[MONOTONE] == {"age": 1} and setup.plan.column_with("event") is None


def test_a_column_that_was_left_out_stays_out_after_a_job_in_the_split(user, page, setup):
    user.click_cell(page.columns.list, 1, 0)
    split = user.go_to("Data").split
    pick(user, split.roles["time"], "age")
    assert setup.plan.role_of("age") == "time only"
    pick(user, split.roles["time"], "spend")
    pick(user, split.roles["group"], "customer")
    pick(user, split.roles["group"], "None")
    assert setup.plan.roles == {"left": "target", "customer": "ID", "age": "ignored", "spend": "time"}


def test_tuned_settings_stay_with_their_table_and_target(user, page, table, write, flats, launch, tmp_path):
    tuned = adopt_a_tuning(user)
    assert {"gamma", "learning_rate"} <= tuned.keys()
    user = reopened(user, launch, tmp_path / "work.gbp")
    setup, page = user.project.setup, user.go_to("Train")
    pick(user, page.target.target, "spend")
    assert setup.given == {"n_estimators": 8}
    pick(user, page.target.target, "left")
    assert setup.given == tuned
    user.open(write(flats, "flats.csv"), "left")
    assert setup.given == {}
    user.drop(table)
    assert (setup.plan.target, setup.given) == ("left", tuned)


def test_adopting_a_tuning_keeps_a_constraint_that_was_changed_since(user, page):
    constrain(user, page, "spend", "only rises")
    adopt_a_tuning(user)
    pick(user, page.target.positive, "no")
    constrain(user, page, "age", "only rises")
    user.click(user.go_to("Tune").search.adopt)
    user.settle()
    assert user.run.model.settings.monotone_constraints == {"spend": -1, "age": 1}


def test_a_table_with_more_columns_keeps_every_choice(user, page, setup, write, customers):
    pick(user, page.target.positive, "no")
    constrain(user, page, "spend", "only falls")
    user.click_cell(page.columns.list, 1, 0)
    setup.revise(validation=0.3, test=0.0)
    user.project.opener.read_again(column_missing={"plan": ("family",)}, kinds={"age": "category"})
    user.settle()
    given = setup.given
    user.drop(write(customers.assign(visits=np.arange(1000) % 7, country="UK"), "wider.csv"))
    plan = setup.plan
    assert plan.table.name == "wider.csv" and "Kept" in user.message and setup.given == given
    assert plan.roles == {"left": "target", "customer": "ID", "age": "ignored", "country": "ignored"}
    assert (plan.positive_class, plan.validation, plan.test) == ("no", 0.3, 0)
    assert set(plan.table.frame["plan"].dropna()) == {"basic", "plus"}
    assert setup.summary.columns["age"].kind == "category"

    user.drop(write(customers.drop(columns=["spend", "plan"]).assign(visits=np.arange(1000) % 7), "less.csv"))
    assert user.train().model.schema.names == ["visits"] and not user.message


def test_a_file_that_is_opened_again_keeps_its_options_and_its_second_file(user, write, customers):
    page = user.open(path := write(customers[:500]), "left", "Data")
    user.choose(page.split.subsets["test"], "From a second file…")
    user.give_file(write(customers[800:], "later.csv"))
    user.project.opener.read_again(first_row=102, last_row=401)
    user.settle()
    write(customers[:700])
    user.drop(path)
    assert page.split.bar.rows == {"train": 480, "validation": 120, "test": 200} and "end" in user.message
    user.drop(write(customers, "all.csv"))  # which holds the second file's rows
    assert (
        page.split.bar.rows == {"train": 700, "validation": 200, "test": 100} and "later.csv" in user.message
    )


@pytest.mark.parametrize("is_another_file", [True, False])
def test_choices_about_classes_are_not_applied_to_other_classes(
    user, page, setup, write, customers, is_another_file
):
    pick(user, page.target.positive, "no")
    constrain(user, page, "spend", "only falls")
    renamed = customers.assign(left=customers.left.map({"yes": "gone", "no": "stayed"}))
    if is_another_file:
        user.drop(write(renamed, "renamed.csv"))
    else:
        write(renamed)
        user.project.opener.read_again()
        user.settle()
    assert "Positive class, Monotone" in user.message and setup.given == {"n_estimators": 8}
    assert user.train().model.positive_class == "stayed"


def test_another_sheet_is_another_table(user, customers, flats, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        customers[:200].to_excel(book, sheet_name="Customers", index=False)
        flats.to_excel(book, sheet_name="Flats", index=False)
    user.open(path, "left")
    user.set(max_depth=2)
    user.project.opener.read_again(kinds={"plan": "category"})
    user.settle()
    user.click(user.go_to("Data").change)
    dialog = user.dialog(ImportDialog)
    user.settle()
    pick(user, dialog.editors["sheet"], "Flats")
    user.click(dialog.read)
    user.settle()
    setup = user.project.setup
    assert "rent" in setup.plan.table.columns and (setup.plan.target, setup.given) == (None, {})


def test_a_project_from_a_script_keeps_its_loss_and_its_constraints_by_position(user, table, tmp_path):
    plan = gb.Plan(gb.Table.read(table), {"spend": "target", "customer": "ID"})
    settings = {"loss": "huber", "quantile": 0.9, MONOTONE: [1, 0, 0]}
    gb.Project(plan, settings=settings).save(tmp_path / "scripted.gbp")
    user.drop(tmp_path / "scripted.gbp")
    assert user.project.setup.given == {"loss": "huber", MONOTONE: {"age": 1}}


def test_scrolling_over_a_class_weight_does_not_change_it(user, page, setup):
    field = page.settings.fields["class_weight"]
    user.choose(field.choice, "By class")
    at, keys = QPointF(5, 5), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, 120), *keys, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(field.weight, wheel)
    assert setup.given["class_weight"] == {}


def test_typing_the_default_that_is_shown_changes_nothing_and_gamma_changes_itself(user, table):
    page = user.open(table, "left")
    user.click(page.settings.more)
    user.settle()
    before, fields = user.project.setup.chosen, page.settings.fields
    assert fields["n_estimators"].box.placeholderText() == "auto"
    for name in ("max_depth", "learning_rate", "min_child_weight", "early_stopping_rounds", "n_estimators"):
        user.type(fields[name].box, fields[name].box.placeholderText())
    user.type(fields["gamma"].box, "0.001")
    user.settle()
    assert vars(user.project.setup.chosen) == vars(before) | {"gamma": 0.001}


def test_a_column_of_true_and_false_takes_a_constraint(user, write, customers):
    page = user.open(write(customers.assign(member=customers.age > 50)), "left")
    user.set(n_estimators=8)
    constrain(user, page, "member", "only falls")
    model, rows = user.train().model, customers[:200]
    assert (model.predict_raw(rows.assign(member=True)) <= model.predict_raw(rows.assign(member=False))).all()


def test_a_customers_rows_stay_together_until_the_user_says_otherwise(user, write, customers, tmp_path):
    monthly = pd.concat([customers[:200].assign(customer_id=range(200), month=month) for month in range(5)])
    page = user.open(write(monthly), "left", "Data")

    def parted():
        dataset = user.project.setup.plan.dataset()
        return set(dataset.train.rows % 200) & set(dataset.validation.rows % 200)

    assert "200 entities" in page.split.method.text() and not parted()
    user.click(page.split.same_entities, QPoint(8, 8))
    user.settle()
    assert parted() and page.split.same_entities.isVisible() and "entities" not in page.split.method.text()
    gb.Project(user.project.setup.plan).save(tmp_path / "p.gbp")
    assert gb.load_project(tmp_path / "p.gbp").plan.same_entities
