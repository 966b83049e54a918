"""Other libraries' models, predicted and explained by Glassboost and by their own library, in CPU time."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import xgboost
from measuring import duration, heading, in_turn, row
from problems import generate
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import glassboost as gb

TREES, THREADS, SHAP_ROWS = 300, 1, 500

# Each of these returns what to import, and the library's own functions for raw scores and SHAP values.


def from_xgboost(problem, folder):
    rows = xgboost.DMatrix(problem.X, problem.y, enable_categorical=True)
    booster = xgboost.train({"objective": "binary:logistic", "eta": 0.1, "nthread": THREADS}, rows, TREES)
    booster.save_model(path := folder / "model.ubj")
    return (
        path,
        lambda X: booster.inplace_predict(X, predict_type="margin"),
        lambda X: booster.predict(xgboost.DMatrix(X, enable_categorical=True), pred_contribs=True),
    )


def from_lightgbm(problem, folder):
    settings = {"objective": "binary", "num_threads": THREADS, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(problem.X, problem.y), TREES)
    booster.save_model(path := folder / "model.txt")
    return (
        path,
        lambda X: booster.predict(X, raw_score=True, num_threads=THREADS),
        lambda X: booster.predict(X, pred_contrib=True, num_threads=THREADS),
    )


def from_catboost(problem, folder):
    categorical = [name for name in getattr(problem.X, "columns", ()) if name.startswith("k")]
    fitted = catboost.CatBoostClassifier(TREES, thread_count=THREADS, verbose=0, allow_writing_files=False)
    fitted.fit(problem.X, problem.y, cat_features=categorical)
    fitted.save_model(str(path := folder / "model.json"), "json")
    return (
        path,
        lambda X: fitted.predict(X, "RawFormulaVal", thread_count=THREADS),
        lambda X: fitted.get_feature_importance(
            catboost.Pool(X, cat_features=categorical), type="ShapValues", thread_count=THREADS
        ),
    )


def from_scikit_learn(problem, folder):
    fitted = HistGradientBoostingClassifier(max_iter=TREES, early_stopping=False).fit(problem.X, problem.y)
    return fitted, fitted.decision_function, None


def compare(ours, theirs, X):
    """Return a cell with both times and our lead, and the largest difference between the results."""
    ours(X[:100])  # compiles the kernels
    times, results = in_turn(
        {"ours": lambda: ours(X), "theirs": lambda: theirs(X)}, 0.3, clock=time.process_time
    )
    cell = f"{duration(times['ours'])} / {duration(times['theirs'])} ({times['theirs'] / times['ours']:.1f}×)"
    return cell, np.abs(results["ours"] - results["theirs"]).max()


def measure(name, train, problem):
    with tempfile.TemporaryDirectory() as folder:
        source, predict, explain = train(problem, Path(folder))
        start = time.process_time()
        model = replace(gb.import_model(source), n_jobs=THREADS)
        seconds = time.process_time() - start
    X = problem.X_test
    found = [compare(model.predict_raw, predict, rows) for rows in (X, X[:1])]
    if explain:
        found.append(compare(lambda X: model.shap(X).values, lambda X: explain(X)[:, :-1], X[:SHAP_ROWS]))
    cells, differences = zip(*found, strict=True)
    row(name, duration(seconds), *cells, *[""] * (not explain), f"{max(differences):.0e}")


if __name__ == "__main__":
    gb.import_model  # noqa: B018 (loads the engine, so that no import's time includes that)
    threadpool_limits(THREADS)
    heading(
        "Model", "Import", "Predict 50,000 rows", "One row", f"SHAP of {SHAP_ROWS} rows", "Largest difference"
    )
    trainers = {"XGBoost": from_xgboost, "LightGBM": from_lightgbm, "CatBoost": from_catboost}
    for form, label in (("float32", "numbers"), ("categories", "categories")):
        for library, train in (trainers | {"scikit-learn": from_scikit_learn}).items():
            measure(f"{library}, {label}", train, generate(10_000, 20, form=form))
