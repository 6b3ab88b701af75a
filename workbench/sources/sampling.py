"""Drawing a sample from a table that does not fit in memory, the same each time."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from workbench.base.errors import WorkbenchError, listed
from workbench.base.weights import uniform_positions
from workbench.sources.arrow_cells import arrow_column
from workbench.sources.cells import Reading
from workbench.sources.folder import joined
from workbench.sources.read import typed_table
from workbench.sources.scan import Scan
from workbench.sources.table import Sample, Table

RARE_CLASS_ROWS = 100  # a class gets about so many, or all that it has
MOST_CLASSES = 1000  # more are no classes, as the goal will say
FEWEST_GROUPS = 200  # if a sample has room for fewer whole groups, it takes some rows of them all
BINS = 2**20
DRAWN = b"workbench.weighted_sample"  # in the metadata of a kept sample

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Strata:
    """What a sample respects. From cells with the `columns`, `labels` gives each row's class and
    `groups` its group.
    """

    key: str
    seed: int = 0
    columns: Sequence[str] = ()
    labels: Callable[[pd.DataFrame], pd.Series] | None = None
    groups: Callable[[pd.DataFrame], pd.Series] | None = None
    group_name: str = ""


def unit_keys(rows: pd.Index, groups: pd.Series | None = None) -> np.ndarray:
    """A number for each source row, which those of a group share. A row without one is alone."""
    keys = pd.util.hash_array(rows.to_numpy("int64"))
    if groups is None:
        return keys
    if groups.dtype.kind in "iuf":  # one batch may have them as floats, and another not
        groups = groups.astype(float)
    return np.where(groups.isna(), keys, pd.util.hash_pandas_object(groups, index=False))


def chances(keys: np.ndarray, seed: int, purpose: int) -> np.ndarray:
    """From 0 up to 1, as if at random, and always the same for a key."""
    salt = np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)
    return np.asarray(pd.util.hash_array(keys ^ salt) >> 11) / 2**53


def first_look(scan: Scan) -> Table:
    """The columns and their kinds, while the sample is still to be drawn. It has no digest."""
    reading = scan.reading()
    cells = scan.first_look(reading)
    return replace(typed_table(reading, cells, ""), sample=Sample(scan.size[0]))


@dataclass(frozen=True, eq=False)
class Drawn:
    """A sample's cells as they are written, with what the pass over the table decided and noted."""

    cells: pd.DataFrame
    sample: Sample
    reading: Reading

    def table(self, digest: str) -> Table:
        reading = replace(self.reading, notes=[*self.sample.notes, *self.reading.notes])
        return replace(typed_table(reading, self.cells, digest), sample=self.sample)

    def save(self, path: Path) -> None:
        sample, reading = self.sample, self.reading
        facts = [sample.rows, sample.key, sample.notes, reading.decided, reading.notes]
        metadata = {DRAWN: json.dumps([*facts, sorted(reading.unnamed), list(self.cells)])}
        weights = np.ones(len(sample.positions)) if sample.weights is None else sample.weights
        columns = [pa.array(sample.positions), pa.array(weights)]
        columns += [arrow_column(column) for _, column in self.cells.items()]
        table = pa.table(columns, names=list(map(str, range(len(columns)))), metadata=metadata)
        pyarrow.parquet.write_table(table, path, compression="lz4")

    @classmethod
    def load(cls, path: Path, scan: Scan) -> "Drawn":
        with pyarrow.parquet.ParquetFile(path) as file:
            table = file.read()
        rows, key, said, decided, notes, unnamed, names = json.loads(table.schema.metadata[DRAWN])
        positions, weights = (each.to_numpy() for each in table.columns[:2])
        columns = [each.to_pandas(date_as_object=False) for each in table.columns[2:]]
        reading = replace(scan.reading(), decided=decided, notes=notes, unnamed=set(unnamed))
        cells = pd.DataFrame(dict(zip(names, columns, strict=True)), copy=False)
        return cls(cells, Sample(rows, positions, key, tuple(said), _if_uneven(weights)), reading)


