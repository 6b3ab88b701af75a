"""The best model on the leaderboard that can be converted, when the saved one cannot."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from workbench.base import text
from workbench.base.errors import WorkbenchError
from workbench.deploy.predictor import Predictor
from workbench.export.onnx.comparison import checked_graph
from workbench.models.fitting import FoldData, fit_candidate
from workbench.models.replay import Replay, members_of
from workbench.problem.context import Context

# The preparation is fitted on all rows, as they decide what it holds. The model can be small.
TRIAL_ITERATIONS, TRIAL_ROWS = 5, 1000


def advice(context: Context, predictor: Predictor, cells: pd.DataFrame) -> str:
    """Sentences that name it and say how to switch, or say that there is none."""
    card = predictor.card
    try:
        replay = Replay.open(context, card.run)
        best = _best_convertible(replay, predictor, cells)
    except WorkbenchError as error:
        return f"The other models could not be tried: {error}"
    if best is None:
        return (
            "Nor can any other on the leaderboard that beats the baseline. Race one that can: "
            "`workbench run PROJECT --models linear,lightgbm`."
        )
    label, score = card.scored_by().label, text.score(replay.run.entry(best).score)
    return (
        f"The best model that can is `{best}` ({label} {score}, against {text.score(card.score)}). "
        "Press Enter on it in the Models stage and save it in Deploy, or set "
        f'`use = "{best}"` under [models] in recipe.toml and `workbench run PROJECT`.'
    )


def _best_convertible(replay: Replay, predictor: Predictor, cells: pd.DataFrame) -> str | None:
    run, whole = replay.run, replay.context.problem
    every_row = np.arange(len(whole.X_all))
    data = FoldData(replay.problem, whole.X_all, whole.y_all, [(every_row, every_row[:0])])

    @cache
    def converts(model: str) -> bool:
        replay.context.progress(0.9, f"Trying {model} instead")
        ((_, candidate, _),) = members_of(run, model)
        try:
            fitted = fit_candidate(data, candidate, 0, TRIAL_ITERATIONS, TRIAL_ROWS)
            checked_graph(replace(predictor, estimator=fitted), cells)
        except WorkbenchError:
            return False
        return True

    for entry in run.done:
        if entry.model == "baseline":
            break
        members = members_of(run, entry.model)
        is_usable = entry.model != predictor.card.model and all(
            c.constrained for _, c, _ in members
        )
        if is_usable and all(converts(each.model) for each, _, _ in members):
            return entry.model
    return None
