"""The picture of a model: its facts, its learning curves and its most important columns."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from glassboost.data.names import counted, label, listed
from glassboost.metrics import METRICS
from glassboost.model.pictures.curves import about_curves, loss_chart
from glassboost.model.pictures.svg import MARGIN, element, heading, moved, number, picture, text

if TYPE_CHECKING:
    from glassboost.model.model import Model

MOST_COLUMNS = 8
_WIDTH, _HEIGHT, _CHARTS, _SECOND = 860, 440, 150, 490  # the charts' top, and the second one's left edge


def model_picture(model: "Model") -> str:
    """Return a model's card as an SVG document."""
    title, room = f"Model of {model.target}", _WIDTH - 2 * MARGIN
    parts = [heading(title, _about(model), room)]
    for place, (name, value) in enumerate(_facts(model).items()):
        x = MARGIN + place * 128
        parts += [text(x, 82, name, _WIDTH - x, 11, "muted"), text(x, 104, value, 170, 18, font_weight=600)]
    parts.append(element("line", x1=MARGIN, x2=_WIDTH - MARGIN, y1=122, y2=122, stroke="grid"))
    left, height = MARGIN, _HEIGHT - _CHARTS - 40
    if model.record:
        left, width, about = _SECOND, _SECOND - 2 * MARGIN, about_curves(model.history)
        parts.append(heading("Learning curves", about, width, MARGIN, _CHARTS, 13))
        parts.append(moved(MARGIN, _CHARTS + 28, loss_chart(model.history, width, height)))
    parts.append(moved(left, _CHARTS, _columns(model, _WIDTH - MARGIN - left, height + 28)))
    return picture(_WIDTH, _HEIGHT, title, parts)


def _about(model: "Model") -> str:
    """Return a line on the loss and the classes."""
    own = model.source.objective if model.source else "your own"
    sentences = [f"Imported from {model.source}."] if model.source else []
    sentences.append(f"Loss: {own if model.has_custom_loss else model.loss.label}.")
    if model.outputs > 1 and model.classes is not None:
        sentences.append(f"{model.outputs:,} classes: {listed([label(each) for each in model.classes])}.")
    elif model.classes is not None:
        sentences.append(
            f"It predicts {label(model.positive_class)} above a probability of {model.cutoff:.3g}."
        )
    if model.record is None:
        sentences.append("It keeps no record of its training, so it has no learning curves.")
    return " ".join(sentences)


def _facts(model: "Model") -> dict[str, str]:
    forest = model.forest
    counts = {"Members": len(model.bag.members)} if model.bag else {"Rounds": model.rounds}
    counts |= {"Trees": len(forest.starts) - 1, "Leaves": int(np.count_nonzero(forest.nodes["left"] == 0))}
    counts |= {"Columns": len(model.schema.inputs)}
    counts |= {"Training rows": model.history.train_rows} if model.record else {}
    facts = {name: f"{count:,}" for name, count in counts.items()}
    if model.bag and np.isfinite(model.bag.loss):
        facts["Mean loss, held out"] = number(model.bag.loss)
    elif model.record and (losses := model.history.validation_loss) is not None:
        scores = model.history.validation_score
        name, curve = (
            ("Mean loss", losses) if scores is None else (METRICS[model.history.metric].label, scores)
        )
        facts[f"{name}, validation"] = number(curve[model.rounds])
    return facts


def _columns(model: "Model", width: float, height: float) -> Iterator[str]:
    """Yield a bar for each of the columns with the most gain."""
    amounts = model.split_gains().sum(axis=0)
    unit = "estimated gain" if model.source and "gain" not in model.source.statistics else "gain"
    used = int(np.count_nonzero(amounts > 0))
    shown = np.argsort(-amounts, kind="stable")[: min(used, MOST_COLUMNS)]
    about = f"The trees split on {counted(used, 'column')}." + f" These are the top {len(shown)}." * (
        used > len(shown)
    )
    yield heading("Most important columns", about if used else "No tree has a split.", width, 0, 0, 13)
    names, left = model.schema.names, min(width * 0.4, 220)
    for place, index in enumerate(shown):
        y, length = 40 + place * 26, (width - left - 44) * amounts[index] / amounts.max()
        yield text(left - 8, y + 13, names[index], left - 8, text_anchor="end")
        yield element("rect", x=left, y=y, width=length, height=18, rx=2, fill="accent")
        yield text(left + length + 5, y + 13, f"{amounts[index] / amounts.sum():.1%}", 60, 11, "muted")
    if used:
        below = min(60 + len(shown) * 26, height - 5)
        yield text(
            (left + width) / 2, below, f"Share of all {unit}", width, fill="muted", text_anchor="middle"
        )
