"""What the views of this stage share: results that outlast an edit, and edits to the steps."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from screens.background import Waiting
from screens.features.ablations import FillsDialog
from screens.view import View
from workbench.base.errors import WorkbenchError
from workbench.base.step import Step, with_steps
from workbench.base.step_catalog import steps_from
from workbench.base.text import count
from workbench.problem.analysis import Analysis, R


class FeaturesView(View):
    WATCHES = (*View.WATCHES, "jobs")

    def newest(self, analysis: Analysis[..., R]) -> R:
        """The fresh result; while that is being computed, the one from before the last edit."""
        try:
            result = self.need(analysis)
        except Waiting:
            slot = self.store.slot(analysis)
            if slot.stale is None or slot.error:
                raise
            self.aside = "out of date; updating…"
            return slot.stale
        self.aside = ""
        return result

    def set_steps(self, steps: Sequence[Step | dict[str, Any]], label: str) -> None:
        self.store.edit({"steps": list(steps)}, label)

    def add_steps(self, new: list[dict[str, Any]], label: str, first: bool = False) -> None:
        """`label` says what is done, starting with a verb."""
        before = self.store.recipe.steps
        steps = with_steps(before, steps_from(new), first)
        if len(steps) == len(before):
            raise WorkbenchError("The recipe has this already.")
        self.set_steps(steps, label[0].lower() + label[1:])
        self.shell.say(f"{label}: {count(len(steps) - len(before), 'new step')}. u takes it back.")

    def compare_imputations(self, column: str) -> None:
        self.shell.open(FillsDialog(self.store, column, partial(self._use_imputation, column)))

    def _use_imputation(self, column: str, label: str, steps: list[dict[str, Any]]) -> None:
        self.set_steps(steps, f"change the imputation of {column}")
        self.shell.say(f"Missing values in {column}: {label}. u takes it back.")
