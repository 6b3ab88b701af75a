"""Which class a predicted label, or the name of a column, stands for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import pandas as pd

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.sources.formats import TRUTH, ColumnFormat, folded

# More unknown labels than this, beside a class that is never predicted, are that class misspelt.
STRAY_SHARE = 0.02
MOST_STRAY_LABELS = 20
SIDES = {"0": 0, "1": 1} | TRUTH
SIDE_WORDS = ("0", "1", "no", "yes", "false", "true")  # not `y`, as in `y_pred`
PROBABILITY_WORD = re.compile(
    r"[\W_]*((y|p|pr|prob|probs|proba|probability|pred|predict|prediction|predicted|score|logit"
    r"|class|of|is|pct|percent)[\W_]*)*"
)


@dataclass(frozen=True)
class Named:
    """A column's name, as the class in it and what stands before and after that."""

    before: str
    label: str
    after: str

    @property
    def says_probability(self) -> bool:
        """As `proba_no` does, and `no_show_risk` does not."""
        return bool(PROBABILITY_WORD.fullmatch(f"{self.before} {self.after}"))


@dataclass(frozen=True)
class Spellings:
    """The classes of `target`, and what the user said other labels mean."""

    target: str
    classes: list[str]
    given: Mapping[str, str]
    positive: str | None = None  # if the user chose it

    @cached_property
    def _format(self) -> ColumnFormat:
        yes_or_no = {SIDES.get(folded(each)) for each in self.classes} == {0, 1}
        return ColumnFormat("boolean" if yes_or_no else "categorical", levels=tuple(self.classes))

    def _alike(self, label: str) -> str | None:
        keys = [label, *self._format.loose_spellings(label)]
        return next(filter(None, map(self._format.spellings.get, keys)), None)

    def required(self, label: str) -> str:
        if found := self._alike(label):
            return found
        raise WorkbenchError(
            f"`{label}` is not a class of `{self.target}`. {nearest(label, self.classes)}"
        )

    def class_of(self, label: str) -> str | None:
        """In any letter case, as the same number, or as another word for yes or no."""
        if (meant := self.given.get(label)) is None:
            return self._alike(label)
        return self._alike(meant) or (label if meant == label else self.required(meant))

    def of_labels(self, labels: pd.Series) -> dict[str, str]:
        """The class of each label. A few that the target never has are classes of their own."""
        counts = labels.value_counts()
        found = {label: self.class_of(label) for label in sorted(counts.index)}
        unknown = [label for label, each in found.items() if each is None]
        flags = all(folded(label) in SIDES for label in found)
        if self.positive and len(self.classes) == 2 and flags and not any(found.values()):
            return {label: self.classes[SIDES[folded(label)]] for label in found}
        unused = [each for each in self.classes if each not in found.values()]
        misspelt = [pair for label in unknown[:MOST_STRAY_LABELS] for pair in _near(label, unused)]
        common = bool(unused) and counts[unknown].sum() > STRAY_SHARE * counts.sum()
        if misspelt or common or len(unknown) > max(MOST_STRAY_LABELS, len(self.classes)):
            label, meant = misspelt[0] if misspelt else (unknown[0], "CLASS")
            raise WorkbenchError(
                f"`{labels.name}` has {listed(unknown, 3)}, and the classes of `{self.target}` are "
                f"{listed(self.classes)}. Say which is which: `--label {label}={meant}`, or "
                "Labels in the app."
            )
        return {label: each or label for label, each in found.items()}

    @cached_property
    def _in_names(self) -> list[tuple[str, str]]:
        words = [*self.given, *self.classes, *SIDE_WORDS]
        pairs = [(folded(word), label) for word in words if (label := self.class_of(word))]
        return sorted(pairs, key=lambda pair: -len(pair[0]))

    def in_name(self, column: str) -> Named | None:
        """The longest class that the name ends or starts with, as in `p1` or `P(no)`."""
        name = folded(column)
        for word, label in self._in_names:
            if word not in name:
                continue
            joined = r"\d" if word[0].isdigit() else r"[^\W_]"
            spelt = re.escape(word)
            found = re.fullmatch(rf"(.*)(?<!{joined}){spelt}([\W_]*)", name)
            if found := found or re.fullmatch(rf"(){spelt}([\W_].*)", name):
                return Named(found[1], label, found[2])
        return None


def _near(label: str, classes: list[str]) -> list[tuple[str, str]]:
    close = [] if label.isdecimal() else get_close_matches(label, classes, n=1, cutoff=0.8)
    return [(label, each) for each in close]
