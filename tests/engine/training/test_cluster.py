"""Training on worker processes, checked against training in this one."""

import os
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import glassboost as gb
from glassboost.training.cluster import summary, workers
from glassboost.training.cluster.link import Link, Listener
from glassboost.training.cluster.partitions import Partitions

SETS = {"categories": "sets"}
PLAIN = {"generated_features": 0}  # as on a cluster
pytestmark = pytest.mark.filterwarnings("ignore:On a cluster")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def client(mixed_table):
    gb.train(mixed_table(), "y", n_estimators=1)  # so that the workers do not each compile
    with LocalCluster(n_workers=3, threads_per_worker=1, **LOOPBACK) as cluster, Client(cluster) as client:
        yield client


def fewer_towns(frame):
    """Too many for the default to split them as sets, but none so rare that local sets would leave it out."""
    return frame.assign(town="town " + (frame.town.str[5:].astype(int) % 20).astype(str))


@pytest.fixture(scope="module")
def mixed_table(mixed_table):
    return lambda *args, **named: fewer_towns(mixed_table(*args, **named))


@pytest.fixture(scope="module")
def table_for(table_for):
    def make(*args, **named):
        frame, roles = table_for(*args, **named)
        return fewer_towns(frame), roles

    return make


def placed(client, frame, cuts=(0.1, 0.1, 0.45, 0.8)):
    """Uneven partitions, one of them empty, dealt to the workers in turn. They cannot be made again."""
    ends, homes = [0, *(int(cut * len(frame)) for cut in cuts), len(frame)], sorted(client.nthreads())
    pieces = [
        client.scatter(frame[ends[n] : ends[n + 1]], workers=[homes[n % len(homes)]], hash=False)
        for n in range(len(ends) - 1)
    ]
    return dd.from_delayed(pieces, meta=frame[:0], verify_meta=False)


def assert_same_trees(ours, local):
    """Every bit of every node, but for `cover`, which is a sum of floats."""
    ours, local = ours.trees_to_dataframe(), local.trees_to_dataframe()
    assert len(ours) > 3 * ours["round"].max()
    pd.testing.assert_frame_equal(ours, local, check_exact=False, rtol=1e-12)
    pd.testing.assert_frame_equal(
        *(each.drop(columns="cover", errors="ignore") for each in (ours, local)), check_exact=True
    )


def check_against_local(client, frame, cuts=(0.1, 0.1, 0.45, 0.8), **options):
    """Local training takes the cluster's initial score, after a check that it is its own to rounding."""
    options = {"n_estimators": 5} | SETS | options
    ours = gb.train(placed(client, frame, cuts), "y", client=client, **options)
    alone = gb.train(frame, "y", **PLAIN, **options)
    assert (ours.schema, ours.settings) == (alone.schema, alone.settings)
    assert_allclose(ours.base, alone.base, rtol=1e-12, atol=1e-14)
    local = gb.train(frame, start=ours.up_to(0), **options)
    assert_same_trees(ours, local)
    assert_allclose(ours.history.train_loss, local.history.train_loss, rtol=1e-9)
    return ours, local


@pytest.mark.parametrize(
    "loss", ["squared_error", "log_loss", "softmax", "cross_entropy", "poisson", "gamma", "tweedie"]
)
def test_each_loss_grows_the_local_trees(client, table_for, loss):
    frame, roles = table_for(loss)
    frame["w"] = np.random.default_rng(0).choice([0, 0.3, 1, 7], len(frame))
    check_against_local(client, frame, loss=loss, weight="w", subsample=0.7, **roles)


@pytest.mark.parametrize(
    "options",
    [
        {"grow_policy": "symmetric", "min_child_weight": 0, "colsample_bynode": 0.5, "positive_class": "no"},
        {"interaction_constraints": [[0, 1], [1, 2, 3]]},
        {"preset": "lightgbm", "max_leaves": 12, "subsample": 0.5, "subsample_freq": 2},
        {"max_depth": None, "min_child_weight": 0, "reg_lambda": 0.01, "max_bin": 16},
        {"colsample_bytree": 0.6, "colsample_bylevel": 0.7, "gamma": 0.2, "reg_alpha": 0.5},
        {"monotone_constraints": {"size": 1}, "max_delta_step": 0.4, "class_weight": {"yes": 3}},
        {"class_weight": "balanced", "ignored": ["town"], "categories": "mixed"},
    ],
    ids=lambda options: "-".join(options),
)
def test_each_setting_grows_the_local_trees(client, table_for, options):
    check_against_local(client, table_for("log_loss")[0], **options)


