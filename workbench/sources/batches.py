"""Reading a new file with the formats that a model was trained with."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.read_options import ReadOptions
from workbench.base.text import count
from workbench.sources.cells import Reading
from workbench.sources.formats import ColumnFormat, are_whole, folded, parse_column, with_date_order
from workbench.sources.infer import plain_numbers
from workbench.sources.layout import GENERATED_NAME
from workbench.sources.read import file_cells
from workbench.sources.times import columns_of, with_joined_times
from workbench.sources.type_sniffing import COMMA_PROOF, POINT_PROOF

WORTH_ARROW = 200  # rows; for fewer, setting up the fast path costs more than it saves


def read_batches(
    path: Path,
    options: ReadOptions,
    expected: Sequence[str] = (),
    rows: int = 50_000,
    notes: list[str] | None = None,
) -> Iterator[pd.DataFrame]:
    """A file's cells, verbatim, up to `rows` rows at a time and indexed by data row from 0.

    `expected` names help to find the header. A header with no rows gives one empty batch.
    `notes` receives what was skipped, and is complete after the last batch.
    """
    reading = Reading(Path(path), options, expected, rows, notes=[] if notes is None else notes)
    done = 0
    for frame in file_cells(reading):
        frame.columns = pd.Index(matched_names(list(frame.columns), expected))
        frame.index = pd.RangeIndex(done, done + len(frame))
        if not (len(frame) or done):
            yield frame
        for start in range(0, len(frame), rows):
            yield frame.iloc[start : start + rows]
        done += len(frame)


def matched_names(names: list[str], expected: Sequence[str]) -> list[str]:
    """The names, spelt as the model knows them where only their letter case differs."""
    if len(names) == len(expected) and all(map(GENERATED_NAME.fullmatch, [*names, *expected])):
        return sorted(expected, key=lambda name: int(name.removeprefix("column_")))
    present, known = set(names), set(expected)
    absent = {folded(name): name for name in expected if name not in present}
    return [name if name in known else absent.pop(folded(name), name) for name in names]


def formats_for(
    formats: Mapping[str, ColumnFormat], columns: Collection[str]
) -> dict[str, ColumnFormat]:
    """Those that a file with these columns can fill."""
    return {n: f for n, f in formats.items() if all(each in columns for each in columns_of(n, f))}


def apply_formats(
    cells: pd.DataFrame, formats: Mapping[str, ColumnFormat]
) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The typed columns of `formats`, and for each a mask of the cells not to be trusted.

    The values are those of `parse_column`, after `with_date_order`. The mask marks the cells that
    failed, and also, when some cells show that the column has another date order or decimal mark
    than the training file had, those that could be read both ways.
    """
    own = {name: format for name, format in formats.items() if not format.parts}
    require_columns(own, cells.columns, "the file")
    values, masks = {}, {}
    for name, format in own.items():
        column = cells[name]
        if format.holds_numbers and len(column) >= WORTH_ARROW:
            column = plain_numbers(column, format)
        values[name], masks[name] = parse_column(column, format)
        if format.kind == "datetime" and format.dayfirst is None and masks[name].any():
            values[name], masks[name] = parse_column(column, with_date_order(column, format))
        other = _rival(column, format, masks[name]) or _rival_of_whole(values[name], format)
        if other:
            masks[name] |= values[name].notna() & _differs(values[name], cells[name], other)
    typed = with_joined_times(pd.DataFrame(values, index=cells.index, copy=False), formats)
    for name in typed.columns.difference(list(own)):
        masks[name] = typed[name].isna() & typed[list(formats[name].parts)].notna().all(axis=1)
    return typed, masks


def _rival(cells: pd.Series, format: ColumnFormat, failed: pd.Series) -> ColumnFormat | None:
    """The opposite convention, if some cell can only have been written in it."""
    if format.kind == "datetime" and format.dayfirst is not None and failed.any():
        other = replace(format, dayfirst=not format.dayfirst)
        return other if parse_column(cells[failed], other)[0].notna().any() else None
    if format.holds_numbers and cells.dtype == "str":
        proof, mark = (COMMA_PROOF, ",") if format.decimal == "." else (POINT_PROOF, ".")
        if cells[~failed].str.contains(proof).any():
            return replace(format, decimal=mark, grouped=True)
    return None


def _rival_of_whole(values: pd.Series, format: ColumnFormat) -> ColumnFormat | None:
    """Where training had only whole numbers, 1.200 is more likely twelve hundred."""
    if not format.whole or values.dtype.kind != "f" or are_whole(values.dropna().to_numpy()):
        return None
    return replace(format, decimal="," if format.decimal == "." else ".", grouped=True)


def _differs(values: pd.Series, cells: pd.Series, other: ColumnFormat) -> pd.Series:
    rival = parse_column(cells, other)[0]
    return rival.notna() & (rival != values)


def unreadable_notes(
    cells: pd.DataFrame, masks: Mapping[str, pd.Series], where: str, most: float
) -> Iterator[str]:
    """A note for each column with cells in `masks`. More than the share `most` is refused."""
    for name, failed in masks.items():
        if failed.any():
            said = (
                f"In {count(int(failed.sum()), 'row')} of {where}, `{name}` is not written as in "
                f"training, such as `{cells[name][failed].iloc[0]}`."
            )
            if failed.mean() > most:
                raise WorkbenchError(said)
            yield said
