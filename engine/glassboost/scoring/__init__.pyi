from .actuals import Actuals as Actuals
from .answers import explained_outputs as explained_outputs
from .drift import SHIFTED as SHIFTED
from .drift import ColumnDrift as ColumnDrift
from .files import Scored as Scored
from .inputs import OUTSIDE_FILTER as OUTSIDE_FILTER
