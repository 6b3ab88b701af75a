"""`confounded`: the groups of a comparison differ in other columns too."""

import numpy as np
import pandas as pd

from workbench.base.chart import Bars
from workbench.base.columns import sample_positions
from workbench.base.design_effect import Design
from workbench.base.errors import listed
from workbench.base.findings import Finding
from workbench.base.splits import Scheme
from workbench.base.text import number
from workbench.data import plots
from workbench.data.compare.balance import imbalances
from workbench.data.compare.comparison import Comparison
from workbench.data.compare.question import Question
from workbench.data.effects.post_treatment import differing_columns, other_outcomes

ID = "confounded"
IMBALANCE = 0.1  # the customary standardised difference up to which groups count as alike
GROSS_IMBALANCE = 0.25  # after a lot, since its other outcomes differ somewhat too
MOST_CELLS, FEWEST_ROWS, MOST_ROWS = 500_000, 500, 20_000
MOST_SHOWN = 8

WHY = (
    "Whatever sets the groups apart may be what moves the value, so a change of group need not "
    "change it, and may even change it the other way. Only a lot rules that out. Without one, "
    "adjust for all that came before the groups did, and not for what came after."
)
# By how the groups were assigned.
ADVICE = {
    None: "Any of them may be the cause. Say how the groups came about (--assigned; d in Compare).",
    "random": "After a lot, only what the treatment changed can differ. If any of these came "
    "before it, the groups are observed (--assigned observed; d in Compare).",
    "observed": "They are not adjusted for. Add any that came before the groups did (--adjust; c "
    "in Compare).",
}


def confounded(frame: pd.DataFrame, asked: Question, found: Comparison) -> list[Finding]:
    """The columns that differ beyond chance and by enough to matter, of those not adjusted for."""
    assigned, names = found.assigned, [x for x in asked.others if x not in asked.method.adjust]
    if not names:
        return []
    most = int(np.clip(MOST_CELLS // len(names), FEWEST_ROWS, MOST_ROWS))
    rows = frame.iloc[sample_positions(len(frame), most, 0)]
    groups = [found.reference.name, *(each.group.name for each in found.contrasts)]
    arms = pd.Index(groups).get_indexer(plots.as_levels(rows[asked.by]))
    rows, arms = rows[arms >= 0], arms[arms >= 0]
    if arms.min(initial=1) or not arms.any():
        return []
    arms = np.unique(arms, return_inverse=True)[1]
    group = None if asked.group == asked.by else asked.group
    differing = differing_columns(rows[names], arms, Design.of(rows, Scheme(group=group)))
    outcomes = other_outcomes(rows[list(differing)], plots.as_floats(rows[found.value]))
    sizes = {name: _imbalance(rows[name], arms) for name in differing if name not in outcomes}
    ranked = sorted((x for x in sizes if sizes[x] > IMBALANCE), key=lambda name: -sizes[name])
    if not ranked or (assigned == "random" and sizes[ranked[0]] < GROSS_IMBALANCE):
        return []
    shown = ranked[:MOST_SHOWN]
    return [
        Finding(
            check=ID,
            severity="info" if assigned == "observed" else "warning",
            stage="data",
            columns=[asked.by, *shown],
            message=(
                f"The groups of `{asked.by}` also differ in {listed(ranked, 3)}, by up to "
                f"{number(sizes[ranked[0]], 2)} standard deviations. {ADVICE[assigned]}"
            ),
            why=WHY,
            evidence={"columns": len(ranked), "largest_difference": sizes[ranked[0]]},
            figure=Bars(
                labels=shown,
                values=[sizes[name] for name in shown],
                value_label="standardised difference between the groups",
            ),
        )
    ]


def _imbalance(column: pd.Series, arms: np.ndarray) -> float:
    """The largest of any group against the reference, which is arm 0."""
    pairs = ((arms == 0) | (arms == arm) for arm in range(1, arms.max() + 1))
    return max(imbalances(column[rows], np.sign(arms[rows]), [None])[0] for rows in pairs)
