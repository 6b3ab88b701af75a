"""The Features stage of a classification or a regression."""

from screens.features.ranking import RankingView
from screens.features.steps import StepsView, steps_run
from screens.features.suggestions import SuggestionsView
from screens.stages import Stage

FEATURES = Stage("features", [SuggestionsView, RankingView, StepsView], steps_run)
