"""`target-leak`: columns that give the target away, and are probably not known before it is."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from workbench.base.chart import Figure
from workbench.base.columns import as_floats, column_kind, sample_positions
from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix, Severity
from workbench.base.metrics import roc_area, some
from workbench.base.task_type import TaskType
from workbench.base.text import percent
from workbench.base.weights import sample_weights
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.evidence import joint_leaks
from workbench.checks.evidence.band_leaks import band_leak, level_leak
from workbench.checks.evidence.joint_leaks import JOINT_ROWS, JointLeak
from workbench.checks.evidence.lookup import along, explained, looked_up, lookup_codes, telling_word
from workbench.checks.evidence.missing_leaks import FEWEST_MARKED, Leak, missing_leak
from workbench.checks.evidence.structure import (
    in_order,
    is_counter,
    is_sorted_by,
    looks_like_time,
    neighbours,
    pair_correlation,
)
from workbench.checks.fixes import dropping
from workbench.data import plots
from workbench.estimators.permutation import standard_errors
from workbench.estimators.quick_booster import (
    BOOSTER_COLUMNS,
    BOOSTER_ROWS,
    QuickBooster,
    outcome_columns,
)
from workbench.estimators.steps.lineage import Lineage
from workbench.features.signals import standardised

FEWEST_ROWS = 20
EXAMINED, LEVELLED = 5, 20  # columns, the most telling first
# Shares of the target's variation that one column explains. A label copied with one row in twenty
# wrong explains 81%.
EXACT = {TaskType.REGRESSION: 0.9999, TaskType.CLASSIFICATION: 0.98}
CERTAIN = {TaskType.REGRESSION: 0.995, TaskType.CLASSIFICATION: 0.98}
TELLING = {TaskType.REGRESSION: 0.95, TaskType.CLASSIFICATION: 0.78}
SUSPECT = {TaskType.REGRESSION: 0.95, TaskType.CLASSIFICATION: 0.6}
NEAR_COPY = 0.98  # whatever the other columns add to it
SUSPECT_AUC, RARE_SHARE = 0.975, 0.15
# A leak is a copy of the target, so beside it the target's real causes have nothing to add.
ADDED_BY_OTHERS = 0.05
STANDS_OUT = 2.0  # the next best column leaves this many times more unexplained
SERIES, SAME_CHANGES = 0.7, 0.9  # rank correlations: of neighbouring targets; of two columns' steps
SERIES_ROWS = 20_000
SAME_ORDER = 0.9999  # a rank correlation
HEAP = 0.1  # of the rows
EASY, TWINS = 0.75, 0.95  # the share that the other columns explain; a rank correlation

WHY = (
    "A column that is filled in after the outcome, or worked out from it, makes validation look "
    "superb and will not be there when a prediction is needed. If you really know it in advance, "
    "mark it as known."
)


@dataclass(frozen=True, eq=False)
class Solo:
    """One column's predictions of the outcomes, and the share of their variation it explains."""

    name: str
    share: float
    fitted: np.ndarray


