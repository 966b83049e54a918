"""Computes the lesson views that consist of lines and dots. This runs in a job, and touches no widget."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from glassboost.teaching import Toy, Trial, studies
from glassboost_app import text
from glassboost_app.plots.learn.points import CLASS_COLORS, dots_of
from glassboost_app.plots.learn.scatter import Dots, Drawing, Line, Tag
from glassboost_app.plots.plot import Span
from glassboost_app.state.step_result import ViewInputs

LINE_GRID, PLANE_GRID = 800, 150
MOST_RULES = 64
MOST_STEMS = 150
MOST_TREES = 20
FRESH_STRIDE = 3  # every third fresh row is drawn, or they would hide the training rows
STATISTIC_NAMES = {"leaky": "leaky", "leave_one_out": "leave-one-out", "ordered": "ordered"}
MISSING = pd.DataFrame({"x": [np.nan]})


def after(round: int) -> str:
    """Return a phrase such as "after 3 trees"."""
    return f"after {text.count(round, 'tree')}" if round else "before the first tree"


def _span(*values: np.ndarray) -> Span:
    """Return an axis range that holds all the values, with a margin."""
    low, high = min(np.min(each) for each in values), max(np.max(each) for each in values)
    margin = 0.08 * (high - low) if high - low > 1e-9 else 1
    return float(low - margin), float(high + margin)


def over_rows(toy: Toy, title: str, caption: str) -> Drawing:
    """Return an empty drawing whose axes span the data."""
    across, up = toy.axes
    has_gutter = "line" in toy.traits and bool(toy.train["x"].isna().any())
    spans, titles = (toy.span(across), toy.span(up)), (toy.label(across), toy.label(up))
    return Drawing(title, caption, *spans, *titles, has_gutter=has_gutter)


def _rows_after(toy: Toy, round: int) -> str:
    return f"{text.count(len(toy.y), 'row')}, {after(round)}"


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


def _contour(drawing: Drawing, values: np.ndarray, color: str, width: float) -> Line:
    """Return the line along which a smooth function is zero, from its values at the grid's points."""
    x, y = (np.linspace(*span, 2 * len(values) + 1)[1::2] for span in (drawing.x, drawing.y))
    points, corners = x + 1j * y[:, None], (np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1])
    # For each square of four points: its corners in turn, and the corner that follows each.
    starts, here = (np.stack([each[corner] for corner in corners], axis=-1) for each in (points, values))
    ends, there = np.roll(starts, -1, axis=-1), np.roll(here, -1, axis=-1)
    crossed = (here > 0) != (there > 0)  # an even number of a square's edges
    share = here[crossed] / (here[crossed] - there[crossed])
    crossings = starts[crossed] + share * (ends[crossed] - starts[crossed])
    return Line("", crossings.real, crossings.imag, color, width, pairs=True)


def _shade(drawing: Drawing, toy: Toy, predictions: np.ndarray, is_smooth: bool = False) -> None:
    """Tint a plane by the prediction at each point of its grid, and outline the boundary between classes."""
    predictions = predictions.reshape(PLANE_GRID, -1)
    if "classes" not in toy.traits:
        drawing.tint = (predictions - toy.y.mean()) / (2 * toy.y.std() or 1)
        return
    drawing.tint = 2 * predictions - 1
    trace, parts = (_contour, predictions - 0.5) if is_smooth else (_outline, predictions > 0.5)
    drawing.lines.append(trace(drawing, parts, "text", 1.3))


def _surface(inputs: ViewInputs) -> Drawing:
    toy = inputs.trial.toy
    has_classes = "classes" in toy.traits
    title = inputs.titled("Decision surface" if has_classes else f"The fit of {toy.names.get('y', 'y')}")
    drawing = over_rows(toy, title, _rows_after(toy, inputs.round))
    _shade(drawing, toy, inputs.trial.predict(studies.grid(toy, PLANE_GRID), inputs.round))
    if not inputs.name:
        low, high = ("class 0", "class 1") if has_classes else ("below the mean", "above")
        drawing.legend = [low, ("down", "surface", "up"), high]
    return drawing


