"""The state that the kernels which grow one tree share.

Sums of gradients and Hessians are integers: each row's values are multiplied by a power of two that is chosen
for the tree, and rounded. Integer sums do not depend on the order of addition, so the tree is the same on any
number of threads. Where rows must be counted, the count is kept in the lowest bits of H. Weights, gains and
penalties are in the same scaled units until the tree is finished.
"""

from typing import Annotated, Any

from glassboost.kernels.batch import RowBatch
from glassboost.kernels.compiler import Kernel
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct
from glassboost.kernels.records import NODE, record
from glassboost.kernels.table import BinnedTable
from glassboost.kernels.thread_pool import ThreadPool

DEPTHWISE, LEAFWISE, SYMMETRIC = range(3)  # the growth policies
BARRED, ALLOWED, USED = range(3)  # what a column is to a branch, under interaction constraints
SQUARES = 2.0**61  # the unit in which squared gradients are summed, so that the sum fits in 64 bits

# What is known about a node only while its tree grows. `open_nodes[i]` belongs to `nodes[i]`.
OPEN_NODE = record(
    G="i8",  # the sum of its rows' gradients
    H="i8",  # the sum of their Hessians
    rows="i8",  # the number of its rows, of those drawn for this tree
    start="i8",  # for exact search: where its rows start in `sorted_lists`
    depth="i4",  # 0 for the root
    slot="i4",  # the slot of `Grower.histograms` that keeps its histogram, or -1
    best="i8",  # the index of its best candidate; in a symmetric tree, of its level's
    score="f8",  # of that candidate, on this node's rows
    left_G="i8",  # the sums of the rows that the candidate sends left
    left_H="i8",
    key="i8",  # the random key for `colsample_bynode`
    low="f8",  # the bounds on its weight, from `max_delta_step` and monotone constraints
    high="f8",
    branch="i8",  # where its row of `Grower.branch_columns` starts, or -1 if no column is barred
    level_threshold="f8",  # it may use a column whose random number for the level is below this
    node_threshold="f8",  # and whose random number for the node is below this
)

# A node's best split within one feature group.
CANDIDATE = record(
    score="f8",  # twice the gain, before γ; -inf if no split is allowed
    threshold="f8",  # the highest value that goes left
    G="i8",  # the sums of the left side
    H="i8",
    feature="i4",  # the feature index
    cut="i4",  # the highest bin index that goes left
    missing_left="u1",  # whether missing values go left
)

# Two sibling nodes to search. For the root, `small` is 0, and `parent` and `large` are -1.
SEARCH_JOB = record(
    parent="i4",  # the node that was split
    small="i4",  # the child with fewer rows, whose histogram is built from its rows
    large="i4",  # the other child, whose histogram is the parent's minus the small child's
    parent_slot="i4",  # the slot of the parent's histogram; if -1, both children's are built from their rows
    first_chunk="i4",  # the small child's rows are divided into `chunks[first_chunk:end_chunk]`, if any
    end_chunk="i4",
)

# Some of a large node's rows, so that several threads can build its histogram.
ROW_CHUNK = record(
    node="i8",
    first="i8",  # the chunk is the node's rows from `first` up to `stop`
    stop="i8",
    slot="i8",  # the slot that receives the chunk's histogram
)


class Limits(Struct):
    """The settings that affect a split's gain, in this tree's scaled units."""

    reg_lambda: float  # λ, the L2 penalty on weights
    reg_alpha: float  # α, the L1 penalty on weights
    min_score: float  # twice γ: a split's score must exceed this
    least_H: int  # `min_child_weight`
    least_rows: int  # `min_child_samples`, or 0 if rows are not counted
    count_mask: int  # the low bits of H that hold the count of rows, or 0
    is_plain: bool  # no L1 penalty and no bounds on weights
    # Symmetric trees in models of format 1 split every node of a level, and paid γ once for the level.
    # The inspector sets this to regrow such a tree.
    splits_whole_levels: bool


class Scratch(Struct):
    """One thread's working memory. Its first fields are the arguments of the histogram and scan kernels."""

    node: int  # the node whose histogram to build or scan
    first: int  # the node's rows from `first` up to `stop` go into the histogram
    stop: int
    histogram: Ints  # (bins, 2): one feature group's histogram, to write or to scan
    spare_rows: Indices  # room for the row numbers of one shard
    batch: RowBatch  # the rows that are being added to the histogram
    small: Ints  # one group's histogram for a small child that has no slot
    large: Ints  # the same for a large child
    ordered: Ints  # a set feature's histogram, with its bins in the order of `ranks`
    ranks: Indices  # a set feature's bin indices, in the order in which they are scanned
    keys: Floats  # the keys that sort categories; in exact search, the threshold before each bin
    upper_bounds: Floats  # on the score of each feature, in the order of `table.members`
    scores: Floats  # each cut's score with missing values on the right, then each with them on the left
    scanned: int  # for the inspector: the number of bins that `scores` covers
    missing_directions: int  # and for how many directions of the missing values: 1 or 2
    level_rows: Indices  # for exact search in a symmetric tree: the level's rows, sorted by one feature
    left_sums: Ints  # for the same, (nodes, 2): G and H of each node's rows that the scan has passed
    node_scores: Floats  # for the same: each node's score at the current cut


