"""The time of a one-row request to a model with five formulas, against the same model without.

python tests/benchmarks/serving_formulas.py [--turns N]
"""

import argparse
import json
import multiprocessing
import time

import numpy as np
import pandas as pd
from measuring import heading, row
from serving import host, requests_a_second

import glassboost as gb
from glassboost.server.answering import RequestScorer

ARITHMETIC = {
    "dti": "Debt / Income",
    "ltv": "Amount / Price",
    "net": "Income - Expenses",
    "wealth": "log(Assets + 1)",
    "large": "if(Age > 40 and Amount > 1000, 1, 0)",
}
MIXED = {
    "dti": "Debt / Income",
    "stretched": "dti > 0.5 and Home = 'rent'",
    "season": "month(Opened)",
    "insecure": "Job in ('part', 'free')",
    "code": "upper(left(Job, 2))",
}
CASES = {
    "No formulas": {},
    "Five on numbers, and a filter": {"formulas": ARITHMETIC, "where": "Age >= 21"},
    "Five on numbers, text and dates": {"formulas": MIXED},
}


def loans(rows=5000):
    rng = np.random.default_rng(0)
    names = ["Debt", "Income", "Assets", "Amount", "Price", "Expenses", "Term", "Seniority"]
    frame = pd.DataFrame({name: rng.integers(1, 9000, rows) for name in names}).assign(
        Age=rng.integers(18, 70, rows),
        Home=rng.choice(["rent", "own", "other"], rows),
        Job=rng.choice(["fixed", "part", "free"], rows),
        Opened=pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 400, rows), "D"),
    )
    return frame.assign(y=frame.Debt / frame.Income + rng.normal(size=rows) > 1)


def seconds_in_process(scorer, rows):
    start = time.perf_counter()
    for each in rows:
        scorer.predict([each])
    return (time.perf_counter() - start) / len(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=15)
    turns, frame, context = range(parser.parse_args().turns), loans(), multiprocessing.get_context("spawn")
    models = [gb.train(frame, "y", n_estimators=100, **options) for options in CASES.values()]
    rows = json.loads(frame[:200].to_json(orient="records", date_format="iso"))
    scorers, bodies = [*map(RequestScorer, models)], [json.dumps({"rows": [each]}) for each in rows]
    direct = np.median([[seconds_in_process(each, rows) for each in scorers] for _ in turns], axis=0)
    queues = [context.Queue() for _ in models]
    servers = [
        context.Process(target=host, args=(RequestScorer, [model], queue))
        for model, queue in zip(models, queues, strict=True)
    ]
    try:
        for server in servers:
            server.start()
        addresses = [queue.get(timeout=120) for queue in queues]
        http = np.median(
            [[1 / requests_a_second(each, bodies, 0.1) for each in addresses] for _ in turns], axis=0
        )
    finally:
        for server in servers:
            server.terminate()
            server.join()
    heading("Microseconds a request", "Without HTTP", "Ratio", "With HTTP", "Ratio")
    for at, name in enumerate(CASES):
        row(name, *(cell for t in (direct, http) for cell in (f"{t[at] * 1e6:.0f}", f"{t[at] / t[0]:.2f}×")))


if __name__ == "__main__":
    main()
