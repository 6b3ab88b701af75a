"""The four stages of an audit. Data, and most of Evaluate, are a prediction's."""

from rich.text import Text

from screens.audit.help import HELP
from screens.audit.predictions import PredictionColumnsView
from screens.audit.report import ReportView
from screens.audit.scoring import ScoringView
from screens.audit.threshold import CutoffView
from screens.data.stage import data_stage
from screens.evaluate.by_group import ByGroupView
from screens.evaluate.confusion import ConfusionView
from screens.evaluate.curves import ClassCurvesView
from screens.evaluate.regression import ErrorsView
from screens.evaluate.scores import ScoresView
from screens.evaluate.side_by_side import SideBySideView
from screens.evaluate.single_rows import WorstView
from screens.evaluate.slices import SlicesView
from screens.evaluate.summary import SummaryView
from screens.metrics import headline
from screens.stages import Faces, Stage, TaskScreens
from screens.view import View
from workbench.base.metrics import METRICS
from workbench.evaluate.scores import SCORES
from workbench.store import Store
from workbench.tasks.audit.roles import audit_id
from workbench.tasks.audit.rows import SUMMARY

EVALUATE: list[type[View] | Faces] = [
    SummaryView,
    Faces("Scores", [ScoresView, SideBySideView]),
    ErrorsView,
    ConfusionView,
    CutoffView,
    ClassCurvesView,
    Faces("Weak spots", [SlicesView, ByGroupView, WorstView]),
]


def is_read(store: Store) -> bool:
    return store.slot(SUMMARY).value is not None


def score_of_chosen(store: Store) -> Text:
    if summary := store.slot(SUMMARY).value:
        model = summary.chosen(store.recipe)
        scores = store.slot(SCORES, run=audit_id(store.recipe), model=model).value
        if scores and (found := scores.scores.get(scores.metric)):
            return headline(METRICS[scores.metric], found)
    return Text()


SCREENS = TaskScreens(
    [
        Stage("goal", [PredictionColumnsView, ScoringView], is_read),
        data_stage(),
        Stage("evaluate", EVALUATE, is_read),
        Stage("deploy", [ReportView], is_read, label="Report"),
    ],
    headline=score_of_chosen,
    help=HELP,
)
