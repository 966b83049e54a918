"""Every step of every lesson does what its text says, and so does its thing to try."""

import itertools
import math
import re
from functools import cache

import numpy as np
import pytest
import xgboost

import glassboost as gb
from glassboost.teaching import QUOTE, Trial, quoted_value, read_lesson, studies
from glassboost_resources.lessons import COURSE

LESSONS = [read_lesson(path) for path in COURSE if "exercises" not in path.name]  # those have their own tests
STEPS = {step.title: step for lesson in LESSONS for step in lesson.steps}
CLAIMS = {}


class Played:
    """A step at its last stop. `played("gain: Exact")` is what the text would quote."""

    def __init__(self, step, **changes):
        assert changes.keys() <= set(step.controls), "a student could not do that"
        self.step, self.trials = step, step.train(**changes)
        self.trial = next(iter(self.trials.values()))

    def __call__(self, quote, round=None):
        return quoted_value(quote, self.trials, self.step.rounds[-1] if round is None else round)

    def after(self, **changes):
        return Played(self.step, **changes)

    def edited(self, row, **values):
        return Trial(self.trial.toy.changed(row, **values), **self.trial.knobs)


def claim(title):
    return lambda check: CLAIMS.setdefault(title, check)


def leaves(trial, round=0):
    return [node for node in trial.next_tree(round).nodes if node.is_leaf]


def test_every_step_has_its_check():
    assert len(LESSONS) == 15 and sum(len(lesson.steps) for lesson in LESSONS) == len(STEPS)
    assert CLAIMS.keys() == STEPS.keys()


@pytest.mark.parametrize("title", STEPS)
def test_a_step_shows_what_it_claims(title):
    step = STEPS[title]
    played = Played(step)
    assert step.challenge
    assert not re.search(r"\d\.\d", QUOTE.sub("", step.text)), "a typed result"
    CLAIMS[title](played)


# 1. Five rows by hand


@claim("Start with a constant")
def _(played):
    assert played("start") == pytest.approx(5.72)
    assert played.edited(0, y=7.5).scores[0, 0] == pytest.approx(5.72 + 5 / 5)


@claim("Ask each row which way to go")
def _(played):
    sheet = played.trial.worksheet(0)
    assert list(sheet) == ["x", "y", "F", "g", "h", "leaf", "new F"]
    assert sheet["g"].tolist() == pytest.approx([3.22, 1.92, -0.48, -1.38, -3.28]) and set(sheet["h"]) == {1}
    assert played.edited(2, y=40).worksheet(0)["g"].sum() == pytest.approx(0, abs=1e-9)


@claim("Find the best cut")
def _(played):
    assert (played("cuts"), played("split")) == (4, "x ≤ 2.5")
    assert played("gain") == pytest.approx((5.14**2 / 2 + 5.14**2 / 3) / 2)
    assert played.edited(4, y=20).next_tree(0).nodes[0].threshold == 4.5


@claim("Set the leaves, and take a step")
def _(played):
    assert [played("left_weight"), played("right_weight")] == pytest.approx([-2.57, 1.7133], abs=1e-4)
    assert played("left_weight") == pytest.approx(-played("left_G") / played("left_H"))
    sheet = played.trial.worksheet(0)
    assert sheet["new F"].tolist() == pytest.approx((sheet["F"] + 0.5 * sheet["leaf"]).tolist())
    whole = played.after(learning_rate=1).trial.worksheet(0)
    assert whole["new F"].tolist() == pytest.approx(whole.groupby("leaf")["y"].transform("mean").tolist())


@claim("Do it again")
def _(played):
    assert played("split", 1) == "x ≤ 4.5"
    assert [played("left_weight", 1), played("right_weight", 1)] == pytest.approx([-0.6058, 2.4233], abs=1e-4)
    errors = [played("mse", round) for round in range(31)]
    assert errors[:3] == pytest.approx([5.3896, 2.0872, 0.9860], abs=1e-4)
    assert (np.diff(errors) < 0).all() and errors[-1] < 1e-3
    assert errors == pytest.approx(2 * played.trial.curves[0])
    # The Train page's preset does the same arithmetic.
    rows = played.trial.toy.train
    model = gb.train(rows, "y", preset="textbook", loss="squared_error", max_depth=1, learning_rate=0.5)
    assert model.staged_raw(rows)[:31] == pytest.approx(played.trial.scores[:31])


# 2. Gradient descent in function space


