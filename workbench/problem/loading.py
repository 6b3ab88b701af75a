"""From a recipe to its table: all of it if that fits in memory, and else a sample."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base import memory
from workbench.base.columns import level_text
from workbench.base.errors import ReadOnlyError, WorkbenchError, require_columns
from workbench.base.project import Project
from workbench.base.read_options import LAYOUT_ORDER, ReadOptions
from workbench.base.recipe import Recipe, digest
from workbench.base.text import byte_size
from workbench.problem.derived_target import derived_values, deriving_steps, with_target
from workbench.problem.goal import WORKING_COPIES, suggest_task
from workbench.problem.shaping import with_shaping
from workbench.saved.spot_digests import as_recorded
from workbench.sources.batches import apply_formats, read_batches
from workbench.sources.containers import MOST_BYTES
from workbench.sources.log.entities import with_entities
from workbench.sources.naming import spelt
from workbench.sources.read import read_table
from workbench.sources.related import with_related
from workbench.sources.sampling import Drawn, Progress, Strata, draw, first_look
from workbench.sources.scan import Scan
from workbench.sources.table import Table

READING_COPIES = 2.5  # of a table, at the peak of reading it
SAMPLE_COPIES = 25  # the room for rows, over a sample's size: the checks and the race share it
FEWEST_SAMPLED, MOST_SAMPLED = 10_000, 500_000  # rows
LEAST_MARGIN = 1.03  # since a size is only estimated until the rows are read
KEPT_SAMPLES = 4


def reading_of(recipe: Recipe) -> ReadOptions:
    return ReadOptions(**{name: getattr(recipe.data, name) for name in ReadOptions.model_fields})


def file_reading(recipe: Recipe, header: Sequence[str] = ()) -> ReadOptions:
    """Without the kinds of columns that only a query makes."""
    reading = reading_of(recipe)
    if not (recipe.data.queries and reading.kinds):
        return reading
    header = header or list(next(read_batches(Path(recipe.data.path), reading, rows=1), ()))
    kinds = {name: kind for name, kind in reading.kinds.items() if spelt(name, header) in header}
    return reading.model_copy(update={"kinds": kinds})


def sample_key(recipe: Recipe) -> str:
    """Names all in a recipe, besides how the table is read, that decides its sample."""
    goal, validation = recipe.goal, recipe.validation
    roles = [goal.target, goal.task, goal.is_amount, goal.group, validation.block, validation.seed]
    return digest([*roles, [step.plain() for step in deriving_steps(recipe)]])


def scan_of(table: Table) -> Scan:
    """The whole that a table is a sample of."""
    return Scan(table.path, table.options)


def load_table(
    recipe: Recipe,
    project: Project | None = None,
    announce: Callable[[str], None] = lambda message: None,
    progress: Progress = lambda share: None,
    at_once: bool = False,
) -> Table:
    """A `project` keeps a sample, and the columns from related tables, for the next time. With
    `at_once`, a first look stands in for a sample that is still to be drawn, and those columns
    are absent if they are still to be made.
    """
    table = with_shaping(file_table(recipe, project, announce, progress, at_once), recipe, project)
    table = with_entities(table, recipe, project, progress)
    table = with_target(with_related(table, recipe, project, progress, at_once), recipe)
    if memory.asked_limit():
        _require_room(table.path, len(table.frame), table.frame.memory_usage().sum())
    memory.release()
    return table


def _require_room(path: Path, rows: int, size: float) -> None:
    """Refuse a limit that was asked for, if it leaves no room to work on rows of this size."""
    need = memory.fixed_cost() + memory.least_room(rows, size)
    if (limit := memory.asked_limit()) and need > limit:
        least = math.ceil(LEAST_MARGIN * need / 10**7) * 10
        raise WorkbenchError(
            f"{path.name} needs more memory than {byte_size(limit)}. The least that would do is "
            f"--memory {least}MB."
        )


def file_table(
    recipe: Recipe,
    project: Project | None = None,
    announce: Callable[[str], None] = lambda message: None,
    progress: Progress = lambda share: None,
    at_once: bool = False,
) -> Table:
    """The file's own rows, or a sample of them."""
    scan = Scan(Path(recipe.data.path), file_reading(recipe))
    if recipe.goal.entity and not recipe.data.queries:
        _require_whole_log(scan)
        return read_table(scan.path, scan.options)
    rows = _sample_rows(scan)
    if scan.kind and memory.asked_limit():
        every, size = scan.size
        held = min(rows or every, every)
        _require_room(scan.path, held, size * held / max(every, 1))
    if not rows:
        return read_table(scan.path, scan.options)
    scan = Scan(scan.path, scan.options.model_copy(update={"sample": rows}))
    if recipe.data.queries:  # they read every row, so no sample is drawn
        return first_look(scan)
    fingerprint = scan.fingerprint(at_once)
    if fingerprint and project:
        fingerprint = as_recorded(fingerprint, scan, project)
    name = digest([fingerprint, rows, sample_key(recipe)])
    if (drawn := _kept_sample(project, name, scan)) and _has_its_layout(drawn, scan.options):
        return drawn.table(fingerprint)
    look = with_target(first_look(scan), recipe)
    if at_once:
        return look
    announce(plan_for(scan))
    drawn = draw(scan, rows, _strata(look, recipe), progress)
    if project:
        _keep(project, name, drawn)
    return drawn.table(fingerprint)


