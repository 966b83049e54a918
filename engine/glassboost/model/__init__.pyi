from .export import SUFFIXES as SUFFIXES
from .shap_values import ShapValues as ShapValues
from .tree import Node as Node
from .tree import Tree as Tree
from .tree import past_empty_splits as past_empty_splits
