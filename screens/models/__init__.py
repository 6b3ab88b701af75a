"""Stage 4: the race, how it is set up and validated, and earlier runs."""

from screens.models import searches
from screens.models.leaderboard import RaceView
from screens.models.runs import RunsView
from screens.models.setup import SetupView
from screens.models.validation import ValidationView
from workbench.store import Store

VIEWS = [RaceView, SetupView, ValidationView, *searches.VIEWS, RunsView]


def done(store: Store) -> bool:
    return store.run is not None and store.run.finished and store.is_fresh(store.run)
