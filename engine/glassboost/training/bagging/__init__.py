"""Training several sequences of trees on folds of the rows, and joining them into one model.

`bagged_run.BaggedRun` leads. It trains a `bag.Bag` of members for each kind of model in `recipes`, weighs the
bags by their out-of-fold predictions in `blending`, and has `joining` make one sum of trees of them.
"""
