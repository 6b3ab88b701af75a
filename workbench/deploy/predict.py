"""Predicting a file into CSV or Parquet, a batch at a time: here, or by a cluster's workers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import OUTSIDE_WHERE
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.jobs.pool import in_order, open_pool
from workbench.base.read_options import ReadOptions
from workbench.base.text import count, number, percent
from workbench.base.values import Result
from workbench.deploy.card import DECISIONS
from workbench.deploy.destination import Destination, predictions_file
from workbench.deploy.inference import COLUMN_SEPARATOR
from workbench.deploy.newer_log import ABOUT_ROWS, batches_to_predict
from workbench.deploy.predictor import Answers, Predictor
from workbench.deploy.top_rows import Backtest, Top
from workbench.deploy.writer import as_text, input_names, is_parquet, write_predictions
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.sources.batches import matched_names
from workbench.sources.formats import cell_text
from workbench.sources.log.newer import AS_OF, identities
from workbench.sources.naming import spelt
from workbench.sources.origins import afresh
from workbench.sources.scan import Part, Scan

RANK = "rank"
FIRST_ROWS, FIRST_INPUTS, FIRST_LETTERS = 200, 8, 200  # what a screen gets to show


class Predicted(Result):
    """A file of predictions in brief. `first` holds its first rows, under `header`."""

    is_record = True

    stamp: str  # of the model
    file: str
    out: str
    rows: int
    flagged: int
    decision: str  # what a list should hold; or of two classes, where the line was drawn
    header: list[str]
    outputs: int  # how many of those the model wrote
    first: list[list[str]]
    notes: list[str]
    warnings: list[str] = []  # reasons not to trust any of it
    ranked: int = 0  # the rows that these are the top of
    backtest: Backtest | None = None


@analysis("predict", "Predicting", DECISIONS)
def PREDICT(
    context: Context,
    *,
    file: str,
    out: str,
    submission: str | None = None,
    defuse: bool = False,
    reasons: int = 0,
    top: int | None = None,
) -> Predicted:
    destination = predictions_file(Path(out), context.home, context.recipe, Path(file))
    context.progress(0, "Loading the model")
    predictor = Predictor.open(context.home, afresh(context.recipe), reasons)

    def progress(rows: int) -> None:
        # The number of rows is unknown until the last, so the share only tends to 1.
        context.progress(rows / (rows + 100_000), f"{count(rows, 'row')} so far")

    scheduler = context.scheduler if can_spread(predictor, Path(file)) else None
    writing = Writing(predictor, Path(file), {}, submission, defuse, progress, scheduler)
    writing.top = Top.of(context.home, predictor, top) if top else None
    return writing.save(destination)


@dataclass(frozen=True, eq=False)
class Answered:
    """`frame` has the model's columns of the `cells`, typed."""

    cells: pd.DataFrame
    frame: pd.DataFrame
    unreadable: dict[str, pd.Series]
    answers: Answers

    def take(self, rows: np.ndarray) -> "Answered":
        unreadable = {name: mask.iloc[rows] for name, mask in self.unreadable.items()}
        answers = {name: values[rows] for name, values in self.answers.items()}
        return Answered(self.cells.iloc[rows], self.frame.iloc[rows], unreadable, answers)

    def followed_by(self, other: "Answered") -> "Answered":
        return Answered(
            pd.concat([self.cells, other.cells]),
            pd.concat([self.frame, other.frame]),
            {n: pd.concat([mask, other.unreadable[n]]) for n, mask in self.unreadable.items()},
            {n: np.concatenate([values, other.answers[n]]) for n, values in self.answers.items()},
        )


def top_of(batches: Iterable[Answered], predictor: Predictor, top: Top) -> Answered:
    """The `batches` come without reasons, since only the rows that stay need them."""
    best: Answered | None = None
    for batch in batches:
        best = best.followed_by(batch) if best else batch
        best = best.take(top.positions(best.answers))
    assert best, "even a file with no rows gives a batch"
    answers = predictor.answers(best.frame, best.unreadable) if predictor.reasons else best.answers
    return replace(best, answers={RANK: np.arange(1, len(best.frame) + 1), **answers})


