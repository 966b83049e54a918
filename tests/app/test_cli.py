import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.data.read_options import OPTIONS
from glassboost.settings import SETTINGS
from glassboost_app.cli import main
from glassboost_app.cli.output import flag, in_flags

QUICK = ("--n-estimators", "15")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        code = main(arguments)
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


@pytest.fixture
def frame(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "row_id": np.arange(400),
            "price": rng.lognormal(7, 1, 400).round(2),
            "zip": rng.choice(["01234", "75001", "00501"], 400),
            "day": pd.date_range("2023-01-01", periods=400),
        }
    )
    odds = 2 * (np.log(frame.price) - 7) + 2 * (frame.zip == "01234") + rng.logistic(size=400)
    frame["sold"] = np.where(odds > 0.5, "yes", "no")
    frame.to_csv(tmp_path / "sales.csv", index=False)
    return frame


@pytest.fixture
def train(run, frame):
    return lambda *more, **kw: run("train", "sales.csv", "--target", "sold", "-o", "m.gbm", *more, **kw)


@pytest.mark.parametrize("rows, subsets", [(19, 1), (20, 3), (400, 3)])
def test_the_command_line_and_a_plan_give_the_same_model(train, frame, rows, subsets):
    frame[:rows].to_csv("sales.csv", index=False)
    train("--split-seed", "3", "--positive-class", "no")
    plan = gb.Plan.suggested(gb.Table.read("sales.csv")).with_role("target", "sold")
    ours, theirs = gb.load("m.gbm"), gb.train(replace(plan, seed=3, positive_class="no"))
    assert_array_equal(ours.predict_raw(frame), theirs.predict_raw(frame))
    assert (ours.settings, ours.task.roles) == (theirs.settings, theirs.task.roles)
    assert ours.provenance == theirs.provenance and len(ours.provenance.subsets) == subsets


def test_a_plan_has_the_loss_and_the_roles_of_the_command_line(run, frame):
    options = (
        "--loss",
        "gamma",
        "--weight",
        "days",
        "--exposure",
        "days",
        "--ignore",
        "day",
        "--time",
        "day",
    )
    frame.assign(days=frame.row_id % 7 + 1).to_csv("sales.csv", index=False)
    run("train", "sales.csv", "--target", "price", "-o", "m.gbm", *options)
    roles = gb.Roles("price", weight="days", time="day", exposure="days", ignored=("day", "row_id"))
    plan = gb.Plan(gb.Table.read("sales.csv"), loss="gamma").with_roles(roles)
    ours, theirs, rows = gb.load("m.gbm"), gb.train(plan), plan.table.frame
    assert ours.task.roles == theirs.task.roles == roles and theirs.loss.name == "gamma"
    assert_array_equal(ours.predict(rows), theirs.predict(rows))


def test_train_reports_a_held_out_score_and_leaves_ids_out(train):
    printed = train("--max-depth", "3", "--test", "10%")
    model = gb.load("m.gbm")
    assert model.schema.names == ["price", "zip", "day"]
    assert model.settings.max_depth == 3
    assert "Validation (80 rows)" in printed.out and "Test (40 rows)" in printed.out
    assert float(printed.out.split("auc ")[1][:4]) > 0.75
    assert "Set aside 'row_id'" in printed.err and "--time 'day'" in printed.err and "100%" in printed.err


def test_with_fixed_rounds_the_model_is_the_librarys(train, frame):
    train(*QUICK, "--learning-rate", "0.2", "--max-depth", "none", "--ignore", "day,zip")
    ours = gb.train(frame[["price", "sold"]], "sold", n_estimators=15, learning_rate=0.2, max_depth=None)
    assert_array_equal(gb.load("m.gbm").predict_proba(frame), ours.predict_proba(frame))


def test_the_worked_example(run, tmp_path):
    (tmp_path / "five.csv").write_text("x,y\n1,2.5\n2,3.8\n3,6.2\n4,7.1\n5,9.0\n")
    settings = "--preset textbook --n-estimators 2 --max-depth 1 --learning-rate 0.5"
    run("train", "five.csv", "--target", "y", "-o", "m.gbm", *settings.split())
    run("predict", "m.gbm", "five.csv", "-o", "out.csv")
    scored = pd.read_csv("out.csv")
    assert ((scored.y - scored.prediction) ** 2).mean() == pytest.approx(0.9860, abs=1e-4)


@pytest.mark.parametrize(
    ("groups", "expected"), [(["zip price", "day"], [["zip", "price"], ["day"]]), (["pairwise"], "pairwise")]
)
def test_interaction_constraints_take_an_option_for_each_group(train, groups, expected):
    train(*QUICK, *(word for group in groups for word in ("--interaction-constraints", *group.split())))
    assert gb.load("m.gbm").settings.interaction_constraints == expected


