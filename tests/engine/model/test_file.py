import hashlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import glassboost as gb
from glassboost.model.file import SIGNATURE

HEAD = len(SIGNATURE) + 36


@pytest.fixture(scope="module")
def saved(table_for, tmp_path_factory):
    frame, _ = table_for("softmax", 300)
    model = gb.train(
        gb.prepare(frame, gb.Roles("y"), gb.Split()), n_estimators=3, monotone_constraints={"size": 0}
    )
    path = tmp_path_factory.mktemp("models") / "m.gbm"
    model.save(path)
    return frame, model, path


def opened(path, content):
    path.with_name("other.gbm").write_bytes(content)
    return gb.load(path.with_name("other.gbm"))


def test_a_model_comes_back_whole(saved):
    frame, model, path = saved
    loaded = gb.load(path)
    assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
    assert_array_equal(loaded.predict(frame), model.predict(frame))
    assert_array_equal(loaded.shap(frame).values, model.shap(frame).values)
    assert_array_equal(loaded.history.validation_loss, model.history.validation_loss)
    assert_frame_equal(loaded.trees_to_dataframe(), model.trees_to_dataframe())
    assert (loaded.settings, loaded.schema, loaded.recipe) == (model.settings, model.schema, model.recipe)


@given(place=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_changed_or_cut_file_is_refused(saved, place, cut):
    content = bytearray(saved[2].read_bytes())
    at = int(place**4 * len(content))
    content[at] ^= 1
    with pytest.raises(gb.FileError):
        opened(saved[2], content[:at] if cut else content)


def test_other_files_are_named_for_what_they_are(saved):
    path = saved[2]
    with pytest.raises(gb.FileError, match="newer"):
        opened(path, SIGNATURE + (2).to_bytes(4, "little") + path.read_bytes()[HEAD - 32 :])
    with pytest.raises(gb.FileError, match="not a Glassboost model"):
        opened(path, b"a,b\n1,2\n")
    with pytest.raises(gb.FileError, match="No such file"):
        gb.load(path.with_name("absent.gbm"))


@settings(max_examples=300)
@given(
    name=st.sampled_from(
        ["node_left", "node_lane", "node_cut", "node_set_bytes", "node_missing_left", "starts", "header"]
    ),
    place=st.integers(0, 10**6),
    value=st.sampled_from([-(2**31), -1, 0, 1, 2, 3, 7, 33, 48, 57, 200, 2**31 - 1]),
)
def test_impossible_content_with_a_right_checksum_never_reaches_a_kernel(saved, name, place, value):
    frame, _, path = saved
    arrays, body = dict(np.load(io.BytesIO(path.read_bytes()[HEAD:]))), io.BytesIO()
    arrays[name][place % len(arrays[name])] = np.int64(value).astype(arrays[name].dtype)
    np.savez(body, **arrays)
    try:
        model = opened(
            path, path.read_bytes()[: HEAD - 32] + hashlib.sha256(body.getvalue()).digest() + body.getvalue()
        )
        shap, raw = model.shap(frame), model.predict_raw(frame)
    except gb.GlassboostError:
        return
    assert np.abs(shap.values.sum(axis=1) + shap.base_values - raw).max() < 1e-9