class LeakSearch:
    """The plainest leaks come first, and a column is named once."""

    def __init__(self, given: CheckContext) -> None:
        self.given, self.task = given, given.problem.task
        # With all of a sample's rare rows, since a leak shows only in them.
        rows = sample_positions(len(given.features), BOOSTER_ROWS * 2, 0)
        self.X, self.y = given.features.iloc[rows], given.problem.y[rows]
        if logged := given.table.logged:  # whose past may well foretell its future
            self.X = self.X.drop(columns=list(logged.known_in_time), errors="ignore")
        self.weights = some(sample_weights(given.problem.X), rows)
        self.outcomes = outcome_columns(self.y, self.task)

    def find(self) -> Iterator[Leak]:
        if self.X.columns.empty:
            return
        solos = sorted(map(self.solo, self.X), key=lambda solo: -solo.share)
        suspects = [each.name for each in solos if each.share >= SUSPECT[self.task]]
        self.X = self.X.drop(columns=[name for name in suspects if self.only_trends(name)])
        solos = [each for each in solos if each.name in self.X]
        named: set[str] = set()

        def fresh(*found: Leak | None) -> Iterator[Leak]:
            for leak in found:
                if leak and not named.intersection(leak.columns):
                    named.update(leak.columns)
                    yield leak

        about = (self.y, self.given.target, self.given.problem.classes, self.weights)
        yield from fresh(*(missing_leak(self.X[name], *about) for name in self.X))
        exact = EXACT[self.task]
        yield from fresh(*(self.alone(solo, "error") for solo in solos if solo.share >= exact))
        if (amounts := self.amounts()) is not None:
            yield from fresh(*(band_leak(self.X[n], amounts, self.given.target) for n in self.X))
        joint = self.joint(named)
        if joint and (joint.law or joint.share >= exact):
            yield from fresh(self.together(joint))
        for solo in solos[:EXAMINED]:
            if solo.name not in named and (severity := self.verdict(solo, solos, named)):
                doubtful = severity == "info" and self.task.has_classes
                by_level = level_leak(self.X[solo.name], *about) if doubtful else None
                yield from fresh(by_level or self.alone(solo, severity))
        if self.task.has_classes:
            yield from fresh(*(level_leak(self.X[each.name], *about) for each in solos[:LEVELLED]))
        if joint and not named and self.screens_off(joint.columns, joint.fitted, named):
            yield from fresh(self.together(joint))

    def amounts(self) -> np.ndarray | None:
        """The target as a number, if it is one, or if its classes are steps on a scale."""
        if self.task.predicts_number:
            return self.y
        marks = pd.to_numeric(pd.Series(self.given.problem.classes), errors="coerce")
        return marks.to_numpy(float)[self.y] if marks.notna().all() and len(marks) > 2 else None

    def only_trends(self, name: str) -> bool:
        """In a series, whatever drifts with time matches the target's level. A leak also matches
        its changes from row to row, which a clock never does.
        """
        column = self.given.features[name].head(SERIES_ROWS)
        if not self.is_series or column_kind(column) not in ("number", "date"):
            return False
        if is_sorted_by(as_floats(column)) and not self.has_clock:
            return False  # the file is in its order, and that makes no series
        first, y = neighbours(column.index), self.given.problem.y
        changes = pd.DataFrame(
            {"x": np.diff(as_floats(column))[first], "y": y[first + 1] - y[first]}
        )
        together = changes.corr("spearman").iloc[0, 1]
        return column_kind(column) == "date" or not abs(together) >= SAME_CHANGES

    @cached_property
    def is_series(self) -> bool:
        y = self.given.problem.y[:SERIES_ROWS]
        first = neighbours(self.given.problem.X.index[:SERIES_ROWS])
        if not self.task.predicts_number or pair_correlation(y, first, first + 1) < SERIES:
            return False
        return self.has_clock or not is_sorted_by(y)

    @cached_property
    def has_clock(self) -> bool:
        X = self.given.problem.X_all.head(SERIES_ROWS)
        timely = (X[name] for name in X if column_kind(X[name]) in ("number", "date"))
        return any(
            is_counter(each) or (looks_like_time(each) and in_order(each)) for each in timely
        )

    def are_easy_classes(self, suspects: set[str]) -> bool:
        """Whether the classes stand well apart even without the suspects and their twins."""
        rows = sample_positions(len(self.y), JOINT_ROWS, 0)
        X, y = self.X.iloc[rows], self.y[rows]
        numbers = [name for name in X if column_kind(X[name]) == "number"][:BOOSTER_COLUMNS]
        alike = X[numbers].rank().corr().abs()[[n for n in numbers if n in suspects]]
        twins = alike.index[(alike > TWINS).any(axis=1)]
        if (X := X.drop(columns=list({*suspects, *twins}))).empty:
            return False
        booster = QuickBooster.for_check(X, y, self.task)
        flags = np.eye(booster.classes)[booster.y]
        if explained(flags, booster.out_of_fold()) >= EASY:
            return True
        # Trees need many rows to follow a slanting border, as between two species' proportions.
        values = np.column_stack([standardised(each) for each in booster.matrix.T])
        if np.bincount(booster.y, minlength=booster.classes).min() < 3:
            return False
        linear = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=1e-3)
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        guess = cross_val_predict(linear, values, booster.y, cv=folds, method="predict_proba")
        return explained(flags, guess) >= EASY

    def solo(self, name: str) -> Solo:
        column, classes = self.X[name], self.y if self.task.has_classes else None
        options = [looked_up(lookup_codes(column, classes), self.outcomes, self.weights)]
        if classes is None and column_kind(column) in ("number", "date"):
            options += along(as_floats(column), self.outcomes)
            if _in_the_same_order(as_floats(column), self.y):
                options.append(self.outcomes)
        if column_kind(column) == "text":
            has_word = telling_word(column, self.outcomes)[1]
            options.append(looked_up(has_word, self.outcomes, self.weights))
        shares = [explained(self.outcomes, each, self.weights) for each in options]
        return Solo(name, max(shares), options[int(np.argmax(shares))])

    def verdict(self, solo: Solo, solos: list[Solo], named: set[str]) -> Severity | None:
        """Short of perfect, a column is suspect only if it behaves as a copy of the target."""
        if solo.share < SUSPECT[self.task] and not self.ranks_classes(solo):
            return None
        certain = solo.share >= CERTAIN[self.task]
        telling = solo.share >= TELLING[self.task] or self.ranks_classes(solo)
        if self.X[solo.name].nunique() <= 2 * len(self.given.problem.classes):
            return "warning" if telling else "info"  # it is the label, with a few rows wrong
        rival = next((each for each in solos if each.name not in {solo.name, *named}), None)
        crowded = rival and 1 - rival.share < STANDS_OUT * (1 - solo.share)
        if crowded and self.task.has_classes and not certain:
            return None
        rows = sample_positions(len(self.y), JOINT_ROWS, 0)
        screens_off = self.screens_off([solo.name], solo.fitted[rows, 0], named)
        if screens_off is False:
            return "warning" if solo.share >= NEAR_COPY else None
        sure = (screens_off and telling) or solo.share >= NEAR_COPY
        return "error" if certain else "warning" if sure else "info"

    def ranks_classes(self, solo: Solo) -> bool:
        """With a rare class, a few wrong rows spoil R² but not the ranking."""
        if self.task.predicts_number or self.outcomes.shape[1] > 1 or solo.share < 0.3:
            return False
        flag = self.outcomes[:, 0] > 0
        # Leaving a row out lowers its own class's rate a little, which rounding takes back.
        rate = solo.fitted[:, 0].round(1)
        return (
            FEWEST_MARKED <= flag.sum() < RARE_SHARE * len(flag)
            and roc_area(flag, rate) >= SUSPECT_AUC
        )

    def screens_off(self, columns: list[str], fitted: np.ndarray, named: set[str]) -> bool | None:
        """Whether other columns add nothing to `fitted`; None if they predict nothing anyway."""
        rows = sample_positions(len(self.y), JOINT_ROWS, 0)
        known = ~np.isnan(fitted)
        X = self.X.drop(columns=[*named, *columns]).iloc[rows[known]]
        y = self.y[rows[known]] if self.task.predicts_number else self.outcomes[rows[known], 0]
        if X.empty:
            return None
        if self.task.predicts_number:
            doubt = np.ones(len(y), dtype=bool)
            missed = y - along(fitted[known], y[:, None])[0][:, 0]
        else:  # where the column leaves doubt, the errors of a leak are random
            doubt, missed = np.abs(fitted[known] - 0.5) < 0.45, y - fitted[known]
        if doubt.sum() > FEWEST_ROWS and _predictable(X[doubt], missed[doubt], ADDED_BY_OTHERS):
            return False
        return _predictable(X, y, 0.01) or None

    def joint(self, named: set[str]) -> JointLeak | None:
        rows = sample_positions(len(self.y), JOINT_ROWS, 0)
        X, outcomes = self.X.drop(columns=list(named)).iloc[rows], self.outcomes[rows]
        if len(rows) < joint_leaks.FEWEST_ROWS:
            return None
        if self.task.predicts_number:
            found = joint_leaks.arithmetic_leak(X, self.y[rows])
        else:
            found = joint_leaks.separating_leak(X, outcomes)
        return found or joint_leaks.crossed_leak(X, outcomes)

    def alone(self, solo: Solo, severity: Severity) -> Leak:
        message = (
            f"`{solo.name}` alone explains {percent(min(solo.share, 1))} of the variation in "
            f"`{self.given.target}`, on rows it was not fitted to."
        )
        figure = self.against_target(self.X[solo.name], self.y)
        return Leak([solo.name], severity, message, {"explained": solo.share}, figure)

    def together(self, leak: JointLeak) -> Leak:
        target, rows = self.given.target, sample_positions(len(self.y), JOINT_ROWS, 0)
        exact = leak.share >= EXACT[self.task]
        message = f"{listed(leak.columns)} together explain {percent(leak.share)} of `{target}`"
        if leak.law:
            message += f": it {'is' if exact else 'follows'} {leak.law}"
        first, second = (self.X[name].iloc[rows] for name in leak.columns[:2])
        if self.task.predicts_number:
            name = leak.law.replace("`", "") or "fitted from both"
            figure = self.against_target(pd.Series(leak.fitted, name=name), self.y[rows])
        else:
            figure = _by_class(first, second, self.y[rows], self.given.problem.classes)
        severity: Severity = "error" if exact else "warning"
        return Leak(leak.columns, severity, f"{message}.", {"explained": leak.share}, figure)

    def against_target(self, column: pd.Series, y: np.ndarray) -> Figure:
        classes, target = self.given.problem.classes, self.given.target
        if column_kind(column) == "text":
            word, has = telling_word(column, self.outcomes)
            column = pd.Series(np.where(has, f"has “{word}”", "lacks it"), name=column.name)
        if classes:
            common = np.argsort(-np.bincount(y), kind="stable")[:4]
            return plots.overlay({classes[k]: column[y == k] for k in common}, str(column.name))
        if plots.is_quantity(column):
            return plots.scatter(column, pd.Series(y, name=target))
        return plots.box_plot(plots.as_levels(column, plots.MOST_BOXES), pd.Series(y, name=target))


