"""`class-imbalance`: one class dominates, and the metric hides how the others fare."""

from collections.abc import Iterator

import numpy as np

from workbench.base.chart import Bars
from workbench.base.findings import Finding, Fix
from workbench.base.metrics import METRICS
from workbench.base.text import percent
from workbench.base.weights import as_counts
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext

# The commonest class's share of the rows from which each metric flatters: (noted, warned of).
DOMINANT = {"accuracy": (0.75, 0.8), "roc_auc": (0.88, 0.93), "log_loss": (0.85, 0.93)}
PLOTTED_CLASSES = 10

WHY = (
    "A model can score well here while missing most of the rare rows, which are usually the ones "
    "that matter. Use a metric that looks at them, and choose the threshold by what errors cost."
)


def class_imbalance(given: CheckContext) -> Iterator[Finding]:
    problem = given.problem
    if not problem.classes or problem.metric.name not in DOMINANT:
        return
    counts = np.bincount(problem.y, as_counts(problem.weights, problem.X), len(problem.classes))
    counts = counts.round().astype(int)
    share, (noted, warned) = counts.max() / counts.sum(), DOMINANT[problem.metric.name]
    if share < noted:
        return
    common = problem.classes[counts.argmax()]
    rare_is_positive = len(counts) == 2 and counts.argmax() == 0
    better = METRICS["average_precision" if rare_is_positive else "balanced_accuracy"]
    yield Finding(
        check="class-imbalance",
        severity="warning" if share >= warned else "info",
        stage="goal",
        columns=[given.target],
        message=f"`{given.target}` is `{common}` in {percent(share)} of the rows, so always "
        f"answering that is {percent(share)} accurate. The metric, {problem.metric.label}, says "
        f"little about the other {counts.sum() - counts.max():,}.",
        why=WHY,
        evidence={"majority_share": share, "other_rows": counts.sum() - counts.max()},
        figure=class_bars(problem.classes, counts),
        fix=Fix(
            label=f"Judge models by {better.name.replace('_', ' ')}",
            changes={"goal.metric": better.name, "goal.success": None},
        ),
    )


def class_bars(classes: list[str], counts: np.ndarray) -> Bars:
    """The rows of each class; of many, the commonest and the rarest."""
    order = np.argsort(-counts, kind="stable").tolist()
    shown = dict.fromkeys([*order[: PLOTTED_CLASSES // 2], *order[-PLOTTED_CLASSES // 2 :]])
    return Bars(
        labels=[classes[k] for k in shown], values=[counts[k] for k in shown], value_label="rows"
    )


CHECK = Check(
    "class-imbalance",
    "One class dominates, and the metric flatters a model that ignores the rest.",
    "problem",
    class_imbalance,
)
