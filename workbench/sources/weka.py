"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.sources import layout
from workbench.sources.cells import Reading
from workbench.sources.containers import LONGEST_LINE, check_width, open_text

# liac-arff knows no dates and would round long ids, so it is told that these are text.
NOT_NOMINAL = re.compile(
    r"""^(@attribute (?:"[^"]*"|'(?:\\.|[^'])*'|\S+))\s+(?:numeric|real|integer|string|date)\b.*""",
    re.I,
)


def is_arff(path: Path, encoding: str) -> bool:
    with open_text(path, encoding) as text:
        while line := text.readline(LONGEST_LINE):
            if (line := line.lstrip("\ufeff").strip()) and not line.startswith("%"):
                return bool(re.match(r"@relation\s", line, re.I))
    return False


def load_arff(lines: Iterable[str]) -> dict[str, Any]:
    """The `attributes` and the `data`, with each cell as text."""
    import arff

    spaced = (re.sub(r"^(@\w+)\s+", r"\1 ", line.lstrip("\ufeff").strip()) for line in lines)
    return arff.load(NOT_NOMINAL.sub(r"\1 string", line) for line in spaced)


def arff_cells(reading: Reading, encoding: str) -> Iterator[pd.DataFrame]:
    from arff import ArffException

    path = reading.path
    try:
        with open_text(path, encoding) as text:
            found = load_arff(text)
    except UnicodeError:
        raise
    except (ArffException, ValueError) as error:
        raise WorkbenchError(f"Cannot read {path.name} as ARFF: {_cause(error)}") from error
    written, kinds = zip(*found["attributes"], strict=True)
    check_width(path, len(written))
    names, reading.unnamed = layout.column_names(written, len(written), reading.notes)
    cells = pd.DataFrame(found["data"], columns=names, dtype="str")
    nominal = [name for name, kind in zip(names, kinds, strict=True) if isinstance(kind, list)]
    yield cells.astype(dict.fromkeys(nominal, "category"))


def _cause(error: Exception) -> str:
    try:
        return str(error)
    except (TypeError, ValueError):  # liac-arff trips over a % in the line that it quotes
        return f"line {getattr(error, 'line', 0):,} does not fit the attributes."
