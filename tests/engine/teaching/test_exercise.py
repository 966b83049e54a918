"""Exercises have the engine's answers, mark as a teacher would, and give each seed workable numbers."""

import math
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import glassboost as gb
from glassboost.teaching import FACTS, Exercise, parse_lesson, read_lesson, seeded
from glassboost.teaching.answers import read_answer
from glassboost.teaching.questions import QUESTIONS
from glassboost_resources.lessons import COURSE

LAB = read_lesson(COURSE[-1])
REGRESSION, SECOND, LOG_LOSS, CUT, PRUNING = map(Exercise, LAB.steps)
QUICK = settings(max_examples=40, derandomize=True, deadline=None)


def step_of(ask, points="x = [1, 2, 3, 4], y = [1, 2, 6, 11]", settings="max_depth = 1", more=""):
    source = f"""format = 1
title = "Mine"
[[step]]
title = "One"
views = "table"
ask = {ask!r}
settings = {{ {settings} }}
{f"points = {{ {points} }}" * bool(points)}
{more}"""
    return parse_lesson(source, Path("mine.toml")).steps[0]


def values(exercise):
    return {blank.key: blank.value for line in exercise.lines for blank in line.blanks}


def by_row(name, words):
    return {f"{name}{row}": each for row, each in enumerate(words.split(), 1)}


def verdicts(marking):
    return [mark.verdict for mark in marking.lines.values()]


def test_the_answers_of_the_course_are_those_worked_on_paper():
    assert list(values(REGRESSION).values()) == pytest.approx(
        [6, 4, 3, -1, -2, -4, 7, 2, -7, 3, -3.5, 7 / 3, 4.25, 4.25, *[6 + 7 / 6] * 3]
    )
    found = values(LOG_LOSS)  # two rows of eight are of class 1, and both lie right of the cut
    assert [found[key] for key in ("start", "p", "h", "G_L", "H_L", "w_L", "w_R", "new_F8")] == pytest.approx(
        [math.log(2 / 6), 1 / 4, 3 / 16, 5 / 4, 15 / 16, -20 / 31, 4 / 5, math.log(1 / 3) + 0.4]
    )
    assert list(values(CUT).values()) == pytest.approx(
        [
            (4 / 2 + 4 / 5) / 2,
            (49 / 3 + 49 / 4) / 2,
            (64 / 4 + 64 / 3) / 2,
            (9 / 5 + 9 / 2) / 2,
            3.5,
            2,
            -8 / 3,
        ]
    )
    gains = [169 / 4 - 2, (121 / 3 + 4 / 2 - 169 / 4) / 2 - 2, (1 / 2 + 144 / 3 - 169 / 4) / 2 - 2]
    assert list(values(PRUNING).values()) == pytest.approx([*gains, 1, 0, 1, *[3.25] * 3, -0.5, -4, -4])


@QUICK
@given(st.data())
def test_the_formulas_agree_with_the_engine(data):
    rows, is_log_loss = data.draw(st.integers(3, 9)), data.draw(st.booleans())
    y = data.draw(st.lists(st.integers(0, 1 if is_log_loss else 20), min_size=rows, max_size=rows))
    assume(len(set(y)) > (1 if is_log_loss else 2))
    x = data.draw(st.permutations(range(rows)))
    kind = data.draw(st.sampled_from(["line", "plane", "missing"]))
    points = {"plane": f"x1 = {x}, x2 = {sorted(x)}", "missing": f"x = {[math.nan, *x[1:]]}"}.get(
        kind, f"x = {x}"
    )
    knobs = {"max_depth": [1, 2], "reg_lambda": [0, 0.5, 2], "gamma": [0, 0.05, 1], "learning_rate": [0.3, 1]}
    chosen = ", ".join(f"{name} = {data.draw(st.sampled_from(each))}" for name, each in knobs.items())
    ask = ["g", "sums", "gain", data.draw(st.sampled_from(["keep", "weights"])), "leaf", "new_F", "new_loss"]
    round = data.draw(st.integers(0, 2))
    step = step_of(
        ask + ["split"] * (kind == "line"),
        f"{points}, y = {y}",
        chosen + ", n_estimators = 3",
        f"rounds = {round}",
    )
    [trial] = step.train().values()
    root = trial.next_tree(round).nodes[0]
    if root.is_leaf and ("keep" not in ask or trial.inspect(round).rejected_by != "gamma"):
        with pytest.raises(gb.SettingError, match="no split"):
            Exercise(step)
        return
    exercise, sheet = Exercise(step), trial.worksheet(round)
    found = values(exercise)
    for name in ("g", "leaf", "new F"):
        own = [found[f"{name.replace(' ', '_')}{row + 1}"] for row in range(rows)]
        assert own == pytest.approx(sheet[name].tolist(), abs=1e-5)
    assert found["new_loss"] == pytest.approx(trial.curves[0][round + 1], abs=1e-5)
    if not root.is_leaf:
        left = trial.next_tree(round).nodes[root.left]
        assert [found[key] for key in ("gain_root", "G_L", "H_L")] == pytest.approx(
            [root.gain, left.G, left.H], abs=1e-5
        )
    assert exercise.check(
        {blank.key: blank.answer for line in exercise.lines for blank in line.blanks}
    ).is_all_right


