"""A clustering of a finished run, fitted again from its record."""

from workbench.errors import WorkbenchError
from workbench.features.pipeline import build_features
from workbench.jobs.context import Context
from workbench.models.clustering.catalog import clusterer_for
from workbench.models.clustering.partition import Partition
from workbench.models.clustering.placement import Placement
from workbench.models.clustering.segmenter import Segmenter
from workbench.models.problem import Problem
from workbench.models.replay import Replay
from workbench.models.run import Candidate, Run


def unfitted_segmenter(problem: Problem, candidate: Candidate) -> Segmenter:
    """Fitting it on `problem.X` gives the candidate's segments."""
    return Segmenter(
        build_features(problem.recipe.steps, problem.context),
        Placement(problem.recipe.clustering.scale),
        Partition(clusterer_for(candidate.model).name, dict(candidate.params), candidate.seed),
    )


def fitted_segmenter(context: Context, run: Run, model: str) -> Segmenter:
    """The segments that the run scored, whatever the user has changed in the recipe since."""
    candidate = run.entry(model).candidate
    if candidate is None:
        raise WorkbenchError(f"Run {run.id} does not record how `{model}` was made. Race again.")
    problem = Replay.open(context, run.id).context.problem
    return unfitted_segmenter(problem, candidate).fit(problem.X)
