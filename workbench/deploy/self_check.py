"""Before a model is saved: does its file give the answers of the plain scikit-learn path?"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.base.columns import sample_positions
from workbench.base.errors import WorkbenchError
from workbench.deploy.inference import responses
from workbench.estimators.steps.pipeline import StepPipeline
from workbench.saved.files import load_model

COMPARED_ROWS = 256  # enough for every path that only a batch takes
TOLERANCE = 1e-6  # of the largest answer; a sum in another order differs by far less


def require_faithful(file: Path, fitted: Any, name: str, X: pd.DataFrame) -> None:
    """Load `file` and predict some of `X` as `predict` would. A difference is an error."""
    rows = X.iloc[sample_positions(len(X), COMPARED_ROWS, 0)]
    plain = plain_responses(fitted, rows)
    try:
        fast = responses(load_model(file), rows)
    except Exception as error:
        cause = error.__cause__ or error
        raise _not_saved(name, f"its file would not predict ({cause})") from error
    if fast.shape != plain.shape:
        raise _not_saved(name, "its file would give other columns than the model that was scored")
    allowed = TOLERANCE * np.abs(plain[np.isfinite(plain)]).max(initial=0)
    agrees = np.isclose(fast, plain, rtol=0, atol=allowed, equal_nan=True)
    if not agrees.all():
        differing = np.count_nonzero(~agrees.reshape(len(rows), -1).all(axis=1))
        raise _not_saved(
            name,
            f"on {differing} of {len(rows)} training rows its file would predict otherwise than "
            f"the model that was scored, such as {fast[~agrees][0]:.6g} "
            f"for {plain[~agrees][0]:.6g}",
        )


def plain_responses(fitted: Any, rows: pd.DataFrame) -> np.ndarray:
    """Each member on its own, through scikit-learn's composites and its library's `predict`."""
    with warnings.catch_warnings(action="ignore"):
        if not isinstance(fitted, StepPipeline):
            return np.asarray(fitted.predict(rows))
        frame, blend, each = fitted[:-1].transform(rows), fitted[-1], []
        for preparation, model in blend.estimators_:
            predict = model.predict_proba if hasattr(blend, "classes_") else model.predict
            each.append(np.asarray(predict(preparation.transform_plainly(frame))))
        return np.asarray(blend.mix(each, frame))


def _not_saved(name: str, cause: str) -> WorkbenchError:
    return WorkbenchError(
        f"{name} was not saved: {cause}. That is a fault in Workbench, a library or a plug-in, and "
        "not in your table. Any model saved before is unchanged. Choose another model."
    )
