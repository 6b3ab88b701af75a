"""`censored`: the target is a duration, and for some rows it has not ended yet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.base.columns import as_floats, as_levels, column_kind
from workbench.base.findings import Finding
from workbench.base.text import count, percent
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.sources.formats import TRUTH, cell_text, folded
from workbench.sources.log.columns import words_of

SPELLS = {"tenure", "lifetime", "survival", "surv", "followup", "spell", "retention"}
LENGTHS = {"time", "times", "duration", "days", "weeks", "months", "years", "hours"}
CLINICAL = re.compile(r"(?i)[a-z]{1,3}_?time\d?|os|[dpr]fs|tt[ep]")  # as `futime` or `PFS`
# A length of something else is no spell: `years of schooling`, `hours per week`.
QUALIFIERS = {"to", "until", "at", "on", "with", "in", "of", "the", "follow", "up", "as", "total"}
QUALIFIERS |= {"company", "book", "customer", "member", "service", "account", "active", "length"}
ENDINGS = {"churn", "churned", "attrition", "exited", "left", "cancelled", "canceled", "closed"}
ENDINGS |= {"death", "dead", "died", "event", "relapse", "failure", "failed", "terminated", "ended"}
ENDINGS |= {"recur", "recurrence", "progression"}
# Either value of these may mean that it has ended.
STATES = {"status", "delta", "cens", "censor", "censored", "censoring", "alive", "active", "fustat"}
MARKERS = {"is", "has", "flag", "indicator", "label", "customer", "vital"}
END_WORDS = ENDINGS | {"end", "cancellation", "cancel", "termination", "exit", "close"}
MOST_STATES, FEWEST_VALUES = 4, 8
LEAST_OPEN, MOST_OPEN = 0.05, 0.98  # of the rows
UNIT_DAYS = (1, 7, 365.25 / 12, 365.25)
PILE, PILE_SHARE = 5, 0.15  # times as many end on the last date as on any earlier; and of all

WHY = (
    "Where it has not ended, the number is only how long it has lasted so far. A model takes it "
    "for the whole, so it predicts too short, most of all for those that last. Leaving those rows "
    "out is worse. Predict whether it ends within a fixed time, or use a survival model."
)


@dataclass(frozen=True)
class Unended:
    """What the `column` says of so many `rows`, which are 0 if it cannot be told which they are."""

    column: str
    rows: int
    sign: str


def unended(rows: pd.DataFrame, target: str, durations: np.ndarray) -> Unended | None:
    words = words_of(target)
    if durations.min() < 0 or len(np.unique(durations)) < FEWEST_VALUES:
        return None
    is_length = words & LENGTHS and words <= LENGTHS | QUALIFIERS | ENDINGS
    is_spell = words & SPELLS or is_length or CLINICAL.fullmatch(target)
    for name, column in rows.items():
        if column_kind(column) == "date":
            found = _ends_at_the_export(column, durations) if words & (SPELLS | LENGTHS) else None
            found = found or (_lacks_an_end(column) if is_spell else None)
        else:
            found = _has_a_state(column) if is_spell and name != target else None
        if found:
            return found
    return None


def _has_a_state(column: pd.Series) -> Unended | None:
    name = str(column.name)
    words = words_of(name)
    if not (words & (ENDINGS | STATES) and words <= ENDINGS | STATES | MARKERS):
        return None
    counts = pd.Series(as_levels(column)).value_counts()
    counts = counts[counts > 0]
    if not 2 <= len(counts) <= MOST_STATES or counts.iloc[0] > MOST_OPEN * len(column):
        return None
    if not words & ENDINGS and not any(map(_is_a_state, counts.index)):
        return None  # a status such as `good` or `married`
    noes = [level for level in counts.index if level == "0" or TRUTH.get(folded(level)) == 0]
    if noes and not words & STATES:
        return Unended(name, int(counts[noes[0]]), f"`{name}` is `{noes[0]}`")
    return Unended(name, 0, f"`{name}` seems to say whether it has")


def _is_a_state(level: str) -> bool:
    return level.isdecimal() or folded(level) in TRUTH or bool(words_of(level) & (ENDINGS | STATES))


def _lacks_an_end(dates: pd.Series) -> Unended | None:
    name, is_open = str(dates.name), dates.isna()
    if words_of(name) & END_WORDS and LEAST_OPEN <= is_open.mean() <= MOST_OPEN:
        return Unended(name, int(is_open.sum()), f"`{name}` is empty")
    return None


def _ends_at_the_export(starts: pd.Series, durations: np.ndarray) -> Unended | None:
    """Spells that began on many dates and all end on the last were cut off there."""
    days, name = as_floats(starts), str(starts.name)
    known = ~np.isnan(days)
    for unit in UNIT_DAYS if known.any() else ():
        ends = days[known] + durations[known] * unit
        last = np.quantile(ends, 0.99)
        stretches = np.floor((last - ends) / (1.5 * unit)).clip(0)
        is_last, earlier = stretches == 0, pd.Series(stretches[stretches > 0]).value_counts()
        is_pile = len(earlier) and is_last.sum() >= max(
            PILE * earlier.max(), PILE_SHARE * len(ends)
        )
        if is_pile and len(np.unique(durations[known][is_last])) >= FEWEST_VALUES:
            date = cell_text(pd.Timestamp(round(last), unit="D"))
            return Unended(name, int(is_last.sum()), f"it runs from `{name}` up to about {date}")
    return None


def censored(given: CheckContext) -> Iterator[Finding]:
    """A column that is dropped or unavailable still shows it."""
    problem = given.problem
    if not problem.task.predicts_number or given.table.logged:
        return
    rows = given.table.frame.loc[problem.X.index].drop(columns=given.target)
    if not (found := unended(rows, given.target, problem.y)):
        return
    share = found.rows / len(rows)
    some = f"{count(found.rows, 'training row')} ({percent(share)})" if found.rows else "some rows"
    yield Finding(
        check="censored",
        severity="warning",
        stage="goal",
        columns=[given.target, found.column],
        message=f"`{given.target}` looks like a duration that has not ended for {some}: "
        f"{found.sign}.",
        why=WHY,
        evidence={"rows": found.rows, "share": share} if found.rows else {},
    )


CHECK = Check(
    "censored", "The target is a duration that has not always ended.", "problem", censored
)
