"""Defaults for the treatment, its control and the outcome's direction, from their names."""

from typing import Literal

import pandas as pd

from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.labels import label_text
from workbench.base.recipe import EMPTY_ARM, Goal
from workbench.base.text import count
from workbench.data.effects.arms import control_of, words_of
from workbench.problem.goal import POSITIVE_WORDS
from workbench.sources.table import Table

MOST_ARMS = 10
TREATMENT_WORDS = {"treatment", "treated", "treat", "arm", "variant", "offer", "campaign", "group"}
# Beginnings of words, so that `churn` stands for `churned` too.
UNWANTED = (
    *("churn", "attrit", "cancel", "unsubscrib", "lapse", "dropout", "default", "delinq", "fraud"),
    *("death", "died", "dead", "mortal", "readmi", "relaps", "infect", "complain", "refund"),
    *("fail", "error", "defect", "delay", "loss", "lost", "cost", "noshow", "bounce", "abandon"),
    *("exited", "inactive"),
)
# Beside one of these, such a word may well name something wanted, as in `cost_savings`.
NEGATIONS = {
    *("no", "not", "non", "never", "free", "without", "until", "to", "before", "weight", "met"),
    *("saving", "savings", "saved", "avoided", "prevented", "averted", "reduction", "reduced"),
    *("fixed", "resolved", "recovered", "caught", "detected"),
}


def arm_labels(column: pd.Series) -> pd.Series:
    return label_text(column).fillna(EMPTY_ARM)


def suggest_treatment(table: Table, target: str | None) -> str | None:
    """Of the columns with few levels: one named so, with a control, and of even arms."""
    frame, ranks = table.frame.iloc[:: len(table.frame) // 5000 + 1], {}
    for name in frame.columns.difference([target], sort=False):
        if 2 <= frame[name].nunique() <= MOST_ARMS:
            sizes = label_text(frame[name]).value_counts()
            control = control_of(list(sizes.index))
            is_named = bool(TREATMENT_WORDS & set(words_of(name).split("_")))
            is_plain = control is None or words_of(control) in ("0", "no", "false", "n", "f")
            ranks[name] = (not is_named, is_plain, control is None, sizes.max() / sizes.min())
    return min(ranks, key=ranks.__getitem__, default=None)


def arm_names(table: Table, treatment: str | None) -> list[str]:
    """To choose the control from; none if the column cannot be a treatment."""
    if treatment not in table.frame or table.frame[treatment].nunique() > MOST_ARMS:
        return []
    return sorted(arm_labels(table.frame[treatment]).unique())


def ordered_arms(column: pd.Series, goal: Goal) -> list[str]:
    """The levels that occur, the control first."""
    if not 2 <= (found := column.nunique(dropna=False)) <= MOST_ARMS:
        raise WorkbenchError(
            f"A treatment has 2 to {MOST_ARMS} arms, and `{column.name}` has "
            f"{count(found, 'value')}. "
            + (
                f"If its empty cells are the control, use --control '{EMPTY_ARM}'."
                if found < 2
                else "Group them in a query."
            )
        )
    levels = sorted(arm_labels(column).unique())
    control = goal.control or control_of(levels)
    if control is None:
        raise WorkbenchError(
            f"Which of {listed(levels, MOST_ARMS)} is the control of `{column.name}`? "
            f"Name it with --control (`goal.control`), or '{EMPTY_ARM}' for the empty cells."
        )
    alike = [level for level in levels if level.lower() == control.lower()]
    if not alike:
        raise WorkbenchError(f"`{column.name}` has no arm `{control}`. {nearest(control, levels)}")
    control = control if control in levels else alike[0]
    return [control, *(level for level in levels if level != control)]


def better_direction(goal: Goal, classes: list[str]) -> Literal["higher", "lower"]:
    """Lower for the likes of churn. Where the names cut both ways, the user must say."""
    target, positive = str(goal.target), classes[1] if classes else "1"
    is_yes = positive.lower() in POSITIVE_WORDS
    is_no = bool(classes) and classes[0].lower() in POSITIVE_WORDS
    words = words_of(target if is_yes or is_no else positive).replace("no_show", "noshow")
    is_unwanted = any(word.startswith(UNWANTED) for word in words.split("_"))
    if is_unwanted:
        is_clear = not NEGATIONS & set(words.split("_"))
    else:
        is_clear = is_yes or is_no or goal.positive is not None
    if not (is_clear or goal.better):
        outcome = f"`{target}` = `{positive}`" if classes else f"`{target}`"
        raise WorkbenchError(
            f"Is more of {outcome} better, or less? Say --better higher or --better lower "
            "(`goal.better`)."
        )
    return "lower" if is_unwanted != is_no else "higher"
