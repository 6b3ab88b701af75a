"""Prediction as a task: a race on folds, a holdout, and a saved estimator that answers rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.task_type import SUPERVISED, TaskType
from workbench.checks.due_checks import inspections_for
from workbench.checks.inspections import Wanted
from workbench.evaluate.attempts import Scorings
from workbench.export.exported import Exported
from workbench.models.run import Raced, Run
from workbench.problem.context import Context
from workbench.tasks.task import Task, Trained

if TYPE_CHECKING:
    from workbench.checks.catalog import Check
    from workbench.deploy.card import Card, Shipped
    from workbench.deploy.serve import Service
    from workbench.evaluate.scores import Scores
    from workbench.export.report.page import Page
    from workbench.models.budget import Budget


class Prediction(Task):
    name = "prediction"
    verb = "predict"
    types: tuple[TaskType, ...] = SUPERVISED
    exports: tuple[str, ...] = ("model", "onnx", "script", "report", "coefficients")
    report_needs: tuple[str, ...] = (
        "goal.threshold",
        "goal.payoff",
        "clustering.names",
        "by_group",
    )

    def applies(self, recipe: Recipe) -> bool:
        return True

    def models(self, kind: TaskType) -> dict[str, str]:
        from workbench.estimators.models.catalog import models

        return {name: each.line for name, each in models().items() if kind in each.tasks}

    def validate(self, context: Context) -> None:
        from workbench.models.race import check_race

        check_race(context.problem)

    def race(self, context: Context, budget: Budget | None = None) -> Raced:
        from workbench.models.race import race

        return race(context, budget)

    def holdout(self, context: Context, run: str, model: str) -> Scores:
        from workbench.evaluate.scores import HOLDOUT

        return context.result(HOLDOUT, run=run, model=model)

    def save(self, context: Context, run: str, model: str, again: bool = False) -> Shipped:
        from workbench.deploy.save_model import ship

        return ship(context, run, model, again)

    def train(self, context: Context, run: Run | None, refit: bool, started: float) -> Trained:
        from workbench.tasks.prediction.training import train_with_checks

        return train_with_checks(self, context, run, refit, started)

    def scorings(self, context: Context, models: Mapping[str, tuple[Run, str]]) -> Scorings:
        from workbench.tasks.prediction.attempts import scorings

        return scorings(context, models)

    def checks(self) -> Sequence[Check]:
        from workbench.checks.catalog import checks

        return list(checks().values())

    def inspections(self, recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
        return inspections_for(recipe, project, run if run and self.owns(run) else None)

    def saved(self, project: Project) -> Card | None:
        from workbench.deploy.card import find_card

        card = find_card(project)
        return card if card and card.task in self.types else None

    def pinned(self, project: Project) -> tuple[Project, Recipe]:
        from workbench.deploy.card import PinnedProject, load_card

        while True:  # `retrain --replace` may be at work
            card, recipe = load_card(project), project.read_recipe()
            if load_card(project).stamp == card.stamp:
                return PinnedProject(project.folder, card=card), recipe

    def service(self, project: Project, recipe: Recipe, reasons: int = 0) -> Service:
        from workbench.deploy.endpoint import rows_service
        from workbench.deploy.predictor import Predictor

        return rows_service(Predictor.open(project, recipe, reasons))

    def report(self, context: Context) -> Page:
        from workbench.export.report.data import ReportData
        from workbench.export.report.export import model_page
        from workbench.export.report.sections import evaluation

        data = ReportData.of(context, self.findings)
        return model_page(data, self.attempts_section(context), evaluation=evaluation(data))

    def export(self, context: Context, kind: str, out: str) -> Exported:
        if kind == "model":
            from workbench.export.folder.export import export_folder

            return export_folder(
                context, out, True, lambda line: context.progress(0, f"WARNING: {line}")
            )
        if kind == "onnx":
            from workbench.export.onnx.export import ONNX

            return ONNX.compute(context, out=out)
        if kind == "script":
            from workbench.export.script.export import SCRIPT

            return SCRIPT.compute(context, out=out)
        if kind == "coefficients":
            from workbench.export.coefficients import COEFFICIENT_TABLE

            card = self.require_saved(context.home)
            return COEFFICIENT_TABLE.compute(context, run=card.run, model=card.model, out=out)
        return super().export(context, kind, out)
