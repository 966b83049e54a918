"""The manual's examples run. Those of the other guides run beside their own features' tests."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import lightgbm
import pandas as pd
import pytest
import xgboost

import glassboost as gb
from glassboost.teaching import read_lesson
from glassboost_app.cli import build_parser, main
from glassboost_resources.samples import SAMPLES

ROOT = Path(__file__).parents[2]
PAGES = {page.stem: page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
COMMANDS = sorted(
    {
        line
        for text in PAGES.values()
        for block in text.split("```")[1::2]
        for line in re.findall("(?m)^glassboost (.*)", block.replace("\\\n", ""))
    }
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("manual"), SAMPLES[0].path.parent
    churn = gb.read_table(samples / "churn.csv")[:1500].drop(columns="customer")
    churn.to_csv(folder / "churn.csv", index=False)
    for name in ("new.csv", "later.csv", "holdout.csv"):
        gb.read_table(samples / "churn.csv")[-200:].to_csv(folder / name, index=False)
    dataset = gb.prepare(gb.read_table(folder / "churn.csv"), gb.Roles("churned"), gb.Split(0.2, 0.1))
    gb.train(dataset, n_estimators=10).save(folder / "churn.gbm")
    gb.train(dataset, n_estimators=2).save(folder / "old.gbm")
    X, y = churn.select_dtypes("number"), churn["churned"] == "yes"
    xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(X, y).save_model(folder / "model.json")
    lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(X, y).booster_.save_model(
        folder / "model.txt"
    )
    gb.train(gb.read_table(samples / "penguins.csv"), "species", n_estimators=3).save(folder / "penguins.gbm")
    gb.read_table(samples / "rents.csv")[:600].to_csv(folder / "rents.csv", index=False)
    gb.train(gb.read_table(folder / "rents.csv"), "rent", n_estimators=10).save(folder / "rents.gbm")
    rents = gb.read_table(samples / "rents.csv")
    rents[:600].to_csv(folder / "rents.csv", index=False)
    rents[600:800].to_csv(folder / "later_rents.csv", index=False)
    gb.train(gb.prepare(rents[:600], gb.Roles("rent"), gb.Split(0.2, 0.1)), n_estimators=10).save(
        folder / "rent.gbm"
    )
    row = pd.RangeIndex(300)
    loans = pd.DataFrame({"Debt": row * 7 % 90, "Income": 20 + row % 71, "Age": 18 + row % 47})
    loans.to_csv(folder / "applicants.csv", index=False)
    loans["days_late"] = 25 * loans.Debt // loans.Income
    loans.to_csv(folder / "loans.csv", index=False)
    formulas = {"dti": "Debt / Income", "late": "days_late > 30"}
    gb.train(loans, "late", formulas=formulas, n_estimators=3).save(folder / "loans.gbm")
    return folder


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    sys.modules.pop("churn_input", None)


def run_examples(page, **names):
    for example in re.findall(r"(?s)```python\n(.*?)```", PAGES[page]):
        exec(example, names)
    return names


@pytest.mark.parametrize(
    ("page", "claim"),
    [
        ("README", "model.score(frame)['auc'] > 0.7"),
        ("explaining", "'tenure_months = 3' in [step.label for step in waterfall.steps]"),
        ("exporting", "list(predict(booster, frame)) == list(model.predict(frame))"),
        ("intervals", "(low < high).all() and quantiles.predict(later).shape == (200, 3)"),
        ("predicting", "scored.rows == 200 and 'reason_3' in scored.added"),
        ("serving", "'/predict' in app.openapi()['paths']"),
        ("exercises", "marking.blanks['g1'].verdict == 'carried'"),
        ("lesson-reference", "len(trial.worksheet(0)) == 5"),
        ("trees", "found.chosen.gain > 0 and slower.rounds == 12"),
    ],
)
def test_a_guide_runs(folder, page, claim):
    assert eval(
        claim, run_examples(page, gb=gb, model=gb.load("churn.gbm"), frame=gb.read_table("churn.csv"))
    )


def test_the_programmers_tutorial_prints_what_it_says(folder, capsys):
    run_examples("tutorial-programmer")
    promised = re.findall(r"(?m)^print\(.*\)  # (.*)", PAGES["tutorial-programmer"])
    printed = capsys.readouterr().out.splitlines()
    assert promised and [line for line in printed if line in promised] == promised


def test_the_analysts_tutorial_gives_the_numbers_of_the_window(user):
    user.open(SAMPLES[0].path, "churned")
    run, page = user.train(), user.go_to("Evaluate")
    user.open_tab(page.tabs, "Cut-off")
    user.type(page.cutoff.miss, "5")
    user.click(page.cutoff.cheapest)
    user.settle()
    model, frame = run.model.up_to(run.usual_round), run.plan.table.frame
    scores = {
        name: gb.evaluate(model, rows).scores(0).value for name, rows in gb.split_rows(model, frame).items()
    }
    row = frame[frame.customer == "C11187"]
    risk, edited = model.predict_proba(pd.concat([row, row.assign(satisfaction=8)]))[:, 1]
    promised = [
        f"the best round, {run.best_round}.",
        f"**AUC**, is {scores['validation'].auc:.2f}.",
        f"drops to {model.cutoff:.2f}, and the model now catches {scores['validation'].recall:.0%} of",
        f"a {risk:.0%} chance of cancelling",
        f"The risk falls to {edited:.0%}.",
        f"the AUC is {scores['test'].auc:.2f}.",
    ]
    assert [each for each in promised if each not in PAGES["tutorial-analyst"]] == []


def test_the_teachers_lesson_trains(tmp_path):
    path = tmp_path / "rate.toml"
    path.write_text(re.search(r"(?s)```toml\n(.*?)```", PAGES["tutorial-teacher"])[1], "utf-8")
    (step,) = read_lesson(path).steps
    assert [trial.rounds for trial in step.train().values()] == [50]


def test_the_data_guide_runs(folder):
    days = pd.date_range("2024-01-01", periods=200)
    sales = pd.DataFrame(
        {"day": days, "clerk": "Ada", "price": days.day, "sold": 40 - days.day + days.day_of_week}
    )
    for name in ("sales.csv", "new.csv"):
        sales.to_csv(name, index=False)
    sales.to_excel("report.xlsx", sheet_name="2024", startrow=4, index=False)
    assert run_examples("data")["model"].score(sales)["rmse"] < 3


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_runs(folder, command):
    words = shlex.split(command.replace("--seconds 60", "--trials 2"))
    if words[0] == "serve" or "--scheduler" in words:  # these need a socket, and are run in their own tests
        assert build_parser().parse_args(words).command == words[0]
        return
    if "penguins.gbm" in words:
        shutil.copy(SAMPLES[0].path.with_name("penguins.csv"), "new.csv")
    assert main(words) == 0
    assert "-o" not in words or Path(words[words.index("-o") + 1]).stat().st_size
