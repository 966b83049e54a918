"""Interaction constraints: which columns a branch may still use, given those that it has split on."""

from glassboost.kernels.compiler import Kernel
from glassboost.kernels.grower_state import ALLOWED, BARRED, USED, Grower


@Kernel
def extend_branch(grower: Grower, parent: int, _: int) -> None:
    """Write the row of `branch_columns` for the children of a node that was just split."""
    columns, left, above = grower.table.columns, grower.nodes[parent].left, grower.open_nodes[parent].branch
    start = left // 2 * columns
    grower.open_nodes[left].branch = grower.open_nodes[left + 1].branch = start
    row, split_on = grower.branch_columns + start, grower.table.features[grower.nodes[parent].feature].column
    used = 0
    for column in range(columns):
        is_used = column == split_on or (above >= 0 and grower.branch_columns[above + column] == USED)
        row[column] = USED if is_used else BARRED
        used += is_used
    for column in range(columns if used < grower.free_columns else 0):
        row[column] = max(row[column], ALLOWED)
    for group in range(grower.interaction_group_count):
        first, stop, shared = grower.interaction_starts[group], grower.interaction_starts[group + 1], 0
        for at in range(first, stop):
            shared += row[grower.interaction_members[at]] == USED
        for at in range(first, stop if shared == used else first):
            column = grower.interaction_members[at]
            row[column] = max(row[column], ALLOWED)
