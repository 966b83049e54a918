"""Trains the models of one lesson step, and computes what its views show. This runs in a job."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from glassboost import GlassboostError
from glassboost.teaching import (
    DATA_KNOBS,
    DataKey,
    Exercise,
    LessonView,
    Step,
    StepState,
    Toy,
    Trial,
    data_key,
    make_toy,
    quoted_value,
)
from glassboost.training import Inspection

PENALTIES = ("reg_lambda", "reg_alpha", "gamma")


@dataclass(frozen=True)
class ViewInputs:
    """What one view of a lesson step is drawn from: the models, and the selected round, node and column."""

    trials: dict[str, Trial]  # the one that it names, or all
    colors: dict[str, str]
    subject: str
    wanted_round: int
    wanted_node: int
    column: str
    inspections: dict[Trial, Inspection]  # shared by the views of a step
    controls: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return next(iter(self.trials))

    @property
    def trial(self) -> Trial:
        return self.trials[self.name]

    @property
    def round(self) -> int:
        return min(self.wanted_round, self.trial.rounds)

    @property
    def inspection(self) -> Inspection:
        """The candidate splits of the selected node in the next tree."""
        if self.trial not in self.inspections:
            self.inspections[self.trial] = self.trial.inspect(self.round, self.node)
        return self.inspections[self.trial]

    @property
    def node(self) -> int:
        """The selected node, or the root if the tree is too small to have it."""
        return self.wanted_node * (self.wanted_node < len(self.trial.next_tree(self.round).nodes))

    @property
    def has_penalties(self) -> bool:
        """Whether λ, α or γ plays a part in this step, so that the arithmetic must name them."""
        return any(self.trial.knobs[name] or name in self.controls for name in PENALTIES)

    def titled(self, title: str) -> str:
        """Return a chart's title, with the model's name in front if it has one."""
        return f"{self.name}: {title[0].lower()}{title[1:]}" if self.name else title


@dataclass(frozen=True)
class StepResult:
    """A lesson step at one round: its trained models, its views' contents and the numbers it quotes."""

    step: Step
    round: int
    trials: dict[str, Trial] = field(default_factory=dict)
    pictures: dict[LessonView, Any] = field(default_factory=dict)  # a message, where one cannot be made
    quoted: dict[str, Any] = field(default_factory=dict)
    problem: str = ""
    exercise: Exercise | None = None  # if the step asks for answers

    @property
    def rounds(self) -> int:
        return max((trial.rounds for trial in self.trials.values()), default=self.round)


def compute_step(
    step_state: StepState, prepare: Callable[[LessonView, ViewInputs], Any], last: StepResult | None
) -> StepResult:
    """Compute a step, calling `prepare` for each view and reusing the unchanged models of `last`."""
    try:
        trials = {
            name: _trial(step_state, knobs, last)
            for name, knobs in step_state.step.settings(step_state.changes).items()
        }
        result = StepResult(step_state.step, 0, trials)
        result = replace(result, round=min(step_state.round, result.rounds))
        for trial in trials.values():
            _ = trial.curves  # which the GUI thread reads
        for quote in step_state.step.quotes():
            result.quoted[quote] = quoted_value(quote, trials, result.round)
        if step_state.step.asks:
            result = replace(result, exercise=Exercise(step_state.step, trials))
    except GlassboostError as error:
        return StepResult(step_state.step, step_state.round, problem=str(error))
    colors = {name: f"run{place}" for place, name in enumerate(trials, 1)}
    inspections: dict[Trial, Inspection] = {}
    for view in step_state.step.views:
        is_one = view.kind not in ("bars", "algorithm") and view.subject  # those name a fact and a line
        shown = {view.subject: trials[view.subject]} if is_one else trials
        inputs = ViewInputs(
            shown,
            colors,
            view.subject,
            result.round,
            step_state.node,
            step_state.column,
            inspections,
            step_state.step.controls,
        )
        try:
            result.pictures[view] = prepare(view, inputs)
        except GlassboostError as error:
            result.pictures[view] = str(error)
    return result


def _trial(step_state: StepState, knobs: dict[str, Any], last: StepResult | None) -> Trial:
    toy = step_state.edits.get(data_key(knobs)) or step_state.step.toy(knobs) or _generated(data_key(knobs))
    kept = (each for each in last.trials.values() if each.toy is toy and each.knobs == knobs) if last else ()
    return next(iter(kept), None) or Trial(toy, **knobs)


@lru_cache(16)
def _generated(key: DataKey) -> Toy:
    return make_toy(**dict(zip(DATA_KNOBS, key, strict=True)))
