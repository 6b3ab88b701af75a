"""The stages of a clustering."""

from screens.data.related import RelatedView
from screens.data.stage import data_stage
from screens.deploy.drift import DriftView
from screens.deploy.export import ExportView
from screens.deploy.predict import PredictView
from screens.deploy.ready import ReadyView
from screens.deploy.saved import is_deployed
from screens.deploy.whatif import WhatIfView
from screens.features.steps import StepsView, steps_run
from screens.features.suggestions import SuggestionsView
from screens.goal.form import GoalView
from screens.models.leaderboard import RaceView
from screens.models.runs import RunsView
from screens.segments.map import MapView
from screens.segments.profiles import ProfilesView
from screens.segments.rule import RuleView
from screens.segments.segments import SegmentsView
from screens.segments.setup import SegmentsSetupView
from screens.segments.sweep import SweepView
from screens.stages import Faces, Stage, TaskScreens, has_model, is_raced

DEPLOY = [ReadyView, PredictView, WhatIfView, ExportView, DriftView]
DETAILS = Faces("Details", [ProfilesView, MapView, RuleView])

SCREENS = TaskScreens(
    [
        Stage("goal", [GoalView]),
        data_stage(RelatedView),
        Stage("features", [StepsView, SuggestionsView], steps_run),
        Stage("models", [RaceView, SegmentsSetupView, RunsView], is_raced),
        Stage("evaluate", [SegmentsView, SweepView, DETAILS], has_model),
        Stage("deploy", DEPLOY, is_deployed),
    ],
)
