"""The compiled core of training and prediction, written for numba.

One round of boosting
---------------------
`training.booster_state.BoosterState.train` calls `boosting.boost`, which repeats these steps:

1. `tree.grow_tree` grows one tree for each output from the rows' gradients and Hessians. It puts the rows
   in the root (`tree.start_tree`), and then loops until no node is left to split:

   a. `search_plan.plan_search` lists the new nodes, and gives their histograms slots.
   b. `search.search` gets each node's histogram, which holds the sums of the gradients and Hessians in
      each bin of each feature. `histograms.build_dense_histogram` builds the smaller child's from its
      rows; its inner loop is `batch._accumulate`. The larger child's is the parent's minus that one.
   c. `search.scan` finds the best cut in each histogram, by the formulas in `gains`.
   d. `split_plan.plan_splits` chooses which nodes to split, and adds their children to the tree.
   e. `row_partition.partition` moves the rows of those nodes to their children.

2. `boosting.apply_output` adds the tree's leaf values to the raw scores (`walks.walk_shard`).
3. `derivatives.evaluate_pointwise`, or `evaluate_softmax`, computes the loss, and the gradients and Hessians
   for the next round.

How to read a kernel
--------------------
A kernel is a function `f(state, task, worker)`; see `compiler`. Its `state` is a Struct of numbers and arrays
that `training.workspace` has allocated; see `memory`. Within a kernel an array is a bare pointer, so `a + 3`
means `a[3:]`. Kernels check no bounds, so callers validate what enters them.

Kernels call each other through fields of the state. `call(grower.scan, ...)` runs `search.scan`, and
`parallel_for(pool, grower.search, grower, n)` runs `search.search` for tasks 0 to n - 1 on the thread pool.
`training.workspace` sets these fields, and most are named after their kernels.
`load`, `store`, `splat` and `where` work on SIMD vectors; see `vectors`.

Words
-----
feature        what a split reads: a column's value, or something derived from it, such as a date's month
bin index      a feature's value as one byte; bin 0 holds the missing values
word           64 bits, which hold eight of a row's bin indices
bundle         several features that have few bins, or are rarely set together, packed into one byte
slot           the memory that keeps one node's histogram, so that a child's can be subtracted from it
set            the categories that a categorical split sends left; a set feature is split in this way
cut            a place between two bins at which a node could be split; a candidate is the best of some cuts
weight         of a node: its value before the learning rate, −G/(H + λ). Of a row: its sample weight.
g, h, G, H     a row's gradient and Hessian, and their sums over rows; a pair is (g, h) or (G, H)
score          of a split: twice its gain, before γ is subtracted. A raw score is a sum of leaf values.
feature group  features whose histograms are built together, as one task
shard          a fixed range of the table's rows that is one task for a thread
chunk          some of one node's rows, whose histogram is one task
walk           sending rows through a finished tree, to find their leaves
output         one of the raw scores of a row: there is one for each class under softmax, otherwise just one
drawn          chosen by row or column subsampling
"""