@settings(max_examples=5)
@given(st.lists(st.floats(0, 1), max_size=6), st.integers(0, 99))
def test_any_partitions_give_the_local_trees(client, mixed_table, cuts, seed):
    frame = mixed_table(200, seed)
    check_against_local(client, frame, sorted(cuts), n_estimators=2, subsample=0.8, random_state=seed)


def test_threads_and_a_chain_of_workers_change_nothing(client, mixed_table, monkeypatch):
    monkeypatch.setattr(workers, "FAN_OUT", 1)
    check_against_local(client, mixed_table(30_000), (0.02, 0.9), n_estimators=2, n_jobs=2)


def test_columns_are_understood_from_all_partitions(client, mixed_table):
    frame = mixed_table(400)
    late = np.arange(400) >= 380
    frame = frame.assign(
        key=[f"row {n}" for n in range(400)],
        same=1.0,
        late=np.where(late, 1.0, np.nan),
        day=frame.when.dt.strftime("%Y-%m-%d"),
        code=pd.Categorical(frame.age.astype(int)),
        flag=frame["size"] > 0,
        plan=frame.plan.where(~late, "new"),
        y=frame.y + 3 * late,
    )
    model, _ = check_against_local(client, frame)
    kinds = {column.name: column.kind for column in model.schema.columns}
    assert [kinds[name] for name in ("key", "same", "late", "day", "code")] == [
        "unused", "unused", "number", "date", "category",
    ]  # fmt: skip


@pytest.mark.parametrize("loss", ["softmax", "poisson"])
def test_a_worker_may_have_no_row_of_any_weight(client, table_for, loss):
    frame, roles = table_for(loss, 200)
    frame["w"] = np.arange(200) >= 100
    first, _ = check_against_local(client, frame, [0.5], n_estimators=2, loss=loss, weight="w", **roles)
    more = gb.train(
        placed(client, frame, [0.5]), client=client, start=first, n_estimators=1, categories="mixed"
    )
    assert more.history.train_loss[-1] < first.history.train_loss[-1]


def test_columns_that_say_nothing_give_the_mean(client):
    frame = pd.DataFrame({"same": 1.0, "y": np.arange(90.0)})
    assert gb.train(frame, "y", client=client, n_estimators=2, subsample=1).predict(frame) == pytest.approx(
        44.5
    )


def test_a_sample_misses_no_rare_value_or_class(client, monkeypatch):
    monkeypatch.setattr(summary, "SAMPLE_ROWS", 300)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=9000), "rare": 0.0, "y": rng.choice(["a", "b"], 9000)})
    frame.loc[[4321, 8765], ["rare", "y"]] = 1.0, "c"
    options = {
        "n_estimators": 20,
        "learning_rate": 0.5,
        "min_child_weight": 0,
        "max_depth": 2,
        "reg_lambda": 1,
    }
    model = gb.train(placed(client, frame), "y", client=client, **options)
    assert list(model.predict(frame.loc[[4321, 8765]])) == ["c", "c"]
    other = gb.train(placed(client, frame, [0.5]), "y", client=client, **options)
    assert_same_trees(model, other)


def test_no_row_leaves_a_worker(mixed_table):
    frame = mixed_table(300)
    (sample,) = Partitions([(0, 0, frame)], [], gb.Roles("y"), False, 1).sample(1.0)
    assert sorted(sample["size"]) == sorted(frame["size"])
    pairs = set(zip(sample["size"], sample[("target",)], strict=True))
    assert len(pairs & set(zip(frame["size"], frame.y, strict=True))) < 12


@pytest.mark.parametrize("metric", ["log_loss", "brier", "pinball"])
def test_a_metric_that_is_a_mean_adds_up_over_the_workers(client, mixed_table, metric):
    frame, validation = mixed_table(300), mixed_table(200, seed=1)
    if metric != "pinball":
        frame, validation = (each.assign(y=each.y > each.y.median()) for each in (frame, validation))
    options = SETS | {"n_estimators": 3, "eval_metric": metric}
    spread = placed(client, validation, [0.3])
    ours = gb.train(placed(client, frame, [0.5]), "y", client=client, validation=spread, **options)
    local = gb.train(frame, start=ours.up_to(0), validation=validation, **options)
    assert_allclose(ours.history.validation_score, local.history.validation_score)


