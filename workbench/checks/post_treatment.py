"""`post-treatment`: adjusting, segmenting or filtering by what the treatment itself changed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.base.design_effect import Design
from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Finding, Severity
from workbench.base.splits import Scheme
from workbench.data import plots
from workbench.data.compare.comparison import p_text
from workbench.data.compare.question import Question
from workbench.data.effects.post_treatment import differing_columns, other_outcomes
from workbench.estimators.expressions.evaluation import parse
from workbench.estimators.expressions.syntax import columns_named

ID = "post-treatment"
CHANGED = 0.001  # a refusal needs more than a finding does, as with `sample-ratio`
FEW_OUTLIERS = 0.01  # the share of rows that a filter on the value may drop unremarked
WHY = (
    "Rows that are alike in something that came after the treatment were not alike before it. "
    "Holding it fixed takes away part of the effect, or makes one up."
)


def before_treatment(frame: pd.DataFrame, asked: Question) -> tuple[Question, list[Finding]]:
    """The question, less the other outcomes among columns that the user did not name.

    It refuses a column that differs between groups drawn by lot, and asks about a doubtful one.
    """
    method = asked.method
    names = list(dict.fromkeys([*method.adjust, *filter(None, [method.within])]))
    if not (method.assigned and names):
        return asked, []
    findings = []
    if method.assigned == "random":
        findings += _changed(frame[names], frame, asked, "Leave it out")
    nested = (other_outcomes(frame[names], plots.as_floats(frame[x])) for x in asked.values)
    if outcomes := list(dict.fromkeys(name for each in nested for name in each)):
        sign = f"{listed(outcomes)} and the value occur only together, like two outcomes."
        kept = [name for name in method.adjust if name not in outcomes or name == method.within]
        if kept and not method.named:
            asked = replace(asked, method=replace(method, adjust=kept), others=kept)
            advice = "So that is not adjusted for, unless you name it (--adjust; c in Compare)."
            findings.append(_finding(outcomes, f"{sign} {advice}", "info"))
        else:
            findings.append(_finding(outcomes, f"{sign} {_asking(asked)}"))
    return asked, findings


def fair_filter(frame: pd.DataFrame, kept: np.ndarray, asked: Question) -> list[Finding]:
    """After a lot, a filter must keep as much of each group, of those that it keeps at all."""
    if not asked.method.assigned:
        return []
    findings = []
    if asked.method.assigned == "random":
        remain = frame[asked.by].isin(frame[asked.by][kept].unique()).to_numpy()
        flags = pd.DataFrame({asked.where: kept[remain].astype(float)})
        findings = _changed(flags, frame[remain], asked, "Filter only by what came before it")
    return _chosen_by_value(frame, kept, asked) or findings


def _chosen_by_value(frame: pd.DataFrame, kept: np.ndarray, asked: Question) -> list[Finding]:
    """The value itself comes after the groups, whatever a test says."""
    for name in columns_named(parse(str(asked.where))):
        if name in asked.values and np.mean(~kept & frame[name].notna()) > FEW_OUTLIERS:
            message = (
                f"The filter chooses rows by `{name}`, which comes after `{asked.by}`. The groups "
                "that it leaves need not be alike, so their difference may be no effect."
            )
            return [_finding([name], message)]
    return []


def _changed(X: pd.DataFrame, frame: pd.DataFrame, asked: Question, remedy: str) -> list[Finding]:
    known = frame[asked.by].notna().to_numpy()
    arms = pd.factorize(frame[asked.by][known])[0]
    if not arms.any():
        return []
    group, time = (None if name == asked.by else name for name in (asked.group, asked.time))
    design = Design.of(frame[known], Scheme(group=group, time=time))
    found = differing_columns(X[known], arms, design)
    if not found:
        return []
    name, p_value = next(iter(found.items()))
    sign = f"`{name}` differs between the groups of `{asked.by}` ({p_text(p_value)})."
    if p_value < CHANGED:
        raise WorkbenchError(
            f"{sign} After a lot, that means the treatment changed it, and holding it fixed would "
            f"bias the answer. {remedy}. If it did come first, the lot was not even: take the "
            "groups as observed."
        )
    return [_finding([name], f"{sign} {_asking(asked)}")]


def _asking(asked: Question) -> str:
    return f"Was it fixed before `{asked.by}` was? If not, leave it out."


def _finding(names: list[str], message: str, severity: Severity = "warning") -> Finding:
    return Finding(
        check=ID, severity=severity, stage="data", columns=names, message=message, why=WHY
    )
