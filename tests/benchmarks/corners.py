"""Training with each loss, growth policy, sampling and kind of feature, beside XGBoost and LightGBM."""

from typing import NamedTuple

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from measuring import duration, geometric_mean, heading, in_turn, row
from peers import THREADS
from problems import generate
from scipy import special

import glassboost as gb

ROUNDS, QUERY = 100, 50  # the rows in a query
TABLES = {
    "3,000 × 10": (3000, 10, "float32"),
    "100,000 × 30": (100_000, 30, "float32"),
    "5,000 × 400": (5000, 400, "float32"),
    "40,000 × 18, 8 categorical": (40_000, 10, "categories"),
}


class Case(NamedTuple):
    """The kind of target, and each library's settings for one way to train. None if it has no such way."""

    target: str
    ours: dict
    xgboost: dict | None
    lightgbm: dict | None


def log_loss(truth, raw):
    chance = special.expit(raw)
    return chance - truth, chance * (1 - chance)


def peers_log_loss(raw, rows):
    return log_loss(rows.get_label(), raw)


def loss(target, ours, xgboost, lightgbm, **more):
    theirs = ({"objective": name} if isinstance(name, str) else name for name in (xgboost, lightgbm))
    return Case(target, {"loss": ours, **more}, *theirs)


def method(ours, xgboost, lightgbm):
    return Case(
        "binary",
        {"loss": "log_loss"} | ours,
        None if xgboost is None else {"objective": "binary:logistic"} | xgboost,
        {"objective": "binary"} | lightgbm,
    )


CASES = {
    "squared error": loss("number", "squared_error", "reg:squarederror", "regression"),
    "log loss": method({}, {}, {}),
    "8 classes": loss(
        "classes",
        "softmax",
        {"objective": "multi:softprob", "num_class": 8},
        {"objective": "multiclass", "num_class": 8},
    ),
    "absolute error": loss("number", "absolute_error", "reg:absoluteerror", "regression_l1"),
    "quantile": loss(
        "number",
        "quantile",
        {"objective": "reg:quantileerror", "quantile_alpha": 0.8},
        {"objective": "quantile", "alpha": 0.8},
        quantile=0.8,
    ),
    "Huber": loss("number", "huber", "reg:pseudohubererror", "huber", huber_delta=1),
    "Poisson": loss("count", "poisson", "count:poisson", "poisson"),
    "gamma": loss("amount", "gamma", "reg:gamma", "gamma"),
    "Tweedie": loss("count", "tweedie", "reg:tweedie", "tweedie"),
    "LambdaMART": loss("grade", "lambdamart", "rank:ndcg", "lambdarank"),
    "Cox": loss("time", "cox", "survival:cox", None),
    "a loss function": Case(
        "binary", {"loss": log_loss}, {"obj": peers_log_loss}, {"objective": peers_log_loss}
    ),
    "leaf-wise": method(
        {"grow_policy": "leafwise", "max_leaves": 31, "max_depth": None},
        {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0},
        {"num_leaves": 31, "max_depth": -1},
    ),
    "half the rows": method(
        {"subsample": 0.5}, {"subsample": 0.5}, {"bagging_fraction": 0.5, "bagging_freq": 1}
    ),
    "half the columns": method(
        {"colsample_bytree": 0.5}, {"colsample_bytree": 0.5}, {"feature_fraction": 0.5}
    ),
    "GOSS": method({"sampling": "goss"}, None, {"data_sample_strategy": "goss"}),
    "1,024 bins": method({"max_bin": 1024}, {"max_bin": 1024}, {"max_bin": 1024}),
    "AUC on validation rows": method({"eval_metric": "auc"}, {"eval_metric": "auc"}, {"metric": "auc"}),
}


def targets(kind, signal):
    """Return a target of this kind, and any roles that it needs."""
    random, ranks = np.random.default_rng(0), signal.argsort().argsort() / len(signal)
    if kind == "grade":
        return (5 * ranks**3).astype(int), {"group": np.arange(len(signal)) // QUERY}
    if kind == "time":
        return random.exponential(np.exp(-signal / 2)), {"event": random.random(len(signal)) < 0.7}
    return {
        "number": signal,
        "binary": (ranks > 0.5).astype(int),
        "classes": (8 * ranks).astype(int),
        "count": random.poisson(np.exp(signal / 3)),
        "amount": random.gamma(2, np.exp(signal / 3)),
    }[kind], {}


def contenders(case, problem, threads):
    X, (y, roles) = problem.X, targets(case.target, problem.y)
    held = [(problem.X_test, targets(case.target, problem.y_test)[0])] * ("eval_metric" in case.ours)
    kinds = {
        "binary": gb.GlassboostClassifier,
        "classes": gb.GlassboostClassifier,
        "grade": gb.GlassboostRanker,
    }
    ours = kinds.get(case.target, gb.GlassboostRegressor)(
        **{"preset": "xgboost", "n_estimators": ROUNDS, "learning_rate": 0.1, "n_jobs": threads} | case.ours
    )

    def xgboost():
        settings, options = dict(case.xgboost), {"enable_categorical": True, "nthread": threads}
        label = np.where(roles["event"], y, -y) if "event" in roles else y
        rows = xgb.QuantileDMatrix(
            X, label, qid=roles.get("group"), max_bin=settings.get("max_bin", 256), **options
        )
        sets = [(xgb.DMatrix(*each, **options), "held") for each in held]
        own = settings.pop("obj", None)
        xgb.train(
            {"eta": 0.1, "nthread": threads} | settings, rows, ROUNDS, evals=sets, obj=own, verbose_eval=False
        )

    def lightgbm():
        usual = {"max_depth": 6, "num_leaves": 64, "lambda_l2": 1, "num_threads": threads, "verbose": -1}
        usual |= {"min_data_in_leaf": 1, "min_sum_hessian_in_leaf": 1}
        rows = lgb.Dataset(X, y, group=np.bincount(roles["group"]) if "group" in roles else None)
        sets = [rows.create_valid(*each) for each in held]
        lgb.train(usual | case.lightgbm, rows, ROUNDS, valid_sets=sets, callbacks=[lgb.record_evaluation({})])

    peers = {"XGBoost": case.xgboost and xgboost, "LightGBM": case.lightgbm and lightgbm}
    return {"Glassboost": lambda: ours.fit(X, y, eval_set=held, **roles)} | {
        name: fit for name, fit in peers.items() if fit
    }


def main(_, only=""):
    problems = [generate(rows, columns, "regression", form) for rows, columns, form in TABLES.values()]
    heading("Lead over the faster peer (our time)", *TABLES)
    leads = []
    for name, case in CASES.items():
        cells = []
        for problem in problems if only in name else ():
            times, _ = in_turn(contenders(case, problem, THREADS), seconds=0.3, most=5)
            ours = times.pop("Glassboost")
            leads.append(min(times.values()) / ours)
            cells.append(f"{leads[-1]:.1f}× ({duration(ours)})")
        if cells:
            row(name, *cells)
    slow = sum(each < 3 for each in leads)
    print(f"\nGeometric mean {geometric_mean(leads):.1f}×; {slow} of {len(leads)} under 3×.")
