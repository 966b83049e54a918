"""Every step from lesson 7 on does what its text says, and so does its thing to try."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from tests.engine.teaching.playing import LESSONS, Claims, leaves

from glassboost.teaching import Trial, studies

claim = Claims(LESSONS[6:])


@pytest.mark.parametrize("title", claim.steps)
def test_a_step_shows_what_it_claims(title):
    claim.check(title)


# 7. Regularisation and sampling


@claim("λ shrinks the weights")
def _(played):
    found = sorted(leaves(played.after(reg_lambda=5).trial), key=lambda leaf: leaf.H)
    assert [leaf.weight for leaf in found] == pytest.approx([-leaf.G / (leaf.H + 5) for leaf in found])
    lightest, heaviest = (leaf.weight / (-leaf.G / leaf.H) for leaf in (found[0], found[-1]))
    assert lightest < 0.7 and heaviest > 0.85


@claim("α sets weights to zero")
def _(played):
    table, alpha = studies.leaf_table(played.trial, 0), played("reg_alpha")
    shrunk = np.sign(table["G"]) * np.maximum(table["G"].abs() - alpha, 0)
    assert table["w"].tolist() == pytest.approx((-shrunk / (table["H"] + 1)).tolist())
    assert (table["w"] == 0).any() and (
        studies.leaf_table(played.after(reg_alpha=0).trial, 0)["w"] != 0
    ).all()
    assert table["score"].sum() == pytest.approx(played("structure_score"))
    found = studies.parabola(played.trial, 0, played.step.node)
    assert found.steps["newton"][0] == pytest.approx(found.weights[found.parabola.argmin()], abs=0.03)


@claim("γ prunes, and λ helps it")
def _(played):
    assert played("smallest_leaf: Free") <= 3
    assert played("leaves: Free") > played("leaves: Pruned") > played.after(reg_lambda=5)("leaves: Pruned")
    assert played.after(gamma=100)("leaves: Pruned") == 1


@claim("Min child weight and a rare class")
def _(played):
    assert played("first_h") == pytest.approx(0.04 * 0.96)
    assert played("smallest_leaf: Limited", 0) >= 5 / played("first_h") > 5 * played("ones")
    assert (played("ones_found: Free"), played("ones_found: Limited")) == (played("ones"), 0)
    assert played.after(min_child_weight=0.5)("ones_found: Limited") >= played("ones") - 1


@claim("Row sampling")
def _(played):
    samples = np.array([played.trial.factors(round) for round in range(10)])
    assert 0.25 < samples.mean() < 0.35 and len(np.unique(samples, axis=0)) == 10
    assert played.after(subsample=1)("best_loss") == played("best_loss: All rows") > played("best_loss")


@claim("Column sampling")
def _(played):
    options = [played.trial.inspect(round).options for round in range(8)]
    assert {sum(option.offered for option in each) for each in options} == {2}
    assert sum(not each[0].offered for each in options) >= 4
    assert played("best_loss") < played("best_loss: All columns")


# 8. Bagging and random forests


@claim("The bootstrap")
def _(played):
    counts = np.array([played.trial.factors(round) for round in range(11)])
    assert set(counts.sum(axis=1)) == {played("rows")} and counts.max() > 2
    assert (counts == 0).mean() == pytest.approx(1 / math.e, abs=0.03)
    assert played("left_out") == played("rows") - played("drawn") == (counts[4] == 0).sum()


@claim("Bagging averages deep trees")
def _(played):
    assert played("fresh_loss") < 0.8 * played("tree_loss")
    stumps = played.after(max_depth=1)
    assert stumps("fresh_loss") > max(0.85 * stumps("tree_loss"), 1.3 * played("fresh_loss"))


@claim("Out-of-bag error")
def _(played):
    for each in (played, played.after(draw=1)):
        assert each("oob_loss") == pytest.approx(each("fresh_loss"), rel=0.2)
        assert each("train_loss") < each("fresh_loss") / 3


@claim("Random forests")
def _(played):
    assert played("tree_correlation") < 0.9 * played("tree_correlation: Bagging")
    assert (
        played("fresh_loss") < played("fresh_loss: Bagging") == played.after(colsample_bynode=1)("fresh_loss")
    )


@claim("Bagging against boosting")
def _(played):
    assert played("fresh_loss: Bagged stumps") > 1.5 * played("fresh_loss: Boosted stumps")
    assert played("fresh_loss: Bagged deep") < 0.75 * played("fresh_loss: Bagged stumps")
    assert played("fresh_loss: Bagged deep") < 0.85 * played("fresh_loss: Bagged deep", 1)
    worse = [
        name for name in played.trials if played(f"fresh_loss: {name}") > 1.1 * played(f"best_loss: {name}")
    ]
    assert worse == ["Boosted deep"]


# 9. Histograms and missing values


@claim("Exact search")
def _(played):
    assert played("cuts") == played.trial.toy.train["x"].nunique() - 1 < played.after(rows=1000)("cuts")
    gains = played.trial.inspect(0).chosen.curve.gains
    assert gains[gains.argmax() - 10 : gains.argmax() + 10].min() > 0.9 * played("gain")


@claim("Histograms")
def _(played):
    assert played("cuts: Bins") == played("max_bin") - 1 < played("cuts: Exact") / 20
    assert 0.97 < played("gain: Bins") / played("gain: Exact") <= 1
    counts = np.bincount(np.searchsorted(studies.bin_edges(played.trial), played.trial.toy.train["x"]))
    assert counts.max() - counts.min() <= 5
    assert played.after(max_bin=2)("gain: Bins") < 0.9 * played("gain: Exact")


@claim("How many bins are enough?")
def _(played):
    trial = played.trial
    assert len(np.unique(trial.raw(studies.grid(trial.toy, 500), trial.rounds))) == played("max_bin")
    assert played("fresh_loss: Coarse") > 1.5 * played("fresh_loss: Exact")
    assert played("fresh_loss: 32 bins") == pytest.approx(played("fresh_loss: Exact"), rel=0.05)
    assert played.after(max_bin=40)("fresh_loss") == pytest.approx(played("fresh_loss: Exact"), rel=0.05)


@claim("Where missing values go")
def _(played):
    assert played.trial.toy.train["x"].isna().sum() == 12
    assert (played("missing_side"), played.after(missing_near=0)("missing_side")) == ("right", "left")


# 10. Three ways to grow, two to save


@claim("Depth-wise")
def _(played):
    assert [leaf.depth for leaf in leaves(played.trial)] == [3] * 8
    deeper = played.after(max_depth=4).trial
    assert len(leaves(deeper)) > 8
    for leaf in (leaf for leaf in leaves(deeper) if leaf.depth < 4):
        assert all(option.gain <= 0 for option in deeper.inspect(0, leaf.index).options)


@claim("Leaf-wise")
def _(played):
    assert played("leaves: Leaf-wise") == played("leaves: Depth-wise")
    assert played("depth: Leaf-wise") > played("depth: Depth-wise")
    assert played("structure_score: Leaf-wise") < played("structure_score: Depth-wise")
    for most in (2, 3, 4):
        fewer = played.after(max_leaves=most)
        assert fewer("leaves: Leaf-wise") == fewer("leaves: Depth-wise") == most


@claim("Symmetric")
def _(played):
    for round in range(5):
        splits = [node for node in played.trial.next_tree(round).nodes if not node.is_leaf]
        assert len({(node.depth, node.condition) for node in splits}) == 3
    assert played("structure_score: Symmetric") > played("structure_score: Depth-wise")


@claim("Which rows GOSS keeps")
def _(played):
    assert (played("drawn"), played("largest_factor")) == (45, pytest.approx(8))
    for round in (0, 5, 20):
        factors, sizes = played.trial.factors(round), np.abs(played.trial.derivatives(round)[0])
        assert sizes[factors == 1].min() >= sizes[factors != 1].max()
        assert factors.sum() == pytest.approx(played("rows"))


@claim("Bundling")
def _(played):
    found, rows = studies.bundles(played.trial), played.trial.toy.train
    colours = rows[found.columns[0]]
    assert colours.shape[1] == 6 and (colours.sum(axis=1) == 1).all()
    assert (
        len(set(zip(colours.idxmax(axis=1), found.values[:, 0], strict=True)))
        == len(set(found.values[:, 0]))
        == 6
    )
    assert (played("columns"), played("bytes"), played.after(bundle_columns=False)("bytes")) == (7, 2, 7)
    assert (played.trial.scores == played.trials["Apart"].scores).all()


# 11. Target leakage


@claim("A category as a number")
def _(played):
    assert 0.5 < played("leaky_correlation") < played.after(levels=200)("leaky_correlation")
    table = studies.category_statistics(played.trial)
    assert table["leaky"].tolist() == pytest.approx(table.groupby("shop")["y"].transform("mean").tolist())


@claim("The model believes it")
def _(played):
    table = studies.importance(played.trial, 60)
    assert table["gain"]["shop"] > table["gain"]["price"] and abs(table["permutation"]["shop"]) < 0.05
    assert played("fresh_loss") > 2 * played("train_loss")
    assert played.after(levels=5)("fresh_loss") < 0.85 * played("fresh_loss")


@claim("Leave-one-out leaks too")
def _(played):
    table = studies.category_statistics(played.trial)
    others = [
        table["y"][(table["shop"] == shop) & (table.index != at)].mean() for at, shop in table["shop"].items()
    ]
    assert table["leave_one_out"].tolist() == pytest.approx(others)
    for each in (played, played.after(levels=2)):
        assert each("within_correlation") < -0.95 and each("fresh_loss") > 5 * each("train_loss")
    assert played.after(levels=150)("train_loss") > 3 * played.after(levels=2)("train_loss")
    harmless = Trial(**played.trial.knobs | {"leave_one_out": False, "leaky": True})
    assert harmless.curves[0][-1] > 5 * played("train_loss") and harmless.curves[1][-1] < played("fresh_loss")


@claim("Ordered statistics")
def _(played):
    assert abs(played("ordered_correlation")) < 0.1 < 0.5 < played("leaky_correlation")
    table = studies.category_statistics(played.trial)
    shops = table.groupby("shop")["y"]
    by_hand = (shops.cumsum() - table["y"] + table["y"].mean()) / (shops.cumcount() + 1)
    assert table["ordered"].tolist() == pytest.approx(by_hand.tolist())


@claim("Worse in training, better in use")
def _(played):
    assert played("train_loss: Ordered") > played("train_loss: Leaky")
    assert played("fresh_loss: Ordered") < 0.9 * played("fresh_loss: Leaky")


# 12. Prediction shift


@claim("Gradients that have seen their own y")
def _(played):
    def gap(each, round=None):
        return each("fresh_gradient", round) - each("train_gradient", round)

    trial = played.trial
    assert played("train_gradient") == pytest.approx(np.abs(trial.toy.y - trial.scores[100]).mean())
    assert gap(played) > 2 * gap(played.after(rows=1000)) > 0 and gap(played) > 2 * abs(gap(played, 0))


@claim("Ordered boosting")
def _(played):
    table = studies.supporting_models(played.trial)
    assert table["learns"].tolist() == [0, 4, 8, 16, 32, 64] and table["serves"].tolist() == [
        4,
        8,
        16,
        32,
        64,
        128,
    ]
    assert len(studies.supporting_models(played.after(rows=256).trial)) == len(table) + 1


@claim("Gradients from earlier rows")
def _(played):
    assert played("used_gradient", 0) == pytest.approx(played("train_gradient", 0))
    for each in (played, played.after(draw=1)):
        train, used, fresh = (each(f"{name}_gradient") for name in ("train", "used", "fresh"))
        assert train + (fresh - train) / 3 < used < fresh


@claim("What it buys")
def _(played):
    assert played("fresh_loss: Ordered") < 0.95 * played("fresh_loss: Plain")
    assert played("best_loss: Ordered") == pytest.approx(played("best_loss: Plain"), rel=0.1)


# 13. Shapley values


@claim("One prediction to explain")
def _(played):
    assert played.trial.scores[1] == pytest.approx([4, 4, 5, 5, 6, 8, 11, 13])
    assert [played("base_value"), played("row_F")] == pytest.approx([7, 13])


@claim("The value of knowing some columns")
def _(played):
    for row in (1, 6, 8):
        trial = played.after(row=row).trial
        table, values = studies.predictions(trial, 1), studies.coalitions(trial, 1)
        assert len(values) == 8
        for known, value in values.items():
            matches = (table[list(known)] == table.loc[row - 1, list(known)]).all(axis=1)
            assert value == pytest.approx(table["F"][matches].mean())


@claim("Every order of three columns")
def _(played):
    table = studies.orders(played.trial, 1)
    assert list(table.index) == [" → ".join(order) for order in itertools.permutations(table.columns)]
    assert table.iloc[0].tolist() == [9.5 - 7, 12 - 9.5, 13 - 12]
    assert (played("added_first"), played("added_last")) == (2.5, 13 - 9)


@claim("The Shapley value is the mean")
def _(played):
    assert played("shapley_value") == pytest.approx((2.5 + 2.5 + 3.5 + 4 + 3 + 4) / 6)
    assert studies.orders(played.trial, 1).sum(axis=1).tolist() == pytest.approx([13 - 7] * 6)


@claim("The waterfall")
def _(played):
    for row in range(1, 9):
        trial = played.after(row=row).trial
        effects = {step.column.name: step.effect for step in studies.waterfall(trial, 1).steps}
        assert effects == pytest.approx(studies.orders(trial, 1).mean().to_dict())
        assert (effects["big"] < 0) == (row <= 4)


@claim("Ten columns and many trees")
def _(played):
    effects = {step.column.name: abs(step.effect) for step in studies.waterfall(played.trial, 40).steps}
    real, noise = (sum(effects[f"v{at}"] for at in range(first, first + 5)) for first in (1, 6))
    assert 0 < noise < real / 5 and 3e6 < math.factorial(len(effects)) < 4e6


# 14. Importance that misleads


@cache
def ranked(trial, round, measure):
    return list(studies.importance(trial, round)[measure].sort_values(ascending=False).index)


@claim("The lottery comes first")
def _(played):
    early, late = played.step.rounds
    assert ranked(played.trial, early, "gain")[:3] == ["strong", "medium", "weak"]
    assert ranked(played.trial, late, "gain")[0] == ranked(played.trial, late, "splits")[0] == "lottery"
    for draw in range(3):
        assert ranked(played.step.train(draw=draw)[""], late, "gain")[0] == "lottery"
    assert ranked(played.after(levels=2).trial, late, "gain")[:3] == ["strong", "medium", "weak"]


@claim("Many values, many chances")
def _(played):
    assert {played("split", round).split()[0] for round in range(3)} == {"strong", "medium", "weak"}
    found = played.trial.inspect(3)
    cuts = {option.column: len(option.curve.gains) for option in found.options}
    assert found.chosen.column == "lottery" and cuts["lottery"] > 200 and cuts["coin"] == 1
    assert found.validation_gain < 0 < found.chosen.gain


@claim("Permutation asks fresh rows")
def _(played):
    rises = studies.importance(played.trial, 100)["permutation"]
    assert ranked(played.trial, 100, "permutation")[:3] == ["strong", "medium", "weak"]
    assert rises[["coin", "lottery"]].abs().max() < rises["strong"] / 10


@claim("SHAP tells what the model does")
def _(played):
    late, best = (studies.importance(played.trial, round)["shap"] for round in (100, played("best_round")))
    assert late["strong"] > late["medium"] > late["lottery"] > 0.1
    assert best["lottery"] < late["lottery"] / 2 and best["lottery"] < best["weak"]


# 15. Where trees fail


@claim("Trees cannot extrapolate")
def _(played):
    trial = played.trial
    beyond = trial.toy.fresh[studies.is_beyond(trial)]
    assert trial.toy.train["x"].max() <= 6 and beyond["x"].max() > 9.9
    assert np.ptp(trial.predict(beyond, trial.rounds)) == 0
    line = np.polyval(np.polyfit(trial.toy.train["x"], trial.toy.y, 1), trial.toy.fresh["x"])
    assert played("linear_loss") == pytest.approx(np.mean((line - trial.toy.fresh["y"]) ** 2) / 2)
    assert played("best_loss") > 2 * max(played("linear_loss"), played("network_loss"))


@claim("A rotated boundary")
def _(played):
    assert played("best_loss") > 2 * played("network_loss")
    for angle in (0, 90):
        level = played.after(angle=angle)
        assert level("best_loss") < 0.7 * played("best_loss")
        assert level("network_loss") == pytest.approx(played("network_loss"), rel=0.25)


@claim("Give the trees more rows")
def _(played):
    few, many = played.after(rows=30), played.after(rows=1000)
    assert few("best_loss: Rotated") > 2 * many("best_loss: Rotated")
    rows = played.trials["Rotated"].toy.train
    assert ((rows["x1"] - rows["x2"] < 0) == rows["y"]).mean() > 0.97


@claim("Leakage through time")
def _(played):
    assert played("beyond_loss") > 10 * played("inside_loss") and played("beyond_loss") > played(
        "beyond_loss", 0
    )
    assert played("inside_loss") < played("inside_loss", 0) / 5
    share = studies.is_beyond(played.trial).mean()
    assert played("fresh_loss") == pytest.approx(
        share * played("beyond_loss") + (1 - share) * played("inside_loss")
    )


@claim("Split by time")
def _(played):
    assert played("inside_best_round") > 20 > 5 > played("beyond_best_round")
    for end in (4, 5, 6, 8):
        assert played.after(train_until=end)("beyond_loss") > 3 * played.after(train_until=end)("inside_loss")
