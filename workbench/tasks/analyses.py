"""Saving, reporting and serving as jobs of the app, for whichever task the project has."""

from workbench.deploy.card import Shipped
from workbench.deploy.serve import Serving, serve
from workbench.export.exported import Exported
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.origins import afresh
from workbench.tasks.catalog import saved_task, task_of


@analysis("ship", "Saving the model", ())
def SHIP(context: Context, *, run: str, model: str, again: bool = False) -> Shipped:
    """Its saved result says what was once shipped. What is shipped now, only the card says."""
    return task_of(context.recipe).save(context, run, model, again)


@analysis("report", "Writing the report", lambda recipe: task_of(recipe).report_needs)
def REPORT(context: Context, *, out: str) -> Exported:
    return saved_task(context.home, context.recipe).export(context, "report", out)


@analysis("serve", "Serving", ())
def SERVE(context: Context, *, host: str, port: int, reasons: int = 0) -> Serving:
    context.progress(0, "Loading the model")
    task = saved_task(context.home, context.recipe)
    return serve(
        lambda: task.service(context.home, afresh(context.recipe), reasons),
        host,
        port,
        lambda serving: context.progress(1, serving.url, serving),
    )
