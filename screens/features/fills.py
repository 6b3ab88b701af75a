"""Missing values where there is a target, by which the ways to impute them can be compared."""

from rich.text import Text

from screens.actions import action
from screens.background import Waiting
from screens.data.missing import MissingView
from screens.features.base import FeaturesView
from workbench.base.errors import WorkbenchError
from workbench.data.missing import MissingColumn
from workbench.features.preview import PREVIEWS


class FillsView(MissingView, FeaturesView):  # named for its documented action, `fills.compare`
    COVERS = ("Fills", "Imputation", "fill missing values")
    HELP = f"""{MissingView.HELP}

    Imputation replaces a missing value with an estimate, such as the column's median. Enter
    cross-validates every method on the same folds, for a linear model and for trees, each against
    leaving the missing values to the model. When none is clearly better, keep the simplest."""

    def about(self, column: MissingColumn) -> list[Text]:
        return [Text(self._treatment(column.name)), *super().about(column)]

    def _treatment(self, name: str) -> str:
        if name == self.store.recipe.goal.target:
            return "Rows without a target are left out."
        for at, step in enumerate(self.store.recipe.steps):
            if step.family != "Missing":
                continue
            try:
                names = step.build().named() or self._touched_by(at)
            except Waiting:
                return "Working…"
            if name in names:
                how = step.summary().partition(":")[0] if step.op == "impute" else "rows dropped"
                return f"Step {at + 1} deals with `{name}`: {how}."
        return f"`{name}` is left to each model. Enter compares imputations."

    def _touched_by(self, at: int) -> list[str]:
        previews = self.need(PREVIEWS).steps[at : at + 1]
        return [column.name for preview in previews for column in preview.offered]

    @action("enter c", "compare imputations of this column", footer="impute")
    def compare(self) -> None:
        if not self.display or self.rows.key in (None, self.store.recipe.goal.target):
            raise WorkbenchError("Put the cursor on a feature that has missing values.")
        self.compare_imputations(str(self.rows.key))
