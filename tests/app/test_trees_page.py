from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import glassboost as gb
from glassboost.kernels.records import NODE, Stop
from glassboost.losses import LOSSES
from glassboost.settings import BAGGED_PRESETS, PRESETS
from glassboost_app import text


def train(user, path, target, **settings):
    user.open(path, target)
    user.set(**settings)
    user.train()
    return user.go_to("Trees")


def click_node(user, page, index):
    user.click(page.tree.view, page.tree.view.marks[index].center().toPoint())
    user.settle()


def click_round(user, page, round_):
    user.click(page.strip.body, page.strip.cells[round_].center().toPoint())
    user.settle()


def press(user, page, *keys):
    for key in keys:
        QTest.keyClick(page.tree.view, Qt.Key[f"Key_{key}"])
        user.settle()


def scroll(widget, notches):
    at, no_button, plain = QPointF(30, 30), Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    turn = QPoint(0, -120 * notches)
    QApplication.sendEvent(
        widget, QWheelEvent(at, at, QPoint(), turn, no_button, plain, Qt.ScrollPhase.NoScrollPhase, False)
    )


@pytest.fixture
def worked_example(user, write):
    """Five rows whose two stumps are known by hand."""
    path = write(pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5, 5.5], "y": [2.5, 3.8, 6.2, 7.1, 9.0]}))

    def run(**settings):
        given = {"max_depth": 1, "learning_rate": 0.5, "reg_lambda": 0, "n_estimators": 2} | settings
        page = train(user, path, "y", **given)
        click_round(user, page, 1)
        return page

    return run


def test_with_no_run_every_card_says_what_comes(user, table):
    user.open(table, "left")
    page = user.go_to("Trees")
    charts = (page.strip, page.tree, page.inspector.working, page.inspector.curve, page.inspector.rivals)
    assert not any(chart.has_picture for chart in charts) and "Press Train" in page.tree.message.text()


def test_a_split_is_worked_out_as_by_hand(user, worked_example):
    page = worked_example(gamma=1)
    assert page.inspector.working.title.text() == "Split: x ≤ 3"
    assert "5.14² / (2 + 0) + (−5.14)² / (3 + 0)" in page.inspector.working.words
    assert (
        "½ [ 13.21 + 8.807 − " in page.inspector.working.words
        and "] − 1 = 10.01" in page.inspector.working.words
    )
    sums, counts = np.cumsum([3.22, 1.92, -0.48, -1.38]), np.arange(1, 5)
    curve = page.inspector.curve.table()
    assert curve["threshold"].tolist() == [2, 3, 4, 5]
    assert curve["gain"].tolist() == pytest.approx((sums**2 / counts + sums**2 / (5 - counts)) / 2 - 1)
    assert "structure score −9.008" in page.tree.caption.text()
    assert "5.72" in page.strip.tip(QPointF(10, 10))[0]


def test_a_leaf_is_worked_out_and_shows_its_best_rejected_split(user, worked_example):
    page = worked_example()
    click_node(user, page, 1)
    assert page.inspector.working.title.text() == "Leaf: −1.285"
    assert (
        "−5.14 / (2 + 0) = −2.57" in page.inspector.working.words
        and "0.5 × (−2.57)" in page.inspector.working.words
    )
    assert (
        "lowers the y by 1.285" in page.inspector.working.words
        and "max_depth = 1" in page.inspector.working.words
    )
    assert str(page.tree.view.rejected_split.rule) == "x ≤ 2" and "= 0.4225" in page.inspector.working.words
    click_node(user, page, 0)
    assert page.tree.view.rejected_split is None


@pytest.mark.parametrize(
    ("settings", "reason", "words"),
    [({"gamma": 3}, "gamma", "γ = 3"), ({"min_child_weight": 2}, "min_child_weight", "min_child_weight = 2")],
)
def test_a_leaf_names_what_stopped_it(user, worked_example, settings, reason, words):
    page = worked_example(max_depth=4, **settings)
    click_node(user, page, 2)
    assert page.tree.view.rejected_by == reason and words in page.inspector.working.words


