"""Work and memory grow in proportion, and what cannot fit is refused. benchmarks/sizes.py has full sizes."""

import cProfile
import pstats
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import glassboost as gb
from glassboost import memory
from glassboost.data.reading import delimited
from glassboost.scoring import files

MB = 2**20
USUAL = {"rows": 600, "columns": 4, "trees": 3, "classes": 2}
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has these caps")


def table(rows, columns, classes):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, columns)).round(3)).add_prefix("x")
    places = (frame.x0 + random.normal(size=rows)).rank(method="first").astype(int) - 1
    return frame.assign(y=np.array([f"kind {n}" for n in range(classes)])[places * classes // rows])


def costs(folder, **shape):
    """For each thing that a user does: the calls that Python makes, and the peak of its memory."""
    found = {}

    def step(name, work):
        tracemalloc.start()
        with cProfile.Profile() as profile:
            result = work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        found[name] = np.array([pstats.Stats(profile).total_calls, peak])
        return result

    use(step, folder, **shape)
    return found


def use(step, folder, rows, columns, trees, classes):
    table(rows, columns, classes).to_csv(path := folder / "table.csv", index=False)

    def trained():
        run = gb.Run(data, n_estimators=trees, max_depth=2, learning_rate=0.01, n_jobs=1)
        run.advance(np.inf)
        return run

    plan = gb.Plan(step("read", lambda: gb.Table.read(path)), {"y": "target"})
    frame, data = plan.table.frame, step("split", plan.dataset)
    step("describe", lambda: gb.describe(frame, data.roles))
    run = step("train", trained)
    step("save", lambda: run.model().save(folder / "model.gbm"))
    model = step("load", lambda: gb.load(folder / "model.gbm"))
    step("predict", lambda: model.answers(frame))
    step("shap", lambda: model.shap(frame))
    step("evaluate", lambda: gb.evaluate(model, data.test).scores(100))
    step("sql", lambda: gb.to_sql(model, "rows"))
    step("xgboost", lambda: gb.export(model, folder / "model.json"))
    step("project", lambda: gb.Project(plan, [gb.SavedRun.of(run, plan, "Run")]).save(folder / "all.gbp"))
    step("reopen", lambda: gb.load_project(folder / "all.gbp").runs[0].reopen())


@pytest.mark.parametrize(("name", "size"), [("rows", 1000), ("columns", 8), ("trees", 15), ("classes", 4)])
def test_ten_times_the_size_takes_about_ten_times_the_work_and_memory(tmp_path, name, size):
    use(lambda _, work: work(), tmp_path, **USUAL | {name: size})  # so that no step pays for imports
    usual, tenfold = (costs(tmp_path, **USUAL | {name: size * times}) for times in (1, 10))
    tenfold["shap"][1] -= 4 * MB  # a large array is padded to whole huge pages, which stay untouched
    ratios = {step: tenfold[step] / usual[step] for step in usual}
    assert not {step: ratio for step, ratio in ratios.items() if ratio.max() > 15}


def test_a_wide_file_is_scored_in_chunks_of_as_many_rows_as_a_narrower_one(tmp_path, monkeypatch):
    """Each chunk costs a little for every column, so ever shorter ones would take quadratic time."""
    for module, name, value in (
        (delimited, "FIRST_BLOCK", 2**10),
        (delimited, "BLOCK", 2**12),
        (delimited, "LONGEST_ROW", 2**14),
        (delimited, "_COLUMNS_A_BLOCK", 5),
        (files, "_CELLS_AT_ONCE", 2**10),
        (files, "_WIDE", 5),
    ):
        monkeypatch.setattr(module, name, value)
    reports = {4: [], 49: []}
    for columns, shares in reports.items():
        (frame := table(1000, columns, 2)).to_csv(tmp_path / "table.csv", index=False)
        model = gb.train(frame, "y", n_estimators=2)
        gb.predict_file(model, tmp_path / "table.csv", tmp_path / "out.parquet", progress=shares.append)
        assert np.array_equal(pd.read_parquet(tmp_path / "out.parquet").prediction, model.predict(frame))
    assert len(reports[49]) < 1.5 * len(reports[4])


@pytest.fixture
def free(monkeypatch):
    """Sets how much memory is left, on a machine where a megabyte is much."""
    monkeypatch.setattr(memory, "WORTH_ASKING", MB // 16)
    monkeypatch.setattr(memory, "RESERVE", 0)
    return lambda size: monkeypatch.setattr(memory, "free_bytes", lambda: size)


@pytest.fixture(scope="module")
def many_classes():
    return table(4000, 6, 50)


def test_small_work_never_asks_the_system(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "free_bytes", lambda: pytest.fail("It asked."))
    table(3000, 20, 3).to_csv(tmp_path / "table.csv", index=False)
    frame = gb.read_table(tmp_path / "table.csv")
    assert gb.train(frame, "y").shap(frame[:100]).values.shape == (100, 20, 3)


@pytest.mark.parametrize(
    ("settings", "room", "advice"),
    [
        ({}, 3, "4,000 rows and 50 classes needs at least 5 MB of memory, but 3 MB is free.*rare classes"),
        ({"ordered_boosting": True}, 10, "fewer rows"),
        ({"grow_policy": "symmetric", "max_depth": 12}, 10, "Lower max_depth"),
    ],
)
def test_training_is_refused_with_what_to_lower(free, many_classes, settings, room, advice):
    free(room * MB)
    with pytest.raises(gb.OutOfMemoryError, match=advice):
        gb.train(many_classes, "y", n_estimators=1, **settings)


def test_the_advice_follows_what_takes_most(free, many_classes):
    free(2 * MB)
    with pytest.raises(gb.OutOfMemoryError, match="tree_method='hist'"):
        gb.train(table(4000, 40, 2), "y", n_estimators=1, tree_method="exact")
    towns = {f"town {n}": (np.arange(4000) % (20 + n)).astype(str) for n in range(5)}
    with pytest.raises(gb.OutOfMemoryError, match="columns of many categories"):
        gb.train(many_classes.assign(**towns), "y", n_estimators=1)


@pytest.mark.parametrize("settings", [{}, {"tree_method": "exact"}, {"ordered_boosting": True}])
def test_training_that_fits_is_not_refused(free, many_classes, settings):
    frame = many_classes.assign(town=(np.arange(4000) % 20).astype(str))
    tracemalloc.start()
    model = gb.train(frame, "y", n_estimators=1, max_depth=1, **settings)
    free(tracemalloc.get_traced_memory()[1])
    tracemalloc.stop()
    again = gb.train(frame, "y", n_estimators=1, max_depth=1, **settings)
    assert np.array_equal(model.predict_raw(frame[:9]), again.predict_raw(frame[:9]))


def test_a_run_that_runs_out_keeps_its_rounds(free, many_classes):
    run = gb.Run(gb.prepare(many_classes, gb.Roles("y")), n_estimators=500, max_depth=3)
    before = next(run).model()
    free(0)
    with pytest.raises(gb.OutOfMemoryError, match="Lower n_estimators"):
        list(run)
    free(2**40)
    assert np.array_equal(run.model().predict_raw(many_classes, 1), before.predict_raw(many_classes))


def test_predictions_and_shap_are_refused_but_a_few_rows_are_not(free, many_classes):
    model = gb.train(many_classes, "y", n_estimators=2, max_depth=2)
    free(MB)
    for call in (model.predict_proba, model.shap, model.staged_raw, model.score):
        with pytest.raises(gb.OutOfMemoryError, match=r"4,000 rows.*fewer rows at a time"):
            call(many_classes)
        call(many_classes[::100])
    with pytest.raises(gb.OutOfMemoryError, match="Evaluating 3,999 rows"):
        gb.evaluate(model, many_classes[1:])


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_file_too_large_for_memory_is_refused(free, tmp_path, monkeypatch, kind):
    monkeypatch.setattr(delimited, "FIRST_BLOCK", 2**16)
    monkeypatch.setattr(delimited, "BLOCK", 2**16)
    getattr(table(40_000, 10, 2), f"to_{kind}")(path := tmp_path / f"table.{kind}", index=False)
    free(MB)
    shares = []
    with pytest.raises(gb.OutOfMemoryError, match=r"Cannot read .*table.*but 1 MB is free. Keep fewer"):
        gb.Table.read(path, shares.append)
    if kind == "csv":
        assert max(shares) < 0.05
        assert len(gb.read_table(path, last_row=5001)) == 5000
    free(12 * MB)
    assert len(gb.read_table(path)) == 40_000


def test_a_split_and_a_project_are_refused(free, tmp_path):
    table(20_000, 10, 2).to_parquet(tmp_path / "table.parquet")
    plan = gb.Plan(gb.Table.read(tmp_path / "table.parquet"), {"y": "target"})
    gb.Project(plan).save(tmp_path / "all.gbp")
    free(MB // 2)
    with pytest.raises(gb.OutOfMemoryError, match="Splitting the rows"):
        gb.prepare(plan.table.frame, gb.Roles("y"), gb.Split())
    with pytest.raises(gb.OutOfMemoryError, match="Describing the table"):
        gb.describe(plan.table.frame, gb.Roles("y"))
    with pytest.raises(gb.OutOfMemoryError, match=r"Cannot open .*all.gbp. Its table needs"):
        gb.load_project(tmp_path / "all.gbp")


def test_an_allocation_that_fails_unforeseen_gets_our_error(many_classes):
    def greedy(y, raw):
        return np.empty(2**59), raw

    with pytest.raises(gb.OutOfMemoryError, match="Training needs more memory than is free"):
        gb.train(many_classes, "x0", ignored="y", loss=greedy, n_estimators=1)


@on_linux
@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/outer/own", "outer/memory.max"), ("4:memory:/elsewhere", "memory/memory.limit_in_bytes")],
)
def test_a_container_caps_what_is_free(tmp_path, monkeypatch, line, file):
    for name, text in {
        "cgroup": f"1:cpu:/\n{line}\n",
        "outer/own/memory.max": "max\n",
        file: "4096\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert memory.has_room(memory.WORTH_ASKING)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUP", tmp_path / "cgroup")
    with pytest.raises(gb.OutOfMemoryError, match="but 0 MB is free"):
        memory.require(memory.WORTH_ASKING, "It", "")


CAPPED = """
import resource, psutil, numpy as np, pandas as pd, glassboost as gb
rows = np.arange(200_000)
frame = pd.DataFrame({"x": rows % 977, "y": rows % 500})
model = gb.train(frame[:2000], "y", loss="softmax", n_estimators=1, max_depth=1)
cap = psutil.Process().memory_info().vms + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for work in (lambda: gb.train(frame, "y", loss="softmax"), lambda: model.shap(frame)):
    try:
        work()
    except gb.OutOfMemoryError as error:
        print(error)
print(len(model.predict(frame[:5])))
"""


@on_linux
def test_under_a_real_cap_the_process_refuses_and_carries_on():
    training, shap, rows = subprocess.check_output([sys.executable, "-c", CAPPED], text=True).splitlines()
    assert "500 classes needs at least" in training and "SHAP for 200,000 rows needs" in shap and rows == "5"


def test_many_threads_on_a_wide_table_reserve_few_histograms(monkeypatch):
    monkeypatch.setattr("glassboost.training.rows.thread_count", lambda n_jobs: n_jobs)
    data = gb.prepare(table(3000, 300, 2), gb.Roles("y"))
    alone, shared = (gb.Run(data, n_estimators=2, max_depth=4, n_jobs=threads) for threads in (1, 16))
    assert len(shared._backend.booster.builders[0].grower.chunks) < 2 * 16
    assert list(alone)[-1].model().forest.nodes.tolist() == list(shared)[-1].model().forest.nodes.tolist()
