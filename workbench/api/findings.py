"""Check a frame or a file, and show the findings in a notebook."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd

from workbench.base.address import address_of
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding, tally
from workbench.base.project import Project
from workbench.base.text import safe
from workbench.checks.inspections import Inspection, standing
from workbench.export.report.page import TEMPLATES
from workbench.opening import context_of
from workbench.sources.layout import clean_name
from workbench.sources.origins import as_file as fetched
from workbench.sources.source import FrameSource
from workbench.tasks.catalog import task_of

Rows: TypeAlias = pd.DataFrame | str | os.PathLike[str]


class Findings(list[Finding]):
    """A list, gravest first. Of the checks that were `checked`, the `failed` could not run."""

    def __init__(self, findings: Sequence[Finding], inspection: Inspection) -> None:
        super().__init__(findings)
        self.checked, self.failed = inspection.checked, inspection.failed
        self._dismissed = len(inspection.findings) - len(findings)

    @property
    def _tally(self) -> str:
        return tally(self, len(self.checked), self._dismissed)

    def __repr__(self) -> str:
        return "\n".join(map(safe, [*self, self._tally]))

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # or IPython would print it as any list

    def _repr_html_(self) -> str:
        return notebook_html(self)


def notebook_html(findings: Findings, audit: object = None) -> str:

    template = TEMPLATES.get_template("notebook.html")
    return template.render(findings=findings, tally=findings._tally, audit=audit)


def as_source(rows: Rows, taker: str) -> pd.DataFrame | str | Path:
    if isinstance(rows, pd.DataFrame):
        return rows
    if not isinstance(rows, str | os.PathLike):
        raise WorkbenchError(f"{taker} takes a DataFrame or a path, not {type(rows).__name__}.")
    return address_of(rows)


def column_name(name: object, argument: str) -> str | None:
    """As the table spells it. Values in place of a name are a common slip."""
    if name is None:
        return None
    if not isinstance(name, str | int):
        raise WorkbenchError(
            f"`{argument}` takes the name of a column, not {type(name).__name__}. Put the values "
            "in the frame first, as with `frame.assign(name=values)`."
        )
    return clean_name(str(name))


def goal_changes(settings: Mapping[str, Any] | None, **columns: object) -> dict[str, Any]:
    named = {f"goal.{role}": column_name(name, role) for role, name in columns.items()}
    return {**named, **(settings or {})}


@contextmanager
def as_file(rows: Rows | None, argument: str) -> Iterator[Path | None]:
    """A second table's path. A frame has one only meanwhile."""
    source = None if rows is None else as_source(rows, f"`{argument}`")
    if not isinstance(source, pd.DataFrame):
        yield fetched(source).absolute() if source else None
        return
    with TemporaryDirectory() as folder:
        stored = FrameSource(source).stored(Project(Path(folder))).path
        yield stored.rename(stored.with_name(f"{argument}.parquet"))


def check(
    source: Rows,
    target: str | None = None,
    *,
    test: Rows | None = None,
    group: str | None = None,
    time: str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Findings:
    """What `workbench check` finds in a frame, a table, a recipe or a project.

    `test` is a second table, such as the rows to predict. `settings` changes dotted keys of the
    recipe, as in `{"goal.unavailable": ["duration"]}`.
    """

    changes = goal_changes(settings, target=target, group=group, time=time)
    with as_file(test, "test") as path:
        context = context_of(
            as_source(source, "check"), {"data.test": path and str(path)} | changes
        )
        inspection, recipe = task_of(context.recipe).check(context)
    return Findings(standing(inspection.findings, recipe), inspection)
