"""A cell of the table as a few characters, for a rule or an explanation."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.base.text import number

LONGEST_CELL = 60


def brief_cell(value: Any, digits: int = 5) -> str:
    if pd.isna(value):
        return "(empty)"
    if isinstance(value, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(value).floor("s")).removesuffix(" 00:00:00")
    if isinstance(value, float | np.floating):
        # No separators in what may be a year or a code.
        return number(float(value), digits).replace(",", "" if abs(float(value)) < 10_000 else ",")
    text = str(value)
    return text if len(text) <= LONGEST_CELL else f"{text[: LONGEST_CELL - 1]}…"
