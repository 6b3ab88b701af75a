"""The script for a saved model: read the files, take the steps, fit and predict."""

import re
import textwrap
from importlib.metadata import version
from pathlib import Path

from workbench.base import text
from workbench.base.errors import WorkbenchError, listed
from workbench.base.file_kinds import PYTHON_FILE
from workbench.base.metrics import METRICS
from workbench.deploy.card import DECISIONS, load_card
from workbench.deploy.destination import Destination
from workbench.deploy.identities import quoted_identities
from workbench.deploy.predictor import Predictor
from workbench.estimators.codegen import LINE_LENGTH, Script
from workbench.estimators.models.catalog import is_known
from workbench.export.exported import Exported
from workbench.export.script.layout import reads_delta
from workbench.export.script.model import model_source
from workbench.export.script.reading import Reader
from workbench.export.script.related import RelatedReader, related_readers, related_source
from workbench.export.script.steps import steps_source, time_is_labelled
from workbench.export.script.tidy import tidied
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.problem.loading import load_table
from workbench.sources.links import Link
from workbench.sources.table import Table

DEFAULT_LINE_LENGTH = 88
ALWAYS_PINNED = ("numpy", "pandas", "scikit-learn", "scipy")
PINNED_IF_USED = {
    "catboost": "from catboost ",
    "lightgbm": "lightgbm import |import lightgbm",
    "pyarrow": r"read_parquet\(|import pyarrow",
    "duckdb": "import duckdb",
    "python-calamine": "from python_calamine ",
    "openpyxl": "import openpyxl",
    "xlrd": "import xlrd",
    "pyreadstat": "import pyreadstat",
    "liac-arff": "import arff",
}
IMPORTS = {
    "import numpy as np",
    "import pandas as pd",
    "import re",
    "import sys",
    "from pathlib import Path",
    "from threadpoolctl import threadpool_limits",
}
ARGUMENTS = """\
if len(sys.argv) != 4:
    sys.exit(__doc__)
*inputs, out = (Path(name).resolve() for name in sys.argv[1:])
if out in inputs:
    sys.exit(f"{out} is an input, and would be overwritten.")"""
NEEDS_REFIT = (
    "An earlier Workbench saved the model, so this script's predictions may differ from it. For "
    "one that matches, export again after `workbench run PROJECT --refit`."
)
LEARNS_MORE = (
    "The saved model learnt from a sample, for lack of time or memory. This script learns from "
    "every row, so its predictions will differ."
)
ABOUT_RELATED = (
    "RELATED has the other tables' files, from the folder of TRAIN. --related NAME=FILE gives a "
    "newer one for the rows of NEW."
)
NEEDS_PLAIN_CSV = (
    "pandas does not read the training file as Workbench does, so the predictions will differ: "
    "save it as plain CSV, and run again."
)


@analysis("script", "Writing the script", DECISIONS)
def SCRIPT(context: Context, *, out: str) -> Exported:
    path = Path(out)
    destination = Destination(path, PYTHON_FILE, context.home, context.recipe)
    load_card(context.home).require_no_weights("A script")
    context.progress(0, "Loading the model")
    predictor = Predictor.open(context.home, context.recipe)
    _refuse_given(predictor)
    _refuse_source(predictor)
    cautions = [NEEDS_REFIT] if predictor.card.migrated else []
    if predictor.card.sampled_from:
        cautions.append(LEARNS_MORE)
    context.progress(0.7, "Writing the script")
    reader = Reader(predictor, _training_table(predictor))
    related = related_readers(predictor)
    is_faithful = reader.is_faithful and all(each.is_faithful for _, each in related)
    if not is_faithful:
        cautions.append(NEEDS_PLAIN_CSV)
    source = script_source(predictor, reader, path.name, cautions, related)
    destination.write_text(source)
    lines = text.count(source.count("\n"), "line")
    cautions += quoted_identities(predictor.card, source)
    summary = " ".join([f"Wrote the script to {out} ({lines}).", *cautions])
    return Exported(stamp=predictor.card.stamp, out=out, summary=summary)


def _refuse_given(predictor: Predictor) -> None:
    """Their code is the user's, and may be nowhere that a script could import it from."""
    blend = predictor.estimator[-1] if predictor.card.task.supervised else None
    members = [name for name, _ in getattr(blend, "estimators", ())]
    if given := [name for name in members if not is_known(name)]:
        raise WorkbenchError(
            f"A script cannot build {listed(given)}, which is not in the catalog. Export the "
            "model as a folder (--model FOLDER), or choose another."
        )


