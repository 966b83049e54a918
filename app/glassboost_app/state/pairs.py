"""The computation behind the Pairs tab of the Explain page."""

from dataclasses import dataclass, replace

import pandas as pd

import glassboost as gb
from glassboost.explain import PairDependence
from glassboost_app.state.explanations import ExplainedRows, ExplanationRequest


@dataclass(frozen=True)
class PairRequest(ExplanationRequest):
    """A request to explain the pairs of columns, and one of them in detail."""

    pair: tuple[str, ...] = ()  # empty for the strongest


@dataclass(frozen=True)
class Pairs:
    """The ranking of the pairs, and one pair's two-way partial dependence."""

    request: PairRequest
    noun: str  # for one of the rows
    ranking: pd.DataFrame
    dependence: PairDependence


def pairs(rows: ExplainedRows, request: ExplanationRequest) -> Pairs:
    """Rank the pairs, and vary the requested one or, if the model lacks that, the strongest."""
    assert isinstance(request, PairRequest)
    model, sample = request.model, rows.sample.encoded(request.model)
    if len(request.read) < 2:
        raise gb.DataError("This model reads only one column, so there are no pairs.")
    ranking = rows.cached("pairs", (model, request.at), lambda: gb.interactions(model, sample, **request.at))
    pair = request.pair
    if not (pair and set(pair) <= set(request.read)):
        pair = tuple(ranking.iloc[0, :2] if len(ranking) else request.read[:2])
    dependence = gb.pair_dependence(model, replace(sample, offset=None), pair[0], pair[1], **request.at)
    return Pairs(request, rows.sample.noun, ranking, dependence)
