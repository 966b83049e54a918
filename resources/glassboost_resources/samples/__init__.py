"""Small tables to try the product on. `resources/make_samples.py` writes them."""

from dataclasses import dataclass
from pathlib import Path

_FOLDER = Path(__file__).parent
_GENERATED = "Generated for Glassboost; it describes nobody and nothing real. CC0."


@dataclass(frozen=True)
class Sample:
    """A sample table: its CSV file, the column to predict, and where it comes from."""

    title: str
    description: str
    path: Path
    target: str
    credit: str


SAMPLES = (
    Sample(
        "Subscriber churn",
        "Who cancels? 6,000 generated subscribers, two classes.",
        _FOLDER / "churn.csv",
        "churned",
        _GENERATED,
    ),
    Sample(
        "Flat rents",
        "What does a flat let for? 4,000 generated listings, a number to predict.",
        _FOLDER / "rents.csv",
        "rent",
        _GENERATED,
    ),
    Sample(
        "Palmer penguins",
        "Which species is it? 344 measured penguins, three classes.",
        _FOLDER / "penguins.csv",
        "species",
        "Kristen Gorman and Palmer Station LTER; "
        "prepared by Allison Horst, Alison Hill and Kristen Gorman (2020). CC0.",
    ),
    Sample(
        "Breast cancer",
        "Is the tumour malignant? 569 biopsies with 30 measurements, two classes.",
        _FOLDER / "breast_cancer.csv",
        "diagnosis",
        "W. Wolberg, O. Mangasarian and N. Street, Breast Cancer Wisconsin (Diagnostic), UCI Machine "
        "Learning Repository, doi:10.24432/C5DW2B; column names from scikit-learn. "
        "CC BY 4.0 (creativecommons.org/licenses/by/4.0).",
    ),
)