@pytest.mark.parametrize("metric", ["loss", "rmse"])
def test_early_stopping_stops_where_it_does_locally(client, mixed_table, metric):
    frame, validation = mixed_table(300), mixed_table(200, seed=1)
    options = SETS | {"learning_rate": 0.6, "early_stopping_rounds": 3, "max_depth": 3, "eval_metric": metric}
    # The second worker has validation rows alone.
    ours = gb.train(
        placed(client, frame, []), "y", client=client, validation=placed(client, validation, [0.5]), **options
    )
    local = gb.train(frame, start=ours.up_to(0), validation=validation, **options)
    assert_same_trees(ours, local)
    assert len(ours.history.train_loss) == ours.rounds + 4
    assert_allclose(ours.history.validation_loss, local.history.validation_loss)
    if metric == "rmse":
        assert ours.history.validation_score[ours.rounds] == pytest.approx(ours.score(validation)["rmse"])


def test_defaults_train_and_show_their_substitution(client, table_for, tmp_path):
    (frame, _), (test, _) = table_for("log_loss", 1500), table_for("log_loss", 1500, seed=5)
    with pytest.warns(UserWarning, match="ordered statistics of 'town' meet the rows in up to 32 blocks"):
        gb.train(dd.from_pandas(frame, npartitions=4), "y", client=client).save(tmp_path / "m.gbm")
    model = gb.load(tmp_path / "m.gbm")
    assert model.recipe["cluster"]["ordered_in_blocks"] == ["town"]
    assert model.history.train_rows == 1500
    local = gb.train(frame, "y", **PLAIN)
    assert replace(model.settings, n_estimators=1) == replace(local.settings, n_estimators=1)
    assert model.score(test)["loss"] < 1.1 * local.score(test)["loss"]


@pytest.mark.parametrize("kind", ["copies", "group", "time"])
def test_held_out_rows_leak_nothing(client, kind):
    """The target is noise, but each value of it is in three partitions."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 4)), columns=[*"abcy"]).assign(unit=np.arange(200))
    frame, roles = pd.concat([frame] * 3), {} if kind == "copies" else {kind: "unit"}
    if roles:
        frame["other"] = rng.normal(size=600)
    options = {
        "n_estimators": 40,
        "early_stopping_rounds": 5,
        "learning_rate": 0.3,
        "validation": gb.Split(0.3),
    }
    history = gb.train(placed(client, frame, [1 / 3, 2 / 3]), "y", client=client, **roles, **options).history
    assert history.validation_loss.min() > 0.85 * history.validation_loss[0]
    assert history.validation_rows % 3 == 0 and 120 < history.validation_rows < 240


def test_a_local_model_continues_on_a_cluster(client, mixed_table):
    first, more = gb.train(mixed_table(), "y", n_estimators=3), mixed_table(seed=2)
    options = SETS | {"start": first, "n_estimators": 3}
    assert_same_trees(gb.train(more, client=client, **options), gb.train(more, **options))


def test_a_model_with_generated_features_continues_on_a_cluster_with_plain_ones(client):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(1, 3, (3000, 3)), columns=[*"abc"])
    frame = frame.assign(y=np.sin(7 * frame.a / frame.b))
    first = gb.train(frame[:2000], "y", n_estimators=5)
    assert any(feature.is_generated for feature in first.features)
    more = gb.train(placed(client, frame[2000:]), client=client, start=first, n_estimators=3)
    assert_array_equal(more.predict(frame, rounds=5), first.predict(frame))
    assert more.history.train_loss[-1] == pytest.approx(more.score(frame[2000:])["loss"])
    assert more.history.train_loss[-1] < first.score(frame[2000:])["loss"]


@pytest.mark.parametrize("loss", ["squared_error", "softmax"])
def test_statistics_are_the_local_ones_on_any_cluster(client, table_for, loss):
    frame, options = table_for(loss)[0], {"n_estimators": 3, "categories": "statistics"}
    frame["w"] = np.random.default_rng(0).choice([0, 0.3, 1, 7], len(frame))
    ours, local = (
        gb.train(frame, "y", weight="w", client=each, **PLAIN, **options) for each in (client, None)
    )
    for feature, other in zip(ours.features, local.features, strict=True):
        assert (feature.column, feature.kind) == (other.column, other.kind)
        assert_allclose(feature.learned, other.learned, atol=1e-9)
    again = gb.train(placed(client, frame), start=ours.up_to(0), client=client, **options)
    assert_same_trees(ours, again)


@pytest.mark.parametrize("roles", [{}, {"time": "when"}], ids=["drawn", "by time"])
def test_no_row_sees_its_own_target_in_a_statistic(client, roles):
    """The target is noise, which the statistics of all rows would explain half of."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"key": [f"k{n % 1000}" for n in range(2000)], "when": np.arange(2000) // 50})
    frame, options = (
        frame.assign(y=rng.normal(size=2000)),
        {"n_estimators": 3, "learning_rate": 1, "max_depth": 1},
    )
    first = gb.train(placed(client, frame), "y", client=client, **options, **roles)
    assert "table" in [feature.kind for feature in first.features]
    for model in (first, gb.train(frame, start=first, client=client, **options)):
        assert model.history.train_loss[-1] > 0.97 * first.history.train_loss[0]