def _refuse_source(predictor: Predictor) -> None:
    """A script reads its table whole, and could not give this model from it."""
    if predictor.card.log:
        raise WorkbenchError(
            "A script starts from a table of rows, and this model's are made from a log. Export "
            "it as a folder (--model FOLDER), or write the rows with `workbench prepare`."
        )
    if predictor.card.shaping:
        raise WorkbenchError(
            "A script reads its table with pandas, and this one is shaped by SQL. Export the model "
            "as a folder (--model FOLDER), which runs the queries too."
        )
    if predictor.recipe.data.sample:
        raise WorkbenchError(
            "A script holds its table in memory, and this one was streamed. Export the model as a "
            "folder (--model FOLDER), which predicts a file of any size."
        )


def _training_table(predictor: Predictor) -> Table | None:
    """None if the file is gone, or is no longer the one that the model learnt from."""
    try:
        table = load_table(predictor.recipe.edit({"data.related": None})).as_read
    except WorkbenchError:
        return None
    return table if table.digest == predictor.card.digest else None


def script_source(
    predictor: Predictor,
    reader: Reader,
    name: str,
    cautions: list[str],
    related: list[tuple[Link, RelatedReader]],
) -> str:
    """Written from the last part to the first, since each says what it needs of those before."""
    script, fitted = Script(imports=set(IMPORTS)), predictor.estimator
    script.group, script.time = _keys(predictor)
    if target := predictor.card.context.target:
        script.constant("TARGET", target)
    steps = steps_source(script, predictor, fitted)
    model, used = model_source(script, predictor, fitted)
    joins = related_source(script, related, Path(predictor.recipe.data.path))
    body = [ARGUMENTS, *reader.source(script, used), *joins, *steps, *model]
    parts = ["\n".join(sorted(script.imports)), "\n".join(script.written_constants())]
    code = "\n\n".join([*parts, *script.definitions.values(), "\n".join(body)])
    return _finished(_header(predictor, name, code, cautions) + code)


def _keys(predictor: Predictor) -> list[str | None]:
    """The columns that hold the group and the time: with steps, copies that none can change."""
    scheme = predictor.card.context.scheme
    keys = {"(group)": scheme.group, "(time)": scheme.time}
    copied = predictor.recipe.steps or time_is_labelled(predictor)
    return [copy if name and copied else name for copy, name in keys.items()]


def _header(predictor: Predictor, name: str, code: str, cautions: list[str]) -> str:
    card = predictor.card
    used = [library for library, sign in PINNED_IF_USED.items() if re.search(sign, code)]
    if "import deltalake" in code and reads_delta(predictor.recipe.data):
        used.append("deltalake")
    pins = [
        f'"{each}=={_plain(card.versions.get(each) or version(each))}"'
        for each in sorted([*ALWAYS_PINNED, *used])
    ]
    needs = f"# dependencies = [{', '.join(pins)}]"
    score = f"{METRICS[card.metric].label} {text.score(card.score)}"
    paragraphs = [
        f"python {_plain(name)} TRAIN NEW OUT: trains {_plain(card.model)} ({score}), and "
        "predicts the rows of NEW.",
        *([ABOUT_RELATED] if card.related else []),
        *cautions,
    ]
    pinned = textwrap.fill(needs, LINE_LENGTH, subsequent_indent="#     ", break_on_hyphens=False)
    words = "\n\n".join(textwrap.fill(each, LINE_LENGTH - 6) for each in paragraphs)
    end = "\n" if "\n" in words else ""
    return f'# /// script\n{pinned}\n# ///\n"""{words}{end}"""\n\n'


def _plain(words: str) -> str:
    """Words for the header, where nothing is quoted, with nothing that could end it."""
    return re.sub(r"[^\w .,+-]", "_", words)


def _finished(source: str) -> str:
    source = tidied(source)
    if re.search(rf"^(?=from ).{{{DEFAULT_LINE_LENGTH + 1}}}", source, re.M):
        # Or a linter that is left at its defaults would want that import wrapped.
        source = source.replace('"""\n\n', '"""\n\n# isort: skip_file\n', 1)
    return source
