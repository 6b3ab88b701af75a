"""The columns that have empty cells, and a comparison of imputations for each."""

from textual.widget import Widget

from screens.actions import action
from screens.features.base import FeaturesView
from screens.style import QUIET, styled
from screens.widgets.cells import Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.text import percent
from workbench.features.preview import PREVIEWS, StepPreview
from workbench.sources.table import Table


class FillsView(FeaturesView):  # named for its documented action, `fills.compare`
    TITLE = "Imputation"
    COVERS = ("fill missing values",)
    HELP = """Imputation replaces a missing value with an estimate, such as the column's median.
    Enter cross-validates every method on the same folds, for a linear model and for trees, each
    against leaving the missing values to the model.

    No model needs imputation to run. When none is clearly better, keep the simplest."""

    def build(self) -> list[Widget]:
        self.rows = Rows()
        self.hint = Prose("Enter compares every way to impute this column.", classes="hint")
        self.missing: dict[str, float] = {}
        return [self.rows, self.hint]

    def show(self) -> None:
        self.missing = {}
        previews = self.need(PREVIEWS).steps if self.store.recipe.steps else []
        shares = dict(self.derive(empty_shares, self.store.table))
        methods: dict[str, str] = {}
        for at, (step, preview) in enumerate(zip(self.store.recipe.steps, previews, strict=False)):
            shares |= {each.name: each.missing for each in preview.offered if each.missing}
            for name in step.build().removes():
                shares.pop(name, None)
            if step.family == "Missing":
                how = step.summary().partition(":")[0] if step.op == "impute" else "rows dropped"
                names = step.build().named() or touched(preview)
                methods |= dict.fromkeys(names, f"step {at + 1}: {how}")
        shares.pop(self.store.recipe.goal.target or "", None)
        self.missing = dict(sorted(shares.items(), key=lambda each: -each[1]))
        no_step = styled("left to each model", QUIET)
        self.rows.show(
            [Column("Column"), Column("Missing", True, percent), Column("Imputation")],
            [[name, share, methods.get(name, no_step)] for name, share in self.missing.items()],
            list(self.missing),
            "No column has empty cells.",
        )
        self.hint.display = bool(self.missing)

    @action("enter c", "compare imputations of this column", footer="compare", when="missing")
    def compare(self) -> None:
        if self.rows.key is not None:
            self.compare_imputations(str(self.rows.key))


def touched(preview: StepPreview) -> list[str]:
    return [column.name for column in preview.offered]


def empty_shares(table: Table) -> dict[str, float]:
    names = [name for name, kind in table.kinds.items() if kind not in ("id", "empty")]
    shares = {name: float(table.frame[name].isna().mean()) for name in names}
    return {name: share for name, share in shares.items() if share}
