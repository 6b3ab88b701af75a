"""Cells as Arrow columns of plain types, which Parquet keeps and the reader takes back."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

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
    """A column that DuckDB gives."""
    if pa.types.is_interval(column.type):
        return pa.array(map(_duration, column.to_pylist()), pa.duration("us"))
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        return _with_infinities(column)
    return column if _is_plain(column.type) else _as_text(column.to_pylist())


def _duration(interval: Any) -> timedelta | None:
    """A month is 30 days and a year 365, as PostgreSQL's driver has them."""
    if interval is None:
        return None
    years = int(interval.months / 12)
    days = 365 * years + 30 * (interval.months - 12 * years) + interval.days
    return timedelta(days, microseconds=interval.nanoseconds // 1000)


def _with_infinities(moments: pa.Array) -> pa.Array:
    """DuckDB writes `infinity` as the largest count that there is. A column with one is text."""
    bits = moments.type.bit_width
    counts = moments.view(pa.int32() if bits == 32 else pa.int64())
    endless = pc.equal(pc.abs(counts), 2 ** (bits - 1) - 1)
    if not pc.any(endless).as_py():
        return moments
    finite = _as_text(pc.if_else(endless, None, moments).to_pylist())
    return pc.if_else(endless, pc.if_else(pc.less(counts, 0), "-infinity", "infinity"), finite)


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
