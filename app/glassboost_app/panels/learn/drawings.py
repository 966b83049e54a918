"""Computes the lesson views that consist of lines and dots. This runs in a job, and touches no widget."""

import numpy as np
import pandas as pd

from glassboost.teaching import Toy, studies
from glassboost_app import text
from glassboost_app.plots.learn.points import CLASS_COLORS
from glassboost_app.plots.learn.scatter import Dots, Drawing, Line, Tag
from glassboost_app.plots.plot import Span
from glassboost_app.state.step_result import ViewInputs

LINE_GRID, PLANE_GRID = 800, 150
MOST_RULES = 64
MOST_STEMS = 150
MISSING = pd.DataFrame({"x": [np.nan]})


def after(round: int) -> str:
    """Return a phrase such as "after 3 trees"."""
    return f"after {text.count(round, 'tree')}" if round else "before the first tree"


def _span(*values: np.ndarray) -> Span:
    """Return an axis range that holds all the values, with a margin."""
    low, high = min(np.min(each) for each in values), max(np.max(each) for each in values)
    margin = 0.08 * (high - low) if high - low > 1e-9 else 1
    return float(low - margin), float(high + margin)


def _over_rows(toy: Toy, title: str, caption: str) -> Drawing:
    """Return an empty drawing whose axes span the data."""
    across, up = toy.axes
    has_gutter = "line" in toy.traits and bool(toy.train["x"].isna().any())
    return Drawing(title, caption, toy.span(across), toy.span(up), has_gutter=has_gutter)


def _outline(drawing: Drawing, parts: np.ndarray, color: str, width: float) -> Line:
    """Return the borders between grid cells that differ, with neighbouring strokes joined."""
    x, y = (np.linspace(*span, len(parts) + 1) for span in (drawing.x, drawing.y))
    strokes = []
    for square, along, across in ((parts, x, y), (parts.T, y, x)):
        is_border = np.pad(square[1:] != square[:-1], ((0, 0), (1, 1)))
        level, ends = np.nonzero(np.diff(is_border))
        strokes.append((along[ends], across[level + 1]))
    (x_flat, y_flat), (y_upright, x_upright) = strokes
    return Line("", np.append(x_flat, x_upright), np.append(y_flat, y_upright), color, width, pairs=True)


def _tag_spoiled(drawing: Drawing, toy: Toy, x: np.ndarray, y: np.ndarray) -> Drawing:
    """Label the points that were deliberately made outliers or given a wrong label."""
    words = "wrong label" if "classes" in toy.traits else "outlier"
    drawing.tags += [Tag(x[row], y[row], words * (row == toy.spoiled[0])) for row in toy.spoiled]
    return drawing


def fit(inputs: ViewInputs) -> Drawing:
    """Draw the model's predictions: a curve for one feature, or a decision surface for two."""
    toy = inputs.trial.toy
    drawing = _surface(inputs) if "plane" in toy.traits else _curves(inputs)
    return _tag_spoiled(drawing, toy, *(toy.train[name].to_numpy() for name in toy.axes))


def _surface(inputs: ViewInputs) -> Drawing:
    toy = inputs.trial.toy
    caption = f"x2 against x1, {after(inputs.round)}"
    drawing = _over_rows(toy, inputs.titled("Decision surface"), caption)
    chances = inputs.trial.predict(studies.grid(toy, PLANE_GRID), inputs.round).reshape(PLANE_GRID, -1)
    drawing.tint = 2 * chances - 1
    drawing.lines.append(_outline(drawing, chances > 0.5, "text", 1.3))
    if not inputs.name:
        drawing.legend = ["class 0", ("down", "surface", "up"), "class 1"]
    return drawing


def _curves(inputs: ViewInputs) -> Drawing:
    trial, toy, is_alone = inputs.trial, inputs.trial.toy, len(inputs.trials) == 1
    what = "P(class 1)" if trial.loss.has_classes else "y"
    caption = f"{what} against x, {after(inputs.wanted_round)}"
    drawing = _over_rows(toy, inputs.titled("The fit") if is_alone else "The fits", caption)
    grid = studies.grid(toy, LINE_GRID)
    x = grid["x"].to_numpy()
    for name, each in inputs.trials.items():
        round, color = min(inputs.wanted_round, each.rounds), inputs.colors[name]
        missing = each.predict(MISSING, round)[0] if drawing.has_gutter else None
        drawing.lines.append(
            Line(name or "fit", x, each.predict(grid, round), color, steps=True, missing=missing)
        )
        if not (is_alone and name):
            drawing.name(color, name or "model")
    if toy.truth:
        drawing.lines.append(
            Line("truth", x[::4], toy.truth(x[::4]), "faint", 1.2, dashed=True, is_behind=True)
        )
        drawing.legend += ["╌ truth"] * is_alone
    if is_alone and len(edges := studies.bin_edges(trial)) <= MOST_RULES:
        drawing.rules = edges.tolist()
    return drawing


