"""Lesson: where the groups were not drawn by lot, their difference can have the wrong sign."""

import numpy as np
import pandas as pd
from scipy.special import expit

from workbench.base.values import Result
from workbench.data.compare.groups import compare_values
from workbench.data.compare.question import Method
from workbench.lessons.lesson import Lesson, Page, restarted
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

VALUE, BY = "days_ill", "treated"
PATIENTS = 4_000
EFFECT = -2.0  # days, for every patient
RECORDED = ["age", "smoker"]  # even where the severity is not
START = {
    "goal.target": VALUE,
    "goal.available": [*RECORDED, "severity", BY],
    "validation.holdout": 0,
    "compare.values": [VALUE],
    "compare.by": BY,
}


class Figures(Result):
    rows: int
    truth: float
    naive: float
    adjusted: float
    low: float
    high: float
    severity_gap: float
    without_severity: float


def patient_table() -> pd.DataFrame:
    """The worse a case, the longer it lasts, and the likelier a doctor is to treat it."""
    rng = np.random.default_rng(0)
    severity, age = rng.normal(size=(2, PATIENTS)).clip(-2.5, 2.5)
    smoker = rng.random(PATIENTS) < 0.25
    treated = rng.random(PATIENTS) < expit(1.2 * severity + 0.3 * age)
    days = 21 + 5 * severity + age + smoker + EFFECT * treated + rng.normal(0, 2, PATIENTS)
    return pd.DataFrame(
        {
            "age": (55 + 12 * age).round().astype(int),
            "smoker": np.where(smoker, "yes", "no"),
            "severity": (5 + 2 * severity).round(1),
            BY: np.where(treated, "yes", "no"),
            VALUE: days.round(1),
        }
    )


@analysis("lesson", "Working out the figures", ())
def figures(context: Context) -> Figures:
    frame = restarted(context, {}).table.frame
    found, blind = (
        compare_values(frame, [VALUE], BY, method=Method("observed", names))[0].headline
        for names in ([*RECORDED, "severity"], RECORDED)
    )
    return Figures(
        rows=len(frame),
        truth=EFFECT,
        naive=found.unadjusted,
        adjusted=found.difference,
        low=found.low,
        high=found.high,
        severity_gap=found.balance[0].before,
        without_severity=blind.difference,
    )


PAGES = [
    Page(
        "data",
        "Compare",
        "Generated records of {rows:,} patients. The treated were ill {naive:.1f} days longer, "
        "far beyond chance. The tempting headline: the treatment does harm, so stop it.",
    ),
    Page(
        "data",
        "Compare",
        "But doctors treated the worst cases: `severity` differs by {severity_gap:.1f} standard "
        "deviations. Press d, say that the groups were observed, and accept the columns.",
        task=lambda recipe: recipe.compare.assigned == "observed",
    ),
    Page(
        "data",
        "Compare",
        "Between patients who are alike, the sign turns: {adjusted:+.1f} days. The data was made "
        "with {truth:+.0f}. Enter shows the overlap and the balance.",
        {"compare.assigned": "observed"},
    ),
    Page(
        "data",
        "Compare",
        "Had nobody recorded `severity`, adjusting would give {without_severity:+.1f}: wrong, and "
        "as sure of itself. Only a lot protects against a cause that is not in the table.",
        {"compare.adjust": RECORDED},
    ),
]

LESSON = Lesson(figures, lambda: {"patients.csv": patient_table()}, START, PAGES)
