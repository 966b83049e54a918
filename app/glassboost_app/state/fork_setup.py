"""The settings for a fork: a new run that starts from an existing run's first rounds."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject

from glassboost import SettingError
from glassboost.project import Plan
from glassboost.settings import Settings, check_settings
from glassboost.training import changed_settings
from glassboost_app.jobs import Jobs
from glassboost_app.state.run import RunState, Status
from glassboost_app.state.setup import Setup
from glassboost_app.state.typed import TypedSettings

MORE_ROUNDS = 100  # for a fork from a run's very end


class ForkSetup(Setup):
    """A `Setup` for a fork. A setting that the user does not change keeps its value in the parent run."""

    def __init__(self, jobs: Jobs, main: Setup, parent: QObject) -> None:
        super().__init__(jobs, parent)
        self._main = main
        self.run: RunState | None = None
        self.round = 0

    @property
    def given(self) -> dict[str, Any]:
        return self.typed.values

    @property
    def chosen(self) -> Settings | None:
        """The settings that the fork inherits, or None if there is no run to fork."""
        if not (self.run and self.run.run and self.round):
            return None
        settings = self.run.run.requested_settings
        if self.run.status is Status.FINISHED and self.round == self.run.rounds:
            # The parent's rounds or patience are used up, so with them the fork would add nothing.
            return replace(settings, n_estimators=self.round + MORE_ROUNDS, early_stopping_rounds=None)
        return settings

    def changes(self) -> dict[str, Any]:
        """Return the settings to pass to `Run.fork`.

        A wrong one raises SettingError before any run is made, so that nothing typed is lost.
        """
        assert self.chosen
        length = {name: getattr(self.chosen, name) for name in ("n_estimators", "early_stopping_rounds")}
        changes = length | check_settings(self.given)
        if changed_settings(self.chosen, changes).n_estimators <= self.round:
            raise SettingError(
                f"Rounds counts the {self.round:,} that the fork keeps, so it must be more than that."
            )
        return changes

    def start_from(self, run: RunState | None, round: int) -> None:
        """Choose the run and the round to fork from. Choosing another run forgets what was typed."""
        if run is not self.run:
            self.typed = TypedSettings()
        self.run, self.round = run, round
        if run and run.plan and run.plan is not self.plan:
            self.begin(run.plan, self.typed)
        self.changed.emit()

    def _describe(self, plan: Plan) -> None:
        if (known := self._main.summary) and known.plan is plan:  # a large table takes seconds
            self.describing.request(lambda: known)
        else:
            super()._describe(plan)

    def _choose(self) -> None:
        self.changed.emit()
