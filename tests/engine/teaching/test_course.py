"""Every step of lessons 1 to 6 does what its text says, and so does its thing to try."""

import math

import numpy as np
import pytest
import xgboost
from tests.engine.teaching.playing import LESSONS, Claims, leaves

import glassboost as gb
from glassboost.teaching import studies

claim = Claims(LESSONS[:6])


@pytest.mark.parametrize("title", claim.steps)
def test_a_step_shows_what_it_claims(title):
    claim.check(title)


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
    for gamma, count in ((1.1, 2), (1.2, 1)):  # on either side of the split's worth
        ours = played.after(gamma=gamma)
        settings = {"objective": "binary:logistic", "max_depth": 1, "min_child_weight": 0, "nthread": 1}
        settings |= {"base_score": 0.5, "gamma": ours("xgboost_gamma")}
        theirs = xgboost.train(settings, xgboost.DMatrix(rows[["x"]], rows["y"]), 1).trees_to_dataframe()
        assert (theirs["Feature"] == "Leaf").sum() == ours("leaves") == count
        assert count == 1 or theirs["Gain"][0] == pytest.approx(ours("xgboost_gain"))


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
