"""The two bases of plain data: what the user decided, and what was computed."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict


class Setting(BaseModel):
    """A part of the recipe: frozen, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Result(BaseModel):
    """Something computed: frozen, and the same after a round trip through JSON."""

    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants", defer_build=True)

    # A record of what happened outlives an upgrade. Any other saved result is computed again.
    is_record: ClassVar[bool] = False
