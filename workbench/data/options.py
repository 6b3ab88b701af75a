"""How to read a file: everything that the reader decides and the user may override."""

from typing import Literal

from pydantic import Field

from workbench.values import Setting

Kind = Literal["numeric", "categorical", "boolean", "datetime", "text", "id", "empty"]


class ReadOptions(Setting):
    """An option left at None is worked out from the file."""

    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    header_row: int | None = Field(None, ge=0)  # the header's line, from 1; 0 for no header
    footer_rows: int | None = Field(None, ge=0)
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    missing: tuple[str, ...] | None = None
    kinds: dict[str, Kind] = {}