def _predictable(X: pd.DataFrame, y: np.ndarray, least: float) -> bool:
    booster = QuickBooster.for_check(X, y, TaskType.REGRESSION)
    order = np.random.default_rng(0).permutation(len(y))
    halves = order[::2], order[1::2]
    gains = np.concatenate(
        [booster.y[b] ** 2 - booster.losses(a, b) for a, b in (halves, halves[::-1])]
    )
    return gains.mean() > least and standard_errors(gains) > 2


def _in_the_same_order(values: np.ndarray, y: np.ndarray) -> bool:
    """As a logarithm or a rank is. A few giants can keep a fitted curve from showing that."""
    if np.isnan(values).any() or len(np.unique(values)) < FEWEST_ROWS:
        return False
    return bool(abs(pd.DataFrame({"x": values, "y": y}).corr("spearman").iloc[0, 1]) > SAME_ORDER)


def _is_measurement(column: pd.Series) -> bool:
    """A number with no heap at one value or in gaps, as a leak has where nothing happened."""
    heap = column.value_counts(normalize=True, dropna=False).max()
    return column_kind(column) == "number" and heap < HEAP


def _by_class(first: pd.Series, second: pd.Series, y: np.ndarray, classes: list[str]) -> Figure:
    rarest = int(np.argmin(np.where(np.bincount(y) > 0, np.bincount(y), np.inf)))
    chart, marked = (
        plots.scatter(first[rows], second[rows]) for rows in (y != rarest, y == rarest)
    )
    series = [
        chart.series[0].model_copy(update={"label": "the rest"}),
        marked.series[0].model_copy(update={"kind": "marked", "label": classes[rarest]}),
    ]
    return chart.model_copy(update={"series": series})


