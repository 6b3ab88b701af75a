"""A run, opened again: its predictions, and its models loaded or trained from the record."""

import math
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from workbench.base.errors import ReadOnlyError, WorkbenchError
from workbench.base.jobs.pool import run_all
from workbench.base.locks import in_turn
from workbench.base.project import Project, on_files_of
from workbench.estimators.blend import combined
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.models.allowance import allowance, fits_at_once
from workbench.models.budget import MOST_EXTRA_ITERATIONS, MOST_WHEN_SAMPLED, more_iterations
from workbench.models.every_row.fit import at_stage, fit_every_row
from workbench.models.fit_sizes import on_half, rows_that_fit
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.run import Candidate, Entry, Run, load_run, run_folder
from workbench.problem.context import Context, source_key
from workbench.problem.loading import sample_key
from workbench.problem.problem import Problem
from workbench.saved.files import load_model, prepare_to_save, save_model
from workbench.saved.format1.folds import recorded_folds, require_same_periods
from workbench.sources.sampling import weights_of

T = TypeVar("T")
STAGES_FILE = ".stages.skops"


def entry_path(project: Project, run: Run, model: str, suffix: str) -> Path:
    """Files carry the rows used, since a race on a growing sample scores a model again."""
    if not model.replace("_", "").isalnum():
        raise WorkbenchError(f"Run {run.id} names a model `{model}`, which no race does.")
    return run_folder(project, run.id) / f"{model}-{run.rows_used}{suffix}"


def save_predictions(project: Project, run: Run, model: str, predicted: np.ndarray) -> None:
    with project.replacing(entry_path(project, run, model, ".parquet")) as scratch:
        pd.DataFrame(predicted).rename(columns=str).to_parquet(scratch, compression=None)


def load_predictions(project: Project, run: Run, model: str) -> np.ndarray:
    path = entry_path(project, run, model, ".parquet")
    try:
        predicted = pd.read_parquet(path).to_numpy()
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{path} is missing or damaged. Race again.") from error
    return predicted if run.classes else predicted[:, 0]


def raced_problem(whole: Problem, run: Run) -> Problem:
    """On a sample or on fewer folds, if the table was too large for the budget."""
    problem = whole.sample(run.rows_used)
    if run.migrated:
        folds = recorded_folds(problem.X, problem.y, problem.context.scheme, problem.folds)
        problem = replace(problem, folds=folds)
    return problem.on_last_folds(run.folds)


def members_of(run: Run, model: str) -> list[tuple[Entry, Candidate, float]]:
    """The single models behind a row of the leaderboard, with their weights."""
    weights = run.entry(model).weights or {model: 1.0}
    entries = [run.entry(name) for name in weights]
    return [(e, e.candidate, weights[e.model]) for e in entries if e.candidate]


def raced_rows(problem: Problem, entry: Entry) -> int:
    """Those that it learnt from in its largest fold."""
    rows = max(len(train) for train, _ in problem.folds)
    return min(entry.candidate.most_rows or rows, rows) if entry.candidate else rows


def iterations_for(
    problem: Problem, entry: Entry, rows: int, most: float = MOST_EXTRA_ITERATIONS
) -> int:
    """For one fit on so many `rows`. More rows support more, unless the user fixed their number."""
    if entry.candidate and "iterations" in entry.candidate.params:
        return max(entry.iterations)
    return round(max(entry.iterations) * more_iterations(rows / raced_rows(problem, entry), most))


def assemble(run: Run, model: str, members: list[StepPipeline]) -> StepPipeline:
    """A row of the leaderboard, from its members as they were fitted on the same rows."""
    entry, recorded = run.entry(model), members_of(run, model)
    blends = {each.model: fit[-1] for (each, _, _), fit in zip(recorded, members, strict=True)}
    weights, scale = [weight for _, _, weight in recorded], entry.scale
    if entry.weights and any(each.scale != 1 for each, _, _ in recorded):
        weights = [weight * each.scale for each, _, weight in recorded]
        scale *= sum(weights)  # which the average divides by
    blend = combined(blends, weights, scale=scale, shift=entry.shift, power=entry.power)
    return members[0][:-1].with_model(blend)


