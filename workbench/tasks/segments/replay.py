"""A clustering of a finished run, fitted again from its record, and saved."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import Recipe
from workbench.deploy.save_model import Fitted, save_checked
from workbench.estimators.clustering.catalog import clusterer_for
from workbench.estimators.clustering.partition import Partition
from workbench.estimators.clustering.placement import Placement
from workbench.estimators.clustering.segmenter import Segmenter
from workbench.estimators.steps.pipeline import build_steps
from workbench.models.replay import Replay
from workbench.models.run import Candidate, Run
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.tasks.segments.numbering import numbered


def unfitted_segmenter(problem: Problem, candidate: Candidate) -> Segmenter:
    """Fitting it on `problem.X` gives the candidate's segments."""
    return Segmenter(
        build_steps(problem.recipe.steps, problem.context),
        Placement(problem.recipe.clustering.scale),
        Partition(clusterer_for(candidate.model).name, dict(candidate.params), candidate.seed),
    )


def fitted_segmenter(context: Context, run: Run, model: str) -> Segmenter:
    """The segments that the run scored, whatever the user has changed in the recipe since."""
    candidate = run.entry(model).candidate
    if candidate is None:
        raise WorkbenchError(f"Run {run.id} does not record how `{model}` was made. Race again.")
    problem = Replay.open(context, run.id).context.problem
    segmenter = unfitted_segmenter(problem, candidate).fit(problem.X)
    return numbered(segmenter, context, run, model, problem.X)


def write_segmenter(current: Recipe, replay: Replay, model: str, path: Path, again: bool) -> Fitted:
    started, context = time.monotonic(), replay.context
    named = context.recipe.edit({"clustering.names": current.clustering.names})
    segmenter = fitted_segmenter(context.with_recipe(named), replay.run, model)
    save_checked(segmenter, replay, model, path)
    segments = np.asarray(segmenter.predict(context.problem.X))
    scored = pd.DataFrame({"0": segments, "target": segments}, index=context.problem.X.index)
    seconds = time.monotonic() - started
    return Fitted(segmenter, seconds, scored, {"segments": int(segments.max()) + 1})
