"""The backtests of several runs, scored again in today's metric."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.errors import WorkbenchError
from workbench.base.uncertainty import Estimate
from workbench.evaluate.attempts import Scoring, Scorings, require_in_time
from workbench.models.run import Run
from workbench.problem.context import Context
from workbench.tasks.forecast.backtest import Backtest, forecast_metric
from workbench.tasks.forecast.evaluation import Raced


@dataclass(frozen=True, eq=False, kw_only=True)
class Paired(Scoring):
    test: Backtest
    predicted: np.ndarray

    def minus(self, other: "Paired") -> Estimate:
        return self.test.estimate(self.predicted, less=other.predicted)


def scorings(context: Context, models: Mapping[str, tuple[Run, str]]) -> Scorings:
    found: dict[str, Scoring | str] = {}
    for number, (run, model) in models.items():
        try:
            found[number] = _scoring(context, run, model)
        except WorkbenchError as error:
            found[number] = str(error).removesuffix(" Race again.")
    return found


def _scoring(context: Context, run: Run, model: str) -> Paired:
    raced, metric = Raced.open(context, run.id), forecast_metric(context.recipe)
    if (target := raced.context.recipe.goal.target) != context.recipe.goal.target:
        raise WorkbenchError(f"It forecasts `{target}`.")
    require_in_time([*raced.panel.ahead, *raced.panel.static], context.recipe.goal.unavailable)
    test, predicted = replace(raced.test, metric=metric), raced.predicted(model)
    terms = {
        "horizon": raced.panel.horizon,
        "series or backtests": hash(test.actual.tobytes()),
        # A scaled error is divided by that of the season before.
        "season": hash(test.losses(test.actual + 1).tobytes()),
    }
    estimate = test.estimate(predicted)
    return Paired(metric.name, estimate, terms, test.actual.size, test=test, predicted=predicted)
