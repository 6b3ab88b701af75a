"""The leaderboard's row for every row: how it is planned, fitted, scored and kept."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base import memory, text
from workbench.base.metrics import some
from workbench.base.recipe import Models
from workbench.base.weights import SAMPLE_WEIGHT, amounts_in, sample_weights, uniform_positions
from workbench.estimators.blend import response
from workbench.estimators.boosting import import_lightgbm
from workbench.estimators.models.catalog import models
from workbench.estimators.models.parameters import overridden
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.models.candidates import candidate_for, why_unable
from workbench.models.cross_validation import CandidateResult, scored
from workbench.models.every_row.cluster import ClusterBoosting
from workbench.models.every_row.local import READING_SHARE, LocalBoosting, Progress
from workbench.models.every_row.matrix import Encoder, Plateau
from workbench.models.every_row.rows import WholeRows, watched_rows
from workbench.models.fitting import FoldData
from workbench.models.retransformation import restored_total
from workbench.models.run import EVERY_ROW, Candidate, Entry
from workbench.models.scoring import empty_predictions, training_loss
from workbench.problem.context import Context
from workbench.problem.problem import Problem

MOST_WATCHED = 100_000
# LightGBM's bytes for a row besides its bins: label, weights and positions; and for each tree of
# a round, the score and the gradients.
ROW_BYTES, CLASS_BYTES = 40, 20
ROOM_SHARE = 0.7  # for those; the rest holds the sample, and a batch as it is read
# The rounds are limited to so many rows in all, within these bounds, and grow with the budget.
ROW_ROUNDS, FEWEST_ROUNDS, MOST_ROUNDS = 10**9, 100, 1000


def every_row_candidate(context: Context) -> Candidate | None:
    """None if the table is whole, or the user's models leave LightGBM out."""
    problem, rows = context.problem, context.table.rows
    chosen = problem.recipe.models
    if not (context.table.sample and problem.task.supervised):
        return None
    if chosen.names and "lightgbm" not in chosen.names:
        return None
    suited = {
        "num_leaves": int(np.clip(math.sqrt(rows) / 25, 31, 127)),
        "learning_rate": 0.2 if rows > 3_000_000 else 0.1,
        "max_bin": 255,  # which fits a byte
        "min_child_samples": 100,
        "colsample_bytree": 0.8,
    }
    params = overridden(models()["lightgbm"], suited, chosen.params.get("lightgbm", {}))
    candidate = candidate_for(problem, "lightgbm", params, EVERY_ROW)
    return None if why_unable(problem, candidate) else candidate


@dataclass(frozen=True)
class Fitted:
    """`model` has all the trees, of which the entry's `stages` each use the first so many."""

    outcome: CandidateResult
    model: StepPipeline


def fit_every_row(context: Context, raced: Problem, entry: Entry, progress: Progress) -> Fitted:
    """An entry that has `stages` is fitted again as it was."""
    started, whole, table = time.monotonic(), context.problem, context.table
    assert entry.candidate and table.sample
    watched = watched_rows(whole, raced)
    # Trees can tell the encoder's own rows by their cross-fitted target means. If a rare class
    # had more than its share of those, they would learn that, and miss it in new rows.
    own = np.flatnonzero(~watched)
    own = own[uniform_positions(len(own), some(sample_weights(whole.X), own))]
    X = whole.X.drop(columns=SAMPLE_WEIGHT, errors="ignore")
    data = FoldData(whole, X, whole.y, [(own, np.arange(0))])
    ready = data.prepared(0, entry.candidate)
    encoder = Encoder.of(whole, entry.candidate, ready, table.sample.positions, watched)
    del X, data, ready
    rows, stop = WholeRows.of(table, whole, raced), _plateau(encoder, whole, watched)
    row_bytes = ROW_BYTES + CLASS_BYTES * encoder.params.get("num_class", 1)
    boosting: LocalBoosting | ClusterBoosting
    if context.scheduler and rows.scan.kind == "parquet":
        share = 1.0
        boosting = ClusterBoosting(rows, encoder, row_bytes, context.scheduler, progress)
    else:
        need = rows.count * (row_bytes + encoder.fitted_matrix.shape[1])
        fitting = min(round(ROOM_SHARE * memory.room() / need, 4), 1)
        share = entry.row_share if entry.stages else fitting
        boosting = LocalBoosting(rows, encoder, share, progress)
    with closing(boosting):
        trees, stages = _grown(boosting, entry, _most_rounds(context), stop, progress)
        learnt = boosting.rows
    model = encoder.with_trees(import_lightgbm().Booster(model_str=trees), learnt[-1])
    changes = {"stages": stages, "stage_rows": learnt, "row_share": share, "status": "done"}
    changes |= {"iterations": stages[:1], "folds_done": 1, "seconds": time.monotonic() - started}
    return Fitted(_scored(raced, entry.model_copy(update=changes), model), model)