def _curves(inputs: ViewInputs) -> Drawing:
    trial, toy, is_alone = inputs.trial, inputs.trial.toy, len(inputs.trials) == 1
    title = inputs.titled("The fit") if is_alone else "The fits"
    drawing = over_rows(toy, title, _rows_after(toy, inputs.wanted_round))
    drawing.y_title = "P(class 1)" if trial.loss.has_classes else drawing.y_title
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
    """Draw each row's negative gradient, and the next tree that is fitted to them.

    Only some losses and methods give leaf weights in the unit of −g. For the others, the line shows the mean
    −g of each leaf.
    """
    trial, toy, round = inputs.trial, inputs.trial.toy, inputs.round
    pulls, factors = -trial.derivatives(round)[0], trial.factors(round)
    is_plain = trial.loss.name == "squared_error"
    pulled = "Residuals" if is_plain or "plane" in toy.traits else "Pseudo-residuals"
    title = inputs.titled(f"Tree {round + 1}") if inputs.name else f"{pulled} and tree {round + 1}"
    x, y = (toy.train[name].to_numpy() for name in toy.axes)
    if "plane" in toy.traits:
        drawing = over_rows(toy, title, "Dots: |g| · tint: leaf weight")
        weights = trial.next_weights(studies.grid(toy, PLANE_GRID), round).reshape(PLANE_GRID, -1)
        drawing.tint = 0.8 * weights / (np.abs(weights).max() or 1)
        drawing.lines.append(_outline(drawing, weights.round(7), "text", 1))
        sizes = np.rint(4 * np.abs(pulls) / (np.abs(pulls).max() or 1))
    else:
        drawing = over_rows(toy, title, _rows_after(toy, round))
        drawing.y_title = "−g = y − F" if is_plain else "Pseudo-residual, −g"
        grid, y, sizes = studies.grid(toy, LINE_GRID), pulls, np.full(len(x), 3)
        are_weights = is_plain or trial.knobs["method"] == "gradient"
        heights = trial.next_weights if are_weights else partial(studies.mean_pseudo_residuals, trial)
        weights = heights(grid, round).round(9)
        missing = heights(MISSING, round)[0] if drawing.has_gutter else None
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
        drawing.name(inputs.colors[inputs.name], "leaf weights" if are_weights else "leaf means")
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
    caption, across = ("For a row of class 1", "−F") if has_classes else ("For one row", "Residual, y − F")
    span = _span(*(pulls for _, pulls in curves.values()))
    drawing = Drawing("The negative gradient", caption, (-reach, reach), span, across, "−g", rules=[0])
    for name, (margins, pulls) in curves.items():
        drawing.lines.append(Line(name or "−g", margins, pulls, inputs.colors[name]))
        drawing.name(inputs.colors[name], name or inputs.trial.loss.label)
    return drawing


def _with_named_lines(drawing: Drawing, *lines: Line) -> Drawing:
    drawing.lines += lines
    for line in lines:
        drawing.name(line.color, line.name)
    return drawing


def taylor(inputs: ViewInputs) -> Drawing:
    """Draw one row's loss against its raw score, with the tangent and the parabola at its present score."""
    trial, found = inputs.trial, studies.taylor(inputs.trial, inputs.round)
    F, top = found.scores, found.true.max() or 1
    title = inputs.titled(f"Loss of row {trial.chosen_row + 1:,}")
    caption = f"Its y is {text.number(trial.toy.y[trial.chosen_row])} · {after(inputs.round)}"
    drawing = Drawing(title, caption, (F[0], F[-1]), (-0.12 * top, 0.8 * top), "Raw score, F", "Loss")
    drawing.tags.append(Tag(found.score, found.loss, f"F = {text.number(found.score, 3)}"))
    return _with_named_lines(
        drawing,
        Line("true loss", F, found.true, "text"),
        Line("tangent", F, found.tangent, "run3", 1.6, dashed=True),
        Line("parabola", F, found.parabola, "run1", 1.6, dashed=True),
    )


