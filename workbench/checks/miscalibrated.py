"""`miscalibrated`: the predicted probabilities are not the rates at which things happen."""

from collections.abc import Iterator

import numpy as np

from workbench.base.findings import Finding, Fix
from workbench.base.metrics import Weights, some
from workbench.base.text import percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import using
from workbench.evaluate.classification import calibration_chart, calibration_error, reliability
from workbench.evaluate.scored_rows import ScoredRows

WORTH_WARNING = 0.05  # the average miss in probability, beyond what chance would give
DRAWS = 100
MOST_ROWS = 20_000

WHY = (
    "The model may still rank rows well, but anything that reads its numbers as probabilities "
    "goes wrong: expected profit, a threshold worked out from costs, a risk shown to a person."
)


def miscalibrated(given: CheckContext) -> Iterator[Finding]:
    model = given.chosen.model
    if model != "baseline" and (found := calibration_finding(given.scored, model)):
        yield found.model_copy(update={"fix": _fix(given)})


def calibration_finding(scored: ScoredRows, model: str) -> Finding | None:
    if not scored.classes or scored.limited_to:
        return None
    probability, hit, weights = _probabilities(scored)
    if not is_miscalibrated(probability, hit, weights):
        return None
    predicted, actual, rows = reliability(hit, probability, weights)
    worst = np.argmax(np.abs(predicted - actual))
    error = calibration_error(predicted, actual, rows)
    return Finding(
        check="miscalibrated",
        severity="warning",
        stage="evaluate",
        columns=[],
        message=f"Where {model} says {percent(predicted[worst])}, it happens "
        f"{percent(actual[worst])} of the time. Its probabilities are off by {100 * error:.0f} "
        "points on average.",
        why=WHY,
        evidence={"calibration_error": error},
        figure=calibration_chart(predicted, actual),
    )


def _probabilities(scored: ScoredRows) -> tuple[np.ndarray, np.ndarray, Weights]:
    """The probability of the positive class, or else the likeliest, and whether it came true."""
    step = len(scored.y) // MOST_ROWS + 1
    proba, y = scored.predicted[::step], scored.y[::step]
    weights = some(scored.weights, slice(None, None, step))
    if proba.shape[1] == 2:
        return proba[:, 1], y == 1, weights
    return proba.max(axis=1), y == proba.argmax(axis=1), weights


def is_miscalibrated(probability: np.ndarray, hit: np.ndarray, weights: Weights = None) -> bool:
    """Against outcomes drawn from the probabilities themselves, for which they are calibrated."""

    def error(outcomes: np.ndarray) -> float:
        return calibration_error(*reliability(outcomes, probability, weights))

    if (found := error(hit)) < WORTH_WARNING:
        return False
    rng = np.random.default_rng(0)
    by_chance = np.array([error(rng.random(len(probability)) < probability) for _ in range(DRAWS)])
    return bool(found > by_chance.max() and found**2 - by_chance.mean() ** 2 > WORTH_WARNING**2)


def _fix(given: CheckContext) -> Fix | None:
    models = given.recipe.models
    if models.class_weight:
        return Fix(label="Stop weighting the classes", changes={"models.class_weight": None})
    for entry in given.run.done:
        if entry.model != "baseline" and not is_miscalibrated(
            *_probabilities(given.scored_by(entry))
        ):
            return using(entry)
    if models.names is None:
        return None
    return Fix(label="Race the default models and their blend", changes={"models.names": None})


CHECK = Check(
    "miscalibrated", "Predicted probabilities differ from the observed rates.", "run", miscalibrated
)
