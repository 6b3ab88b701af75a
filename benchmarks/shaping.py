"""The CPU seconds of each action in Rows, against VisiData's, on a generated table of orders.

    python benchmarks/shaping.py PYTHON_WITH_VISIDATA [ROWS]

Both have the table in memory first. VisiData works out a new column only as it is drawn, so its
time for `extract` is that of reading the column once, as a plot or a model would.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

PATTERN = r"(\d+)室(\d+)厅"


def timed(actions):
    seconds = {}
    for name, action in actions.items():
        started = time.process_time()
        action()
        seconds[name] = time.process_time() - started
    return seconds


def by_visidata(path):
    import visidata
    from visidata import vd

    vd.execAsync = lambda work, *given, sheet=None, **named: work(*given, **named)
    vd.options.batch = True
    sheet = vd.openSource(visidata.Path(path))
    sheet.reload()
    column = {each.name: each for each in sheet.columns}
    column["price"].type = float
    column["price"].aggregators = [vd.aggregators["sum"]]

    def loaded(made):
        made.reload()
        assert made.rows
        return made

    def with_values(made):
        return [each.getTypedValue(row) for each in made.visibleCols for row in made.rows]

    def extract():
        sheet.addRegexColumns(vd.makeRegexMatcher, column["layout"], PATTERN)
        made = [each for each in sheet.columns if each.name not in column]
        assert len(made) == 2
        return [each.getValue(row) for each in made for row in sheet.rows]

    def unpivot():
        sheet.setKeys([each for name, each in column.items() if name not in ("price", "cost")])
        return loaded(sheet.openMelt())

    customer, region = column["customer"], column["region"]
    return timed(
        {
            "frequencies": lambda: loaded(visidata.makeFreqTable(sheet, region)),
            "group": lambda: with_values(loaded(visidata.makeFreqTable(sheet, customer))),
            "pivot": lambda: with_values(loaded(visidata.makePivot(sheet, [customer], [region]))),
            "unpivot": unpivot,
            "replace": lambda: region.setValues(
                [row for row in sheet.rows if region.getValue(row) == "N"], "North"
            ),
            "extract": extract,
        }
    )


def by_workbench(path):
    import duckdb  # noqa: F401 - so that no action is charged for the import

    from workbench.data.browse import frequencies
    from workbench.data.reshape import reshaped, with_queries
    from workbench.opening import new_recipe
    from workbench.problem.loading import load_table
    from workbench.sources import reshape_sql as sql

    recipe = new_recipe(path)
    table, total = load_table(recipe), sql.Summary("price", "sum")
    customer, region = sql.Key("customer"), sql.Key("region")

    def run(query):
        return reshaped(table, with_queries(recipe, [query]))

    return timed(
        {
            "frequencies": lambda: frequencies(table.frame["region"]),
            "group": lambda: run(sql.group([customer], [sql.Summary(), total])),
            "pivot": lambda: run(sql.pivot(table, [customer], region, total)),
            "unpivot": lambda: run(sql.unpivot(table, ["price", "cost"])),
            "replace": lambda: run(sql.replace_value(table, "region", "N", "North")),
            "extract": lambda: run(sql.extract(table, "layout", PATTERN)),
        }
    )


def orders(rows):
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    layouts = [f"{rooms}室{halls}厅" for rooms in range(1, 6) for halls in range(3)]
    return pd.DataFrame(
        {
            "order_id": np.arange(rows),
            "customer": [f"C{n:06}" for n in rng.integers(0, rows // 20, rows)],
            "region": rng.choice(list("NESW"), rows),
            "layout": rng.choice(layouts, rows),
            "price": rng.gamma(2, 30, rows).round(2),
            "cost": rng.gamma(2, 20, rows).round(2),
        }
    )


def main(python, rows=1_000_000):
    with TemporaryDirectory() as folder:
        orders(int(rows)).to_csv(path := Path(folder) / "orders.csv", index=False)
        ours = by_workbench(path)
        peer = subprocess.run(
            [python, __file__, "--peer", path], check=True, stdout=subprocess.PIPE
        )
    theirs = json.loads(peer.stdout.splitlines()[-1])
    print("| Action | Workbench | VisiData | Ratio |\n|---|---|---|---|")
    for name, seconds in ours.items():
        print(f"| {name} | {seconds:.2f} | {theirs[name]:.2f} | {seconds / theirs[name]:.2f} |")


if __name__ == "__main__":
    if sys.argv[1] == "--peer":
        print(json.dumps(by_visidata(sys.argv[2])))
    else:
        main(*sys.argv[1:])
