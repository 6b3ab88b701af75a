"""The whole table as a problem has its sample: a batch of labelled rows at a time, with roles."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns
from workbench.base.periods import sortable
from workbench.base.recipe import Recipe
from workbench.base.step_context import StepContext
from workbench.estimators.steps.pipeline import transformers_of
from workbench.estimators.steps.population import acts_before_split, before_split
from workbench.problem.loading import scan_of
from workbench.problem.problem import Problem, labelled_rows
from workbench.sources.batches import apply_formats, formats_for
from workbench.sources.formats import ColumnFormat
from workbench.sources.sampling import chances, unit_keys
from workbench.sources.scan import Part, Scan
from workbench.sources.table import Table
from workbench.sources.times import columns_of

WATCHED_SHARE = 0.2  # of the sample's training rows


class Role(IntEnum):
    """Boosting takes the rows in three stages, so that one fit gives three models.

    The first is scored on the watched rows, the second on the holdout, and the third is saved.
    """

    FIRST = 0
    WATCHED = 1
    HOLDOUT = 2
    GAP = 3  # in time, before the holdout


STAGES = (Role.FIRST, Role.WATCHED, Role.GAP)  # the last role that each learns from


def watched_rows(whole: Problem, raced: Problem) -> np.ndarray:
    """A mask of the sample's training rows: those that the race scored, and more of their kind."""
    scheme, (train, scored) = whole.context.scheme, raced.folds[-1]
    if scheme.time:
        times = sortable(whole.X[scheme.time])
        return (times > times[raced.X.index[train]].max()).to_numpy()
    watched = whole.X.index.isin(raced.X.index[scored])
    if scheme.block:
        return np.isin(whole.X.index // scheme.block, whole.X.index[watched] // scheme.block)
    if scheme.group:
        groups = whole.X[scheme.group]
        return watched | groups.isin(groups[watched].dropna()).to_numpy()
    drawn = np.random.default_rng(scheme.seed).random(len(watched)) < WATCHED_SHARE
    return watched | (drawn & ~whole.X.index.isin(raced.X.index))


@dataclass(frozen=True, eq=False)
class Roles:
    """A row has the role that it, its group or its period has in the sample.

    The others are set aside by chance, as often as the sample's were.
    """

    context: StepContext
    share: float
    keys: np.ndarray  # of the sample's rows or groups, sorted
    known: np.ndarray  # the role of each
    starts: tuple[Any, Any, Any]  # by time: the last first, the last watched, the first held out

    @classmethod
    def of(cls, table: Table, whole: Problem, watched: np.ndarray) -> "Roles":
        assert table.sample
        share, scheme = whole.recipe.validation.holdout, whole.context.scheme
        rows = pd.concat(
            [X[[*filter(None, [scheme.time or scheme.group])]] for X in (whole.X, whole.X_holdout)]
        )
        roles = np.r_[watched, np.full(len(whole.X_holdout), Role.HOLDOUT)].astype(np.int8)
        if scheme.time:
            times, ends = sortable(rows[scheme.time]), [roles == Role.FIRST, roles <= Role.WATCHED]
            aside = times[roles == Role.HOLDOUT].min() if len(whole.X_holdout) else None
            starts = (times[ends[0]].max(), times[ends[1]].max(), aside)
            return cls(whole.context, share, roles[:0], roles[:0], starts)
        rows.index = pd.Index(table.sample.positions[rows.index])
        keys, first = np.unique(_keys(rows, whole.context), return_index=True)
        return cls(whole.context, share, keys, roles[first], (None, None, None))

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        """For rows that are indexed by source row."""
        if time := self.context.scheme.time:
            times, (first, watched, aside) = sortable(rows[time]), self.starts
            roles = (times > first).to_numpy(np.int8)
            if aside is not None:
                roles = np.select(
                    [times >= aside, times > watched], [Role.HOLDOUT, Role.GAP], roles
                )
            return roles.astype(np.int8)
        keys = _keys(rows, self.context)
        aside = chances(keys, self.context.scheme.seed, 1) < self.share
        roles = np.where(aside, Role.HOLDOUT, Role.FIRST).astype(np.int8)
        at = pd.Index(self.keys).get_indexer(keys)
        return np.where(at < 0, roles, self.known[at])


def _keys(rows: pd.DataFrame, context: StepContext) -> np.ndarray:
    group, block = context.scheme.group, context.scheme.block
    blocks = rows.index.to_series() // block if block else None
    return unit_keys(rows.index, rows[group] if group else blocks)


@dataclass(frozen=True, eq=False)
class Batch:
    """`X` is indexed by source row. Of so many rows `read`, the others do not count."""

    X: pd.DataFrame
    y: np.ndarray
    roles: np.ndarray
    read: int


@dataclass(frozen=True, eq=False)
class WholeRows:
    """It holds none of them, so it can be sent to a cluster's workers."""

    scan: Scan
    formats: dict[str, ColumnFormat]
    recipe: Recipe
    context: StepContext
    classes: list[str]
    roles: Roles
    count: int  # of the source

    @classmethod
    def of(cls, table: Table, whole: Problem, raced: Problem) -> "WholeRows":
        roles, formats = Roles.of(table, whole, watched_rows(whole, raced)), table.as_read.formats
        known = (whole.recipe, whole.context, whole.classes)
        if (scan := scan_of(table)).kind == "parquet":
            scan.names  # noqa: B018 - found once, so that no worker opens the others' files
        return cls(scan, formats, *known, roles, table.rows)

    def batches(self, part: Part | None = None, labels_only: bool = False) -> Iterator[Batch]:
        """Of one `part` or of all. With `labels_only`, only what settles which rows count."""
        names = self._deciding() if labels_only else list(self.formats)
        columns = list(dict.fromkeys(c for n in names for c in columns_of(n, self.formats[n])))
        formats, target = formats_for(self.formats, columns), str(self.context.target)
        for cells in self.scan.batches_of(part, columns) if part else self.scan.batches(columns):
            frame = apply_formats(cells, formats)[0]
            if self.context.target_is_derived:
                frame = with_columns(frame, {target: np.nan})
            frame = before_split(frame, self._early_steps, self.context, whole=False).frame
            X, y = labelled_rows(frame, self.recipe.goal, self.classes, [])
            yield Batch(X, y, self.roles(X), len(cells))

    @property
    def _early_steps(self) -> tuple[Any, ...]:
        placed = transformers_of(self.recipe.steps, self.context)
        target = self.context.target
        acts = any(acts_before_split(each) or target in each.named() for each in placed)
        return self.recipe.steps if acts else ()

    def _deciding(self) -> list[str]:
        if self._early_steps:
            return list(self.formats)
        roles, scheme = self.context, self.context.scheme
        return list(
            dict.fromkeys(filter(None, (roles.target, scheme.group, scheme.time, *roles.amounts)))
        )
