"""A table saved in each of the ways that people keep one."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd


def save(table, name, kind, postgres):
    """Returns where it is, as a recipe's keys."""
    if kind == "postgres":
        url = postgres()
        driver = url.replace("postgresql:", "postgresql+psycopg:")
        table.to_sql(name, driver, index=False, if_exists="replace")
        return {"path": url, "table": name}
    if kind == "sqlite":
        with closing(sqlite3.connect(f"{name}.db")) as file:
            as_written(table).to_sql(name, file, index=False)
        return {"path": f"{name}.db", "table": name}
    if kind == "duckdb":
        with duckdb.connect(f"{name}_base.duckdb") as file:
            file.from_df(table).create(name)
        return {"path": f"{name}_base.duckdb", "table": name}
    if kind.endswith("folder"):
        Path(name).mkdir()
        for k, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
            save(table.iloc[rows], f"{name}/part-{k}", kind.split()[0], postgres)
        return {"path": name}
    path = f"{name}.{kind}"
    if kind == "parquet":
        table.to_parquet(path, index=False)
    elif kind == "jsonl":
        as_written(table).to_json(path, orient="records", lines=True, force_ascii=False)
    elif kind == "xlsx":
        as_written(table, "datetimetz").to_excel(path, index=False)
    else:
        table.to_csv(path, index=False, sep="\t" if kind == "tsv" else ",")
    return {"path": path}


def as_written(table, kinds=("datetime", "datetimetz")):
    """With the times that a format has no type for as text."""
    times = table.select_dtypes(kinds)
    return table.assign(**{name: pd.Series(times[name], dtype="str") for name in times})
