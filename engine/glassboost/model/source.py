"""Where an imported model came from."""

from dataclasses import dataclass
from typing import Any

from glassboost.file_kinds import foreign_library as foreign_library  # for the package's stub
from glassboost.model.checks import require

UNNAMED_TARGET = "target"  # what an imported model calls its target until the user names it


@dataclass(frozen=True)
class ModelSource:
    """The library that trained an imported model. As text, it reads like "XGBoost 3.2".

    Attributes
    ----------
    library, version : str
        The library's name, and its version if the model tells it.
    objective : str
        The library's name for the loss, such as "binary:logistic".
    is_same_loss : bool
        Whether the model's `loss` is that objective. If not, it only has the same link.
    statistics : tuple of str
        Which of "gain", "H" and "rows" the library keeps for each node. None keeps G.
    cover : str
        What a node's cover is in this library, in words. SHAP values weigh the branches by it.
    notes : tuple of str
        Sentences on anything in which the imported model differs from what a user might expect.
    knows_target : bool
        Whether the user has named the target.
    """

    library: str
    version: str = ""
    objective: str = ""
    is_same_loss: bool = True
    statistics: tuple[str, ...] = ()
    cover: str = "the number of training rows"
    notes: tuple[str, ...] = ()
    knows_target: bool = False

    def __str__(self) -> str:
        return f"{self.library} {self.version}".strip()

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "ModelSource":
        """Return the source that a model file describes, or raise a ValueError."""
        lists: dict[str, Any] = {name: tuple(saved[name]) for name in ("statistics", "notes")}
        source = cls(**saved | lists)
        texts = source.library, source.version, source.objective, source.cover, *source.statistics
        require([type(each) is str for each in (*texts, *source.notes)], "its source is wrong")
        require(type(source.is_same_loss) is type(source.knows_target) is bool, "its source is wrong")
        return source
