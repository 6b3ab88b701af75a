"""`workbench drift`: how far a new file has moved from the training data."""

from pathlib import Path
from typing import Any

import click

from workbench.base.text import count, percent, score
from workbench.cli.options import PATH, json_flag, reading_flags
from workbench.cli.output import findings_json, print_findings, print_json, print_table, say
from workbench.cli.predict import open_project


@click.command("drift")
@click.argument("folder", metavar="PROJECT", type=PATH)
@click.argument("file", type=PATH)
@reading_flags
@json_flag
def command(folder: Path, file: Path, reading: dict[str, Any], as_json: bool) -> None:
    """Compare a new file with the rows that a saved model learnt from."""
    project, recipe = open_project(folder)
    from workbench.base.metrics import METRICS
    from workbench.deploy.drift import drift_of_file
    from workbench.training.context import Context

    drift = drift_of_file(Context(recipe, project), str(file), reading)
    if as_json:
        plots: Any = {"stamp": True, "columns": {"__all__": {"figure"}}, "prediction": {"figure"}}
        print_json(drift.model_dump(exclude=plots) | {"findings": findings_json(drift.findings)})
        return
    shifts = [
        (f"({drift.prediction.name})", drift.prediction),
        *((c.name, c) for c in drift.columns),
    ]
    print_table(
        ["Column", "PSI", "KS", ""],
        [
            (name, f"{s.psi:.3f}", "–" if s.ks is None else f"{s.ks:.3f}", "drifted" * s.drifted)
            for name, s in shifts
        ],
    )
    say()
    say(f"{count(drift.rows, 'row')}, {percent(drift.out_of_domain)} out of domain.")
    if drift.scores:
        say()
        print_table(
            ["Metric", f"{drift.labelled:,} labelled", "Out of fold"],
            [
                (METRICS[n].label, score(v), score(drift.expected.get(n)))
                for n, v in drift.scores.items()
            ],
        )
    for note in drift.notes:
        say(note)
    print_findings(drift.findings)
