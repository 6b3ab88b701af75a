"""How to read a file: everything that the reader decides and the user may override."""

from typing import Literal

from pydantic import Field

from workbench.base.values import Setting

Kind = Literal["numeric", "categorical", "boolean", "datetime", "text", "id", "empty"]


class ReadOptions(Setting):
    """An option left at None is worked out from the file."""

    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    header_row: int | None = Field(None, ge=0)  # the header's line, from 1; 0 for no header
    # How many rows the header has. Unset, it is left out of a recipe's fingerprint.
    header_rows: int | None = Field(None, ge=1, exclude_if=lambda rows: rows is None)
    footer_rows: int | None = Field(None, ge=0)
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    # Whose clock the times are read on, such as Europe/Berlin. Unset, as their offsets suggest.
    zone: str | None = Field(None, exclude_if=lambda zone: not zone)
    missing: tuple[str, ...] | None = None
    kinds: dict[str, Kind] = {}
    # The rows to hold in memory, with the rest streamed; 0 for all. Unset, as many as fit.
    sample: int | None = Field(None, ge=0, exclude_if=lambda rows: rows is None)
    # Numbers as the file stores them: a sheet's 30% as 0.3, and a Parquet duration in seconds.
    stored_units: bool = Field(False, exclude_if=lambda stored: not stored)


# Each of these decides what the cells are, and so unsettles everything after it.
LAYOUT_ORDER = ("sheet", "encoding", "sep", "header_row", "header_rows")


def overriding(key: str, value: object) -> dict[str, object]:
    """The options to change for one override: those that followed from it are worked out anew."""
    names = list(ReadOptions.model_fields)
    unsettled = names[names.index(key) + 1 : names.index("sample")] if key in LAYOUT_ORDER else []
    return {key: value, **dict.fromkeys(unsettled)}
