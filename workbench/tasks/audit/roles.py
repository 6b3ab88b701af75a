"""Which columns are the predictions, and what question they answer."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.base.columns import column_kind, known_floats
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.labels import label_text
from workbench.base.recipe import Audit, Recipe, digest
from workbench.problem.analysis import PROBLEM
from workbench.problem.context import Context
from workbench.problem.goal import suggest_target
from workbench.sources.naming import spelt
from workbench.sources.table import Table

PREDICTION_NAME = re.compile(
    r"pred(?!ator|ecessor)|prob(?!lem|e|ation)|logit|forecast|(^|[\W_])y?_?hat$|^(p|score|risk|oof)$"
    r"|^(p|oof)[\W_]",
    re.I,
)
ACTUAL_NAME = re.compile(r"(^|[\W_])(actual|true|truth|observed)s?($|[\W_])", re.I)
MOST_LISTED_LABELS = 500
WHOLE = {"validation.holdout": 0}  # an audit sets no rows aside, so Data shows them all
AUDIT = (*PROBLEM, "audit")


def audit_id(recipe: Recipe) -> str:
    """In place of a run's: it changes with whatever decides the scored rows."""
    train = Path((recipe.audit and recipe.audit.train) or "")
    return digest([recipe.fingerprint(AUDIT), train.stat().st_mtime_ns if train.is_file() else 0])


def suggest_roles(table: Table) -> tuple[str | None, list[str]]:
    """The target and the predictions, as far as their names say."""
    usable = [n for n, kind in table.kinds.items() if kind in ("numeric", "categorical", "boolean")]
    actual = next((name for name in usable if ACTUAL_NAME.search(name)), None)
    predictions = [name for name in usable if PREDICTION_NAME.search(name) and name != actual]
    rest = {name: each for name, each in table.formats.items() if name not in predictions}
    return actual or suggest_target(replace(table, formats=rest))[0], predictions


def suggested_audit(table: Table) -> dict[str, Any]:
    """The recipe changes that make a table an audit."""
    target, predictions = suggest_roles(table)
    return {"goal.target": target, "audit.predictions": predictions, **WHOLE}


def with_predictions(
    context: Context, names: Sequence[str], train: Path | None, where: str | None = None
) -> Context:
    """As an audit of these columns, or of those that its recipe names already."""
    recipe, changes = context.recipe, dict[str, Any]()
    if context.project and not recipe.audit:
        raise WorkbenchError(
            f"{context.project.folder} is a project of models. Audit a file of predictions."
        )
    if names or not recipe.audit:
        columns = matching(names, list(context.table.frame))
        changes = (recipe.audit or Audit(predictions=())).only(columns) | WHOLE
    if train:
        changes["audit.train"] = str(train.resolve())
    if where:
        changes["steps"] = [*recipe.steps, {"op": "filter_rows", "where": where}]
    return context.with_recipe(recipe.edit(changes))


def matching(patterns: Iterable[str], columns: Sequence[str]) -> list[str]:
    """The columns by name, where a `*` in what is no column's name stands for any text."""
    found = []
    for each in patterns:
        pattern = re.compile(".*".join(map(re.escape, each.split("*"))))
        name = spelt(each, columns)
        found += [name] if name in columns else [*filter(pattern.fullmatch, columns)] or [name]
    return list(dict.fromkeys(found))


def checked_roles(table: Table, recipe: Recipe) -> tuple[str, Audit]:
    goal, audit = recipe.goal, recipe.audit
    if goal.target is None or not goal.supervised:
        raise WorkbenchError("Choose the column of actual values (`--target`).")
    if not (audit and audit.predictions):
        raise WorkbenchError("Choose the columns of predictions (`--predictions`).")
    require_columns([goal.target, *audit.predictions], table.frame, table.path.name)
    if len(set(audit.predictions)) < len(audit.predictions):
        raise WorkbenchError("`audit.predictions` names a column twice.")
    for role in ("target", "group", "time", "weight"):
        if (name := getattr(goal, role)) in audit.predictions:
            raise WorkbenchError(f"`{name}` cannot be the {role} and a prediction.")
    for name in (*audit.holds, *audit.classes, *audit.cutoffs):
        if name not in audit.predictions:
            raise WorkbenchError(
                f"`{name}` is not among the predictions, which are {listed(audit.predictions)}."
            )
    return goal.target, audit


def labels_in(table: Table, columns: Sequence[str]) -> list[str]:
    """The different values of those of the columns that could hold labels."""
    found: set[str] = set()
    for name in columns:
        column = table.frame[name]
        is_number = column_kind(column) == "number"
        if not (is_number and (known_floats(column) % 1 != 0).any()):
            found.update(label_text(column.dropna().drop_duplicates().head(MOST_LISTED_LABELS)))
    return sorted(found)