def can_spread(predictor: Predictor, file: Path) -> bool:
    """Workers each take a part of a Parquet file, so no row may depend on others."""
    card = predictor.card
    if predictor.needs_history or card.related or card.log or card.shaping:
        return False
    scan = Scan(file, ReadOptions())
    return scan.kind == "parquet" and bool(scan.parts)


def _answered_batches(
    predictor: Predictor,
    file: Path,
    reading: Mapping[str, Any],
    notes: list[str],
    scheduler: str | None = None,
) -> Iterator[Answered]:
    if scheduler is None:
        batches = batches_to_predict(predictor, file, reading, notes)
        yield from (answered(predictor, cells, file.name) for cells in batches)
        return
    if not can_spread(predictor, file):
        raise WorkbenchError(
            "A cluster predicts Parquet files that have rows, with a model that reads no "
            "neighbouring rows, query, log or related tables. Leave out --scheduler."
        )
    scan = Scan(file.resolve(), ReadOptions())
    scan.names  # noqa: B018 - found once, before the workers get it
    with closing(open_pool((predictor, scan), scheduler)) as pool:
        for part in in_order(pool, _answered_part, [(part,) for part in scan.parts]):
            yield from part


def answered(predictor: Predictor, cells: pd.DataFrame, where: str) -> Answered:
    frame, unreadable = predictor.typed(cells, where)
    if log := predictor.card.log:
        cells = identities(log, cells)
    return Answered(cells, frame, unreadable, predictor.answers(frame, unreadable))


