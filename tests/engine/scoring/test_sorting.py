import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import glassboost as gb


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("sorting")
    frame = pd.DataFrame(
        {
            "price": random.integers(5, 5000, 900).astype(float),
            "kind": random.choice(["a", "B", "c"], 900),
            "number": random.permutation(900),
        }
    )
    frame["y"] = frame.price * (1 + (frame.kind == "a")) + random.normal(size=900)
    frame.loc[::7, "price"] = np.nan
    written = frame.assign(price=frame.price.map("${:,.0f}".format, na_action="ignore"))
    written.to_csv(folder / "new.csv", index=False)
    model = gb.train(frame, "y", ignored="number", n_estimators=8, n_jobs=1)
    gb.predict_file(model, folder / "new.csv", folder / "all.parquet", reasons=1)
    return model, folder / "new.csv", pd.read_parquet(folder / "all.parquet").assign(**frame)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("column", ["prediction", "price", "kind", "number", "effect_1"])
def test_the_first_rows_are_those_of_a_stable_sort_of_the_whole_file(case, column, descending):
    model, path, whole = case
    scored = gb.predict_file(model, path, reasons=1, sort_by=column, descending=descending, chunk_rows=130)
    values = whole[column].str.lower() if column == "kind" else whole[column]
    wanted = whole.loc[values.sort_values(ascending=not descending, kind="stable").index[:200]]
    added = list(scored.added)
    assert_frame_equal(scored.first_rows[added], wanted[added])
    assert scored.first_rows["number"].astype(int).tolist() == wanted["number"].tolist()
    np.testing.assert_allclose(model.predict(scored.first_inputs), wanted["prediction"])
    np.testing.assert_allclose(scored.first_inputs["y"], wanted["y"])


def test_the_written_file_keeps_its_order_and_an_unknown_column_is_refused(case, tmp_path):
    model, path, whole = case
    scored = gb.predict_file(model, path, tmp_path / "out.csv", sort_by="number")
    assert scored.first_rows["number"].tolist()[:3] == ["0", "1", "2"]
    assert pd.read_csv(tmp_path / "out.csv")["number"].tolist() == whole["number"].tolist()
    with pytest.raises(gb.SettingError, match="no column 'size' to sort by"):
        gb.predict_file(model, path, sort_by="size")
