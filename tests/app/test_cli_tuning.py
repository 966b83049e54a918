import shlex

import pandas as pd
import pytest

import glassboost as gb
from glassboost_app.cli import main


@pytest.fixture
def run(capsys, table, monkeypatch):
    monkeypatch.chdir(table.parent)

    def run(command, *options, status=0):
        code = main([command, table.name, "--target", "left", *options])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def test_the_printed_options_train_the_best_trial(run):
    search = ["--search", "max-depth=2,4", "gamma", "first-order=true,false"]
    more = ["--class-weight", "yes=2", "--log", "trials.csv", "-o", "tuned.gbm"]
    lines = run("tune", "--trials", "6", "--no-folds", *search, *more).out.splitlines()
    run("train", "-o", "again.gbm", *shlex.split(next(line for line in lines if line.startswith("--"))))
    log = pd.read_csv("trials.csv")
    assert len(log) == 6 and log.max_depth[1:].between(2, 4).all()
    for name in ("tuned.gbm", "again.gbm"):
        best = log.score[log.state == "complete"].min()
        assert gb.load(name).history.validation_loss.min() == pytest.approx(best, rel=1e-12)


def test_ctrl_c_reports_the_best_so_far_and_writes_nothing(run, monkeypatch, tmp_path):
    def interrupted(*arguments, progress, tune=gb.tune, **options):
        def show(tuning):
            progress(tuning)
            if len(tuning.trials) == 2:
                raise KeyboardInterrupt

        return tune(*arguments, progress=show, **options)

    monkeypatch.setattr(gb, "tune", interrupted)
    printed = run("tune", "-o", "m.gbm", status=130)
    assert "Trials: 2 " in printed.out and "on 5 folds" in printed.out and "--max-depth" in printed.out
    assert not (tmp_path / "m.gbm").exists()


def test_cross_validate_prints_the_librarys_scores(run, customers):
    printed = run("cross-validate", "--folds", "3", "--max-depth", "2", "--curves", "curves.csv")
    expected = gb.cross_validate(customers, "left", ignored="customer", folds=3, max_depth=2)
    mean = next(line for line in printed.out.splitlines() if line.startswith("mean")).split()[1:]
    assert list(map(float, mean)) == pytest.approx(expected.scores.mean().tolist(), rel=1e-3)
    assert pd.read_csv("curves.csv").validation_loss_low.tolist() == pytest.approx(
        expected.band().low.tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["tune", "--search", "max-bin"], "holds --max-bin fixed"),
        (["tune", "--search", "gamma=1"], "lowest and its highest"),
        (["tune", "--seconds", "0"], "above 0"),
        (["tune", "--log", "customers.csv"], "also an input"),
        (["tune", "--log", "a.csv", "-o", "a.csv"], "a table's name"),
        (["tune", "--log", "a.txt", "-o", "a.txt"], "different files"),
        (["cross-validate", "--folds", "1"], "from 2 to 100"),
        (["cross-validate", "--validation", "customers.csv"], "leave out --validation"),
    ],
)
def test_faults_are_named(run, options, message):
    assert message in run(*options, status=1).err
