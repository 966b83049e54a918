from .dependence import PartialDependence as PartialDependence
from .encoded import PreparedRows as PreparedRows
from .importance import GAIN_BIAS as GAIN_BIAS
from .interactions import PairDependence as PairDependence
from .row import Waterfall as Waterfall
from .row import WaterfallStep as WaterfallStep
from .row import editable_columns as editable_columns
from .scale import Scale as Scale