def draw(scan: Scan, size: int, strata: Strata, progress: Progress = lambda share: None) -> Drawn:
    """About `size` rows, in their order. One pass counts, and a second takes."""
    rows, classes, by_group = _count(scan, strata, lambda share: progress(share / 4))
    if not rows:
        raise WorkbenchError(f"{scan.path.name} has no rows of data.")
    rate = min(size / rows, 1)
    last = int(np.searchsorted(np.cumsum(by_group), size))
    if whole_groups := bool(np.count_nonzero(by_group[:last]) >= FEWEST_GROUPS):
        rate = min(last / BINS, 1)
    rare = {k: RARE_CLASS_ROWS / n for k, n in classes.items() if n * rate < RARE_CLASS_ROWS}
    reading, taken, labels = scan.reading(), [], []
    for cells in scan.batches(None, reading):
        groups = strata.groups(cells) if strata.groups and whole_groups else None
        drawn = chances(unit_keys(cells.index, groups), strata.seed, 0) < rate
        if rare and strata.labels:
            found = strata.labels(cells)
            rates = found.map(rare).to_numpy(float, na_value=0)
            drawn |= chances(unit_keys(cells.index), strata.seed, 0) < rates
            labels.append(found[drawn].astype(object))
        taken.append(cells[drawn])
        progress(0.25 + 0.75 * cells.index.stop / rows)
    positions = np.concatenate([each.index for each in taken])
    how = f", in whole groups of {strata.group_name}" if whole_groups else ""
    notes = [f"This is a sample of {len(positions):,} of the {rows:,} rows{how}."]
    if raised := [label for label, own in rare.items() if min(own, 1) > 1.5 * rate]:
        notes.append(
            f"It has more than its share of the rare {listed(raised)}, so its rows are weighted "
            "to stand for the whole table."
        )
    weights = _weights(pd.concat(labels), {k: classes[k] for k in rare}, rows) if labels else None
    sample = Sample(rows, positions, strata.key, tuple(notes), weights)
    return Drawn(joined(taken, list(taken[0])), sample, reading)


def _weights(labels: pd.Series, rare: dict[str, int], rows: int) -> np.ndarray | None:
    """Post-stratified: the rows of each `rare` class add up to its size, and the others to the rest
    of the `rows`. So the luck of the draw does not move a class's share.
    """
    strata = pd.Index(list(rare)).get_indexer(labels) + 1
    sizes = np.array([rows - sum(rare.values()), *rare.values()])
    return _if_uneven(sizes[strata] / np.bincount(strata)[strata])


def _if_uneven(weights: np.ndarray) -> np.ndarray | None:
    return weights if len(np.unique(weights)) > 1 else None


def uniform_frame(table: Table) -> pd.DataFrame:
    """The table's rows, with no more than its share of any class."""
    if (weights := weights_of(table)) is None:
        return table.frame
    return table.frame.iloc[uniform_positions(len(weights), weights)]


def weights_of(table: Table) -> np.ndarray | None:
    return table.sample.weights if table.sample else None


def _count(scan: Scan, strata: Strata, progress: Progress) -> tuple[int, Counter[str], np.ndarray]:
    """The rows in all, in each class, and by their group's chance."""
    rows, classes, by_group = 0, Counter[str](), np.zeros(BINS, int)
    if scan.kind == "parquet" and not (strata.labels or strata.groups):
        return scan.size[0], classes, by_group
    for cells in scan.batches(strata.columns):
        rows += len(cells)
        if strata.labels and len(classes) <= MOST_CLASSES:
            classes.update(strata.labels(cells).value_counts().to_dict())
        if strata.groups:
            drawn = chances(unit_keys(cells.index, strata.groups(cells)), strata.seed, 0)
            np.add.at(by_group, (drawn * BINS).astype(int), 1)
        progress(min(rows / scan.size[0], 1))
    return rows, +classes if len(classes) <= MOST_CLASSES else Counter(), by_group