def _plateau(encoder: Encoder, whole: Problem, watched: np.ndarray) -> Plateau:
    at = np.flatnonzero(watched)
    at = at[:: len(at) // MOST_WATCHED + 1]
    X = whole.X.iloc[at]
    amounts = amounts_in(X, whole.context.exposure), some(whole.weights, at)
    return Plateau(encoder, encoder.matrix_of(X), whole.y[at], *amounts, training_loss(whole))


def _most_rounds(context: Context) -> int:
    usual = np.clip(ROW_ROUNDS / context.table.rows, FEWEST_ROUNDS, MOST_ROUNDS)
    return round(usual * max(context.recipe.models.budget / Models().budget, 1))


def _never(booster: Any) -> bool:
    return False


def _grown(
    boosting: LocalBoosting | ClusterBoosting,
    entry: Entry,
    most: int,
    plateau: Callable[[Any], bool],
    progress: Progress,
) -> tuple[str, list[int]]:
    """The trees as text, and the rounds after each stage. A later stage adds to the rounds in
    proportion to the rows that it adds.
    """
    assert entry.candidate
    fixed = entry.stages[0] if entry.stages else entry.candidate.params.get("iterations")
    most, stages, rows, started = fixed or most, list[int](), boosting.rows, time.monotonic()
    expected = most * rows[-1] / rows[0]

    def report_round(booster: Any) -> bool:
        done = booster.current_iteration()
        left = (time.monotonic() - started) / done * (expected - done)
        share = READING_SHARE + (1 - READING_SHARE) * min(done / expected, 1)
        if done % 10 == 3:
            progress(
                share, f"Round {done} on {rows[-1]:,} rows, at most {text.duration(left)} more"
            )
        return not (stages or fixed) and plateau(booster)

    is_local = isinstance(boosting, LocalBoosting)
    progress(READING_SHARE, f"Boosting on {rows[-1]:,} rows")
    on_cluster = _never if fixed else plateau  # its workers cannot report their rounds
    booster = boosting.grow(0, most, report_round if is_local else on_cluster)
    stages.append(booster.current_iteration())
    expected = stages[0] * rows[-1] / rows[0]
    for stage in (1, 2):
        if rounds := math.ceil(stages[0] * (rows[stage] - rows[stage - 1]) / rows[0]):
            booster = boosting.grow(stage, rounds, report_round if is_local else _never)
        stages.append(booster.current_iteration())
    return booster.model_to_string(), stages


def at_stage(model: StepPipeline, rounds: int) -> StepPipeline:
    """The same model, cut back to so many rounds."""
    member = model[-1].estimators_[0]
    member.learner.booster_.best_iteration = member.learner.n_estimators = rounds
    for each in (member[1], model[-1].estimators[0][1][1]):  # the unfitted copies too
        getattr(each, "regressor", each).n_estimators = rounds
    return model


def _scored(raced: Problem, entry: Entry, model: StepPipeline) -> CandidateResult:
    predicted, rows = empty_predictions(raced), raced.X.iloc[raced.scored]
    predicted[raced.scored] = response(at_stage(model, entry.stages[0]), rows)
    before = time.perf_counter()
    response(model, rows.head(1))
    latency = 1000 * (time.perf_counter() - before)
    at_stage(model, entry.stages[-1])
    scale, predicted = restored_total(raced, entry.candidate, predicted)
    entry = entry.model_copy(update={"scale": scale, "latency_ms": latency})
    return CandidateResult(scored(raced, entry, predicted), predicted)
