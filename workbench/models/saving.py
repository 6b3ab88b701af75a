"""Fitted models on disk, in skops files: loading one never runs code from it."""

import inspect
import pkgutil
import warnings
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

from sklearn.base import BaseEstimator

from workbench.errors import WorkbenchError, listed
from workbench.files import replacing

# On top of what skops trusts by itself: builtins, NumPy and scikit-learn's estimators.
LIBRARY_TYPES = (
    "catboost.core.CatBoost",
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "numpy.dtype",
    "sklearn.tree._tree.Tree",
)
OWN_PACKAGES = ("workbench.features", "workbench.models")


@cache
def trusted_types() -> tuple[str, ...]:
    """Fixed by the installed code, never by the file: the above, and our estimators and values."""
    own = []
    for package in map(import_module, OWN_PACKAGES):
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            own += [
                f"{found.name}.{name}"
                for name, kind in inspect.getmembers(import_module(found.name), inspect.isclass)
                if kind.__module__ == found.name
                and (issubclass(kind, BaseEstimator) or is_dataclass(kind))
            ]
    return (*LIBRARY_TYPES, *own)


def save_model(model: Any, path: Path) -> None:
    import skops.io  # slow to import, and most work needs no saved model

    with replacing(path) as scratch:
        skops.io.dump(model, scratch, compression=ZIP_DEFLATED, compresslevel=1)


def load_model(path: Path) -> Any:
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    try:
        with warnings.catch_warnings(action="ignore"):  # versions are compared by the caller
            return skops.io.load(path, trusted=list(trusted_types()))
    except UntrustedTypesFoundException as error:
        foreign = set(skops.io.get_untrusted_types(file=path)) - set(trusted_types())
        raise WorkbenchError(
            f"{path} holds {listed(sorted(foreign))}, which Workbench never saves. It was not loaded."
        ) from error
    except Exception as error:
        raise WorkbenchError(
            f"The model in {path} is missing or damaged ({type(error).__name__}). It was left as "
            "it is; `workbench run PROJECT --refit` trains it again."
        ) from error