def target_leak(given: CheckContext) -> Iterator[Finding]:
    if len(given.problem.y) < FEWEST_ROWS:
        return
    search, goal = LeakSearch(given), given.recipe.goal
    lineage = Lineage(given.table.frame, given.recipe.steps)
    # Past values of the target are known, and they are all that a step can make of it.
    known = {*goal.available, given.target}

    def unconfirmed(name: str) -> bool:
        return not lineage.of(name) & set(given.table.frame) <= known and name not in known

    leaks = [leak for leak in search.find() if any(map(unconfirmed, leak.columns))]
    # Two leaks would excuse each other, but measurements that each part the classes do so rightly.
    measured = all(_is_measurement(search.X[name]) for leak in leaks for name in leak.columns)
    suspects = {name for leak in leaks[: 1 if measured else None] for name in leak.columns}
    easy = bool(leaks) and search.task.has_classes and search.are_easy_classes(suspects)
    for leak in leaks:
        first, own = search.X[leak.columns[0]], [n for n in leak.columns if n in lineage.origins]
        is_label = len(leak.columns) == 1 and (
            column_kind(first) != "number" or first.nunique() <= len(given.problem.classes)
        )
        if easy and not (is_label and leak.severity == "error"):
            message = f"{leak.message} But the other columns tell the classes apart well too."
            leak = replace(leak, severity="info", message=message)
        confirm = Fix(label=f"Mark {listed(own)} as known in time", changes=goal.answered(own))
        yield Finding(
            check="target-leak",
            stage="data",
            why=WHY,
            fix=dropping(leak.columns, given.recipe),
            alternative=confirm if own == leak.columns else None,
            **vars(leak),
        )


CHECK = Check(
    "target-leak", "Columns, or their empty cells, give the target away.", "problem", target_leak
)