def _require_whole_log(scan: Scan) -> None:
    """In a sample of its events, each entity would lack most of its past."""
    if scan.options.sample:
        raise WorkbenchError("A log is read whole, so leave out --sample (`data.sample`).")
    if scan.kind and (need := READING_COPIES * scan.size[1]) > memory.room():
        raise WorkbenchError(
            f"A log is read whole, and {scan.path.name} would need about {byte_size(need)}. "
            "Select its entity, time and amount with --query, or allow more with --memory."
        )


def _sample_rows(scan: Scan) -> int | None:
    """None if all the rows fit. A recipe that has been read before stays as it is while it can."""
    if scan.options.sample and not scan.kind:
        raise WorkbenchError(f"{scan.path.name} can only be read whole. Save it as CSV or Parquet.")
    if not scan.kind or scan.options.sample is not None:
        return scan.options.sample
    rows, size = scan.size
    affordable = memory.room() * rows / (SAMPLE_COPIES * max(size, 1))
    affordable = int(float(f"{np.clip(affordable, FEWEST_SAMPLED, MOST_SAMPLED):.2g}"))
    is_new = scan.options.missing is None
    copies = WORKING_COPIES if is_new or memory.asked_limit() else READING_COPIES
    need = max(copies * size, memory.least_room(rows, size) if memory.asked_limit() else 0)
    fits = need <= memory.room() and size <= MOST_BYTES
    return None if fits or rows <= affordable else affordable


def plan_for(scan: Scan) -> str:
    (rows, size), limit = scan.size, memory.memory_limit()
    need = memory.fixed_cost() + max(WORKING_COPIES * size, memory.least_room(rows, size))
    counted = f"{rows:,}" if scan.kind == "parquet" else f"about {float(f'{rows:.2g}'):,.0f}"
    return (
        f"{scan.path.name} has {counted} rows. Held whole they would need about {byte_size(need)}, "
        f"and Workbench may use {byte_size(limit)}. So it works on a sample of about "
        f"{scan.options.sample:,}, and streams the rest."
    )


def _has_its_layout(drawn: Drawn, options: ReadOptions) -> bool:
    """These options decide which cells a sample holds; the others only type them."""
    given = options.model_dump(include={*LAYOUT_ORDER, "footer_rows"}, exclude_none=True)
    return all(drawn.reading.decided.get(key, value) == value for key, value in given.items())


def _strata(look: Table, recipe: Recipe) -> Strata:
    goal, block, steps = recipe.goal, recipe.validation.block, deriving_steps(recipe)
    require_columns(filter(None, (goal.target, goal.group)), look.frame, look.path.name)
    formats = look.as_read.formats
    strata = Strata(sample_key(recipe), recipe.validation.seed)

    def typed(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        return apply_formats(cells, {name: formats[name] for name in names})[0]

    if (
        goal.target
        and (goal.task or suggest_task(look, goal.target, goal.is_amount)[0]).has_classes
    ):
        target, named = goal.target, {name for step in steps for name in step.build().named()}
        inputs = [name for name in formats if name in named] if look.derived else [target]

        def labels(cells: pd.DataFrame) -> pd.Series:
            frame = typed(cells, inputs)
            values = derived_values(frame, steps, target) if look.derived else frame[target]
            return values.astype("category").cat.rename_categories(level_text)

        strata = replace(strata, columns=inputs, labels=labels)
    if group := goal.group:
        columns = list(dict.fromkeys([*strata.columns, group]))
        strata = replace(strata, columns=columns, group_name=f"`{group}`")
        return replace(strata, groups=lambda cells: typed(cells, [group])[group])
    if block:
        strata = replace(strata, group_name=f"{block:,} neighbouring rows")
        return replace(strata, groups=lambda cells: cells.index.to_series() // block)
    return strata


def _kept_sample(project: Project | None, name: str, scan: Scan) -> Drawn | None:
    for folder in {project.folder, project.working_folder} if project else ():
        with suppress(OSError, ValueError, KeyError, TypeError):  # absent or damaged: drawn again
            return Drawn.load(folder / "data" / "samples" / f"{name}.parquet", scan)
    return None


def _keep(project: Project, name: str, drawn: Drawn) -> None:
    """The oldest make way, since each can be drawn again."""
    path = project.working_folder / "data" / "samples" / f"{name}.parquet"
    with suppress(ReadOnlyError):
        with project.replacing(path, durable=False) as scratch:
            drawn.save(scratch)
        project.keep_newest(path.parent, KEPT_SAMPLES)
