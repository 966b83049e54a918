"""Prediction and SHAP. XGBoost is given our very trees; the other peers use their own, of the same size."""

import json

import numpy as np
import xgboost as xgb
from measuring import duration, heading, in_turn, row
from peers import PEERS, THREADS, Recipe, glassboost
from problems import generate

SHAPES = {
    "100 trees of depth 6, 28 columns": ((100_000, 28), Recipe()),
    "1,000 trees of depth 4, 28 columns": ((50_000, 28, "regression"), Recipe(depth=4, rounds=1000)),
    "100 trees of depth 10, a fifth missing": ((100_000, 28, "regression", "missing"), Recipe(depth=10)),
    "200 trees of 31 leaves, 200 columns": ((50_000, 200), Recipe(None, 31, "leafwise", rounds=200)),
}


def as_booster(model, columns):
    """Our trees in XGBoost's JSON, for float32 rows with no categories. Its raw score lacks our F_0."""
    template = xgb.train({"base_score": 0}, xgb.DMatrix(np.zeros((2, columns)), [0, 0]), model.rounds)
    saved = json.loads(template.save_raw("json"))
    for round, tree in enumerate(saved["learner"]["gradient_booster"]["model"]["trees"]):
        nodes, parents = model.tree(round + 1).nodes, {0: 2**31 - 1}
        parents |= {child: node.index for node in nodes if node.left for child in (node.left, node.right)}
        tree["tree_param"]["num_nodes"] = str(len(nodes))
        tree |= {
            "left_children": [node.left or -1 for node in nodes],
            "right_children": [node.right or -1 for node in nodes],
            "parents": [parents[node.index] for node in nodes],
            "split_indices": [int(node.column[1:]) if node.left else 0 for node in nodes],
            "split_conditions": [first_above(node.threshold) if node.left else node.value for node in nodes],
            "default_left": [int(bool(node.missing_left)) for node in nodes],
            "split_type": [0] * len(nodes),
            "base_weights": [node.value for node in nodes],
            "loss_changes": [node.gain for node in nodes],
            "sum_hessian": [node.cover for node in nodes],
        }
    return xgb.Booster({"nthread": THREADS}, model_file=bytearray(json.dumps(saved).encode()))


def first_above(threshold):
    near = np.float32(min(threshold, 1e38))
    return float(near if float(near) > threshold else np.nextafter(near, np.float32(np.inf)))


def compare(name, ours, theirs, tolerance=None):
    times, results = in_turn({"ours": ours, "theirs": theirs}, seconds=0.5, most=15)
    if tolerance:
        np.testing.assert_allclose(results["ours"], results["theirs"], atol=tolerance)
    row(name, duration(times["ours"]), duration(times["theirs"]), f"{times['theirs'] / times['ours']:.1f}×")


def beside_xgboost(name, problem, recipe):
    model, X = glassboost(problem, recipe)().__self__.model_, problem.X_test
    booster, few = as_booster(model, X.shape[1]), X[:2000]
    compare(
        f"predict {len(X):,} rows: {name}",
        lambda: model.predict_raw(X) - model.base,
        lambda: booster.inplace_predict(X),
        1e-3,
    )
    compare(
        f"SHAP of {len(few):,} rows: {name}",
        lambda: model.shap(few).values,
        lambda: booster.predict(xgb.DMatrix(few), pred_contribs=True)[:, :-1],
        1e-3,
    )
    compare(
        f"interactions of 256 rows: {name}",
        lambda: model.shap_interactions(X[:256]).values,
        lambda: booster.predict(xgb.DMatrix(X[:256]), pred_interactions=True)[:, :-1, :-1],
        1e-3,
    )


def main(_folder, only=""):
    heading("Same trees", "Glassboost", "XGBoost", "Lead")
    for name, (shape, recipe) in SHAPES.items():
        if only in name:
            beside_xgboost(name, generate(*shape), recipe)

    heading("Symmetric trees of depth 6, 50,000 rows", "Glassboost", "CatBoost", "Lead")
    problem = generate(20_000, 28, "regression")
    by_column = np.asfortranarray(problem.X_test)
    for rounds in (100, 1000):
        recipe = Recipe(policy="symmetric", rounds=rounds)
        ours, theirs = glassboost(problem, recipe)(), PEERS["CatBoost"](problem, recipe)()
        compare(
            f"{rounds:,} trees",
            lambda f=ours: f(by_column),
            lambda f=theirs: f(by_column, thread_count=THREADS),
        )

    rows = [each[None] for each in problem.X_test[:300]]
    predictors = {
        name: make(problem, Recipe())() for name, make in {"Glassboost": glassboost, **PEERS}.items()
    }
    times, _ = in_turn({name: lambda f=f: [f(each) for each in rows] for name, f in predictors.items()}, 0.3)
    heading("100 trees of depth 6", *times, "Lead")
    lead = min(times[name] for name in PEERS) / times["Glassboost"]
    row("one row from an array", *(duration(each / len(rows)) for each in times.values()), f"{lead:.1f}×")
