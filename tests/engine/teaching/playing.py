"""Plays the course's steps as a student would, for the tests of what they claim."""

import re

from glassboost.teaching import QUOTE, Trial, quoted_value, read_lesson
from glassboost_resources.lessons import COURSE

LESSONS = [read_lesson(path) for path in COURSE if "exercises" not in path.name]  # those have their own tests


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


class Claims:
    """One check for each step of some lessons. Calling it with a step's title decorates that step's check."""

    def __init__(self, lessons):
        self.steps = {step.title: step for lesson in lessons for step in lesson.steps}
        assert len(self.steps) == sum(len(lesson.steps) for lesson in lessons), "a title is used twice"
        self._checks = {}

    def __call__(self, title):
        assert title in self.steps and title not in self._checks
        return lambda check: self._checks.setdefault(title, check)

    def check(self, title):
        step = self.steps[title]
        assert step.challenge and not re.search(r"\d\.\d", QUOTE.sub("", step.text)), "a typed result"
        self._checks[title](Played(step))


def leaves(trial, round=0):
    return [node for node in trial.next_tree(round).nodes if node.is_leaf]
