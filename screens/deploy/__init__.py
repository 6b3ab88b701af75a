"""The deploy stage."""

from screens.deploy.decay import DecayView
from screens.deploy.drift import DriftView
from screens.deploy.export import ExportView
from screens.deploy.predict import PredictView
from screens.deploy.ready import ReadyView
from screens.deploy.retrain import RetrainView
from screens.deploy.saved import card_in_use
from screens.deploy.serve import ServeView
from screens.deploy.whatif import WhatIfView
from workbench.store import Store
from workbench.tasks.forecast.card import forecast_path

VIEWS = [
    ReadyView,
    PredictView,
    WhatIfView,
    DriftView,
    DecayView,
    RetrainView,
    ExportView,
    ServeView,
]


def done(store: Store) -> bool:
    if store.recipe.goal.forecasts:
        return forecast_path(store.project).exists()
    return bool(store.run and store.is_fresh(store.run) and card_in_use(store))
