"""Other libraries' parameters and values, with Glassboost's spelling of each.

The errors for a foreign name and the tables in `docs/switching.md` are both made from what is declared here.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from numbers import Real
from typing import Any, NamedTuple, ParamSpec, TypeVar

from glassboost.errors import SettingError

P = ParamSpec("P")
T = TypeVar("T")

LIBRARIES = ("XGBoost", "LightGBM", "CatBoost", "scikit-learn")


class Term(NamedTuple):
    """One of our names, and each library's names for the same thing, which are separated by spaces."""

    ours: str  # empty where Glassboost has no such thing
    xgboost: str = ""
    lightgbm: str = ""
    catboost: str = ""
    scikit_learn: str = ""
    note: str = ""  # any change of scale or of form
    convert: Callable[[Any], Any] | None = None  # from their number to ours

    @property
    def theirs(self) -> dict[str, list[str]]:
        """Each library's names, by the library."""
        return {library: names.split() for library, names in zip(LIBRARIES, self[1:5], strict=True)}


def _same(value: Any) -> Any:
    return value


# fmt: off
PARAMETERS = (
    Term("loss", "objective", "objective application", "loss_function objective", convert=_same),
    Term("n_estimators", "num_boost_round num_round",
         "num_iterations num_boost_round num_round num_rounds num_trees nrounds n_iter max_iter",
         "iterations num_trees", "max_iter", convert=_same),
    Term("learning_rate", "eta", "eta shrinkage_rate", "eta", convert=_same),
    Term("max_depth", catboost="depth", convert=_same),
    Term("max_leaves", "", "num_leaves", "num_leaves", "max_leaf_nodes",
         'For their order of growth, also give grow_policy="leafwise".', _same),
    Term("reg_lambda", "lambda", "lambda_l2 lambda", "l2_leaf_reg", "l2_regularization", convert=_same),
    Term("reg_alpha", "alpha", "lambda_l1", convert=_same),
    Term("gamma", "gamma min_split_loss", "min_gain_to_split min_split_gain",
         note="Halve the value: our gain has a factor of ½ that theirs leaves out.",
         convert=lambda gain: gain / 2),
    Term("min_child_weight", lightgbm="min_sum_hessian_in_leaf min_hessian", convert=_same),
    Term("min_child_samples", "", "min_data_in_leaf min_data", "min_data_in_leaf", "min_samples_leaf",
         convert=_same),
    Term("subsample", lightgbm="bagging_fraction", convert=_same),
    Term("subsample_freq", lightgbm="bagging_freq", note="To draw no sample, give subsample=1, not 0 here."),
    Term("colsample_bytree", lightgbm="feature_fraction", convert=_same),
    Term("colsample_bylevel", catboost="rsm", convert=_same),
    Term("colsample_bynode", lightgbm="feature_fraction_bynode", convert=_same),
    Term("colsample_bynode", scikit_learn="max_features", note="It is a share of the columns, not a count."),
    Term("sampling", lightgbm="data_sample_strategy", note='It is "uniform" or "goss".'),
    Term("max_bin", scikit_learn="max_bins", convert=_same),
    Term("max_bin", catboost="border_count", note="Add 1: there is one more bin than borders.",
         convert=lambda borders: borders + 1),
    Term("bundle_columns", lightgbm="enable_bundle", convert=_same),
    Term("monotone_constraints", scikit_learn="monotonic_cst"),
    Term("interaction_constraints", scikit_learn="interaction_cst"),
    Term("early_stopping_rounds", "", "early_stopping_round", "od_wait", "n_iter_no_change", convert=_same),
    Term("early_stopping_rounds", scikit_learn="early_stopping validation_fraction",
         note="None turns it off. To choose the rows that it watches, give fit an eval_set."),
    Term("eval_metric", "feval custom_metric", "metric metrics feval eval_at", "custom_metric", "scoring",
         'It takes names such as "auc" or "ndcg@5", functions, or a list of them.'),
    Term("quantile", "quantile_alpha", "alpha", "", "alpha", convert=_same),
    Term("huber_delta", "huber_slope", "alpha", note="XGBoost's loss is a smooth form of it.", convert=_same),
    Term("tweedie_power", "tweedie_variance_power", "tweedie_variance_power", convert=_same),
    Term("class_weight", "scale_pos_weight", "scale_pos_weight", "scale_pos_weight",
         note="It is a dict of a weight for each class.", convert=lambda weight: {0: 1, 1: weight}),
    Term("class_weight", "", "is_unbalance", "class_weights auto_class_weights",
         note='It is "balanced", or a dict of a weight for each class.'),
    Term("categorical_features", "feature_types", "categorical_feature", "cat_features",
         note="Give it to the constructor. Text and pandas Categoricals are categories already."),
    Term("random_state", "seed", "seed random_seed", "random_seed", convert=_same),
    Term("n_jobs", "nthread", "num_threads nthread", "thread_count", convert=_same),
    Term("verbose", "verbosity verbose_eval", "verbosity", "logging_level metric_period",
         note="It is how many rounds pass between lines, or 0 for none."),
    Term("n_bags", "num_parallel_tree", note='For a random forest, give preset="random_forest".'),
    Term("", "booster", "boosting_type boosting", "boosting_type",
         note='There is no DART or linear booster. See preset="random_forest", sampling="goss" and '
         "ordered_boosting=True."),
    Term("", "num_class", "num_class num_classes", "classes_count", note="The target shows the classes."),
    Term("", "enable_categorical", note="Text and pandas Categoricals are always categories."),
    Term("", "", "deterministic force_row_wise force_col_wise",
         note="The same seed always gives the same model."),
    Term("", "device", "device device_type", "task_type", note="Training is on the CPU."),
    Term("", "missing", "zero_as_missing", note="Mark missing values as NaN."),
    Term("", lightgbm="first_metric_only", note="Early stopping watches the last metric alone."),
)

