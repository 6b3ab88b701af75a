"""What a check is given to look at. Whatever several checks need is worked out once."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.base.weights import sample_weights, uniform_positions
from workbench.checks.evidence.clues import Clues
from workbench.checks.evidence.proofs import Proof, proofs
from workbench.estimators.boosting import few_classes
from workbench.estimators.importance import Importances, measure_importance
from workbench.estimators.steps.pipeline import required_columns
from workbench.estimators.steps.population import before_predict, unlearnt_features
from workbench.evaluate.other_file import read_like
from workbench.evaluate.run_rows import out_of_fold_rows
from workbench.evaluate.scored_rows import ScoredRows
from workbench.evaluate.thresholds import with_threshold
from workbench.features.correlation import correlation
from workbench.features.quick_model import QuickModel, quick_model
from workbench.models.replay import Replay
from workbench.models.run import Entry, Run
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.sources.related import RelatedTables
from workbench.sources.table import Table

# Pitfalls are large effects, and so many rows show them as clearly as a million would.
SAMPLE_ROWS = 10_000
IMPORTANCE_ROWS, IMPORTANCE_COLUMNS = 4_000, 100


@dataclass(frozen=True, eq=False)
class SecondFile:
    """`rows` has every column of the table. Those that the file lacks are `absent`, and empty."""

    name: str
    rows: pd.DataFrame
    absent: list[str]


@dataclass
class CheckContext:
    """`context` has the user's recipe. With a `replay`, `problem` is the one that was raced."""

    context: Context
    problem: Problem
    replay: Replay | None = None
    tries_fixes: ClassVar[bool] = True  # there is a model to try them on

    @classmethod
    def of(cls, context: Context) -> "CheckContext":
        """Until there is a target, the rows are prepared as they would be for clustering."""
        recipe = context.recipe
        if recipe.goal.target is None:
            recipe = recipe.edit({"goal.task": TaskType.CLUSTERING, "goal.metric": None})
        context.table  # noqa: B018 - read once, before the context is copied
        return cls(context, context.with_recipe(recipe).problem)

    @classmethod
    def of_run(cls, context: Context, replay: Replay) -> "CheckContext":
        return cls(context, replay.problem, replay)

    @property
    def recipe(self) -> Recipe:
        return self.context.recipe

    @property
    def table(self) -> Table:
        return self.context.table

    @property
    def has_target(self) -> bool:
        return self.problem.task.supervised

    @property
    def target(self) -> str:
        return self.problem.context.target or ""

    @cached_property
    def features(self) -> pd.DataFrame:
        """The training rows, with the columns that reach a model."""
        return self.as_features(self.problem.X)

    def as_features(self, rows: pd.DataFrame) -> pd.DataFrame:
        return unlearnt_features(rows, self.problem.recipe.steps, self.problem.context)

    @cached_property
    def columns(self) -> list[str]:
        """The table's own columns that a finding may name: not the target, nor the unavailable."""
        barred = {*self.problem.context.unavailable, *self._summaries}
        return [n for n in self.problem.X if n in self.table.formats and n not in barred]

    @cached_property
    def _summaries(self) -> set[str]:
        """Of related tables or of a log. They overlap and grow by design."""
        logged = self.table.logged
        return {*self.table.summaries, *(logged.features if logged else ())}

    @property
    def quick(self) -> QuickModel:
        return quick_model(self.problem)

    @cached_property
    def clues(self) -> Clues:
        """Not of a log's summaries, whose past may well foretell its future."""
        past = self.table.logged.known_in_time if self.table.logged else ()
        return Clues.of(self.problem, self.features.drop(columns=list(past), errors="ignore"))

    @cached_property
    def proofs(self) -> list[Proof]:
        return proofs(self.clues)

    def sample(self, most: int = SAMPLE_ROWS) -> tuple[pd.DataFrame, np.ndarray]:
        """Some of the training rows' features, in the file's order, and their targets.

        Each class has its share of the table.
        """
        rows = uniform_positions(len(self.features), sample_weights(self.problem.X))
        rows = rows[sample_positions(len(rows), most, 0)]
        return self.features.iloc[rows], self.problem.y[rows]

    @cached_property
    def importances(self) -> Importances:
        """What the features are worth on unseen rows; of a wide table, the most promising."""
        wide, rows = self.features.shape[1] > IMPORTANCE_COLUMNS, len(self.features)
        small = self.problem.sample(min(IMPORTANCE_ROWS, rows * 2 // 3 if wide else rows))
        X = self.features.loc[small.X.index]
        if wide:
            # Picked on other rows, or the luckiest noise would be picked and then confirmed.
            rest = np.flatnonzero(~self.features.index.isin(X.index))[:IMPORTANCE_ROWS]
            others, y = self.features.iloc[rest], self.problem.y[rest]
            links = pd.Series({n: abs(correlation(others[n], y, small.task) or 0) for n in X})
            X = X[links.nlargest(IMPORTANCE_COLUMNS).index]
        return measure_importance(X, few_classes(small.y, small.task), small.task, small.folds)

    @cached_property
    def sources(self) -> list[str]:
        """The file's columns that reach a model, as they are or through a step."""
        problem = self.problem
        needed = required_columns(problem.X, problem.recipe.steps, problem.context)
        return [name for name in needed if name not in self._summaries]

    @cached_property
    def test(self) -> SecondFile | None:
        """The file of `data.test`, read as a model of the table would read it."""
        if not self.recipe.data.test:
            return None
        path, table, problem = Path(self.recipe.data.test), self.table, self.problem
        known = read_like(path, table)
        related = RelatedTables(table.links, problem.recipe.data.related)
        if set(related.ours) <= set(known):
            known = related.joined(known)
        absent = [name for name in table.frame if name not in known]
        rows = pd.concat([known, table.frame[absent].head(0).reindex(known.index)], axis=1)
        rows = before_predict(rows, problem.recipe.steps, problem.context)
        return SecondFile(path.name, rows, absent)

    @property
    def raced(self) -> Replay:
        assert self.replay, "only a check that needs a run may ask for it"
        return self.replay

    @property
    def run(self) -> Run:
        return self.raced.run

    @property
    def chosen(self) -> Entry:
        """The model that would be evaluated and deployed."""
        return self.run.entry(self.run.chosen(self.recipe))

    @cached_property
    def scored(self) -> ScoredRows:
        """The chosen model's out-of-fold predictions."""
        return self.scored_by(self.chosen)

    def scored_by(self, entry: Entry) -> ScoredRows:
        """At the leaderboard's thresholds, which follow a payoff only if profit is the metric."""
        scored = out_of_fold_rows(self.raced, entry.model)
        payoff = self.problem.recipe.goal.payoff if scored.metric.name == "profit" else None
        return with_threshold(scored, payoff=payoff) if scored.metric.decisions else scored
