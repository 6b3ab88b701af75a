"""The stages of an audit. Data, and most views of Evaluate, are those of any project."""

from screens.audit.predictions import PredictionColumnsView
from screens.audit.report import ReportView
from screens.audit.scoring import ScoringView
from screens.audit.threshold import CutoffView
from screens.evaluate.by_group import ByGroupView
from screens.evaluate.confusion import ConfusionView
from screens.evaluate.curves import CalibrationView, LiftView, RocView
from screens.evaluate.regression import PredictionsView, ResidualsView
from screens.evaluate.scores import ScoresView
from screens.evaluate.side_by_side import SideBySideView
from screens.evaluate.single_rows import WorstView
from screens.evaluate.slices import SlicesView
from workbench.store import Store
from workbench.tasks.audit.rows import SUMMARY

REPORT_VIEWS = [ReportView]
GOAL_VIEWS = [PredictionColumnsView, ScoringView]
EVALUATE_VIEWS = [
    *(ScoresView, PredictionsView, ResidualsView),
    *(ConfusionView, CutoffView, RocView, CalibrationView, LiftView),
    *(SlicesView, ByGroupView, WorstView, SideBySideView),
]


def done(store: Store) -> bool:
    return store.slot(SUMMARY).value is not None
