from .bag_record import BagRecord as BagRecord
from .bag_record import Candidate as Candidate
from .export import SUFFIXES as SUFFIXES
from .shap_values import ShapValues as ShapValues
from .tree import Node as Node
from .tree import Tree as Tree
from .tree import past_empty_splits as past_empty_splits