def test_roles_and_every_kind_of_setting(train):
    printed = train(
        *(*QUICK, "--time", "day", "--weight", "price", "--positive-class", "no", "--keep", "row_id"),
        *("--monotone-constraints", "row_id=-1", "--class-weight", "balanced", "--no-bundle-columns"),
    )
    model = gb.load("m.gbm")
    assert (model.positive_class, model.schema.names) == ("no", ["row_id", "zip", "day"])
    assert (model.settings.monotone_constraints, model.settings.bundle_columns) == ({"row_id": -1}, False)
    assert "split by 'day'" in printed.err and "distort" in printed.err


def test_a_second_file_and_rows_with_no_target(train, frame):
    frame.assign(sold=frame.sold.where(frame.index > 4))[:300].to_csv("sales.csv", index=False)
    frame[300:].query("zip == '75001'").to_csv("later.csv", sep=";", decimal=",", index=False)
    printed = train("--validation", "later.csv")
    assert f"Validation ({(frame.zip[300:] == '75001').sum()} rows)" in printed.out
    assert "no value in 'sold': 5 rows" in printed.err


def test_predict_keeps_the_rows_as_typed(train, run, frame, tmp_path):
    train(*QUICK)
    (tmp_path / "new.csv").write_text(
        "Offers\n\nNote;DAY;zip;price\n=1+1;31.01.2023;01234;1.250,50\nb;01.02.2023;99999;n/a\n"
    )
    printed = run("predict", "m.gbm", "new.csv", "-o", "out.csv")
    scored = pd.read_csv("out.csv", dtype=str, keep_default_na=False)
    assert list(scored) == ["Note", "DAY", "zip", "price", "prediction", "probability_no", "probability_yes"]
    assert scored.iloc[:, :4].to_numpy().tolist() == [
        ["'=1+1", "31.01.2023", "01234", "1.250,50"],
        ["b", "01.02.2023", "99999", "n/a"],
    ]
    same = pd.DataFrame(
        {"price": [1250.5, np.nan], "zip": ["01234", "99999"], "day": ["2023-01-31", "2023-02-01"]}
    )
    assert_allclose(scored.iloc[:, 5:].astype(float), gb.load("m.gbm").predict_proba(same), rtol=1e-15)
    assert "'zip' has categories that training never saw, in 1 row: '99999'" in printed.err


def test_a_scored_file_can_be_scored_again(train, run):
    train(*QUICK)
    run("predict", "m.gbm", "sales.csv", "-o", "once.parquet")
    run("predict", "m.gbm", "once.parquet", "-o", "twice.csv")
    scored = pd.read_csv("twice.csv")
    assert_array_equal(scored["prediction"], scored["prediction (2)"])


def test_inputs_are_never_overwritten_and_failures_keep_the_old_output(train, run, frame, tmp_path):
    train(*QUICK)
    before = (tmp_path / "sales.csv").read_bytes()
    assert "also an input" in run("predict", "m.gbm", "sales.csv", "-o", "./sales.csv", status=1).err
    assert "also an input" in train("-o", "sales.csv", status=1).err
    frame.drop(columns="price").to_csv("short.csv")
    assert "no column named 'price'" in run("predict", "m.gbm", "short.csv", "-o", "sales.csv", status=1).err
    assert (tmp_path / "sales.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--target", "sould"], "Did you mean 'sold'?"),
        (["--max-depth", "deep"], "--max-depth must be a whole number"),
        (["--loss", "hinge"], "must be one of"),
        (["--class-weight", "a=1", "b"], "NAME=VALUE"),
        (["--validation", "1.5"], "validation share"),
        (["--positive-class", "maybe"], "'maybe'"),
        (["--kind", "zip=word"], "'number' or 'category' or 'date'"),
        (["-o", "no/such/m.gbm"], "does not exist"),
    ],
)
def test_mistakes_get_one_clear_line(train, tmp_path, more, message):
    last = train(*more, status=1).err.splitlines()[-1]
    assert last.startswith("error: ") and message in last
    assert not (tmp_path / "m.gbm").exists()


def test_a_model_or_an_export_does_not_take_the_place_of_another_kind_of_file(train, run, tmp_path):
    train(*QUICK)
    for name in ("other.CSV", "work.gbp", "old.gbm"):
        (tmp_path / name).write_text("kept")
    assert "a table's name" in train("-o", "other.CSV", status=1).err
    assert "a project's name" in train("-o", "work.gbp", status=1).err
    assert "a model's name" in run("export", "m.gbm", "--format", "sql", "-o", "old.gbm", status=1).err
    assert "a table's name" in run("report", "m.gbm", "sales.csv", "-o", "other.CSV", status=1).err
    assert {(tmp_path / name).read_text() for name in ("other.CSV", "work.gbp", "old.gbm")} == {"kept"}
    train(*QUICK, "-o", "model.txt")


@pytest.mark.parametrize(
    ("typed", "meant"), [("--max_depth", "--max-depth"), ("--num-leaves", "--max-leaves")]
)
def test_a_misspelt_option_gets_a_hint(train, capsys, typed, meant):
    with pytest.raises(SystemExit, match="2"):
        train(typed, "3")
    printed = capsys.readouterr().err
    assert f"Did you mean {meant}?" in printed and len(printed.splitlines()) == 2


