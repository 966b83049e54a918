"""Whatever the reader does with a step's controls, its sentences and formulas about numbers stay true.

The suite tries both ends of each control, and two more draws. Run this file to try 21 positions and 20 draws.
"""

import itertools
import math
import re
import sys
from functools import cache

import numpy as np
import pytest

import glassboost as gb
from glassboost.data.display import format_number
from glassboost.teaching import FACTS, KNOBS, QUOTE, Trial, facts, quoted_value, read_lesson
from glassboost.teaching.quotes import quoted_names
from glassboost.teaching.reading import parse_lesson
from glassboost_resources.lessons import COURSE

LESSONS = [read_lesson(path) for path in COURSE if "exercises" not in path.name]  # those have their own tests
STEPS = {step.title: step for lesson in LESSONS for step in lesson.steps}
POSITIONS, DRAWS = 2, 2
COMPARING = re.compile(
    r"\b(than|as (many|much|far|well)|same|equal|(low|high|bett|few|larg|small|great|furth)er|worse|more|less"
    r"|(fall|rise|drop|grow|stay|beat)s?|only|still|but|just|next to nothing|twice|half as)\b",
    re.IGNORECASE,
)


def faults_in(words):
    """Return what a paragraph that quotes a live value has typed beside it: a comparison or a number."""
    paragraphs = (QUOTE.sub("", each) for each in re.split(r"\n\s*\n", words) if QUOTE.search(each))
    return [found[0] for each in paragraphs for found in re.finditer(rf"{COMPARING.pattern}|\d+", each, re.I)]


@pytest.mark.parametrize("title", STEPS)
def test_beside_a_live_number_nothing_is_typed_that_it_could_contradict(title):
    assert faults_in(STEPS[title].text) + faults_in(STEPS[title].challenge) == []


def test_that_rule_refuses_the_sentences_that_go_stale():
    assert faults_in("It scores {a}, against {b} for as many grown depth-wise.") == ["as many"]
    assert faults_in("Fine: 3 is more.\n\nWith 32 bins the loss falls to {a}.") == ["32", "falls"]
    assert faults_in("It is {compare a | 0 | less than | the same as | more than} before.") == []


@cache
def as_it_opens(step):
    return step.train()


def trained(step, changes):
    return step.train(**changes) if changes else as_it_opens(step)


def positions(name, count):
    """Return values of a control from one end of its slider to the other."""
    knob = KNOBS[name]
    if knob.choices or knob.kind is bool:
        return list(knob.choices) or [True, False]
    values = (np.geomspace if knob.log else np.linspace)(*knob.usual, count)
    zero = [0] if knob.log and knob.low == 0 and not knob.above_low else []
    return zero + sorted({round(value) if knob.kind is int else float(f"{value:.2g}") for value in values})


def shown(value):
    return value if isinstance(value, str) else format_number(value, 4)


def as_number(words):
    exponents = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹−", "-0123456789-", ",")
    return float(words.replace("×10", "e").translate(exponents))


def check_step(step, trials, round):
    values = {quote: quoted_value(quote, trials, round) for quote in step.quotes()}
    assert [quote for quote, value in values.items() if value != value] == [], "it has no value"
    for quote, words in values.items():
        if quote.startswith("compare"):  # its words must agree with the numbers as they are shown
            parts = [" ".join(part.split()) for part in quote.removeprefix("compare").split("|")]
            a, b = (
                float(side) if side[0].isdigit() else as_number(shown(quoted_value(side, trials, round)))
                for side in parts[:2]
            )
            assert words == (parts[2:] or ["lower than", "the same as", "higher than"])[1 + (a > b) - (a < b)]
    text = " ".join(QUOTE.sub(lambda found: shown(values[found[1]]), step.text).split())
    assert not re.search(r"(?<![\d.,])1 (leaves|rows|cuts|bins|bytes|shops|columns|sales)\b", text)
    for formula in step.formulas:
        filled = QUOTE.sub(lambda found: f"({float(values[found[1]])!r})", formula)
        sides = filled.replace("−", "-").replace("×", "*").split("=")
        numbers = [eval(side) for side in sides if re.fullmatch(r"[\d\s.()+\-*/e]*\d[\s)]*", side)]
        assert numbers == pytest.approx(numbers[:1] * len(numbers), rel=1e-5, abs=1e-7), filled


