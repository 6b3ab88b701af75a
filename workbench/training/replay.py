"""A run, opened again: its predictions, and its models loaded or trained from the record."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.files import replacing
from workbench.base.jobs.pool import open_pool, run_all
from workbench.base.project import Project
from workbench.estimators.ensemble import Ensemble, Member, Part
from workbench.estimators.steps.building import build_features
from workbench.saved.files import load_model, save_model
from workbench.training.candidates import learner_for, preparation_for
from workbench.training.context import Context
from workbench.training.fitting import FoldData, fit_recorded
from workbench.training.problem import Problem
from workbench.training.run import Candidate, Entry, Run, load_run, run_folder


def entry_path(project: Project, run: Run, model: str, suffix: str) -> Path:
    """Files carry the rows used, since a race on a growing sample scores a model again."""
    if not model.replace("_", "").isalnum():
        raise WorkbenchError(f"Run {run.id} names a model `{model}`, which no race does.")
    return run_folder(project, run.id) / f"{model}-{run.rows_used}{suffix}"


def save_predictions(project: Project, run: Run, model: str, predicted: np.ndarray) -> None:
    with replacing(entry_path(project, run, model, ".parquet")) as scratch:
        pd.DataFrame(predicted).rename(columns=str).to_parquet(scratch, compression=None)


def load_predictions(project: Project, run: Run, model: str) -> np.ndarray:
    path = entry_path(project, run, model, ".parquet")
    try:
        predicted = pd.read_parquet(path).to_numpy()
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{path} is missing or damaged. Race again.") from error
    return predicted if run.classes else predicted[:, 0]


def members_of(run: Run, model: str) -> list[tuple[Entry, Candidate, float]]:
    """The single models behind a row of the leaderboard, with their weights."""
    weights = run.entry(model).weights or {model: 1.0}
    entries = [run.entry(name) for name in weights]
    return [(e, e.candidate, weights[e.model]) for e in entries if e.candidate]


def blueprint(problem: Problem, run: Run, model: str, rows: int | None = None) -> Ensemble:
    """The recorded model, unfitted: for each fold, or else for one fit on so many `rows`."""
    members = []
    for entry, candidate, weight in members_of(run, model):
        iterations = entry.iterations
        if rows is not None:
            # More rows support more iterations, unless the user fixed their number.
            more = rows / max(len(train) for train, _ in problem.folds)
            more = 1 if "iterations" in candidate.params else min(more**0.5, 2)
            iterations = [round(max(iterations) * more)]
        preparation = preparation_for(problem, candidate)
        members.append(
            Member(entry.model, weight, preparation, learner_for(problem, candidate), iterations)
        )
    features = build_features(problem.recipe.steps, problem.context)
    return Ensemble(features, members, run.entry(model).scale, run.entry(model).shift)


def assemble(model: Ensemble, fitted: list[list[Part]]) -> Ensemble:
    """Fit `model` from parts fitted elsewhere: for each part, one for each member."""
    model.parts_ = [
        Part(
            pieces[0].features,
            {style: each for piece in pieces for style, each in piece.preparations.items()},
            {name: each for piece in pieces for name, each in piece.learners.items()},
        )
        for pieces in fitted
    ]
    return model


@dataclass
class Replay:
    """`context` has the run's own recipe, whatever the user has changed since."""

    context: Context
    run: Run

    @classmethod
    def open(cls, context: Context, run_id: str) -> "Replay":
        run = load_run(context.home, run_id)
        recipe = run.recorded_recipe(context.home).edit({"data.path": context.recipe.data.path})
        replay = cls(context.with_recipe(recipe), run)
        if replay.context.table.digest != run.digest:
            name = replay.context.table.path.name
            raise WorkbenchError(f"{name} has changed since run {run.id}. Race again.")
        return replay

    @cached_property
    def problem(self) -> Problem:
        """The problem as it was raced: on a sample, if the table was too large for the budget."""
        return self.context.problem.sample(self.run.rows_used)

    def out_of_fold(self, model: str) -> np.ndarray:
        """A prediction for each row of `problem.X`; only those at `problem.scored` are known."""
        return load_predictions(self.context.home, self.run, model)

    def fold_models(self, model: str) -> Ensemble:
        """A part for each fold: `predict(X, part=k)` has not seen the rows that fold k scores."""

        def train() -> Ensemble:
            parts = [train for train, _ in self.problem.folds]
            unfitted = blueprint(self.problem, self.run, model)
            return self._train(unfitted, model, self.problem.X, self.problem.y, parts)

        return self._kept(model, ".folds.skops", train)

    def evaluated(self, model: str) -> Ensemble:
        """The model that the holdout judges: one fit on all the training rows, and no others."""
        whole = self.context.problem
        return self._kept(model, ".skops", lambda: self._train_once(model, whole.X, whole.y))

    def _kept(self, model: str, suffix: str, train: Callable[[], Ensemble]) -> Ensemble:
        path = entry_path(self.context.home, self.run, model, suffix)
        fitted: Ensemble = load_model(path) if path.exists() else train()
        if not path.exists():
            save_model(fitted, path)
        return fitted

    def refitted(self, model: str) -> Ensemble:
        """The model trained on every labelled row, the holdout included."""
        return self._train_once(model, self.context.problem.X_all, self.context.problem.y_all)

    def _train_once(self, model: str, X: pd.DataFrame, y: np.ndarray) -> Ensemble:
        unfitted = blueprint(self.problem, self.run, model, len(X))
        return self._train(unfitted, model, X, y, [np.arange(len(X))])

    def _train(
        self,
        unfitted: Ensemble,
        model: str,
        X: pd.DataFrame,
        y: np.ndarray,
        parts: list[np.ndarray],
    ) -> Ensemble:
        """What `unfitted.fit(X, y, parts)` gives, on every core."""
        candidates = [candidate for _, candidate, _ in members_of(self.run, model)]
        tasks = [
            (candidate, number, member.iterations[number])
            for number in range(len(parts))
            for candidate, member in zip(candidates, unfitted.members, strict=True)
        ]
        message = f"Training {model} on {len(X):,} rows"
        self.context.progress(0, message)
        data = FoldData(self.problem, X, y, [(rows, rows[:0]) for rows in parts])
        with closing(open_pool(data, self.context.scheduler)) as pool:
            pieces = run_all(
                pool, fit_recorded, tasks, lambda n: self.context.progress(n / len(tasks), message)
            )
        size = len(candidates)
        return assemble(unfitted, [pieces[k : k + size] for k in range(0, len(pieces), size)])
