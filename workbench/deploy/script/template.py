"""The top of the script, before it is fitted to one model.

Each `$name` becomes a literal. Branches on the settings are then folded away like any others.
"""

from string import Template

HEADER = Template('''\
# /// script
# requires-python = ">=3.11"
# dependencies = [
$pins
# ]
# ///
"""Train the recorded model and predict a file with it.

    python $script TRAIN NEW OUT      (`uv run` in place of `python` installs the above)

Model:  $model
Score:  $score

TRAIN is the training file, NEW holds the rows to predict, and OUT gets those rows with their
predictions as CSV. Every choice of the search is fixed below, so each run gives the same answers.
The settings and `main` come first and the column formats last. Between them is the code that
Workbench itself trained with, cut down to what this model uses.
"""
''')

BODY = Template('''\
import hashlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.sources.formats import ColumnFormat
from workbench.deploy.script.standalone import filled_rows, read_cells, typed
from workbench.deploy.script.standalone import without_empty_end, without_footer, without_units
from workbench.base.metrics import decide
from workbench.estimators.steps.transformer import StepContext
from workbench.estimators.steps.population import add_history, select_population
from workbench.base.labels import encode_target
from workbench.base.splits import Scheme
$imports

TARGET = $target
CLASSES = $classes
# The second class is predicted from this probability up. None: the likeliest class.
THRESHOLD = $threshold
SEGMENTS = $segments
# The columns that new rows must have.
INPUTS = $inputs
# Ids, groups and empty columns, which no model sees.
IGNORED = $ignored
TRAINING_ROWS = $rows
TRAINING_SHA256 = $digest
# How the training file is laid out. New files may also be plain CSV.
LAYOUT = $layout
FOOTER_ROWS = $footer
MISSING_CELLS = $missing


def split_scheme() -> Scheme:
    """How rows are split wherever something is learnt out of fold."""
    return $scheme


def step_context() -> StepContext:
    return $context


def steps() -> list:
    return $steps


def build_model() -> $kind:
    return $model


def intervals() -> Intervals:
    """The 90% interval, from out-of-fold errors."""
    return $intervals


def train(path: Path) -> $kind:
    formats = column_formats()
    cells = read_cells(path, [LAYOUT, {}], list(formats))
    cells = without_units(cells.iloc[filled_rows(cells)], formats)
    if FOOTER_ROWS:
        cells = cells.iloc[:-FOOTER_ROWS]
    table = typed(cells, formats)
    if HAS_STEPS:
        table = select_population(table, steps(), step_context()).frame
    if SEGMENTS:
        if TARGET:
            table = table.drop(columns=TARGET)
        note_differences(path, len(table))
        return build_model().fit(table)
    y = encode_target(table[TARGET], CLASSES)
    usable = ~np.isnan(y)
    if HAS_TIME:
        usable &= table[split_scheme().time].notna().to_numpy()
    X, y = table.drop(columns=TARGET)[usable], y[usable].astype(int if CLASSES else float)
    note_differences(path, len(X))
    return build_model().fit(X, y)


def note_differences(path: Path, rows: int) -> None:
    if hashlib.sha256(path.read_bytes()).hexdigest() != TRAINING_SHA256:
        print(f"Note: {path} is not the file that the model was chosen on.", file=sys.stderr)
    elif rows != TRAINING_ROWS:
        sys.exit(f"pandas finds {rows} rows in {path}, not {TRAINING_ROWS}. Save it as plain CSV.")


def predict(model: $kind, cells: pd.DataFrame) -> dict[str, np.ndarray]:
    rows = typed(cells, column_formats())
    if HAS_HISTORY:
        rows = add_history(rows, steps(), step_context())
    predicted = model.predict(rows)
    if SEGMENTS:
        return {"prediction": np.array(SEGMENTS)[predicted]}
    if CLASSES:
        chances = {f"proba_{label}": predicted[:, k] for k, label in enumerate(CLASSES)}
        return {"prediction": np.array(CLASSES)[decide(predicted, THRESHOLD)], **chances}
    lower, upper = intervals().bounds(predicted)
    return {"prediction": predicted, "lower": lower, "upper": upper}


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(f"Usage: python {sys.argv[0]} TRAIN NEW OUT")
    training, new, out = map(Path, sys.argv[1:])
    if absent := [str(path) for path in (training, new) if not path.is_file()]:
        sys.exit(f"There is no file {absent[0]}.")
    if out.exists() and (out.samefile(training) or out.samefile(new)):
        sys.exit(f"{out} is an input, and would be overwritten.")
    cells = read_cells(new, [{}, {"sep": ";"}, {"sep": "\\t"}, LAYOUT], INPUTS)
    cells = without_units(without_empty_end(cells), column_formats())
    if FOOTER_ROWS:
        cells = without_footer(cells)
    answers = pd.DataFrame(predict(train(training), cells), index=cells.index)
    cells = cells.rename(columns={name: f"input_{name}" for name in answers})
    pd.concat([cells, answers], axis=1).to_csv(out, index=False)


def column_formats() -> dict[str, ColumnFormat]:
    """How each column is written. New files are read the same way, never guessed at again."""
    return $formats
''')

FOOTER = 'if __name__ == "__main__":\n    main()\n'
