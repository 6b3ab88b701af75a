"""A new file against the training rows: its columns, its predictions and, given labels, scores."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Finding
from workbench.base.metrics import decide, reported_metrics
from workbench.base.project import Project
from workbench.base.step_context import StepContext
from workbench.base.text import count
from workbench.base.values import Result
from workbench.checks.decay import Decay, decay_findings
from workbench.checks.drift import Clustering, ColumnDrift, column_drift, drift_findings
from workbench.checks.evidence.new_labels import Labels, scorable
from workbench.data import plots
from workbench.deploy.card import DECISIONS
from workbench.deploy.monitor.reliance import reliance_on
from workbench.deploy.monitor.sampled_rows import NewRows, read_new_rows
from workbench.deploy.monitor.verdict import Shift, matters, verdict_on
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import out_of_fold, scored_rows, training_rows
from workbench.models.scoring import Predictions
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.origins import afresh

MOST_PLOTS = 200


class Drift(Result):
    """`compared` of the file's `rows` against the training rows. `labelled` of those are scored.

    The model learnt from so many `seen` rows of the file. `expected` has the same metrics as
    `scores`, out of fold.
    """

    stamp: str  # of the model
    file: str
    is_training_file: bool
    rows: int
    seen: int
    compared: int
    out_of_domain: float
    columns: list[Shift]
    prediction: Shift
    labelled: int
    scores: dict[str, float]
    expected: dict[str, float]
    decay: Decay
    findings: list[Finding]
    notes: list[str]


@analysis("drift", "Comparing the files", DECISIONS)
def DRIFT(context: Context, *, file: str, reading: Mapping[str, Any] | None = None) -> Drift:
    """Rows that the model learnt from are left out, and large files are compared by a sample."""
    context.progress(0, "Loading the model")
    predictor, path = Predictor.open(context.home, afresh(context.recipe)), Path(file)
    card, recipe, roles = predictor.card, predictor.recipe, predictor.card.context
    card.require_no_arms("test of drift, since no row shows its own effect")
    context.progress(0, f"Reading {path.name}")
    read = read_new_rows(context.home, predictor, path, reading or {})
    context.progress(0.5, f"Comparing {count(len(read.typed), 'row')}")
    reference, predicted = training_rows(context.home, card), predictor.raw(read.inputs)
    labels = Labels.of(read.typed, recipe, roles, card.classes)
    before, new = reference[_compared(predictor)], read.inputs
    if labels.known.any():  # the target is compared too, as the steps leave it
        trained = Labels.of(reference, recipe, roles, card.classes).target
        before = with_columns(before, {str(roles.target): trained})
        new = with_columns(new, {str(roles.target): labels.target})
    tests, training = before.shape[1] + 1, predictor.with_history(reference)
    clustering = Clustering.of(reference, read.typed, roles.scheme)
    found = _column_drift(before, new, labels.known, roles, clustering, tests)
    columns = _ranked(predictor, training, found, before, new)
    scored = scored_rows(context.home, card)
    prediction = _prediction_shift(predictor, training, scored, read.typed, predicted, tests)
    context.progress(0.9, "Judging the model")
    rows = scorable(
        read.typed, labels.y, predicted, recipe, roles, card.scored_by(), predictor.threshold
    )
    decay = verdict_on(context.home, predictor, read, labels, rows, columns, prediction)
    findings = drift_findings(columns, before, new, path.name)
    if not any(map(matters, [prediction, *columns])):
        findings = [each.model_copy(update={"severity": "info"}) for each in findings]
    scores, same = _scores(rows), card.was_trained_on(path)
    return Drift(
        stamp=card.stamp,
        file=file,
        is_training_file=same,
        rows=read.rows,
        seen=read.seen,
        compared=len(new),
        out_of_domain=read.flagged.mean(),
        columns=columns,
        prediction=prediction,
        labelled=int(labels.known.sum()),
        scores=scores,
        expected=_expected(context.home, predictor) if scores else {},
        decay=decay,
        findings=[*decay_findings(decay, path.name), *findings],
        notes=[*read.notes, *_notes(predictor, reference, read, labels)],
    )


def _compared(predictor: Predictor) -> list[str]:
    """The model's inputs, but for keys that only join and summaries that move with time."""
    card = predictor.card
    keys = {key.ours for link in card.related for key in link.query.keys}
    own = [name for name in card.columns if name not in keys or name not in card.context.ignored]
    own = [name for name in own if name in card.log.steady] if card.log else own
    return [*own, *(name for link in card.related for name in link.steady_outputs)]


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


