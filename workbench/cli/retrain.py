"""`workbench retrain`: a new model from a newer file, and the choice between it and the old."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.base.address import database_kind, origin_of
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, score
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    PATH,
    data_flag,
    fetched,
    json_flag,
    project_in,
    reading_flags,
)
from workbench.cli.output import (
    print_findings,
    print_table,
    report_notes,
    report_progress,
    say,
)

if TYPE_CHECKING:
    from workbench.base.project import Project
    from workbench.base.recipe import Recipe
    from workbench.deploy.versions import Retrained


@click.command("retrain")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.argument("file", type=ADDRESS, required=False)
@click.option("--replace", is_flag=True, help="Make the retrained model the saved one.")
@click.option("--replace-if-better", is_flag=True, help="The same, only if it is clearly better.")
@click.option("--discard", is_flag=True, help="Delete the retrained model that is waiting.")
@click.option("--restore", is_flag=True, help="Bring back the model that was replaced.")
@click.option("--file-only", is_flag=True, help="Do not add the old rows to those of FILE.")
@click.option(
    "--budget",
    type=click.FloatRange(0, min_open=True),
    help="Seconds for a race. Default: the recipe's.",
)
@data_flag
@reading_flags
@json_flag
def command(
    folder: Path,
    file: str | Path | None,
    file_only: bool,
    budget: float | None,
    data: str | None,
    reading: dict[str, Any],
    as_json: bool,
    **choices: bool,
) -> None:
    """Train again on a newer file, and compare the result with the saved model.

    FILE holds new rows, with or without the old ones. The new model waits until --replace, which
    may come later and without FILE.
    """
    from workbench.base.project import with_table
    from workbench.deploy.card import load_card
    from workbench.deploy.versions import find_candidate

    choice = _choice(choices, file, bool(file_only or budget or reading))
    project = project_in(folder)
    project.read_recipe()
    candidate, done = find_candidate(project, load_card(project)), None
    if file or choice:
        with project.lock("`workbench retrain`"):
            _require_idle(project)
            recipe = with_table(project.read_recipe(), data)
            if file:
                rows = reading.get("table"), reading.get("query")
                origin = origin_of(file, *rows) if database_kind(file) else None
                path = fetched(file, reading)
                candidate = _train(project, recipe, path, reading, file_only, budget, origin)
            done = _carry_out(choice, project, recipe, candidate)
    _report(project, None if done in ("restored", "discarded") else candidate, done, as_json)


def _choice(choices: dict[str, bool], file: object, trains: bool) -> str | None:
    chosen = [name for name, given in choices.items() if given]
    flags = [f"--{name.replace('_', '-')}" for name in chosen]
    if len(chosen) > 1:
        raise WorkbenchError(f"Give only one of {' and '.join(flags)}.")
    if file and (choices["discard"] or choices["restore"]):
        raise WorkbenchError(f"{flags[0]} trains nothing, so it takes no file.")
    if trains and not file:
        raise WorkbenchError("Name the newer file to train on.")
    return next(iter(chosen), None)


def _require_idle(project: "Project") -> None:
    from workbench.base.jobs.job import running_jobs

    for job in running_jobs(project):
        if not job.request.automatic:
            raise WorkbenchError(
                f"The job “{job.request.title}” ({job.whereabouts}) is at work in "
                f"{project.folder}. Open the project to watch or stop it."
            )


def _train(project: "Project", recipe: "Recipe", file: Path, *arguments: Any) -> "Retrained":
    from workbench.deploy.retraining.retrain import retrain
    from workbench.problem.context import Context

    last = ""

    def report(share: float, message: str, partial: object) -> None:
        nonlocal last
        if message != last and not message.startswith("Checking"):
            report_progress(last := message)

    return retrain(Context(recipe, project, report), str(file), *arguments)


def _carry_out(
    choice: str | None, project: "Project", recipe: "Recipe", candidate: "Retrained | None"
) -> str | None:
    from workbench.deploy import versions

    if choice == "discard":
        versions.discard_candidate(project)
        return "discarded"
    if choice == "restore":
        versions.restore_previous(project, recipe)
        return "restored"
    if choice is None or (choice == "replace_if_better" and candidate and not candidate.wins):
        return None
    versions.replace_saved(project, recipe)
    return "replaced"


def _report(
    project: "Project", candidate: "Retrained | None", done: str | None, as_json: bool
) -> None:
    from workbench.deploy.card import load_card
    from workbench.deploy.versions import find_previous

    saved = load_card(project)
    previous = find_previous(project, saved)
    if done:
        report_notes(saved.cautions(project.read_recipe()))
    if as_json:
        print_json(
            done=done,
            saved=saved.shipped(),
            previous=previous and previous.shipped(),
            retrained=candidate and _plain(candidate),
        )
        return
    if candidate:
        _print(candidate)
    line = f"The saved model is {saved.summary}."
    say(f"{done.capitalize()}. {line}" if done else line)
    if candidate and not done:
        say(f"`workbench retrain {project.folder} --replace` puts the new one in its place.")
    elif previous:
        say(f"`workbench retrain {project.folder} --restore` brings back {previous.summary}.")


def _plain(candidate: "Retrained") -> dict[str, Any]:
    comparison = fields(candidate.comparison) | {"verdict": candidate.comparison.verdict}
    return fields(candidate, without=["stamp", "rival"]) | {"comparison": comparison}


def _print(candidate: "Retrained") -> None:
    from workbench.base.metrics import METRICS

    found, new = candidate.comparison, count(candidate.new_rows, "new row")
    say(f"From {new} of {Path(candidate.file).name}: {candidate.model.summary}.")
    for note in candidate.notes:
        say(note)
    say()
    if found.rows:
        rows = [(name, score(each.value), each.span) for name, each in found.figures.items()]
        print_table(["", METRICS[found.metric].label, "95% interval"], rows)
        say()
    say(found.summary)
    print_findings(candidate.findings)
