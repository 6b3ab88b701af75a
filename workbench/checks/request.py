"""The checks as a command or a notebook asks for them."""

from collections.abc import Sequence
from pathlib import Path

from workbench.base.errors import WorkbenchError, nearest, require_columns
from workbench.base.recipe import Recipe
from workbench.checks.catalog import checks
from workbench.checks.inspect import inspect
from workbench.checks.inspections import Inspection
from workbench.evaluate.other_file import read_like
from workbench.models.run import RACE, load_runs
from workbench.problem.context import Context
from workbench.tasks.audit.checks.catalog import AUDIT_CHECKS
from workbench.tasks.audit.rows import audited
from workbench.tasks.forecast.checks import FORECAST_CHECKS


def check_source(
    context: Context, drop: Sequence[str] = (), dismiss: Sequence[str] = ()
) -> tuple[Inspection, Recipe]:
    """What the checks find, on a project's run of this recipe too, and the recipe they saw."""
    recipe = context.recipe
    own = AUDIT_CHECKS if recipe.audit else FORECAST_CHECKS if recipe.goal.forecasts else None
    known = [each.id for each in own or checks().values()]
    for name in dismiss:
        if name.partition(":")[0] not in known:
            raise WorkbenchError(f"There is no check `{name}`. {nearest(name, known)}")
    if recipe.audit:
        audited(context)  # or an audit with no predictions would pass as clean
    require_columns(drop, context.table.frame, context.table.path.name)
    runs = load_runs(context.project)[0] if context.project else []
    run = next((each for each in runs if each.key == context.key(RACE)), None)
    steps = [*[{"op": "drop_columns", "columns": drop}] * bool(drop), *recipe.steps]
    recipe = recipe.edit({"steps": steps, "dismissed": [*recipe.dismissed, *dismiss]})
    inspection = inspect(context.with_recipe(recipe), run)
    other = recipe.audit.train if recipe.audit else recipe.data.test
    if other and "drift" in inspection.failed:
        read_like(Path(other), context.table)  # an unreadable file is a mistake, not a finding
    return inspection, recipe