@claim("Each tree is a step downhill")
def _(played):
    trial = played.trial
    assert (np.diff(trial.curves[0]) < 0).all()
    sheet = trial.worksheet(5).round({"leaf": 9})
    assert sheet["leaf"].tolist() == pytest.approx((-sheet.groupby("leaf")["g"].transform("mean")).tolist())
    assert np.abs(trial.derivatives(30)[0]).mean() < np.abs(trial.derivatives(0)[0]).mean() / 5


@claim("Three losses, three gradients")
def _(played):
    errors, squared = studies.negative_gradients(played.trials["Squared"], 2)
    assert squared == pytest.approx(errors)
    assert studies.negative_gradients(played.trials["Absolute"], 2)[1] == pytest.approx(np.sign(errors))
    assert studies.negative_gradients(played.trials["Huber"], 2)[1] == pytest.approx(
        np.clip(errors, -0.5, 0.5)
    )
    sheet = played.trials["Absolute"].worksheet(0).round({"leaf": 9})
    for weight, rows in sheet.groupby("leaf"):
        left = rows["y"] - rows["F"]
        assert (left - weight).abs().sum() == pytest.approx((left - left.median()).abs().sum())
    assert studies.negative_gradients(played.after(huber_delta=10).trials["Huber"], 2)[1] == pytest.approx(
        errors
    )


@claim("One outlier")
def _(played):
    pulls = np.abs(played.trial.derivatives(10)[0])
    assert pulls.argmax() == played.trial.toy.spoiled[0] and pulls.max() > 3 * np.sort(pulls)[-2]
    assert played("drag: Squared") > 3 and max(played("drag: Absolute"), played("drag: Huber")) < 0.2
    larger = played.after(outlier=10)
    assert larger("drag: Squared") > played("drag: Squared") + 2
    assert max(larger("drag: Absolute"), larger("drag: Huber")) < 0.2


@claim("A line search in each leaf")
def _(played):
    sheet = played.trial.worksheet(0)
    assert set(sheet["g"]) == {-1, 1} and sheet["leaf"].nunique() == 2
    for weight, rows in sheet.groupby("leaf"):
        assert weight == pytest.approx((rows["y"] - rows["F"]).median())
    assert played.edited(5, y=50).worksheet(0)[["g", "leaf"]].equals(sheet[["g", "leaf"]])
    assert studies.mean_pseudo_residuals(played.trial, sheet[["x"]], 0).tolist() == [-1] * 3 + [1] * 3


@claim("Does subsampling help?")
def _(played):
    assert played("drag: Huber") > 1.5 * played("drag: Huber, half") and played("drag: Huber") > 3
    assert 0.9 < played("drag: Squared, half") / played("drag: Squared") < 1.05
    assert max(played("drag: Absolute"), played("drag: Absolute, half")) < 0.3
    half = played.trials["Huber, half"]
    assert 0.3 < np.mean([half.factors(round)[half.toy.spoiled[0]] for round in range(40)]) < 0.7


@claim("Classes: from F to a probability")
def _(played):
    assert played("row_prediction") == pytest.approx(1 / (1 + math.exp(-played("row_F"))))
    assert abs(played("row_F", 40)) > abs(played("row_F", 20)) > 1


@claim("Classes: log loss")
def _(played):
    trial = played.trial
    chance, (g, h) = 1 / (1 + np.exp(-trial.scores[40])), trial.derivatives(40)
    assert -g == pytest.approx(trial.toy.y - chance) and set(h) == {1}
    sheet = trial.worksheet(5).round({"leaf": 9})  # the tree is on the scale of −g, where it is drawn
    assert sheet["leaf"].tolist() == pytest.approx((-sheet.groupby("leaf")["g"].transform("mean")).tolist())
    near = np.abs(trial.toy.train["x"].to_numpy() - 5) < 2
    assert np.abs(g[near]).mean() > 5 * np.abs(g[~near]).mean() and np.abs(g).max() < 1
    pulls = -played.edited(5, y=1).derivatives(5)[0]
    assert pulls[5] > 0.5 and (np.delete(pulls[:10], 5) < 0).all()


@claim("One wrong label")
def _(played):
    assert np.abs(played.trial.derivatives(100)[0]).argmax() == played.trial.toy.spoiled[0]
    assert played("drag: All rows") > played("drag: Half") + 0.05 > 0.4
    assert played.after(min_child_samples=15)("drag: All rows") < 0.1


# 3. From first to second order


@claim("Slope and curvature")
def _(played):
    for round in (0, 3, 10):
        p, y = played("row_prediction", round), played("row_y")
        assert [played("row_g", round), played("row_h", round)] == pytest.approx([p - y, p * (1 - p)])
    assert abs(played("row_g", 10)) < abs(played("row_g", 0)) / 3 and played("row_h", 10) < 0.25 / 2


