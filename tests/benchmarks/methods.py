"""Each preset and each loss beside the library known for it, with matched settings, on real tables."""

from collections import defaultdict

import catboost
import lightgbm
import numpy as np
import xgboost
from measuring import geometric_mean, heading, in_turn, row
from peers import THREADS, categorical
from problems import real_tables
from sklearn import ensemble, metrics

import glassboost as gb
from glassboost.losses import Targets
from glassboost.losses.survival import concordance

MATCHED = {"n_estimators": 100, "learning_rate": 0.1, "n_jobs": THREADS}
LIGHTGBM = MATCHED | {"verbose": -1}
FRIEDMAN_ROWS = 10_000  # scikit-learn's exact search is slow


def as_numbers(X):
    return X.astype(float).fillna(-1e9)


def ours(problem, preset, **settings):
    kind = gb.GlassboostClassifier if problem.task in ("binary", "multiclass") else gb.GlassboostRegressor
    return kind(preset=preset, **MATCHED | settings)


def presets(problem):
    """Name, our model, the peer's model, and what turns the features into the form that both get."""
    kind = "Regressor" if problem.task == "regression" else "Classifier"
    yield (
        "friedman",
        ours(problem, "friedman", tree_method="exact"),
        getattr(ensemble, "GradientBoosting" + kind)(),
        as_numbers,
    )
    # XGBoost's softmax h is 2p(1 − p), ours p(1 − p)·K/(K − 1); this ratio makes the trees the same.
    ratio = 2 * (1 - 1 / (problem.y.max() + 1)) if problem.task == "multiclass" else 1
    scaled = {"learning_rate": 0.1 * ratio, "reg_lambda": ratio, "min_child_weight": ratio}
    theirs = getattr(xgboost, "XGB" + kind)(**MATCHED | scaled, enable_categorical=True)
    yield "xgboost", ours(problem, "xgboost"), theirs, None
    yield "lightgbm", ours(problem, "lightgbm"), getattr(lightgbm, "LGBM" + kind)(**LIGHTGBM), None
    theirs = getattr(catboost, "CatBoost" + kind)(
        iterations=100,
        learning_rate=0.1,
        boosting_type="Ordered",
        l2_leaf_reg=1,
        leaf_estimation_iterations=1,
        max_ctr_complexity=1,
        cat_features=categorical(problem.X),
        thread_count=THREADS,
        verbose=0,
        allow_writing_files=False,
    )
    yield (
        "catboost",
        ours(problem, "catboost", reg_lambda=1, ordered_boosting=True, subsample=1),
        theirs,
        None,
    )


def preset_cases(problem):
    for name, *models, convert in presets(problem):
        rows = problem.first_rows(FRIEDMAN_ROWS) if name == "friedman" else problem
        X, X_test = (convert(each) if convert else each for each in (rows.X, rows.X_test))
        method = "predict" if problem.task == "regression" else "predict_proba"
        fits = [lambda model=model, X=X, y=rows.y: model.fit(X, y) for model in models]
        yield (
            f"preset {name}",
            *fits,
            lambda model, X=X_test, method=method: problem.loss(getattr(model, method)(X)),
        )


def regression_cases(problem):
    X, y, X_test, y_test = (
        problem.X,
        problem.y / problem.y.std(),
        problem.X_test,
        problem.y_test / problem.y.std(),
    )

    def huber(y, predicted):
        error = abs(y - predicted)
        return np.where(error < 0.5, error**2 / 2, 0.5 * (error - 0.25)).mean()

    for name, objective, alpha, score in (
        ("absolute_error", "l1", 0.5, metrics.mean_absolute_error),
        ("quantile", "quantile", 0.9, lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.9)),
        ("huber", "huber", 0.5, huber),
        ("poisson", "poisson", 0.5, metrics.mean_poisson_deviance),
        ("gamma", "gamma", 0.5, metrics.mean_gamma_deviance),
        ("tweedie", "tweedie", 0.5, lambda *pair: metrics.mean_tweedie_deviance(*pair, power=1.5)),
    ):
        parameter = {"quantile": {"quantile": alpha}, "huber": {"huber_delta": alpha}}.get(name, {})
        models = (
            ours(problem, "lightgbm", loss=name, **parameter),
            lightgbm.LGBMRegressor(**LIGHTGBM, objective=objective, alpha=alpha, poisson_max_delta_step=1e-9),
        )
        fits = [lambda model=model: model.fit(X, y) for model in models]
        yield f"loss {name}", *fits, lambda model, score=score: score(y_test, model.predict(X_test))


