"""How an audit's columns were read, as plain data. It is light to import."""

from pathlib import Path
from typing import Literal

from workbench.base.metrics import Metric
from workbench.base.recipe import Holds, Recipe, digest
from workbench.base.task import Task
from workbench.base.values import Result
from workbench.training.analysis import PROBLEM, analysis
from workbench.training.context import Context

Limit = Literal["labels", "ranks"]  # all that predictions of classes say, short of probabilities
RANKING_METRICS = ("roc_auc", "average_precision")
AUDIT = (*PROBLEM, "audit")


def defines(limited_to: Limit | None, metric: Metric, has_threshold: bool) -> bool:
    """Whether such predictions have a score on this metric."""
    if limited_to == "ranks":
        return metric.name in RANKING_METRICS or (metric.decisions and has_threshold)
    return limited_to is None or metric.decisions


class AuditedModel(Result):
    """One model's `columns`. `of` is the class that a lone number is for, and `labels` has the
    class of each predicted label. If `unsure`, nothing showed what the numbers are. With
    `of_label`, the number is for whichever class that column predicts.
    """

    name: str
    columns: list[str]
    holds: Holds | Literal["number"]
    of: str | None = None
    of_label: str | None = None
    labels: dict[str, str] = {}
    unsure: bool = False
    metric: str = ""

    @property
    def limited_to(self) -> Limit | None:
        if self.holds == "score" and len(self.columns) == 1:
            return "ranks"
        return "labels" if self.holds in ("score", "label") else None

    @property
    def reading(self) -> str:
        """What its columns were taken for, in a few words."""
        nouns = {"percent": "percentage", "logit": "log-odds"}
        noun = nouns.get(self.holds, self.holds)
        if len(self.columns) > 1:
            how = "the highest is the label" if self.limited_to else f"{len(self.columns)} columns"
            return f"the {noun} of each class ({how})"
        if self.holds == "score":
            return f"a score that rises with `{self.of}`"
        if self.of_label:
            return f"the {noun} of the label in `{self.of_label}`"
        if self.of:
            return f"the {noun} of `{self.of}`"
        pairs = [f"`{label}` is `{each}`" for label, each in self.labels.items() if label != each]
        more = ", …" * (len(pairs) > 3)
        return f"a {noun}" + (f" ({', '.join(pairs[:3])}{more})" if pairs else "")


class AuditSummary(Result):
    """To the views of a model it is what a `Run` is. `notes` has every guess and row left out."""

    task: Task
    classes: list[str]
    rows: int
    models: list[AuditedModel]
    notes: list[str]

    def chosen(self, recipe: Recipe) -> str:
        names = [each.name for each in self.models]
        return next((name for name in names if name == recipe.models.use), names[0])

    def model(self, name: str) -> AuditedModel:
        return next(each for each in self.models if each.name == name)

    @property
    def readings(self) -> list[str]:
        return [f"`{each.name}` is read as {each.reading}." for each in self.models]


def audit_id(recipe: Recipe) -> str:
    """In place of a run's: it changes with whatever decides the scored rows."""
    train = Path((recipe.audit and recipe.audit.train) or "")
    return digest([recipe.fingerprint(AUDIT), train.stat().st_mtime_ns if train.is_file() else 0])


@analysis("audit", "Reading the predictions", AUDIT)
def SUMMARY(context: Context) -> AuditSummary:
    from workbench.analyses.evaluation.audit.rows import audited

    return audited(context).summary