@pytest.mark.parametrize("title", [title for title, step in STEPS.items() if any(step.quotes())])
def test_the_numbers_hold_at_every_position_of_the_controls(title, count=POSITIONS):
    step = STEPS[title]
    stops = {name: positions(name, count) for name in step.controls}
    corners = itertools.product(*((each[0], each[-1]) for each in stops.values())) if len(stops) > 1 else ()
    alone = ({name: value} for name in stops for value in stops[name])
    for changes in ({}, *alone, *(dict(zip(stops, corner, strict=True)) for corner in corners)):
        trials = trained(step, changes)
        last = max(trial.rounds for trial in trials.values())
        for round in {*step.rounds, *np.linspace(0, last, max(count, 3), dtype=int).tolist()}:
            try:
                check_step(step, trials, round)
            except AssertionError as error:
                raise AssertionError(f"With {changes} at round {round}: {error}") from None


# The point of each step that rests on random rows: the first of a pair is below the second.
POINTS = {
    "One outlier": ["drag: Absolute < drag: Squared", "drag: Huber < drag: Squared"],
    "Does subsampling help?": ["drag: Huber, half < drag: Huber", "drag: Absolute < drag: Squared, half"],
    "One wrong label": ["drag: Half < drag: All rows"],
    "How fast each converges": [
        "train_loss: Newton < train_loss: Gradient", "train_loss: Friedman < train_loss: Gradient",
    ],
    "Smaller steps, more trees": [
        "best_loss: η = 0.05 < best_loss: η = 0.3", "best_loss: η = 0.3 < best_loss: η = 1",
        "best_round: η = 0.3 < best_round: η = 0.05",
    ],
    "Early stopping": ["best_loss < fresh_loss", "last_round < n_estimators"],
    "Deep trees defeat boosting": ["best_loss: Stumps < best_loss: Deep"],
    "γ prunes, and λ helps it": ["leaves: Pruned < leaves: Free"],
    "Min child weight and a rare class": ["ones_found: Limited < ones_found: Free"],
    "Row sampling": ["best_loss: Sampled < best_loss: All rows"],
    "Column sampling": ["best_loss: Sampled < best_loss: All columns"],
    "Bagging averages deep trees": ["fresh_loss < tree_loss"],
    "Out-of-bag error": ["train_loss < oob_loss"],
    "Random forests": ["tree_correlation < tree_correlation: Bagging", "fresh_loss < fresh_loss: Bagging"],
    "Bagging against boosting": [
        "fresh_loss: Boosted stumps < fresh_loss: Bagged stumps",
        "fresh_loss: Bagged deep < fresh_loss: Boosted deep",
    ],
    "How many bins are enough?": ["fresh_loss: 32 bins < fresh_loss: Coarse"],
    "Leaf-wise": ["structure_score: Leaf-wise < structure_score: Depth-wise"],
    "Symmetric": ["structure_score: Depth-wise < structure_score: Symmetric"],
    "The model believes it": ["train_loss < fresh_loss"],
    "Leave-one-out leaks too": ["train_loss < fresh_loss", "within_correlation < ordered_correlation"],
    "Ordered statistics": ["ordered_correlation < leaky_correlation"],
    "Worse in training, better in use": ["train_loss: Leaky < train_loss", "fresh_loss < fresh_loss: Leaky"],
    "Gradients that have seen their own y": ["train_gradient < fresh_gradient"],
    "Gradients from earlier rows": ["train_gradient < used_gradient"],
    "What it buys": ["fresh_loss: Ordered < fresh_loss: Plain"],
    "Trees cannot extrapolate": ["linear_loss < fresh_loss", "network_loss < fresh_loss"],
    "A rotated boundary": ["network_loss < best_loss"],
    "Give the trees more rows": ["best_loss: Level < best_loss: Rotated"],
    "Leakage through time": ["inside_loss < beyond_loss"],
    "Split by time": ["beyond_best_round < inside_best_round"],
}  # fmt: skip