@claim("A tangent or a parabola")
def _(played):
    found = studies.parabola(played.trial, 0, played.step.node)
    (short, little), (long, much) = found.steps.values()
    assert long == pytest.approx(played.trial.next_tree(0).nodes[played.step.node].weight)
    assert long == pytest.approx(found.weights[found.parabola.argmin()]) and much < little < 0
    within = np.abs(found.weights) <= abs(long)
    assert (
        np.abs(found.parabola - found.true)[within].max()
        < np.abs(found.tangent - found.true)[within].max() / 5
    )
    for round in (0, 7, 30):
        for leaf in leaves(played.trial, round):
            (short, _), (long, _) = studies.parabola(played.trial, round, leaf.index).steps.values()
            assert long / short > 4 - 1e-9


@claim("Newton's step in every leaf")
def _(played):
    assert played.trial.next_tree(0).nodes[played.step.node].is_leaf
    for weight, rows in played.trial.worksheet(3).round({"leaf": 9}).groupby("leaf"):
        p = 1 / (1 + np.exp(-rows["F"]))
        assert weight == pytest.approx((rows["y"] - p).sum() / (p * (1 - p)).sum(), rel=1e-5)


@claim("How fast each converges")
def _(played):
    for round in played.step.rounds:
        newton, friedman, gradient = (played(f"train_loss: {name}", round) for name in played.trials)
        assert gradient > 2 * max(newton, friedman) and abs(friedman - newton) < (gradient - friedman) / 5
    assert played.after(learning_rate=1)("train_loss: Gradient") > played("train_loss: Newton")


# 4. XGBoost's derivation. By hand, the first tree's leaves have G = 1.5, −1.5 and 0, and H = 0.75, 0.75, 0.5.


def log_loss(y, raw):
    return np.log1p(np.exp((1 - 2 * y) * raw))


@claim("The objective")
def _(played):
    w = 1.5 / 1.75
    assert played("penalty") == pytest.approx(3 * 0.1 + w**2)
    assert played("next_loss") == pytest.approx(6 * log_loss(1, w) + 2 * math.log(2))
    assert played.after(gamma=0.5)("leaves") == 2


@claim("The Taylor expansion")
def _(played):
    for round in played.step.rounds:
        found, (F, g, h) = studies.taylor(played.trial, round), (played(f"row_{it}", round) for it in "Fgh")
        w = found.scores - F
        assert found.true == pytest.approx(log_loss(0, found.scores))
        assert found.parabola == pytest.approx(log_loss(0, F) + g * w + h * w**2 / 2)
        assert (
            np.abs(found.parabola - found.true) <= np.abs(w) ** 3 / 60 + 1e-12
        ).all()  # Taylor's remainder
    assert played("row_F", 6) < played("row_F", 2) < played("row_F", 0) == 0 < played.after(row=4)("row_F")


@claim("Group the rows by leaf")
def _(played):
    table, sheet = studies.leaf_table(played.trial, 0), played.trial.worksheet(0)
    assert table[["G", "H"]].to_numpy().tolist() == [[1.5, 0.75], [-1.5, 0.75], [0, 0.5]]
    assert sheet[["g", "h"]][:3].sum().tolist() == [1.5, 0.75]


@claim("The best weight")
def _(played):
    for penalty in (0, 1, 10):
        found = studies.parabola(played.after(reg_lambda=penalty).trial, 0, played.step.node)
        w = found.weights
        assert found.steps["newton"][0] == pytest.approx(-1.5 / (0.75 + penalty))
        assert found.steps["newton"][0] == pytest.approx(w[found.parabola.argmin()], abs=0.03)
        assert found.true == pytest.approx(3 * (log_loss(0, w) - math.log(2)) + penalty * w**2 / 2)


@claim("The structure score")
def _(played):
    by_hand = [0.1 - 1.5**2 / 1.75 / 2] * 2 + [0.1]
    assert studies.leaf_table(played.trial, 0)["score"].tolist() == pytest.approx(by_hand)
    assert played("structure_score") == pytest.approx(sum(by_hand))
    assert played("objective_change") == pytest.approx(sum(by_hand), rel=0.05)


@claim("The gain of a split")
def _(played):
    by_hand, pruned = (1.5**2 / 1.75 + 1.5**2 / 2.25) / 2, played.after(gamma=2)
    assert played("gain") == pytest.approx(played("best_gain")) == by_hand - 0.1
    assert played("gain") == pytest.approx(0.1 - played("structure_score"))  # one leaf, with G = 0, scores γ
    assert pruned("leaves") == 1 and pruned("best_gain") == pytest.approx(by_hand - 2)


