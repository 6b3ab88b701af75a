"""The Features stage of a classification or a regression."""

from screens.features.fills import FillsView
from screens.features.ranking import PairsView, RankingView
from screens.features.steps import StepsView, steps_run
from screens.features.suggestions import SuggestionsView
from screens.stages import Stage

FEATURES = Stage(
    "features", [StepsView, SuggestionsView, RankingView, PairsView, FillsView], steps_run
)
