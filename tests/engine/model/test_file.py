import hashlib
import io
import json
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import glassboost as gb
from glassboost.model.file import ENVELOPE
from glassboost_resources.samples import SAMPLES

SIGNATURE, HEAD = ENVELOPE.signature, ENVELOPE.size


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


@pytest.mark.parametrize("loss, more", [("softmax", {}), ("quantile", {"quantile": 0.8})])
def test_a_model_without_a_record_predicts_explains_exports_and_is_saved(table_for, tmp_path, loss, more):
    frame, _ = table_for(loss, 300)
    trained = gb.train(frame, "y", loss=loss, n_estimators=3, **more)
    replace(trained, record=None).save(tmp_path / "bare.gbm")
    for model in (replace(trained, record=None), gb.load(tmp_path / "bare.gbm")):
        assert_array_equal(model.predict(frame), trained.predict(frame))
        assert_array_equal(model.shap(frame).values, trained.shap(frame).values)
        assert model.score(frame) == trained.score(frame) and gb.to_sql(model) == gb.to_sql(trained)
        assert (model.record, model.profile, model.recipe) == (None, None, {})
        assert "no record" in gb.split_rows(model, frame)["other"].note
        assert gb.train(frame, start=model, n_estimators=2).rounds == 5
        for name in ("settings", "history"):
            with pytest.raises(gb.SettingError, match="no record of its training"):
                getattr(model, name)


def test_the_provenance_keeps_the_keys_of_the_file():
    path = Path(__file__).with_name("version_1.gbm")
    header = json.loads(np.load(io.BytesIO(path.read_bytes()[HEAD:]))["header"].tobytes())
    assert gb.load(path).recipe == header["recipe"]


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
        opened(path, SIGNATURE + (3).to_bytes(4, "little") + path.read_bytes()[HEAD - 32 :])
    with pytest.raises(gb.FileError, match="not a Glassboost model"):
        opened(path, b"a,b\n1,2\n")
    with pytest.raises(gb.FileError, match="not a Glassboost model, but a project"):
        opened(path, b"Glassboost project\n" + bytes(99))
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
    arrays = dict(np.load(io.BytesIO(path.read_bytes()[HEAD:])))
    arrays[name][place % len(arrays[name])] = np.int64(value).astype(arrays[name].dtype)
    try:
        model = opened(path, resealed(path, arrays))
        shap, raw, few = model.shap(frame), model.predict_raw(frame), model.predict_raw(frame[:3])
    except gb.GlassboostError:
        return
    assert_array_equal(few, raw[:3])
    assert np.abs(shap.values.sum(axis=1) + shap.base_values - raw).max() < 1e-9


def resealed(path, arrays):
    body = io.BytesIO()
    np.savez(body, **arrays)
    return sealed(path, body.getvalue())


def sealed(path, body):
    """With a right checksum, as only a faulty or hostile writer would give it."""
    return path.read_bytes()[: HEAD - 32] + hashlib.sha256(body).digest() + body


def refused_or_usable(path, content, frame):
    """Either an error of our own, or a model that all of the engine can work with."""
    try:
        model = opened(path, content)
        with warnings.catch_warnings(action="ignore"):
            model.predict(frame), model.shap(frame), model.trees_to_dataframe(), model.split_gains()
            for rows in gb.split_rows(model, frame).values():
                gb.evaluate(model, rows).scores(0)
        model.save(path.with_name("again.gbm"))
    except gb.GlassboostError:
        pass


def places_in(value, place=(), most=2):
    """The place of every field, but of only the first few items of a list."""
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:most])
        if isinstance(value, list)
        else ()
    )
    return [place] * bool(place) + [
        each for key, inner in items for each in places_in(inner, (*place, key), most)
    ]


ODD = [
    None,
    True,
    -1,
    0,
    2,
    2**70,
    0.5,
    float("nan"),
    float("inf"),
    "",
    "x",
    [],
    [[1]],
    ["x", "x"],
    {},
    {"x": 1},
    ...,
]


