"""Predicting a file into CSV, a batch at a time."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from workbench.data.formats import cell_text
from workbench.data.layout import clean_name
from workbench.deploy.destination import check_predictions
from workbench.deploy.newfile import new_batches
from workbench.deploy.predictor import COLUMN_SEPARATOR, Answers, Predictor
from workbench.deploy.results import Predicted
from workbench.errors import WorkbenchError, listed, require_columns
from workbench.files import replacing
from workbench.jobs.context import Context
from workbench.text import count, percent, safe

# A spreadsheet runs a cell that starts like this, unless it is a plain number.
FORMULA = r"\s*[=@+-].*[^\d\s.,%eE+-]|\s*[=@]\s*\S"
FIRST_ROWS = 200
FIRST_INPUTS = 8


@dataclass
class Writing:
    """One pass over a file. With `submission`, only that column and the prediction are written.

    `defuse` puts an apostrophe before each cell that a spreadsheet would run.
    """

    predictor: Predictor
    file: Path
    reading: Mapping[str, Any] = field(default_factory=dict)
    submission: str | None = None
    defuse: bool = False
    progress: Callable[[int], None] = lambda rows: None

    def __post_init__(self) -> None:
        self.rows = self.flagged = self.formulas = 0
        self.outside: Counter[str] = Counter()
        self.unreadable: Counter[str] = Counter()
        self.renamed: dict[str, str] = {}
        self.first: dict[str, list[str]] = {}

    def write(self, stream: IO[str], name: str, sep: str = ",") -> Predicted:
        writer = csv.writer(stream, delimiter=sep, lineterminator="\n")
        for batch, cells in enumerate(new_batches(self.predictor, self.file, self.reading)):
            columns = self._columns(cells)
            if batch == 0:
                self.first = {key: each[:FIRST_ROWS] for key, each in columns.items()}
            header = self._defused(pd.Series(list(columns), dtype="str")) if batch == 0 else None
            rows: Any = zip(*columns.values(), strict=True)
            rows = [header, *rows] if header else rows
            writer.writerows(([*map(safe, row)] for row in rows) if stream.isatty() else rows)
            self.rows += len(cells)
            self.progress(self.rows)
        outputs = [] if self.submission else self.predictor.outputs
        header = [*outputs, *[key for key in self.first if key not in outputs][:FIRST_INPUTS]]
        return Predicted(
            stamp=self.predictor.card.stamp,
            file=str(self.file),
            out=name,
            rows=self.rows,
            flagged=self.flagged,
            header=header,
            outputs=len(outputs),
            first=[list(row) for row in zip(*(self.first[key] for key in header), strict=True)],
            notes=list(self._notes()),
        )

    def _columns(self, cells: pd.DataFrame) -> dict[str, list[str]]:
        key = self._id_column(cells)
        frame, unreadable = self.predictor.typed(cells, self.file.name)
        answers = self.predictor.answers(frame, unreadable)
        self._count(answers, unreadable)
        if key is not None:
            target = (
                self.predictor.card.context.target
                if self.predictor.card.task != "clustering"
                else None
            )
            given = {key: cells[key], target or "prediction": pd.Series(answers["prediction"])}
        else:
            self.renamed = {name: _aside(name, cells) for name in answers if name in cells}
            given = {self.renamed.get(name, name): column for name, column in cells.items()}
            given |= {name: pd.Series(values) for name, values in answers.items()}
            given["out_of_domain"] = given["out_of_domain"].map({True: "true", False: "false"})
        return {name: self._texts(column) for name, column in given.items()}

    def _id_column(self, cells: pd.DataFrame) -> str | None:
        if self.submission is None:
            return None
        name = clean_name(self.submission)
        require_columns([name], cells.columns, self.file.name)
        if name == (self.predictor.card.context.target or "prediction"):
            raise WorkbenchError(f"`{name}` is what is predicted. Name the column of ids.")
        return name

    def _texts(self, column: pd.Series) -> list[str]:
        if column.dtype == "float64":
            return [repr(x).removesuffix(".0") if x == x else "" for x in column.tolist()]
        if column.dtype != "str":
            texts = [cell if isinstance(cell, str) else cell_text(cell) for cell in column.array]
            column = pd.Series(texts, dtype="str")
        return self._defused(column.fillna(""))

    def _defused(self, texts: pd.Series) -> list[str]:
        formulas = texts.str.match(FORMULA, flags=re.DOTALL)
        self.formulas += int(formulas.sum())
        if self.defuse and formulas.any():
            texts = texts.where(~formulas, "'" + texts)
        return list(texts.to_numpy(object).tolist())

    def _count(self, answers: Answers, unreadable: Mapping[str, pd.Series]) -> None:
        self.flagged += int(answers["out_of_domain"].sum())
        for names, rows in Counter(
            answers["out_of_domain_columns"][answers["out_of_domain"]]
        ).items():
            self.outside.update(dict.fromkeys(names.split(COLUMN_SEPARATOR), rows))
        self.unreadable += Counter({name: int(np.sum(mask)) for name, mask in unreadable.items()})

    def _notes(self) -> Iterator[str]:
        if self.flagged:
            columns = listed(name for name, _ in self.outside.most_common())
            share = percent(self.flagged / self.rows)
            yield f"Out of domain: {count(self.flagged, 'row')} ({share}), in {columns}."
        if self.unreadable:
            columns = listed(name for name, _ in self.unreadable.most_common())
            cells = count(self.unreadable.total(), "cell")
            yield f"Not readable as in training, and flagged: {cells} in {columns}."
        for name, aside in self.renamed.items():
            yield f"The file's own `{name}` column is written as `{aside}`."
        if self.formulas and self.defuse:
            yield f"Put an apostrophe before {count(self.formulas, 'formula')}, to keep it text."
        elif self.formulas:
            yield (
                f"A spreadsheet would run {count(self.formulas, 'cell')} as a formula. "
                "To keep such cells text, use --spreadsheet, or t in the app."
            )

    def save(self, out: Path) -> Predicted:
        with _opened(out, "utf-8-sig" if self.defuse else "utf-8") as stream:
            return self.write(stream, str(out), "\t" if out.suffix.lower() == ".tsv" else ",")


@contextmanager
def _opened(out: Path, encoding: str) -> Iterator[IO[str]]:
    if out.exists() and not out.is_file():  # such as /dev/null or a pipe, which must stay one
        with out.open("w", encoding=encoding, newline="") as stream:
            yield stream
        return
    with replacing(out) as scratch, scratch.open("w", encoding=encoding, newline="") as stream:
        yield stream


def _aside(name: str, cells: pd.DataFrame) -> str:
    while name in cells:
        name = f"input_{name}"
    return name


def predict_file(
    context: Context, file: str, out: str, submission: str | None = None, defuse: bool = False
) -> Predicted:
    check_predictions(Path(out), context.home, context.recipe, Path(file))
    context.progress(0, "Loading the model")
    predictor = Predictor.open(context.home, context.recipe)

    def progress(rows: int) -> None:
        context.progress(rows / (rows + 100_000), f"Predicted {count(rows, 'row')}")

    return Writing(predictor, Path(file), {}, submission, defuse, progress).save(Path(out))
