"""Whether there is time for Chronos-2 in a race, and for how much of the past."""

import time
from dataclasses import dataclass

from workbench.base import memory
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import own_threads
from workbench.base.pretrained.speed import core_seconds
from workbench.base.pretrained.weights import CHRONOS, fetch, require_extra
from workbench.base.text import byte_size, duration
from workbench.problem.context import Context
from workbench.tasks.forecast.backtest import MOST_ORIGINS, Backtest
from workbench.tasks.forecast.chronos import CONTEXTS, Chronos, tokens

# At the speed of a matrix product; benchmarks/pretrained.py times them.
TOKEN_OPERATIONS, STARTING_OPERATIONS = 340e6, 420e9
PROCESS_BYTES = 1_200_000_000
BUDGET_SHARE = 0.6  # about what is left for its backtests, of any time that is added


@dataclass(frozen=True)
class Plan:
    chronos: Chronos | None
    why_not: str = ""
    waited: float = 0  # seconds, for the weights


def plan_chronos(context: Context, test: Backtest, left: float) -> Plan:
    """An estimate says whether to load it, and then it is timed. One that was named always runs."""
    chosen, shortest = context.recipe.models, CONTEXTS[-1]

    def too_slow(seconds: float) -> str:
        budget = chosen.budget + (seconds - left) / BUDGET_SHARE
        return f"it needs a budget of about {duration(budget)}"

    require_extra(CHRONOS.model)
    least = core_seconds(TOKEN_OPERATIONS * _tokens(test, shortest)) / own_threads()
    if not chosen.names:
        if (least := least + core_seconds(STARTING_OPERATIONS)) > left:
            return Plan(None, too_slow(least))
        if memory.room() < PROCESS_BYTES:
            raise WorkbenchError(f"It needs about {byte_size(PROCESS_BYTES)} of memory.")
    started = time.monotonic()
    weights = fetch(CHRONOS, chosen.pretrained, lambda said: context.progress(0, said))
    fetched = time.monotonic()
    context.progress(0.5, f"Loading the weights {weights}")
    pace = Chronos(pretrained=weights, context=shortest).token_seconds()
    starting, waited = time.monotonic() - fetched, fetched - started
    seconds = {length: starting + pace * _tokens(test, length) for length in CONTEXTS}
    length = next((length for length in CONTEXTS if seconds[length] <= left), shortest)
    if seconds[length] > left and not chosen.names:
        return Plan(None, too_slow(seconds[length]), waited)
    return Plan(Chronos(pretrained=weights, context=length), waited=waited)


def _tokens(test: Backtest, length: int) -> int:
    """Of the backtests, with those of the total of all the series."""
    panel, series = test.inputs.panel, len(test.inputs.panel.values)
    of_series = series * sum(tokens(panel, length, origin) for origin in test.origins)
    of_total = MOST_ORIGINS * tokens(panel, length, test.origins[0]) if series > 1 else 0
    return int(of_series + of_total)
