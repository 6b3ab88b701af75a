"""Putting a frame or a file through the model, from Python or from the command line."""

import argparse
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.base.columns import OUTSIDE_WHERE
from workbench.base.errors import WorkbenchError
from workbench.base.file_kinds import CSV_FILE, require_kind
from workbench.base.files import replacing
from workbench.base.text import count, safe
from workbench.deploy.empty_inputs import Blanks
from workbench.deploy.writer import input_names, save_csv
from workbench.export.folder.standalone.inputs import Inputs

Answer = Callable[[pd.DataFrame, dict[str, pd.Series]], dict[str, Any]]


@dataclass
class Pass:
    """One pass over some rows, which gathers what there is to say about them."""

    inputs: Inputs
    answer: Answer
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.blanks, self.flagged = Blanks(self.inputs.domain), 0
        self.named: pd.DataFrame | None = None
        if self.inputs.related:
            self.blanks.doubts = self.inputs.related.warnings

    def answered(self, rows: Any, **options: Any) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        """Each batch of cells with its answers."""
        if isinstance(rows, pd.DataFrame):
            batches = iter([self.inputs.frame_cells(rows, self.notes)])
        elif isinstance(rows, str | os.PathLike):
            batches = self.inputs.file_cells(Path(rows).expanduser(), self.notes, **options)
        else:
            raise WorkbenchError(f"predict takes a DataFrame or a path, not {type(rows).__name__}.")
        for cells in batches:
            frame, unreadable = self.inputs.typed(cells)
            answers = pd.DataFrame(self.answer(frame, unreadable), cells.index)
            self.blanks.add(frame)
            self.flagged += int(answers["out_of_domain"].sum())
            self.named = self.inputs.identities(cells)
            yield cells if self.named is None else self.named, answers

    def write_csv(self, new: Path, out: Path, defuse: bool, **options: Any) -> None:
        """The cells verbatim, and then their answers. The file appears whole or not at all."""
        related = self.inputs.related
        read = [new, *(map(related.path, related.links) if related else ())]
        if out.exists() and any(each.exists() and out.samefile(each) for each in read):
            raise WorkbenchError(f"{out} is an input, and would be overwritten.")
        if out.is_dir():
            raise WorkbenchError(f"{out} is a folder. Name a file to write.")
        is_device = out.exists() and not out.is_file()  # such as /dev/stdout
        require_kind(out, CSV_FILE)
        batches = (side_by_side(*each) for each in self.answered(new, **options))
        with nullcontext(out) if is_device else replacing(out) as path:
            formulas = save_csv(batches, path, out.suffix, defuse)
        if formulas and not defuse:
            cells = count(formulas, "cell")
            self.notes.append(f"A spreadsheet would run {cells} as a formula; see --help.")


def side_by_side(cells: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    cells = cells.drop(columns=OUTSIDE_WHERE, errors="ignore")
    cells = cells.rename(columns=input_names(cells, answers))
    flags = answers["out_of_domain"].map({True: "true", False: "false"})
    return cells.join(answers.assign(out_of_domain=flags))


def predict_rows(inputs: Inputs, answer: Answer, rows: Any) -> pd.DataFrame:
    run = Pass(inputs, answer)
    answers = pd.concat([each for _, each in run.answered(rows)], ignore_index=True)
    for warning in [*(run.notes if inputs.shaping else ()), *run.blanks.warnings()]:
        warnings.warn(warning, stacklevel=3)
    if run.named is not None:
        return run.named.join(answers)
    is_aligned = isinstance(rows, pd.DataFrame) and not (inputs.shaping and inputs.shaping.mixing)
    return answers.set_axis(rows.index) if is_aligned else answers


def run_command(inputs: Inputs, answer: Answer, arguments: list[str] | None) -> None:
    parser = argparse.ArgumentParser(description="Predict every row of a file.")
    parser.add_argument("new", metavar="NEW", type=Path, help="the rows to predict")
    parser.add_argument("out", metavar="OUT", type=Path, help="the CSV file to write")
    parser.add_argument(
        "--spreadsheet", dest="defuse", action="store_true", help="keep formulas in OUT as text"
    )
    if related := inputs.related:
        about = f"where one of these tables is: {', '.join(related.tables)}".replace("%", "%%")
        parser.add_argument("--related", action="append", metavar="NAME=FILE", help=about)
    layout = parser.add_argument_group("of NEW, if they are not found")
    for flag in ("--encoding", "--sep", "--sheet"):
        layout.add_argument(flag, default=argparse.SUPPRESS)
    layout.add_argument("--header-row", type=int, default=argparse.SUPPRESS)
    given, run = parser.parse_args(arguments), Pass(inputs, answer)
    try:
        if pairs := vars(given).pop("related", None):
            related.point_at(dict(pair.partition("=")[::2] for pair in pairs))
        run.write_csv(**vars(given))
    except WorkbenchError as error:
        parser.exit(2, f"Error: {safe(error)}\n")
    notes = [*run.notes, *(related.notes() if related else ())]
    said = [
        f"Wrote {count(run.blanks.rows, 'prediction')} to {given.out}; "
        f"{run.flagged:,} out of domain.",
        *(f"Note: {n}" for n in notes if re.search(r"\b(row|line|sheet|formula)s?\b", n)),
        *(f"WARNING: {warning}" for warning in run.blanks.warnings()),
    ]
    print(*map(safe, said), sep="\n", file=sys.stderr)