@pytest.mark.parametrize(
    "options",
    [
        {"tree_method": "exact"},
        {"max_bin": 1000},
        {"sampling": "goss"},
        {"ordered_boosting": True},
        {"first_order": True},
        {"eval_metric": "r2"},
        {"n_bags": 3},
        {"preset": "best"},
        {"preset": "random_forest"},
        *({"loss": loss} for loss in ("quantile", "absolute_error", "huber", "lambdamart", "cox")),
    ],
    ids=str,
)
def test_what_needs_all_rows_is_refused_by_name(client, mixed_table, options):
    ((name, value),) = options.items()
    with pytest.raises(gb.SettingError, match=f"{name}={value!r} cannot train on a cluster"):
        gb.train(mixed_table(200), "y", client=client, **options)


def test_faults_name_their_cause(client, mixed_table):
    frame = mixed_table(200)
    gap, below = (
        frame.assign(y=frame.y.mask(frame.index == 100)),
        frame.assign(y=1 - 2 * (frame.index == 150)),
    )
    long = pd.DataFrame(np.random.default_rng(0).random((30_000, 40), np.float32))
    for table, options, error, message in [
        (frame, {"ordered_boosting": True}, gb.SettingError, "cannot train on a cluster"),
        (frame, {"loss": lambda y, raw: (raw - y, 1)}, gb.SettingError, "A loss function cannot"),
        (frame, {"weight": "nothing"}, gb.DataError, "nothing"),
        (gap, {}, gb.DataError, "In partition 3 of the table: The target 'y' is missing in 1 row"),
        (below, {"loss": "poisson"} | SETS, gb.DataError, "row 151 "),
        (long.assign(y=long[0]), {"max_depth": None, "n_estimators": 1}, gb.SettingError, "over 4 GB"),
        (frame[:0], {}, gb.DataError, "The table has no rows"),
        (frame, {"validation": frame.drop(columns="age")} | SETS, gb.DataError, "'age'"),
        (frame, {"resume": gb.train(frame, "y", n_estimators=1)}, gb.SettingError, "unfinished"),
    ]:
        with pytest.raises(error, match=message):
            gb.train(placed(client, table), "y", client=client, **options)
    with pytest.raises(gb.DataError, match="predict_dask"):
        gb.train(frame, "y", n_estimators=1).predict(placed(client, frame))


def test_a_link_needs_the_secret_and_ends_when_it_is_not_wanted():
    listener, wanted = Listener("127.0.0.1", "127.0.0.1"), [True]
    stranger = Link.to((*listener.address[:2], bytes(32)), None, lambda: True)
    near = Link.to(listener.address, None, lambda: True)
    far = listener.admit(None, lambda: wanted[0])
    with pytest.raises(ConnectionError):
        stranger.receive()
    for value in (np.arange(5), ("step", np.ones(2))):
        near.send(value)
        np.testing.assert_equal(far.receive(), value)
    wanted[0] = False
    with pytest.raises(ConnectionError):
        far.receive()
    for link in (stranger, near, far):
        link.close()


