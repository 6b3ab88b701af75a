"""`workbench audit`: scores and checks for predictions made elsewhere."""

import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding, Severity
from workbench.base.recipe import Holds
from workbench.base.task_type import SUPERVISED
from workbench.base.text import score
from workbench.cli.json_output import fields, print_json, score_fields
from workbench.cli.options import (
    ADDRESS,
    PATH,
    column_names,
    data_flag,
    fetched,
    gate_flags,
    json_flag,
    loaded,
    reading_flags,
    refresh_flag,
)
from workbench.cli.output import (
    exit_on,
    print_inspection,
    print_table,
    say,
)

if TYPE_CHECKING:
    from workbench.evaluate.scores import Scores
    from workbench.problem.context import Context
    from workbench.tasks.audit.outcome import AuditOutcome

# For each key of `[audit]` that is a table, the flag that sets it.
FLAGS = {"holds": "--holds", "classes": "--class-of", "cutoffs": "--cutoff", "labels": "--label"}


@click.command("audit")
@click.argument("file", type=ADDRESS)
@click.option("--target", help="The column of actual values.")
@click.option(
    "--predictions",
    multiple=True,
    metavar="COLUMNS",
    help="One or more models' columns, as A,B or as 'proba_*'.",
)
@click.option("--train", type=ADDRESS, help="The training table, to find what the two share.")
@click.option("--task", type=click.Choice([task.value for task in SUPERVISED]))
@click.option("--metric", help="The metric to judge by.")
@click.option("--success", type=float, help="The score that meets the goal.")
@click.option("--positive", help="The class to act on.")
@click.option("--threshold", type=float, help="The probability from which a row is positive.")
@click.option("--payoff", metavar="tp=N,fp=N", help="What each outcome is worth; also fn and tn.")
@click.option("--group", help="The column whose rows belong together.")
@click.option("--time", help="The column that orders the rows in time.")
@click.option("--weight", help="A column of row weights, for every score.")
@click.option("--power", type=float, help="Of the metric tweedie. Default: 1.5.")
@click.option("--quantile", type=float, help="Of the metric pinball. Default: 0.5.")
@click.option("--where", help="Score only the rows that meet this, such as \"split == 'test'\".")
@click.option(
    "--holds",
    multiple=True,
    metavar="[COLUMN=]KIND",
    help=f"What the predictions are: {', '.join(get_args(Holds))}.",
)
@click.option(
    "--class-of",
    "classes",
    multiple=True,
    metavar="[COLUMN=]CLASS",
    help="Whose probability it is.",
)
@click.option(
    "--label", "labels", multiple=True, metavar="LABEL=CLASS", help="What a predicted label means."
)
@click.option(
    "--cutoff", "cutoffs", multiple=True, metavar="[COLUMN=]N", help="A raw score's threshold."
)
@click.option("--by", multiple=True, metavar="COLUMNS", help="Score each group of these columns.")
@click.option("--report", type=PATH, help="Write the HTML report to this file.")
@click.option("--out", type=PATH, help="Keep the audit as a project, which the app opens.")
@gate_flags
@data_flag
@refresh_flag
@reading_flags
@json_flag
def command(
    file: str | Path,
    predictions: tuple[str, ...],
    train: str | Path | None,
    payoff: str | None,
    where: str | None,
    by: tuple[str, ...],
    report: Path | None,
    out: Path | None,
    dismiss: tuple[str, ...],
    fail_on: Severity | None,
    data: str | None,
    refresh: bool,
    reading: dict[str, Any],
    as_json: bool,
    **given: Any,
) -> None:
    """Score and check predictions made elsewhere.

    FILE is a table with the actual values beside the predictions, or a saved audit.
    """
    from workbench.opening import context_of, keep_project
    from workbench.tasks.audit.roles import with_predictions
    from workbench.tasks.audit.task import Auditing

    tables = {key: given.pop(key) for key in FLAGS}
    changes = {f"goal.{key}": value for key, value in given.items()}
    changes |= {f"data.{key}": value for key, value in reading.items()}
    changes["goal.payoff"] = payoff and _payoff(payoff)
    context = loaded(context_of(file, changes, data, refresh))
    columns = context.table.frame
    training = fetched(train, {}) if train else None
    context = with_predictions(context, column_names(predictions, columns), training, where)
    context = _with_tables(context, tables, column_names(by, columns))
    outcome = Auditing().outcome(context, dismiss)
    if given["threshold"] is not None:
        _require_probabilities(outcome)
    plain = _plain(outcome) if as_json else None
    if out:  # first, since the report may go inside it
        keep_project(outcome.context, out)
    done = [outcome.write_report(str(report)).summary] if report else []
    if out:
        done.append(f"`workbench {out}` opens it in the app.")
    if plain:
        print_json(plain)
    else:
        _print(outcome, done)
    exit_on(fail_on, outcome.findings, outcome.inspection.failed)


