"""How a classifier ranks rows, whether its probabilities are calibrated, and what it confuses."""

from dataclasses import replace

import numpy as np

from workbench.base.chart import Chart, Series
from workbench.base.metrics import (
    METRICS,
    Weights,
    average_precision,
    confusion,
    mean,
    ranked_counts,
    roc_auc,
)
from workbench.base.values import Result
from workbench.base.weights import as_counts
from workbench.evaluate.run_rows import DECISION, scored_rows_of
from workbench.evaluate.scored_rows import ScoredRows
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

CURVE_POINTS = 150
CALIBRATION_BINS = 10
ROWS_IN_BIN = 30  # a share of fewer rows is too noisy to compare with a probability
TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)
DIAGONAL = Series(kind="guide", x=[0, 1], y=[0, 1], label="chance")


class Gain(Result):
    """Acting on the top `share` of rows finds `found` of the class, at `lift` times chance."""

    share: float
    rows: int
    precision: float
    found: float
    lift: float


class ClassCurves(Result):
    """One class against the rest."""

    label: str
    rows: int
    auc: float
    average_precision: float
    calibration_error: float
    mean_probability: float
    roc: Chart
    precision_recall: Chart
    calibration: Chart
    gains: Chart
    tops: list[Gain]


class Curves(Result):
    """For the positive class, or for each of several that has rows here."""

    rows: int
    classes: list[ClassCurves]


class ClassReport(Result):
    label: str
    rows: int
    precision: float
    recall: float
    f1: float
    mistaken_for: str | None
    mistaken_rows: int


class Confusion(Result):
    """`counts[actual][predicted]`, with the classes in the order of `classes`."""

    classes: list[ClassReport]
    counts: list[list[int]]
    threshold: float | None


@analysis("class-curves", "Drawing the curves", ())
def CURVES(context: Context, *, run: str, model: str, holdout: bool = False) -> Curves:
    return curves(scored_rows_of(context, run, model, holdout))


def curves(scored: ScoredRows) -> Curves:
    classes, y = scored.classes, scored.y
    sizes = np.bincount(y, minlength=len(classes))
    wanted = [1] if len(classes) == 2 else range(len(classes))
    weights = as_counts(scored.weights, scored.X)
    each = [
        class_curves(classes[k], y == k, scored.predicted[:, k], weights).model_copy(
            update={"auc": _auc_of_class(scored, k)}
        )
        for k in wanted
        if 0 < sizes[k] < len(y)
    ]
    return Curves(rows=len(y) if weights is None else round(weights.sum()), classes=each)


def _auc_of_class(scored: ScoredRows, k: int) -> float:
    """Against the rest, and fold by fold as in every other view."""
    hit, probability = scored.y == k, scored.predicted[:, k]
    pair = np.column_stack([1 - probability, probability])
    return replace(scored, y=hit.astype(int), predicted=pair).overall(METRICS["roc_auc"])


def class_curves(
    label: str, hit: np.ndarray, probability: np.ndarray, weights: Weights = None
) -> ClassCurves:
    _, hits, misses = ranked_counts(hit, probability, weights)
    share, pair = mean(hit, weights), np.column_stack([1 - probability, probability])
    recall, alarms = np.r_[0, hits / hits[-1]], np.r_[0, misses / misses[-1]]
    total = hits[-1] + misses[-1]
    acted, precision = np.r_[0, hits + misses] / total, hits / (hits + misses)
    # Evenly along the ROC curve, which keeps the early detail that a rare class lives in.
    along = np.searchsorted(recall + alarms, np.linspace(0, 2, CURVE_POINTS))
    kept = np.unique(np.minimum(along, len(hits)))
    predicted, observed, rows = reliability(hit, probability, weights)
    return ClassCurves(
        label=label,
        rows=round(hits[-1]),
        auc=roc_auc(hit.astype(int), pair, weights),
        average_precision=average_precision(hit.astype(int), pair, weights),
        calibration_error=calibration_error(predicted, observed, rows),
        mean_probability=mean(probability, weights),
        roc=_unit_chart(alarms[kept], recall[kept], "false positive rate", "recall", DIAGONAL),
        precision_recall=_unit_chart(
            recall[kept],
            np.r_[precision[0], precision][kept],
            "recall",
            "precision",
            Series(kind="guide", x=[0, 1], y=[share, share], label="chance"),
        ),
        calibration=calibration_chart(predicted, observed),
        gains=_unit_chart(acted[kept], recall[kept], "share acted on", "recall", DIAGONAL),
        tops=[_gain(top, acted, recall, share, round(total)) for top in TOP_SHARES],
    )