@pytest.mark.parametrize("title", POINTS)
def test_a_steps_point_holds_on_its_own_rows_and_on_most_others(title, draws=DRAWS):
    step, held = STEPS[title], []
    for changes in ({}, *({"draw": draw} for draw in range(1, draws + 1))):
        trials = trained(step, changes)
        sides = [
            [quoted_value(side, trials, step.rounds[-1]) for side in p.split(" < ")] for p in POINTS[title]
        ]
        held.append([lower < higher for lower, higher in sides])
    assert all(held[0]) and np.mean(held[1:], axis=0).min() >= 0.75, np.sum(held[1:], axis=0)


@pytest.mark.parametrize("data", ["wave", "moons", "shops", "flats"])
def test_a_fact_about_the_whole_run_is_the_same_at_every_round(data):
    trial = Trial(data=data, n_estimators=3, train_until=8, tree_method="hist")
    has = trial.toy.traits | {"boosted", "binned"}
    for name in (name for name in facts.WHOLE_RUN_FACTS if has >= set(FACTS[name].needs.split())):
        assert facts.find(name, trial, 0) == facts.find(name, trial, 3), name


def test_a_comparison_follows_the_values_as_they_are_shown():
    trials = {"A": Trial(n_estimators=1, gamma=0.30001), "B": Trial(n_estimators=1, gamma=0.4)}
    assert quoted_value("compare gamma: A | gamma: B", trials, 0) == "lower than"
    assert quoted_value("compare gamma: B |\n gamma | no | same | yes,\n by far", trials, 0) == "yes, by far"
    assert quoted_value("compare gamma | 0.3", trials, 0) == "the same as"
    assert quoted_value("compare early_stopping_rounds | 500", trials, 0) == "higher than"  # no limit
    assert math.isnan(quoted_value("compare gain | 0", {"": Trial(gamma=1e6)}, 0))  # there is no split
    assert quoted_names("compare gain: B | -1") == [("gain", "B")]


@pytest.mark.parametrize(
    ("quote", "message"),
    [
        ("compare gain", "A comparison is {compare a | b}"),
        ("compare gain | 0 | less | more", "A comparison is {compare a | b}"),
        ("compare gain | gian", "no fact or setting named 'gian'"),
        ("compare gain | gain: B", "no model named 'B'"),
        ("compare split | 1", "Only numbers can be compared, and split is text"),
        ("compare 1 | loss", "Only numbers can be compared, and loss is text"),
    ],
)
def test_a_faulty_comparison_is_refused_when_the_lesson_is_read(quote, message, tmp_path):
    source = f'format = 1\ntitle = "A"\n[[step]]\ntitle = "B"\nviews = "fit"\ntext = "{{{quote}}}"'
    with pytest.raises(gb.FileError, match=rf"step 1 \(line 3\), text: .*{re.escape(message)}"):
        parse_lesson(source, tmp_path / "a.toml")


if __name__ == "__main__":
    failures = 0
    for check, titles, size in (
        (test_the_numbers_hold_at_every_position_of_the_controls, STEPS, 21),
        (test_a_steps_point_holds_on_its_own_rows_and_on_most_others, POINTS, 20),
    ):
        for title in titles:
            try:
                check(title, size)
            except AssertionError as error:
                failures += 1
                print(f"{title}: {error}")
    sys.exit(failures > 0)
