"""Columns of numbers, dates and text as blocks of a matrix."""

from contextlib import suppress

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

LARGEST_NUMBER = 1e30  # anything beyond would overflow the float32 that trees work in
CALENDAR_PARTS = ("days", "month", "day of year", "day of month", "weekday", "hour")

# Words, and single characters for scripts that are written without spaces.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD_PATTERN = rf"[{UNSPACED}]|[^\W\d_{UNSPACED}]+"
SPACED_WORD_PATTERN = r"[^\W\d_]+"
MOST_WORDS = 200
FEWEST_ROWS_FOR_WORD, SMALLEST_SHARE_FOR_WORD = 5, 0.01


def finite_numbers(numbers: pd.DataFrame) -> np.ndarray:
    values = numbers.to_numpy(float, na_value=np.nan, copy=True)
    values[np.isinf(values)] = np.nan
    return values.clip(-LARGEST_NUMBER, LARGEST_NUMBER, out=values)


def calendar(column: pd.Series) -> np.ndarray:
    at = pd.DatetimeIndex(column)
    days = (at.to_numpy("datetime64[s]") - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    return np.c_[days, at.month, at.day_of_year, at.day, at.day_of_week, at.hour + at.minute / 60]


def text_length(column: pd.Series) -> np.ndarray:
    return np.array([[len(text)] for text in column.tolist()], float)


def word_flags(column: pd.Series) -> CountVectorizer | None:
    """Flags for the column's common words, unfitted; None if it has none."""
    enough = max(FEWEST_ROWS_FOR_WORD, int(np.ceil(SMALLEST_SHARE_FOR_WORD * len(column))))
    pattern = WORD_PATTERN if column.str.contains(f"[{UNSPACED}]").any() else SPACED_WORD_PATTERN
    flags = CountVectorizer(
        token_pattern=pattern, min_df=enough, max_features=MOST_WORDS, binary=True
    )
    for rows in (column.head(4 * enough), column):  # the first mostly settle it
        with suppress(ValueError):
            return clone(flags.fit(rows))
    return None


def integer_codes(X: np.ndarray, categories: int) -> pd.DataFrame:
    """CatBoost takes the codes in the first columns only as integers."""
    codes, numbers = X[:, :categories].astype(np.int32), X[:, categories:].astype(np.float32)
    return pd.concat([pd.DataFrame(codes), pd.DataFrame(numbers)], axis=1, ignore_index=True)


def no_columns(X: pd.DataFrame) -> np.ndarray:
    """Estimators want a column, even when none varies."""
    return np.zeros((len(X), 1))
