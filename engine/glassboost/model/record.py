"""What a model remembers of its training. Prediction and explanation need none of it."""

from dataclasses import dataclass, field

from glassboost.data.profile import Profile
from glassboost.data.provenance import Provenance
from glassboost.model.bag_record import BagRecord
from glassboost.model.history import History
from glassboost.settings import Settings


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """How a model was trained.

    Attributes
    ----------
    settings : Settings
        The value of every setting, with the defaults filled in.
    history : History
        The learning curves and the best round.
    provenance : Provenance
        The tables that the model learned from, and how their rows were split.
    profile : Profile or None
        How each column was distributed in the training rows, for `compare_rows`.
    bag : BagRecord or None
        The members, if the model has several.
    """

    settings: Settings
    history: History
    provenance: Provenance = field(default_factory=Provenance)
    profile: Profile | None = None
    bag: BagRecord | None = None
