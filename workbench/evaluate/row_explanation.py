"""Why one row got its prediction: Shapley values, by sampling, for any model or blend.

A typical training row is turned into this one a column at a time, and each column is credited with
the change that it makes. That is averaged over rows and orders, and the parts add up exactly.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, is_hidden, sample_positions
from workbench.base.errors import WorkbenchError
from workbench.base.values import Result
from workbench.base.weights import sample_weights, uniform_positions
from workbench.estimators.blend import response
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.evaluate import holdout_ledger
from workbench.evaluate.cells import brief_cell
from workbench.evaluate.run_rows import input_columns
from workbench.models.replay import Replay
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

BACKGROUND_ROWS, CANDIDATE_ROWS = 60, 600
MOST_PLAYERS = 40  # in a wider table, the columns that move this row least are credited as one
SCREENING_ROWS = 4
BATCH_CELLS = 2_000_000
OF_FOLD, ROUNDING = "(this fold's weights)", 1e-4

Predict = Callable[[pd.DataFrame], np.ndarray]


class Contribution(Result):
    column: str
    cell: str
    value: float


class Explanation(Result):
    """`usual` plus the `contributions` is `predicted`: a number, or the probability of `label`."""

    row: int
    actual: float | str
    label: str | None
    usual: float
    predicted: float
    contributions: list[Contribution]


@analysis("why", "Explaining the row", ())
def WHY(context: Context, *, run: str, model: str, row: int) -> Explanation:
    """`row` counts from 1."""
    replay = Replay.open(context, run)
    fitted, train = _model_without(replay, model, row)
    whole, classes = replay.context.problem, replay.run.classes
    position = whole.X_all.index.get_loc(row - 1)
    this, actual = whole.X_all.iloc[[position]], whole.y_all[position].item()
    answer = response(fitted, this)[0]
    if row - 1 in replay.problem.X.index:
        answer = replay.out_of_fold(model)[replay.problem.X.index.get_loc(row - 1)]
    k = (1 if len(classes) == 2 else int(answer.argmax())) if classes else 0

    def predict(rows: pd.DataFrame) -> np.ndarray:
        return response(fitted, rows).reshape(len(rows), -1)[:, k]

    players = {name: [name] for name in input_columns(whole)}
    if exposure := whole.context.exposure:
        players[exposure] = [exposure]
    for name in this:
        # History, such as a lag, is carried in hidden columns named after their step.
        step, _, shown = name.removeprefix(HIDDEN).partition(" ")
        if is_hidden(name) and step.isdecimal():
            players.setdefault(shown, []).append(name)
    background = _background(train, predict)
    players = _screened(players, this, background, predict)
    usual, values = shapley_values(predict, this, background, list(players.values()))
    contributions = [
        Contribution(column=name, cell=_cell(this, name, columns), value=value)
        for (name, columns), value in zip(players.items(), values, strict=True)
    ]
    # The race scored each fold with blend weights and a factor that were chosen on the others.
    predicted, explained = float(np.ravel(answer)[k]), usual + values.sum()
    if not math.isclose(predicted, explained, abs_tol=ROUNDING * np.abs(values).sum()):
        contributions.append(Contribution(column=OF_FOLD, cell="", value=predicted - explained))
    return Explanation(
        row=row,
        actual=classes[actual] if classes else actual,
        label=classes[k] if classes else None,
        usual=usual,
        predicted=predicted,
        contributions=sorted(contributions, key=lambda each: -abs(each.value)),
    )


def _cell(this: pd.DataFrame, name: str, columns: list[str]) -> str:
    return brief_cell(this[columns[0]].iloc[0]) if columns[0].endswith(name) else ""


def _model_without(replay: Replay, model: str, row: int) -> tuple[StepPipeline, pd.DataFrame]:
    """A model that never saw the row, and the rows it was trained on."""
    problem, whole = replay.problem, replay.context.problem
    if not 1 <= row <= len(replay.context.table.frame):
        raise WorkbenchError(f"The table has rows 1 to {len(replay.context.table.frame):,}.")
    if row - 1 in whole.X_holdout.index:
        if not holdout_ledger.is_revealed(replay.context.home, replay.run, model):
            raise WorkbenchError(f"Row {row:,} is in the holdout, which has not been revealed.")
        return replay.evaluated(model), whole.X
    for fold, (train, scored) in enumerate(problem.folds):
        if row - 1 in problem.X.index[scored]:
            return replay.fold_models(model)[fold], problem.X.iloc[train]
    if row - 1 in problem.X.index:
        raise WorkbenchError(f"Row {row:,} was only ever trained on, so no fold predicted it.")
    raise WorkbenchError(f"Row {row:,} was left out of this run.")


def _background(train: pd.DataFrame, predict: Predict) -> pd.DataFrame:
    """Rows spread evenly over the predictions, so that their mean is the usual prediction."""
    train = train.iloc[uniform_positions(len(train), sample_weights(train))]
    rows = train.iloc[sample_positions(len(train), CANDIDATE_ROWS, 0)]
    count = min(BACKGROUND_ROWS, len(rows))
    evenly = ((np.arange(count) + 0.5) * len(rows) / count).astype(int)
    return rows.iloc[np.argsort(predict(rows), kind="stable")[evenly]]


def _mixed(
    predict: Predict,
    this: pd.DataFrame,
    others: pd.DataFrame,
    players: list[list[str]],
    taken: np.ndarray,
) -> np.ndarray:
    """Predictions by other row and mix, where `taken[other, mix, player]` takes this row's cell."""
    pool, flat = pd.concat([others, this]), taken.reshape(-1, len(players))
    source = np.repeat(np.arange(len(others)), taken.shape[1])
    player_of = {name: k for k, columns in enumerate(players) for name in columns}
    size, predicted = max(BATCH_CELLS // pool.shape[1], 1), []
    for start in range(0, len(flat), size):
        batch = slice(start, start + size)
        rows = np.where(flat[batch].T, len(others), source[batch])
        own = np.full(rows.shape[1], len(others))
        cells = {
            name: column.array.take(rows[player_of[name]] if name in player_of else own)
            for name, column in pool.items()
        }
        predicted.append(predict(pd.DataFrame(cells)))
    return np.concatenate(predicted).reshape(taken.shape[:2])


def _screened(
    players: dict[str, list[str]], this: pd.DataFrame, background: pd.DataFrame, predict: Predict
) -> dict[str, list[str]]:
    if len(players) <= MOST_PLAYERS:
        return players
    others = background.iloc[np.linspace(0, len(background) - 1, SCREENING_ROWS).astype(int)]
    all_but_one = np.tile(~np.eye(len(players), dtype=bool), (len(others), 1, 1))
    moved = _mixed(predict, this, others, list(players.values()), all_but_one) - predict(this)
    names = np.array(list(players))[np.argsort(-np.abs(moved).mean(axis=0), kind="stable")].tolist()
    kept, rest = names[: MOST_PLAYERS - 1], names[MOST_PLAYERS - 1 :]
    lumped = [column for name in rest for column in players[name]]
    return {name: players[name] for name in kept} | {f"{len(rest):,} other columns": lumped}


def shapley_values(
    predict: Predict, this: pd.DataFrame, background: pd.DataFrame, players: list[list[str]]
) -> tuple[float, np.ndarray]:
    """The mean prediction of the background, and each player's share of the way from it."""
    rng, count = np.random.default_rng(0), len(players)
    turns = rng.permuted(np.tile(np.arange(count), (len(background), 1)), axis=1)
    # Each order is also walked backwards, which makes the share of a pairwise interaction exact.
    turns, others = np.vstack([turns, count - 1 - turns]), pd.concat([background, background])
    taken = turns[:, None, :] < np.arange(count + 1)[:, None]
    walks = _mixed(predict, this, others, players, taken)
    contributions = np.take_along_axis(np.diff(walks, axis=1), turns, axis=1)
    return float(walks[:, 0].mean()), contributions.mean(axis=0)