@dataclass
class Replay:
    """`context` has the run's own recipe, whatever the user has changed since."""

    context: Context
    run: Run
    training_seconds: float = 0  # of the last final model that it gave

    @classmethod
    def open(cls, context: Context, run_id: str) -> "Replay":
        run = load_run(context.home, run_id)
        recipe = on_files_of(run.recorded_recipe(context.home), context.recipe)
        then = context.with_recipe(recipe)
        is_zoned_anew = then.table.options.zone and not recipe.data.zone
        if is_zoned_anew and source_key(then.table) != run.source:  # it was raced in UTC
            then = then.with_recipe(recipe.edit({"data.zone": "UTC"}))
        if then.table.sample and then.table.sample.key != sample_key(recipe):
            then = replace(then, known_table=None)
        replay = cls(then, run)
        if replay.context.table.digest != run.digest:
            name = replay.context.table.path.name
            raise WorkbenchError(f"{name} has changed since run {run.id}. Race again.")
        if recipe.data.related and source_key(replay.context.table) != run.source:
            raise WorkbenchError(
                f"A related table has changed since run {run.id}, or an earlier Workbench "
                "summarised it otherwise. Race again."
            )
        if run.migrated and recipe.goal.time:
            require_same_periods(then.table.frame[recipe.goal.time], run.id)
        return replay

    @cached_property
    def problem(self) -> Problem:
        return raced_problem(self.context.problem, self.run)

    def out_of_fold(self, model: str) -> np.ndarray:
        """A prediction for each row of `problem.X`; only those at `problem.scored` are known."""
        return load_predictions(self.context.home, self.run, model)

    def fold_models(self, model: str) -> list[StepPipeline]:
        """One for each fold, which has not seen the rows that the fold scores."""
        if self.run.entry(model).stages:
            return [self._stage(model, 0)]
        return self._kept(model, ".folds.skops", lambda: self._train_folds(model))

    def evaluated(self, model: str) -> StepPipeline:
        """The model that the holdout judges: one fit on the training rows, and no others."""
        if self.run.entry(model).stages:
            return self._stage(model, 1)
        return self._kept(model, ".skops", lambda: self._final(model, False))

    def is_refitted(self, model: str) -> bool:
        """Whether the model to save also learns from the holdout.

        One that has no time for all the training rows would gain nothing, unless they are later.
        """
        whole = self.context.problem
        wants_more = not self.run.entry(model).final_rows or bool(whole.context.scheme.time)
        return wants_more and len(whole.X) < len(whole.X_all)

    def refitted(self, model: str, again: bool = False) -> StepPipeline:
        """The model trained on every labelled row, the holdout included.

        That of a whole table is kept from its race, unless it is to be trained `again`.
        """
        if self.run.entry(model).stages:
            return self._stage(model, 2, again)
        return self._final(model, self.is_refitted(model))

    def _stage(self, model: str, stage: int, again: bool = False) -> StepPipeline:
        def train() -> StepPipeline:
            self._require_same_weights()
            return fit_every_row(self.context, self.problem, entry, self.context.progress).model

        entry, home = self.run.entry(model), self.context.home
        if again:
            save_model(train(), entry_path(home, self.run, model, STAGES_FILE), home)
        fitted, self.training_seconds = self._kept(model, STAGES_FILE, train), entry.seconds
        return assemble(self.run, model, [at_stage(fitted, entry.stages[stage])])

    def train_final(self, model: str, refits: list[bool]) -> None:
        """Side by side: the evaluated model for a False, and the refitted one for a True."""
        if self.run.entry(model).stages:
            return
        whole = self.context.problem
        training = whole.X_all.index.get_indexer(whole.X.index)
        rows = [np.arange(len(whole.X_all)) if each else training for each in refits]
        data = FoldData(self.problem, whole.X_all, whole.y_all, [(r, np.arange(0)) for r in rows])
        started, fits = time.monotonic(), self._train_once(model, data)
        each_row = (time.monotonic() - started) / sum(map(len, rows))
        for refit, fitted, learnt in zip(refits, fits, rows, strict=True):
            self.context.trained[self.run.id, model, refit] = fitted, each_row * len(learnt)

    def _final(self, model: str, refit: bool) -> StepPipeline:
        if (key := (self.run.id, model, refit)) not in self.context.trained:
            self.train_final(model, [refit])
        fitted: StepPipeline
        fitted, self.training_seconds = self.context.trained.pop(key)
        return fitted

    def _require_same_weights(self) -> None:
        """A threshold from the run's predictions would not fit a model with other weights."""
        table = self.context.table
        if weights_of(table) is not None and source_key(table) != self.run.source:
            raise WorkbenchError(
                f"Run {self.run.id} did not weight its sample as a model does now. Race again."
            )

    def _kept(self, model: str, suffix: str, train: Callable[[], T]) -> T:
        path = entry_path(self.context.home, self.run, model, suffix)
        if not path.exists():
            with in_turn(path.parent):  # the jobs of several views may want it at once
                if not path.exists():
                    fitted = train()
                    with suppress(ReadOnlyError):
                        save_model(fitted, path, self.context.home)
                    return fitted
        return cast(T, load_model(path))

    def _train_folds(self, model: str) -> list[StepPipeline]:
        def task(entry: Entry, candidate: Candidate, fold: int) -> tuple[Any, ...]:
            return candidate, fold, entry.iterations[fold], entry.rows[fold] if entry.rows else 0

        return self._train(model, FoldData.of(self.problem), task)

    def _train_once(self, model: str, data: FoldData) -> list[StepPipeline]:
        """Each member on as many rows as its run had time for, and as there is memory for."""
        planned = self.run.entry(model).final_rows
        most = max(planned.values(), default=len(data.X))
        longest = MOST_WHEN_SAMPLED if planned else MOST_EXTRA_ITERATIONS
        fits = len(members_of(self.run, model)) * len(data.folds)
        workers = min(fits_at_once(self.problem, data.X.iloc[:most]), fits)
        allowed = math.inf if self.context.scheduler else allowance(self.problem, workers)

        def task(entry: Entry, candidate: Candidate, fold: int) -> tuple[Any, ...]:
            rows = min(planned.get(entry.model, len(data.X)), data.rows_for(fold, candidate))
            rows = rows_that_fit(self.problem, candidate, allowed, rows)
            candidate = candidate.model_copy(update={"most_rows": rows})
            return candidate, fold, iterations_for(self.problem, entry, rows, longest), 0

        return self._train(model, data, task, workers)

    def _train(
        self, model: str, data: FoldData, task: Callable[..., tuple[Any, ...]], workers: int = 0
    ) -> list[StepPipeline]:
        """The recorded model for each of the folds of `data`, on every core, the slowest first."""
        self._require_same_weights()
        members, folds = members_of(self.run, model), range(len(data.folds))
        tasks = {
            (entry.model, k): task(entry, candidate, k)
            for entry, candidate, _ in sorted(members, key=lambda each: -each[0].refit_seconds)
            for k in folds
        }

        def smaller(candidate: Candidate, fold: int, *size: int) -> tuple[Any, ...] | None:
            half = on_half(candidate, len(data.folds[fold][0]))
            return (half, fold, *size) if half else None

        rows = max(data.rows_for(fold, candidate) for candidate, fold, *_ in tasks.values())
        message = f"Training {model} on {rows:,} rows"
        self.context.progress(0, message)
        with closing(data.pool(self.context.scheduler, workers)) as pool:
            done = run_all(
                pool,
                fit_candidate,
                list(tasks.values()),
                lambda n: self.context.progress(n / len(tasks), message),
                meanwhile=prepare_to_save,
                smaller=smaller,
            )
        fits = dict(zip(tasks, done, strict=True))
        return [assemble(self.run, model, [fits[e.model, k] for e, _, _ in members]) for k in folds]