@pytest.mark.parametrize(
    ("words", "value"),
    [
        *(
            ("-2.5", -2.5),
            (" −2,5 ", -2.5),
            ("– 2.5", -2.5),
            ("+,5", 0.5),
            ("3.", 3),
            ("１．５", 1.5),
            ("1e-2", 0.01),
        ),
        *(
            ("-7/2", -3.5),
            ("7 / −2", -3.5),
            ("−(7/2)", -3.5),
            ("1,25/2,5", 0.5),
            ("2 1/3", 7 / 3),
            ("-2⅓", -7 / 3),
        ),
        *(("¾", 0.75), ("25 %", 0.25), ("w = 7/3 ≈ 2.33", 2.33), ("x<=2.5", 2.5), ("12 345.5", 12345.5)),
    ],
)
def test_an_answer_is_read_as_people_type_it(words, value):
    assert read_answer(words)[0].value == pytest.approx(value)


def test_what_is_no_number_is_said_to_be_so():
    for words in ("abc", "1/0", "2²", "1+2", "--1", "1.2.3", "nan", "inf", "1e999", "9" * 41, "<b>", "="):
        marking = REGRESSION.check({"start": words})
        assert marking.blanks["start"].verdict == "unreadable" and "Line 1 cannot be read" in marking.summary
    assert [each.value for each in read_answer("1,500")] == [1.5, 1500]
    with pytest.raises(gb.DataError, match="no blank named 'g9'"):
        REGRESSION.check({"g9": "1"})


@settings(QUICK, max_examples=12)
@given(
    st.lists(
        st.sampled_from(["0", "-1", "1", "1e99", "-1e99", "1/3", "99", "yes", "no", "", "0.5"]), min_size=30
    )
)
def test_no_answers_break_the_marking(typed):
    for exercise in (SECOND, LOG_LOSS, CUT, PRUNING):
        assert exercise.check(dict(zip(values(exercise), typed, strict=False))).summary


