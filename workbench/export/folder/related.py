"""A model's related tables in its folder: their SQL, and generated rows for its examples."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from workbench.deploy.predictor import Predictor
from workbench.sources.as_of import DAY
from workbench.sources.links import Link

EXAMPLE_EVENTS = 3  # for each example row


def file_stems(predictor: Predictor) -> dict[str, str]:
    """By each table's name, one that is safe for its files."""
    words = (re.findall(r"[A-Za-z0-9]+", link.name) for link in predictor.card.related)
    stems = ("_".join([str(k), *each])[:60] for k, each in enumerate(words, 1))
    return dict(zip((link.name for link in predictor.card.related), stems, strict=True))


def write_queries(predictor: Predictor, parts: Path, out: Path) -> dict[str, Any]:
    """Returns the `tables` of `standalone.related.Related`."""
    tables, stems = {}, file_stems(predictor)
    for link in predictor.card.related:
        (parts / (sql := f"{stems[link.name]}.sql")).write_text(link.query.sql(), encoding="utf-8")
        path = None
        if link.name not in predictor.related.in_databases:
            path = os.path.relpath(predictor.related.path(link), out.resolve() / parts.name)
        saved = TypeAdapter(Link).dump_python(link, mode="json")
        tables[link.name] = {"path": path, "sql": sql, "link": saved}
    return tables


def example_events(link: Link, rows: pd.DataFrame) -> pd.DataFrame:
    """Generated from formats and ranges, for these typed rows' keys and before their times."""
    query, rng = link.query, np.random.default_rng(0)
    rows = rows.loc[rows.index.repeat(EXAMPLE_EVENTS if link.is_many else 1)].reset_index(drop=True)
    steps, columns = rng.integers(1, 30, len(rows)), dict[str, Any]()
    for name, format in link.formats.items():
        if format.kind == "datetime":
            columns[name] = pd.Timestamp("2000-01-01") + pd.to_timedelta(steps, "D")
        elif ends := link.domain.ranges.get(name):
            values = ends[0] + rng.random(len(rows)) * (ends[1] / 2 - ends[0] / 2)
            columns[name] = values.round() if format.whole else values
        elif format.holds_numbers:
            columns[name] = rng.integers(0, 2 if format.kind == "boolean" else 10, len(rows))
        else:
            columns[name] = rng.choice(format.levels or ["generated"], len(rows))
    columns |= {key.theirs: rows[key.ours] for key in query.keys}
    if query.known:
        back = steps.astype(float)
        if link.is_many and link.silence:  # or the table would seem to have ended long ago
            back[::EXAMPLE_EVENTS] = link.silence
        if query.dated:
            seconds = np.ceil(back * DAY + query.delay).astype(int)
            columns[query.known] = rows[query.time] - pd.to_timedelta(seconds, "s")
        else:
            columns[query.known] = rows[query.time] - back - query.delay
    return pd.DataFrame(columns)
