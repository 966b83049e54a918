"""The methods of a model that give SHAP values and trees."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.errors import SettingError
from glassboost.features.base import columns_of_splits
from glassboost.model.base import ModelBase
from glassboost.model.forest import Forest
from glassboost.model.listing import list_tree, to_dataframe
from glassboost.model.shap_values import ShapValues
from glassboost.model.stages import leaf_indices
from glassboost.model.tree import Tree


class ExplainingModel(ModelBase):
    """The part of `Model` that gives SHAP values and trees."""

    def shap(
        self,
        X: Any,
        rounds: int | None = None,
        start: int = 0,
        *,
        exposure: Any = None,
        init_score: Any = None,
    ) -> ShapValues:
        """Compute exact SHAP values: how much each column adds to each row's raw score.

        The value of a feature that reads several columns is shared equally among them.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        start : int, default 0
            How many of the first rounds to leave out.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is that column of `X`, or else 1.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ShapValues
            `values` has the shape (rows, columns), or (rows, columns, classes) with three or more classes.
            A row's values and its `base_values` add up to its raw score. Several quantiles have a last axis
            too, and add up to the columns of `predict`.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> model.shap(frame[:2]).values.shape == (2, frame.shape[1] - 1, 3)
        True
        """
        stop = self.checked_rounds(rounds)
        return self.shap_of_rows(X, min(self.checked_rounds(start), stop), stop, exposure, init_score)

    def shap_of_rows(
        self, X: Any, start: int, stop: int, exposure: Any, init_score: Any = None, is_piece: bool = False
    ) -> ShapValues:
        """Return `shap` of the rounds after `start` up to `stop`. `is_piece` is as for `Predictor.shap`."""
        table, offset = self.table_and_offset(X, exposure, needs_exposure=False)
        rows, encoded = table.shape[0], self.schema.encode(table)
        own = self.init_scores(X, init_score, rows)
        found = self.shap_of_encoded(encoded, rows, offset, start, stop, own, is_piece)
        return found.sorted() if self.quantiles and not start else found

    def shap_interactions(
        self, X: Any, rounds: int | None = None, *, exposure: Any = None, init_score: Any = None
    ) -> ShapValues:
        """Compute exact SHAP interaction values: how much each pair of columns adds to each row's raw score.

        A row's matrix is symmetric, with half of a pair's effect on each side. The diagonal has each column's
        own effect, so that a line of the matrix adds up to the column's SHAP value.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is that column of `X`, or else 1.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ShapValues
            `values` has the shape (rows, columns, columns), and a last axis with three or more classes.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[3].path)
        >>> model = gb.train(frame, "diagnosis", n_estimators=5)
        >>> model.shap_interactions(frame[:2]).values.shape
        (2, 30, 30)
        """
        stop = self.checked_rounds(rounds)
        table, offset = self.table_and_offset(X, exposure, needs_exposure=False)
        encoded, width = self.schema.encode(table), len(self.schema.columns)
        values = self._predictor_for(0, stop)[0].shap_interactions(encoded, table.shape[0], width, stop)
        own = self.init_scores(X, init_score, table.shape[0])
        found = self._shap_result(values.T, encoded, offset, 0, stop, own)
        return found.sorted() if self.quantiles else found

    def interaction_sizes(
        self, encoded: list[Any], weights: np.ndarray, rounds: int | None, output: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return the pairs of columns that meet, their effects' sizes, and that of all columns' own effects.

        A size is a sum over the encoded rows of absolute values times `weights`.
        """
        stop = self.checked_rounds(rounds)
        return self._predictor_for(0, stop)[0].interaction_sizes(encoded, weights, stop, output)

    def shap_of_encoded(
        self,
        encoded: Any,
        rows: int,
        offset: np.ndarray | None,
        start: int,
        stop: int,
        init_score: np.ndarray | None = None,
        is_piece: bool = False,
    ) -> ShapValues:
        """Return `shap` of the rounds after `start` up to `stop`, for rows from `schema.encode`."""
        predictor, first = self._predictor_for(start, stop)
        values = predictor.shap(
            encoded, rows, len(self.schema.columns), first, first + stop - start, is_piece
        ).T
        return self._shap_result(values, encoded, offset, start, stop, init_score)

    def _shap_result(
        self,
        values: np.ndarray,
        encoded: Any,
        offset: np.ndarray | None,
        start: int,
        stop: int,
        init_score: np.ndarray | None,
    ) -> ShapValues:
        """Return values whose last axis is the outputs, together with their base values."""
        base = np.tile(self.forest.between(start, stop).expected_values, (len(values), 1))
        if start == 0:
            base += self.base if offset is None else self.base + offset[:, None]
            base += 0 if init_score is None else init_score
        if self.outputs == 1:
            values, base = values[..., 0], base[:, 0]
        return ShapValues(values, base, self.schema.names, encoded, self.classes, self.schema.columns)

    def tree(self, round: int, output: int = 0, member: int = 0) -> Tree:
        """Return one tree, with each node's rule and statistics.

        Parameters
        ----------
        round : int
            The round, counting from 1.
        output : int, default 0
            With three or more classes, the index in `classes` of the class whose tree it is.
        member : int, default 0
            In a bag, whose tree it is. The member's weight is part of the tree's learning rate.

        Returns
        -------
        Tree
        """
        if not (1 <= round <= self.rounds and 0 <= output < self.outputs):
            raise SettingError(
                f"The model has rounds 1 to {self.rounds} and outputs 0 to {self.outputs - 1}."
            )
        if not 0 <= member < self._members_in(round):
            raise SettingError(f"Round {round} has trees of the members 0 to {self._members_in(round) - 1}.")
        return list_tree(self.forest, round, output, self.schema.columns, self.features, member)

    def _members_in(self, round: int) -> int:
        return self.forest.steps_before(round) - self.forest.steps_before(round - 1)

    def paths(self, X: Any, round: int, output: int = 0, member: int = 0) -> list[list[int]]:
        """Trace each row through one tree.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        round : int
            The round, counting from 1.
        output : int, default 0
            With three or more classes, the index in `classes` of the class whose tree it is.
        member : int, default 0
            In a bag, whose tree it is.

        Returns
        -------
        list of list of int
            For each row, the indices of the nodes that it passes, from the root to its leaf.
        """
        routes = {0: [0]}
        for node in self.tree(round, output, member).nodes:
            routes |= {child: [*routes[node.index], child] for child in (node.left, node.right) if child}
        one = self.forest.take(np.array([self.forest.steps_before(round - 1) + member]))
        return [routes[leaf] for leaf in self._leaves(one, X)[:, output].tolist()]

    def trees_to_dataframe(self) -> pd.DataFrame:
        """List the nodes of all the trees.

        Returns
        -------
        DataFrame
            One row for each node. For a bag, the first column is `member`.
        """
        places = [
            (round, output, member)
            for round in range(1, self.rounds + 1)
            for member in range(self._members_in(round))
            for output in range(self.outputs)
        ]
        trees = [self.tree(*place) for place in places]
        frame = to_dataframe(trees)
        if self.forest.members is not None:
            sizes = [len(tree.nodes) for tree in trees]
            frame.insert(0, "member", np.repeat([member for *_, member in places], sizes))
        return frame

    def split_gains(self) -> np.ndarray:
        """Add up the gains of the splits on each column in each round.

        The gain of a split that reads several columns is shared equally among them.

        Returns
        -------
        ndarray of shape (rounds, columns)
        """
        forest, width = self.forest, len(self.schema.columns)
        splits = np.flatnonzero(forest.nodes["left"])
        pairs, columns, shares = columns_of_splits(self.features, forest.nodes["feature"][splits])
        splits = splits[pairs]
        places = forest.round_of_step[forest.tree_of[splits] // self.outputs] * width + columns
        gains = np.bincount(places, forest.gains[splits] * shares, self.rounds * width)
        return gains.reshape(-1, width).astype(float, copy=False)

    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.

        Returns
        -------
        ndarray of int32, of shape (rows, trees)
            Each leaf's index in its tree's `nodes`. The trees are ordered by round, by member and by class.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> gb.train(frame, "species", n_estimators=5).apply(frame[:2]).shape
        (2, 15)
        """
        return self._leaves(self.forest, X)

    def _leaves(self, forest: Forest, X: Any) -> np.ndarray:
        table, _ = self.table_and_offset(X, None, needs_exposure=False)
        return leaf_indices(forest, self.features, self.n_jobs, self.schema.encode(table), table.shape[0])
