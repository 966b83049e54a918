"""What SHAP needs to know about the path to each node. It holds for all rows, so a model finds it once."""

from typing import Annotated, Any

from glassboost.kernels.compiler import Kernel
from glassboost.kernels.memory import Indices, Struct
from glassboost.kernels.prediction import Trees
from glassboost.kernels.records import record

# A node's column is the one that its parent tests. Nodes are numbered within their tree.
PATH = record(
    share="f8",  # of the cover, that passes all the path's tests of the node's column
    parent="i4",
    earlier="i4",  # the last node above with the same column, or else the root, whose share is 1
    depth="i4",
    columns="i4",  # the number of distinct columns on the path
)


class Paths(Struct):
    """The arguments and results of `find_paths`."""

    trees: Trees
    nodes: Annotated[Any, PATH]  # (nodes,): one tree after another
    most_columns: Indices  # (trees,): on any path of each tree


@Kernel
def find_paths(job: Paths, count: int, _: int) -> None:
    """Describe the path to each node of so many trees. The results must hold zeros beforehand."""
    trees = job.trees
    for tree in range(count):
        start = trees.starts[tree]
        rules, covers, paths = trees.rules + start, trees.covers + start, job.nodes + start
        paths[0].share = 1.0
        for node in range(trees.starts[tree + 1] - start):
            left, column, earlier = rules[node].left, -1, node
            if left:
                column = trees.columns[rules[node].feature]
            while left and earlier and trees.columns[rules[paths[earlier].parent].feature] != column:
                earlier = paths[earlier].parent
            for child in range(left, left + 2 if left else 0):
                path = paths[child]
                path.share = paths[earlier].share * (covers[child] / covers[node]) if covers[node] else 0.0
                path.parent, path.earlier, path.depth = node, earlier, paths[node].depth + 1
                path.columns = paths[node].columns + (earlier == 0)
                job.most_columns[tree] = max(job.most_columns[tree], path.columns)
