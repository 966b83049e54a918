"""Every step of every lesson does what its text says, and so does its thing to try."""

import re
from functools import cache

import numpy as np
import pytest

import glassboost as gb
from glassboost.teaching import Trial, facts, read_lesson, studies
from glassboost.teaching.lesson import QUOTE, split_subject
from glassboost_resources.lessons import COURSE

STEPS = {step.title: step for path in COURSE for step in read_lesson(path).steps}
CLAIMS = {}


class Played:
    """A step at its last stop. `played("gain: Exact")` is what the text would quote."""

    def __init__(self, step, **changes):
        assert changes.keys() <= set(step.controls), "a student could not do that"
        self.step, self.trials = step, step.train(**changes)
        self.trial = next(iter(self.trials.values()))

    def __call__(self, quote, round=None):
        name, model = split_subject(quote)
        round = self.step.rounds[-1] if round is None else round
        return facts.find(name, self.trials[model] if model else self.trial, round)

    def after(self, **changes):
        return Played(self.step, **changes)

    def edited(self, row, **values):
        return Trial(self.trial.toy.changed(row, **values), **self.trial.knobs)


def claim(title):
    return lambda check: CLAIMS.setdefault(title, check)


def leaves(trial, round=0):
    return [node for node in trial.next_tree(round).nodes if node.is_leaf]


def test_every_step_has_its_check():
    assert len(COURSE) == 8 and sum(len(read_lesson(path).steps) for path in COURSE) == len(STEPS)
    assert CLAIMS.keys() == STEPS.keys()


@pytest.mark.parametrize("title", STEPS)
def test_a_step_shows_what_it_claims(title):
    step = STEPS[title]
    played = Played(step)
    for quote in step.quotes():
        assert all(played(quote, round) == played(quote, round) for round in step.rounds), "not a number"
    assert step.challenge
    assert not re.search(r"\d\.\d", QUOTE.sub("", step.text).replace("η = 0.05", "")), "a typed result"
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


@claim("The loss decides the pull")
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


@claim("Does subsampling help?")
def _(played):
    assert played("drag: Huber") > 3 * played("drag: Huber, half") and played("drag: Huber") > 3
    assert 0.9 < played("drag: Squared, half") / played("drag: Squared") < 1.05
    assert max(played("drag: Absolute"), played("drag: Absolute, half")) < 0.3
    half = played.trials["Huber, half"]
    assert 0.3 < np.mean([half.factors(round)[half.toy.spoiled[0]] for round in range(40)]) < 0.7


@claim("Classes: log loss")
def _(played):
    trial = played.trial
    chance, (g, h) = 1 / (1 + np.exp(-trial.scores[40])), trial.derivatives(40)
    assert -g == pytest.approx(trial.toy.y - chance) and h == pytest.approx(chance * (1 - chance))
    near = np.abs(trial.toy.train["x"].to_numpy() - 5) < 2
    assert np.abs(g[near]).mean() > 5 * np.abs(g[~near]).mean() and np.abs(g).max() < 1
    pulls = -played.edited(5, y=1).derivatives(5)[0]
    assert pulls[5] > 0.5 and (np.delete(pulls[:10], 5) < 0).all()


@claim("One wrong label")
def _(played):
    assert np.abs(played.trial.derivatives(100)[0]).argmax() == played.trial.toy.spoiled[0]
    assert played("drag: All rows") > played("drag: Half") + 0.05 > 0.4
    assert played.after(min_child_weight=1)("drag: All rows") < 0.1


# 3. From first to second order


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


@claim("How fast each converges")
def _(played):
    for round in played.step.rounds:
        newton, friedman, gradient = (played(f"train_loss: {name}", round) for name in played.trials)
        assert gradient > 2 * max(newton, friedman) and abs(friedman - newton) < (gradient - friedman) / 5
    assert played.after(learning_rate=1)("train_loss: Gradient") > played("train_loss: Newton")


@claim("The leaf weight, and λ")
def _(played):
    assert played.trial.next_tree(0).nodes[played.step.node].is_leaf
    found = sorted(leaves(played.after(reg_lambda=5).trial), key=lambda leaf: leaf.H)
    assert [leaf.weight for leaf in found] == pytest.approx([-leaf.G / (leaf.H + 5) for leaf in found])
    lightest, heaviest = (leaf.weight / (-leaf.G / leaf.H) for leaf in (found[0], found[-1]))
    assert lightest < 0.7 and heaviest > 0.85


@claim("The structure score and the gain")
def _(played):
    assert (played("leaves"), played("leaves: One leaf")) == (2, 1)
    by_hand = sum(1 - leaf.G**2 / (leaf.H + 1) / 2 for leaf in leaves(played.trial))
    assert played("structure_score") == pytest.approx(by_hand)
    assert played("gain") == pytest.approx(played("structure_score: One leaf") - by_hand)
    before, after = (
        next(option.curve.gains for option in each.trial.inspect(0).options if option.column == "x2")
        for each in (played, played.after(reg_lambda=20))
    )
    assert (after <= before + 1e-9).all() and after.max() < before.max()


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


# 4. η, rounds and depth


@claim("Smaller steps, more trees")
def _(played):
    for each in (played, played.after(draw=1), played.after(draw=2)):
        slow, middling, fast = (each(f"best_round: {name}") for name in each.trials)
        assert slow > middling > fast and each("best_loss: η = 0.05") < each("best_loss: η = 1")
        assert 0.4 < (slow * 0.05) / (middling * 0.3) < 2.5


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


@claim("Bagging is the other way round")
def _(played):
    assert played("fresh_loss: Bagged stumps") > 1.5 * played("fresh_loss: Boosted stumps")
    assert played("fresh_loss: Bagged deep") < 0.75 * played("fresh_loss: Bagged stumps")
    assert played("fresh_loss: Bagged deep") < 0.85 * played("fresh_loss: Bagged deep", 1)
    worse = [
        name for name in played.trials if played(f"fresh_loss: {name}") > 1.1 * played(f"best_loss: {name}")
    ]
    assert worse == ["Boosted deep"]


# 5. Histograms and missing values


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


# 6. Three ways to grow, two to save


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
    assert [played.after(max_leaves=most)("leaves") for most in (2, 3, 4)] == [2, 3, 4]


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


# 7. Target leakage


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


@claim("Ordered statistics")
def _(played):
    assert abs(played("ordered_correlation")) < 0.1 < 0.5 < played("leaky_correlation")
    table = studies.category_statistics(played.trial)
    shops = table.groupby("shop")["y"]
    by_hand = (shops.cumsum() - table["y"] + table["y"].mean()) / (shops.cumcount() + 1)
    assert table["ordered"].tolist() == pytest.approx(by_hand.tolist())


@claim("Worse in training, better in use")
def _(played):
    for each in (played, *(played.after(draw=draw) for draw in (1, 2, 3))):
        assert each("train_loss: Ordered") > each("train_loss: Leaky")
        assert each("fresh_loss: Ordered") < 0.9 * each("fresh_loss: Leaky")


# 8. Importance that misleads


@cache
def ranked(trial, round, measure):
    return list(studies.importance(trial, round)[measure].sort_values(ascending=False).index)


@claim("The lottery comes first")
def _(played):
    early, late = played.step.rounds
    assert ranked(played.trial, early, "gain")[:3] == ["strong", "medium", "weak"]
    assert ranked(played.trial, late, "gain")[0] == ranked(played.trial, late, "splits")[0] == "lottery"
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