def role_case(problem):
    X, y, X_test, y_test, [(role, role_test)] = (
        problem.X,
        problem.y,
        problem.X_test,
        problem.y_test,
        problem.roles.values(),
    )
    if problem.task == "count":
        model, rate = ours(problem, "xgboost", max_depth=3, min_child_weight=20), y.sum() / role.sum()
        theirs = xgboost.XGBRegressor(
            **MATCHED,
            objective="count:poisson",
            max_depth=3,
            min_child_weight=20,
            max_delta_step=0.7,
            enable_categorical=True,
        )

        def deviance(fitted):
            more = {"exposure": role_test} if fitted is model else {"base_margin": np.log(role_test * rate)}
            return metrics.mean_poisson_deviance(y_test, fitted.predict(X_test, **more))

        fits = (
            lambda: model.fit(X, y, exposure=role),
            lambda: theirs.fit(X, y, base_margin=np.log(role * rate)),
        )
        return "loss poisson, with exposure", *fits, deviance
    if problem.task == "survival":
        model, held = (
            ours(problem, "xgboost", max_depth=3, min_child_weight=1),
            Targets(y_test * 1.0, event=role_test * 1.0),
        )
        theirs = xgboost.XGBRegressor(
            **MATCHED, objective="survival:cox", max_depth=3, enable_categorical=True
        )
        fits = lambda: model.fit(X, y, event=role), lambda: theirs.fit(X, np.where(role, y + 0.5, -y - 0.5))
        return "loss cox", *fits, lambda fitted: 1 / concordance(held, fitted.predict(X_test))

    def ndcg(fitted):
        scores, queries = fitted.predict(X_test), [role_test == query for query in np.unique(role_test)]
        each = [metrics.ndcg_score([2.0 ** y_test[q] - 1], [scores[q]], k=10) for q in queries if q.sum() > 1]
        return 1 / np.mean(each)

    sizes = np.diff(np.flatnonzero(np.r_[True, role[1:] != role[:-1], True]))
    models = gb.GlassboostRanker(preset="lightgbm", **MATCHED), lightgbm.LGBMRanker(**LIGHTGBM)
    return "loss lambdamart", *(lambda model=model: model.fit(X, y, group=sizes) for model in models), ndcg


def main(folder, only=""):
    """Every score is turned so that lower is better."""
    results = defaultdict(list)
    for table, problem in real_tables(folder):
        cases = [role_case(problem)] if problem.roles else list(preset_cases(problem))
        for name, fit, their_fit, score in cases + (
            list(regression_cases(problem)) if problem.task == "regression" else []
        ):
            if only in name:
                if name not in results:
                    fit()  # loads its kernels
                times, models = in_turn({"ours": fit, "theirs": their_fit}, seconds=0.3)
                results[name].append(
                    (score(models["ours"]) / score(models["theirs"]), times["theirs"] / times["ours"], table)
                )
    heading("Method", "Tables", "Test metric, ours over theirs", "Worst table", "Speed lead", "Least lead")
    for name, each in results.items():
        scores, leads, tables = zip(*each, strict=True)
        worst = f"{max(scores):.3f} ({tables[np.argmax(scores)]})"
        row(
            name,
            len(each),
            f"{geometric_mean(scores):.3f}",
            worst,
            f"{geometric_mean(leads):.1f}×",
            f"{min(leads):.1f}×",
        )
