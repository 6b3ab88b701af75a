"""Lesson: a p-value shrinks with the number of rows, and an effect size does not."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from workbench.base.values import Result
from workbench.data.compare.groups import compare_groups
from workbench.lessons.lesson import Lesson, Page, restarted
from workbench.problem.analysis import analysis
from workbench.problem.context import Context

VALUE, BY = "muscle_lb", "programme"
MEAN, SPREAD, GAP = 70.0, 16.0, 0.5
SIZES = (1_000, 4_000, 10_000, 20_000, 40_000, 80_000, 160_000)
STUDY = 40_000
START = {"goal.target": VALUE, "validation.holdout": 0, "data.footer_rows": SIZES[-1] - STUDY}
START |= {"compare.values": [VALUE], "compare.by": BY, "compare.assigned": "random"}


class Study(Result):
    rows: int
    difference: float
    p_value: float
    cohens_d: float
    ks: float
    psi: float


class Figures(Study):
    by_size: list[Study]


def fitness_table() -> pd.DataFrame:
    """People come in pairs on either side of their programme's mean.

    So the first rows, however few, differ by the same half pound, and only their number changes.
    """
    rng = np.random.default_rng(0)
    spread = SPREAD * ndtri(rng.uniform(0.001, 0.999, size=(SIZES[-1] // 4, 2)))
    muscle = MEAN + np.hstack([spread, -spread]) + np.tile([0, GAP], 2)
    return pd.DataFrame({BY: np.tile(["A", "B"], SIZES[-1] // 2), VALUE: muscle.ravel().round(2)})


@analysis("lesson", "Working out the figures", ())
def figures(context: Context) -> Figures:
    frame = restarted(context, {"data.footer_rows": 0}).table.frame
    studies = {}
    for rows in SIZES:
        found = compare_groups(frame.head(rows), VALUE, BY, "A").headline
        studies[rows] = Study(
            rows=rows,
            difference=found.difference,
            p_value=found.p_value,
            cohens_d=found.effect_size,
            ks=found.ks,
            psi=found.psi,
        )
    return Figures(**dict(studies[STUDY]), by_size=list(studies.values()))


PAGES = [
    Page(
        "data",
        "Compare",
        "A generated study of two fitness programmes, drawn by lot for {rows:,} people. Those "
        "on B have {difference:.1f} lb more muscle, with p = {p_value:.3f}. The tempting "
        "headline: B is proven better, so move everyone to it.",
        {"data.footer_rows": SIZES[-1] - STUDY},
    ),
    Page(
        "data",
        "Compare",
        "But the two groups are all but the same: Cohen's d is {cohens_d:.3f}, where 0.2 counts as "
        "small; KS is {ks:.3f} and PSI {psi:.4f}. Press ! to see them drawn over each other.",
    ),
    Page(
        "data",
        "Compare",
        "Press ← and → to change the number of people. The difference is half a pound every time, "
        "yet p falls from {by_size[0].p_value:.2f} to {by_size[6].p_value:.0e} while d stays put.",
        resizes=True,
    ),
    Page(
        "data",
        "Compare",
        "The fix: say first what difference would matter, then test against that. Here it is set "
        "to 2 lb, and the whole interval lies below it. A p-value says that a difference is "
        "there; only its size says whether to act.",
        {"compare.matters": ["2"]},
    ),
]

LESSON = Lesson(figures, lambda: {"fitness.csv": fitness_table()}, START, PAGES, sizes=SIZES)
