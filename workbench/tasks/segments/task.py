"""Segments as a task. Like a prediction, it saves an estimator that answers rows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.task_type import TaskType
from workbench.checks.due_checks import inspections_for
from workbench.checks.inspections import Wanted
from workbench.models.run import Raced, Run
from workbench.problem.context import Context
from workbench.tasks.prediction.task import Prediction
from workbench.tasks.task import Task, Trained

if TYPE_CHECKING:
    from workbench.deploy.card import Shipped
    from workbench.export.report.page import Page
    from workbench.models.budget import Budget


class Segmenting(Prediction):
    name = "segments"
    verb = "find segments"
    types = (TaskType.CLUSTERING,)
    has_target = False
    scorings = Task.scorings

    def applies(self, recipe: Recipe) -> bool:
        return not recipe.goal.supervised

    def models(self, kind: TaskType) -> dict[str, str]:
        from workbench.estimators.clustering.catalog import CLUSTERERS

        return {name: each.line for name, each in CLUSTERERS.items()}

    def race(self, context: Context, budget: Budget | None = None) -> Raced:
        from workbench.tasks.segments.race import race_clusters

        return race_clusters(context, budget)

    def save(self, context: Context, run: str, model: str, again: bool = False) -> Shipped:
        from workbench.deploy.save_model import ship
        from workbench.tasks.segments.replay import write_segmenter

        return ship(context, run, model, again, write_segmenter)

    def train(self, context: Context, run: Run | None, refit: bool, started: float) -> Trained:
        from workbench.tasks.segments.describe import SEGMENTS
        from workbench.tasks.segments.report import conclusion, listed_segments

        trained = super().train(context, run, refit, started)
        found = context.result(SEGMENTS, run=trained.run.id, model=trained.shipped.model)
        segments = listed_segments(found, context.recipe)
        return replace(trained, conclusion=conclusion(segments), facts={"segments": segments})

    def inspections(self, recipe: Recipe, project: Project | None, run: Run | None) -> Wanted:
        return inspections_for(recipe, project, None)  # no check looks at a clustering

    def report(self, context: Context) -> Page:
        from workbench.export.report.data import ReportData
        from workbench.export.report.export import model_page
        from workbench.tasks.segments.report import segmentation

        data = ReportData.of(context, self.findings)
        return model_page(data, self.attempts_section(context), segmentation=segmentation(data))
