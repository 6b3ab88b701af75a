"""Changing a recipe's queries, with its goal and its steps kept true to the table that results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from workbench.base.errors import WorkbenchError, listed
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.step import Step
from workbench.base.task_type import TaskType
from workbench.data.prepared import prepared
from workbench.estimators.expressions.evaluation import parse
from workbench.estimators.expressions.sql_source import SqlWriter
from workbench.estimators.expressions.syntax import EXPRESSION_TOKEN, quote_column
from workbench.problem.derived_target import with_target
from workbench.problem.goal import suggest_target
from workbench.problem.shaping import after_queries, every_column
from workbench.sources.as_of import quoted
from workbench.sources.naming import with_names
from workbench.sources.table import Table


@dataclass(frozen=True, eq=False)
class Reshaped:
    """The target is `guessed` if the one before is no longer a column."""

    recipe: Recipe
    table: Table
    guessed: bool = False


def rows_shown(table: Table, recipe: Recipe, where: str) -> str:
    """SQL for the rows that the steps and this filter leave. Queries come before steps, so to
    group what the user sees, the steps become part of the query.
    """
    source, frame = "data", table.as_read.without_time.frame.head(0)
    for position, step in enumerate(recipe.steps, 1):
        try:
            source, frame = _with_step(source, frame, step)
        except WorkbenchError as error:
            raise WorkbenchError(
                f"Step {position} ({step.op}) cannot come before a query. {error} "
                "Remove it in Features, and add it again afterwards."
            ) from None
    return _filtered(source, frame, where) if where else source


def _filtered(source: str, frame: pd.DataFrame, where: str) -> str:
    return f"(SELECT * FROM {source} WHERE {SqlWriter(frame).condition(parse(where))})"


def _with_step(source: str, frame: pd.DataFrame, step: Step) -> tuple[str, pd.DataFrame]:
    """`frame` has the columns of `source`, and no rows."""
    said = step.model_dump()
    if step.op == "filter_rows" and said["scope"] == "population":
        return _filtered(source, frame, said["where"]), frame
    if step.op == "drop_columns" and said["columns"]:
        columns = f"* EXCLUDE ({', '.join(map(quoted, said['columns']))})"
    elif step.op == "derive":
        made = f"{SqlWriter(frame).value(parse(said['expression']))} AS {quoted(said['name'])}"
        columns = f"* REPLACE ({made})" if said["name"] in frame else f"*, {made}"
    else:
        raise WorkbenchError("Only filters, derived columns and dropped ones can.")
    return f"(SELECT {columns} FROM {source})", step.build().apply(frame)


def with_queries(recipe: Recipe, queries: Sequence[str]) -> Recipe:
    """A file's `query` stays the first of them, for as long as it is unchanged."""
    data = recipe.data
    if data.database or not data.query:
        return recipe.edit({"data.shape": list(queries)})
    stays = list(queries[:1]) == [data.query]
    shape = queries[1:] if stays else queries
    return recipe.edit({"data.query": data.query if stays else None, "data.shape": list(shape)})


def reshaped(
    table: Table,
    recipe: Recipe,
    project: Project | None = None,
    renamed: Mapping[str, str] | None = None,
) -> Reshaped:
    """`recipe` has the new queries, and `table` the old. Refuses what would leave a step broken."""
    names, kinds = dict(renamed or {}), recipe.data.kinds
    new = after_queries(table, recipe, project)
    steps = [_with_names(step, names) for step in recipe.steps]
    made = {getattr(step, "name", None) for step in recipe.steps}

    def new_name(name: str) -> str | None:
        if name in table.summaries or name in made:
            return name
        parts = (
            [name] if name in table.formats and not table.formats[name].parts else name.split(",")
        )
        parts = [names.get(part, part) for part in parts]
        return ",".join(parts) if all(part in new.formats for part in parts) else None

    old, changes = recipe.goal.target, {"steps": steps, **_related_keys(recipe, new, names)}
    is_lost = old is not None and new_name(old) is None
    if is_lost:
        target = suggest_target(new)[0]
        goal = {"target": target} if target else {"task": TaskType.CLUSTERING}
        changes |= {"goal": goal, "models": None, "tuning": None, "audit": None}
    recipe = with_names(recipe.edit({"goal": None}) if is_lost else recipe, new_name).edit(changes)
    kinds = {name: kind for name, kind in kinds.items() if name in every_column(new)}
    recipe = recipe.edit({"data.kinds": kinds})
    new = replace(new, options=new.options.model_copy(update={"kinds": kinds}))
    if not recipe.data.related:  # whose columns a step may name, and which are still to be made
        prepared(with_target(new, recipe), recipe)
    return Reshaped(recipe, new, is_lost)


def _related_keys(recipe: Recipe, table: Table, names: Mapping[str, str]) -> dict[str, Any]:
    changes = {}
    for position, related in enumerate(recipe.data.related):
        on = {names.get(ours, ours): theirs for ours, theirs in related.on.items()}
        if lost := [name for name in on if name not in table.formats]:
            raise WorkbenchError(
                f"`{related.name}` is joined by {listed(lost)}, which would be gone."
            )
        changes[f"data.related.{position}.on"] = on
    return changes


def _with_names(step: Step, names: Mapping[str, str]) -> dict[str, Any]:
    plain = step.plain()
    if "columns" in plain:
        plain["columns"] = [names.get(name, name) for name in plain["columns"]]
    for key in {"where", "expression"} & set(plain):
        plain[key] = renamed_in(plain[key], names)
    return plain


def renamed_in(expression: str, names: Mapping[str, str]) -> str:
    def renamed(token: Any) -> str:
        name = token[0][1:-1].replace("``", "`") if token["column"] else token["word"]
        is_call = expression[token.end() :].lstrip().startswith("(")
        return quote_column(names[name]) if name in names and not is_call else str(token[0])

    return EXPRESSION_TOKEN.sub(renamed, expression)