def test_the_strip_the_slider_and_the_arrow_keys_move_together(user, table):
    page = train(user, table, "left", n_estimators=5000, max_depth=1)
    user.click(user.bar.slider)
    user.settle()
    middle = user.project.selection.round
    assert 2000 < middle < 3000 and middle in page.strip.cells and len(page.strip.cells) < 20
    page.tree.view.setFocus()
    user.press("Right")
    user.settle()
    assert page.tree.title.text() == f"Tree {middle + 1:,}"
    assert page.inspector.working.caption.text().startswith(f"Tree {middle + 1:,},")
    first = min(page.strip.cells)
    scroll(page.strip.body, 10)
    assert min(page.strip.cells) == first + 20
    click_round(user, page, first + 21)
    assert user.bar.slider.value() == first + 21
    assert page.tree.view.tree.nodes[1].value == user.run.model.tree(first + 21).nodes[1].value


def test_a_runner_up_shows_its_own_curve(user, write, customers):
    page = train(user, write(customers.rename(columns={"age": "<b>x</b>"})), "left", n_estimators=1)
    assert (
        page.inspector.working.title.text().startswith("Split: <b>x</b> ≤")
        and "validation rows" in page.inspector.working.words
    )
    rivals = page.inspector.rivals.table()
    assert rivals["gain"].is_monotonic_decreasing and len(rivals) == 3
    assert rivals["gain"][0] == pytest.approx(user.run.model.tree(1).nodes[0].gain)
    place = next(at for at, split in enumerate(rivals["split"]) if split.startswith("plan"))
    user.click(page.inspector.rivals.body, page.inspector.rivals.band(place).center().toPoint())
    assert set(page.inspector.curve.table()["category"]) <= {"basic", "plus", "family"}
    assert page.inspector.curve.table()["gain"].max() == pytest.approx(rivals["gain"][place])


def test_splits_that_fit_noise_are_marked(user, table):
    page = train(user, table, "left", n_estimators=1, max_depth=6)
    view = page.tree.view
    gains = {
        node.index: user.run.run.inspect(1, node.index).validation_gain
        for node in view.tree.nodes
        if node.left
    }
    assert view.noisy == {index for index, gain in gains.items() if gain < 0} and 0 not in view.noisy
    click_node(user, page, min(view.noisy))
    assert "fits noise" in page.inspector.working.words


def test_folding_hides_a_subtree_and_levels_outlast_the_round(user, table):
    page = train(user, table, "spend", n_estimators=2, max_depth=4)
    view = page.tree.view
    click_round(user, page, 1)
    whole, split = set(view.marks), max((1, 2), key=view.tree.leaves.__getitem__)
    click_node(user, page, split)
    user.click(view, view.handle_of(split).center().toPoint())
    assert len(view.marks) == len(whole) - 2 * (view.tree.leaves[split] - 1) < len(whole)
    press(user, page, "Space")
    assert set(view.marks) == whole
    user.choose(page.tree.level_choice, "1 level")
    click_round(user, page, 2)
    assert set(view.marks) == {0, 1, 2}


def test_keys_walk_to_depth_12_and_the_path_fits_in_one_view(user, write):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(6000, 3)), columns=["a", "b", "c"])
    page = train(
        user, write(frame.assign(y=frame.sum(axis=1))), "y", n_estimators=1, max_depth=12, reg_lambda=0
    )
    view, nodes = page.tree.view, page.tree.view.tree.nodes
    path = sorted(view.tree.path(next(node.index for node in nodes if node.depth == 12)))
    press(user, page, *("Y" if nodes[view.tree.parent[at]].left == at else "N" for at in path[1:]))
    card = view.marks[path[-1]]
    assert view.selected == path[-1] and card.height() > 30 and view.rect().contains(card.toRect())
    user.click(page.tree.isolate)
    assert list(view.marks) == path and all(
        view.rect().contains(each.toRect()) for each in view.marks.values()
    )
    click_node(user, page, path[5])
    assert (
        page.inspector.working.title.text() == f"Split: {nodes[path[5]].condition}"
        and list(view.marks) == path
    )
    user.click(page.tree.isolate)
    assert len(view.marks) > len(path)