def parabola(inputs: ViewInputs) -> Drawing:
    """Draw one leaf's objective against its weight, with its first- and second-order approximations.

    Where a penalty plays a part, the parabola without it takes the place of the tangent.
    """
    found, has_penalties = studies.parabola(inputs.trial, inputs.round, inputs.node), inputs.has_penalties
    w, caption = (
        found.weights,
        f"The selected node of tree {inputs.round + 1}: {text.count(found.rows, 'row')}",
    )
    span = _span(found.unpenalised) if has_penalties else _span(found.true, found.parabola)
    up = "Change in objective" if has_penalties else "Change in loss"
    drawing = Drawing(
        inputs.titled("One leaf"), caption, (w[0], w[-1]), span, "Leaf weight, w", up, rules=[0]
    )
    other = Line("tangent", w, found.tangent, "run3", 1.6, dashed=True)
    marks = {"gradient": ("gradient step", "run3"), "newton": ("Newton's step", "run1")}
    if has_penalties:
        other = Line("no penalty", w, found.unpenalised, "faint", 1.3, dashed=True)
        marks = {"newton": ("w*", "run1")}
    for name, (words, color) in marks.items():
        weight, change = found.steps[name]
        drawing.tags.append(Tag(weight, change, f"{words}: {text.number(weight, 3)}", color))
    approximation = Line("parabola", w, found.parabola, "run1", 1.6, dashed=True)
    return _with_named_lines(drawing, Line("exact", w, found.true, "text"), other, approximation)


def refits(inputs: ViewInputs) -> Drawing:
    """Draw the fits of the same settings to several samples, beside the true function."""
    found, toy, color = inputs.trial.keep(studies.refits), inputs.trial.toy, inputs.colors[inputs.name]
    fits, caption = found.fits[:, inputs.round], f"The same settings on other rows, {after(inputs.round)}"
    drawing = over_rows(toy, inputs.titled(f"{len(fits)} fits"), caption)
    drawing.lines += [
        Line(f"draw {at}", found.x, each, color, 1, 0.45, steps=True) for at, each in enumerate(fits)
    ]
    assert toy.truth
    drawing.lines.append(Line("truth", found.x, toy.truth(found.x), "text", 1.8))
    drawing.name(color, "one draw")
    drawing.name("text", "truth")
    return drawing


def leak(inputs: ViewInputs) -> Drawing:
    """Draw the target against the target statistic that the model is trained on."""
    name, table = inputs.trial.statistic, inputs.trial.keep(studies.category_statistics)
    others = ["leave_one_out"] if name == "leave_one_out" else ["leaky", "ordered"]  # which share an axis
    across = (float(table[others].min(axis=None)), float(table[others].max(axis=None)))
    x, y = table[name].to_numpy(), table["y"].to_numpy()
    drawing = Drawing(
        inputs.titled("What training sees"),
        text.count(len(y), "training row"),
        _span(np.array(across)),
        _span(y),
    )
    drawing.x_title, drawing.y_title = f"The shop's {STATISTIC_NAMES[name]} statistic", "y"
    drawing.dots.append(Dots("rows", x, y, inputs.colors[inputs.name], opacity=0.6))
    return drawing


def bag(inputs: ViewInputs) -> Drawing:
    """Draw a bag's latest trees one by one, and the mean of all its trees."""
    trial, toy, round, color = inputs.trial, inputs.trial.toy, inputs.round, inputs.colors[inputs.name]
    grid, shown = studies.grid(toy, LINE_GRID), range(max(round - MOST_TREES, 0), round)
    caption = f"The mean of {text.count(round, 'tree')}" if round else "The mean y, before the first tree"
    drawing = over_rows(toy, inputs.titled("Trees and their mean"), caption)
    x, each_tree = grid["x"].to_numpy(), studies.tree_predictions(trial, grid).round(9)
    drawing.lines += [
        Line(f"tree {at + 1}", x, each_tree[at], "run3", 1, 0.3, steps=True, is_behind=True) for at in shown
    ]
    drawing.name("run3", "one tree")
    drawing.dots = dots_of(toy)
    return _with_named_lines(drawing, Line("mean", x, trial.predict(grid, round), color, steps=True))


