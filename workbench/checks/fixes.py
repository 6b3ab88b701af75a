"""Recipe edits that several checks offer."""

from typing import Any

from workbench.base.errors import listed
from workbench.base.findings import Fix
from workbench.base.recipe import Recipe
from workbench.models.run import Entry


def dropping(columns: list[str], recipe: Recipe) -> Fix:
    """Drop `columns` as early as can be, and with them whatever later steps make of them."""
    gone, early = set(columns), list(columns)
    steps: list[dict[str, Any]] = []
    late: list[dict[str, Any]] = []
    for step in recipe.steps:
        plain, reads = step.plain(), step.build().named()
        named = gone.intersection(reads)
        if step.op == "derive" and (named or plain["name"] in gone):
            gone.add(plain["name"])
            if plain["name"] not in reads:
                early = [name for name in early if name != plain["name"]]
        elif named and step.op == "filter_rows":
            # The filter still needs the column, so the drop has to wait for it.
            steps, late = [], [*late, *steps, plain]
        elif not named:
            steps.append(plain)
        elif step.op != "interact" and (rest := [n for n in plain["columns"] if n not in gone]):
            steps.append(plain | {"columns": rest})
    drop = [{"op": "drop_columns", "columns": early}] if early else []
    label = f"Drop {listed(columns)}"
    if steps == [step.plain() for step in recipe.steps]:
        return Fix(label=label, first_steps=drop)
    return Fix(label=label, changes={"steps": [*late, *drop, *steps]})


def using(entry: Entry) -> Fix:
    """Evaluate and deploy another row of the leaderboard."""
    return Fix(label=f"Use {entry.model}", changes={"models.use": entry.model})
