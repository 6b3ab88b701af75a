"""Whom to treat, as a task. Like a prediction, it saves an estimator that answers rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.base.project import Project
from workbench.base.recipe import Goal, Recipe
from workbench.base.task_type import TaskType
from workbench.checks.inspections import Inspection, Wanted
from workbench.models.run import Raced, Run
from workbench.problem.analysis import PROBLEM, analysis
from workbench.problem.context import Context
from workbench.sources.table import Table
from workbench.tasks.prediction.task import Prediction
from workbench.tasks.task import Task, Trained

if TYPE_CHECKING:
    from workbench.checks.catalog import Check
    from workbench.deploy.card import Shipped
    from workbench.evaluate.scores import Scores
    from workbench.export.report.page import Page
    from workbench.models.budget import Budget

STUDY_NEEDS = (*PROBLEM, "goal.available", "goal.better", "goal.cost")


class Uplift(Prediction):
    name = "uplift"
    verb = "effect on"
    types = (TaskType.UPLIFT,)
    exports = ("model", "report")
    report_needs = ("dismissed", "goal.cost", "goal.better")
    own_keys = ("goal.treatment", "goal.control", "goal.assigned", "goal.cost", "goal.better")
    scorings = Task.scorings  # each run has its own stand-ins for the effects

    def applies(self, recipe: Recipe) -> bool:
        return recipe.goal.treats

    def proposal(self, table: Table, goal: Goal) -> dict[str, Any]:
        from workbench.tasks.uplift.roles import suggest_treatment

        return {"goal.treatment": suggest_treatment(table, goal.target)}

    def models(self, kind: TaskType) -> dict[str, str]:
        from workbench.tasks.uplift.portfolio import model_lines

        return model_lines()

    def validate(self, context: Context) -> None:
        from workbench.tasks.uplift.race import check_uplift

        check_uplift(context)

    def race(self, context: Context, budget: Budget | None = None) -> Raced:
        from workbench.tasks.uplift.race import race_learners

        return race_learners(context, budget)

    def holdout(self, context: Context, run: str, model: str) -> Scores:
        from workbench.evaluate.scores import Scores
        from workbench.tasks.uplift.evaluation import EFFECTS
        from workbench.tasks.uplift.study import METRIC

        found = context.result(EFFECTS, run=run, model=model, holdout=True).targeting
        if found is None:
            return Scores(metric=METRIC)
        scores = {METRIC: found.r_score}
        return Scores(metric=METRIC, rows=found.rows, scores=scores, baseline={METRIC: 0})

    def save(self, context: Context, run: str, model: str, again: bool = False) -> Shipped:
        from workbench.deploy.save_model import ship
        from workbench.tasks.uplift.replay import write_effects

        return ship(context, run, model, again, write_effects)

    def train(self, context: Context, run: Run | None, refit: bool, started: float) -> Trained:
        from workbench.tasks.uplift.evaluation import EFFECTS
        from workbench.tasks.uplift.report import conclusion

        trained = Task.train(self, context, run, refit, started)
        model = trained.shipped.model
        found = context.result(EFFECTS, run=trained.run.id, model=model, holdout=True)
        return replace(trained, conclusion=conclusion(found), facts={"uplift": found})

    def checks(self) -> Sequence[Check]:
        from workbench.tasks.uplift.checks import UPLIFT_CHECKS

        return UPLIFT_CHECKS

    def inspections(self, recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
        return [(STUDY_CHECKS, {})]

    def report(self, context: Context) -> Page:
        from workbench.export.report.page import run_page
        from workbench.tasks.uplift.report import sections

        card, at_todays_cost = self.require_saved(context.home), partial(sections, context.recipe)
        tried = self.attempts_section(context)
        return run_page(context, card, self.holdout, at_todays_cost, self.findings, tried)


@analysis("study-checks", "Checking the arms", STUDY_NEEDS)
def STUDY_CHECKS(context: Context) -> Inspection:
    from workbench.tasks.uplift.checks import inspect_study

    return inspect_study(context)