def test_train_names_a_column_that_does_not_carry_over_to_later_rows(run):
    random = np.random.default_rng(0)
    week, price, offer = np.arange(2000) // 50, *random.normal(size=(2, 2000))
    sales = 1000 * (np.where(week < 28, 2, -2) * offer - price + random.normal(size=2000) / 3)
    pd.DataFrame({"week": week, "price": price, "on offer": offer, "sales": sales}).to_parquet("shop.parquet")
    command = ("train", "shop.parquet", "--target", "sales", "--time", "week", "-o", "m.gbm")
    printed = run(*command)
    assert "does not carry over" in printed.err and "Try --ignore 'on offer'" in printed.err
    assert "e+0" not in printed.out
    assert "carry over" not in run(*command, "--ignore", "on offer").err


def test_lists_of_columns_may_have_commas_and_need_a_target(train, run):
    train(*QUICK, "--ignore", "zip,", "Day", "--keep", "row_id,price")
    assert gb.load("m.gbm").schema.names == ["row_id", "price"]
    train(*QUICK, "--ignore", "ROW_ID", "zip", "day")
    assert gb.load("m.gbm").schema.names == ["price"]
    assert "--time needs --target" in run("describe", "sales.csv", "--time", "day", status=1).err


def test_describe_prints_the_engines_findings(run, frame):
    frame = frame.assign(
        refund=(frame.sold == "no") * frame.price, price=frame.price.where(frame.index > 19, -999)
    )
    frame.rename(columns={"zip": "\x1b[31mzip"}).to_csv("sales.csv", index=False)
    printed = run("describe", "sales.csv", "--target", "sold").out
    assert printed.startswith("400 rows, 6 columns") and "\x1b" not in printed
    assert "warning: 'refund' alone gives the target away" in printed and "-999 is common" in printed
    assert "5.0%" in run("describe", "sales.csv", "--missing", "price=-999").out


def test_messages_name_the_commands_options():
    said = in_flags(
        "Cannot read a/last_row.csv. In 'max_depth', set decimal, or the header_row. Set date_order."
    )
    assert (
        said
        == "Cannot read a/last_row.csv. In 'max_depth', set --decimal, or the --header-row. Set --date-order."
    )


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "glassboost_app.cli", *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", check=True)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_lists_every_option_and_loads_nothing_heavy():
    printed, modules = imported_by("train", "--help")
    assert all(flag(name) in printed for name in (*SETTINGS, *OPTIONS))
    assert "argparse" in modules and not modules & {"pandas", "numba"}


@pytest.mark.skipif(sys.platform != "win32", reason="Elsewhere, output has the encoding of the locale.")
def test_redirected_output_keeps_any_alphabet(tmp_path):
    (tmp_path / "towns.csv").write_text("東京,Łódź\n1,2\n3,5\n", "utf-8")
    printed, _ = imported_by("describe", tmp_path / "towns.csv")
    assert "東京" in printed and "Łódź" in printed


def test_training_loads_no_qt_and_no_scikit_learn(frame, tmp_path):
    _, modules = imported_by(
        "train", tmp_path / "sales.csv", "--target", "sold", "-o", tmp_path / "m.gbm", *QUICK
    )
    assert "numba" in modules and not modules & {"PySide6", "sklearn"}


def test_explain_writes_shap_values_that_add_up_to_the_prediction(run, train, frame, tmp_path):
    train(*QUICK)
    run("explain", "m.gbm", "sales.csv", "-o", "why.csv")
    found = pd.read_csv(tmp_path / "why.csv", dtype={"zip": str})
    assert list(found.columns[-4:]) == ["base_value", "shap_price", "shap_zip", "shap_day"]
    assert_array_equal(found.zip, frame.zip)
    assert_allclose(1 / (1 + np.exp(-found.iloc[:, -4:].sum(axis=1))), found.probability_yes)
    assert (
        "three or more"
        in run("explain", "m.gbm", "sales.csv", "-o", "no.csv", "--class", "yes", status=1).err
    )
    assert "also an input" in run("explain", "m.gbm", "sales.csv", "-o", "sales.csv", status=1).err
    assert not (tmp_path / "no.csv").exists()


def test_a_customers_rows_stay_together_unless_the_same_ones_will_be_scored(run, frame):
    pd.concat([frame.assign(month=n) for n in range(4)]).rename(columns={"row_id": "client_id"}).to_csv(
        "panel.csv", index=False
    )
    command = "train", "panel.csv", "--target", "sold", "-o", "m.gbm"
    for more in ((), ("--validation", "0")):
        said = run(*command, *more).err
        assert said.count("400 entities") == 1 and "set --same-entities" in said
    assert "entities" not in run(*command, "--same-entities", *QUICK).err
