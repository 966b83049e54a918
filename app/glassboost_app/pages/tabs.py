"""The pages that have a tab, in order. Importing this is slow, so the window does it in a job."""

from glassboost_app.pages.data import DataPage
from glassboost_app.pages.page import Page
from glassboost_app.pages.train import TrainPage

PAGES: tuple[type[Page], ...] = (DataPage, TrainPage)