@pytest.mark.parametrize(
    ("exercise", "key", "typed", "advice"),
    [
        (REGRESSION, "start", "30", "sum of y"),
        (REGRESSION, "start", "7", "median"),
        (REGRESSION, "g1", "8", "cancels the 2"),
        (REGRESSION, "G_L", "3.5", "mean of g"),
        (REGRESSION, "w_L", "3.5", "sign"),
        (REGRESSION, "w_L", "-1.75", "by η already"),
        (REGRESSION, "w_R", "2.3", "rounded too far"),
        (REGRESSION, "w_R", "2.35", "arithmetic"),
        (REGRESSION, "new_F1", "2.5", "η is missing"),
        (SECOND, "w_L", "-2.25", "λ is missing"),
        (SECOND, "new_loss", "6.41", "½ is missing"),
        (LOG_LOSS, "start", "0.25", "log-odds"),
        (LOG_LOSS, "start", "-0.48", "natural logarithm"),
        (LOG_LOSS, "h", "1", "only for squared error"),
        (LOG_LOSS, "H_L", "5", "number of rows"),
        (LOG_LOSS, "new_F8", "0.65", "not to p"),
        (CUT, "cut1", "2.8", "½ is missing"),
        (CUT, "cut1", "2.5", "λ is missing"),
        (CUT, "split", "2.5", "Another cut"),
        (PRUNING, "gain_R", "3.125", "γ has not"),
        (PRUNING, "gain_R", "22.25", "parent's term"),
        (PRUNING, "keep_L", "Yes", "above 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_common_mistake_is_named(exercise, key, typed, advice):
    mark = exercise.check({key: typed}).blanks[key]
    assert mark.verdict == "wrong" and advice in mark.advice


def test_sensible_rounding_is_right_and_a_near_mistake_is_not():
    for typed in ("7/3", "2.33", "2,333", "2.3333333", "2.34"):
        assert REGRESSION.check({"w_R": typed}).blanks["w_R"].verdict == "right"
    assert CUT.check({"cut3": "18.7", "split": "3"}).blanks["cut3"].verdict == "right"
    assert CUT.check({"split": "x ≤ 3"}).blanks["split"].verdict == "right"  # it parts the rows alike
    rounded = {"start": "-1.10", "h": "0.19", "H_L": "0.95", "H_R": "0.57", "w_L": "-0.64", "w_R": "0.80"}
    assert {LOG_LOSS.check(rounded).blanks[key].verdict for key in rounded} == {"right"}
    assert LOG_LOSS.check({"H_L": "0.95"}).blanks["H_L"].verdict == "right"  # h was rounded on paper
    assert LOG_LOSS.check({"p": "0.24"}).blanks["p"].verdict == "wrong"

    large = Exercise(step_of(["new_F"], "x = [1, 2, 3, 4], y = [1000, 1001, 1001, 1002]", "max_depth = 1"))
    assert [large.check({"new_F1": it}).blanks["new_F1"].verdict for it in ("1000.7", "1000")] == [
        "right",
        "wrong",
    ]
    small = Exercise(step_of(["g"], "x = [1, 2, 3], y = [0.001, 0.002, 0.006]"))
    assert [small.check({"g1": it}).blanks["g1"].verdict for it in ("0.002", "0")] == ["right", "wrong"]


def test_a_slip_is_told_from_what_it_carries_forward():
    work = {"start": "5", **by_row("g", "3 2 -2 -3 -5"), "G_L": "5", "H_L": "2", "G_R": "-10", "H_R": "3"}
    work |= {"w_L": "-2.5", "w_R": "10/3", **by_row("new_F", "3.75 3.75 6.67 6.67 6.67")}
    marking = REGRESSION.check(work)
    assert verdicts(marking) == ["wrong", "carried", "carried", "carried", "carried"]
    assert "line 1" in marking.lines[5].advice and marking.summary.endswith("first mistake is in line 1.")

    marking = REGRESSION.check(work | {"w_L": "2.5", **by_row("new_F", "6.25 6.25")})  # and a second slip
    assert verdicts(marking) == ["wrong", "carried", "carried", "wrong", "carried"]
    assert marking.lines[4].advice == "w_(L): Check the sign: w = −G/(H + λ)."
    assert verdicts(REGRESSION.check({"start": "5", "w_L": "-2.5", "w_R": "3.33"})) == [
        *("wrong", "empty", "empty", "carried", "empty")
    ]


def test_a_wrong_choice_is_followed_too():
    work = by_row("cut", "1.4 28.58 18.67 3.15") | {"split": "2.5", "w_L": "7/3", "w_R": "-1.75"}
    assert verdicts(CUT.check(work)) == ["wrong", "carried", "carried"]
    work = {
        "gain_root": "40.25",
        "gain_L": "0.04",
        "gain_R": "1.13",
        "keep_root": "y",
        "keep_L": "y",
        "keep_R": "y",
    }
    marking = PRUNING.check(work | by_row("leaf", "3.67 3.67 1 -0.5 -4 -4"))
    assert verdicts(marking) == ["wrong", "carried", "carried"]
    assert marking.lines[1].advice == "Node L: γ has not been subtracted."

    tied = Exercise(step_of(["split", "weights"], "x = [1, 2, 3], y = [0, 3, 6]"))
    assert tied.check({"split": "1.5", "w_L": "-3", "w_R": "1.5"}).is_all_right
    assert tied.check({"split": "2.5", "w_L": "-1.5", "w_R": "3"}).is_all_right


def test_only_what_comes_before_the_questions_is_given():
    def shown(*ask, **options):
        exercise = Exercise(step_of(list(ask), **options))
        facts = {name for name in FACTS if not exercise.hides(name)} - {"round", "columns", "cuts", "ones"}
        assert not exercise.hides("learning_rate") and exercise.hides("start: Other")
        return facts, " ".join(exercise.rows.drop(columns=exercise.hidden_columns))

    assert shown("start") == ({"split"}, "row x y")
    assert shown("g", "new_F") == ({"start", "split"}, "row x y F")
    assert shown("split") == ({"start", "first_h"}, "row x y F g h")
    assert shown("mse") == (set(), "row x y")
    assert shown("start", more="rounds = 1") == ({"split"}, "row x y F")
    assert "2.5" not in CUT.lines[-1].note and "3.5" not in CUT.lines[-1].note


def test_any_fact_can_be_asked_for():
    compare = "rounds = 1\ncompare = { Half = { learning_rate = 0.5 }, Whole = { learning_rate = 1 } }"
    exercise = Exercise(step_of(["mse: Whole", "start"], more=compare))
    assert exercise.check({"start": "5", "mse: Whole": str(Fraction(13, 4))}).is_all_right


@pytest.mark.parametrize(
    ("ask", "options", "message"),
    [
        (["weight"], {}, "ask: There is no question named 'weight'. Did you mean weights?"),
        (["g: Other"], {}, "g is always about the first model"),
        (["p"], {}, "p needs the loss log_loss"),
        (["keep", "weights"], {}, "would give away the answers to keep"),
        (["g"], {"points": ""}, "at most 12 rows"),
        (["g"], {"settings": "subsample = 0.5"}, "needs the default value of subsample"),
        (["g"], {"settings": "max_depth = 3"}, "max_depth of at most 2"),
        (["g"], {"settings": "loss = 'huber'"}, "squared_error or log_loss"),
        (["g"], {"more": "rounds = [0, 1]"}, "rounds: An exercise stays at one round"),
        (["gains"], {"points": "x = [1, 2, nan], y = [1, 2, 4]"}, "gains needs one column of x"),
    ],
)
def test_a_question_that_cannot_be_worked_is_refused(ask, options, message):
    with pytest.raises(gb.FileError, match=re.escape(message)):
        step_of(ask, **options)


def test_each_seed_gives_other_numbers_that_are_as_easy():
    lessons = [seeded(LAB, seed) for seed in (1, 2, 3, 20271234567)]
    for place in range(len(LAB.steps)):
        exercises = [Exercise(lesson.steps[place]) for lesson in lessons]
        assert len({tuple(each.rows["y"]) for each in exercises}) == len(lessons)
        for exercise in exercises:
            y, found = exercise.rows["y"], values(exercise)
            assert (y % 1 == 0).all() and y.between(0, 30).all() and (y.mean() % 1 == 0 or set(y) == {0, 1})
            if "keep_L" in found:  # one split is refused, as in the lesson itself
                assert found["keep_root"] == found["keep_L"] + found["keep_R"] == 1
            if "cut1" in found:
                assert np.diff(sorted(found[f"cut{at}"] for at in range(1, 5)))[-1] > 0.05
    # A worksheet that was printed on one machine must match the app on any other.
    assert Exercise(seeded(read_lesson(LAB.path), 17).steps[0]).rows["y"].tolist() == [11, 7, 4, 3, 0]
    assert seeded(LAB, 0) is LAB
    for seed in (-1, 10**12, 1.5, True):
        with pytest.raises(gb.SettingError, match="whole number"):
            seeded(LAB, seed)


def test_steps_that_share_rows_still_do_under_a_seed():
    lesson = read_lesson(COURSE[0])
    drawn = {tuple(step.toy(step.models[""]).y) for step in seeded(lesson, 3).steps}
    assert len(drawn) == 1 and drawn != {tuple(lesson.steps[0].points.y)}
    generated = step_of(["mse"], points="", settings="rows = 6")
    other = seeded(lesson.__class__("", "", (generated,), lesson.path), 3).steps[0]
    assert values(Exercise(other)) != values(Exercise(generated))


def test_the_manual_lists_every_question():
    manual = (Path(__file__).parents[3] / "docs" / "exercises.md").read_text(encoding="utf-8")
    assert [name for name in QUESTIONS if f"`{name}`" not in manual] == []
    for example in re.findall(r"```toml\n(.*?)```", manual, re.DOTALL):
        assert all(Exercise(step).lines for step in parse_lesson(example, Path("mine.toml")).steps)
    for script in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(script, {})
