"""A new file against the training rows: its columns, its predictions and, given labels, scores."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.analyses.evaluation.results import SCORES
from workbench.analyses.exploring import plots
from workbench.base.columns import as_floats, sample_positions, with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.labels import encode_target
from workbench.base.metrics import Weights, decide, measure, metrics_beside, some
from workbench.base.step_context import StepContext
from workbench.base.text import count
from workbench.checks.drift import Clustering, ColumnDrift, column_drift, drift_findings
from workbench.deploy.newfile import new_batches
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import out_of_fold, sample_size, scored_rows, training_rows
from workbench.deploy.results import Drift, Shift
from workbench.estimators.steps.population import before_split
from workbench.sources.batches import apply_formats
from workbench.sources.containers import file_digest
from workbench.training.context import Context

MOST_PLOTS = 200


def drift_of_file(context: Context, file: str, reading: Mapping[str, Any] | None = None) -> Drift:
    """Large files are compared by a random sample."""
    context.progress(0, "Loading the model")
    predictor, path = Predictor.open(context.home, context.recipe), Path(file)
    card, most = predictor.card, sample_size(len(predictor.card.formats))
    context.progress(0, f"Reading {path.name}")
    batches = new_batches(predictor, path, reading or {})
    cells, rows = _sample(batches, np.inf if predictor.needs_history else most)
    if not rows:
        raise WorkbenchError(f"{path.name} has no rows of data.")
    new, unreadable = predictor.typed(cells, path.name)
    kept = sample_positions(len(new), most, seed=0)
    cells, new = cells.iloc[kept], new.iloc[kept]
    context.progress(0.5, f"Comparing {count(len(new), 'row')}")
    reference, predicted = training_rows(context.home, card), predictor.raw(new)
    scored = scored_rows(context.home, card)
    target, y = _labels(predictor, cells)
    known = ~np.isnan(y)
    flags = predictor.flags(new, {name: mask.iloc[kept] for name, mask in unreadable.items()})[0]
    before = reference[card.columns]
    if known.any():  # the target is compared too, as the steps leave it
        before = with_columns(before, {str(target.name): _labels(predictor, reference)[0]})
        new = with_columns(new, {str(target.name): target})
    scheme, tests = card.context.scheme, before.shape[1] + 1
    clustering = Clustering.of(reference, cells, scheme)
    found = _column_drift(before, new, known, card.context, clustering, tests)
    weights = _weights(predictor, cells)
    counted = known & (predicted.ndim == 2 or np.isfinite(predicted))  # an exposure may be missing
    counted &= weights is None or weights > 0
    scores = _scores(predictor, y[counted], predicted[counted], some(weights, counted))
    return Drift(
        stamp=card.stamp,
        file=file,
        is_training_file=(same := file_digest(path) == card.digest),
        rows=rows,
        compared=len(new),
        out_of_domain=flags.mean(),
        columns=[
            _shift(each, before[each.name], new[each.name], rank < MOST_PLOTS)
            for rank, each in enumerate(found)
        ],
        prediction=_prediction_shift(predictor, reference, scored, cells, predicted, tests),
        labelled=int(known.sum()),
        scores=scores,
        expected=_expected(context, predictor) if scores else {},
        findings=drift_findings(found, before, new, path.name),
        notes=list(_notes(predictor, same, rows, len(reference), known, weights is not None)),
    )


def _sample(batches: Iterable[pd.DataFrame], most: float) -> tuple[pd.DataFrame, int]:
    """Up to `most` rows at random, in their order, and the number of rows there were."""
    rng, keys, rows = np.random.default_rng(0), np.zeros(0), 0
    held: list[pd.DataFrame] = []
    for batch in batches:
        rows, keys = rows + len(batch), np.r_[keys, rng.random(len(batch))]
        held = [pd.concat([*held, batch])]
        if len(keys) > most:
            kept = np.sort(np.argsort(keys)[: int(most)])
            held, keys = [held[0].iloc[kept]], keys[kept]
    return held[0], rows


def _column_drift(
    before: pd.DataFrame,
    new: pd.DataFrame,
    known: np.ndarray,
    context: StepContext,
    clustering: Clustering,
    tests: int,
) -> list[ColumnDrift]:
    """The target is compared where it is `known`. Time moves on whatever the world does."""
    target = [name for name in before if name == context.target and known.any()]
    found = column_drift(before.drop(columns=target), new, clustering, tests)
    found += column_drift(before[target], new.loc[known, target], clustering, tests)
    calm = {"drifted": False}
    found = [e.model_copy(update=calm) if e.name == context.scheme.time else e for e in found]
    return sorted(found, key=lambda each: -np.nan_to_num(each.psi))


def _labels(predictor: Predictor, cells: pd.DataFrame) -> tuple[pd.Series, np.ndarray]:
    """The target as training would have taken it, and encoded; NaN where a row has none."""
    card, name = predictor.card, predictor.card.context.target
    if name is None or name not in cells or not card.task.supervised:
        return pd.Series(np.nan, cells.index), np.full(len(cells), np.nan)
    steps = [step for step in predictor.recipe.steps if name in step.build().named()]
    named = {name, *(column for step in steps for column in step.build().named())}
    formats = {n: f for n, f in card.formats.items() if n in named and n in cells}
    frame = apply_formats(cells, formats)[0]
    with contextlib.suppress(WorkbenchError):  # the file may lack a column that a step names
        frame = before_split(frame, steps, card.context).frame.reindex(cells.index)
    return frame[name], encode_target(frame[name], card.classes)


def _weights(predictor: Predictor, cells: pd.DataFrame) -> Weights:
    card, name = predictor.card, predictor.card.context.weight
    if name is None or name not in cells:
        return None
    return as_floats(apply_formats(cells, {name: card.formats[name]})[0][name])


def _scores(
    predictor: Predictor, y: np.ndarray, predicted: np.ndarray, weights: Weights = None
) -> dict[str, float]:
    card = predictor.card
    y = y.astype(int if card.classes else float)
    metrics = metrics_beside(card.scored_by())
    scores = {m.name: measure(m, y, predicted, predictor.threshold, None, weights) for m in metrics}
    return {name: score for name, score in scores.items() if np.isfinite(score)}


def _expected(context: Context, predictor: Predictor) -> dict[str, float]:
    """The out-of-fold scores that Evaluate shows, at today's threshold."""
    card = predictor.card
    with contextlib.suppress(WorkbenchError):  # the table may be needed, and gone
        if (rows := out_of_fold(context.home, card, predictor.recipe)).folds:
            scores = {each.name: rows.overall(each) for each in metrics_beside(rows.metric)}
            return {name: score for name, score in scores.items() if np.isfinite(score)}
        # An earlier version kept no folds with the model, so its run is asked.
        found = context.with_recipe(predictor.recipe).result(SCORES, run=card.run, model=card.model)
        return {name: each.value for name, each in found.scores.items()}
    target, predicted = scored_rows(context.home, card)
    return _scores(predictor, target.to_numpy(), predicted) | {card.metric: card.score}


