import numpy as np
import pandas as pd
import pytest

import glassboost as gb


def trained(frame, **settings):
    run = gb.Run(gb.prepare(frame, gb.Roles("sales", time="week"), gb.Split(validation=0.25)), **settings)
    run.advance(np.inf)
    return run


@pytest.fixture
def shop():
    """What a promotion does is reversed in the last quarter."""
    random = np.random.default_rng(0)
    week, price, promotion = np.arange(2000) // 50, *random.normal(size=(2, 2000))
    sales = np.where(week < 30, 2, -2) * promotion - price + random.normal(size=2000) / 3
    return pd.DataFrame({"week": week, "price": price, "promotion": promotion, "sales": sales})


def test_it_names_the_column_that_does_not_carry_over(shop):
    stall = gb.find_stall(trained(shop, monotone_constraints={"promotion": 1}))
    assert stall.columns == ("promotion",) and "'promotion'" in stall.text
    assert stall.gains.validation["promotion"] < 0 < stall.gains.train["promotion"]
    assert gb.find_stall(trained(shop.drop(columns="promotion"))) is None


def test_it_blames_no_column_for_a_target_of_noise(shop):
    stall = gb.find_stall(trained(shop.assign(sales=np.random.default_rng(1).normal(size=len(shop)))))
    assert stall.columns == () and "little about the target" in stall.text


def test_a_short_run_or_one_without_validation_rows_has_not_stalled(shop):
    assert gb.find_stall(trained(shop, n_estimators=3)) is None
    run = gb.Run(gb.prepare(shop, gb.Roles("sales")), n_estimators=20)
    run.advance(np.inf)
    assert gb.find_stall(run) is None
