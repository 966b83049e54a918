"""Files that are in another format, cut short or changed."""

import json
import pickle
import re
import struct

import catboost
import joblib
import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

import glassboost as gb
from glassboost.model import foreign_library
from glassboost.model.importers import ubjson

NAMES = ["xgboost.json", "xgboost.ubj", "lightgbm.txt", "catboost.json"]
ODD = [-1, 0, 1, 2, 3, 255, 2**31 - 1, -(2**31), 2**63, 10**30, 0.5, 1e300, float("nan"), float("inf")]
CAT = {"iterations": 6, "depth": 3, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


@pytest.fixture(scope="module")
def files(table, tmp_path_factory):
    """A folder with a small model of each kind, and a function that imports other content and uses it."""
    folder, (X, y) = tmp_path_factory.mktemp("models"), table(300, towns=6)
    fitted = xgb.XGBClassifier(n_estimators=1, max_depth=3, n_jobs=1, enable_categorical=True)
    for name in NAMES[:2]:
        fitted.fit(X, np.digitize(y, [0, 1])).save_model(folder / name)
    light = lgb.LGBMRegressor(n_estimators=2, num_leaves=8, verbose=-1, min_data_per_group=2, n_jobs=1)
    light.fit(X, y).booster_.save_model(folder / NAMES[2])
    X = X.assign(plan=X.plan.astype(object).fillna(""), town=X.town.astype(str))
    fitted = catboost.CatBoostRegressor(**CAT, cat_features=["plan", "town"], max_ctr_complexity=3)
    fitted.fit(X, y + 3 * ((X.plan == "max") ^ (X.town < "t3"))).save_model(str(folder / NAMES[3]), "json")
    fitted.save_model(str(folder / "catboost.cbm"))

    def use(content):
        """Either the file is refused, or its model predicts, explains, lists its trees and is saved."""
        (folder / "changed").write_bytes(content)
        try:
            model = gb.import_model(folder / "changed")
        except (gb.FileError, gb.SettingError):
            return
        model.trees_to_dataframe()
        model.save(folder / "changed.gbm")
        try:
            raw = gb.load(folder / "changed.gbm").predict_raw(X)
        except gb.DataError:  # a column's name or kind was changed
            return
        assert np.isfinite(raw).all() and model.shap(X[:70]).values.shape[0] == 70

    return folder, use


def places(value, path=()):
    """Yields the path to everything in a document, with only the ends of a long list."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys if len(keys) < 20 or isinstance(value, dict) else (0, 1, 2, -1):
        if key not in ("flat_params", "text_processing_options", "tree_learner_options", "boosting_options"):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", ["xgboost.json", "catboost.json"])
@settings(max_examples=150)
@given(data=st.data())
def test_a_changed_document(name, files, data):
    document = json.loads((files[0] / name).read_bytes())
    *path, last = data.draw(st.sampled_from(list(places(document))))
    holder = document
    for key in path:
        holder = holder[key]
    if (value := data.draw(st.sampled_from([*ODD, *map(str, ODD), None, [], {}, [[1]], "", ...]))) is ...:
        del holder[last]
    else:
        holder[last] = value
    files[1](json.dumps(document).encode())


@settings(max_examples=150)
@given(data=st.data())
def test_a_changed_number_in_text(files, data):
    text = (files[0] / "lightgbm.txt").read_text()
    found = list(re.finditer(r"-?[\d.]+(e[-+]\d+)?", text[: text.index("end of trees")]))
    start, stop = data.draw(st.sampled_from(found)).span()
    files[1](f"{text[:start]}{data.draw(st.sampled_from([*ODD, '', '1 1', 'x']))}{text[stop:]}".encode())


@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=60)
@given(data=st.data())
def test_changed_bytes(name, files, data):
    content = bytearray((files[0] / name).read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    content[at : at + data.draw(st.integers(0, 3))] = data.draw(st.binary(max_size=3))
    files[1](content)


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_is_cut_short(name, files, tmp_path):
    content = (files[0] / name).read_bytes().rstrip()
    for size in {
        *np.linspace(0, len(content) - 1, 60, dtype=int),
        content.rfind(b"_categorical:") % len(content),
    }:
        (tmp_path / name).write_bytes(content[:size])
        with pytest.raises(gb.FileError, match=r"is not a (valid \w+ )?model"):
            gb.import_model(tmp_path / name)


@pytest.mark.parametrize("children", [[0, 2], [1, 1], [1, 99], [1, -1]])
def test_nodes_that_form_no_tree(children, files, tmp_path):
    document = json.loads((files[0] / "xgboost.json").read_bytes())
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    tree["left_children"][1], tree["right_children"][1] = children
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(gb.FileError, match="is not a valid XGBoost model: a node"):
        gb.import_model(tmp_path / "model.json")


def test_a_stated_size_takes_no_memory_until_it_is_proved(files, tmp_path):
    text = re.sub(r"num_leaves=\d+", f"num_leaves={10**15}", (files[0] / "lightgbm.txt").read_text())
    (tmp_path / "model.txt").write_text(text)
    with pytest.raises(gb.FileError, match="leaf_value has the wrong length"):
        gb.import_model(tmp_path / "model.txt")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("The pickle was opened.",)


def test_other_formats_say_how_to_save(files, numbers, tmp_path):
    for protocol in range(6):
        (tmp_path / "model.pkl").write_bytes(pickle.dumps(Trap(), protocol))
        with pytest.raises(gb.FileError, match="a Python pickle, which is never opened"):
            gb.import_model(tmp_path / "model.pkl")
    joblib.dump(Trap(), tmp_path / "model.joblib", compress=3)
    (tmp_path / "old.model").write_bytes(
        struct.pack("<fI128xQ12sQ6s", 0.5, 3, 12, b"reg:logistic", 6, b"gbtree")
    )
    (tmp_path / "dump.json").write_text(json.dumps(lgb.Booster(model_file=files[0] / NAMES[2]).dump_model()))
    (tmp_path / "rows.csv").write_text("binformation,b\n1,2\n")
    for path, advice in {
        tmp_path / "model.joblib": "load it in Python",
        tmp_path / "old.model": "old binary format. Load it in XGBoost, and save it",
        files[0] / "catboost.cbm": 'format="json"',
        tmp_path / "dump.json": "Save the model as text",
        tmp_path / "rows.csv": "is not a model that Glassboost reads",
        tmp_path / "absent.json": "Cannot read",
        tmp_path: "Cannot read",
    }.items():
        with pytest.raises(gb.FileError, match=advice):
            gb.import_model(path)
    assert [foreign_library(each) for each in (tmp_path / "rows.csv", tmp_path / "absent", tmp_path)] == [
        None
    ] * 3


def test_our_own_file_simply_loads(numbers, tmp_path):
    model = gb.GlassboostRegressor(n_estimators=3).fit(*numbers).model_
    model.save(tmp_path / "model.gbm")
    loaded = gb.import_model(tmp_path / "model.gbm", target=model.target)
    assert loaded.source is None and loaded.settings == model.settings
    with pytest.raises(gb.SettingError, match="Only an imported model"):
        gb.import_model(tmp_path / "model.gbm", target="other")


def test_objects_that_are_no_fitted_booster():
    makers = xgb.XGBRegressor, lgb.LGBMRegressor, catboost.CatBoost, GradientBoostingRegressor
    for make in (*makers, HistGradientBoostingRegressor):
        with pytest.raises(gb.SettingError, match="has not been fitted"):
            gb.import_model(make())
    with pytest.raises(gb.SettingError, match="but it got a dict"):
        gb.import_model({})


def test_ubjson_by_hand():
    content = b"{i\x01a[$I#U\x02\x01\x00\xff\xfei\x01b[ZTFCxSi\x02\xc3\xa9d\x3f\xc0\x00\x00]"
    content += b"i\x01c{#i\x01i\x00U\xff}"
    value = ubjson.decode(content)
    assert value.pop("a").tolist() == [256, -2]
    assert value == {"b": [None, True, False, "x", "é", 1.5], "c": {"": 255}}
    with pytest.raises(ValueError, match="ends too soon"):
        ubjson.decode(b"[$Z#L\x7f" + b"\xff" * 7)
