"""Stage 3: the steps, what the data suggests, and which columns matter."""

from screens.features.fills import FillsView
from screens.features.ranking import PairsView, RankingView
from screens.features.steps import StepsView
from screens.features.suggestions import SuggestionsView
from workbench.features.preview import PREVIEWS
from workbench.store import Store

VIEWS = [StepsView, SuggestionsView, RankingView, PairsView, FillsView]


def done(store: Store) -> bool:
    previews = store.slot(PREVIEWS).value
    return not (previews and any(step.error for step in previews.steps))
