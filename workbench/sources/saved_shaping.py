"""A model's queries, run on new rows with the formats that its own table had."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from workbench.base.columns import HIDDEN, OUTSIDE_WHERE, as_floats, with_columns
from workbench.base.errors import WorkbenchError, require_columns
from workbench.base.text import count
from workbench.sources.as_of import POSITION, quoted
from workbench.sources.batches import apply_formats, matched_names
from workbench.sources.formats import ColumnFormat, cell_texts
from workbench.sources.infer import infer_column
from workbench.sources.queries import arrow_rows, cells_from, session
from workbench.sources.query_outline import Outline, Source, without_conditions_on
from workbench.sources.shaping_guards import is_shaped_twice, require_newest_rows
from workbench.sources.type_sniffing import examine

IS_SHAPED = "workbench.shaped"  # a column, or a key of `attrs`, of rows that need no query
LEFT_OUT = "The model's query would leave out {}, so it has not learnt from any like them."
UNREADABLE = "The model's query took a cell of {} for missing, since it could not be read."


@dataclass(frozen=True)
class Stage:
    """A query, with the `formats` of the table that it reads."""

    outline: Outline
    formats: dict[str, ColumnFormat]
    targets: tuple[str, ...] = ()  # its columns that the target is made from, which new rows lack
    clocks: dict[str, float] = field(default_factory=dict)  # its times, each with its last value

    @property
    def can_flag(self) -> bool:
        """Whether a new row could be seen to lie outside its WHERE."""
        return bool(self.outline.chosen and set(self.outline.choosers) - set(self.targets))


@dataclass(frozen=True)
class Shaping:
    """Without `stages` it leaves rows as they are."""

    stages: tuple[Stage, ...] = ()
    of_log: bool = False  # then every row that a WHERE leaves out changes an answer
    signatures: dict[str, list[float]] = field(default_factory=dict)  # of those changed in place

    @classmethod
    def from_json(cls, path: Path) -> Self:
        saved, stages = json.loads(path.read_bytes()), []
        for each in saved["stages"]:
            columns = {n: Source(**source) for n, source in each["outline"]["columns"].items()}
            formats = {name: ColumnFormat(**format) for name, format in each["formats"].items()}
            outline = Outline(**each["outline"] | {"columns": columns})
            stages.append(Stage(outline, formats, each["targets"], each["clocks"]))
        return cls(tuple(stages), saved["of_log"], saved["signatures"])

    def __bool__(self) -> bool:
        return bool(self.stages)

    def __sklearn_clone__(self) -> Self:
        return self

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        """Of the file's own columns."""
        return self.stages[0].formats if self.stages else {}

    @property
    def mixing(self) -> int:
        """How many stages there are up to the last that makes a row out of several."""
        return max(
            (k for k, each in enumerate(self.stages, 1) if not each.outline.each_row), default=0
        )

    def header(self, columns: Iterable[str]) -> list[str]:
        """The names that a new file may have, if the shaped table has these."""
        return list(self.formats or columns)

    def needs(self, columns: Iterable[str]) -> list[str]:
        """The file's columns from which these of the shaped table are made."""
        wanted = list(columns)
        for position, stage in reversed(list(enumerate(self.stages))):
            found = stage.outline
            read = {each for n in wanted if n in found.columns for each in found.columns[n].reads}
            if position < self.mixing or self.of_log:
                read |= set(found.choosers)
            if not found.each_row:
                read |= set(found.named) - set(stage.targets)
            wanted = [name for name in stage.formats if name in read]
        return wanted

    def is_done(self, cells: pd.DataFrame, needed: Collection[str]) -> bool:
        """Whether these rows are shaped already, as a column that only a query makes shows."""
        if not self.stages or cells.attrs.get(IS_SHAPED) or IS_SHAPED in cells:
            return True
        outputs = list(self.stages[-1].outline.columns)
        names = set(matched_names(list(cells.columns), outputs))
        is_made = any(name in names and name not in self.formats for name in outputs)
        return is_made and names >= set(needed)

    def changes(self, columns: Collection[str]) -> bool:
        """Whether a model of these columns needs its queries to read a row of the file."""
        return any(self.copied_from(name) != name for name in columns)

    def changed_in_place(self, columns: Collection[str]) -> list[str]:
        """Those that a query changes, if no new column tells shaped rows from the file's own."""
        if not self.stages or set(self.stages[-1].outline.columns) - set(self.formats):
            return []
        return [name for name in columns if self.copied_from(name) != name]

    def copied_from(self, name: str) -> str | None:
        """The file's column that this one is, perhaps under another name."""
        for stage in reversed(self.stages):
            source = stage.outline.columns.get(name)
            if not (source and source.copy):
                return None
            name = source.reads[0]
        return name

    def cells(
        self,
        cells: pd.DataFrame,
        where: str,
        needed: Collection[str] = (),
        notes: list[str] | None = None,
        every_row: bool = False,
    ) -> pd.DataFrame:
        """`batches`, for rows that are all in memory."""
        (shaped,) = self.batches([cells], where, needed, notes, every_row)
        return shaped

    def batches(
        self,
        batches: Iterable[pd.DataFrame],
        where: str,
        needed: Collection[str] = (),
        notes: list[str] | None = None,
        every_row: bool = False,
    ) -> Iterator[pd.DataFrame]:
        """The shaped table's cells, with at least the `needed` columns. With `every_row`, a query
        that only chose the rows to learn from leaves none out, as a step does not, but marks them
        in the column `OUTSIDE_WHERE`.

        After the last batch, `notes` says what became of the rows.
        """
        if not self.stages:
            yield from batches
            return
        chooses = not (every_row or all(each.outline.keeps_rows for each in self.stages))
        notes, counted = [] if notes is None else notes, Counter[str]()
        for cells in [pd.concat(batches)] if self.mixing or chooses else batches:
            if self.is_done(cells, needed):
                yield _named_as(cells, self.stages[-1].outline.columns)
                continue
            cells = _named_as(cells, self.formats)
            require_columns(self.needs(needed), cells.columns, where)
            shaped = self._through(cells, where, chooses, counted)
            self._require_shaped_once(cells, shaped, where, needed if every_row else shaped.columns)
            if len(shaped) != len(cells):
                made = f"{count(len(shaped), 'row')} of the {len(cells):,} in {where}"
                notes.append(f"The model's query makes {made}.")
            yield shaped
        notes += [said.format(count(rows, "row")) for said, rows in counted.items() if rows]

    def _require_shaped_once(
        self, cells: pd.DataFrame, shaped: pd.DataFrame, where: str, needed: Collection[str]
    ) -> None:
        for name, trained in self.signatures.items():
            is_read = name in needed and name in cells and name in shaped
            if is_read and is_shaped_twice(cells[name], shaped[name], self.formats[name], trained):
                raise WorkbenchError(
                    f"`{name}` in {where} is already as the model's query makes it, and would be "
                    "changed twice. Give rows as the training file had them, not from `prepare`."
                )

    def _through(
        self, cells: pd.DataFrame, where: str, chooses: bool, counted: Counter[str]
    ) -> pd.DataFrame:
        shaped, is_aligned, outside = cells, True, []
        for position, stage in enumerate(self.stages):
            found = stage.outline
            can_choose = set(found.choosers) <= set(shaped.columns)
            is_whole = position < self.mixing or (chooses and can_choose)
            if is_whole and not found.keeps_rows:
                shaped, is_aligned = _all_rows(stage, shaped, where, chooses, counted), False
            else:
                if stage.can_flag and not chooses:
                    outside.append(_outside_where(stage, shaped))
                shaped = _each_row(stage, shaped)
        if outside:
            shaped[OUTSIDE_WHERE] = np.any(outside, axis=0)
            counted[LEFT_OUT] += int(shaped[OUTSIDE_WHERE].sum())
        if not is_aligned:
            return shaped
        # Each row keeps its other cells, such as an id, beside those that were made.
        lacking = set(self.stages[-1].outline.columns) - set(shaped.columns)
        return with_columns(cells, dict(shaped.items()), removed=lacking)


