import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn  # noqa: F401 (it loads OpenMP)
from threadpoolctl import threadpool_limits

import glassboost as gb
from glassboost import memory, threads
from glassboost.kernels.thread_pool import ThreadPool, thread_count


@pytest.fixture
def sixteen_cores(monkeypatch, tmp_path):
    """A machine with no limits yet."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    for name in (*threads._LIMIT_VARIABLES, *threads._BLAS_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_GROUP", tmp_path / "cgroup")
    threads._container_limits.cache_clear()
    with threadpool_limits(16, user_api="openmp"):
        yield
    threads._container_limits.cache_clear()


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 16),
        ({"OMP_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": " 4,2"}, 4),
        ({"OMP_NUM_THREADS": "99"}, 16),
        ({"OMP_NUM_THREADS": "6", "OMP_THREAD_LIMIT": "5"}, 5),
        ({"OMP_NUM_THREADS": "6", "NUMBA_NUM_THREADS": "2"}, 2),
        ({"OPENBLAS_NUM_THREADS": "1"}, 16),
        *(({"OMP_NUM_THREADS": nonsense}, 16) for nonsense in ("", "0", "-2", "many")),
    ],
)
def test_the_environment_limits_the_default_but_not_n_jobs(sixteen_cores, monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert (thread_count(None), thread_count(8)) == (expected, 8)


@pytest.mark.parametrize(
    ("line", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 16),
        ("0::/pod/box", {"pod/cpu.max": "50000 100000", "pod/box/cpu.max": "max 100000"}, 1),
        (
            "3:cpu,cpuacct:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200", "cpu,cpuacct/cpu.cfs_period_us": "100"},
            2,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 16),
    ],
)
def test_a_containers_quota_limits_the_default(sixteen_cores, tmp_path, line, files, expected):
    for name, text in {"cgroup": line, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert thread_count(None) == expected


def test_threadpoolctl_limits_training_and_a_model_that_is_already_in_use(sixteen_cores, monkeypatch):
    sizes, make_pool = [], ThreadPool.__init__
    monkeypatch.setattr(
        ThreadPool, "__init__", lambda pool, size: (sizes.append(size), make_pool(pool, size))[1]
    )
    X = np.random.default_rng(0).normal(size=(50_000, 10))

    def most_threads(work):
        sizes.clear()
        work()
        return max(sizes)

    with threadpool_limits(1):
        model = gb.GlassboostRegressor(n_estimators=5).fit(X, X[:, 0])
        assert max(sizes) == most_threads(lambda: model.predict(X)) == 1
    with threadpool_limits(3, user_api="openmp"):
        assert most_threads(lambda: model.predict(X)) == 3
    with threadpool_limits(1, user_api="blas"):
        assert thread_count(None) == 16


def test_without_openmp_the_limit_is_read_from_blas(sixteen_cores, monkeypatch):
    monkeypatch.setattr(threads, "_native_pools", lambda _: [SimpleNamespace(user_api="blas", num_threads=2)])
    assert thread_count(None) == 2
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "threadpoolctl")
        assert thread_count(None) == 16
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    assert thread_count(None) == 16
