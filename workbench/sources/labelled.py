"""Stata, SPSS and SAS files, whose numbers may be codes with labels."""

import datetime as dt
import io
from collections.abc import Iterator
from typing import Any, Self

import pandas as pd

from workbench.base.errors import WorkbenchError, listed
from workbench.sources import layout
from workbench.sources.cells import Reading
from workbench.sources.containers import check_width, unpacked
from workbench.sources.formats import cell_text

PROGRAMS = {"dta": "Stata", "sav": "SPSS", "por": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}


class LabelledCode(float):
    """A number and its label. A model takes whichever its training file had."""

    label: str

    @classmethod
    def of(cls, number: float, label: str) -> Self:
        code = cls(number)
        code.label = label
        return code

    def __str__(self) -> str:
        return self.label


def load_labelled(
    data: bytes, kind: str, encoding: str | None = None
) -> tuple[pd.DataFrame, dict[str, dict[Any, str]]]:
    """The values, and for each column that has them, the labels of its codes."""
    import pyreadstat

    read, given = getattr(pyreadstat, f"read_{kind}"), {"encoding": encoding} if encoding else {}
    frame, about = read(io.BytesIO(data), dates_as_pandas_datetime=True, **given)
    for name, cells in frame.items():
        if about.readstat_variable_types.get(name) == "float":  # or 21.3 would be 21.299999
            frame[name] = cells.to_numpy("float32").astype(str).astype(float)
        elif cells.dtype == object and any(isinstance(cell, dt.time) for cell in cells):
            # A time of day would start again after 24 hours.
            raw = read(io.BytesIO(data), usecols=[name], disable_datetime_conversion=True, **given)
            frame[name] = pd.to_timedelta(raw[0][name], unit="s")
        elif cells.dtype == object:
            frame[name] = cells.infer_objects()
    return frame, about.variable_value_labels


def labelled_cells(reading: Reading, kind: str) -> Iterator[pd.DataFrame]:
    from pyreadstat import PyreadstatError, ReadstatError

    path, encoding = reading.path, None if kind == "por" else reading.options.encoding
    try:
        frame, labels = load_labelled(unpacked(path), kind, encoding)
    except (PyreadstatError, ReadstatError, OverflowError) as error:
        raise WorkbenchError(
            f"Cannot read {path.name} as a {PROGRAMS[kind]} file: {str(error).rstrip('.')}."
        ) from error
    check_width(path, frame.shape[1])
    named, partly = [], []
    for name, known in labels.items():
        cells = frame[name]
        if reading.batch_rows and cells.dtype.kind in "iuf":
            codes = [LabelledCode.of(n, known[n]) if n in known else n for n in cells.tolist()]
            frame[name] = pd.Series(codes, dtype=object)
        elif cells.dtype == "str" or cells.dropna().isin(list(known)).all():
            frame[name] = with_labels(cells, known).astype("category")
            named.append(name)
        elif found := [code for code in known if (cells == code).any()]:
            partly.append((name, [f"{cell_text(code)} = {known[code]}" for code in found]))
    if named:
        reading.notes.append(f"Read the labels of the codes in {listed(named)}.")
    reading.notes += [
        f"`{name}` stays a number, since only some of its values have labels: "
        f"{listed(codes, most=3)}. A code for no answer counts as a value until it is set missing."
        for name, codes in partly
    ]
    names, reading.unnamed = layout.column_names(list(frame), frame.shape[1], reading.notes)
    yield frame.set_axis(names, axis=1)


def with_labels(cells: pd.Series, labels: dict[Any, str]) -> pd.Series:
    return pd.Series([labels.get(cell) or cell_text(cell) for cell in cells.tolist()], dtype="str")
