"""Printing for people: tables and findings on stdout, progress on stderr."""

import shlex
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import click

from workbench.base.errors import listed
from workbench.base.findings import Finding, Severity, at_least, tally
from workbench.base.text import safe

if TYPE_CHECKING:
    from workbench.checks.inspections import Inspection


def say(line: str = "") -> None:
    click.echo(safe(line))


def report_progress(message: str) -> None:
    print(safe(message), file=sys.stderr, flush=True)


def report_notes(notes: Iterable[str]) -> None:
    for note in notes:
        report_progress(f"Note: {note}")


def told_once(*skipped: str) -> Callable[[float, str, object], None]:
    """For a `Context`: prints each new message of progress, but those that start like `skipped`."""
    said: set[str] = set()

    def report(share: float, message: str, partial: object) -> None:
        if message not in said and not message.startswith(skipped):
            said.add(message)
            report_progress(message)

    return report


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of text, aligned even when some characters are double width."""
    lines = [[safe(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (room - _width(cell)) for cell, room in zip(line, widths, strict=True)
        )
        click.echo("  ".join(cells).rstrip())


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def print_findings(findings: Iterable[Finding]) -> None:
    for finding in findings:
        say(str(finding))
        if finding.question:
            names = shlex.quote(",".join(finding.columns))
            say(f"  If so: --available {names}")
            say("  Name any that is not with --unavailable, and no model will see it.")
        if fix := finding.fix:
            say(f"  Fix: {fix.label}" + (f" ({fix.effect})" if fix.effect else ""))
        if finding.alternative:
            say(f"  Or: {finding.alternative.label}")


def print_inspection(inspection: "Inspection", standing: Sequence[Finding]) -> None:
    """The findings that were not dismissed, and a count of them."""
    print_findings(standing)
    say(tally(standing, len(inspection.checked), len(inspection.findings) - len(standing)))
    if inspection.failed:
        say(f"{listed(inspection.failed)} could not run.")


def exit_on(
    severity: Severity | None, findings: Sequence[Finding], failed: Sequence[str] = ()
) -> None:
    """What `--fail-on` does."""
    if severity and (at_least(severity, findings) or any(f.check in failed for f in findings)):
        click.get_current_context().exit(1)