def supports(inputs: ViewInputs) -> Drawing:
    """Draw the stretch of the shuffled rows that each supporting model learns from, and that it serves."""
    table = studies.supporting_models(inputs.trial)
    rows, models = table["serves"].max(), np.arange(len(table)).repeat(2)
    spans = (-0.02 * rows, 1.02 * rows), (-0.7, len(table) - 0.3)
    caption = "No model gives a gradient to a row that it learned from"
    drawing = Drawing(inputs.titled("Supporting models"), caption, *spans, "Rows, in shuffled order", "Model")
    drawing.has_whole_y = True
    for name, color, ends in (
        ("learns from", "train", [0 * table["learns"], table["learns"]]),
        ("gives gradients to", "run3", [table["learns"], table["serves"]]),
    ):
        drawing.lines.append(
            Line(name, np.column_stack(ends).ravel(), models, color, 12, pairs=True, is_bar=True)
        )
        drawing.name(color, name)
    return drawing


def _with_fresh_rows(drawing: Drawing, toy: Toy) -> Drawing:
    """Widen a drawing on a line to the fresh rows, so that a fit can be followed past the training rows."""
    if toy.fresh is not None and "numbers" in toy.traits:
        drawing.y = _span(toy.y, toy.fresh["y"].to_numpy())
    return drawing


def holdout(inputs: ViewInputs) -> Drawing:
    """Draw the fit over the training rows and some fresh ones, which are coloured by where they lie."""
    trial, toy = inputs.trial, inputs.trial.toy
    assert toy.fresh is not None
    caption = f"Training rows are grey, and fresh rows coloured · {after(inputs.round)}"
    drawing = _with_fresh_rows(over_rows(toy, inputs.titled("The fit"), caption), toy)
    fresh, beyond = toy.fresh[::FRESH_STRIDE], studies.is_beyond(trial)[::FRESH_STRIDE]
    for name, color, rows in (("inside", "validation", fresh[~beyond]), ("beyond", "run3", fresh[beyond])):
        drawing.dots.append(Dots(name, rows["x"].to_numpy(), rows["y"].to_numpy(), color, 0.7, 0.6))
        drawing.name(color, name)
    drawing.dots += dots_of(toy)
    grid, drawing.rules = studies.grid(toy, LINE_GRID), [toy.train["x"].max()]
    line = Line("fit", grid["x"].to_numpy(), trial.predict(grid, inputs.round), "run1", steps=True)
    return _with_named_lines(drawing, line)


def baseline(study: Callable[[Trial], studies.Baseline], inputs: ViewInputs) -> Drawing:
    """Draw the fit of a model that is not made of trees, over the same points."""
    found, toy = inputs.trial.keep(study), inputs.trial.toy
    drawing = over_rows(toy, found.label, f"The same {text.count(len(toy.y), 'row')}, by scikit-learn")
    drawing.dots = dots_of(toy)
    if "plane" in toy.traits:
        _shade(drawing, toy, found.predict(studies.grid(toy, PLANE_GRID)), is_smooth=True)
        return drawing
    grid = studies.grid(toy, LINE_GRID // 4)
    x = grid["x"].to_numpy()
    drawing.lines.append(Line("fit", x, found.predict(grid), "run1"))
    if toy.truth:
        drawing.lines.append(Line("truth", x, toy.truth(x), "faint", 1.2, dashed=True, is_behind=True))
        drawing.legend.append("╌ truth")
    return _with_fresh_rows(drawing, toy)
