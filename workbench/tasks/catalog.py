"""The tasks, and which of them a recipe asks for."""

from collections.abc import Sequence

from workbench.base.project import Project, with_table
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.evaluate.attempts import Attempt, Standings, attempts
from workbench.models.run import Raced, Run, load_runs
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.tasks.audit.task import Auditing
from workbench.tasks.forecast.task import Forecasting
from workbench.tasks.prediction.task import Prediction
from workbench.tasks.segments.task import Segmenting
from workbench.tasks.task import Task
from workbench.tasks.uplift.task import Uplift

# The first that applies is taken, and prediction applies to any recipe.
TASKS: list[Task] = [Auditing(), Uplift(), Forecasting(), Segmenting(), Prediction()]


def task_of(recipe: Recipe) -> Task:
    return next(task for task in TASKS if task.applies(recipe))


def task_named(name: str) -> Task:
    return next(task for task in TASKS if task.name == name)


def task_for(kind: TaskType | None) -> Task:
    """With no type chosen, a target means a classification or a regression."""
    return next(task for task in TASKS if (kind or TaskType.REGRESSION) in task.types)


def saved_task(project: Project, recipe: Recipe) -> Task:
    """The task of the project's saved model, which the recipe may have left since."""
    own = task_of(recipe)
    return next((task for task in (own, *TASKS) if task.saved(project)), own)


@analysis("race", "Racing models", lambda recipe: task_of(recipe).race_needs(recipe))
def RACE(context: Context) -> Raced:
    return task_of(context.recipe).race(context)


@analysis("standings", "Comparing the runs", ("goal", "validation", "steps", "models", "forecast"))
def STANDINGS(context: Context, *, version: list[str]) -> Standings:
    return task_of(context.recipe).standings(context)


def standings_version(runs: Sequence[Run]) -> list[str]:
    """It changes with each new run, and when a stopped one goes on."""
    return [f"{run.id} {run.seconds}" for run in runs]


def attempts_in(project: Project, table: str | None = None) -> tuple[list[Attempt], Standings]:
    """`table` says where the project's table is now."""
    context = Context(with_table(project.read_recipe(), table), project)
    found = task_of(context.recipe).standings(context)
    return attempts(load_runs(project)[0], found), found
