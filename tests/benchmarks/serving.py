"""One-row requests a second to `gb.serve`, beside the same server around XGBoost.

python tests/benchmarks/serving.py [--seconds N] [--rounds N] [--tables FOLDER] [NAME ...]
"""

import argparse
import json
import multiprocessing
import socket
import time
from urllib.parse import urlsplit

import numpy as np
import xgboost
from measuring import geometric_mean, heading, row
from problems import generate, real_tables

import glassboost as gb
from glassboost.server.answering import RequestScorer
from glassboost.server.web import app_around, run_app

CONNECTIONS, TURNS = 4, 5
OBJECTIVES = {"binary": "binary:logistic", "regression": "reg:squarederror"}
GENERATED = {
    "28 numbers, two classes": (10_000, 28, "binary", "frame"),
    "12 numbers and 8 categories, regression": (10_000, 12, "regression", "categories"),
}


class XGBoostScorer(RequestScorer):
    """Its quickest way: one thread, predicting in place on an array, with no check of the rows."""

    def __init__(self, model, booster, codes):
        super().__init__(model)
        self.booster, self.codes = booster, codes

    def predict(self, rows, reasons=0, interval=None):
        values = [
            [each[name] if known is None else known.get(each[name]) for name, known in self.codes]
            for each in rows
        ]
        found = self.booster.inplace_predict(np.array(values, np.float32), validate_features=False).tolist()
        if self.classes is None:
            return {"predictions": found}
        return {
            "predictions": [self.classes[chance > 0.5] for chance in found],
            "classes": self.classes,
            "probabilities": [[1 - chance, chance] for chance in found],
        }


class IdleScorer(RequestScorer):
    """What HTTP and JSON alone allow."""

    def predict(self, rows, reasons=0, interval=None):
        return {"predictions": [0.0]}


def host(kind, arguments, addresses):
    run_app(app_around(kind(*arguments), 10**7), "127.0.0.1", 0, (), addresses.put)


def requests_a_second(address, bodies, seconds):
    """Each connection stays open, and has one request under way at a time."""
    place = urlsplit(address)
    head = f"POST /predict HTTP/1.1\r\nHost: {place.netloc}\r\nContent-Type: application/json\r\n"
    requests = [f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode() for body in bodies]
    links = [socket.create_connection((place.hostname, place.port)) for _ in range(CONNECTIONS)]
    for link in links:
        link.sendall(requests[0])
    done, start = 0, time.perf_counter()
    while (taken := time.perf_counter() - start) < seconds:
        for link in links:
            reply = link.recv(65536)
            assert reply.startswith(b"HTTP/1.1 200"), reply
            while not reply.endswith(b"}"):
                reply = link.recv(65536)
            link.sendall(requests[(done := done + 1) % len(requests)])
    for link in links:
        link.close()
    return done / taken


def measure(problem, rounds, seconds):
    X, context = problem.X, multiprocessing.get_context("spawn")
    loss = "log_loss" if problem.task == "binary" else "squared_error"
    model = gb.train(
        X.assign(y=problem.y), "y", loss=loss, preset="xgboost", n_estimators=rounds, learning_rate=0.1
    )
    settings = {"objective": OBJECTIVES[problem.task], "max_depth": 6, "eta": 0.1}
    booster = xgboost.train(settings, xgboost.DMatrix(X, problem.y, enable_categorical=True), rounds)
    booster.set_param("nthread", 1)
    codes = [
        (
            name,
            {each: code for code, each in enumerate(values.cat.categories)}
            if values.dtype == "category"
            else None,
        )
        for name, values in X.items()
    ]
    bodies = [
        json.dumps({"rows": [each]}) for each in json.loads(problem.X_test[:1000].to_json(orient="records"))
    ]
    sides = ((RequestScorer, [model]), (XGBoostScorer, [model, booster, codes]), (IdleScorer, [model]))
    queues = [context.Queue() for _ in sides]
    servers = [
        context.Process(target=host, args=(*side, queue)) for side, queue in zip(sides, queues, strict=True)
    ]
    try:
        for server in servers:
            server.start()
        addresses = [queue.get(timeout=120) for queue in queues]
        turns = [
            [requests_a_second(each, bodies, seconds / TURNS) for each in addresses] for _ in range(TURNS)
        ]
        return np.median(turns, axis=0)
    finally:
        for server in servers:
            server.terminate()
            server.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the tables whose names start so")
    parser.add_argument("--seconds", type=float, default=5, help="for each side")
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--tables", help="a folder of real tables, in place of the generated ones")
    arguments, ratios = parser.parse_args(), []
    generated = ((name, generate(*shape)) for name, shape in GENERATED.items())
    heading("Requests a second", "Glassboost", "XGBoost", "No model", "Ratio")
    for name, problem in real_tables(arguments.tables) if arguments.tables else generated:
        if problem.task in OBJECTIVES and name.startswith(tuple(arguments.names or [""])):
            rates = measure(problem, arguments.rounds, arguments.seconds)
            ratios.append(rates[0] / rates[1])
            row(name, *(f"{rate:,.0f}" for rate in rates), f"{ratios[-1]:.1f}×")
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×")


if __name__ == "__main__":
    main()
