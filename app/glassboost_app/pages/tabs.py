"""The pages that have a tab, in the order of the work. Importing this is slow, so a job does it."""

from glassboost_app.pages.data import DataPage
from glassboost_app.pages.evaluate import EvaluatePage
from glassboost_app.pages.explain import ExplainPage
from glassboost_app.pages.learn import LearnPage
from glassboost_app.pages.page import Page
from glassboost_app.pages.predict import PredictPage
from glassboost_app.pages.runs import RunsPage
from glassboost_app.pages.train import TrainPage
from glassboost_app.pages.trees import TreesPage
from glassboost_app.pages.tune import TunePage

PAGES: tuple[type[Page], ...] = (
    DataPage,
    TrainPage,
    TunePage,
    RunsPage,
    EvaluatePage,
    ExplainPage,
    TreesPage,
    PredictPage,
    LearnPage,
)