# Keywords of `fit`, `train`, `cross_validate` and the methods that predict.
KEYWORDS = (
    Term("init_score", "base_margin", "", "baseline", note="Give it to fit, and to predict too."),
    Term("init_score", "base_score", scikit_learn="init",
         note="Give it to fit and to predict, as a raw score such as the log-odds."),
    Term("eval_set", "evals", "valid_sets eval_X eval_y", "", "X_val y_val",
         "fit takes a list such as [(X, y)], and train takes one table as validation."),
    Term("validation", "eval_set", "eval_set", "eval_set", note="In train, it is one table."),
    Term("weight", scikit_learn="sample_weight", note="In train, it is a column's name."),
    Term("eval_sample_weight", "sample_weight_eval_set", scikit_learn="sample_weight_val",
         note="It is a list with an array for each eval_set."),
    Term("eval_init_score", "base_margin_eval_set"),
    Term("eval_names", lightgbm="valid_names"),
    Term("group", "qid", catboost="group_id"),
    Term("eval_group", "eval_qid"),
    Term("start", "xgb_model", "init_model", "init_model",
         note="Give fit or train the model to add rounds to."),
    Term("folds", "nfold", "nfold", "fold_count", "cv", convert=_same),
    Term("rounds", "iteration_range ntree_limit", "num_iteration start_iteration", "ntree_end",
         note="It is how many of the first rounds to use."),
    Term("model.predict_raw(X)", "output_margin", "raw_score",
         note="An estimator has its model as model_, and a classifier also has decision_function."),
    Term("model.shap(X)", "pred_contribs", "pred_contrib"),
    Term("model.shap_interactions(X)", "pred_interactions"),
    Term("apply(X)", "pred_leaf", "pred_leaf"),
    Term("", "validate_features", "validate_features", note="Column names are always checked."),
    Term("feature_names", lightgbm="feature_name", note="It is a keyword of fit."),
    Term("", lightgbm="eval_class_weight", note="class_weight holds for every eval_set too."),
)

