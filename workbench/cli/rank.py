"""`workbench rank`: which columns matter, by correlation and on unseen rows."""

from pathlib import Path
from typing import Any

import click

from workbench.base.task_type import SUPERVISED
from workbench.cli.json_output import fields, print_json
from workbench.cli.options import (
    ADDRESS,
    dropping,
    json_flag,
    loaded,
    reading_flags,
    recipe_for,
)
from workbench.cli.output import print_table, say


@click.command("rank")
@click.argument("file", type=ADDRESS)
@click.option("--target", required=True, help="The column to predict.")
@click.option(
    "--task", type=click.Choice([task.value for task in SUPERVISED]), help="If not guessed."
)
@click.option("--drop", metavar="A,B", help="Columns to leave out.")
@click.option("--group", help="Rows that share this column stay in one fold.")
@click.option("--time", help="Folds run forward in this column.")
@click.option("--holdout", type=float, help="The share of rows left untouched; 0.2 by default.")
@click.option("--seed", type=int, help="For the holdout, the folds and the probes.")
@reading_flags
@json_flag
def command(
    file: str | Path,
    drop: str | None,
    holdout: float | None,
    seed: int | None,
    reading: dict[str, Any],
    as_json: bool,
    **goal: str | None,
) -> None:
    """Rank columns by their importance on unseen rows, and list the strongest pairs."""
    from workbench.features.rank import RANKING
    from workbench.problem.context import Context

    changes: dict[str, Any] = {f"goal.{key}": value for key, value in goal.items()}
    changes |= {"validation.holdout": holdout, "validation.seed": seed}
    context = dropping(loaded(Context(recipe_for(file, reading, changes))), drop)
    ranking = RANKING.compute(context)
    if as_json:
        patterns: list[dict[str, Any]] = [
            {"columns": each.columns, "strength": each.gain, "error": each.error, "form": each.form}
            for each in ranking.signals
        ]
        print_json(
            fields(ranking, without=["signals"]),
            interactions=[each for each in patterns if len(each["columns"]) == 2],
            curves=[each for each in patterns if len(each["columns"]) == 1],
        )
        return
    print_table(
        ["Column", "Correlation", "Importance", "Verdict", ""],
        [
            (
                each.name,
                "    –" if each.correlation is None else f"{each.correlation: z.2f}",
                f"{each.importance: z.3f} ±{2 * each.error:.3f}",
                each.verdict,
                ranking.remark(each),
            )
            for each in ranking.features
        ],
    )
    say(f"The best random probe scored {ranking.probe:.3f}.")
    say()
    if ranking.signals:
        print_table(
            ["Pairs and curves", "Gain for a linear model"],
            [(each.label, f"{each.gain:.3f} ±{2 * each.error:.3f}") for each in ranking.signals],
        )
    else:
        say("No pair or curve adds to a linear model.")
    for line in ["", *ranking.notes]:
        say(line)
