"""A folder or a pattern of files as one table. `year=2024/` in a file's path is a column."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from workbench.base.address import files_of, root_of
from workbench.base.errors import WorkbenchError, listed
from workbench.base.table_files import PAPERWORK, entries_under, file_kind, is_part
from workbench.base.text import count
from workbench.sources.cells import Reading
from workbench.sources.formats import folded

NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MOST_FILES = 200_000
MOST_NOTED_FILES = 3
SHARED_COLUMNS = 0.5  # a file with no more than this share in common is another table

Reader = Callable[[Reading], Iterator[pd.DataFrame]]


def table_files(path: Path) -> list[Path]:
    files = [file for file in files_of(path) if file.stat().st_size]
    if not files:
        raise WorkbenchError(f"Every file of {path} is empty, or has been deleted from it.")
    if len(files) > MOST_FILES:
        raise WorkbenchError(f"{path} has {len(files):,} files; Workbench reads {MOST_FILES:,}.")
    kinds = {file_kind(file) or "CSV": file for file in reversed(files)}
    if len(kinds) > 1:
        first, other = sorted(kinds.values(), key=files.index)[:2]
        raise WorkbenchError(
            f"{path.name} holds both {first.name} and {other.name}. Name the files of one kind "
            f"with a pattern, such as '{root_of(path) / '**' / f'*{first.suffix}'}'."
        )
    return files


def partitions_of(file: Path, root: Path) -> dict[str, str | None]:
    pairs = (part.split("=", 1) for part in file.relative_to(root).parts[:-1] if "=" in part)
    return {unquote(key): None if value == NO_PARTITION else unquote(value) for key, value in pairs}


def with_partitions(frame: pd.DataFrame, partitions: dict[str, str | None]) -> pd.DataFrame:
    """A column that the file has too stays as the file has it."""
    own = set(map(folded, frame))
    added = {key: value for key, value in partitions.items() if folded(key) not in own}
    return frame.assign(**{key: pd.Series(v, frame.index, "str") for key, v in added.items()})


def folder_cells(reading: Reading, read: Reader) -> Iterator[pd.DataFrame]:
    """Each file is read on its own terms, and its columns are matched by name."""
    root, files = root_of(reading.path), table_files(reading.path)
    names = column_union(reading, files, read)
    decided: list[dict[str, Any]] = []
    noted: dict[str, list[str]] = {}

    def frames() -> Iterator[pd.DataFrame]:
        for file in files:
            own = replace(reading, path=file, decided={}, notes=[], unnamed=set())
            for frame in read(own):
                yield aligned(with_partitions(frame, partitions_of(file, root)), names)
            decided.append(own.decided)
            reading.unnamed |= own.unnamed
            for note in own.notes:
                noted.setdefault(note, []).append(str(file.relative_to(root)))

    yield from frames() if reading.batch_rows else [joined([*filter(len, frames())], names)]
    reading.decided |= {k: v for k, v in decided[0].items() if all(d.get(k) == v for d in decided)}
    reading.notes[:0] = folder_notes(reading.path, files)
    for note, where in list(noted.items())[: 3 * MOST_NOTED_FILES]:
        everywhere = len(where) == len(files)
        reading.notes.append(
            note if everywhere else f"In {listed(where, MOST_NOTED_FILES)}: {note}"
        )


def folder_notes(path: Path, files: list[Path]) -> list[str]:
    if files == [path]:
        return []
    keys = dict.fromkeys(key for file in files for key in partitions_of(file, root_of(path)))
    named = f" The folders' names give {listed(keys)}." if keys else ""
    notes = [f"Read {count(len(files), 'file')} as one table.{named}"]
    others = [each for each in entries_under(path) if not is_part(each)] if path.is_dir() else []
    if left := [each.relative_to(path) for each in others if not PAPERWORK.search(each.name)]:
        notes.append(
            f"Left out {listed(sorted(left))}. A pattern such as '{path / '*'}' takes any file."
        )
    return notes


def column_union(reading: Reading, files: list[Path], read: Reader) -> list[str]:
    """Every file's columns, as the first to have each spells it."""
    root, names = root_of(reading.path), dict[str, str]()
    present: dict[Path, set[str]] = {}
    for file in files:
        own = Reading(file, reading.options, reading.expected, batch_rows=1)
        first = with_partitions(next(read(own), pd.DataFrame()), partitions_of(file, root))
        keys = present[file] = set(map(folded, first))
        shared, either = keys & present[files[0]], keys | present[files[0]]
        if names and len(shared) <= SHARED_COLUMNS * len(either):
            raise WorkbenchError(
                f"{file.relative_to(root)} has other columns than {files[0].relative_to(root)}, so "
                "they are not one table. Name the files that belong together with a pattern."
            )
        # Letter case counts only where one file has a name in two cases.
        key_of = folded if len(keys) == len(first.columns) else str
        names |= {key_of(name): name for name in first if key_of(name) not in names}
    for key, name in names.items():
        if lacking := [str(f.relative_to(root)) for f in files if folded(key) not in present[f]]:
            reading.notes.append(f"`{name}` is empty in {listed(lacking, 2)}, which lack it.")
    return list(names.values())


def aligned(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    if list(frame) == names:
        return frame
    spelt = {folded(name): name for name in names} | {name: name for name in names}
    frame = frame.rename(columns=lambda name: spelt.get(name) or spelt.get(folded(name), name))
    absent = {name: pd.Series(None, frame.index, "str") for name in names if name not in frame}
    return frame.assign(**absent)[names]


def joined(frames: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """A part in which a column is empty has no say in its type. `frames` is emptied."""
    if not frames:
        return pd.DataFrame(dict.fromkeys(names, pd.Series(dtype="str")))
    # Each part is let go once it is joined. A frame's own `pop` would visit every other column.
    columns, waiting = {}, [dict(frame.items()) for frame in frames]
    frames.clear()
    for name in names:
        parts = [each.pop(name) for each in waiting]
        if len({part.dtype for part in parts}) > 1:
            like = next((part for part in parts if part.notna().any()), parts[0]).iloc[:0]
            parts = [p if p.notna().any() else like.reindex(p.index) for p in parts]
        columns[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(columns, copy=False)
