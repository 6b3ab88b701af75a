"""Saving a forecast: its card, its history and its backtests."""

import pandas as pd

from workbench.deploy.card import replaceable
from workbench.problem.context import Context
from workbench.tasks.forecast.card import ForecastCard
from workbench.tasks.forecast.evaluation import Raced
from workbench.tasks.forecast.rows import usable_columns


def save_forecast(context: Context, run_id: str, model: str, again: bool = False) -> ForecastCard:
    """Make a row of a run the project's saved forecast. The card is written last."""
    project, raced = context.home, Raced.open(context, run_id)
    card = replaceable(lambda: ForecastCard.find(project), again)
    if card and not again and card.is_of(raced.run, model) and card.history_path(project).exists():
        return card
    table, method = raced.context.table, raced.method(model)
    history = usable_columns(table, raced.context.recipe)
    card = ForecastCard.of(
        raced.context,
        raced.run,
        model,
        formats={name: table.formats[name] for name in history},
        calendar=raced.panel.calendar,
        seasons=list(raced.panel.seasons),
        repeats=raced.panel.repeats,
        zeros=raced.panel.zeros,
        ahead=list(raced.panel.ahead),
        metric=raced.run.metric,
        origins=raced.test.origins.tolist(),
        pretrained=method.chronos and method.chronos.pretrained,
        **dict(method),
    )
    backtests = pd.DataFrame({"predicted": raced.predicted(model).ravel()})
    files = {card.history_path(project): history, card.backtests_path(project): backtests}
    for path, rows in files.items():
        with project.replacing(path) as scratch:
            rows.to_parquet(scratch, index=False)
    card.write(project)
    for ending in (".parquet", ".backtests.parquet"):
        project.sweep(card.manifest(project).parent, ending, keep=[card.stamp])
    return card
