"""What the Train page says about a model as a whole."""

from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

import glassboost as gb
from glassboost.evaluation import ModelSize, PredictionCost, model_size, prediction_cost
from glassboost.project import Plan, Table


@dataclass(frozen=True, eq=False)
class ModelFacts:
    """A model's size, its generated features and its cost of prediction, at one round."""

    round: int
    size: ModelSize
    features: pd.DataFrame
    cost: PredictionCost | str  # or why it was not measured

    @classmethod
    def of(cls, model: "gb.Model", round: int, rows: Plan | Table | None, is_timed: bool) -> "ModelFacts":
        """Work the facts out, in a job. Timing is of no use while a run occupies the cores."""
        model = model if round == model.rounds else model.up_to(round)
        cost: PredictionCost | str = "open its table to measure it" if is_timed else "measured after training"
        if is_timed and rows:
            with suppress(gb.DataError):  # the open table lacks the columns of a model from a file
                cost = prediction_cost(model, (rows.table if isinstance(rows, Plan) else rows).frame)
        return cls(round, model_size(model), gb.generated_features(model), cost)
