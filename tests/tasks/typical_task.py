"""A whole task, which answers every row with the target's mean or median."""

import pandas as pd

from workbench.base.errors import require_columns
from workbench.base.task_type import TaskType
from workbench.deploy.card import SavedModel
from workbench.export.report.page import Section
from workbench.models.leaderboard import new_run
from workbench.models.run import Entry, Raced, load_run, publish
from workbench.tasks.task import Task


class TypicalCard(SavedModel):
    FOLDER = "typical"

    value: float


def target_of(context):
    return context.table.frame[context.recipe.goal.target]


class Typical(Task):
    name = "typical"
    verb = "summarise"
    types = (TaskType.REGRESSION,)

    def applies(self, recipe):
        return recipe.goal.question == "What is typical?"

    def validate(self, context):
        require_columns([context.recipe.goal.target], context.table.frame, "the table")

    def race(self, context, budget=None):
        y = target_of(context)
        errors = {model: (y - y.agg(model)).abs().mean() for model in ("median", "mean")}
        run = new_run(
            context,
            task=TaskType.REGRESSION,
            metric="mae",
            classes=[],
            rows=len(y),
            rows_used=len(y),
            holdout_rows=0,
            folds=0,
            leaderboard=[Entry(model=m, status="done", score=e) for m, e in errors.items()],
            finished=True,
        )
        publish(context.home, run)
        return Raced(run=run.id)

    def save(self, context, run, model, again=False):
        value = target_of(context).agg(model)
        card = TypicalCard.of(context, load_run(context.home, run), model, value=value)
        card.write(context.home)
        return card.shipped()

    def saved(self, project):
        return TypicalCard.find(project)

    def answerer(self, project, recipe):
        value = self.require_saved(project).value
        return lambda tables: (pd.DataFrame({"prediction": value}, tables["rows"].index), [])

    def sections(self, context, run, model):
        return [Section("What is typical", [f"The {model} is {target_of(context).agg(model):g}."])]
