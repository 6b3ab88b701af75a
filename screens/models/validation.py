"""How rows are split, with the folds drawn."""

from functools import partial

from textual.widget import Widget

from screens.background import Waiting
from screens.dialogs.choose import Choose, Option
from screens.models.folds import Folds
from screens.settings import SettingsView
from screens.style import failed
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.task_type import TaskType
from workbench.base.text import count, percent
from workbench.models.fold_map import fold_map

SCHEMES = {
    "stratified": "shuffled, with each class in proportion",
    "shuffled": "rows dealt at random",
    "blocks": "keeps neighbouring rows together, when no column names their group",
    "group": "a group's rows stay together",
    "time": "train on the past, score what follows",
}
DEFAULT_SPLIT, DEFAULT_BLOCK = 0.25, 10


class ValidationView(SettingsView):
    TITLE = "Validation"
    COVERS = ("folds, holdout, seed", "split by time or group")
    HELP = """A holdout is set aside first, and no model or choice sees it. k-fold cross-validation
    splits the rest into k folds: each line of the picture is one fit, trained on some rows and
    scored on the others.

    More folds give a steadier score and take longer. A single split is quickest and noisiest.
    Split by group or by time whenever new rows will come from new groups or from the future, or
    the score will flatter the model."""
    DEFAULT_CSS = "ValidationView Form { height: auto; } ValidationView Prose.hint { height: 4; }"

    def build(self) -> list[Widget]:
        self.folds, self.fault = Folds(), Prose()
        return [*super().build(), self.fault, self.folds]

    def show(self) -> None:
        super().show()
        try:
            self.folds.show(self.derive(fold_map, self.problem))
            self.fault.show()
        except Waiting:
            raise
        except WorkbenchError as error:
            self.folds.show(None)
            self.fault.show(failed(error))

    def fields(self) -> list[Field]:
        validation = self.store.recipe.validation
        options = [
            Option(None, "k-fold"),
            Option(validation.split or DEFAULT_SPLIT, "single split"),
        ]
        hint = "k-fold averages several fits. A single split fits once, so it is quick and noisy."
        method = self.choice_field("Method", "validation.split", options, hint)
        size = self.number_field("Folds", "validation.folds", "From 2 to 100.")
        if validation.split:
            hint = "The share of the training rows to score on, such as 25%."
            size = self.number_field("Validation share", "validation.split", hint, shown=percent)
        fields = [method, size, self._scheme()]
        if logged := self.store.table.logged:  # which is always split by its cut-offs
            hint = "Cut-offs left out between training and scoring. It is at least a whole window."
            shown = partial(_at_least, logged.log.gap)
            fields[-1] = self.number_field("Gap", "validation.gap", hint, shown=shown)
        elif self.store.recipe.goal.time:
            hint = "Periods left out between training and scoring, for labels that arrive late."
            fields.append(self.number_field("Gap", "validation.gap", hint))
        elif self.store.recipe.validation.block and not self.store.recipe.goal.group:
            hint = "So many neighbouring rows of the file stay on one side of every split."
            fields.append(self.number_field("Block", "validation.block", hint))
        hint = "The share set aside for one final, unbiased score. 0 sets nothing aside."
        return [
            *fields,
            self.number_field("Holdout", "validation.holdout", hint, shown=percent),
            self.number_field(
                "Seed", "validation.seed", "Another seed deals the rows differently."
            ),
        ]

    def _scheme(self) -> Field:
        recipe = self.store.recipe
        goal = recipe.goal
        try:
            labelled = bool(self.problem.classes)
        except WorkbenchError:
            labelled = goal.task is not TaskType.REGRESSION
        plain = "stratified" if recipe.validation.stratify and labelled else "shuffled"
        plain = "blocks" if recipe.validation.block else plain
        current = "time" if goal.time else "group" if goal.group else plain

        def put(scheme: str, column: str | None = None) -> None:
            stratify = scheme == "stratified" or not labelled
            block = (recipe.validation.block or DEFAULT_BLOCK) if scheme == "blocks" else None
            changes = {
                "goal.group": None,
                "validation.stratify": stratify,
                "validation.block": block,
            }
            chosen = {f"goal.{scheme}": column} if column else changes
            self.store.edit({"goal.time": None, **chosen}, "change how rows are split")

        def choose(scheme: str) -> None:
            if scheme not in ("group", "time"):
                return put(scheme)
            kinds = self.store.table.kinds
            names = sorted(kinds, key=lambda name: scheme == "time" and kinds[name] != "datetime")
            columns = [Option(name, name, kinds[name]) for name in names if name != goal.target]
            title = f"{scheme.capitalize()} column"
            return self.shell.open(Choose(title, columns, lambda column: put(scheme, column)))

        options = [Option(n, n, why) for n, why in SCHEMES.items() if labelled or n != "stratified"]
        return Field(
            "Split by",
            f"{current}: {goal.time or goal.group}" if goal.time or goal.group else current,
            lambda: self.shell.open(Choose("Split by", options, choose, current)),
            f"{SCHEMES[current].capitalize()}.",
            reset=lambda: put("stratified"),
        )


def _at_least(least: int, gap: int) -> str:
    return count(max(least, gap), "cut-off")
