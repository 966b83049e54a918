"""The Cox loss with its gradients and Hessians, in time proportional to the number of rows."""

import numpy as np

from glassboost.kernels.compiler import Kernel, inlined
from glassboost.kernels.exp_log import exp, log
from glassboost.kernels.memory import Floats, Indices, Struct, clear
from glassboost.kernels.vectors import largest, load, splat, store, total, where

LANES = 8  # values in a vector


class RiskSets(Struct):
    """The arguments and results of `evaluate_cox`.

    Event times count from 1. The arrays of floats are padded with zeros, so a vector may pass their end.
    """

    rows: int  # the number of rows
    times: int  # the number of distinct event times
    raw: Floats  # (rows,): the raw scores, padded with minus infinity
    weight: Floats  # (rows,): sample weights
    events: Floats  # (rows,): the weight of each row that has the event, and 0 for a censored one
    reached: Indices  # (rows,): the last event time at which each row is at risk, or 0
    deaths: Floats  # (times + 1,): the weight of the events at each time
    mean_weight: float
    risks: Floats  # (rows,): working memory for each row's weight times its hazard ratio
    at_risk: Floats  # (times + 1,): working memory for the sum of those over each time's risk set
    hazards: Floats  # (times + 1, 2): working memory for the cumulative hazard, and for its part in Hessians
    derivatives: Floats  # (rows, 2): gets the gradients and Hessians; unset if only the loss is wanted
    loss: float  # gets the summed loss


@inlined
def _write_risks(job: RiskSets) -> float:
    """Write `job.risks`, relative to the highest, and return the events' summed scores on that scale."""
    raw, weight, events, risks = job.raw, job.weight, job.events, job.risks
    highest, scores = splat(-np.inf, np.float64, LANES), splat(0.0, np.float64, LANES)
    for at in range(0, job.rows, LANES):
        highest = max(highest, load(raw + at, LANES))
    top = largest(highest)
    for at in range(0, job.rows, LANES):
        score = max(-300.0, load(raw + at, LANES) - top)  # in this order, NaN stays NaN
        store(risks + at, load(weight + at, LANES) * exp(score))
        scores += load(events + at, LANES) * score
    return total(scores)


@Kernel
def evaluate_cox(job: RiskSets, _: int, __: int) -> None:
    """Compute the negative log partial likelihood, with Breslow's rule for ties, and its derivatives."""
    risks, reached, at_risk, deaths, hazards = job.risks, job.reached, job.at_risk, job.deaths, job.hazards
    event_scores = _write_risks(job)
    clear(at_risk, job.times + 1)
    for row in range(job.rows):
        at_risk[reached[row]] += risks[row]
    later = 0.0
    for time in range(job.times, 0, -1):
        later = at_risk[time] = later + at_risk[time]
    logs = splat(0.0, np.float64, LANES)
    for time in range(1, job.times + 1, LANES):
        died = load(deaths + time, LANES)
        logs += where(died > 0.0, died * log(load(at_risk + time, LANES) / job.mean_weight), 0.0)
    job.loss = total(logs) - event_scores
    if not job.derivatives:
        return
    first = second = 0.0
    for time in range(1, job.times + 1):
        hazard = deaths[time] / at_risk[time]
        first, second = first + hazard, second + hazard / at_risk[time]
        hazards[2 * time], hazards[2 * time + 1] = first, second
    events, out = job.events, job.derivatives
    for row in range(job.rows):
        risk, own = risks[row], hazards + 2 * reached[row]
        expected = risk * own[0]
        out[2 * row], out[2 * row + 1] = expected - events[row], expected - risk * risk * own[1]
