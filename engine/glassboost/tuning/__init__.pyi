from .cross_validation import CrossValidation as CrossValidation
from .search import USUAL_SECONDS as USUAL_SECONDS
from .search import Tuning as Tuning
from .search_space import usual_search as usual_search
from .splits import MOST_FOLDS as MOST_FOLDS
from .splits import USUAL_FOLDS as USUAL_FOLDS
from .trials import TuningTrial as TuningTrial
