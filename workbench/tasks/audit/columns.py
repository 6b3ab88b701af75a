"""Which columns of predictions belong to one model, and what their values are."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from workbench.base.columns import as_floats, column_kind, known_floats
from workbench.base.errors import WorkbenchError, listed
from workbench.base.labels import label_text
from workbench.base.recipe import Audit, Holds
from workbench.base.text import number
from workbench.base.values import Result
from workbench.evaluate.scored_rows import Limit
from workbench.problem.goal import non_number
from workbench.sources.formats import folded
from workbench.sources.table import Table
from workbench.tasks.audit.label_matching import Spellings

SLACK = 1e-6  # by which float32 arithmetic passes 0 or 1
ROUNDED = 0.005  # what two decimals can add to a sum, for each column
MOST_ROUNDED = 0.1
PERCENT_NAME = re.compile(r"%|pct(?!l|ile)|percent(?!ile)", re.I)
LOGIT_NAME = re.compile(r"logits?(?![a-z])|log[\W_]?odds", re.I)
OUTPUT_WORDS = re.compile(
    r"pred(ict(ion|ed))?|prob(a(bility)?)?|conf(idence)?|score|label|class|^y|[\W_]"
)
# Numbers up to 100 are percentages if their mean is within this factor of the actual rate, unless
# they are whole and no higher than a rating or a decile.
PERCENT_FACTOR, TOP_GRADE = 2, 20
SAY_CLASS = "`--class-of COLUMN=CLASS`, or Read as in the app"


class AuditedModel(Result):
    """One model's `columns`. `of` is the class that a lone number is for, and `labels` has the
    class of each predicted label. If `unsure`, nothing showed what the numbers are. With
    `of_label`, the number is for whichever class that column predicts.
    """

    name: str
    columns: list[str]
    holds: Holds | Literal["number"]
    of: str | None = None
    of_label: str | None = None
    labels: dict[str, str] = {}
    unsure: bool = False
    metric: str = ""

    @property
    def limited_to(self) -> Limit | None:
        if self.holds == "score" and len(self.columns) == 1:
            return "ranks"
        return "labels" if self.holds in ("score", "label") else None

    @property
    def reading(self) -> str:
        """What its columns were taken for, in a few words."""
        nouns = {"percent": "percentage", "logit": "log-odds"}
        noun = nouns.get(self.holds, self.holds)
        if len(self.columns) > 1:
            how = "the highest is the label" if self.limited_to else f"{len(self.columns)} columns"
            return f"the {noun} of each class ({how})"
        if self.holds == "score":
            return f"a score that rises with `{self.of}`"
        if self.of_label:
            return f"the {noun} of the label in `{self.of_label}`"
        if self.of:
            return f"the {noun} of `{self.of}`"
        pairs = [f"`{label}` is `{each}`" for label, each in self.labels.items() if label != each]
        more = ", …" if len(pairs) > 3 else ""
        return f"a {noun}" + (f" ({', '.join(pairs[:3])}{more})" if pairs else "")


@dataclass(frozen=True, eq=False)
class Predicted:
    """`values` has a column for each class, or one for a number; NaN where there is none."""

    model: AuditedModel
    values: pd.DataFrame


def numbers_in(column: pd.Series) -> np.ndarray:
    if column_kind(column) != "number":
        example = non_number(column)
        raise WorkbenchError(f"`{column.name}` must hold numbers, and holds `{example}`.")
    return as_floats(column)


def _model_name(column: str) -> str:
    """What is left without the words for a prediction: of `xgb_score`, `xgb`."""
    return OUTPUT_WORDS.sub("", column.lower())


def read_numbers(column: pd.Series) -> Predicted:
    model = AuditedModel(name=str(column.name), columns=[str(column.name)], holds="number")
    return Predicted(model, pd.DataFrame({"number": numbers_in(column)}))


@dataclass(frozen=True, eq=False)
class ClassColumns:
    """The `rows` of a `table` that have an actual class."""

    table: Table
    rows: pd.DataFrame
    audit: Audit
    spellings: Spellings

    def read(self) -> list[Predicted]:
        """In the order of the columns."""
        families = self.families()
        alone = [name for name in self.audit.predictions if not any(name in f for f in families)]
        unnamed = [name for name in alone if name not in self.audit.classes]
        if len(unnamed) > 1 and self._total(unnamed):
            raise WorkbenchError(
                f"{listed(unnamed)} add up like one model's probabilities, but their names do not "
                f"say which is for which of {listed(self.spellings.classes)}. Say so: {SAY_CLASS}."
            )
        found = [self._single(name) for name in alone]
        for family in families:
            found.append(self._family(family, taken=[each.model.name for each in found]))
        return sorted(found, key=lambda each: self.audit.predictions.index(each.model.columns[0]))

    def families(self) -> list[dict[str, str]]:
        """The sets of columns that are one model's, with the class of each column."""
        alike: dict[object, list[dict[str, str]]] = defaultdict(lambda: [{}])
        names = [n for n in self.audit.predictions if column_kind(self.rows[n]) == "number"]
        names = [name for name in names if self.audit.holds.get(name) != "label"]
        for name in names:
            if name in self.audit.classes:
                pattern, label = None, self.spellings.required(self.audit.classes[name])
            elif named := self.spellings.in_name(name):
                pattern, label = (named.before, named.after), named.label
            else:
                continue
            if label in alike[pattern][-1].values():
                alike[pattern].append({})
            alike[pattern][-1][name] = label
        found = [each for sets in alike.values() for each in sets if len(each) > 1]
        spare = [name for name in names if not any(name in each for each in found)]
        completed = (self._with_absent_classes(each, spare) for each in found)
        return [each for each in completed if self._is_one_model(each)]

    def _with_absent_classes(self, family: dict[str, str], spare: list[str]) -> dict[str, str]:
        """A model may know classes that none of these rows has."""
        if (named := self.spellings.in_name(next(iter(family)))) is None:
            return family
        pattern = re.compile(f"{re.escape(named.before)}(.+){re.escape(named.after)}", re.I)
        more = {name: found[1] for name in spare if (found := pattern.fullmatch(name))}
        more = {name: label for name, label in more.items() if not self.spellings.in_name(name)}
        return family | more if more and self._total([*family, *more]) else family

    def _is_one_model(self, family: dict[str, str]) -> bool:
        names = list(family)
        if self._total(names) or self._said(names) == "logit":
            return True
        if len(self.spellings.classes) > 2:  # `model_1` and `model_2` may each hold labels
            return not all(map(self._are_labels, names))
        named = self.spellings.in_name(names[0])
        by_name = names[0] not in self.audit.classes and named and named.says_probability
        if by_name and not all(map(self._are_labels, names)):
            raise WorkbenchError(
                f"{listed(names)} are named like one model's probabilities, but do not add up to "
                f"1. Name only one, or say which class each is for: {SAY_CLASS}."
            )
        return False

    def _total(self, names: list[str]) -> int | None:
        """1 or 100, if the columns are shares that add up to that in every row."""
        if any(column_kind(self.rows[name]) != "number" for name in names):
            return None
        values = self.rows[names].dropna().to_numpy(float)
        if not len(values) or values.min() < -SLACK:
            return None
        sums, off = values.sum(axis=1), min(ROUNDED * len(names), MOST_ROUNDED) + SLACK
        return next((whole for whole in (1, 100) if np.abs(sums / whole - 1).max() <= off), None)

    def _said(self, names: list[str]) -> Holds | None:
        """What the user, or else a name, says that the columns hold."""
        said = {self.audit.holds[name] for name in names if name in self.audit.holds}
        if len(said) > 1:
            raise WorkbenchError(f"{listed(names)} are one model's, so they hold the same thing.")
        if said:
            return said.pop()
        # `logit` also names a model, whose probabilities are never negative.
        negative = any(column_kind(c := self.rows[n]) == "number" and c.min() < 0 for n in names)
        return "logit" if negative and LOGIT_NAME.search(names[0]) else None

    def _family(self, family: dict[str, str], taken: list[str]) -> Predicted:
        names, total, said = list(family), self._total(list(family)), self._said(list(family))
        absent = [each for each in self.spellings.classes if each not in family.values()]
        if absent and not total:
            raise WorkbenchError(
                f"Each class needs a column, and beside {listed(names)} there is none for "
                f"{listed(absent)}."
            )
        holds: Holds = said or ("score" if not total else "percent" if total > 1 else "probability")
        values = np.column_stack([as_floats(self.rows[name]) for name in names])
        if holds == "logit":
            values = softmax(values, axis=1)
        elif holds == "score":
            best = np.eye(len(names))[np.nan_to_num(values).argmax(axis=1)]
            values = np.where(np.isnan(values), np.nan, best)
        else:
            values = np.column_stack([self._shares(name, holds) for name in names])
            if not total:  # as from a model for each class
                sums = values.sum(axis=1, keepdims=True)
                values = values / np.where(sums > 0, sums, np.nan)
        named = None if names[0] in self.audit.classes else self.spellings.in_name(names[0])
        stem = names[0][: len(named.before)] + named.after if named else ""
        stem = re.sub(r"^[\W_]+|[\W_]+$", "", stem)
        name = stem if stem and stem not in taken else f"{names[0]}…"
        model = AuditedModel(name=name, columns=names, holds=holds, unsure=not (said or total))
        return Predicted(model, pd.DataFrame(values, columns=list(family.values())))

    def _are_labels(self, name: str) -> bool:
        if column_kind(self.rows[name]) != "number":
            return True
        values = pd.unique(known_floats(self.rows[name]))
        if (values % 1 != 0).any():
            return False
        if len(values) <= 2 or len(self.spellings.classes) > 2:
            return True
        return all(map(self.spellings.class_of, label_text(pd.Series(values))))

    def _single(self, name: str) -> Predicted:
        classes, holds, of = self.spellings.classes, self._said([name]), self._class_of(name)
        if holds == "label" or (not holds and not of and self._are_labels(name)):
            return self._labels(name)
        if not of and holds in (None, "probability") and (label := self._its_label(name)):
            return self._confidence(name, label)
        if len(classes) > 2:
            message = (
                f"`{self.spellings.target}` has {len(classes)} classes, and `{name}` is one column "
                "of numbers. Give the predicted labels, or a column for each class, named like "
                f"`p_{classes[0]}`."
            )
            if column_kind(self.rows[self.spellings.target]) == "number":
                message += " If it is an amount, choose the task `regression`."
            raise WorkbenchError(message)
        of, values = of or classes[1], numbers_in(self.rows[name])
        found = holds or self._scale(name, of)
        if found == "score":
            rising = pd.Series(values if of == classes[1] else -values)
            share = ((rising.rank(method="min") - 1) / rising.count()).to_numpy()
        else:
            share = expit(values) if found == "logit" else self._shares(name, found)
            share = share if of == classes[1] else 1 - share
        unsure = found == "score" and not holds
        model = AuditedModel(name=name, columns=[name], holds=found, of=of, unsure=unsure)
        return Predicted(model, pd.DataFrame({classes[0]: 1 - share, classes[1]: share}))

    def _its_label(self, name: str) -> str | None:
        """The column of predicted labels whose probability this is, as PyCaret writes them.

        Such a probability is never below chance, and does not sort the labels as a class's would.
        """
        score, chance = self.rows[name], 1 / len(self.spellings.classes)
        if column_kind(score) != "number" or not score.dropna().between(chance - ROUNDED, 1).all():
            return None
        for other in self.rows.columns.drop([name, self.spellings.target]):
            if _model_name(other) != _model_name(name) or not self._are_labels(other):
                continue
            labels = label_text(self.rows[other])
            if not all(map(self.spellings.class_of, labels.dropna().unique())):
                continue
            ranges = score.groupby(labels, observed=True).agg(["min", "max"])
            ranges = ranges.sort_values("min")
            overlap = (ranges["min"] < ranges["max"].shift()).any()
            if overlap or len(ranges) == 1:
                return str(other)
        return None

    def _confidence(self, name: str, label: str) -> Predicted:
        classes = self.spellings.classes
        if len(classes) > 2:
            raise WorkbenchError(
                f"`{name}` is the probability of the label in `{label}`, and says nothing of the "
                f"other classes. Audit `{label}` alone, or give a column for each class."
            )
        predicted = self._labels(label).values
        is_positive = (
            predicted.reindex(columns=[classes[1]], fill_value=0)[classes[1]] == 1
        ).to_numpy()
        confidence = self._shares(name, "probability")
        share = np.where(is_positive, confidence, 1 - confidence)
        share[predicted.isna().any(axis=1)] = np.nan
        model = AuditedModel(
            name=name, columns=[name], holds="probability", of=classes[1], of_label=label
        )
        return Predicted(model, pd.DataFrame({classes[0]: 1 - share, classes[1]: share}))

    def _class_of(self, name: str) -> str | None:
        if name in self.audit.classes:
            return self.spellings.required(self.audit.classes[name])
        named = self.spellings.in_name(name)
        if not (named and named.says_probability):
            return None
        # `pred_0` with only labels in it is as likely the first of several models.
        numbered = any(map(str.isdigit, folded(name))) and "pro" not in folded(name)
        is_label = numbered or column_kind(self.rows[name]) != "number"
        return None if is_label and self._are_labels(name) else named.label

    def _scale(self, name: str, of: str) -> Holds:
        values = known_floats(self.rows[name])
        if values.min() < -SLACK or values.max() > 100:
            return "score"
        if values.max() <= 1 + SLACK:
            return "percent" if self.table.formats[name].percent else "probability"
        rate = 100 * (label_text(self.rows[self.spellings.target]) == of).mean()
        fits = rate / PERCENT_FACTOR <= values.mean() <= rate * PERCENT_FACTOR
        grades = values.max() <= TOP_GRADE and (values % 1 == 0).all()
        spread = values.max() > 2  # and not probabilities that overshoot, as a linear fit's do
        return (
            "percent" if PERCENT_NAME.search(name) or (fits and spread and not grades) else "score"
        )

    def _shares(self, name: str, holds: Holds) -> np.ndarray:
        top = 100 if holds == "percent" else 1
        values = as_floats(self.rows[name]) / top
        if len(beyond := np.flatnonzero((values < -SLACK) | (values > 1 + SLACK))):
            raise WorkbenchError(
                f"`{name}` is {number(top * values[beyond[0]])} in row "
                f"{self.rows.index[beyond[0]] + 1:,}, and a {holds} runs from 0 to {top}."
            )
        return values.clip(0, 1)

    def _labels(self, name: str) -> Predicted:
        labels = label_text(self.rows[name])
        meanings = self.spellings.of_labels(labels)
        predicted = labels.map(meanings).reset_index(drop=True)
        values = pd.get_dummies(predicted, dtype=float).mask(predicted.isna(), axis=0)
        model = AuditedModel(name=name, columns=[name], holds="label", labels=meanings)
        return Predicted(model, values)
