"""Training on a local Dask cluster, beside xgboost.dask: python tests/benchmarks/cluster.py [--sizes ...]

Both get the same persisted frame, 100 rounds of depth 6 with η = 0.1, and a run to warm up. Bytes are all
that crossed the loopback interface during a fit, set-up included, so the machine should be otherwise quiet.
"""

import argparse
import logging

import dask
import dask.dataframe as dd
import pandas as pd
import psutil
import xgboost.dask
from distributed import Client, LocalCluster, wait
from measuring import duration, heading, in_turn, row
from problems import generate

import glassboost as gb

ROUNDS = 100


def loopback_bytes():
    counters = psutil.net_io_counters(pernic=True)
    return next(each.bytes_sent for name, each in counters.items() if name.lower().startswith("lo"))


def metered(fit):
    def run():
        before = loopback_bytes()
        return fit(ROUNDS), loopback_bytes() - before

    fit(2)
    return run


def compare(client, rows, columns, seconds):
    problem, workers = generate(rows, columns), sorted(client.nthreads())
    frame = pd.DataFrame(problem.X).add_prefix("c").assign(y=problem.y)
    pieces = [frame[rows * n // len(workers) : rows * (n + 1) // len(workers)] for n in range(len(workers))]
    placed = [client.scatter(piece, workers=[worker]) for piece, worker in zip(pieces, workers, strict=True)]
    table = dd.from_delayed(placed, meta=frame[:0]).persist()
    wait(table)
    assert all(client.has_what().values())
    test = pd.DataFrame(problem.X_test).add_prefix("c")

    tracker = xgboost.collective.Config(tracker_host_ip="127.0.0.1")

    def ours(rounds):
        return gb.train(table, "y", client=client, n_estimators=rounds, preset="xgboost", learning_rate=0.1)

    def theirs(rounds):
        matrix = xgboost.dask.DaskQuantileDMatrix(client, table.drop(columns="y"), table["y"])
        settings = {"objective": "binary:logistic", "max_depth": 6, "eta": 0.1}
        return xgboost.dask.train(client, settings, matrix, rounds, coll_cfg=tracker)["booster"]

    def local():
        return gb.train(frame, "y", n_estimators=ROUNDS, preset="xgboost", learning_rate=0.1)

    times, results = in_turn({"ours": metered(ours), "theirs": metered(theirs), "local": local}, seconds)
    (model, our_bytes), (booster, their_bytes) = results["ours"], results["theirs"]
    losses = problem.loss(model.predict_proba(test)), problem.loss(booster.inplace_predict(test))
    row(
        f"{rows:,} × {columns}",
        duration(times["ours"]),
        duration(times["theirs"]),
        f"{times['theirs'] / times['ours']:.1f}×",
        duration(times["local"]),
        " / ".join(f"{sent / ROUNDS / 1e6:.1f}" for sent in (our_bytes, their_bytes)),
        " / ".join(f"{loss:.4f}" for loss in losses),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", default=["100000x28", "1000000x28", "4000000x28", "200000x200"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=10, help="to spend on each contender, at least")
    arguments = parser.parse_args()
    logging.getLogger("[xgboost.dask]").setLevel(logging.ERROR)
    dask.config.set(
        {"distributed.scheduler.work-stealing": False}
    )  # so that each worker keeps its equal share
    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    cluster = LocalCluster(n_workers=arguments.workers, threads_per_worker=1, **quiet)
    with cluster, Client(cluster) as client:
        heading("Table", "Glassboost", "xgboost.dask", "Speed", "One process", "MB a round", "Test loss")
        for size in arguments.sizes:
            compare(client, *map(int, size.split("x")), arguments.seconds)


if __name__ == "__main__":
    main()
