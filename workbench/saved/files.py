"""Fitted models on disk, in skops files: loading one never runs code from it."""

import inspect
import pkgutil
import warnings
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

from sklearn.base import BaseEstimator

from workbench.base.errors import WorkbenchError, listed
from workbench.base.files import replacing
from workbench.estimators.steps.transformer import FrameTransformer
from workbench.saved.packing import packed, unpacked

# On top of what skops trusts by itself: builtins, NumPy and scikit-learn's estimators.
NAMED_TYPES = (
    "catboost.core.CatBoost",
    "collections.OrderedDict",
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
    "workbench.estimators.steps.pipeline.Features",
    "workbench.estimators.steps.transformer.StepContext",
    "workbench.estimators.columns.ColumnEncoder",
    "workbench.estimators.ensemble.Ensemble",
    "workbench.estimators.ensemble.Member",
    "workbench.estimators.ensemble.Part",
    "workbench.estimators.models.boosting.Trees",
    "workbench.estimators.learner.Learner",
    "workbench.saved.packing.Packed",
    "workbench.estimators.preparation.Preparation",
    "workbench.base.splits.Scheme",
)
# Their estimators are trusted too, so that a new step or family needs no entry above.
CATALOGS = (
    "workbench.estimators.steps",
    "workbench.estimators.models",
    "workbench.estimators.clustering",
)


@cache
def trusted_types() -> tuple[str, ...]:
    """Fixed by the installed code, never by the file."""
    modules = [
        import_module(found.name)
        for package in CATALOGS
        for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}.")
    ]
    estimators = {
        f"{kind.__module__}.{kind.__name__}"
        for module in modules
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if kind.__module__.startswith("workbench.")
        and issubclass(kind, BaseEstimator | FrameTransformer)
    }
    return tuple(sorted({*NAMED_TYPES, *estimators}))


def save_model(model: Any, path: Path) -> None:
    import skops.io  # slow to import, and most work needs no saved model

    with replacing(path) as scratch:
        skops.io.dump(packed(model), scratch, compression=ZIP_DEFLATED, compresslevel=1)


def load_model(path: Path) -> Any:
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    trusted = trusted_types()
    try:
        with warnings.catch_warnings(action="ignore"):  # versions are compared by the caller
            return unpacked(skops.io.load(path, trusted=list(trusted)))
    except UntrustedTypesFoundException as error:
        foreign = sorted(set(skops.io.get_untrusted_types(file=path)) - set(trusted))
        raise WorkbenchError(
            f"{path} holds {listed(foreign)}, which this Workbench never saves. It was not loaded."
        ) from error
    except Exception as error:
        raise WorkbenchError(
            f"The model in {path} is missing or damaged ({type(error).__name__}). It was left as "
            "it is; `workbench run PROJECT --refit` trains it again."
        ) from error
