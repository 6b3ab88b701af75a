"""The stages of the task `uplift`."""

from screens.data.related import RelatedView
from screens.data.stage import data_stage
from screens.deploy.export import ExportView
from screens.deploy.predict import PredictView
from screens.deploy.saved import is_deployed
from screens.features.steps import StepsView, steps_run
from screens.models.runs import RunsView
from screens.models.validation import ValidationView
from screens.stages import Stage, TaskScreens, has_model, is_raced
from screens.uplift.evaluate import TargetingView, ValueView
from screens.uplift.goal import BeforeView, UpliftGoalView
from screens.uplift.race import UpliftRaceView

PREDICT_HELP = """Each row gets its effect (prediction), the arm to give it (action), and its gain:
    how much better its outcome gets, less the cost. l writes the rows with the greatest gain, as a
    mailing list. The file is read as the training file was, and needs no treatment or outcome.

    An x marks a row that is beyond the training range, and the line below names the columns: the
    treatment, if rows like it were missing from an arm. Trust such an effect less."""

SCREENS = TaskScreens(
    [
        Stage("goal", [UpliftGoalView, BeforeView]),
        data_stage(RelatedView),
        Stage("features", [StepsView], steps_run),
        Stage("models", [UpliftRaceView, ValidationView, RunsView], is_raced),
        Stage("evaluate", [ValueView, TargetingView], has_model),
        Stage("deploy", [PredictView, ExportView], is_deployed),
    ],
    help={PredictView: PREDICT_HELP},
)