def test_a_missing_extra_gives_its_command(mixed_table, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(gb.GlassboostError, match=r'pip install "\.\[dask\]"'):
        gb.train(mixed_table(), "y", client=object())


@pytest.mark.parametrize("loss", ["softmax", "poisson"])
def test_batch_prediction(client, table_for, loss):
    frame, roles = table_for(loss)
    model, rows = gb.train(frame, "y", n_estimators=5, **roles), frame[frame.columns[::-1]].drop(columns="y")
    lazy = gb.predict_dask(model, placed(client, rows))
    scored = lazy.compute()
    assert_array_equal(scored["prediction"], model.predict(frame))
    assert scored["prediction"].dtype == lazy["prediction"].dtype
    if loss == "softmax":
        assert_array_equal(scored.filter(like="probability_"), model.predict_proba(frame))
    with pytest.raises(gb.DataError, match="'size'"):
        gb.predict_dask(model, placed(client, rows.drop(columns="size")))


def test_cross_validation_and_tuning_share_the_client(client, mixed_table):
    frame = mixed_table(300)
    there, here = (
        gb.cross_validate(frame, "y", folds=3, n_estimators=5, client=each) for each in (client, None)
    )
    pd.testing.assert_frame_equal(there.scores, here.scores)
    best = gb.tune(frame, "y", trials=3, folds=2, n_estimators=5, client=client, **SETS).best_settings
    assert gb.train(placed(client, frame), "y", client=client, **best).rounds == 5


def test_the_guide_runs(client, tmp_path, monkeypatch):
    flights = pd.DataFrame(
        {"hour": np.arange(200) % 2, "delayed": np.random.default_rng(0).random(200) < 0.5}
    )
    dd.from_pandas(flights, npartitions=2).to_parquet(tmp_path / "flights")
    monkeypatch.chdir(tmp_path)
    names, guide = {"client": client}, Path(__file__).parents[3] / "docs" / "dask.md"
    for example in re.findall(r"(?s)```python\n(.*?)```", guide.read_text("utf-8")):
        exec(example, names)
    assert_array_equal(pd.read_parquet("scored")["hour"], flights["hour"])
    assert names["model"].rounds == 20


def workers_with_actors(client):
    """The addresses of the workers that have an actor."""
    counts = client.run(lambda dask_worker: len(dask_worker.state.actors))
    return sorted(address for address, count in counts.items() if count)


def kill_once(client, place, seen, is_time=lambda run: True):
    """A `progress` that ends a worker's process, as a power cut would."""

    def progress(run):
        if not seen and is_time(run):
            seen.append(run.rounds)
            address = workers_with_actors(client)[place]
            psutil.Process(client.run(os.getpid, workers=[address])[address]).kill()

    return progress


def test_progress_gets_a_run_that_gives_models_but_has_no_rows(client, mixed_table):
    runs = []
    model = gb.train(mixed_table(), "y", client=client, n_estimators=2, progress=runs.append, **SETS)
    run = runs[-1]
    assert run.schedule == [(0, model.settings)] and run.settings_at(1) == run.requested_settings
    assert run.model(1).provenance == model.provenance
    for needs_rows in (run.fork, run.row_factors, run.validation_gains, lambda round: run.inspect(round, 0)):
        with pytest.raises(gb.SettingError, match="its rows are not here"):
            needs_rows(1)


def test_training_frees_the_workers(client, mixed_table):
    gb.train(placed(client, mixed_table()), "y", client=client, n_estimators=2, **SETS)

    def threads():
        import threading

        return sum(each.name.startswith("glassboost-all-reduce") for each in threading.enumerate())

    deadline = time.monotonic() + 20
    while workers_with_actors(client) or any(client.run(threads).values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def round_by_round(client, monkeypatch):
    monkeypatch.setattr("glassboost.training.rounds.STEP_SECONDS", 0)
    client.wait_for_workers(3, timeout=60)


@pytest.mark.parametrize("place", [0, -1], ids=["the driver", "another"])
def test_training_outlives_a_worker(client, round_by_round, table_for, place):
    (frame, roles), seen = table_for("poisson"), []
    table, options = (
        dd.from_pandas(frame, npartitions=6),
        SETS | roles | {"n_estimators": 8, "subsample": 0.8},
    )
    whole = gb.train(table, "y", client=client, **options)
    progress = kill_once(client, place, seen, lambda run: run.rounds >= 3)
    model = gb.train(table, "y", client=client, progress=progress, **options)
    assert seen == [3] and model.recipe["cluster"]["recoveries"] >= 1
    assert_same_trees(model, whole)


def test_lost_rows_stop_training_and_it_resumes(client, round_by_round, mixed_table, tmp_path):
    frame, seen = mixed_table(), []
    options = {"learning_rate": 0.5, "early_stopping_rounds": 4, "max_depth": 3}
    whole = gb.train(placed(client, frame), "y", client=client, **options)
    progress = kill_once(client, 1, seen, lambda run: run.rounds >= 3)
    with pytest.raises(gb.ClusterError, match="could not recover") as stopped:
        gb.train(placed(client, frame), "y", client=client, progress=progress, **options)
    stopped.value.model.save(tmp_path / "so far.gbm")
    so_far = gb.load(tmp_path / "so far.gbm")
    assert so_far.rounds == 3
    with pytest.raises(gb.DataError, match="the rows"):
        gb.train(placed(client, frame[:500]), client=client, resume=so_far)
    with pytest.raises(gb.SettingError, match="the settings"):
        gb.train(placed(client, frame), client=client, resume=so_far, max_depth=9)
    assert_same_trees(gb.train(placed(client, frame), client=client, resume=so_far), whole)


def test_a_categorical_target_and_an_ordered_feature(client, mixed_table):
    frame = mixed_table()
    frame = frame.assign(y=pd.Categorical(pd.qcut(frame.y, 3, labels=False)), age=pd.cut(frame.age, 4))
    ours, _ = check_against_local(client, frame, monotone_constraints={"age": 1})
    assert ours.classes.tolist() == [0, 1, 2]


def test_continuing_learns_new_categories_and_columns(client, mixed_table):
    first = gb.train(mixed_table().assign(web=0), "y", n_estimators=3, **SETS)
    later = mixed_table(seed=1).replace({"plan": {"max": "gold"}}).assign(web=np.arange(600) % 2)
    ours, local = (gb.train(later, start=first, n_estimators=3, client=each) for each in (client, None))
    assert ours.schema == local.schema != first.schema
    assert_allclose(ours.predict(later), local.predict(later))


def test_a_repeated_id_stays_on_one_side(client):
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(300, 5)), columns=[*"abcdy"]).assign(customer_id=range(300))
    table = placed(client, pd.concat([people.assign(month=n) for n in range(6)], ignore_index=True))
    with pytest.warns(UserWarning, match="'customer_id' look like entities"):
        assert gb.train(table, "y", client=client, ignored=["customer_id"], learning_rate=0.08).rounds < 30
    assert (
        gb.train(
            table, "y", client=client, same_entities=True, n_estimators=60, early_stopping_rounds=9
        ).rounds
        == 60
    )


def test_a_rare_segment_is_learned(client):
    frame = pd.DataFrame(
        {"big": np.arange(9000) % 1000 == 0, "y": np.random.default_rng(0).normal(size=9000)}
    )
    model = gb.train(placed(client, frame.eval("y = y + 5000 * big")), "y", client=client)
    assert model.predict(frame[:1]) == pytest.approx(5000, rel=0.05)


@pytest.mark.parametrize("repeats", [False, True])
def test_free_text_is_left_out_with_the_reason(client, repeats):
    rng = np.random.default_rng(0)
    notes = [f"the caller with order {n} asked us for a refund" for n in range(1000)]
    frame = pd.DataFrame({"note": notes, "x": rng.normal(size=1000), "y": rng.normal(size=1000)})
    frame.loc[: 100 * repeats, "note"] = "no comment"
    model = gb.train(placed(client, frame), "y", n_estimators=2)
    continued = gb.train(placed(client, frame), start=model, n_estimators=2)
    assert model.schema.columns[0].reason == continued.schema.columns[0].reason == summary.NO_TEXT
    with pytest.raises(gb.DataError, match="free text in 'note'"):
        gb.train(placed(client, frame), start=gb.train(frame, "y", n_estimators=2), n_estimators=2)