def with_odd_field(path, place, value):
    """The place is a field's keys, or a number that picks one. An ellipsis takes the field away."""
    arrays = dict(np.load(io.BytesIO(path.read_bytes()[HEAD:])))
    holder = header = json.loads(arrays["header"].tobytes())
    places = places_in(header)
    *outer, key = places[place % len(places)] if isinstance(place, int) else place
    for each in outer:
        holder = holder[each]
    holder.pop(key) if value is ... else holder.__setitem__(key, value)
    return resealed(path, arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@settings(max_examples=150)
@given(place=st.integers(0, 10**6), value=st.sampled_from(ODD))
def test_any_odd_field_of_the_header_is_refused_or_harmless(saved, place, value):
    refused_or_usable(saved[2], with_odd_field(saved[2], place, value), saved[0])


@pytest.mark.parametrize("counts", [[0, 0], [2**70, 1], [1] * 99])
def test_a_profile_must_suit_its_column(saved, counts):
    name = next(each.name for each in saved[1].schema.inputs.values() if len(each.categories) in range(1, 20))
    histogram = {"edges": list(range(len(counts) - 2)), "counts": counts, "twins": []}
    with pytest.raises(gb.FileError, match=f"the profile of '{name}' is wrong"):
        opened(saved[2], with_odd_field(saved[2], ("profile", name), histogram))


@pytest.fixture(scope="module")
def shaped(tmp_path_factory):
    """A model with formulas, a filter and free text, its table, and the fields that describe them."""
    project = gb.load_project(Path(__file__).parents[1] / "project" / "version_2" / "loans.gbp")
    project.runs[0].model.up_to(4).save(path := tmp_path_factory.mktemp("shaped") / "m.gbm")
    header = json.loads(np.load(io.BytesIO(path.read_bytes()[HEAD:]))["header"].tobytes())
    new = [
        ("schema", "shaping"),
        ("recipe", "filtered"),
        ("roles", "keep"),
        *(("views", at) for at in (3, 4, 5)),
    ]
    places = [place for place in places_in(header, most=9) if place[:2] in new]
    return project.plan.table.frame, path, places


ODD_FORMULAS = [
    "text",
    "date",
    "truth",
    "duration",
    "number",
    "category",
    "Age",
    "Note",
    "dti",
    "1",
    "(" * 500,
]


@settings(max_examples=150)
@given(data=st.data(), value=st.sampled_from([*ODD, *ODD_FORMULAS]))
def test_any_odd_formula_filter_or_word_is_refused_or_harmless(shaped, data, value):
    frame, path, places = shaped
    refused_or_usable(path, with_odd_field(path, data.draw(st.sampled_from(places)), value), frame)


RESHAPES = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[None],
    lambda array: array.flat[0] if array.size else 0,
    lambda array: array.astype(str),
    lambda array: array.astype(object),
    lambda array: np.concatenate([array, array]),
    lambda array: np.full(array.shape, np.nan),
    np.zeros_like,
]


@settings(max_examples=100)
@given(place=st.integers(0, 10**6), reshape=st.sampled_from(RESHAPES))
def test_any_odd_array_is_refused_or_harmless(saved, place, reshape):
    frame, _, path = saved
    arrays = dict(np.load(io.BytesIO(path.read_bytes()[HEAD:])))
    name = list(arrays)[place % len(arrays)]
    refused_or_usable(path, resealed(path, arrays | {name: reshape(arrays[name])}), frame)


@pytest.fixture(scope="module")
def bag(table_for, tmp_path_factory):
    """A saved bag whose members split on sets, statistics and numbers, its table, and the bag's fields."""
    frame = table_for("softmax", 200)[0]
    path = tmp_path_factory.mktemp("bag") / "m.gbm"
    gb.train(frame, "y", n_bags=2, n_estimators=2, max_depth=3, generated_features=0).save(path)
    header = json.loads(np.load(io.BytesIO(path.read_bytes()[HEAD:]))["header"].tobytes())
    return frame[:30], path, [each for each in places_in(header) if each[0] == "bag" and each[2:3] != (1,)]


def bag_refused_or_usable(path, content, frame):
    """As `refused_or_usable`, and so is each member by itself."""
    refused_or_usable(path, content, frame)
    with suppress(gb.GlassboostError), warnings.catch_warnings(action="ignore"):
        model = opened(path, content)
        for index in range(len(model.bag.members) if model.bag else 0):
            repr(model.bag), repr(model.bag.members), model.bag.member_name(index)
            member = model.member(index)
            member.predict(frame), member.shap(frame), member.trees_to_dataframe()
            assert_array_equal(member.forest.nodes["set_bytes"] > 0, splits_on_sets(member))


def splits_on_sets(model):
    nodes = model.forest.nodes
    return [bool(left and model.features[at].levels) for left, at in nodes[["left", "feature"]].tolist()]


def test_every_odd_field_of_a_bag_is_refused_or_harmless(bag):
    frame, path, places = bag
    for place in places:
        for value in ODD if "settings" not in place[:-1] else ():
            bag_refused_or_usable(path, with_odd_field(path, place, value), frame)


@pytest.mark.parametrize("name", ["round_member", "member_curves", "round_learning_rate"])
def test_any_odd_array_of_a_bag_is_refused_or_harmless(bag, name):
    frame, path, _ = bag
    arrays = dict(np.load(io.BytesIO(path.read_bytes()[HEAD:])))
    for reshape in [*RESHAPES, np.flip, np.sort, np.negative, lambda array: array + 1]:
        bag_refused_or_usable(path, resealed(path, arrays | {name: reshape(arrays[name])}), frame)
    del arrays[name]
    with pytest.raises(gb.FileError):
        opened(path, resealed(path, arrays))


def test_a_member_must_list_the_features_that_it_splits_on(bag):
    with pytest.raises(gb.FileError, match="lacks a feature"):
        opened(bag[1], with_odd_field(bag[1], ("bag", "members", 0, "features"), [0]))


@settings(max_examples=100)
@given(place=st.integers(0, 10**6), byte=st.integers(0, 255))
def test_a_broken_archive_with_a_right_checksum_is_refused_or_harmless(saved, place, byte):
    frame, _, path = saved
    body = bytearray(path.read_bytes()[HEAD:])
    body[place % len(body)] = byte
    refused_or_usable(path, sealed(path, bytes(body)), frame)


def test_a_file_of_format_1_still_opens_predicts_and_finds_its_split():
    model, frame = gb.load(Path(__file__).with_name("version_1.gbm")), gb.read_table(SAMPLES[0].path)
    assert model.predict_proba(frame[:3])[:, 1] == pytest.approx([0.402411285, 0.156463695, 0.86503706])
    assert (model.cutoff, model.costs) == (0.3, (1, 4)) and gb.split_rows(model, frame)["test"].is_held_out