def residuals(inputs: ViewInputs) -> Drawing:
    """Draw each row's negative gradient, and the next tree that is fitted to them."""
    trial, toy, round = inputs.trial, inputs.trial.toy, inputs.round
    pulls, factors = -trial.derivatives(round)[0], trial.factors(round)
    is_plain = trial.loss.name == "squared_error"
    pulled = "Residuals" if is_plain or "plane" in toy.traits else "Pseudo-residuals"
    title = inputs.titled(f"Tree {round + 1}") if inputs.name else f"{pulled} and tree {round + 1}"
    x, y = (toy.train[name].to_numpy() for name in toy.axes)
    if "plane" in toy.traits:
        drawing = _over_rows(toy, title, "Dots: |g| · tint: leaf weight")
        weights = trial.next_weights(studies.grid(toy, PLANE_GRID), round).reshape(PLANE_GRID, -1)
        drawing.tint = 0.8 * weights / (np.abs(weights).max() or 1)
        drawing.lines.append(_outline(drawing, weights.round(7), "text", 1))
        sizes = np.rint(4 * np.abs(pulls) / (np.abs(pulls).max() or 1))
    else:
        drawing = _over_rows(toy, title, f"−g{' = y − F' * is_plain} against x, {after(round)}")
        grid, y, sizes = studies.grid(toy, LINE_GRID), pulls, np.full(len(x), 3)
        weights = trial.next_weights(grid, round).round(9)
        missing = trial.next_weights(MISSING, round)[0] if drawing.has_gutter else None
        # The first round's scale stays, so that the residuals can be seen to shrink.
        drawing.y = _span(pulls, weights, -trial.derivatives(0)[0])
        known = ~np.isnan(x) & (factors > 0) & (len(x) <= MOST_STEMS)
        stems = np.column_stack([np.zeros(known.sum()), pulls[known]]).ravel()
        drawing.lines += [
            Line(
                "",
                np.append(drawing.x, x[known].repeat(2)),
                np.append([0, 0], stems),
                "outline",
                1,
                pairs=True,
                is_behind=True,
            ),
            Line(
                "next tree",
                grid["x"].to_numpy(),
                weights,
                inputs.colors[inputs.name],
                steps=True,
                missing=missing,
            ),
        ]
        drawing.name(inputs.colors[inputs.name], "leaf weights")
        if len(edges := studies.bin_edges(trial)) <= MOST_RULES:
            drawing.rules = edges.tolist()
    if (left_out := factors == 0).any():
        drawing.dots.append(Dots("left out", x[left_out], y[left_out], "faint", 0.7, 0.5))
        drawing.name("outline", "left out")
    if (boosted := (factors != 0) & (factors != 1)).any():
        drawing.dots.append(Dots("drawn", x[boosted], y[boosted], "run3", 1.5))
        drawing.name("run3", f"counts {text.number(factors[boosted][0], 3)} times")
    for is_up, color in enumerate(CLASS_COLORS):
        for size in range(5):
            which = (factors == 1) & ((pulls > 0) == is_up) & (sizes == size)
            drawing.dots.append(Dots("rows", x[which], y[which], color, 0.6 + size / 7))
    return _tag_spoiled(drawing, toy, x, y)


def pull(inputs: ViewInputs) -> Drawing:
    """Draw the negative gradient of each model's loss against a row's error."""
    has_classes = inputs.trial.loss.has_classes
    reach = 6 if has_classes else max(2.5 * float(np.std(inputs.trial.toy.y)), 1e-6)
    curves = {name: studies.negative_gradients(trial, reach) for name, trial in inputs.trials.items()}
    caption = "−g against " + ("−F, for a row of class 1" if has_classes else "the error y − F")
    span = _span(*(pulls for _, pulls in curves.values()))
    drawing = Drawing("How hard a row pulls", caption, (-reach, reach), span, rules=[0])
    for name, (margins, pulls) in curves.items():
        drawing.lines.append(Line(name or "pull", margins, pulls, inputs.colors[name]))
        drawing.name(inputs.colors[name], name or inputs.trial.loss.label)
    return drawing


def parabola(inputs: ViewInputs) -> Drawing:
    """Draw one leaf's loss against its weight, with its first- and second-order approximations."""
    found = studies.parabola(inputs.trial, inputs.round, inputs.node)
    w, caption = found.weights, f"The change in its {found.rows:,} rows' loss, against w"
    drawing = Drawing(
        inputs.titled("One leaf"), caption, (w[0], w[-1]), _span(found.true, found.parabola), rules=[0]
    )
    drawing.lines += [
        Line("true loss", w, found.true, "text"),
        Line("tangent", w, found.tangent, "run3", 1.6, dashed=True),
        Line("parabola", w, found.parabola, "run1", 1.6, dashed=True),
    ]
    for line in drawing.lines:
        drawing.name(line.color, line.name)
    for name, words, color in (("gradient", "gradient step", "run3"), ("newton", "Newton's step", "run1")):
        drawing.tags.append(
            Tag(*found.steps[name], f"{words}: {text.number(found.steps[name][0], 3)}", color)
        )
    return drawing


def refits(inputs: ViewInputs) -> Drawing:
    """Draw the fits of the same settings to several samples, beside the true function."""
    found, toy, color = inputs.trial.keep(studies.refits), inputs.trial.toy, inputs.colors[inputs.name]
    fits, caption = found.fits[:, inputs.round], f"The same settings on other rows, {after(inputs.round)}"
    drawing = Drawing(inputs.titled(f"{len(fits)} fits"), caption, toy.span("x"), toy.span("y"))
    drawing.lines += [
        Line(f"draw {at}", found.x, each, color, 1, 0.45, steps=True) for at, each in enumerate(fits)
    ]
    assert toy.truth
    drawing.lines.append(Line("truth", found.x, toy.truth(found.x), "text", 1.8))
    drawing.name(color, "one draw")
    drawing.name("text", "truth")
    return drawing


def leak(inputs: ViewInputs) -> Drawing:
    """Draw the target against the category's target statistic, leaky or ordered."""
    trial = inputs.trial
    name, table = "leaky" if trial.knobs["leaky"] else "ordered", trial.keep(studies.category_statistics)
    caption = f"y against the shop's {name} statistic"
    title, spans = (
        inputs.titled("What training sees"),
        (_span(table["leaky"], table["ordered"]), _span(table["y"])),
    )
    dots = Dots(
        "rows", table[name].to_numpy(), table["y"].to_numpy(), inputs.colors[inputs.name], opacity=0.6
    )
    return Drawing(title, caption, *spans, dots=[dots])