def _payoff(flag: str) -> dict[str, float | str]:
    payoff: dict[str, float | str] = {}
    for key, worth in _pairs("--payoff", flag.split(","), ()).items():
        try:
            payoff[key.strip()] = float(worth)
        except ValueError:
            payoff[key.strip()] = worth
    return payoff


def _pairs(flag: str, pairs: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """A value that names none of the `columns` is for all. It may hold `=`, as `<=50K` does."""
    from workbench.sources.naming import spelt

    found: dict[str, str] = {}
    for pair in pairs:
        splits = [
            (spelt(pair[: m.start()], columns), pair[m.end() :]) for m in re.finditer("=", pair)
        ]
        if named := [(name, value) for name, value in splits if name in columns]:
            found |= dict(named[-1:])
        elif columns:
            found |= dict.fromkeys(columns, pair)
        elif parts := re.fullmatch(r"(.*?[^<>])=(.+)", pair):
            found[parts[1]] = parts[2]
        else:
            raise WorkbenchError(f"{flag} takes NAME=VALUE, not `{pair}`.")
    return found


def _with_tables(context: "Context", tables: dict[str, Any], by: list[str]) -> "Context":
    audit = context.recipe.audit
    assert audit
    changes: dict[str, Any] = {"by_group": by} if by else {}
    for key, pairs in tables.items():
        columns = () if key == "labels" else audit.predictions
        changes[f"audit.{key}"] = getattr(audit, key) | _pairs(FLAGS[key], pairs, columns)
    return context.with_recipe(context.recipe.edit(changes))


def _require_probabilities(outcome: "AuditOutcome") -> None:
    if len(outcome.summary.classes) != 2 or all(m.limited_to for m in outcome.summary.models):
        raise WorkbenchError(
            "--threshold is for the probabilities of two classes. A raw score takes --cutoff."
        )


def _scores(scores: "Scores") -> dict[str, Any]:
    return {
        "metric": scores.metric,
        **score_fields(scores, "scores"),
        "unreliable": scores.unreliable,
        "baseline": scores.baseline,
    }


def _plain(outcome: "AuditOutcome") -> dict[str, Any]:
    summary, scores, evaluation = outcome.summary, outcome.scores, outcome.evaluation
    return {
        "task": summary.task,
        "classes": summary.classes,
        "rows": summary.rows,
        "model": outcome.model,
        **_scores(scores[outcome.model]),
        "goal": scores[outcome.model].verdict(outcome.context.recipe.goal),
        "models": {
            each.name: fields(each, only=["columns", "holds", "of", "labels"])
            | _scores(scores[each.name])
            for each in summary.models
        },
        "comparisons": {
            other: {each.metric: each.lead for each in found.contrasts}
            for other, found in outcome.comparisons.items()
        },
        "confusion": evaluation.confusion and evaluation.confusion.counts,
        "calibration_error": outcome.calibration_errors,
        "slices": evaluation.weak_slices,
        "by_group": evaluation.by_group,
        "worst_rows": [fields(each, without=["cells"]) for each in outcome.worst.misses],
        "findings": outcome.findings,
        **fields(outcome.inspection, only=["checked", "failed"]),
        "notes": [*outcome.notes, *outcome.context.table.notes],
    }


def _print(outcome: "AuditOutcome", done: list[str]) -> None:
    from workbench.base.metrics import METRICS

    for note in (*outcome.context.table.assumptions, *outcome.notes):
        say(note)
    say()
    header, *rows = outcome.score_table
    print_table(header, rows)
    say()
    for remark in outcome.remarks:
        say(remark)
    for each in outcome.evaluation.weak_slices:
        say(f"Weak where {each.rule}: {each.ratio:.1f} times the error, in {each.rows:,} rows.")
    for found in outcome.evaluation.by_group if outcome.context.recipe.by_group else []:
        say()
        groups = [
            (g.label, f"{g.rows:,}", score(g.score.value), g.score.span) for g in found.groups
        ]
        print_table([found.column, "rows", METRICS[found.metric].label, "95% interval"], groups)
    say()
    print_inspection(outcome.inspection, [_with_flag(each) for each in outcome.findings])
    for line in done:
        say(line)


def _with_flag(finding: Finding) -> Finding:
    """Each fix with the flags that make it, where it has some."""
    fixes = {}
    for key in ("fix", "alternative"):
        if not (fix := getattr(finding, key)):
            continue
        flags = [part for s in fix.first_steps if "where" in s for part in ("--where", s["where"])]
        for dotted, value in fix.changes.items():
            if flag := FLAGS.get(name := dotted.partition(".")[2]):
                flags += [part for pair in value.items() for part in (flag, "{}={}".format(*pair))]
            elif name in ("group", "time", "metric", "threshold", "task") and value:
                flags += [f"--{name}", str(value)]
        label = f"{fix.label}: {shlex.join(flags)}" if flags else fix.label
        fixes[key] = fix.model_copy(update={"label": label})
    return finding.model_copy(update=fixes)
