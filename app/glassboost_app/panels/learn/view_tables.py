"""Computes the lesson views that are tables. This runs in a job, and touches no widget."""

import numpy as np
import pandas as pd

from glassboost.teaching import CATEGORY, studies
from glassboost_app import text
from glassboost_app.panels.learn.drawings import STATISTIC_NAMES
from glassboost_app.plots.learn.table import TableSpec
from glassboost_app.state.step_result import ViewInputs

BUNDLED_ROWS = 8
SAMPLED_ROWS, SAMPLED_TREES = 10, 5
SHOP_ROWS = 8


def worksheet(inputs: ViewInputs) -> TableSpec:
    """Tabulate the arithmetic of the next tree, row by row."""
    rate = text.number(inputs.trial.settings.learning_rate)
    caption = f"F at round {inputs.round} · new F = F + {rate} × leaf · click an x or a y to change it"
    colors = {"leaf": "sign", "new F": "accent_text"}
    title, worked = inputs.titled(f"Tree {inputs.round + 1}, by hand"), inputs.trial.worksheet(inputs.round)
    return TableSpec(title, caption, worked, colors, inputs.trial.toy)


def leaves(inputs: ViewInputs) -> TableSpec:
    """Tabulate the next tree's leaves, whose scores add up to its structure score."""
    table, trial = studies.leaf_table(inputs.trial, inputs.round), inputs.trial
    total = text.number(table["score"].sum())
    caption = f"From left to right · score = G w + ½ (H + λ) w²{' + α |w|' * bool(trial.settings.reg_alpha)}"
    caption += f" + γ · sum {total}"
    title = inputs.titled(f"Leaves of tree {inputs.round + 1}")
    return TableSpec(title, caption, table, {"w": "sign", "score": "accent_text"})


def bundles(inputs: ViewInputs) -> TableSpec:
    """Tabulate the first rows, with the bytes that hold several of their columns."""
    found, rows = studies.bundles(inputs.trial), inputs.trial.toy.train.drop(columns="y")
    packed = {f"byte {at + 1}": found.values[:, at] for at, each in enumerate(found.columns) if len(each) > 1}
    colors = dict.fromkeys(rows, "zeros") | dict.fromkeys(packed, "accent_text")
    caption = f"{text.count(rows.shape[1], 'column')} take {text.count(len(found.columns), 'byte')} a row"
    caption += "".join(
        f" · byte {at + 1} holds {len(each)}" for at, each in enumerate(found.columns) if len(each) > 1
    )
    return TableSpec(
        inputs.titled("The first rows"), caption, rows.assign(**packed).head(BUNDLED_ROWS), colors
    )


def statistics(inputs: ViewInputs) -> TableSpec:
    """Tabulate the target statistics of one category: the one whose number of rows is nearest to four."""
    table, name = inputs.trial.keep(studies.category_statistics), inputs.trial.statistic
    shop = (table[CATEGORY].value_counts(sort=False) - 4).abs().idxmin()
    rows = table.loc[table[CATEGORY] == shop, list(dict.fromkeys([CATEGORY, "y", "leaky", name]))]
    caption = (
        f"The first {SHOP_ROWS} of its {len(rows):,} rows" if len(rows) > SHOP_ROWS else "Its training rows"
    )
    caption += ", in the order in which they are met" * (name == "ordered")
    shown = rows.head(SHOP_ROWS).rename(columns=STATISTIC_NAMES)
    return TableSpec("One shop", caption, shown, {STATISTIC_NAMES[name]: "accent_text"})


def samples(inputs: ViewInputs) -> TableSpec:
    """Tabulate how often each of the first rows counts in the next tree, and in the few before it."""
    trial, rounds = inputs.trial, range(max(inputs.round + 1 - SAMPLED_TREES, 0), inputs.round + 1)
    counts = pd.DataFrame({f"tree {round + 1}": trial.factors(round)[:SAMPLED_ROWS] for round in rounds})
    colors = dict.fromkeys(counts, "zeros")
    counts.insert(0, "row", np.arange(1, len(counts) + 1))
    which = text.top(len(counts), len(trial.toy.y), "row", "first")
    return TableSpec(inputs.titled("Times drawn"), f"0 is out of the bag · {which}", counts, colors)


def predictions(inputs: ViewInputs) -> TableSpec:
    """Tabulate the training rows with their raw scores, and mark the chosen row."""
    table, row = studies.predictions(inputs.trial, inputs.round), inputs.trial.chosen_row
    numbers = [f"→ {at + 1}" if at == row else str(at + 1) for at in range(len(table))]
    table = table.astype(object).where(table.notna(), "–")
    table.insert(0, "row", numbers, allow_duplicates=True)
    caption = f"F at round {inputs.round} · → marks the row that is explained"
    return TableSpec(inputs.titled("The rows"), caption, table, {"F": "accent_text"})


def coalitions(inputs: ViewInputs) -> TableSpec:
    """Tabulate the expected raw score of the chosen row, for each set of its columns that is known."""
    values = studies.coalitions(inputs.trial, inputs.round)
    table = pd.DataFrame({"known": [", ".join(known) or "nothing" for known in values], "v": values.values()})
    title = inputs.titled(f"Values of row {inputs.trial.chosen_row + 1}")
    return TableSpec(title, "v = mean F, given these", table, {"v": "accent_text"})


def orders(inputs: ViewInputs) -> TableSpec:
    """Tabulate what each column adds in every order of the columns, and below that the means."""
    added = studies.orders(inputs.trial, inputs.round)
    table = pd.concat([added, added.mean().to_frame("mean, φ").T]).reset_index(names="order")
    table["order"] = table["order"].str.replace(" → ", ", ")
    title = inputs.titled(f"Every order, for row {inputs.trial.chosen_row + 1}")
    return TableSpec(
        title, "How far v moves when the column becomes known", table, dict.fromkeys(added, "sign")
    )
