import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glassboost import DataError, SettingError, Split
from glassboost.data.copies import find_copies
from glassboost.data.dataset import Subset
from glassboost.data.splits import folds, hold_out


def part(target, features=None, **roles):
    rows = np.arange(len(target))
    return Subset(rows[:, None] * 1.0 if features is None else features, np.asarray(target), rows, **roles)


def test_each_class_is_held_out_in_proportion_and_a_lone_row_trains():
    target = np.repeat(np.array(["a", "b", "c"], object), [900, 100, 1])
    _, held = hold_out(part(target), 0.2, True, 0)
    assert pd.Series(target[held]).value_counts().to_dict() == {"a": 180, "b": 20}


def test_the_seed_fixes_the_draw():
    first, again, other = (hold_out(part(np.zeros(50)), 0.3, False, seed)[1].tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_time_holds_out_the_latest_and_never_parts_an_instant():
    time = np.random.default_rng(0).integers(0, 20, 500) * 1.0
    time[:5] = np.nan
    kept, held = hold_out(part(time > 3, time=time), 0.25, True, 0)
    assert np.nanmax(time[kept]) < time[held].min()
    assert len(held) == pytest.approx(125, abs=20)
    for kept, held in folds(part(time, time=time), 3, False, 0):
        assert np.nanmax(time[kept]) < time[held].min()


def test_with_time_and_groups_the_groups_that_start_last_are_held():
    group = np.repeat([3, 0, 2, 1], 5)
    _, held = hold_out(part(group, group=group, time=group + np.tile(np.arange(5.0), 4)), 0.25, False, 0)
    assert set(group[held]) == {3}


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        scipy.sparse.csr_array,
        lambda rows: pd.DataFrame(rows).assign(
            id=[f"r{i}" for i in range(len(rows))], word=rows[:, 0].astype(str)
        ),
    ],
)
def test_copies_stay_on_one_side(form):
    rng = np.random.default_rng(0)
    source = rng.integers(0, 300, 600)
    rows = part(source % 2, form(rng.normal(size=(300, 5))[source]))
    for kept, held in (hold_out(rows, 0.2, True, 0), *folds(rows, 3, True, 0)):
        assert len(held) > 100
        assert not set(source[kept]) & set(source[held])


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_rows_that_merely_coincide_are_not_copies(form):
    flags = np.random.default_rng(0).integers(0, 2, (2000, 9))
    assert not len(find_copies(form(flags[:, 1:] * 1.0), flags[:, 0])[0])


def test_a_few_rows_repeated_throughout_are_common_not_copied():
    rng = np.random.default_rng(0)
    shop = rng.integers(0, 10, 2000)
    assert not len(find_copies(rng.normal(size=(10, 8))[shop], rng.integers(0, 2, 2000))[0])


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), min_size=2),
    st.floats(0.01, 0.99),
    st.booleans(),
)
def test_any_split_is_a_partition_with_whole_groups(rows, share, grouped):
    target, group = np.array(rows).T
    group = group if grouped else np.arange(len(rows))
    table = part(target, group=group if grouped else None)
    if len(set(group)) < 2:
        with pytest.raises(DataError, match="at least 2 different groups"):
            hold_out(table, share, True, 0)
        return
    by_fold = folds(table, min(len(set(group)), 3), True, 0)
    assert_array_equal(np.sort(np.concatenate([held for _, held in by_fold])), table.rows)
    for kept, held in (hold_out(table, share, True, 0), *by_fold):
        assert len(kept) and len(held)
        assert sorted([*kept, *held]) == list(table.rows)
        assert not set(group[kept]) & set(group[held])


@pytest.mark.parametrize(
    "given", [{"validation": 1}, {"test": -0.1}, {"validation": 0.6, "test": 0.4}, {"seed": -1}]
)
def test_impossible_splits_are_refused(given):
    with pytest.raises(SettingError):
        Split(**given)