def test_a_rows_lit_leaves_add_up_to_its_score_for_the_chosen_class(user, table, customers):
    page = train(user, table, "plan", n_estimators=3, max_depth=3)
    explain = user.go_to("Explain")
    user.type(explain.finder, "#8")
    user.settle()
    user.go_to("Trees")
    user.choose(user.bar.output, "plus")
    user.settle()
    model, view = user.run.model, page.tree.view
    total = model.base[2]
    for round_ in (1, 2, 3):
        click_round(user, page, round_)
        total += view.tree.nodes[view.row_leaf].value
    assert total == pytest.approx(model.predict_raw(customers.iloc[[7]])[0, 2])
    assert f"Row 8: class score of plus {text.number(total)}" in page.strip.caption.text()
    user.click(page.forget_row)
    user.settle()
    assert view.row_leaf is None


def test_a_model_without_its_data_shows_what_its_nodes_store(user, launch, worked_example, tmp_path):
    worked_example()
    user.run.model.up_to(1).save(tmp_path / "stump.gbm")
    other = launch()
    other.drop(tmp_path / "stump.gbm")
    page = other.go_to("Trees")
    assert "5.14² / (2 + 0)" in page.inspector.working.words and "= 11.01" in page.inspector.working.words
    assert "holds no rows" in page.inspector.curve.message.text() and not page.inspector.curve.has_picture
    click_node(other, page, 1)
    assert "= −2.57" in page.inspector.working.words and "greatest depth" in page.inspector.working.words


@pytest.fixture
def tree_with_empty_leaves(user, write, tmp_path):
    """Opens a tree that is written by hand. No row can reach its leaf 4, and only a new one its leaf 10."""
    frame = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 8], "z": [0, 1] * 4, "y": np.arange(8.0)})
    model = gb.train(frame, "y", n_estimators=1, learning_rate=1)
    x, z, leaf = 0, 1, (0, 0, 0)
    splits = [(x, 4.5, 1), (x, 6.5, 3), (z, 0.5, 5), (z, 0.5, 7), leaf, leaf, (x, 20, 9), *[leaf] * 4]
    nodes = np.zeros(11, NODE)
    nodes["feature"], nodes["threshold"], nodes["left"] = zip(*splits, strict=True)
    nodes["rows"] = nodes["cover"] = nodes["H"] = [8, 4, 4, 4, 0, 2, 2, 2, 2, 2, 0]
    nodes["weight"], nodes["stop"] = np.arange(11), np.where(nodes["left"], Stop.NONE, Stop.DEPTH)
    forest = replace(model.forest, nodes=nodes, starts=np.array([0, 11]))
    replace(model, forest=forest).save(tmp_path / "by hand.gbm")
    user.drop(write(frame.assign(x=[30 if at == 7 else x for at, x in enumerate(frame.x)])))
    user.drop(tmp_path / "by hand.gbm")
    return user.go_to("Trees")


def test_empty_leaves_are_folded_with_the_splits_that_part_nothing(user, tree_with_empty_leaves):
    page = tree_with_empty_leaves
    view = page.tree.view
    assert set(view.marks) == {0, 3, 2, 7, 8, 5, 9} and "4 leaves (+2 empty)" in page.tree.caption.text()
    assert view.marks[3].center().y() == view.marks[2].center().y()
    assert page.strip.table()["leaves"].tolist() == [4]
    assert "Folded above it: x ≤ 6, yes for all of its rows" in page.tree.tip(view.marks[3].center())
    press(user, page, "Y", "N")
    assert view.selected == 8
    assert page.tree.trail.text().replace("\N{NO-BREAK SPACE}", " ") == "x ≤ 4: yes  ›  z ≤ 0: no"
    press(user, page, "Up", "Up")
    user.choose(page.tree.level_choice, "1 level")
    assert set(view.marks) == {0, 3, 2}
    train_page = user.go_to("Train")
    assert train_page.tree.view.tree.leaves[0] == 4 and "(+2 empty)" in train_page.tree.caption.text()


def test_an_empty_leaf_is_shown_while_the_picked_row_is_in_it(user, tree_with_empty_leaves):
    user.type(user.go_to("Explain").finder, "#8")
    user.settle()
    page = user.go_to("Trees")
    view = page.tree.view
    assert view.row_leaf == 10 and view.tree.path(10) == {0, 2, 6, 10} and {6, 9, 10} <= set(view.marks)
    assert "5 leaves (+1 empty)" in page.tree.caption.text()
    user.click(page.tree.isolate)
    assert list(view.marks) == [0, 2, 6, 10] and not page.grab().isNull()
    user.click(page.tree.isolate)
    user.click(page.forget_row)
    user.settle()
    assert not {6, 10} & set(view.marks)


