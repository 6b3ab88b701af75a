"""Any frame as two blocks that a model can use: numbers, and codes for categories."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

# Words, and single characters for scripts that are written without spaces.
WORD_PATTERN = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
LARGEST_NUMBER = 1e30  # anything beyond would overflow the float32 that trees work in
MOST_LEVELS = 20_000
MOST_WORDS = 200
FEWEST_ROWS_FOR_WORD = 5


class ColumnEncoder(BaseEstimator):
    """Numbers stay, dates become their parts, categories codes, and text its common words.

    Levels are coded from the commonest down. Missing is a level like any other, and a level that
    was not seen in training gets the code after the last. Constant columns are left out.
    """

    def __init__(self, ignored: tuple[str, ...] = ()) -> None:
        self.ignored = ignored

    def fit(self, frame: pd.DataFrame) -> "ColumnEncoder":
        self.numbers_: list[str] = []
        self.dates_: list[str] = []
        self.levels_: dict[str, list[str]] = {}
        self.words_: dict[str, list[str]] = {}
        for name, column in frame.items():
            if name in self.ignored:
                continue
            if pd.api.types.is_numeric_dtype(column):
                self.numbers_.append(name)
            elif pd.api.types.is_datetime64_any_dtype(column):
                self.dates_.append(name)
            else:
                self._learn_labels(name, column)
        numbers = self._all_numbers(frame)
        first = numbers[:1]
        same = (numbers == first) | (np.isnan(numbers) & np.isnan(first))
        self.varying_ = ~same.all(axis=0)
        return self

    def _learn_labels(self, name: str, column: pd.Series) -> None:
        codes, labels = split_labels(column)
        counts = np.bincount(codes, minlength=len(labels))
        order = sorted(np.flatnonzero(counts), key=lambda k: (-counts[k], labels[k]))
        is_text = not isinstance(column.dtype, pd.CategoricalDtype)
        repeated_share = counts[counts > 1].sum() / len(column)
        if len(order) > 1 and (not is_text or repeated_share > 0.1):
            self.levels_[name] = [labels[k] for k in order[:MOST_LEVELS]]
        if is_text:
            rows_with: Counter[str] = Counter()
            for k in order[:MOST_LEVELS]:
                rows_with.update(dict.fromkeys(WORD_PATTERN.findall(labels[k].lower()), counts[k]))
            enough = max(FEWEST_ROWS_FOR_WORD, 0.01 * counts[order[:MOST_LEVELS]].sum())
            common = [word for word, rows in rows_with.items() if rows >= enough]
            self.words_[name] = sorted(common, key=lambda w: (-rows_with[w], w))[:MOST_WORDS]

    def _all_numbers(self, frame: pd.DataFrame) -> np.ndarray:
        blocks = [frame[self.numbers_].to_numpy(float, na_value=np.nan)]
        blocks += [calendar_numbers(frame[name]) for name in self.dates_]
        blocks += [word_numbers(frame[name], words) for name, words in self.words_.items()]
        numbers = np.hstack(blocks)
        numbers[np.isinf(numbers)] = np.nan
        return np.clip(numbers, -LARGEST_NUMBER, LARGEST_NUMBER, out=numbers)

    def transform(self, frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        codes = np.empty((len(frame), len(self.levels_)), dtype=np.int32)
        for position, (name, levels) in enumerate(self.levels_.items()):
            found, labels = split_labels(frame[name])
            code_of = {level: code for code, level in enumerate(levels)}
            codes[:, position] = np.array([code_of.get(x, len(levels)) for x in labels])[found]
        return self._all_numbers(frame)[:, self.varying_], codes

    def number_names(self) -> list[tuple[str, str]]:
        """For each number: the column it came from, and which part of that column it is."""
        names = [(name, "") for name in self.numbers_]
        names += [(name, part) for name in self.dates_ for part in CALENDAR_PARTS]
        for name, words in self.words_.items():
            names += [(name, "length"), *((name, f"has “{word}”") for word in words)]
        return [each for each, varies in zip(names, self.varying_, strict=True) if varies]


def split_labels(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Codes and the labels they point to. The last label, empty text, stands for missing."""
    values: Any = column.array
    if isinstance(values, pd.Categorical):
        codes, labels = values.codes, values.categories
    else:
        codes, labels = pd.factorize(column)
    names = [str(label) for label in labels.tolist()]
    return np.where(codes < 0, len(names), codes.astype(np.int64)), [*names, ""]


CALENDAR_PARTS = ("days", "month", "day of year", "day of month", "weekday", "hour")


def calendar_numbers(column: pd.Series) -> np.ndarray:
    dates = pd.DatetimeIndex(column)
    days = (dates.to_numpy("datetime64[s]") - np.datetime64("2000-01-01")) / np.timedelta64(1, "D")
    hour = dates.hour + dates.minute / 60
    parts = [days, dates.month, dates.day_of_year, dates.day, dates.day_of_week, hour]
    return np.column_stack(parts).astype(float)


def word_numbers(column: pd.Series, words: list[str]) -> np.ndarray:
    """The length of each text, and whether it holds each of `words`."""
    codes, labels = split_labels(column)
    position = {word: k for k, word in enumerate(words, 1)}
    numbers = np.zeros((len(labels), 1 + len(words)))
    for row, label in enumerate(labels):
        numbers[row, 0] = len(label)
        found = WORD_PATTERN.findall(label.lower()) if words else []
        numbers[row, [position[word] for word in found if word in position]] = 1
    return numbers[codes]
