"""How a script gets from a path to the cells under their names, for each kind of file."""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.base.address import files_of, is_collection
from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Data
from workbench.deploy.card import Card
from workbench.estimators.codegen import Code, Script
from workbench.export.script import cells
from workbench.sources import containers
from workbench.sources.separator import has_escapes
from workbench.sources.sheet_display import mark_percentages, mend_durations
from workbench.sources.weka import is_arff

SEARCHED_FOR_ESCAPES = 2**22  # characters
PACKED = {".gz", ".bz2", ".xz", ".zst"}  # pandas unpacks these
BY_SUFFIX = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".por": "por", ".xpt": "xport"}
BY_SUFFIX |= {".sas7bdat": "sas7bdat", ".arff": "arff"}


@dataclass(frozen=True)
class Call:
    """A function with its settings, to try here or to write in a script."""

    function: Callable[..., Any]
    settings: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def of(cls, function: Callable[..., Any], **settings: Any) -> "Call":
        return cls(function, tuple(settings.items()))

    def __call__(self, argument: Any) -> Any:
        return self.function(argument, **dict(self.settings))

    def source(self, script: Script, argument: str) -> Code:
        return script.call(self.function, Code(argument), **dict(self.settings))


def text_layout(data: Data) -> dict[str, Any]:
    """What `pd.read_csv` must be told."""
    layout = {"sep": r"\s+" if data.sep == " " else data.sep, "encoding": data.encoding}
    usual = (None, ",", "ascii", "utf-8", "utf-8-sig")
    return {key: value for key, value in layout.items() if value not in usual}


def reads_delta(data: Data) -> bool:
    """Whether one of its tables is a Delta table, lies inside one, or holds one."""
    paths = [Path(rows.path) for rows in data.tables.values()]
    for path in list(paths):
        with suppress(OSError, WorkbenchError):  # the table may be gone
            paths += files_of(path) if is_collection(path) else []
    folders = {folder for path in paths for folder in (path, *path.parents)}
    return any((folder / "_delta_log").is_dir() for folder in folders)


def careful_calls(data: Data, card: Card, at_hand: bool) -> list[Call]:
    """For any layout that Workbench reads. Unless the file is `at_hand`, its name must tell."""
    path = Path(data.path)
    if is_collection(path):
        return [Call.of(cells.read_files, **text_layout(data))]
    if at_hand:
        is_archive = zipfile.is_zipfile(path) and bool(containers.archive_notes(path))
    else:
        is_archive = path.suffix.lower() == ".zip"
    calls = [Call(cells.unzipped)] if is_archive else []
    calls.append(_opening(data, card, at_hand, is_archive))
    if data.header_row == 0:
        calls.append(Call.of(cells.under_header, has_header=False))
    elif (data.header_rows or 1) > 1:
        calls += [Call.of(cells.joined_header, rows=data.header_rows), Call(cells.under_header)]
    else:
        calls.append(Call(cells.under_header))
    return [*calls, Call(cells.without_footer)] if data.footer_rows else calls


def _opening(data: Data, card: Card, at_hand: bool, is_archive: bool) -> Call:
    path, encoding = Path(data.path), text_layout(data).get("encoding", "utf-8")
    above: dict[str, Any] = {"skiprows": row - 1} if (row := data.header_row or 0) > 1 else {}
    if data.sep:
        escaped = _has_escapes(path, encoding, data.sep) if at_hand else path.suffix not in PACKED
        if escaped or is_archive:
            return Call.of(cells.read_escaped, sep=data.sep, encoding=encoding, **above)
        return Call.of(cells.read_text, **text_layout(data), **above)
    if data.sheet:
        if (height := 0 if data.header_row == 0 else data.header_rows or 1) != 1:
            above["header_rows"] = height
        if any(format.clock for format in card.formats.values()):
            above["durations"] = mend_durations
        if not data.stored_units:
            above["percentages"] = mark_percentages
        return Call.of(cells.read_workbook, sheet_name=data.sheet, **above)
    kind = BY_SUFFIX.get(path.suffix.lower(), "text" if data.encoding else "parquet")
    if at_hand:
        kind = containers.container(path)
        kind = "arff" if kind == "text" and is_arff(path, encoding) else kind
    if kind in ("text", "arff"):
        return Call.of(cells.read_arff if kind == "arff" else cells.read_json, encoding=encoding)
    if kind == "parquet":
        return Call(cells.read_parquet)
    labelled = tuple(name for name, format in card.formats.items() if not format.holds_numbers)
    return Call.of(cells.read_labelled, kind=kind, labelled=labelled)


def _has_escapes(path: Path, encoding: str, sep: str) -> bool:
    with containers.open_text(path, encoding) as text:
        return bool(has_escapes(text.read(SEARCHED_FOR_ESCAPES), sep))
