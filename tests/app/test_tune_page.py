import pytest
from PySide6.QtCore import QPoint

import glassboost as gb
from glassboost_app import text
from glassboost_app.widgets.question import QuestionDialog


@pytest.fixture
def page(user, table):
    user.open(table, "left")
    return user.go_to("Tune")


def tune(user, view, trials):
    user.choose(view.unit, "trials")
    user.type(view.amount, str(trials))
    user.click(view.go)
    user.settle()
    return view.state.result


def cross_validate(user, page):
    user.open_tab(page.tabs, "Cross-validation")
    user.type(page.folds.folds, "3")
    user.click(page.folds.go)
    user.settle()
    return page.folds.state.result


def tick(user, box):
    user.click(box, QPoint(8, box.height() // 2))


def test_adopting_trains_a_run_with_the_trials_score(user, page):
    view = page.search
    assert "Press Tune" in view.chart.message.text() and not view.adopt.isEnabled()
    user.go_to("Train")
    user.set(max_depth=1)
    user.go_to("Tune")
    assert not view.boxes["max_depth"].isChecked() and view.boxes["max_leaves"].isHidden()
    tick(user, view.boxes["gamma"])
    user.choose(view.judge, "the validation rows")
    tuning = tune(user, view, 12)
    assert view.optimism.isVisible() and view.optimism.text() == tuning.optimism_note
    assert view.grid.rows == len(view.chart.table()) == 12
    assert not {"max_depth", "gamma"} & tuning.space.keys()
    assert view.grid.words(0, 1) == text.number(tuning.best.score, 5)

    user.go_to("Train")
    user.set(reg_alpha=5)  # typed since, so adopting must take it away
    for row in (0, 1):
        user.go_to("Tune")
        user.click_cell(view.table, row, 0)
        trial = tuning.ranking[row]
        assert view.adopt.text() == ("Adopt the best", f"Adopt trial {trial.number}")[row]
        user.click(view.adopt)
        user.settle()
        assert user.window.pages["Train"].isVisible()
        assert user.run.model.history.validation_loss[trial.rounds] == trial.score
    user.go_to("Tune")
    assert view.boxes["reg_lambda"].isChecked()
    user.click(view.chart.canvas.viewport(), view.chart.to_pixels(1, tuning.trials[0].score).toPoint())
    assert view.chart.selected.number == 1


def test_stop_keeps_the_trials_so_far(user, page):
    view = page.search
    user.choose(view.unit, "minutes")
    user.click(view.go)
    user.wait(lambda: view.grid.rows > 3)
    assert view.chart.has_picture and view.go.text().strip() == "Stop" and not view.amount.isEnabled()
    user.click(view.go)
    user.settle()
    assert view.grid.rows == len(view.state.result.trials) > 3 and view.adopt.isEnabled()
    user.click(view.go)  # closing the window must end this one


def test_cross_validation_shows_the_engines_numbers(user, page):
    cross_validate(user, page)
    expected, view = gb.cross_validate(user.project.setup.plan.dataset(), folds=3), page.folds
    auc = view.grid.headings.index("AUC")
    assert view.grid.words(0, auc) == text.number(expected.scores["auc"].mean())
    assert view.grid.words(4, auc) == text.number(expected.scores["auc"][3])
    assert view.chart.table()["validation_high"].tolist() == expected.band()["high"].tolist()
    assert not view.chart.grab().isNull() and view.chart.best_round == expected.rounds


def test_the_last_of_fixed_rounds_is_not_called_the_best(user, page):
    user.project.setup.give_all({"n_estimators": 30, "learning_rate": 1, "early_stopping_rounds": None})
    assert cross_validate(user, page).rounds == page.folds.chart.round == 30
    assert page.folds.chart.best_round is None


def test_opening_a_project_asks_before_it_ends_a_tuning(user, page, tmp_path):
    user.press("Ctrl+S")
    user.give_file(path := tmp_path / "churn.gbp")
    user.click(page.search.go)
    for answer in ("Stay", "Leave"):
        user.project.open(path)
        user.click(user.dialog(QuestionDialog).buttons[answer])
        assert page.search.state.is_working == (answer == "Stay")


def test_results_come_back_with_the_project(user, page, launch, tmp_path):
    tuning, folds = tune(user, page.search, 4), cross_validate(user, page)
    user.press("Ctrl+S")
    user.give_file(tmp_path / "churn.gbp")
    other = launch()
    other.drop(tmp_path / "churn.gbp")
    again = other.go_to("Tune")
    assert again.search.state.result.trials == tuning.trials and again.search.outdated.isHidden()
    assert again.folds.state.result.scores.equals(folds.scores)
    other.open_tab(again.tabs, "Tuning")
    other.click(again.search.adopt)
    other.settle()
    assert tuning.folds == 5 and other.run.model.settings == gb.choose_settings(
        tuning.dataset, **tuning.best_settings
    )


def test_it_says_what_stands_in_the_way(user, page):
    view = page.search
    tune(user, view, 2)
    user.choose(user.go_to("Train").target.target, "spend")
    user.go_to("Tune")
    assert "left in customers.csv" in view.outdated.text() and view.outdated.isVisible()
    assert not view.adopt.isEnabled()
    for box in view.boxes.values():
        if box.isVisible():
            tick(user, box)
    user.click(view.go)
    assert "Tick at least one" in user.message

    user.project.setup.set_role("group", "plan")
    user.settle()
    assert cross_validate(user, page) is None and "different groups" in user.message
