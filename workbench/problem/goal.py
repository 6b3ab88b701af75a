"""Defaults for the goal, each with its reason, and a verdict on the table's scale."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.columns import known_floats
from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.labels import label_text
from workbench.base.memory import FIXED_COST, memory_limit
from workbench.base.task_type import TaskType
from workbench.sources.numbers import read_number
from workbench.sources.sampling import weights_of
from workbench.sources.table import Table

MOST_CLASSES = 500
# Whole numbers with this few values are usually codes for classes, such as 0 and 1 or a rating.
MOST_CODED_CLASSES = 10
# Counts start at zero, are mostly small, and thin out, which codes and ratings do not.
LARGEST_USUAL_COUNT, COUNTS_IN_TOP_HALF = 20, 0.1
MOSTLY_ZERO = 0.3
TARGET_NAMES = ("target", "label", "class", "y", "outcome", "response", "churn", "survived")
TARGET_WORDS = {"target", "label", "outcome", "churn", "churned", "survived", "fraud", "attrition"}
OUTCOME_WORDS = {"price", "sales", "sold", "revenue", "default", "defaulted", "diagnosis", "died"}
OUTCOME_WORDS |= {"species", "salary", "wage", "charges", "claims", "spam", "converted", "mpg"}
MANY_LABELS = 50  # a last column with more is a name or a remark
POSITIVE_WORDS = ("1", "true", "yes", "y", "t", "positive", "pos")
WORKING_COPIES = 7  # the peak memory of a run over the table's, with one lean fit at a time


def suggest_target(table: Table) -> tuple[str | None, str]:
    """The column most likely meant as the target, and why."""
    usable = [n for n, kind in table.kinds.items() if kind in ("numeric", "categorical", "boolean")]
    usable = [name for name in usable if table.frame[name].head(10_000).nunique() > 1]
    for wanted in TARGET_NAMES:
        for name in usable:
            if name.lower() == wanted:
                return name, "its name says so"
    if not usable:
        return None, ""
    words = {name: set(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)) for name in usable}
    words = {name: {word.lower() for word in found} for name, found in words.items()}
    for telling in (TARGET_WORDS, OUTCOME_WORDS):
        if named := [name for name in usable if words[name] & telling]:
            last = usable[-1]
            # Of several, the plainest: `price`, and not `price per night of the last stay`.
            best = last if last in named else min(named, key=lambda name: len(words[name]))
            if telling is TARGET_WORDS or table.kinds[last] != "boolean" or best == last:
                return best, "its name suggests it"
    if table.kinds[usable[-1]] == "categorical" and table.frame[usable[-1]].nunique() > MANY_LABELS:
        fewer = [n for n in usable if table.kinds[n] != "categorical"]
        return (fewer or usable)[-1], "it is the last likely column"
    return usable[-1], "it is the last usable column"


def suggest_task(table: Table, target: str | None, amount: bool = False) -> tuple[TaskType, str]:
    """With `amount`, the goal has something that only a count or an amount takes."""
    if target is None:
        return TaskType.CLUSTERING, "there is no target, so the rows are sorted into segments"
    column = table.frame[target]
    if not pd.api.types.is_numeric_dtype(column):
        return TaskType.CLASSIFICATION, f"`{target}` holds {text.count(column.nunique(), 'label')}"
    if amount:
        return TaskType.REGRESSION, f"the goal takes `{target}` for a count or an amount"
    values = column.to_numpy(float)
    values = values[np.isfinite(values)]
    distinct = len(pd.unique(values))
    coded = distinct <= MOST_CODED_CLASSES and distinct * 2 <= len(values)
    if distinct <= 2 or (coded and (values % 1 == 0).all()):
        return TaskType.CLASSIFICATION, f"`{target}` takes only {text.count(distinct, 'value')}"
    return TaskType.REGRESSION, f"`{target}` is a number with {distinct:,} different values"


def non_number(column: pd.Series) -> str:
    """The cell that keeps a column from being numbers, such as `<1`; or else its first."""
    cells = column.dropna().drop_duplicates().astype("str")
    words = (cell for cell in cells if np.isnan(read_number(cell)))
    return str(next(words, next(iter(cells), "")))


def suggest_loss(table: Table, target: str | None) -> tuple[str, str] | None:
    """A deviance that suits the target better than squared error does, and why."""
    if target not in table.kinds or not pd.api.types.is_numeric_dtype(table.frame[target]):
        return None
    values = known_floats(table.frame[target])
    if len(pd.unique(values)) <= 2 or values.min() != 0:
        return None
    zeros, some = np.mean(values == 0), values[values > 0]
    falls_off = np.mean(values > values.max() / 2) < COUNTS_IN_TOP_HALF
    if (values % 1 == 0).all() and np.median(some) <= LARGEST_USUAL_COUNT and falls_off:
        return "poisson", "it is a count"
    return ("tweedie", f"{text.percent(zeros)} are zero") if zeros >= MOSTLY_ZERO else None


def order_classes(labels: pd.Series, positive: str | None, target: str) -> list[str]:
    """The classes in order. Of two, the positive comes last: as chosen, by name, or the rarer."""
    counts = labels.value_counts()
    classes = sorted(counts.index, key=lambda label: (len(label) * label.isdigit(), label))
    if len(classes) < 2:
        raise WorkbenchError(
            f"Every labelled row of `{target}` is {listed(classes)}; there is nothing to predict."
            if classes
            else f"No row has a value in `{target}`."
        )
    if len(classes) > MOST_CLASSES:
        raise WorkbenchError(
            f"`{target}` has {len(classes):,} different values, and classification takes up to "
            f"{MOST_CLASSES}. Choose another target, or regression if it is a number."
        )
    if positive is not None:
        alike = [label for label in classes if label.lower() == positive.lower()]
        if not alike:
            raise WorkbenchError(
                f"The positive class `{positive}` is not in `{target}`. "
                + nearest(positive, classes)
            )
        positive = positive if positive in classes else alike[0]
    if len(classes) > 2:
        return classes
    if positive is None:
        named = [label for label in classes if label.lower() in POSITIVE_WORDS]
        positive = named[0] if named else min(reversed(classes), key=counts.get)
    return sorted(classes, key=lambda label: label == positive)


def label_shares(table: Table, target: str) -> dict[str, float]:
    """The commonest values of a column as labels, each with its share of the labelled rows."""
    labels = label_text(table.frame[target])
    if (weights := weights_of(table)) is None:
        shares = labels.value_counts(normalize=True)
    else:
        totals = pd.Series(weights, labels.index).groupby(labels).sum()
        shares = totals.sort_values(ascending=False) / totals.sum()
    return dict(shares.head(MOST_CLASSES).items())


@dataclass(frozen=True)
class Scale:
    rows: int
    columns: int
    memory: int
    machine_memory: int
    sampled: int = 0  # rows that are held, if not all

    @property
    def verdict(self) -> str:
        needed, limit = FIXED_COST + self.memory * WORKING_COPIES, self.machine_memory
        size = f"{self.rows:,} rows × {self.columns:,} columns, {text.byte_size(self.memory)}."
        if self.sampled:
            return (
                f"{size} Within {text.byte_size(limit)}, checks and the race use a sample of "
                f"{self.sampled:,}; the saved model learns from every row."
            )
        if needed < limit / 4 or self.memory < FIXED_COST / 100:
            return f"{size} One machine will easily do."
        use = f"{text.byte_size(needed)} of {text.byte_size(limit)}"
        if needed < limit:
            return f"{size} One machine will do: expect to use {use}."
        return f"{size} Training may need {use}: set a sample under Data, Reading."


def scale_of(table: Table) -> Scale:
    held = int(table.frame.memory_usage(deep=True).sum())
    return Scale(
        rows=table.rows,
        columns=len(table.frame.columns),
        memory=round(held * table.rows / len(table.frame)),
        machine_memory=memory_limit(),
        sampled=(table.sample and table.options.sample) or 0,
    )
