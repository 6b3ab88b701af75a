"""`workbench formula`: short equations for a column, with size traded against error."""

from pathlib import Path
from typing import Any

import click

from workbench.base.task_type import TaskType
from workbench.base.text import count, number
from workbench.cli.json_output import print_json
from workbench.cli.options import (
    ADDRESS,
    dropping,
    json_flag,
    loaded,
    reading_flags,
    recipe_for,
)
from workbench.cli.output import print_table, say

HELD_OUT = 0.2


@click.command("formula")
@click.argument("file", type=ADDRESS)
@click.option("--target", required=True, help="The number to explain.")
@click.option("--drop", help="Columns to leave out, separated by commas.")
@click.option("--group", help="Hold out whole groups of this column.")
@click.option("--time", help="Hold out the latest rows by this column.")
@click.option("--size", type=click.IntRange(1, 200), help="The largest size of an equation.")
@click.option("--seed", type=int, help="Draws the held-out rows.")
@reading_flags
@json_flag
def command(
    file: str | Path,
    target: str,
    drop: str | None,
    group: str | None,
    time: str | None,
    size: int | None,
    seed: int | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Find a short equation that explains a number."""
    from workbench.models.formula.equations import EQUATIONS
    from workbench.problem.context import Context

    goal = {"target": target, "task": TaskType.REGRESSION, "group": group, "time": time}
    changes: dict[str, Any] = {f"goal.{key}": value for key, value in goal.items()}
    changes |= {"validation.holdout": 0, "validation.split": HELD_OUT, "validation.seed": seed}
    context = dropping(loaded(Context(recipe_for(file, reading, changes))), drop)
    found = EQUATIONS.compute(context, **{"size": size} if size else {})
    if as_json:
        print_json(found.chosen, found)
        return
    print_table(
        ["", "size", "R² fitted", "R² held out", "RMSE", "formula"],
        [
            (
                "*" if n == found.choice else "",
                e.size,
                f"{e.train_r2:.4f}",
                f"{e.r2:.4f}",
                number(e.rmse),
                e.text,
            )
            for n, e in enumerate(found.equations)
        ],
    )
    say()
    say(f"{target} = {found.chosen.text}")
    say(f"R² {found.chosen.r2:.4f} on {count(found.scored_rows, 'held-out row')}.")
    for note in found.notes:
        say(note)
