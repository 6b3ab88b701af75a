"""Drop-column importance: each column's share of a quick model's gain over the baseline."""

from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from workbench.base.values import Result
from workbench.estimators.boosting import centred_ranks
from workbench.estimators.permutation import twin_groups
from workbench.estimators.steps.lineage import Lineage
from workbench.estimators.steps.pipeline import required_columns
from workbench.features.quick_model import QuickFit, quick_model
from workbench.features.transformed_rows import require_target
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.problem import Problem
from workbench.sources.table import Table

LEAST_GAIN, CLEAR_ERRORS = 0.01, 2.0  # short of both, there is no gain to share out
MOST_REFITTED, WORTH_REFITTING = 8, 0.02  # groups; of the gain, when shuffled
# A column has a stand-in if a refit without it wins back half of what shuffling it costs, and
# does so by leaning on another column.
WON_BACK, LEANS, WEIGHTY, MOST_STAND_INS = 0.5, 0.25, 0.25, 3
MOST_OF_THE_GAIN = 0.75
WORTH_ASKING = 0.1  # a group that alone carries so much is asked about in any case
SEARCHING = "Checking for columns that it relies on"  # a command passes over the checks' messages
MOST_ASKED = 8  # columns


class Reliance(Result):
    """Columns that stand in for each other, and what a quick model loses without all of them."""

    columns: list[str]
    share: float  # of its gain over the baseline
    without: float  # its score


class Reliances(Result):
    """`groups` are those that matter, the weightiest first; `rest` the other columns in use.

    The `leading` columns give most of the gain between them. Without them the score falls to
    `without_leading`.
    """

    metric: str  # its label
    score: float
    baseline: float
    rows: int
    groups: list[Reliance] = []
    rest: list[str] = []
    leading: list[str] = []
    leading_share: float = 0.0
    without_leading: float = 0.0


def past_summaries(table: Table) -> list[str]:
    """Those of a log or a related table, which are known in time."""
    past = [name for link in table.links if link.query.known for name in link.outputs]
    return [*past, *(table.logged.features if table.logged else ())]


@analysis("reliance", "Measuring drop-column importance")
def RELIANCE(context: Context) -> Reliances:
    """Summaries of the past are never `leading`."""
    past, problem = past_summaries(context.table), context.problem
    require_target(problem)
    with threadpool_limits(1):  # so that the figures do not depend on the machine
        search = RelianceSearch(problem)
        has_gain = search.model.has_gain(LEAST_GAIN, CLEAR_ERRORS)
        groups = search.groups(lambda at: context.progress(at, SEARCHING)) if has_gain else []
        asked = [g for g in groups if set(g.columns) - set(past) and g.share >= WORTH_ASKING]
        leading, rest = search.leading(asked if past else groups)
    named = {name for group in groups for name in group.columns}
    return Reliances(
        metric=problem.metric.label,
        score=search.model.whole.score,
        baseline=search.model.baseline.score,
        rows=len(search.model.y),
        groups=groups,
        rest=[name for name in search.sources if name not in named],
        leading=[name for name in leading if name not in past],
        leading_share=search.lost(rest),
        without_leading=rest.score,
    )


class RelianceSearch:
    """It speaks of the table's columns. Leaving one out leaves out all that is made from it."""

    def __init__(self, problem: Problem) -> None:
        self.model, steps = quick_model(problem), problem.recipe.steps
        needed = required_columns(problem.X, steps, problem.context)
        self.sources = [name for name in needed if name in problem.X]
        lineage = Lineage([*problem.X, str(problem.context.target)], steps)
        self.origins = {name: lineage.of(name) for name in self.model.columns}
        self._fits: dict[frozenset[str], QuickFit] = {frozenset(): self.model.whole}

    def made_from(self, columns: list[str]) -> list[str]:
        return [name for name, origins in self.origins.items() if origins.intersection(columns)]

    def without(self, columns: list[str]) -> QuickFit:
        if (key := frozenset(columns)) not in self._fits:
            self._fits[key] = self.model.fit(self.made_from(columns))
        return self._fits[key]

    def lost(self, fit: QuickFit) -> float:
        return float(np.clip(1 - fit.gain / max(self.model.whole.gain, LEAST_GAIN), 0, 1))

    def shuffled(self, fit: QuickFit, groups: list[list[str]]) -> np.ndarray:
        """What shuffling each group costs `fit`, as a share of the whole model's gain."""
        rises = self.model.importances(fit, [self.made_from(group) for group in groups])
        return rises / self.model.whole.gain

    def twins(self) -> list[list[str]]:
        """The columns in groups, each of those that follow its first member closely."""
        model = self.model
        own = [name for name in self.sources if name in model.columns]
        matrix = model.booster.matrix[:, [model.sources.index((name,)) for name in own]]
        groups = [[own[k] for k in group] for group in twin_groups(centred_ranks(matrix))]
        return groups + [[n] for n in self.sources if n not in own and self.made_from([n])]

    def groups(self, progress: Callable[[float], None]) -> list[Reliance]:
        twins = self.twins()
        weights = self.shuffled(self.model.whole, twins)
        waiting, found = [int(at) for at in np.argsort(-weights, kind="stable")], list[Reliance]()
        while waiting and len(found) < MOST_REFITTED and weights[waiting[0]] >= WORTH_REFITTING:
            at = waiting.pop(0)
            columns, weight = twins[at], min(weights[at], 1.0)
            for _ in range(MOST_STAND_INS if weight >= WEIGHTY else 0):
                fit = self.without(columns)
                if not waiting or self.lost(fit) > WON_BACK * weight:
                    break
                now = self.shuffled(fit, [twins[each] for each in waiting])
                stand_in = int(np.argmax(now - weights[waiting]))
                if now[stand_in] - weights[waiting[stand_in]] < LEANS * weight:
                    break
                columns = columns + twins[waiting.pop(stand_in)]
            fit = self.without(columns)
            found.append(Reliance(columns=columns, share=self.lost(fit), without=fit.score))
            progress(len(found) / MOST_REFITTED)
        return sorted(found, key=lambda group: -group.share)

    def leading(self, groups: list[Reliance]) -> tuple[list[str], QuickFit]:
        """The few columns that give most of the gain between them, and the fit without them."""
        columns: list[str] = []
        for group in groups:
            enough = self.lost(self.without(columns)) >= MOST_OF_THE_GAIN
            full = columns and len(columns) + len(group.columns) > MOST_ASKED
            if group.share < WORTH_ASKING and (enough or full):
                break
            columns = columns + group.columns
        return columns, self.without(columns)
