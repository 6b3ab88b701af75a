"""Audit predictions made elsewhere, from a frame or a file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.api.findings import (
    Findings,
    Rows,
    as_file,
    as_source,
    column_name,
    goal_changes,
    notebook_html,
)
from workbench.base.text import count, safe
from workbench.opening import context_of
from workbench.sources.naming import with_spelling
from workbench.tasks.audit.outcome import AuditOutcome
from workbench.tasks.audit.roles import with_predictions
from workbench.tasks.audit.task import Auditing


class Audit:
    """What `audit` found. Of several models, `table` has all, and the rest is about `model`."""

    def __init__(self, outcome: AuditOutcome) -> None:
        self._outcome = outcome
        own = outcome.scores[outcome.model].scores
        self.model = outcome.model
        self.rows = outcome.summary.rows
        self.notes = outcome.notes
        self.scores = {name: each.value for name, each in own.items()}
        self.intervals = {name: (each.low, each.high) for name, each in own.items()}
        self.findings = Findings(outcome.findings, outcome.inspection)
        self.table = pd.DataFrame(
            [
                (model, name, each.value, each.low, each.high, scores.baseline[name])
                for model, scores in outcome.scores.items()
                for name, each in scores.scores.items()
            ],
            columns=["model", "metric", "score", "low", "high", "baseline"],
        )
        self.comparison = pd.DataFrame(
            [
                (other, each.metric, each.lead.value, each.lead.low, each.lead.high)
                for other, found in outcome.comparisons.items()
                for each in found.contrasts
            ],
            columns=["against", "metric", "lead", "low", "high"],
        )
        self.slices = pd.DataFrame(
            [(s.rule, s.rows, s.ratio, s.score) for s in outcome.evaluation.weak_slices],
            columns=["rule", "rows", "error_ratio", "score"],
        )
        misses = outcome.worst.misses
        self.worst = pd.DataFrame(
            [(each.actual, each.predicted) for each in misses],
            index=pd.Index([each.row - 1 for each in misses], name="position"),
            columns=["actual", "predicted"],
        )

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the HTML report, and return its path."""
        return Path(self._outcome.write_report(str(Path(path).expanduser())).out)

    def __repr__(self) -> str:
        header, *rows = self._outcome.score_table
        cells = pd.DataFrame([map(safe, row) for row in rows], columns=list(map(safe, header)))
        said = map(safe, [*self._outcome.remarks, *self.notes])
        heading = f"Audit of {count(self.rows, 'row')}"
        return "\n".join([heading, cells.to_string(index=False), *said, repr(self.findings)])

    def _repr_html_(self) -> str:
        return notebook_html(self.findings, self._outcome)


def audit(
    source: Rows,
    target: str | None = None,
    predictions: str | Sequence[str] = (),
    *,
    train: Rows | None = None,
    positive: object = None,
    metric: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Audit:
    """What `workbench audit` finds in a frame, a table or a saved audit.

    `train` is the table that the models learnt from. `settings` changes dotted keys of the recipe,
    as in `{"audit.holds": {"score": "logit"}}`.
    """

    several = isinstance(predictions, list | tuple | pd.Index)
    names = [column_name(n, "predictions") for n in (predictions if several else [predictions])]
    changes = {"goal.positive": None if positive is None else str(positive), "goal.metric": metric}
    changes |= goal_changes(settings, target=target, group=group, time=time, weight=weight)
    of_audit = {key: changes.pop(key) for key in list(changes) if key.startswith("audit.")}
    context = context_of(as_source(source, "audit"), changes)
    with as_file(train, "train") as path:
        context = with_predictions(context, list(filter(None, names)), path)
        recipe = with_spelling(context.recipe.edit(of_audit), context.table.formats)
        return Audit(Auditing().outcome(context.with_recipe(recipe)))
