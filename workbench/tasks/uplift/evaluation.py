"""A chosen model on the holdout, which had no part in training or choosing it."""

from contextlib import suppress

import numpy as np
import pandas as pd

from workbench.base.chart import Chart
from workbench.base.errors import ReadOnlyError, listed
from workbench.base.text import count, percent
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.data.effects.cross_fitting import CrossFit
from workbench.deploy.card import with_decisions
from workbench.deploy.inference import responses
from workbench.deploy.policy import Policy
from workbench.evaluate import holdout_ledger
from workbench.models.replay import Replay, entry_path
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.tasks.uplift.averages import average_estimates
from workbench.tasks.uplift.learners import average_effects
from workbench.tasks.uplift.replay import RacedStudy, Side
from workbench.tasks.uplift.scoring import Judge
from workbench.tasks.uplift.study import comparable
from workbench.tasks.uplift.value import FEWEST_IN_ARM, Part, Rule, Valued, with_interval

POLICY, NO_ONE = "the policy", "no one"


class Targeting(Result):
    """On the holdout's `rows`. `rules` starts with the model's policy. `lead` is its gain over the
    `blanket` rule, the best for everyone by the training rows.
    """

    rows: int
    r_score: Estimate
    rules: list[Rule]
    blanket: str
    lead: Estimate
    is_blanket: bool  # the policy gives every row that same arm
    qini: Estimate
    curve: Chart
    deciles: list[Part]
    by_column: list[Part]

    @property
    def where(self) -> str:
        return (
            f"Values are from {count(self.rows, 'holdout row')}, which did not choose the policy."
        )

    @property
    def area(self) -> str:
        return f"The area over a random order is {with_interval(self.qini)}."

    @property
    def verdict(self) -> str:
        if self.is_blanket:
            return f"The policy is the same for every row: {self.blanket}."
        lead = f"The policy gains {with_interval(self.lead)} a row over {self.blanket}"
        if self.lead.low > 0:
            return f"{lead}: targeting pays."
        if self.lead.high < 0:
            return f"{lead}: it does worse."
        return f"{lead}: the holdout does not show that targeting pays."


class Effects(Result):
    """`averages` has each arm's effect on so many `rows`, which leave out those `without_overlap`.

    `why_not` says why there is no `targeting`, if the holdout was asked for.
    """

    outcome: str
    control: str
    better: str
    costs: dict[str, float]
    terms: str
    assumption: str
    rows: int
    without_overlap: int
    averages: dict[str, Estimate]
    targeting: Targeting | None = None
    why_not: str = ""

    @property
    def average_lines(self) -> list[str]:
        lines = [
            f"Average effect of `{arm}`: {with_interval(found)}."
            for arm, found in self.averages.items()
        ]
        if self.without_overlap:
            share = percent(self.without_overlap / (self.rows + self.without_overlap))
            lines.append(f"All figures leave out the {share} of rows that have no overlap.")
        return lines

    @property
    def rules_table(self) -> list[list[str]]:
        rows = [["Treat", "share", "value (95% interval)", "gain over no one"]]
        for rule in self.targeting.rules if self.targeting else ():
            gain = with_interval(rule.gain) if rule.treated else "0"
            rows.append([rule.name, percent(rule.treated), with_interval(rule.value), gain])
        return rows


@analysis("effects", "Measuring the effects", ("goal.cost", "goal.better"))
def EFFECTS(context: Context, *, run: str, model: str, holdout: bool) -> Effects:
    """Without the `holdout`, only the average effects, on the training rows."""
    raced = RacedStudy.of(Replay.open(context, run))
    study = raced.study
    policy = study.arms.policy(with_decisions(raced.context.recipe, context.recipe).goal)
    found = _averages(raced, policy, "all" if holdout else "training")
    if not holdout:
        return found
    X, whole = study.problem.X_all, raced.cross_fit("all")
    rows = np.intersect1d(X.index.get_indexer(study.problem.X_holdout.index), comparable(whole))
    fit = whole.take(rows)
    if why := _shortfall(fit, study.arms.names):
        return found.model_copy(update={"why_not": f"The policy has not been valued: {why}."})
    effects = _holdout_effects(raced, model).loc[X.index[rows]].to_numpy()
    valued = Valued(fit, study.design(X).take(rows), effects, policy)
    holdout_ledger.record(context.home, raced.run, model)
    targeting = _targeting(valued, X.iloc[rows][study.columns.used], raced.cross_fit("training"))
    return found.model_copy(update={"targeting": targeting})


def _averages(raced: RacedStudy, policy: Policy, side: Side) -> Effects:
    study, fit = raced.study, raced.cross_fit(side)
    rows, (control, *arms) = comparable(fit), study.arms.names
    averages = average_estimates(study, raced.rows(side)[0], fit)
    return Effects(
        outcome=study.outcome,
        control=control,
        better="higher" if policy.sign > 0 else "lower",
        costs=dict(zip(arms, policy.costs, strict=True)),
        terms=policy.terms,
        assumption=study.assumption,
        rows=len(rows),
        without_overlap=len(fit.y) - len(rows),
        averages=dict(zip(arms, averages, strict=True)),
    )


def _shortfall(fit: CrossFit, arms: list[str]) -> str:
    if not len(fit.y):
        return "there is no holdout"
    sizes = fit.received.sum(axis=0)
    if few := [arm for arm, rows in zip(arms, sizes, strict=True) if rows < FEWEST_IN_ARM]:
        return f"the holdout has under {count(FEWEST_IN_ARM, 'row')} of {listed(few)}"
    return ""


def _holdout_effects(raced: RacedStudy, model: str) -> pd.DataFrame:
    """They are kept, so that another cost needs no fit."""
    project, X = raced.context.home, raced.study.problem.X_holdout
    if (path := entry_path(project, raced.run, model, ".holdout.parquet")).exists():
        with suppress(OSError, ValueError):  # a damaged file is made again
            return pd.read_parquet(path)
    effects = responses(raced.fitted(model, "training"), X)[:, :-1]
    frame = pd.DataFrame(effects, X.index).rename(columns=str)
    with suppress(ReadOnlyError), project.replacing(path) as scratch:
        frame.to_parquet(scratch)
    return frame


def _targeting(valued: Valued, X: pd.DataFrame, training: CrossFit) -> Targeting:
    policy, constant = valued.policy, np.tile(average_effects(training), (len(X), 1))
    names = [NO_ONE, *(f"all: {arm}" for arm in policy.arms[1:])]
    names = names if len(names) > 2 else [NO_ONE, "everyone"]
    actions, blanket = policy.actions(valued.effects), int(policy.actions(constant)[0])
    blanket = int(actions[0]) if np.ptp(actions) == 0 else blanket
    rules = [valued.rule(name, np.full(len(X), arm)) for arm, name in enumerate(names)]
    return Targeting(
        rows=len(X),
        r_score=Judge(valued.fit, valued.design, constant, False).r_score(valued.effects),
        rules=[valued.rule(POLICY, actions), *rules[1:], rules[0]],
        blanket=f"`{policy.arms[blanket]}` for everyone" if blanket else "treating no one",
        lead=valued.lead_over(blanket),
        is_blanket=bool(np.ptp(actions) == 0),
        qini=valued.qini(),
        curve=valued.qini_curve(),
        deciles=valued.deciles(),
        by_column=valued.by_column(X),
    )
