"""The main job of the headless install: `python headless_job.py FOLDER [OTHER_FOLDER]`.

It trains, predicts, explains, saves, loads and imports, and leaves the results in FOLDER. OTHER_FOLDER holds
the full install's results. With it, this checks that its own are the same, and that missing extras are named.
"""

import re
import sys
from datetime import timedelta, timezone
from pathlib import Path

import numpy as np
import pandas as pd

import glassboost as gb


def table(rows, seed):
    """Return an ordinary frame. Each seed has some categories of its own."""
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700 * 24, rows), "h")
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(50, 9, rows)),
            "rooms": pd.array(rng.choice([1, 2, 3, None], rows).tolist(), "Int64"),
            "town": ["unknown", *rng.choice(["Köln", "Lyon", "B2", None, f"New {seed}"], rows - 1)],
            "zip": rng.choice(["01067", "10115", "80331", f"9999{seed}"], rows),
            "grade": pd.Categorical(rng.choice([1, 2, 3, 10 + seed], rows)),
            "owner": [f"user{1000 + row}" for row in range(rows)],
            "kind": pd.Series(rng.choice(["flat", "house", "None"], rows), dtype=object),
            "is_new": rng.random(rows) < 0.3,
            "listed": days.where(rng.random(rows) < 0.9),
            "seen": days.tz_localize("UTC").tz_convert(timezone(timedelta(hours=-5))),
            "waited": pd.to_timedelta(rng.integers(0, 10**6, rows), "s"),
        }
    )
    signal = frame["size"].fillna(40) + 9 * (frame["town"] == "Lyon") + 5 * (frame["zip"] == "10115")
    return frame.assign(y=signal + days.month + 4 * (frame["grade"] == 2) + rng.normal(size=rows))


def for_other_libraries(frame):
    return frame[["size", "zip", "kind", "grade"]].astype({"zip": "category", "kind": "category"})


def save_other_libraries_models(folder):
    import lightgbm
    import xgboost

    frame = table(600, 0)
    rows, target = for_other_libraries(frame), frame["y"]
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1).fit(rows, target)
    model.booster_.save_model(folder / "theirs.txt")
    model = xgboost.XGBRegressor(n_estimators=5, enable_categorical=True).fit(rows, target)
    model.save_model(folder / "theirs.ubj")


def work(folder, full_folder):
    """Train, save and import some models, and return what they say of new rows."""
    frame, new, found = table(600, 0), table(50, 1), {}
    formulas = {"formulas": {"each": "size / rooms"}, "where": "size > 30", "n_estimators": 20}
    for name, options in {"default": {}, "formulas": formulas}.items():
        gb.train(frame, "y", **options).save(folder / f"{name}.gbm")
        model = gb.load(folder / f"{name}.gbm")
        found[f"{name} predictions"], found[f"{name} SHAP"] = model.predict(new), model.shap(new).values
        found[f"{name} columns"] = np.array(str(model.schema.to_dict()))
        found[f"{name} provenance"] = np.array(str(model.recipe))
        assert np.corrcoef(model.predict(new), new["y"])[0, 1] > 0.7
        assert gb.evaluate(model, new) and len(gb.importances(model))
    for name in ("theirs.txt", "theirs.ubj"):
        model, rows = gb.import_model(full_folder / name), for_other_libraries(new)
        found[f"{name} predictions"], found[f"{name} SHAP"] = model.predict(rows), model.shap(rows).values
    return found


def check_messages(folder):
    frame, model = table(600, 0), gb.load(folder / "default.gbm")
    prose = [f"the flat is very nice and has room {row} to spare" for row in range(len(frame))]
    for extra, subject, call in [
        ("files", "Reading a file", lambda: gb.read_table("a.csv")),
        ("files", "'day'", lambda: gb.train(frame.assign(day=frame["listed"].astype("str")), "y")),
        ("files", "'price'", lambda: gb.train(frame.assign(price=["$1,200", "$900"] * 300), "y")),
        ("files", "'note'", lambda: gb.train(frame.assign(note=prose), "y")),
        ("files", "'town'", lambda: gb.train(frame, "y", formulas={"short": "left(town, 1)"})),
        ("files", "'size'", lambda: model.predict(frame.astype({"size": "str"}))),
        ("estimators", "sklearn", lambda: gb.GlassboostRegressor),
        ("estimators", "linear challenger", lambda: gb.train_challenger(model, frame)),
        ("tuning", "optuna", lambda: gb.tune(gb.prepare(frame, gb.Roles("y")), trials=2)),
        ("server", "fastapi", lambda: gb.server_app(model)),
        ("dask", "dask", lambda: gb.predict_dask(model, frame)),
        ("all", "shap", lambda: model.shap(frame).to_explanation()),
    ]:
        try:
            call()
        except gb.MissingExtraError as error:
            assert re.search(rf'{subject}.* pip install "[^"]+\[{extra}\]', str(error)), error
            print(error)
        else:
            raise AssertionError(f"Nothing asked for the extra {extra}.")


if __name__ == "__main__":
    own, *others = map(Path, sys.argv[1:])
    own.mkdir(exist_ok=True)
    if not others:
        save_other_libraries_models(own)
    results = work(own, [*others, own][0])
    np.savez(own / "results.npz", **results)
    for other in others:
        for key, expected in np.load(other / "results.npz").items():
            np.testing.assert_array_equal(results[key], expected, key)
        loaded = gb.load(other / "default.gbm").predict(table(50, 1))
        np.testing.assert_array_equal(loaded, results["default predictions"])
        check_messages(own)
        print("The headless install gives the same results as the full one.")