def _unit_chart(x: np.ndarray, y: np.ndarray, x_label: str, y_label: str, guide: Series) -> Chart:
    curve = Series(kind="line", x=x.round(4).tolist(), y=y.round(4).tolist(), label="model")
    return Chart(
        series=[curve, guide], x_label=x_label, y_label=y_label, x_range=(0, 1), y_range=(0, 1)
    )


def _gain(top: float, acted: np.ndarray, recall: np.ndarray, share: float, rows: int) -> Gain:
    """Rows with equal probabilities are taken in proportion, as if in random order."""
    taken = max(round(top * rows), 1)
    found = float(np.interp(taken / rows, acted, recall))
    lift = found * rows / taken
    return Gain(share=top, rows=taken, precision=lift * share, found=found, lift=lift)


def reliability(
    hit: np.ndarray, probability: np.ndarray, weights: Weights = None
) -> tuple[np.ndarray, ...]:
    """For each bin of probabilities: the mean probability, the observed rate, and the rows.

    Bins hold equal sums of probability rather than equal rows, or a rare class would put all of
    them near zero. One with too few rows joins its neighbour.
    """
    ordered = np.sort(probability)
    weight = np.cumsum(ordered + ordered.mean())
    cuts = np.searchsorted(weight, np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS * weight[-1])
    starts = [0]
    for cut in cuts:
        if min(cut - starts[-1], len(probability) - cut) >= ROWS_IN_BIN:
            starts.append(cut)
    bins = np.searchsorted(ordered[starts[1:]], probability, side="right")
    rows, counted = np.bincount(bins, weights), 1 if weights is None else weights
    used = rows > 0
    predicted, observed = (
        np.bincount(bins, each * counted)[used] / rows[used] for each in (probability, hit)
    )
    return predicted, observed, rows[used]


def calibration_error(predicted: np.ndarray, observed: np.ndarray, rows: np.ndarray) -> float:
    """The expected calibration error, from the bins of `reliability`."""
    return float(np.average(np.abs(predicted - observed), weights=rows))


def calibration_chart(predicted: np.ndarray, observed: np.ndarray) -> Chart:
    top = min(1.0, 1.2 * max(predicted.max(), observed.max()))
    return Chart(
        series=[
            Series(kind="line", x=predicted.tolist(), y=observed.tolist()),
            Series(kind="marked", x=predicted.tolist(), y=observed.tolist(), label="model"),
            Series(kind="guide", x=[0, top], y=[0, top], label="calibrated"),
        ],
        x_label="predicted probability",
        y_label="observed frequency",
        x_range=(0, top),
        y_range=(0, top),
    )


@analysis("confusion", "Counting the mistakes", DECISION)
def CONFUSION(context: Context, *, run: str, model: str, holdout: bool = False) -> Confusion:
    return confusion_matrix(scored_rows_of(context, run, model, holdout, context.recipe.goal))


def confusion_matrix(scored: ScoredRows) -> Confusion:
    classes, threshold = scored.classes, scored.threshold
    counts = confusion(scored.y, scored.labels(), len(classes), as_counts(scored.weights, scored.X))
    reports = [_class_report(classes, counts, k) for k in range(len(classes))]
    return Confusion(
        classes=reports, counts=counts.round().astype(int).tolist(), threshold=threshold
    )


def _class_report(classes: list[str], counts: np.ndarray, k: int) -> ClassReport:
    right, actual, predicted = counts[k, k], counts[k].sum(), counts[:, k].sum()
    wrong = np.where(np.arange(len(classes)) == k, 0, counts[k])
    return ClassReport(
        label=classes[k],
        rows=round(actual),
        precision=right / predicted if predicted else np.nan,
        recall=right / actual if actual else np.nan,
        f1=2 * right / (actual + predicted) if actual + predicted else np.nan,
        mistaken_for=classes[wrong.argmax()] if wrong.any() else None,
        mistaken_rows=round(wrong.max()),
    )
