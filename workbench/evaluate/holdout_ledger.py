"""The count of distinct models scored on the holdout. It is no part of the recipe, so undo cannot
rewind it; each model is one small file, so two writers cannot lose each other's entry.
"""

from pathlib import Path

from workbench.base.project import Project
from workbench.base.recipe import digest
from workbench.models.run import Run

# The keys of the goal that change what is fitted.
_GOAL_KEYS = ("target", "positive", "transform", "group", "time")
# These count only once they are set.
_OPTIONAL_KEYS = (
    "unavailable",
    "weight",
    "exposure",
    "monotone",
    "power",
    "quantile",
    "series",
    "horizon",
    "treatment",
    "control",
    "assigned",
)


def _entry(project: Project, run: Run, model: str) -> Path:
    """Named by what was fitted, so that racing again to the same model does not count twice."""
    entry, recipe = run.entry(model), run.recipe
    members = [run.entry(name) for name in entry.weights or [model]]
    fitted = [
        [run.source, run.rows_used, recipe.get("steps"), recipe.get("validation")],
        [recipe.get("goal", {}).get(key) for key in _GOAL_KEYS],
        [recipe.get("models", {}).get("class_weight"), entry.weights],
        [each.model_dump(mode="json", include={"candidate", "iterations"}) for each in members],
    ]
    fitted += filter(None, map(recipe.get("goal", {}).get, _OPTIONAL_KEYS))
    fitted += filter(None, [recipe.get("forecast")])
    return project.folder / "ledger" / f"{digest(fitted)}.txt"


def record(project: Project, run: Run, model: str) -> None:
    if not is_revealed(project, run, model):
        project.write_text(_entry(project, run, model), f"{model} of run {run.id}\n")


def is_revealed(project: Project, run: Run, model: str) -> bool:
    return _entry(project, run, model).exists()


def models_scored(project: Project) -> int:
    return len(list(project.folder.glob("ledger/[!.]*.txt")))
