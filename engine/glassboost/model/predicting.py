"""The methods of a model that predict."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.dataset import Subset
from glassboost.data.names import distinct_names, match
from glassboost.data.prepare import named
from glassboost.data.target_leaks import filters_for_scoring
from glassboost.errors import DataError, SettingError
from glassboost.losses.links import LOGIT
from glassboost.metrics import decide
from glassboost.model.base import ModelBase
from glassboost.model.stages import round_values
from glassboost.model.target_scale import check_target_scale
from glassboost.translation import translates_keywords


class PredictingModel(ModelBase):
    """The part of `Model` that predicts."""

    @translates_keywords
    def predict_raw(
        self, X: Any, rounds: int | None = None, *, exposure: Any = None, init_score: Any = None
    ) -> np.ndarray:
        """Return the raw scores: the initial score plus the trees, before the inverse link.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rows,), or (rows, classes) with three or more classes
            Several quantiles have a column each, and are sorted as in `predict`.
        """
        raw = self.raw_scores(X, rounds, exposure, init_score)
        raw = self.loss.inverse_link(raw) if self.quantiles else raw
        return raw[0] if len(raw) == 1 else raw.T

    def staged_raw(self, X: Any, *, exposure: Any = None, init_score: Any = None) -> np.ndarray:
        """Return the raw scores before the first round and after each round.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rounds + 1, rows), or (rounds + 1, rows, classes) with three or more classes
            Several quantiles have a column each. These are the sums of their own trees, which may cross.
        """
        table, offset = self.table_and_offset(X, exposure, needs_exposure=True)
        steps = self._predictor.steps(self.schema.encode(table), table.shape[0], self.base)
        own = self.init_scores(X, init_score, table.shape[0])
        steps[0] += (0 if offset is None else offset) + (0 if own is None else own.T)
        raw = steps.cumsum(axis=0)
        return raw[:, 0] if self.outputs == 1 else raw.transpose(0, 2, 1)

    def raw_by_round(self, X: Any, exposure: Any = None, init_score: Any = None) -> Iterator[np.ndarray]:
        """Yield what `staged_raw` returns, one round at a time and always with the shape (outputs, rows)."""
        table, offset = self.table_and_offset(X, exposure, needs_exposure=True)
        encoded, rows = self.schema.encode(table), table.shape[0]
        own = self.init_scores(X, init_score, rows)
        raw = np.repeat(self.base[:, None], rows, axis=1) + (0 if offset is None else offset)
        yield (raw := raw if own is None else raw + own.T).copy()
        for added in round_values(self.forest, self.features, self.n_jobs, encoded, rows):
            raw += added
            yield raw.copy()

    @translates_keywords
    def predict(
        self, X: Any, rounds: int | None = None, *, exposure: Any = None, init_score: Any = None
    ) -> np.ndarray:
        """Predict each row's class, or its target value.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rows,), or (rows, quantiles) with several quantiles, which never cross

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> model.predict(frame[:3]).shape
        (3,)
        """
        self.warn_without_init_score(X, init_score)
        return self.predictions_of(self.raw_scores(X, rounds, exposure, init_score))

    @translates_keywords
    def predict_proba(self, X: Any, rounds: int | None = None, *, init_score: Any = None) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        rounds : int, optional
            How many rounds to use. By default, all.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        ndarray of shape (rows, classes)
            The columns are in the order of `classes`. For a target that is a share p, they are 1 − p and p.

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[2].path)
        >>> model = gb.train(frame, "species", n_estimators=5)
        >>> model.predict_proba(frame[:2]).shape
        (2, 3)
        """
        if self.classes is None and self.loss.link is not LOGIT:
            raise SettingError(f"A model with the loss {self.loss.name} has no classes, so no probabilities.")
        self.warn_without_init_score(X, init_score)
        return self.task.probabilities(self.raw_scores(X, rounds, None, init_score))

    def answers(
        self, X: Any, *, exposure: Any = None, init_score: Any = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the results of `predict` and `predict_proba` from one pass through the trees.

        Parameters
        ----------
        X : DataFrame, array or Subset
            The rows. A DataFrame's columns are matched by name, and an array's by position.
        exposure : float or array of shape (rows,), optional
            For a model with an exposure. By default it is read from that column of `X`.
        init_score : float or array, optional
            For a model that was trained with one, the raw scores to which the trees add. By default, 0.

        Returns
        -------
        predictions : ndarray of shape (rows,)
        probabilities : ndarray of shape (rows, classes), or None if the target has no classes
        """
        self.warn_without_init_score(X, init_score)
        raw = self.raw_scores(X, None, exposure, init_score)
        return self.predictions_of(raw), None if self.classes is None else self.task.probabilities(raw)

    def warn_without_init_score(self, X: Any, init_score: Any) -> None:
        """Warn if the model was trained with an init score, and these rows are to be predicted without."""
        if self.task.has_init_score and init_score is None and not isinstance(X, Subset):
            warnings.warn(
                "The model was trained with an init_score and these rows have none, so the predictions are "
                "of the trees alone. Pass init_score, or init_score=0 if that is meant.",
                stacklevel=4,
            )

    def predictions_of(self, raw: np.ndarray) -> np.ndarray:
        """Return the classes or numbers that raw scores of shape (outputs, rows) predict."""
        if self.classes is None:
            return self.task.estimates(raw)
        return self.task.numbered[decide(self.loss, raw, self.cutoff)]

    def with_formulas(self, X: Any) -> pd.DataFrame:
        """Return a table with the model's formula columns added. Predicting does not need this.

        Parameters
        ----------
        X : DataFrame
            The rows. A formula is left out if they lack a column that it reads.

        Returns
        -------
        DataFrame
        """
        return self.schema.shaping.add_to(named(X))

    def outside_filter(self, X: Any) -> np.ndarray:
        """Mark the rows that the model's filters would have left out of training.

        A filter that reads the target is not checked, since a row to be scored has no target yet.

        Parameters
        ----------
        X : DataFrame
            The rows, with the columns that the filters read.

        Returns
        -------
        ndarray of bool, of shape (rows,)

        Examples
        --------
        >>> import glassboost as gb
        >>> from glassboost_resources.samples import SAMPLES
        >>> frame = gb.read_table(SAMPLES[1].path)
        >>> model = gb.train(frame, "rent", where="area_m2 < 100", n_estimators=5)
        >>> bool((model.outside_filter(frame) == ~(frame["area_m2"] < 100)).all())
        True
        """
        frame, shaping = named(X), self.schema.shaping
        filters = filters_for_scoring(self.task.roles, shaping)
        shaping.require(frame, filters)
        return ~shaping.filtered(shaping.values(frame, filters), len(frame), filters)[0]

    def check_target(self, table: pd.DataFrame) -> None:
        """Raise a `DataError` if the table's target is unknown, or not on the scale of the predictions."""
        if (
            self.source
            and not self.source.knows_target
            and match([self.target], distinct_names(table))[0] < 0
        ):
            raise DataError(
                f"This model was imported from {self.source.library}, so it does not know which column it "
                'predicts. Name it, as in import_model(path, target="price") or model.with_target("price").'
            )
        base_is_typical = self.task.roles.exposure is None and not self.task.has_init_score
        if self.loss.task in ("regression", "count") and base_is_typical:
            check_target_scale(
                table, self.target, float(self.loss.inverse_link(self.base)[self.loss.main_output])
            )
