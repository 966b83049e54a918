"""The command line with several bags, and what it prints of generated features."""

import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import glassboost as gb
from glassboost_app.cli import main

BEST = ("--preset", "best", "--n-bags", "2", "--n-estimators", "10")


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 9, (1500, 3)).round(3), columns=["Debt", "Income", "Age"])
    frame["late"] = np.where(frame.Debt / frame.Income + rng.normal(size=1500) / 50 > 0.8, "yes", "no")
    frame.to_csv("loans.csv", index=False)
    return frame


@pytest.fixture
def run(frame, capsys):
    def run(command, *more, status=0):
        output = ("-o", "m.gbm") if command == "train" else ()
        code = main([command, "loans.csv", "--target", "late", *output, *more])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def test_best_trains_on_every_row_and_prints_its_candidates_and_its_size(run, frame):
    printed, model = run("train", *BEST, "--time-limit", "9999"), gb.load("m.gbm")
    ours = gb.train(frame, "late", preset="best", n_bags=2, n_estimators=10)
    assert_array_equal(model.predict_raw(frame), ours.predict_raw(frame))
    lines = [re.split(r"\s{2,}", line.strip()) for line in printed.out.splitlines()]
    assert ["rounds", "loss", "auc", "weight"] in lines and model.settings.time_limit == 9999
    for each in model.bag.candidates:
        assert [
            each.name,
            str(each.rounds),
            f"{each.loss:.4g}",
            f"{each.score:.4g}",
            f"{each.weight:.0%}",
        ] in lines
    assert f"Out of fold (1,500 rows): loss {model.bag.loss:.4g}, auc {model.bag.score:.4g}\n" in printed.out
    nodes = model.trees_to_dataframe()
    assert f"{(nodes.node == 0).sum():,} trees, {len(nodes):,} nodes" in printed.out
    assert "Training 100%" in printed.err


def test_a_random_forest_prints_its_out_of_bag_score_and_any_test_score(run):
    printed = run("train", "--preset", "random_forest", "--n-bags", "20", "--test", "0.2").out
    assert "Out of bag (1,200 rows)" in printed and "Test (300 rows)" in printed
    assert "20 members, 20 trees" in printed and "Candidates" not in printed


def test_any_model_lists_the_generated_features_that_it_reads(run):
    printed = run("train").out
    gains = gb.generated_features(gb.load("m.gbm"))["gain"]
    assert re.search(rf"^  {re.escape(gains.index[0])} +{gains.iloc[0]:.1%}$", printed, re.MULTILINE)
    assert "Generated" not in run("train", "--generated-features", "0").out


def press_ctrl_c(monkeypatch, times):
    """Have Ctrl-C pressed so many times, once a bag has begun to train."""
    advance = gb.BaggedRun.advance

    def interrupted(self, seconds):
        monkeypatch.setattr(gb.BaggedRun, "advance", advance)
        advance(self, 0)
        for _ in range(times):
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(gb.BaggedRun, "advance", interrupted)


@pytest.fixture
def usual_ctrl_c():
    """A job in the background starts with Ctrl-C ignored."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, earlier) is signal.default_int_handler


@pytest.mark.parametrize("options", [BEST, ("--n-bags", "3"), ("--preset", "random_forest")], ids=" ".join)
def test_ctrl_c_saves_the_best_so_far_beside_the_output(run, frame, monkeypatch, usual_ctrl_c, options):
    Path("m.gbm").write_text("the last good model")
    press_ctrl_c(monkeypatch, 1)
    printed = run("train", *options, status=130)
    assert "best model so far is saved as m-unfinished.gbm" in printed.err
    assert gb.load("m-unfinished.gbm").score(frame)["auc"] > 0.8
    assert Path("m.gbm").read_text() == "the last good model"


def test_a_second_ctrl_c_writes_nothing(run, monkeypatch, usual_ctrl_c):
    press_ctrl_c(monkeypatch, 2)
    assert "Interrupted" in run("train", *BEST, status=130).err
    assert not list(Path().glob("*.gbm"))


def test_cross_validate_takes_bags_and_tune_refuses_them(run):
    printed = run("cross-validate", "--folds", "2", "--n-bags", "2", "--n-estimators", "5").out
    assert printed.startswith("2 folds, stratified\n") and "mean" in printed
    assert "cannot take --n-bags=2" in run("tune", "--n-bags", "2", status=1).err


def test_a_time_limit_without_bags_is_refused(run):
    assert "--time-limit needs" in run("train", "--time-limit", "5", status=1).err


def test_the_other_commands_take_a_bag(run, frame, capsys):
    run("train", *BEST, "--test", "0.2")
    for command in (
        ("evaluate", "m.gbm", "loans.csv", "--resamples", "0"),
        ("predict", "m.gbm", "loans.csv", "-o", "scored.csv"),
        ("explain", "m.gbm", "loans.csv", "-o", "shap.csv"),
        ("export", "m.gbm", "-o", "m.sql"),
    ):
        assert main(command) == 0, capsys.readouterr().err
    assert_array_equal(pd.read_csv("scored.csv").prediction, gb.load("m.gbm").predict(frame))
