"""How much the saved model relies on each column. It takes no labels."""

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions
from workbench.deploy.predictor import Predictor
from workbench.estimators.permutation import permuted_predictions

PREDICTIONS = 10_000  # in all, shared out among the columns
FEWEST_ROWS, MOST_ROWS = 30, 500


def reliance_on(predictor: Predictor, training: pd.DataFrame, names: list[str]) -> dict[str, float]:
    """How far shuffling a column moves the predictions, as a share of how far they are apart.

    Of very many `names`, only the first are measured.
    """
    names = names[: PREDICTIONS // FEWEST_ROWS]
    count = min(PREDICTIONS // max(len(names), 1), MOST_ROWS)
    rows = training.iloc[sample_positions(len(training), count, 0)]
    past = predictor.past_values
    groups = [[name, *(hidden for hidden in past if past[hidden] == name)] for name in names]
    rng = np.random.default_rng(0)
    plain, *shuffled = permuted_predictions(predictor.raw, rows, groups, rng)

    def distance(other: np.ndarray) -> float:
        return float(
            np.mean(abs(other - plain) if predictor.card.task.supervised else other != plain)
        )

    whole = np.mean([distance(rng.permutation(plain)) for _ in range(5)])
    shares = (min(distance(each) / whole, 1.0) if whole else 0.0 for each in shuffled)
    return dict(zip(names, shares, strict=True))
