"""`too-slow`: the chosen model answers more slowly than the goal allows."""

from collections.abc import Iterator
from math import isfinite

from workbench.base.chart import Bars
from workbench.base.findings import Finding
from workbench.base.text import number, score
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.checks.fixes import using

WHY = (
    "A model that answers too late cannot be used, however well it scores. The times are for one "
    "row, on this machine, during the race: measure the server too before relying on them."
)


def too_slow(given: CheckContext) -> Iterator[Finding]:
    limit, chosen = given.recipe.goal.latency_ms, given.chosen
    if limit is None or not chosen.latency_ms > limit:
        return
    timed = [e for e in given.run.done if isfinite(e.latency_ms) and e.model != "baseline"]
    quick = next((entry for entry in timed if entry.latency_ms <= limit), None)
    instead = "No model in this race is quick enough."
    if quick:
        instead = (
            f"{quick.model} takes {number(quick.latency_ms, 2)} ms, and scores "
            f"{score(quick.score)} against {score(chosen.score)}."
        )
    yield Finding(
        check="too-slow",
        severity="warning",
        stage="models",
        columns=[],
        message=f"{chosen.model} takes {number(chosen.latency_ms, 2)} ms for a row, and the goal "
        f"allows {number(limit)} ms. {instead}",
        why=WHY,
        evidence={"latency_ms": chosen.latency_ms, "limit_ms": limit},
        figure=Bars(
            labels=["the goal", *(entry.model for entry in timed[:8])],
            values=[limit, *(entry.latency_ms for entry in timed[:8])],
            value_label="ms for one row",
        ),
        fix=using(quick) if quick else None,
    )


CHECK = Check("too-slow", "The model takes longer for a row than the goal allows.", "run", too_slow)