def _ranked(
    predictor: Predictor,
    training: pd.DataFrame,
    found: list[ColumnDrift],
    before: pd.DataFrame,
    new: pd.DataFrame,
) -> list[Shift]:
    """Those that drifted first, by how much the model relies on them; then the others, by PSI."""
    found = sorted(found, key=lambda each: not each.drifted)
    compared = set(_compared(predictor))
    inputs = [each.name for each in found if each.name in compared]
    reliance = reliance_on(predictor, training, inputs)
    drifted = [each for each in found if each.drifted]
    drifted.sort(key=lambda each: reliance.get(each.name, -1), reverse=True)
    found = drifted + [each for each in found if not each.drifted]
    return [
        _shift(each, before[each.name], new[each.name], rank < MOST_PLOTS, reliance.get(each.name))
        for rank, each in enumerate(found)
    ]


def _scores(rows: Predictions) -> dict[str, float]:
    scores = {each.name: rows.overall(each) for each in reported_metrics(rows.metric)}
    return {name: score for name, score in scores.items() if np.isfinite(score)}


def _expected(project: Project, predictor: Predictor) -> dict[str, float]:
    """The out-of-fold scores that Evaluate shows, at today's threshold."""
    card, scores = predictor.card, {}
    with contextlib.suppress(WorkbenchError):  # the table may be needed, and gone
        scores = _scores(rows := out_of_fold(project, card, predictor.recipe))
        if rows.folds:
            return scores
    return scores | {card.metric: card.score}


def _shift(
    found: ColumnDrift,
    before: pd.Series,
    after: pd.Series,
    plotted: bool = True,
    reliance: float | None = None,
) -> Shift:
    figure = plots.overlay({"training": before, "new": after}, found.name) if plotted else None
    return Shift(**found.model_dump(), reliance=reliance, figure=figure)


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
        (reference, predictor.raw(reference)),
    ):
        first = column(before)
        clustering = Clustering.of(rows, cells, predictor.card.context.scheme)
        found.append((column_drift(first, second, clustering, tests)[0], first))
    nearer, first = min(found, key=lambda pair: (pair[0].drifted, pair[0].psi))
    return _shift(nearer, first.iloc[:, 0], second.iloc[:, 0])


def _notes(
    predictor: Predictor, reference: pd.DataFrame, read: NewRows, labels: Labels
) -> Iterator[str]:
    card, scheme, rows = predictor.card, predictor.card.context.scheme, read.typed
    yield from predictor.related.warnings(read.inputs).values()
    if len(reference) < card.known_rows:
        yield f"The training rows are a random {len(reference):,} of {card.known_rows:,}."
    if outside := int(labels.outside.sum()):
        yield f"Not scored, since the steps leave such rows out: {count(outside, 'row')}."
    if labels.known.any():
        if unknown := int((~labels.known).sum()) - outside:
            yield f"Not scored, having no label that the model knows: {count(unknown, 'row')}."
        if (weight := card.context.weight) and weight not in rows:
            yield f"The file lacks `{weight}`, so only the expected scores are weighted."
        if scheme.group in rows and not (scheme.time or read.is_flattered):
            met = int(rows[scheme.group].isin(reference[scheme.group].dropna()).sum())
            if met:
                yield (
                    f"The model has met the `{scheme.group}` of {count(met, 'row')}, which "
                    "flatters it: the expected scores are for new groups."
                )
    if text := [name for name in card.columns if card.formats[name].kind == "text"]:
        yield f"Free text is not compared: {listed(text)}."