class Grower(Struct):
    """The state of the kernels that grow one tree. `training.workspace.make_grower` makes it."""

    table: BinnedTable  # the binned training rows
    pool: ThreadPool
    scratches: list[Scratch]  # one for each thread
    limits: Limits

    policy: int  # DEPTHWISE, LEAFWISE or SYMMETRIC
    max_depth: int
    max_leaves: int
    reg_lambda: float
    reg_alpha: float
    gamma: float
    min_child_weight: float
    max_weight: float  # `max_delta_step`, or infinity
    category_smoothing: float  # `cat_smooth`
    subsample: float
    tree_columns: int  # how many columns are drawn for a tree
    level_columns: int  # how many of those for a level
    node_columns: int  # and how many of those for a node
    # Under interaction constraints, a branch may use any `free_columns` columns, or those of one group.
    free_columns: int  # 0 without such constraints
    interaction_group_count: int
    interaction_starts: Ints  # (groups + 1,): where each group starts in `interaction_members`
    interaction_members: Ints  # the groups' columns

    # The tree in hand
    row_key: int  # the random key for drawing rows
    column_key: int  # the random key for drawing columns
    # (rows, width): each row's gradient and Hessian, which `fill_root` turns into int64 in place. At width 1
    # there are only gradients, which are converted whenever they are read.
    derivatives: Floats
    width: int  # 1 or 2
    hessian_factor: float  # see `derivatives.hessian_from_gradient`
    abs_sums: Floats  # (shards, 2): the sums of the absolute gradients and of the Hessians
    chosen_rows: Bytes  # (rows,): 1 for each row to use; if set, it overrides `subsample`
    gradient_scale: float  # the power of two by which gradients are multiplied before rounding
    hessian_scale: float  # the same for Hessians
    dispersion: float  # Σg²/Σh: by chance alone, a category's G²/H is about this
    count_bits: int  # how many low bits of H hold the count of rows
    nodes: Annotated[Any, NODE]  # the tree, root first; it lies in the booster's tree buffer
    size: int  # the number of nodes so far
    sets: Bytes  # (set_count, SET_BYTES): the categories that each categorical split sends left
    set_count: int
    open_nodes: Annotated[Any, OPEN_NODE]  # (size,)
    drawn_columns: Bytes  # (columns,): 1 for each column that was drawn for this tree
    column_draws: Floats  # (columns,): working memory for random numbers
    branch_columns: Bytes  # (splits, columns): BARRED, ALLOWED or USED, for the children of each split
    drawn_bytes: Bytes  # for each packed byte: 1 if it holds a feature of a drawn column

    # Rows are kept in shards, fixed by their number alone, so that no result depends on the thread count.
    shard_count: int
    shard_starts: Ints  # (shards + 1,): each shard's first row, then the number of rows
    shard_totals: Ints  # (shards, 3): G, H and, in units of SQUARES, the sum of squared gradients
    row_tasks: int  # the number of tasks among which `partition` divides the shards
    row_order: Indices  # (rows,): row numbers, arranged so that a node's are adjacent within each shard
    capacity: int  # the room for nodes in `spans` and `candidates`
    spans: Indices  # (shards, capacity, 2): where each node's rows start and stop in `row_order`
    # for exact search, (2, features, rows + 1): row numbers, sorted by the feature within each node. Even
    # depths use the first half, and odd depths the second.
    sorted_lists: Indices
    node_of_row: Indices  # (rows,): for exact search in a symmetric tree; -1 where the row was not drawn
    row_flags: Bytes  # (rows,): whether a row was drawn; later, unless DENSE, whether it last went right
    shuffles: Bytes  # `row_partition.SHUFFLES`

    # The plan: which nodes wait to be split, which are being split, and which histograms come next
    waiting: Indices  # (waiting_count,): nodes that have a good split, which has not been made yet
    waiting_count: int
    splits: Indices  # (split_count,): nodes that were just split, whose rows must be partitioned
    split_count: int
    jobs: Annotated[Any, SEARCH_JOB]  # (job_count,): the siblings to search next
    job_count: int
    chunks: Annotated[Any, ROW_CHUNK]  # (chunk_count,)
    chunk_count: int
    chunk_rows: int  # the fewest rows that are worth a chunk of their own
    histograms: Ints  # (slots, table.bin_count, 2): `slot_count` slots for nodes, then those for chunks
    slot_count: int
    free_slots: Indices  # (free_count,): a stack of the nodes' slots that are not in use
    free_count: int
    keep_rows: int  # a smaller node gets no slot: building its children's histograms beats subtracting
    level_start: int  # the first of the nodes that the latest splits added
    # (groups, capacity): in this order, so that threads write far apart
    candidates: Annotated[Any, CANDIDATE]
    candidate_sets: Bytes  # (groups, capacity, SET_BYTES): each categorical candidate's set

    start_tree: Kernel  # in `tree`
    fill_root: Kernel  # in `row_partition`
    partition: Kernel  # in `row_partition`
    histogram_kernel: Kernel  # `histograms.build_dense_histogram` or `build_sparse_histogram`
    build_chunk: Kernel  # in `histograms`
    gather_batch: Kernel  # in `batch`
    accumulate_batch: Kernel  # in `batch`
    search: Kernel  # in `search`; `training.workspace.search_kernels` gives those for exact search
    scan: Kernel  # in `search`
    search_level: Kernel  # in `search`; for symmetric trees only
    plan_search: Kernel  # in `search_plan`
    plan_splits: Kernel  # in `split_plan`
    extend_branch: Kernel  # in `branches`; for interaction constraints only
    finish_tree: Kernel  # in `tree`
