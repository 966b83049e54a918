"""Writes the files in version_2/ from a generated table: python tests/engine/project/write_version_2.py

Once format 2 is released, never run this again: every later version must open the files as they are.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import glassboost as gb
from glassboost.data import Formula, Pasted, RowFilter
from glassboost.project import Source

FOLDER = Path(__file__).with_name("version_2")
FORMULAS = [
    Formula("dti", "Debt / Income"),
    Formula("spare", "Income - Debt", is_on=False),
    Formula("stretched", "dti > 0.5 and Home in ('rent', 'other') and not Insured"),
    Formula("area", "'Z' || left(Zip, 2)"),
    Formula("due", "Opened + 90"),
    Formula("late", "days_late > Grace"),
]
WHERE = [RowFilter("Age >= 21"), RowFilter("Home = 'own'", is_on=False)]


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    words = ["we", "spoke", "about", "the", "loan", "and", "her", "plans", "for", "next", "year"]
    is_worried = rng.random(rows) < 0.4
    frame = pd.DataFrame(
        {
            "Age": rng.integers(17, 70, rows),
            "Debt": rng.integers(0, 60, rows) * 100,
            "Income": rng.integers(0, 40, rows) * 200,
            "Home": rng.choice(np.array(["rent", "own", "other", None]), rows),
            "Insured": rng.choice(["yes", "no"], rows),
            "Zip": rng.choice(["02134", "02139", "10001", "94110"], rows),
            "Opened": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "Grace": rng.choice([30, 45], rows),
            "Note": [" ".join(rng.choice(words, 7)) + " arrears" * int(each) for each in is_worried],
        }
    )
    ratio = (frame.Debt / frame.Income.clip(lower=100)).clip(upper=1)
    is_stretched = (ratio > 0.5) & frame.Home.isin(["rent", "other"]) & (frame.Insured == "no")
    effects = ratio + is_stretched + is_worried + (frame.Zip < "1") + (frame.Opened.dt.year > 2023)
    return frame.assign(days_late=(18 * effects + rng.normal(0, 3, rows)).round())


def main():
    table = gb.Table.read(Source(Pasted(loans(300, 0).to_csv(index=False))))  # so that no path is saved
    roles = {"late": "target", **dict.fromkeys(["Age", "Debt", "Insured", "Zip", "Opened"], "ignored")}
    plan = gb.Plan(table, roles, formulas=FORMULAS, where=WHERE, keep=("Grace",))
    run = gb.Run(plan.dataset(), n_estimators=12, max_depth=4, learning_rate=0.4, grow_policy="depthwise")
    for _ in run:
        pass
    saved = gb.SavedRun.of(run, plan, "Run 1")
    FOLDER.mkdir(exist_ok=True)
    saved.model.save(FOLDER / "loans.gbm")
    next_plan = replace(plan, where=[replace(each, is_on=True) for each in WHERE])
    gb.Project(next_plan, [saved]).save(FOLDER / "loans.gbp")
    new = loans(40, 1).drop(columns="days_late")
    new.assign(expected=saved.model.predict_proba(new)[:, 1]).to_csv(FOLDER / "new.csv", index=False)


if __name__ == "__main__":
    main()