def _named_as(cells: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    return cells.set_axis(pd.Index(matched_names(list(cells.columns), list(names))), axis=1)


def typed_rows(
    cells: pd.DataFrame, formats: Mapping[str, ColumnFormat]
) -> tuple[pd.DataFrame, dict[str, ColumnFormat], dict[str, pd.Series]]:
    """With their formats and their unreadable cells. A column that is new is typed by its cells."""
    base = ColumnFormat("text", next(iter(formats.values())).missing)
    found = {
        name: formats.get(name)
        or infer_column(name, column, examine(column, base.missing, None), base, None)[0]
        for name, column in cells.items()
    }
    typed, unreadable = apply_formats(cells, found)
    return typed, found, unreadable


def _filled(cells: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """A query cannot run without a column that it names, so one that is absent is left empty."""
    empty = pd.Series("", cells.index, dtype="str")
    return with_columns(cells, {name: empty for name in names if name not in cells})


def _all_rows(
    stage: Stage, cells: pd.DataFrame, where: str, chooses: bool, counted: Counter[str]
) -> pd.DataFrame:
    found = stage.outline
    typed, formats, unreadable = typed_rows(_filled(cells, found.named), stage.formats)
    counted[UNREADABLE] += int(pd.DataFrame(unreadable)[list(found.named)].any(axis=1).sum())
    clocks = {n: end for n, end in stage.clocks.items() if n in typed and typed[n].notna().any()}
    if any(chooses or np.nanmax(as_floats(typed[name])) > end for name, end in clocks.items()):
        require_newest_rows(found, typed, formats, clocks, where)
    with session(arrow_rows(typed, formats), formats) as database:
        shaped = cells_from(database, found.sql, found.sort)
    lacking = [n for n, source in found.columns.items() if not set(source.reads) <= set(cells)]
    return shaped.drop(columns=lacking, errors="ignore")


def _outside_where(stage: Stage, cells: pd.DataFrame) -> np.ndarray:
    """Each row is asked as a table of its own, but not about the target or a column it lacks."""
    found, positions = stage.outline, np.arange(len(cells))
    unknown = [name for name in found.choosers if name in stage.targets or name not in cells]
    rows = _named(stage, cells)[0].assign(**{POSITION: positions})
    formats = {**stage.formats, POSITION: ColumnFormat("id")}
    own = "*" if len(found.named) < len(stage.formats) else f"* EXCLUDE ({quoted(POSITION)})"
    with session(arrow_rows(rows, formats), stage.formats) as database:
        chosen = without_conditions_on(database, str(found.chosen), unknown)
        stays = f"WITH data AS (SELECT asked.{own}) SELECT 1 FROM (\n{chosen}\n)"
        kept = database.sql(f"SELECT {quoted(POSITION)} FROM data AS asked WHERE EXISTS ({stays})")
        return ~np.isin(positions, kept.fetchnumpy()[POSITION])


def _named(stage: Stage, cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, pd.Series]]:
    """The columns that the query names, typed, and their unreadable cells."""
    named = _filled(cells, stage.outline.named)[list(stage.outline.named)]
    return apply_formats(named, {name: stage.formats[name] for name in named})


def _each_row(stage: Stage, cells: pd.DataFrame) -> pd.DataFrame:
    """A copy keeps its cells as written, and so does a column whose source is unreadable."""
    found, columns = stage.outline, {}
    typed, unreadable = _named(stage, cells)
    made = computed_cells(found, typed, stage.formats)
    for name, source in found.columns.items():
        if set(source.reads) <= set(cells.columns):
            columns[name] = cells[source.reads[0]] if source.copy else made[name]
            for read in () if source.copy else source.values:
                if read in unreadable and (lost := unreadable[read] & made[name].isna()).any():
                    columns[name] = columns[name].astype(object).mask(lost, cell_texts(cells[read]))
    return pd.DataFrame(columns, index=cells.index, copy=False)


def computed_cells(
    found: Outline, typed: pd.DataFrame, formats: Mapping[str, ColumnFormat]
) -> pd.DataFrame:
    """The columns that are no copies, for each row of a query that mixes no rows."""
    names = [name for name, source in found.columns.items() if not source.copy]
    if not names:
        return pd.DataFrame(index=typed.index)
    sql = f"SELECT {', '.join(map(quoted, names))} FROM (\n{found.each_row}\n)"
    return _answered(sql, typed[list(found.named)], formats).set_axis(typed.index)


def _answered(sql: str, named: pd.DataFrame, formats: Mapping[str, ColumnFormat]) -> pd.DataFrame:
    """`*` must stand for some column, even if the query leaves out all that it names."""
    rows = named if named.shape[1] == len(formats) else named.assign(**{HIDDEN: 0})
    with session(arrow_rows(rows, {**formats, HIDDEN: ColumnFormat("id")}), formats) as database:
        return cells_from(database, sql)
