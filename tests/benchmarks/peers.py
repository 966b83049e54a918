"""Each library with the same settings, through its fastest interface.

An entry takes a problem and a recipe, does any conversion that the library's users would do once, and returns
`fit`, which is timed and returns a function that predicts. It returns None if it cannot follow the recipe.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

THREADS = 2


@dataclass(frozen=True)
class Recipe:
    depth: int | None = 6
    leaves: int | None = None
    policy: str = "depthwise"
    subsample: float = 1.0
    validation: bool = False
    rounds: int = 100
    rate: float = 0.1

    @property
    def most_leaves(self):
        return self.leaves or 2**self.depth


def categorical(X):
    return [name for name in X if X[name].dtype == "category"] if isinstance(X, pd.DataFrame) else []


def weights(problem):
    return problem.roles["weight"][0] if "weight" in problem.roles else None


def classes(problem):
    return int(problem.y.max()) + 1


def glassboost(problem, recipe):
    import glassboost as gb

    kind = gb.GlassboostRegressor if problem.task == "regression" else gb.GlassboostClassifier
    model = kind(
        preset="xgboost",
        n_estimators=recipe.rounds,
        learning_rate=recipe.rate,
        max_depth=recipe.depth,
        max_leaves=recipe.leaves,
        grow_policy=recipe.policy,
        subsample=recipe.subsample,
        reg_lambda=1,
        min_child_weight=0 if recipe.policy == "symmetric" else 1,
        n_jobs=THREADS,
    )

    def fit():
        held = [(problem.X_test, problem.y_test)] * recipe.validation
        model.fit(problem.X, problem.y, sample_weight=weights(problem), eval_set=held)
        return model.predict if problem.task == "regression" else model.predict_proba

    return fit


def xgboost(problem, recipe):
    import xgboost as xgb

    if recipe.policy == "symmetric":
        return None
    settings = {
        "eta": recipe.rate,
        "max_depth": recipe.depth or 0,
        "max_leaves": recipe.leaves or 0,
        "nthread": THREADS,
        "grow_policy": "lossguide" if recipe.policy == "leafwise" else "depthwise",
        "subsample": recipe.subsample,
        "objective": {"regression": "reg:squarederror", "binary": "binary:logistic"}.get(problem.task),
    }
    if problem.task == "multiclass":  # its h is 2p(1 − p); these three make its trees the same as the others'
        ratio = 2 * (1 - 1 / classes(problem))
        settings |= {"objective": "multi:softprob", "num_class": classes(problem), "eta": recipe.rate * ratio}
        settings |= {"lambda": ratio, "min_child_weight": ratio}
    options = {"enable_categorical": True, "nthread": THREADS}

    def fit():
        rows = xgb.QuantileDMatrix(problem.X, problem.y, weight=weights(problem), **options)
        held = [
            (xgb.DMatrix(problem.X_test, problem.y_test, **options), "v") for _ in range(recipe.validation)
        ]
        return xgb.train(settings, rows, recipe.rounds, evals=held, verbose_eval=False).inplace_predict

    return fit


def lightgbm(problem, recipe, **more):
    import lightgbm as lgb

    if recipe.policy == "symmetric":
        return None
    settings = {
        "objective": problem.task,
        "num_class": classes(problem) if problem.task == "multiclass" else 1,
        "learning_rate": recipe.rate,
        "max_depth": recipe.depth or -1,
        "num_leaves": recipe.most_leaves,
        "lambda_l2": 1,
        "min_sum_hessian_in_leaf": 1,
        "min_data_in_leaf": 1,
        "num_threads": THREADS,
        "bagging_fraction": recipe.subsample,
        "bagging_freq": 1,
        "verbose": -1,
        **more,
    }

    def fit():
        rows = lgb.Dataset(problem.X, problem.y, weight=weights(problem))
        held = [rows.create_valid(problem.X_test, problem.y_test) for _ in range(recipe.validation)]
        return lgb.train(
            settings, rows, recipe.rounds, valid_sets=held, callbacks=[lgb.record_evaluation({})]
        ).predict

    return fit


def lightgbm_quantized(problem, recipe):
    return lightgbm(problem, recipe, use_quantized_grad=True)


def catboost(problem, recipe):
    """Symmetric trees are its fastest, so it also uses them where the others grow depth-wise."""
    import catboost as cb

    settings = (
        {"grow_policy": "Lossguide", "max_leaves": recipe.leaves} if recipe.policy == "leafwise" else {}
    )
    settings |= (
        {"bootstrap_type": "Bernoulli", "subsample": recipe.subsample}
        if recipe.subsample < 1
        else {"bootstrap_type": "No"}
    )
    model = (cb.CatBoostRegressor if problem.task == "regression" else cb.CatBoostClassifier)(
        iterations=recipe.rounds,
        learning_rate=recipe.rate,
        depth=recipe.depth or 16,
        l2_leaf_reg=1,
        border_count=254,
        random_strength=0,
        leaf_estimation_iterations=1,
        boosting_type="Plain",
        max_ctr_complexity=1,
        boost_from_average=problem.task != "multiclass",
        thread_count=THREADS,
        verbose=0,
        allow_writing_files=False,
        **settings,
    )
    X = np.asfortranarray(problem.X) if isinstance(problem.X, np.ndarray) else problem.X

    def fit():
        held = (problem.X_test, problem.y_test) if recipe.validation else None
        model.fit(X, problem.y, cat_features=categorical(X), eval_set=held, use_best_model=False)
        return model.predict if problem.task == "regression" else model.predict_proba

    return fit


def scikit_learn(problem, recipe):
    from sklearn import ensemble

    too_many = any(problem.X[name].nunique() > 255 for name in categorical(problem.X))
    if recipe.policy == "symmetric" or recipe.subsample < 1 or sparse.issparse(problem.X) or too_many:
        return None
    is_regression = problem.task == "regression"
    model = (
        ensemble.HistGradientBoostingRegressor if is_regression else ensemble.HistGradientBoostingClassifier
    )(
        max_iter=recipe.rounds,
        learning_rate=recipe.rate,
        max_depth=recipe.depth,
        max_leaf_nodes=recipe.leaves,
        l2_regularization=1,
        min_samples_leaf=1,
        early_stopping=recipe.validation,
        n_iter_no_change=recipe.rounds,
    )

    def fit():
        model.fit(
            problem.X,
            problem.y,
            **{"X_val": problem.X_test, "y_val": problem.y_test} if recipe.validation else {},
        )
        return model.predict if is_regression else model.predict_proba

    return fit


def chimeraboost(problem, recipe):
    """It has only symmetric trees. Its extras, which the others lack, are turned off."""
    import chimeraboost as ch

    if recipe.policy == "leafwise" or sparse.issparse(problem.X):
        return None
    kind = ch.ChimeraBoostRegressor if problem.task == "regression" else ch.ChimeraBoostClassifier
    model = kind(
        n_estimators=recipe.rounds,
        learning_rate=recipe.rate,
        depth=recipe.depth,
        l2_leaf_reg=1,
        max_bins=255,
        subsample=recipe.subsample,
        thread_count=THREADS,
        early_stopping=False,
        linear_leaves=False,
        cross_features=False,
        leaf_estimation_iterations=1,
        cat_combinations=False,
    )
    places = [problem.X.columns.get_loc(name) for name in categorical(problem.X)]

    def fit():
        held = (problem.X_test, problem.y_test) if recipe.validation else None
        model.fit(problem.X, problem.y, cat_features=places or None, eval_set=held)
        return model.predict if problem.task == "regression" else model.predict_proba

    return fit


PEERS = {
    "XGBoost": xgboost,
    "LightGBM": lightgbm,
    "LightGBM quantized": lightgbm_quantized,
    "CatBoost": catboost,
    "scikit-learn": scikit_learn,
    "ChimeraBoost": chimeraboost,
}