@claim("The paper's γ and the library's gamma")
def _(played):
    rows = played.trial.toy.train
    for gamma, leaves in ((1.1, 2), (1.2, 1)):  # on either side of the split's worth
        ours = played.after(gamma=gamma)
        settings = {"objective": "binary:logistic", "max_depth": 1, "min_child_weight": 0, "nthread": 1}
        settings |= {"base_score": 0.5, "gamma": ours("xgboost_gamma")}
        theirs = xgboost.train(settings, xgboost.DMatrix(rows[["x"]], rows["y"]), 1).trees_to_dataframe()
        assert (theirs["Feature"] == "Leaf").sum() == ours("leaves") == leaves
        assert leaves == 1 or theirs["Gain"][0] == pytest.approx(ours("xgboost_gain"))


# 5. The algorithm, line by line


@claim("Choose the initial score")
def _(played):
    assert played("start") == 0 and played.edited(0, y=1).scores[0, 0] == pytest.approx(math.log(5 / 3))


@claim("Compute g and h")
def _(played):
    p = 1 / (1 + np.exp(-played.trial.scores[1]))
    assert played.trial.derivatives(1) == pytest.approx(np.array([p - played.trial.toy.y, p * (1 - p)]))


@claim("Search for the best split")
def _(played):
    G, H = (np.cumsum(each)[:-1] for each in played.trial.derivatives(0))
    gains = (G**2 / (H + 1) + G**2 / (2 - H + 1)) / 2 - 0.1
    assert played.trial.inspect(0).chosen.curve.gains == pytest.approx(gains) and played("split") == "x ≤ 3.5"


@claim("Split, or stop")
def _(played):
    assert played("leaves") == 3 and played.after(max_depth=1)("leaves") == 2
    assert played.after(gamma=0.2).trial.inspect(0, played.step.node).rejected_by == "gamma"


@claim("Set the leaf weights")
def _(played):
    assert studies.leaf_table(played.trial, 0)["w"].tolist() == pytest.approx([-1.5 / 1.75, 1.5 / 1.75, 0])
    assert played.after(reg_lambda=0)("largest_weight") == pytest.approx(2)


@claim("Update the scores")
def _(played):
    assert played.trial.worksheet(0)["new F"][0] == pytest.approx(0.3 * -1.5 / 1.75)


@claim("Go round again")
def _(played):
    assert (np.diff(played.trial.curves[0]) < 0).all() and played("next_round", 1) == 2


@claim("Return the model")
def _(played):
    trial = played.trial
    reached = trial.model.apply(trial.subsets[0])
    summed = [
        sum(trial.next_tree(at).nodes[leaf].value for at, leaf in enumerate(row[:5])) for row in reached
    ]
    assert trial.predict(trial.subsets[0], 5) == pytest.approx(1 / (1 + np.exp(-np.array(summed))))


# 6. η, rounds and depth


@claim("Smaller steps, more trees")
def _(played):
    slow, middling, fast = (played(f"best_round: {name}") for name in played.trials)
    assert slow > middling > fast
    assert played("best_loss: η = 0.05") < played("best_loss: η = 0.3") < played("best_loss: η = 1")


@claim("Bias and variance")
def _(played):
    (early, middle, late), found = played.step.rounds, played.trial.keep(studies.refits)
    assert played("bias", early) > 10 * played("variance", early)
    assert played("variance", late) > 10 * played("bias", late)
    total = found.bias + found.variance
    assert total[middle] < min(total[early], total[late]) / 1.3
    assert total[middle] + 0.4**2 == pytest.approx(2 * played("fresh_loss", middle), rel=0.15)
    quiet = studies.refits(played.after(noise=0.1).trial)
    assert (quiet.bias + quiet.variance).argmin() > total.argmin()


@claim("Early stopping")
def _(played):
    assert (np.diff(played.trial.curves[0]) < 0).all()
    assert played("last_round") == played("best_round") + played("early_stopping_rounds") < 200
    patient = played.after(early_stopping_rounds=200)
    assert patient("last_round") == 200 and patient("fresh_loss") > 1.2 * played("best_loss")


@claim("Deep trees defeat boosting")
def _(played):
    assert played("leaves: Deep", 0) > 0.8 * played("rows") and played("train_loss: Deep") < 0.01
    assert played("best_loss: Deep") > 1.3 * played("best_loss: Stumps")
    assert played.after(max_depth=2)("best_loss: Deep") < 1.05 * played("best_loss: Stumps")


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
