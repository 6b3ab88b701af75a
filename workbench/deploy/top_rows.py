"""A list to act on: the rows with the highest predictions, and what as many held in backtests."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.task_type import SUPERVISED
from workbench.base.text import count, number, percent
from workbench.base.values import Result
from workbench.base.weights import SAMPLE_WEIGHT
from workbench.deploy.card import Card
from workbench.deploy.predictor import Answers, Predictor
from workbench.deploy.reference import saved_scores, scored_rows

GAIN = "gain"  # the output by which a model of effects ranks
USUAL_REASONS = 3
FEWEST_ROWS = 20  # at the top of all the backtests together
MOST_NEGATIVE = 0.1  # of the total; with more, as of profits, a share of it misleads


def usual_reasons(card: Card) -> int:
    """For each row of a list, unless the user says how many. Effects and segments get none."""
    return USUAL_REASONS if card.task in SUPERVISED else 0


class Backtest(Result):
    """Out of fold, the top `share` of the rows had this `mean`, and `held` so much of the total.

    `lowest` and `highest` are what they held in any one of the `parts`: cut-offs, or folds.
    """

    share: float
    mean: float
    mean_of_all: float
    held: float | None
    lowest: float | None
    highest: float | None
    parts: int


@dataclass(frozen=True, eq=False)
class Top:
    """The `rows` that are highest in the output `by`. `scored` has the out-of-fold rows."""

    rows: int
    by: str
    what: str  # whose total they hold a share of
    is_class: bool
    part: str
    scored: pd.DataFrame

    @classmethod
    def of(cls, project: Project, predictor: Predictor, rows: int) -> Self:
        card, positive = predictor.card, predictor.recipe.goal.positive
        if rows < 1:
            raise WorkbenchError(f"The top is 1 row or more, not {rows}.")
        if not card.task.supervised:
            raise WorkbenchError("Segments have no order, so they have no top rows.")
        if card.arms:  # no row shows its own effect, so there is no backtest
            return cls(rows, GAIN, "", False, "fold", pd.DataFrame())
        if card.model == "baseline" and not card.context.exposure:
            raise WorkbenchError(
                "The saved model is the baseline, which gives every row the same answer, so no row "
                "is at the top. Choose another under Models (`models.use`), or another target."
            )
        actual, predicted = scored_rows(project, card)
        by, what = "prediction", f"`{(card.log and card.log.summed) or card.context.target}`"
        if card.classes:
            at = _ranked_class(card.classes, positive)
            by, what = f"proba_{card.classes[at]}", f"`{card.classes[at]}`"
            actual, predicted = actual == at, predicted[:, at]
        elif card.log and not card.log.summed:
            what = "the events"
        saved = saved_scores(project, card)
        columns = {
            "actual": actual.astype(float),
            "score": predicted,
            "weight": saved.get(SAMPLE_WEIGHT, 1.0),
            "part": saved.get("period" if card.log else "fold", 0),
        }
        part = "cut-off" if card.log else "fold"
        return cls(rows, by, what, bool(card.classes), part, pd.DataFrame(columns))

    def positions(self, answers: Answers) -> np.ndarray:
        """Highest first. Equal ones keep their order. No row is listed to be treated at a loss."""
        scores = answers[self.by].astype(float)
        best = np.argsort(-scores, kind="stable")[: self.rows]
        return best[scores[best] > 0] if self.by == GAIN else best

    def backtest(self, of: int) -> Backtest | None:
        """For the top of so many rows. None if it would rest on too few, or leave none out."""
        share = self.rows / max(of, 1)
        if share >= 1 or share * len(self.scored) < FEWEST_ROWS:
            return None
        rows = self.scored.assign(total=self.scored["actual"] * self.scored["weight"])
        parts = pd.DataFrame([_top_of(part, share) for _, part in rows.groupby("part")])
        top, total, weight = parts["top"].sum(), rows["total"].sum(), rows["weight"].sum()
        has_share = -rows["total"].clip(upper=0).sum() < MOST_NEGATIVE * total
        held = (parts["top"] / parts["total"])[parts["total"] > 0]
        return Backtest(
            share=share,
            mean=top / (share * weight),
            mean_of_all=total / weight,
            held=top / total if has_share else None,
            lowest=held.min() if has_share else None,
            highest=held.max() if has_share else None,
            parts=len(parts),
        )

    def sentence(self, of: int) -> str:
        if self.by == GAIN:
            return "The list has only rows whose gain is above zero."
        if self.rows >= of:
            return f"The list has all {count(of, 'row')}."
        top = f"the top {self.rows:,} of {of:,}"
        if not (found := self.backtest(of)):
            return f"The backtests have too few rows to say what {top} will hold."
        if self.is_class:
            means = f"{percent(found.mean)} were {self.what}, against {percent(found.mean_of_all)}"
        else:
            means = f"{number(found.mean, 3)} each, against {number(found.mean_of_all, 3)}"
        start = f"In backtests, {top} ({percent(found.share)})"
        if found.held is None:
            return f"{start} had a mean of {means} of all."
        spread = ""
        if found.parts > 1:
            ends = f"{percent(found.lowest or 0)} to {percent(found.highest or 0)}"
            spread = f" ({ends} over {count(found.parts, self.part)})"
        what = f"all the {self.what}" if self.is_class else self.what
        return f"{start} held {percent(found.held)} of {what}{spread}: {means} of all."


def _ranked_class(classes: list[str], positive: str | None) -> int:
    if len(classes) == 2:
        return 1
    alike = [k for k, label in enumerate(classes) if label.lower() == (positive or "").lower()]
    if not alike:
        raise WorkbenchError(
            f"There are {len(classes)} classes. Name the one to rank by: run with --positive."
        )
    return classes.index(positive) if positive in classes else alike[0]


def _top_of(rows: pd.DataFrame, share: float) -> dict[str, float]:
    """Rows with equal scores are taken in proportion, since their order means nothing."""
    ties = rows.groupby("score")[["weight", "total"]].sum().iloc[::-1].cumsum()
    weights, totals = np.r_[0, ties["weight"]], np.r_[0, ties["total"]]
    return {"top": float(np.interp(share * weights[-1], weights, totals)), "total": totals[-1]}
