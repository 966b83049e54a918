"""Gradient boosting that you can see through."""

from importlib import import_module
from typing import TYPE_CHECKING

from glassboost.errors import (
    ClusterError,
    DataError,
    ExportError,
    FileError,
    GlassboostError,
    OutOfMemoryError,
    SettingError,
)

# Each name loads on first use, so that a window or `--help` need not wait for pandas and numba.
_HOMES = {
    "Dataset": "data.dataset",
    "GlassboostClassifier": "estimators",
    "GlassboostRanker": "estimators",
    "GlassboostRegressor": "estimators",
    "Model": "model.model",
    "Plan": "project.plan",
    "Project": "project.contents",
    "Roles": "data.dataset",
    "Run": "training.run",
    "SavedRun": "project.entries",
    "Split": "data.splits",
    "Table": "project.table",
    "as_python": "project.script",
    "choose_cutoff": "evaluation.evaluation",
    "choose_settings": "training.defaults",
    "cross_validate": "tuning.cross_validation",
    "compare_rows": "scoring.drift",
    "describe": "data.summary.describe",
    "evaluate": "evaluation.evaluation",
    "export": "model.export.files",
    "find_row": "explain.row",
    "find_stall": "evaluation.stalling",
    "importances": "explain.importance",
    "largest_errors": "explain.misses",
    "load": "model.model",
    "load_project": "project.loading",
    "partial_dependence": "explain.dependence",
    "permutation_importance": "explain.importance",
    "predict_dask": "scoring.cluster",
    "predict_file": "scoring.files",
    "prediction_by_round": "explain.row",
    "prepare": "data.prepare",
    "read_table": "data.reading",
    "serve": "server",
    "server_app": "server",
    "shap_importance": "explain.importance",
    "split_rows": "evaluation.origin",
    "strongest_interaction": "explain.dependence",
    "to_sql": "model.export.sql",
    "train": "api",
    "tune": "tuning.search",
    "warm_up": "training.warm_up",
    "waterfall": "explain.row",
    "what_if": "explain.row",
}

__all__ = [
    "ClusterError",
    "DataError",
    "ExportError",
    "FileError",
    "GlassboostError",
    "OutOfMemoryError",
    "SettingError",
    *_HOMES,
]

if TYPE_CHECKING:
    from glassboost.api import train as train
    from glassboost.data.dataset import Dataset as Dataset
    from glassboost.data.dataset import Roles as Roles
    from glassboost.data.prepare import prepare as prepare
    from glassboost.data.reading import read_table as read_table
    from glassboost.data.splits import Split as Split
    from glassboost.data.summary.describe import describe as describe
    from glassboost.estimators import GlassboostClassifier as GlassboostClassifier
    from glassboost.estimators import GlassboostRanker as GlassboostRanker
    from glassboost.estimators import GlassboostRegressor as GlassboostRegressor
    from glassboost.evaluation.evaluation import choose_cutoff as choose_cutoff
    from glassboost.evaluation.evaluation import evaluate as evaluate
    from glassboost.evaluation.origin import split_rows as split_rows
    from glassboost.evaluation.stalling import find_stall as find_stall
    from glassboost.explain.dependence import partial_dependence as partial_dependence
    from glassboost.explain.dependence import strongest_interaction as strongest_interaction
    from glassboost.explain.importance import importances as importances
    from glassboost.explain.importance import permutation_importance as permutation_importance
    from glassboost.explain.importance import shap_importance as shap_importance
    from glassboost.explain.misses import largest_errors as largest_errors
    from glassboost.explain.row import find_row as find_row
    from glassboost.explain.row import prediction_by_round as prediction_by_round
    from glassboost.explain.row import waterfall as waterfall
    from glassboost.explain.row import what_if as what_if
    from glassboost.model.export.files import export as export
    from glassboost.model.export.sql import to_sql as to_sql
    from glassboost.model.model import Model as Model
    from glassboost.model.model import load as load
    from glassboost.project.contents import Project as Project
    from glassboost.project.entries import SavedRun as SavedRun
    from glassboost.project.loading import load_project as load_project
    from glassboost.project.plan import Plan as Plan
    from glassboost.project.script import as_python as as_python
    from glassboost.project.table import Table as Table
    from glassboost.scoring.cluster import predict_dask as predict_dask
    from glassboost.scoring.drift import compare_rows as compare_rows
    from glassboost.scoring.files import predict_file as predict_file
    from glassboost.server import serve as serve
    from glassboost.server import server_app as server_app
    from glassboost.training.defaults import choose_settings as choose_settings
    from glassboost.training.run import Run as Run
    from glassboost.training.warm_up import warm_up as warm_up
    from glassboost.tuning.cross_validation import cross_validate as cross_validate
    from glassboost.tuning.search import tune as tune
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'glassboost' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"glassboost.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
