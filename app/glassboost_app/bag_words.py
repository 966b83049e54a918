"""The words and numbers that describe a bag, which the window and the report share."""

import glassboost as gb
from glassboost.evaluation import PredictionCost, reported_in_training
from glassboost.model import BagRecord, Candidate
from glassboost.settings import Settings
from glassboost_app import text


def held_out_words(settings: Settings) -> str:
    """Name the predictions that members make for the rows that they did not train on."""
    return "out of fold" if settings.bagging == "folds" else "out of bag"


def held_out_score(bag: BagRecord, settings: Settings) -> tuple[str, str]:
    """Return the label and the value of a bag's out-of-fold metric."""
    metric = reported_in_training(bag.metric, settings)
    return metric.label, text.number(metric.value(bag.score))


def candidate_table(
    candidates: list[Candidate], metric: str, settings: Settings
) -> tuple[list[str], list[list[str]]]:
    """Return the headings and the cells of a table of candidates. The weight comes last."""
    loss, score = (reported_in_training(name, settings) for name in ("loss", metric))
    columns = {
        "Candidate": [each.name for each in candidates],
        "Generated features": [f"{each.generated:,}" for each in candidates],
        "Rounds": [f"{each.rounds:,}" for each in candidates],
        loss.label: [text.number(loss.value(each.loss)) for each in candidates],
        score.label: [text.number(score.value(each.score)) for each in candidates],
        "Weight": [text.percent(each.weight) for each in candidates],
    }
    return list(columns), [list(cells) for cells in zip(*columns.values(), strict=True)]


def member_table(model: "gb.Model") -> tuple[list[str], list[list[str]]]:
    """Return the headings and the cells of a table of a bag's members. The weight comes last."""
    bag, loss = model.bag, reported_in_training("loss", model.settings)
    assert bag
    members = bag.members
    columns = {
        "Member": [bag.member_name(index) for index in range(len(members))],
        "Rounds": [f"{each.rounds:,}" for each in members],
    }
    if any(each.validation_rows for each in members):
        columns["Rows"] = [f"{each.train_rows:,}" for each in members]
        columns[f"Held-out {loss.loss_noun}"] = [
            text.number(loss.value(each.curves[1, -1])) for each in members
        ]
    columns["Weight"] = [text.percent(each.weight) for each in members]
    return list(columns), [list(cells) for cells in zip(*columns.values(), strict=True)]


def cost_words(cost: PredictionCost) -> tuple[str, str]:
    """Return the rows predicted a second in a batch, and a phrase with the time for a single row."""
    speed = text.number(float(f"{cost.rows_a_second:.2g}"), 2)
    return speed, f"{text.number(1000 * cost.seconds_for_one, 2)} ms for a single row"