def test_captions_say_how_each_round_was_grown_and_on_which_rows(user, table):
    user.open(table, "left")
    given = {"n_estimators": 2, "max_depth": 2, "grow_policy": "symmetric", "subsample": 0.5}
    user.project.setup.give_all(given)
    drawn = int(user.train().run.row_factors(1).sum())
    user.project.runs.fork(user.run, 1, {"grow_policy": "depthwise", "subsample": 1.0})
    page = user.go_to("Trees")
    click_round(user, page, 1)
    assert page.tree.caption.text().startswith("Symmetric, on 50% of 700 rows · ")
    working = page.inspector.working
    assert f"{drawn} drawn of 700 rows" in working.caption.text() and f"both · {drawn}" in working.words
    click_round(user, page, 2)
    assert page.tree.caption.text().startswith("Depth-wise, on 700 rows · ")
    assert "depth 0 · 700 rows" in working.caption.text()


def test_a_click_during_training_holds_the_tree(user, table):
    user.open(table, "left")
    user.set(n_estimators=1000)
    page = user.go_to("Trees")
    user.choose(user.bar.speed, "20 a second")
    user.click(user.bar.train)
    user.wait(lambda: page.tree.has_picture)
    user.click(page.tree.view, page.tree.view.marks[1].center().toPoint())
    held = user.project.selection.round
    user.wait(lambda: page.inspector.curve.has_picture and user.run.rounds > held + 3)
    assert page.tree.title.text() == f"Tree {held}" and page.tree.view.selected == 1
    assert page.inspector.working.caption.text().startswith(f"Tree {held}, depth 1")


OTHERS = [
    {"reg_alpha": 2.0, "monotone_constraints": {"age": -1}},
    {"sampling": "goss", "colsample_bynode": 0.4},
    {"gamma": 1e9},
]
ROLES = {"lambdamart": ("group", "town"), "cox": ("event", "died"), "poisson": ("exposure", "years")}


def test_every_loss_and_method_is_drawn_and_inspected(user, write, customers):
    random = np.random.default_rng(1)
    frame = customers.assign(
        grade=customers["age"] // 20 + 1 + random.integers(0, 2, 1000),
        share=random.random(1000),
        town=random.integers(0, 40, 1000),
        died=random.integers(0, 2, 1000),
        years=random.uniform(0.5, 2, 1000),
        joined=pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, 1000), "D"),
    )
    frame.loc[::7, "spend"] = np.nan
    user.open(write(frame), "grade")
    page, setup = user.go_to("Trees"), user.project.setup
    plain = setup.plan
    methods = [{"preset": name} for name in PRESETS if name not in BAGGED_PRESETS]
    for settings in [*({"loss": name} for name in LOSSES), *methods, *OTHERS]:
        settings = {"loss": "squared_error", "n_estimators": 2, "max_depth": 2} | settings
        target = {"log_loss": "left", "cross_entropy": "share"}.get(settings["loss"])
        plan = plain.with_role("target", target) if target else plain
        setup.use(plan.with_role(*ROLES[settings["loss"]]) if settings["loss"] in ROLES else plan)
        for name, value in settings.items():
            setup.give(name, value)
        user.train()
        assert user.run.rounds == 2 and not user.message, settings
        for node in [page.tree.view.tree.nodes[index] for index in page.tree.view.marks][::2]:
            click_node(user, page, node.index)
            result = f"= {text.number(node.value if node.is_leaf else node.gain)}"
            assert page.inspector.found and result in page.inspector.working.words, (
                settings,
                page.inspector.answer.problem,
            )
            assert not page.grab().isNull()
        for name in settings:
            setup.withdraw(name)


def test_a_tree_that_arrives_after_its_run_is_deleted_is_dropped(user, write, customers):
    page = train(user, write(customers), "left", n_estimators=5)
    user.project.selection.select_round(2)
    page.hide()  # as another page does, but before the tree can arrive
    user.project.runs.discard(user.run)
    user.settle()
    assert page.listing.result is None
