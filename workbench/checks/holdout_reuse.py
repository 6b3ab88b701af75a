"""`holdout-reuse`: so many models have seen the holdout that the best of them was lucky."""

from collections.abc import Iterator

from scipy.special import ndtri

from workbench.base.chart import Bars
from workbench.base.findings import Finding
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.evaluate import holdout_ledger

NOTED, WARNED = 2, 3  # the best of three equal models is ahead by nearly one standard error

WHY = (
    "Each look that steers a choice turns the holdout into one more validation set. Choose by "
    "the out-of-fold scores, report the first holdout score, and confirm the winner on new rows. "
    "No edit can undo a look."
)


def holdout_reuse(given: CheckContext) -> Iterator[Finding]:
    models = holdout_ledger.models_scored(given.context.home)
    if models < NOTED:
        return
    shown = sorted({1, 2, 5, 10, 20, models})
    yield Finding(
        check="holdout-reuse",
        severity="warning" if models >= WARNED else "info",
        stage="evaluate",
        columns=[],
        message=f"{models:,} different models have been scored on the holdout. If you keep the "
        f"best, luck alone may flatter it by up to {luck(models):.1f} standard errors.",
        why=WHY,
        evidence={"models": models, "standard_errors": luck(models)},
        figure=Bars(
            labels=[f"best of {k:,} (now)" if k == models else f"best of {k:,}" for k in shown],
            values=[luck(each) for each in shown],
            value_label="standard errors of luck",
        ),
    )


def luck(models: int) -> float:
    """The expected largest of so many standard normal draws, by Blom's formula."""
    return float(ndtri((models - 0.375) / (models + 0.25)))


CHECK = Check(
    "holdout-reuse", "Several models have been scored on the holdout.", "run", holdout_reuse
)
