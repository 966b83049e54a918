"""Default settings against default CatBoost, on a folder of real tables."""

import catboost
from measuring import duration, geometric_mean, heading, in_turn, row
from peers import THREADS, categorical
from problems import generate, real_tables

import glassboost as gb


def contenders(problem):
    kind, method = (
        ("Regressor", "predict") if problem.task == "regression" else ("Classifier", "predict_proba")
    )
    ours = getattr(gb, "Glassboost" + kind)(n_jobs=THREADS)
    theirs = getattr(catboost, "CatBoost" + kind)(
        verbose=0, allow_writing_files=False, thread_count=THREADS, cat_features=categorical(problem.X)
    )
    return {
        name: lambda model=model: getattr(model.fit(problem.X, problem.y), method)
        for name, model in (("Glassboost", ours), ("CatBoost", theirs))
    }


def main(folder, only=""):
    for task in ("binary", "multiclass"):
        contenders(generate(300, 5, task, "categories"))["Glassboost"]()
    heading("Defaults", "Glassboost", "CatBoost", "Loss ratio", "Time ratio")
    ratios = []
    for name, problem in real_tables(folder):
        if only in name and not problem.roles:
            times, predictors = in_turn(contenders(problem))
            losses = {each: problem.loss(predict(problem.X_test)) for each, predict in predictors.items()}
            ratios.append([each["Glassboost"] / each["CatBoost"] for each in (losses, times)])
            cells = (f"{duration(times[each])} ({losses[each]:.4g})" for each in times)
            row(name, *cells, f"{ratios[-1][0]:.3f}", f"1/{1 / ratios[-1][1]:.1f}")
    if ratios:
        loss, seconds = map(geometric_mean, zip(*ratios, strict=True))
        row("Geometric mean", "", "", f"{loss:.3f}", f"1/{1 / seconds:.1f}")
