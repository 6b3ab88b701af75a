"""`related-time`: a related table whose rows may not have been known in time."""

from collections.abc import Iterator

from workbench.base.errors import listed
from workbench.base.findings import Finding, Fix, Severity
from workbench.checks.catalog import Check
from workbench.checks.context import CheckContext
from workbench.sources.links import Link

WHY = (
    "A summary that includes what happened later tells the model its answer. The score then "
    "looks good, and in use those rows do not exist yet."
)


def related_time(given: CheckContext) -> Iterator[Finding]:
    for position, link in enumerate(given.table.links):
        if link.dates and not link.query.known:
            yield _untimed(given, link, f"data.related.{position}")


def _untimed(given: CheckContext, link: Link, key: str) -> Finding:
    start = f"`{link.name}` has dates in {listed(link.dates)} but no time"
    ages = [each.name for each in link.query.summaries if each.how == "age"]
    if not link.is_many and ages and not (given.table.frame[ages] <= 0).any(axis=None):
        message = f"{start}. None is later than its row, but its other cells may be newer."
        return _finding(link, "info", message, None)
    changes, fix = {f"{key}.time": link.dates[0]}, None
    message = f"{start}, so every row sees all of it, its future too."
    if link.query.dated:
        fix = Fix(label=f"Take {link.dates[0]} as the time of {link.name}", changes=changes)
    else:
        message += " Set a time column of dates under Goal, and then its own under Data, Related."
    return _finding(link, "warning", message, fix)


def _finding(link: Link, severity: Severity, message: str, fix: Fix | None) -> Finding:
    return Finding(
        check="related-time",
        severity=severity,
        stage="data",
        columns=[link.counter],
        message=message,
        why=WHY,
        evidence={"rows": link.rows},
        fix=fix,
    )


CHECK = Check("related-time", "A related table lets a row see its future.", "table", related_time)
