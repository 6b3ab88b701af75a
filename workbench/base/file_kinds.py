"""What kind of file is at a path, so that none is replaced by one of another kind."""

import csv
import re
from pathlib import Path

from workbench.base.errors import WorkbenchError

CSV_FILE = "a CSV table"
PARQUET_FILE = "a Parquet table"
EXCEL_FILE = "an Excel workbook"
HTML_FILE = "an HTML page"
PYTHON_FILE = "a Python script"
ONNX_FILE = "an ONNX graph"

SIGNATURES = {
    "a database": rb"SQLite format 3\0|.{8}DUCK.{0,15}\0",
    PARQUET_FILE: rb"PAR1[\0-\x1f]",
    ONNX_FILE: rb"\x08[\x01-\x7f]\x12",  # the fields `ir_version` and `producer_name`
    "an archive or a workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0|\x1f\x8b",
    "a binary file": rb"[^\n]*\0",
    HTML_FILE: rb"\s*<(?i:!doctype html|html)",
    PYTHON_FILE: rb"# /// script\n",
}
TEXT_SUFFIXES = {".csv": CSV_FILE, ".tsv": CSV_FILE, ".py": PYTHON_FILE, ".html": HTML_FILE}
SNIFFED_BYTES = 2**17  # the longest cell that `csv` takes
SNIFFED_ROWS = 20


def require_kind(path: Path, kind: str) -> None:
    """Refuse a file that holds something else. An empty one has nothing to lose."""
    if path.is_file() and path.stat().st_size and (found := kind_of(path)) != kind:
        raise WorkbenchError(
            f"{path} is {found}, and is never overwritten with {kind}. Use another name."
        )


def kind_of(path: Path) -> str:
    """By its first bytes. Only plain text goes by its name."""
    with path.open("rb") as file:
        start = file.read(SNIFFED_BYTES)
    if start.startswith(b"PK\x03\x04") and path.suffix.lower() == ".xlsx":
        return EXCEL_FILE
    for kind, signature in SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    if named := TEXT_SUFFIXES.get(path.suffix.lower()):
        return named
    return CSV_FILE if _has_columns(start) else "a text file"


def _has_columns(start: bytes) -> bool:
    if start.startswith((b"{", b"[")):  # JSON, whose commas may line up too
        return False
    rows = list(csv.reader(line.decode(errors="replace") for line in start.splitlines()))
    if len(start) == SNIFFED_BYTES and len(rows) > 1:
        rows.pop()  # it was cut short
    widths = {len(row) for row in rows[:SNIFFED_ROWS]}
    return len(widths) == 1 and min(widths) > 1
