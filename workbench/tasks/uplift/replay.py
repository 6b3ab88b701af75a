"""A run of learners, opened again: its evaluated model, and the one to save."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.base.jobs.pool import open_pool, run_all
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.weights import weights_in
from workbench.data.effects.cross_fitting import CrossFit
from workbench.deploy.save_model import Fitted, save_checked
from workbench.estimators.effect_blend import EffectBlend, summed
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.models.allowance import fits_at_once
from workbench.models.budget import more_iterations
from workbench.models.candidates import candidate_for
from workbench.models.replay import Replay, entry_path, members_of
from workbench.models.run import Run
from workbench.problem.context import Context
from workbench.saved.files import prepare_to_save
from workbench.tasks.uplift.learners import (
    Regression,
    Rows,
    average_effects,
    fit_learner,
    fit_member,
)
from workbench.tasks.uplift.study import Study, build_study, comparable

Side = Literal["training", "all"]  # the rows outside the holdout, or every row
OVERLAP_ITERATIONS = 100


def keep_cross_fit(project: Project, run: Run, side: Side, fit: CrossFit) -> None:
    columns = pd.DataFrame(np.hstack([fit.propensities, fit.outcomes])).rename(columns=str)
    with suppress(ReadOnlyError), project.replacing(_path(project, run, side)) as scratch:
        columns.to_parquet(scratch)


def _path(project: Project, run: Run, side: Side) -> Path:
    return entry_path(project, run, f"nuisance_{side}", ".parquet")


@dataclass(frozen=True, eq=False)
class RacedStudy:
    """`context` has the run's own recipe."""

    context: Context
    run: Run
    study: Study

    @classmethod
    def of(cls, replay: Replay) -> "RacedStudy":
        context = replay.context
        return cls(context, replay.run, build_study(context.table, context.recipe))

    def rows(self, side: Side) -> tuple[pd.DataFrame, np.ndarray]:
        problem = self.study.problem
        return (problem.X, problem.y) if side == "training" else (problem.X_all, problem.y_all)

    def cross_fit(self, side: Side) -> CrossFit:
        (X, y), path = self.rows(side), _path(self.context.home, self.run, side)
        if not path.exists():
            self.context.progress(0, "Cross-fitting the scores")
            fit = self.study.cross_fit(X, y)
            keep_cross_fit(self.context.home, self.run, side, fit)
            return fit
        try:
            propensities, outcomes = np.hsplit(pd.read_parquet(path).to_numpy(), 2)
        except (OSError, ValueError) as error:
            raise WorkbenchError(f"{path} is damaged. Race again.") from error
        weights = weights_in(X, self.study.problem.context)
        return CrossFit(self.study.codes(X), y.astype(float), propensities, outcomes, weights)

    def fitted(self, model: str, side: Side) -> StepPipeline:
        """A row of the leaderboard, trained on these rows."""
        (X, y), fit = self.rows(side), self.cross_fit(side)
        rows = Rows.of(self.study, X, y, [(np.arange(len(y)), np.arange(0))])
        longer = more_iterations(len(y) / self.run.rows_used)
        members = [each for each in members_of(self.run, model) if each[0].model != "baseline"]
        tasks = [
            (candidate, 0, fit, [round(count * longer) for count in entry.iterations])
            for entry, candidate, _ in members
        ]
        message, workers = (
            f"Training {model} on {len(y):,} rows",
            fits_at_once(rows.data.problem, X),
        )
        with closing(open_pool(rows, self.context.scheduler, workers)) as pool:
            learnt = run_all(
                pool,
                fit_learner,
                tasks,
                lambda done: self.context.progress(done / len(tasks), message),
                meanwhile=prepare_to_save,
            )
        weights = [weight for _, _, weight in members]
        parts = [(each.model, weight) for each, weight in zip(learnt, weights, strict=True)]
        level = np.r_[average_effects(fit), 0]
        parts.append((EffectBlend([], np.empty((0, len(level))), level), 1 - sum(weights)))
        if len(comparable(fit)) < len(y):
            parts.append((self._overlap_model(rows, fit), 1))
        steps: StepPipeline = rows.data.stepped(0)[0]
        return steps.with_model(summed(parts))

    def _overlap_model(self, rows: Rows, fit: CrossFit) -> EffectBlend:
        """It learns which rows lack overlap, so that new rows like them are flagged."""
        candidate = candidate_for(self.study.regression, "lightgbm", target="none")
        ready, loading = rows.data.prepared(0, candidate), np.eye(len(fit.shares))[-1]
        every = np.ones(len(ready.rows))
        lacking = Regression(every > 0, ~fit.overlaps[ready.rows], every, loading)
        member = fit_member(self.study, candidate, ready, lacking, OVERLAP_ITERATIONS)
        return EffectBlend([("overlap", member)], loading[None], np.zeros(len(loading)))


def write_effects(current: Recipe, replay: Replay, model: str, path: Path, again: bool) -> Fitted:
    raced, started = RacedStudy.of(replay), time.monotonic()
    fitted, problem = raced.fitted(model, "all"), raced.study.problem
    seconds = time.monotonic() - started
    save_checked(fitted, replay, model, path)
    scored = pd.DataFrame({"target": problem.y_all}, problem.X_all.index)
    return Fitted(fitted, seconds, scored, {"arms": raced.study.arms}, problem)
