"""`workbench drift`: how far a new file has moved from the training data, and what to do."""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.errors import listed
from workbench.base.findings import SEVERITIES, Severity
from workbench.base.text import count, percent, score
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    PATH,
    fetched,
    json_flag,
    reading_flags,
    refresh_flag,
    related_flag,
)
from workbench.cli.output import exit_on, print_findings, print_table, say
from workbench.cli.predict import open_project, with_related

if TYPE_CHECKING:
    from workbench.checks.decay import Decay
    from workbench.deploy.monitor.drift import Drift

BAR_WIDTH = 20


@click.command("drift")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.argument("file", type=ADDRESS)
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    help="Exit with status 1 on a finding at least this grave. To retrain is an error.",
)
@related_flag
@refresh_flag
@reading_flags
@json_flag
def command(
    folder: Path,
    file: str | Path,
    fail_on: Severity | None,
    related: dict[str, str],
    refresh: bool,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Compare a new file with a saved model's training rows: keep, watch or retrain."""
    project, own = open_project(folder)
    recipe = with_related(own, related, refresh)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in reading.items()]
    from workbench.deploy.monitor.drift import DRIFT
    from workbench.problem.context import Context

    path = str(fetched(file, reading))
    drift = DRIFT.compute(Context(recipe, project), file=path, reading=reading)
    if as_json:
        print_json(fields(drift, without=["stamp"]))
    else:
        _print(drift)
        if drift.decay.verdict == "retrain":
            pairs = zip(own.data.related, recipe.data.related, strict=True)
            other = [kept.name for kept, read in pairs if kept.path != read.path]
            if newer := [name for name in other if refresh or name in related]:
                say(
                    f"Retraining reads the project's own {listed(newer)}, not the rows read here. "
                    "First add the new rows to that file, or for a database, use `run --refresh`."
                )
            retrain = shlex.join(["workbench", "retrain", str(folder), str(file), *flags])
            say(f"`{retrain}` trains a new model, and compares the two.")
    exit_on(fail_on, drift.findings)


def _print(drift: "Drift") -> None:
    from workbench.base.metrics import METRICS

    print_table(
        ["Column", "PSI", "KS", "Reliance", ""],
        [
            (
                f"({each.name})" if each is drift.prediction else each.name,
                f"{each.psi:.3f}",
                "–" if each.ks is None else f"{each.ks:.3f}",
                "–" if each.reliance is None else f"{each.reliance:.0%}",
                "drifted" if each.drifted else "",
            )
            for each in (drift.prediction, *drift.columns)
        ],
    )
    say()
    say(f"{count(drift.rows, 'row')}, {percent(drift.out_of_domain)} out of domain.")
    for note in drift.notes:
        say(note)
    if drift.scores:
        say()
        print_table(
            ["Metric", f"{drift.labelled:,} labelled", "Out of fold"],
            [
                (METRICS[n].label, score(v), score(drift.expected.get(n)))
                for n, v in drift.scores.items()
            ],
        )
    if drift.decay.figures:
        _print_scores(drift.decay, METRICS[drift.decay.metric].label)
    say()
    print_findings(drift.findings)
    verdict = f"Verdict: {drift.decay.verdict}."
    say(verdict if drift.decay.severity else f"{verdict} {drift.decay.reason}")


def _print_scores(decay: "Decay", label: str) -> None:
    if periods := decay.periods:
        values = [each.score.value if math.isfinite(each.score.value) else 0 for each in periods]
        scale = BAR_WIDTH / max(max(values), 1e-300)
        say()
        print_table(
            ["From", "Rows", label, ""],
            [
                (
                    each.period,
                    f"{each.rows:,}",
                    score(each.score.value),
                    "#" * round(max(v, 0) * scale),
                )
                for each, v in zip(periods, values, strict=True)
            ],
        )
    say()
    rows = [(name, score(each.value), each.span) for name, each in decay.figures.items()]
    print_table(["", label, "95% interval"], rows)
