"""The stages of the task `uplift`."""

from screens.data.related import RelatedView
from screens.data.stage import data_stage
from screens.deploy.export import ExportView
from screens.deploy.saved import is_deployed
from screens.features.steps import StepsView, steps_run
from screens.models.runs import RunsView
from screens.models.validation import ValidationView
from screens.stages import Stage, TaskScreens, has_model, is_raced
from screens.uplift.evaluate import TargetingView, ValueView
from screens.uplift.goal import BeforeView, UpliftGoalView
from screens.uplift.race import UpliftRaceView
from screens.uplift.treat import TreatView

SCREENS = TaskScreens(
    [
        Stage("goal", [UpliftGoalView, BeforeView]),
        data_stage(RelatedView),
        Stage("features", [StepsView], steps_run),
        Stage("models", [UpliftRaceView, ValidationView, RunsView], is_raced),
        Stage("evaluate", [ValueView, TargetingView], has_model),
        Stage("deploy", [TreatView, ExportView], is_deployed),
    ],
)