def _shift(found: ColumnDrift, before: pd.Series, after: pd.Series, plotted: bool = True) -> Shift:
    figure = plots.overlay({"training": before, "new": after}, found.name) if plotted else None
    return Shift(**found.model_dump(), figure=figure)


def _prediction_shift(
    predictor: Predictor,
    reference: pd.DataFrame,
    scored: tuple[pd.Series, np.ndarray],
    cells: pd.DataFrame,
    after: np.ndarray,
    tests: int,
) -> Shift:
    """Against two references, since each can differ from new rows without any drift: the folds'
    models have other leaves than the saved one, and that has seen the training rows.
    """
    labels = predictor.labels

    def column(predicted: np.ndarray) -> pd.DataFrame:
        if len(predictor.card.classes) == 2:
            return pd.DataFrame({f"P({labels[1]})": predicted[:, 1]})
        codes = decide(predicted) if predicted.ndim == 2 else predicted
        values = pd.Categorical(np.array(labels)[codes.astype(int)]) if labels else predicted
        return pd.DataFrame({"prediction": values})

    kept, second, found = scored[0].index.isin(reference.index), column(after), []
    for rows, before in (
        (reference.loc[scored[0].index[kept]], scored[1][kept]),
        (reference, predictor.raw(predictor.with_history(reference))),
    ):
        first, clustering = (
            column(before),
            Clustering.of(rows, cells, predictor.card.context.scheme),
        )
        found.append((column_drift(first, second, clustering, tests)[0], first))
    nearer, first = min(found, key=lambda pair: (pair[0].drifted, pair[0].psi))
    return _shift(nearer, first.iloc[:, 0], second.iloc[:, 0])


def _notes(
    predictor: Predictor,
    is_training_file: bool,
    rows: int,
    remembered: int,
    known: np.ndarray,
    weighted: bool,
) -> Iterator[str]:
    card = predictor.card
    if is_training_file:
        yield "This is the training file itself, so its scores flatter the model."
    if len(known) < rows:
        yield f"Compared by a random {len(known):,} of the file's {rows:,} rows."
    if remembered < card.rows:
        yield f"The training rows are a random {remembered:,} of {card.rows:,}."
    if known.any() and not known.all():
        yield f"Not scored, having no label that the model knows: {count(sum(~known), 'row')}."
    if known.any() and card.context.weight and not weighted:
        yield f"The file lacks `{card.context.weight}`, so only the expected scores are weighted."
    if text := [name for name in card.columns if card.formats[name].kind == "text"]:
        yield f"Free text is not compared: {listed(text)}."