# The values of some settings, by the setting.
VALUES = {
    "loss": (
        Term("squared_error", "reg:squarederror", "regression l2 mse", "RMSE"),
        Term("log_loss", "binary:logistic", "binary", "Logloss"),
        Term("softmax", "multi:softprob multi:softmax", "multiclass", "MultiClass"),
        Term("absolute_error", "reg:absoluteerror", "regression_l1 l1 mae", "MAE"),
        Term("huber", "reg:pseudohubererror", "huber", "Huber"),
        Term("quantile", "reg:quantileerror", "quantile", "Quantile"),
        Term("cross_entropy", "reg:logistic", "cross_entropy xentropy", "CrossEntropy"),
        Term("poisson", "count:poisson", "poisson", "Poisson"),
        Term("gamma", "reg:gamma", "gamma"),
        Term("tweedie", "reg:tweedie", "tweedie", "Tweedie"),
        Term("lambdamart", "rank:ndcg", "lambdarank", "LambdaMart"),
        Term("cox", "survival:cox", "", "Cox", note="Give an event role in place of negative times."),
    ),
    "grow_policy": (
        Term("depthwise", catboost="Depthwise"),
        Term("leafwise", "lossguide", catboost="Lossguide"),
        Term("symmetric", catboost="SymmetricTree"),
    ),
    "tree_method": (Term("hist", "approx gpu_hist"),),
    "eval_metric": (
        Term("deviance", "gamma-deviance", "gamma_deviance"),
        Term("deviance", "poisson-nloglik gamma-nloglik tweedie-nloglik", "poisson gamma tweedie", "Poisson",
             note="It is twice their number, plus a constant."),
        Term("loss", "cox-nloglik mphe", "huber cross_entropy"),
        *(Term(name.lower(), catboost=name) for name in ("Logloss", "AUC", "Accuracy", "F1", "RMSE", "MAE")),
    ),
}
# fmt: on


def _matches(terms: tuple[Term, ...], name: Any) -> Iterator[tuple[str, Term]]:
    """Yield each term that has this foreign name, after the libraries that use it, as in "XGBoost's"."""
    for term in terms if isinstance(name, str) else ():
        if libraries := [f"{library}'s" for library, names in term.theirs.items() if name in names]:
            yield " and ".join(libraries), term


def name_advice(name: str, value: Any = None) -> str:
    """Return what to write in place of another library's parameter, or "" if it is not known as one."""
    sentences = []
    for whose, term in _matches((*PARAMETERS, *KEYWORDS), name):
        ours, note = term.ours, term.note
        if translated := next(_matches(VALUES.get(ours, ()), value), None):
            ours = f"{ours}={translated[1].ours!r}"
        elif term.convert and isinstance(value, Real):
            ours = f"{ours}={term.convert(value)!r}"
        lead = f"For {whose} {name}, use {ours}." if ours else f"Leave out {whose} {name}."
        sentences.append(f"{lead} {note}".strip())
    return " ".join(sentences)


def value_advice(setting: str, value: Any) -> str:
    """Return what to write in place of another library's value of a setting, or "" if it is not one."""
    return " ".join(
        f"For {whose} {value!r}, use {setting}={term.ours!r}. {term.note}".strip()
        for whose, term in _matches(VALUES.get(setting, ()), value)
    )


def _refuse_foreign(keywords: Mapping[str, Any], owner: Any) -> None:
    """Raise a SettingError for the first keyword that is another library's, or a parameter of `owner`."""
    for name, value in keywords.items():
        if hasattr(owner, "get_params") and name in owner.get_params():
            raise SettingError(f"Give {name} to the constructor of {type(owner).__name__}, or to set_params.")
        if advice := name_advice(name, value):
            raise SettingError(advice)


def translates_keywords(function: Callable[P, T]) -> Callable[P, T]:
    """Make a method answer another library's keyword with our spelling, in place of a bare TypeError."""
    own = frozenset(inspect.signature(function).parameters)

    @wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> T:
        if keywords and not own.issuperset(keywords):
            _refuse_foreign({name: value for name, value in keywords.items() if name not in own}, args[0])
        return function(*args, **keywords)

    return checked
