"""What a saved model remembers of its training rows, for drift, thresholds and examples."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions, with_columns
from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import Weights
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.weights import SAMPLE_WEIGHT, sample_weights, uniform_rows
from workbench.checks.evidence.seen_rows import row_keys
from workbench.deploy.card import REFIT, Card
from workbench.deploy.versions import KEYS
from workbench.models.scoring import Predictions, design_of
from workbench.problem.loading import load_table
from workbench.problem.problem import Problem, payoff_matrix

# With this many rows on each side, chance alone moves KS by less than 0.01.
MOST_ROWS = 50_000
FEWEST_ROWS = 2_000
MOST_CELLS = 4_000_000


def sample_size(columns: int) -> int:
    return int(np.clip(MOST_CELLS // max(columns, 1), FEWEST_ROWS, MOST_ROWS))


def save_reference(project: Project, card: Card, rows: pd.DataFrame, scored: pd.DataFrame) -> None:
    """Keep a sample of `rows`. `scored` is kept whole, so that it gives the run's own scores."""
    kept = sample_positions(len(rows), sample_size(rows.shape[1]), seed=0)
    keys = keys_of(card, rows).reset_index(drop=True)
    parts = {"rows.parquet": rows.iloc[kept], "scored.parquet": scored, KEYS: keys}
    for part, frame in parts.items():
        with project.replacing(card.path(project, part)) as scratch:
            frame.to_parquet(scratch)


def training_rows(project: Project, card: Card) -> pd.DataFrame:
    """The rows that the model learnt from, or a sample of them, indexed by source row."""
    return uniform_rows(_saved_rows(project, card))


def _saved_rows(project: Project, card: Card) -> pd.DataFrame:
    """With their sample weights, if a rare class has more than its share of them."""
    return _read(card.path(project, "rows.parquet"))


def keys_of(card: Card, rows: pd.DataFrame) -> pd.DataFrame:
    return row_keys(rows, card.columns, card.context, card.formats)


def training_keys(project: Project, card: Card, recipe: Recipe) -> pd.DataFrame:
    """Of every row that the model learnt from: as saved, or else from its rows or its file."""
    if (path := card.path(project, KEYS)).exists() and "cells" in (saved := _read(path)):
        return saved
    with suppress(WorkbenchError):
        if len(rows := _saved_rows(project, card)) >= card.known_rows:
            return keys_of(card, rows)
    try:
        rows = _training_table(card, recipe, "the rows")
    except WorkbenchError:
        return keys_of(card, _saved_rows(project, card))
    target = card.context.target
    return keys_of(card, rows.loc[rows[target].notna()] if target else rows)


def scored_rows(project: Project, card: Card) -> tuple[pd.Series, np.ndarray]:
    """The target by source row, and the out-of-fold predictions; for segments, the segments."""
    scored = saved_scores(project, card)
    predicted = scored.filter(regex=r"^\d+$").to_numpy()
    return scored["target"], predicted if card.classes else predicted[:, 0]


def saved_scores(project: Project, card: Card) -> pd.DataFrame:
    """The same rows, with their `fold_columns`."""
    return _read(card.path(project, "scored.parquet"))


def scored_weights(project: Project, card: Card) -> Weights:
    scored = saved_scores(project, card)
    return scored["weight"].to_numpy() if "weight" in scored else None


def has_sample_weights(project: Project, card: Card) -> bool:
    return SAMPLE_WEIGHT in saved_scores(project, card)


def fold_columns(problem: Problem) -> dict[str, np.ndarray]:
    """What is saved beside the out-of-fold predictions, for them to be scored again."""
    fold, design = np.zeros(len(problem.y), dtype=int), design_of(problem)
    for number, (_, rows) in enumerate(problem.folds):
        fold[rows] = number
    ties = {"period": design.periods, "group": design.groups}
    columns = {"fold": fold, **ties, "weight": problem.weights}
    columns[SAMPLE_WEIGHT] = sample_weights(problem.X)
    return {name: each[problem.scored] for name, each in columns.items() if each is not None}


def out_of_fold(project: Project, card: Card, recipe: Recipe) -> Predictions:
    """At the threshold and the payoff of `recipe`. Without folds, if none were saved."""
    target, predicted = scored_rows(project, card)
    saved = saved_scores(project, card)
    parts = saved.groupby("fold").indices.values() if "fold" in saved else []
    goal, two_classes = recipe.goal, len(card.classes) == 2
    payoff = goal.payoff if two_classes else None
    priced = [worth for worth in dict(payoff or {}).values() if isinstance(worth, str)]
    cells = cells_of(project, card, recipe, target.index, priced if goal.threshold is None else [])
    scheme = card.context.scheme
    roles = {name: key for name, key in ((scheme.group, "group"), (scheme.time, "period")) if name}
    unsaved = [name for name, key in roles.items() if key not in saved]  # by an earlier version
    ties = cells_of(project, card, recipe, target.index, unsaved)[unsaved]
    if SAMPLE_WEIGHT in saved:
        ties = with_columns(ties, {SAMPLE_WEIGHT: saved[SAMPLE_WEIGHT]})
    rows = Predictions(
        X=with_columns(ties, {name: saved[key] for name, key in roles.items() if key in saved}),
        scheme=scheme,
        y=target.to_numpy(),
        predicted=predicted,
        metric=card.scored_by(),
        folds=[(rows[:0], rows) for rows in parts],
        threshold=goal.threshold if two_classes else None,
        payoff=payoff_matrix(payoff, cells) if goal.threshold is None else None,
        weights=scored_weights(project, card),
    )
    return rows.tuned() if two_classes and goal.threshold is None else rows


def cells_of(
    project: Project, card: Card, recipe: Recipe, rows: pd.Index, names: list[str]
) -> pd.DataFrame:
    """Some columns of these source rows: from the sample if it has them, else from the file."""
    sample = _saved_rows(project, card) if names else pd.DataFrame(index=rows)
    if rows.isin(sample.index).all():
        return sample[names].reindex(rows)
    return _training_table(card, recipe, listed(names)).loc[rows]


def _training_table(card: Card, recipe: Recipe, wanted: str) -> pd.DataFrame:
    table = load_table(card.recorded_recipe().edit({"data.path": recipe.data.path}))
    if table.digest != card.digest:
        raise WorkbenchError(f"{table.path.name} has changed, and {wanted} must come from it.")
    return table.frame


def _read(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise WorkbenchError(f"{path} is missing or damaged. {REFIT}") from error
