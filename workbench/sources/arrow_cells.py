"""Cells as Arrow columns of plain types, which Parquet keeps and the reader takes back."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from workbench.sources.formats import cell_text


def arrow_column(cells: Any) -> pa.Array:
    """What Arrow has no plain type for, such as a mix of numbers and words, is kept as text."""
    try:
        column = pa.array(cells)
        if _is_plain(column.type):
            return column
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    return _as_text(cells)


def plain_column(column: pa.Array) -> pa.Array:
    return column if _is_plain(column.type) else _as_text(column.to_pylist())


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    """For a column whose batches differ, as SQLite's may: the widest number, or else text."""
    schemas = [pa.schema([("cells", kind)]) for kind in set(kinds)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def as_type(column: pa.ChunkedArray, kind: pa.DataType) -> Any:
    if column.type == kind:
        return column
    return _as_text(column.to_pylist()) if kind == pa.string() else column.cast(kind, safe=False)


def _is_plain(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    # Arrow would take words beside bytes for bytes too.
    is_odd = (
        isinstance(kind, pa.BaseExtensionType) or pa.types.is_interval(kind) or kind == pa.binary()
    )
    return not (pa.types.is_nested(kind) or is_odd)


def _as_text(cells: Iterable[Any]) -> pa.Array:
    return pa.array([cell_text(cell) for cell in cells], pa.string())
