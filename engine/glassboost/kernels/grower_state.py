"""What the kernels that grow one tree share.

Sums are integers: g and h times a power of two chosen for each tree. A "first_bin" is such a pair. Where rows must
be counted, the count rides in the lowest bits of H. Weights, gains and penalties are in the same units until
the tree is finished.
"""

from typing import Annotated, Any

from glassboost.kernels.batch import RowBatch
from glassboost.kernels.compiler import Kernel
from glassboost.kernels.memory import Bytes, Floats, Indices, Ints, Struct
from glassboost.kernels.records import NODE, record
from glassboost.kernels.table import BinnedTable
from glassboost.kernels.thread_pool import ThreadPool

DEPTHWISE, LEAFWISE, SYMMETRIC = range(3)
SQUARES = 2.0**61  # the unit in which squared gradients are summed, so that the sum fits in 64 bits

# What is known of a node only while its tree grows.
OPEN_NODE = record(
    G="i8",
    H="i8",
    rows="i8",  # drawn for this tree
    start="i8",  # in the sorted lists
    depth="i4",
    slot="i4",  # of its kept histogram, or -1
    best="i8",  # its best candidate; in a symmetric tree, its level's
    score="f8",  # of that candidate on this node's rows, and the sums of the left side
    left_G="i8",
    left_H="i8",
    key="i8",
    low="f8",  # the bounds on its weight
    high="f8",
    level_threshold="f8",  # a column is offered to it where the column's draws are below these
    node_threshold="f8",
)

# A node's best split within one panel. `score` is twice the gain before γ; G and H are the left side's.
CANDIDATE = record(score="f8", threshold="f8", G="i8", H="i8", feature="i4", cut="i4", missing_left="u1")

# Two children to search. The small one's histogram is built, and the large one's is the parent's less that.
SEARCH_JOB = record(parent="i4", small="i4", large="i4", parent_slot="i4", first_chunk="i4", end_chunk="i4")

# A stretch of a big node's rows, so that several threads can build its histogram.
ROW_CHUNK = record(node="i8", first="i8", stop="i8", slot="i8")


class Limits(Struct):
    """The settings that bear on a gain, in this tree's units."""

    reg_lambda: float
    reg_alpha: float
    min_score: float  # twice γ
    least_H: int
    least_rows: int
    count_mask: int
    is_plain: bool  # no L1 penalty and no bounds on weights
    # Symmetric trees in models of format 1 split every node of a level, and paid γ once for the level.
    # The inspector sets this to regrow such a tree.
    splits_whole_levels: bool


class Scratch(Struct):
    """One thread's working room, and its request to build or scan a histogram."""

    node: int
    first: int
    stop: int
    histogram: Ints
    spare_rows: Indices  # room for a shard's rows
    batch: RowBatch
    small: Ints  # two histograms of a panel, for nodes that keep none
    large: Ints
    ordered: Ints  # one view's cells, in the order of the scan
    ranks: Indices  # the code of each of those
    keys: Floats
    upper_bounds: Floats  # on the score of each of the table's members
    scores: Floats  # for each cut: with missing values on the right, then on the left
    scanned: int  # how many cells and sides those cover, for the inspector
    missing_directions: int
    level_rows: Indices  # exact search in a symmetric tree: the level's rows, sorted by one view
    left_sums: Ints  # (nodes, 2): G and H of each node's rows that the scan has passed
    node_scores: Floats


class Grower(Struct):
    table: BinnedTable
    pool: ThreadPool
    scratches: list[Scratch]
    limits: Limits

    policy: int
    max_depth: int
    max_leaves: int
    reg_lambda: float
    reg_alpha: float
    gamma: float
    min_child_weight: float
    max_weight: float
    category_smoothing: float
    subsample: float
    tree_columns: int  # how many columns each draw keeps
    level_columns: int
    node_columns: int

    # The tree in hand
    row_key: int
    column_key: int
    derivatives: Floats  # (rows, width): g and h, made cells in place; or g, made one whenever it is read
    width: int
    hessian_factor: float
    abs_sums: Floats  # (shards, 2): the sums of |g| and of h
    chosen_rows: Bytes  # if set, overrides `subsample`
    gradient_scale: float
    hessian_scale: float
    dispersion: float  # Σg²/Σh: by chance alone, a category's G²/H is about this
    count_bits: int
    nodes: Annotated[Any, NODE]
    size: int
    sets: Bytes
    set_count: int
    open_nodes: Annotated[Any, OPEN_NODE]
    drawn_columns: Bytes
    column_draws: Floats
    drawn_bytes: Bytes

    # Rows are kept in shards, fixed by their number alone, so that no result depends on the thread count.
    shard_count: int
    shard_starts: Ints
    shard_totals: Ints  # (shards, 3): the sums of g, of h and, in units of SQUARES, of g²
    row_tasks: int
    row_order: Indices  # each node's rows, as one span in each shard
    capacity: int  # of nodes
    spans: Indices  # (shards, capacity, 2)
    sorted_lists: Indices  # (2, views, rows): for exact search, sorted within each node; depths alternate
    node_of_row: Indices  # for exact search in a symmetric tree; -1 where the row was not drawn
    row_flags: Bytes
    shuffles: Bytes

    # The plan: which nodes wait to be split, which are being split, and which histograms come next
    waiting: Indices
    waiting_count: int
    splits: Indices
    split_count: int
    jobs: Annotated[Any, SEARCH_JOB]
    job_count: int
    chunks: Annotated[Any, ROW_CHUNK]
    chunk_count: int
    chunk_rows: int  # the fewest rows worth a part of their own
    histograms: Ints  # (slots, cells, 2); the last slots serve the parts
    slot_count: int
    free_slots: Indices
    free_count: int
    keep_rows: int  # smaller nodes' children are quicker to build than to subtract
    level_start: int
    candidates: Annotated[Any, CANDIDATE]  # (panels, capacity), so that threads write far apart
    candidate_sets: Bytes

    start_tree: Kernel
    fill_root: Kernel
    partition: Kernel
    histogram_kernel: Kernel
    build_chunk: Kernel
    gather_batch: Kernel
    accumulate_batch: Kernel
    search: Kernel
    scan: Kernel
    search_level: Kernel
    plan_search: Kernel
    plan_splits: Kernel
    finish_tree: Kernel
