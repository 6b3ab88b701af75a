"""The Evaluate stage: how good the model is, where it fails and what it relies on."""

from screens import segments
from screens.evaluate.by_group import ByGroupView
from screens.evaluate.confusion import ConfusionView
from screens.evaluate.curves import CalibrationView, LiftView, RocView
from screens.evaluate.effects import CoefficientsView, DependenceView
from screens.evaluate.importance import ImportanceView
from screens.evaluate.regression import IntervalsView, PredictionsView, ResidualsView
from screens.evaluate.scores import ScoresView
from screens.evaluate.side_by_side import SideBySideView
from screens.evaluate.single_rows import WhyView, WorstView
from screens.evaluate.slices import SlicesView
from screens.evaluate.threshold import ThresholdView
from workbench.store import Store

VIEWS = [
    ScoresView,
    *(PredictionsView, ResidualsView, IntervalsView),
    *(ConfusionView, ThresholdView, RocView, CalibrationView, LiftView),
    *(ImportanceView, CoefficientsView, DependenceView),
    *(SlicesView, ByGroupView, WorstView, WhyView, SideBySideView),
    *segments.VIEWS,
]


def done(store: Store) -> bool:
    return bool(store.run and store.run.best and store.is_fresh(store.run))
