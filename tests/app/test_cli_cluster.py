"""The commands with --scheduler. The workers are threads here; tests/engine has processes."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.training.run import Run
from glassboost_app.cli import main

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
TRAIN = ("train", "sales", "--target", "sold", "-o", "m.gbm")


@pytest.fixture
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, processes=False, protocol="tcp", **LOOPBACK
    ) as cluster:
        yield cluster


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"row_id": np.arange(900), "price": rng.normal(size=900), "shop": [*"abc"] * 300})
    frame["sold"] = np.where(2 * frame.price + (frame.shop == "a") > rng.logistic(size=900), "yes", "no")
    frame.loc[[5, 700], "sold"] = None
    here = {"scheduler": "sync"}  # a client that failed to connect stays Dask's default
    dd.from_pandas(frame, npartitions=3).to_parquet("sales", write_index=False, compute_kwargs=here)
    return frame


@pytest.fixture
def run(cluster, frame, capsys):
    def run(*arguments, status=0, address=cluster.scheduler_address):
        code, printed = main([*arguments, "--scheduler", address]), capsys.readouterr()
        assert code == status, printed.err
        return printed

    return run


def test_formulas_and_filters_go_with_folds_but_not_with_a_folder(run, frame):
    for option in ("--formula=twice = price * 2", "--where=price > 0"):
        assert "--formula and --where cannot go with --scheduler" in run(*TRAIN, option, status=1).err
    frame.to_csv("sales.csv", index=False)
    options = ("--target", "sold", "--formula=twice = price * 2", "--where=shop != 'c'", "--n-estimators=3")
    assert "2 folds" in run("cross-validate", "sales.csv", *options, "--folds=2").out


def test_a_folder_trains_and_is_scored(run, frame, tmp_path):
    printed = run(*TRAIN)
    assert "'row_id'" in printed.err and "Left out 2 of the rows" in printed.err
    model = gb.load("m.gbm")
    history = model.history
    assert history.train_rows + history.validation_rows == 898
    assert f"Validation ({history.validation_rows} rows): loss 0." in printed.out
    assert model.score(frame.dropna())["auc"] > 0.8

    printed = run(*TRAIN, "--validation", "sales", "--n-estimators", "3", "--eval-metric", "accuracy")
    model = gb.load("m.gbm")
    assert f"accuracy {model.score(frame.dropna())['accuracy']:.4g}" in printed.out

    frame.dropna().to_parquet("rows.parquet")
    assert main(["evaluate", "m.gbm", "rows.parquet"]) == main(["export", "m.gbm", "-o", "m.sql"]) == 0

    run("predict", "m.gbm", "sales", "-o", "scored")
    scored = pd.read_parquet("scored")
    assert_array_equal(scored["row_id"], frame["row_id"])
    assert_array_equal(scored["probability_yes"], model.predict_proba(frame)[:, 1])
    assert "new folder" in run("predict", "m.gbm", "sales", "-o", "scored", status=1).err
    assert not list(tmp_path.glob(".*"))


def test_what_is_constant_or_distinct_in_one_file_alone_is_kept(run, frame):
    sorted_rows = frame.assign(year=np.arange(900) // 600, shop_id=np.arange(900) % 300)
    dd.from_pandas(sorted_rows, npartitions=3).to_parquet("sales", write_index=False, overwrite=True)
    run(*TRAIN, "--n-estimators", "1")
    assert gb.load("m.gbm").schema.names == ["price", "shop", "year", "shop_id"]


def test_a_cluster_that_loses_every_worker_leaves_a_model_to_resume(
    run, cluster, frame, monkeypatch, tmp_path
):
    def advance(self, seconds):
        next(self)
        cluster.scale(0 if self.rounds == 2 else 2)
        cluster.sync(cluster._correct_state)

    command = (*TRAIN, "--n-estimators", "5", "--subsample", "0.7", "--early-stopping-rounds", "4")
    run(*command)
    whole = gb.load("m.gbm")
    (tmp_path / "m.gbm").unlink()
    with monkeypatch.context() as patch, dask.config.set({"distributed.comm.timeouts.connect": "2s"}):
        patch.setattr(Run, "advance", advance)
        message = run(*command, status=1).err
    assert "2 rounds so far" in message and "--resume m-unfinished.gbm" in message
    assert not (tmp_path / "m.gbm").exists()
    cluster.scale(2)
    run(*command, "--resume", "m-unfinished.gbm")
    resumed = gb.load("m.gbm")
    assert_array_equal(resumed.predict_raw(frame), whole.predict_raw(frame))
    assert_allclose(resumed.history.validation_loss, whole.history.validation_loss)


def test_faults_name_their_cause(run, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "rows.csv").write_text("a,sold\n1,2\n")
    for arguments, message in [
        ((*TRAIN, "--sampling", "goss"), "sampling='goss' cannot train on a cluster"),
        ((*TRAIN, "--test", "0.1"), "--test cannot go with --scheduler"),
        ((*TRAIN, "--separator", ";"), "reading options"),
        ((*TRAIN, "--weight", "nothing"), "nothing"),
        (("train", "empty", *TRAIN[2:]), "no .parquet files in empty"),
        (("train", "absent", *TRAIN[2:]), "no .parquet files in absent"),
        (("train", "rows.csv", *TRAIN[2:]), "Cannot read rows.csv as Parquet"),
    ]:
        assert message in run(*arguments, status=1).err
    assert "Cannot reach a Dask scheduler" in run(*TRAIN, status=1, address="nonsense://").err


def test_under_a_time_split_a_cluster_learns_from_the_latest_rows(run, frame):
    by_time = (*TRAIN, "--time", "row_id", "--learning-rate", "0.5", "--early-stopping-rounds", "3")
    assert "All rows train" in run(*by_time).err
    assert gb.load("m.gbm").history.train_rows == frame.sold.count()
    assert "Validation" in run(*by_time, "--no-refit").out
    assert "cannot refit" in run(*TRAIN, "--refit", "--validation", "0.2", status=1).err
    with pytest.raises(gb.SettingError, match="from a cluster"):
        gb.refit(gb.load("m.gbm"), gb.prepare(frame.dropna(), gb.Roles("sold")))