def _answered_part(shared: tuple[Predictor, Scan], part: Part) -> list[Answered]:
    predictor, scan = shared
    names = pd.Index(matched_names(scan.names, list(predictor.card.formats)))
    batches = (cells.set_axis(names, axis=1) for cells in scan.batches_of(part))
    return [answered(predictor, cells, scan.path.name) for cells in batches]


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
    scheduler: str | None = None
    top: Top | None = None

    def __post_init__(self) -> None:
        if self.submission:
            self.predictor.card.require_no_arms("submission")
        if self.submission and self.predictor.reasons:
            raise WorkbenchError("A submission holds only an id and the target, so no reasons.")
        self.rows = self.ranked = self.flagged = self.positives = 0
        self.as_of = ""
        self.actions: Counter[Any] = Counter()
        self.outside: Counter[str] = Counter()
        self.unreadable: Counter[str] = Counter()
        self.renamed: dict[str, str] = {}
        self.remarks: list[str] = []
        self.first: dict[str, list[str]] = {}
        self.blanks = self.predictor.blanks()
        if self.predictor.reasons and not (self.scheduler or self.top):
            self.predictor.reasons.progress = lambda rows: self.progress(self.rows + rows)

    def save(self, out: Destination | None) -> Predicted:
        """Without `out`, to standard output."""
        batches = self._batches(typed=is_parquet(out))
        formulas = write_predictions(batches, out, self.predictor.card.formats, self.defuse)
        return self._summary(str(out.path) if out else "standard output", formulas)

    @property
    def _outputs(self) -> list[str]:
        if self.submission:
            return []
        return [RANK, *self.predictor.outputs] if self.top else self.predictor.outputs

    def _answered(self, predictor: Predictor) -> Iterator[Answered]:
        """Every row of the file."""
        rows = 0
        for batch in _answered_batches(
            predictor, self.file, self.reading, self.remarks, self.scheduler
        ):
            self.blanks.add(batch.frame)
            if predictor.card.log:
                self.as_of = cell_text(batch.cells[AS_OF].iloc[0])
            yield batch
            self.progress(rows := rows + len(batch.cells))
        self.ranked = rows if self.top else 0

    def _chosen(self) -> Iterable[Answered]:
        if not self.top:
            return self._answered(self.predictor)
        every = self._answered(replace(self.predictor, reasons=None))
        return [top_of(every, self.predictor, self.top)]

    def _batches(self, typed: bool) -> Iterator[dict[str, Any]]:
        """The columns to write. Unless they are `typed`, flags and classes are text."""
        for batch in self._chosen():
            columns = self._columns(batch, typed)
            if not self.first:
                inputs = [key for key in columns if key not in self._outputs][:FIRST_INPUTS]
                shown = {key: columns[key][:FIRST_ROWS] for key in (*self._outputs, *inputs)}
                self.first = {key: as_text(cells).to_pylist() for key, cells in shown.items()}
            yield columns
            self.rows += len(batch.cells)

    def _summary(self, name: str, formulas: int) -> Predicted:
        rows = zip(*self.first.values(), strict=True)
        return Predicted(
            stamp=self.predictor.card.stamp,
            file=str(self.file),
            out=name,
            rows=self.rows,
            flagged=self.flagged,
            decision=self._decision(),
            header=list(self.first),
            outputs=len(self._outputs),
            first=[[cell[:FIRST_LETTERS] for cell in row] for row in rows],
            notes=list(self._notes(formulas)),
            warnings=self.blanks.warnings(),
            ranked=self.ranked,
            backtest=self.top.backtest(self.ranked) if self.top else None,
        )

    def _columns(self, batch: Answered, typed: bool) -> dict[str, Any]:
        cells, answers = batch.cells.drop(columns=OUTSIDE_WHERE, errors="ignore"), batch.answers
        self._count(answers, batch.unreadable)
        if typed:
            answers["prediction"] = self.predictor.as_written(answers["prediction"])
        else:
            answers["out_of_domain"] = np.where(answers["out_of_domain"], "true", "false")
        if self.submission:
            return self._submitted(
                cells, spelt(self.submission, cells.columns), answers["prediction"]
            )
        self.renamed = input_names(cells, answers)
        return {self.renamed.get(name, name): column for name, column in cells.items()} | answers

    def _submitted(self, cells: pd.DataFrame, key: str, predicted: np.ndarray) -> dict[str, Any]:
        card = self.predictor.card
        target = "prediction" if not card.task.supervised else str(card.context.target)
        if key == target:
            raise WorkbenchError(f"`{key}` is what is predicted. Name the column of ids.")
        require_columns([key], cells.columns, self.file.name)
        return {key: cells[key], target: predicted}

    def _count(self, answers: Answers, unreadable: Mapping[str, pd.Series]) -> None:
        flagged = answers["out_of_domain_columns"][answers["out_of_domain"]]
        self.flagged += len(flagged)
        self.actions.update(answers.get("action", ()))
        if len(classes := self.predictor.card.classes) == 2:
            self.positives += int(np.sum(answers["prediction"] == classes[1]))
        for names, rows in Counter(flagged).items():
            self.outside.update(dict.fromkeys(names.split(COLUMN_SEPARATOR), rows))
        self.unreadable += Counter({name: int(np.sum(mask)) for name, mask in unreadable.items()})
        del self.unreadable[OUTSIDE_WHERE]

    def _decision(self) -> str:
        if policy := self.predictor.policy:
            summary = policy.summary(self.actions)
            return f"{summary} {self.top.sentence(self.ranked)}" if self.top else summary
        if self.top:
            return self.top.sentence(self.ranked)
        classes, threshold = self.predictor.card.classes, self.predictor.threshold
        if len(classes) != 2:
            return ""
        least = number(0.5 if threshold is None else threshold, 3)
        rows = f"{self.positives:,} of {count(self.rows, 'row')}"
        return f"`{classes[1]}` at a probability of {least} or more: {rows}."

    def _notes(self, formulas: int) -> Iterator[str]:
        source = Path(self.predictor.recipe.data.path)
        if log := self.predictor.card.log:
            window = log.clock.words(log.window)
            yield f"Each `{log.entity}` is predicted for the {window} from {self.as_of}."
        elif self.predictor.card.task.supervised and self.file.resolve() == source:
            yield "These are the training rows; expect worse on new ones."
        card = self.predictor.card
        if changed := card.shaping.changed_in_place(card.columns_read):
            yield (
                f"The model's query changed {listed(changed)}. Give it rows as the training file "
                "had them: those that `prepare` writes would be changed twice."
            )
        yield from filter(ABOUT_ROWS.search, [*self.remarks, *self.predictor.related.notes()])
        if self.top and self.rows and card.arms and card.model == "baseline":
            yield "Every row has the same effect, so the list is simply the file's first rows."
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
        if formulas and self.defuse:
            yield f"Put an apostrophe before {count(formulas, 'formula')}, to keep it text."
        elif formulas:
            yield (
                f"A spreadsheet would run {count(formulas, 'cell')} as a formula. "
                "To keep such cells text, use --spreadsheet, or t in the app."
            )
