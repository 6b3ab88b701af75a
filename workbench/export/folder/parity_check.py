"""Running a folder before it is handed over, against the model that it was made from."""

import runpy
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.errors import WorkbenchError
from workbench.deploy.newer_log import frame_to_predict
from workbench.deploy.predictor import Predictor

TOLERANCE, LAST_DIGITS = 1e-6, 1e-12  # absolute, and relative for a number too large for that


@contextmanager
def imported(folder: Path, package: str) -> Iterator[dict[str, Any]]:
    """The names in its `predict.py`. Afterwards neither this process nor the folder shows it."""
    before = sys.path[:], sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        yield runpy.run_path(str(folder / "predict.py"))
    finally:
        sys.path[:], sys.dont_write_bytecode = before
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]


def folder_answers(
    folder: Path, package: str, predictor: Predictor, tables: list[pd.DataFrame]
) -> list[pd.DataFrame]:
    """Refuses a folder that does not run."""
    try:
        with imported(folder, package) as names, warnings.catch_warnings(action="ignore"):
            for link in predictor.card.related:
                names["RELATED"].point_at({link.name: predictor.related.path(link)})
            return [names["predict"](rows) for rows in tables]
    except Exception as error:
        raise _refusal(predictor, f"does not run ({type(error).__name__}: {error})") from error


def largest_difference(
    predictor: Predictor, tables: list[pd.DataFrame], found: list[pd.DataFrame]
) -> float:
    """Refuses a folder whose answers, `found`, are not the model's."""
    cells = (frame_to_predict(predictor, rows, []) for rows in tables)
    expected = [predictor.answers(*predictor.typed(each)) for each in cells]
    largest = 0.0
    for ours, theirs in zip(expected, found, strict=True):
        ours["prediction"] = predictor.as_written(ours["prediction"])
        for name, values in ours.items():
            given = theirs[name].to_numpy()
            if values.dtype.kind == "f":
                same = np.isclose(given, values, LAST_DIGITS, TOLERANCE, equal_nan=True)
                known = np.isfinite(values)
                largest = max(largest, np.abs(given[known] - values[known]).max(initial=0))
            else:
                same = given == values
            if not same.all():
                raise _refusal(predictor, f"gives another `{name}` than `predict` does")
    return float(largest)


def _refusal(predictor: Predictor, fault: str) -> WorkbenchError:
    return WorkbenchError(
        f"The folder for `{predictor.card.model}` {fault}, so it was not written. "
        "Choose another model, or use `workbench serve`."
    )
