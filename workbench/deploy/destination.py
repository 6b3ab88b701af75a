"""The one way to write outside a project: never over an input, or a file of another kind."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from workbench.base.address import PARQUET, files_of, is_collection, is_pattern
from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import CSV_FILE, PARQUET_FILE, require_kind
from workbench.base.files import replacing, write_failure
from workbench.base.ownership import PARTS, project_holding
from workbench.base.project import Project, anchored
from workbench.base.recipe import Recipe, parse_recipe
from workbench.base.table_files import file_kind, is_hidden, is_project

NOT_CSV = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gz", ".zip")
# The files of a project that hold a recipe: cards and runs.
RECORDS = ("*/manifest.json", "model/*.card.json", "runs/*/manifest.json")
MADE_FROM = "made-from.json"  # beside a table that retraining put together: the files it read
STANDARD_INPUT = Path("/dev/stdin")  # which the shell may have redirected from a file


@dataclass(frozen=True)
class Destination:
    """A file that may be written. It is checked when it is named, and again before it is replaced.

    `inputs` are what this call reads, besides the tables of the `recipe` and of the `project`.
    """

    path: Path
    kind: str
    project: Project | None
    recipe: Recipe | None
    inputs: Sequence[Path] = ()

    def __post_init__(self) -> None:
        self.check()

    def check(self) -> None:
        try:
            if self.path.is_dir():
                raise WorkbenchError(f"{self.path} is a folder. Name a file to write.")
            for table in {*self.inputs, STANDARD_INPUT, *tables_read(self.project, self.recipe)}:
                _require_apart(self.path, table)
            check_outside_projects(self.path, self.project)
            if not self.is_stream:
                require_kind(self.path, self.kind)
        except OSError as error:
            raise write_failure(self.path, error) from error

    @property
    def is_stream(self) -> bool:
        """A pipe or a device must stay one, as must /dev/stdout when it leads to a file."""
        is_device = self.path.parent in (Path("/dev"), Path("/dev/fd"))
        return self.path.exists() and (is_device or not self.path.is_file())

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield the path to write to. A file appears whole or not at all."""
        if self.is_stream:
            yield self.path
            return
        with replacing(self.path) as scratch:
            yield scratch
            self.check()

    def write_text(self, content: str) -> None:
        with self.writing() as scratch:
            scratch.write_text(content, encoding="utf-8")


def predictions_file(out: Path, project: Project, recipe: Recipe, *inputs: Path) -> Destination:
    """CSV or Parquet, by its name."""
    kind = PARQUET_FILE if PARQUET.search(out.name) else CSV_FILE
    destination = Destination(out, kind, project, recipe, inputs)
    if out.suffix.lower() in NOT_CSV:
        raise WorkbenchError(
            f"Predictions are CSV or Parquet, so name such a file, not {out.name}."
        )
    return destination


def tables_read(project: Project | None, recipe: Recipe | None) -> set[Path]:
    """Those of this recipe, and those that any model or run of the project was made from."""
    recipes, tables = [recipe] if recipe else [], set[Path]()
    if project and project.exists:
        recipes += _recorded_recipes(project)
        tables |= _retrained_from(project)
    for each in recipes:
        named = [each.data.test, each.audit.train if each.audit else None]
        named += [path for rows in each.data.tables.values() for path in (rows.path, rows.database)]
        tables |= {Path(path) for path in named if path}
    return tables


def _recorded_recipes(project: Project) -> Iterator[Recipe]:
    """A damaged record names nothing."""
    with suppress(WorkbenchError):
        yield project.read_recipe()
    for path in (path for pattern in RECORDS for path in project.folder.glob(pattern)):
        with suppress(OSError, ValueError, KeyError, TypeError, WorkbenchError):
            yield anchored(parse_recipe(json.loads(path.read_bytes())["recipe"]), project.folder)


def _retrained_from(project: Project) -> set[Path]:
    files = set[Path]()
    for path in project.folder.glob(f"data/*/{MADE_FROM}"):
        with suppress(OSError, ValueError, TypeError):
            files |= {project.folder / name for name in json.loads(path.read_bytes())}
    return files


def _require_apart(out: Path, table: Path) -> None:
    if out.is_file() and any(out.samefile(file) for file in _files(table)):
        raise WorkbenchError(f"{out} is a source file, and is never overwritten. Use another name.")
    if would_join(_place_of(out), table.resolve()):
        raise WorkbenchError(f"{out} would become a part of the table {table}. Use another folder.")


def _files(table: Path) -> list[Path]:
    """Those that can be reached. An earlier run's table may have gone, or be unreadable now."""
    with suppress(OSError, WorkbenchError):
        files = files_of(table) if is_collection(table) else [table]
        return [file for file in files if file.is_file()]
    return []


def _place_of(out: Path) -> Path:
    """Where it is written: a link at the end of the path is replaced, and not followed."""
    return out.parent.resolve() / out.name


def would_join(file: Path, table: Path) -> bool:
    if is_pattern(table):
        return file.match(str(table))
    if not (file.is_relative_to(table) and file_kind(file) and is_collection(table)):
        return False
    on_the_way = [each for each in (file, *file.parents) if table in each.parents]
    return not any(is_hidden(each.name) or is_project(each) for each in on_the_way)


def check_outside_projects(out: Path, project: Project | None) -> None:
    own = project.folder.resolve() if project else None
    for place in (_place_of(out), out.resolve()):
        if own and any(place.is_relative_to(own / part) for part in PARTS):
            raise WorkbenchError(f"{out} belongs to the project's own files. Use another name.")
        if other := project_holding(place):
            raise WorkbenchError(f"{out} belongs to the project {other}. Use another name.")
