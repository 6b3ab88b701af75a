"""Everything that an audit finds, for a command, a notebook or the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.base.findings import Finding
from workbench.base.metrics import METRICS
from workbench.base.text import number, score
from workbench.base.uncertainty import Estimate
from workbench.checks.inspections import Inspection, standing
from workbench.evaluate.by_group import BY_GROUP, grouping_columns
from workbench.evaluate.classification import CONFUSION, CURVES
from workbench.evaluate.regression import FIT
from workbench.evaluate.scores import SCORES, Scores
from workbench.evaluate.side_by_side import SIDE_BY_SIDE, Comparison
from workbench.evaluate.slices import SLICES
from workbench.evaluate.worst_rows import WORST, Worst
from workbench.export.exported import Exported
from workbench.export.report.page import TEMPLATES, Page, write_page
from workbench.export.report.sections import MOST_CURVES, MOST_SLICES, Evaluation
from workbench.export.report.summary import GAIN, Summary
from workbench.problem.analysis import Analysis, R
from workbench.problem.context import Context
from workbench.tasks.audit.roles import audit_id
from workbench.tasks.audit.rows import AuditSummary, audited_rows


@dataclass(frozen=True)
class AuditOutcome:
    """Each part is worked out when it is first asked for. Most describe the one chosen `model`."""

    context: Context
    summary: AuditSummary
    inspection: Inspection

    @property
    def model(self) -> str:
        return self.summary.chosen(self.context.recipe)

    @property
    def findings(self) -> list[Finding]:
        return standing(self.inspection.findings, self.context.recipe)

    def _result(self, analysis: Analysis[..., R], **arguments: Any) -> R:
        self.context.progress(0, analysis.title)
        arguments = {"run": audit_id(self.context.recipe), "model": self.model, **arguments}
        return self.context.result(analysis, **arguments)

    @cached_property
    def scores(self) -> dict[str, Scores]:
        """Of every model."""
        return {m.name: self._result(SCORES, model=m.name) for m in self.summary.models}

    @cached_property
    def comparisons(self) -> dict[str, Comparison]:
        """The chosen model against each of the others."""
        others = [each.name for each in self.summary.models if each.name != self.model]
        return {name: self._result(SIDE_BY_SIDE, other=name) for name in others}

    @cached_property
    def worst(self) -> Worst:
        return self._result(WORST)

    @cached_property
    def evaluation(self) -> Evaluation:
        recipe, classes = self.context.recipe, self.summary.classes
        scored, scores = audited_rows(self.context, self.model), self.scores[self.model]
        decides = classes and scored.defines(METRICS["accuracy"])
        ranks = classes and scored.defines(METRICS["roc_auc"])
        usual = grouping_columns(self.context.table, recipe.goal, recipe.steps)
        groups = recipe.by_group or [name for name in usual if name in scored.inputs][:1]
        slices = self._result(SLICES).slices
        gain = self._result(GAIN)
        return Evaluation(
            summary=Summary(
                recipe.goal, classes, "file", scores, gain, None, slices, self.findings
            ),
            out_of_fold=scores,
            fit=None if classes else self._result(FIT),
            confusion=self._result(CONFUSION) if decides else None,
            curves=self._result(CURVES).classes[:MOST_CURVES] if ranks else [],
            weak_slices=[each for each in slices if each.sure][:MOST_SLICES],
            importance=None,
            dependence=[],
            by_group=[self._result(BY_GROUP, column=n, holdout=False) for n in groups],
        )

    @property
    def notes(self) -> list[str]:
        """How the file was read, and what is known of the rows that the models saw."""
        recipe, notes = self.context.recipe, [*self.summary.readings, *self.summary.notes]
        if len(self.summary.classes) == 2 and any(not m.limited_to for m in self.summary.models):
            cut = 0.5 if recipe.goal.threshold is None else recipe.goal.threshold
            notes.append(
                f"A row is predicted as `{self.summary.classes[1]}` from {number(cut, 3)}."
            )
        if not (recipe.audit and recipe.audit.train):
            notes.append("Without the training file, nothing shows that no model saw these rows.")
        return notes

    @property
    def calibration_errors(self) -> dict[str, float]:
        """By class, the mean distance of the probabilities from the observed rates."""
        if not self.summary.classes or self.summary.model(self.model).limited_to:
            return {}
        return {c.label: c.calibration_error for c in self._result(CURVES).classes}

    @property
    def score_table(self) -> list[list[str]]:
        """As text, under a header: a row for each metric, and a column for each model."""
        rows = [["", *(f"{name} (95% interval)" for name in self.scores), "baseline"]]
        baselines = {n: v for each in self.scores.values() for n, v in each.baseline.items()}
        for name, baseline in baselines.items():
            found = [each.scores.get(name) for each in self.scores.values()]
            rows.append([METRICS[name].label, *map(_written, found), score(baseline)])
        return rows

    @property
    def remarks(self) -> list[str]:
        """What should be known when reading the `score_table`."""
        goal, remarks = self.context.recipe.goal, []
        for name, scores in self.scores.items():
            remarks += [f"No interval: {each.why}." for each in scores.scores.values() if each.why]
            for metric, why in scores.unreliable.items():
                remarks.append(f"The {METRICS[metric].label} of `{name}` is unreliable: {why}.")
            if verdict := scores.verdict(goal):
                remarks.append(f"Goal of {number(goal.success)} for `{name}`: {verdict}.")
        return [*dict.fromkeys(remarks), *self.standings]

    @property
    def standings(self) -> list[str]:
        """A sentence on each comparison."""
        return [_standing(self.model, name, each) for name, each in self.comparisons.items()]

    def page(self) -> Page:
        html = TEMPLATES.get_template("audit.html").render(
            audit=self,
            recipe=self.context.recipe,
            table_read=self.context.table,
            model=self.model,
            classes=self.summary.classes,
            limited_to=self.summary.model(self.model).limited_to,
            evaluation=self.evaluation,
            findings=self.findings,
            holdout=None,
        )
        return Page(html, self.model)

    def write_report(self, out: str) -> Exported:
        return write_page(self.context, out, lambda _: self.page())


def _written(found: Estimate | None) -> str:
    if found is None:
        return "–"
    return f"{score(found.value)} ({found.span})" if found.has_interval else score(found.value)


def _standing(model: str, other: str, found: Comparison) -> str:
    if not found.contrasts:
        return f"No metric is defined for both `{model}` and `{other}`."
    main = found.contrasts[0]
    words = {"first": "is better than", "second": "is worse than", None: "ties with"}[main.winner]
    words = words if main.lead.has_interval else "cannot be ranked against"
    return (
        f"`{model}` {words} `{other}` on {METRICS[main.metric].label}: its lead is "
        f"{score(main.lead.value)} ({main.lead.span})."
    )
