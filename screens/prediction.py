"""The stages of a classification or a regression."""

from screens.data.related import RelatedView
from screens.data.stage import data_stage
from screens.deploy.drift import DriftView
from screens.deploy.export import ExportView
from screens.deploy.predict import PredictView
from screens.deploy.ready import ReadyView
from screens.deploy.retrain import RetrainView
from screens.deploy.saved import is_deployed
from screens.deploy.whatif import WhatIfView
from screens.evaluate.by_group import ByGroupView
from screens.evaluate.confusion import ConfusionView
from screens.evaluate.curves import ClassCurvesView
from screens.evaluate.effects import CoefficientsView, DependenceView
from screens.evaluate.importance import ImportanceView
from screens.evaluate.regression import ErrorsView
from screens.evaluate.scores import ScoresView
from screens.evaluate.side_by_side import SideBySideView
from screens.evaluate.single_rows import WhyView, WorstView
from screens.evaluate.slices import SlicesView
from screens.evaluate.summary import SummaryView
from screens.evaluate.threshold import ThresholdView
from screens.features.fills import FillsView
from screens.features.stage import FEATURES
from screens.goal.stage import GOAL
from screens.models.curves import CurvesView
from screens.models.formula import FormulaView
from screens.models.leaderboard import RaceView
from screens.models.runs import RunsView
from screens.models.setup import SetupView
from screens.models.trials import TrialsView
from screens.models.tuning import TuningView
from screens.models.validation import ValidationView
from screens.stages import Faces, Stage, TaskScreens, has_model, is_raced
from screens.view import View

MODELS: list[type[View] | Faces] = [
    RaceView,
    ValidationView,
    SetupView,
    Faces("Tuning", [TuningView, TrialsView]),
    CurvesView,
    FormulaView,
    RunsView,
]
EVALUATE: list[type[View] | Faces] = [
    SummaryView,
    Faces("Scores", [ScoresView, SideBySideView]),
    ErrorsView,
    ConfusionView,
    ThresholdView,
    ClassCurvesView,
    Faces("Columns", [ImportanceView, DependenceView, CoefficientsView]),
    Faces("Weak spots", [SlicesView, ByGroupView, WorstView, WhyView]),
]
DEPLOY = [ReadyView, PredictView, WhatIfView, ExportView, DriftView, RetrainView]

SCREENS = TaskScreens(
    [
        GOAL,
        data_stage(RelatedView, missing=FillsView),
        FEATURES,
        Stage("models", MODELS, is_raced),
        Stage("evaluate", EVALUATE, has_model),
        Stage("deploy", DEPLOY, is_deployed),
    ],
)
