"""Fitted models in skops files: loading one never runs code from it."""

import json
import warnings
from collections.abc import Mapping
from functools import cache
from io import BytesIO
from pathlib import Path
from types import ModuleType
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from workbench.base import plugins
from workbench.base.errors import WorkbenchError, listed
from workbench.base.files import replacing
from workbench.base.project import Project
from workbench.saved import names
from workbench.saved.format1 import stand_ins
from workbench.saved.format1.models import migrated
from workbench.saved.packing import packed, unpacked

# On top of what skops trusts by itself: builtins, NumPy and scikit-learn's estimators.
FOREIGN_TYPES = (
    *(f"catboost.core.CatBoost{kind}" for kind in ("", "Classifier", "Regressor")),
    *(f"lightgbm.sklearn.LGBM{kind}" for kind in ("Classifier", "Regressor")),
    *(f"sklearn.model_selection._split.{kind}KFold" for kind in ("", "Stratified")),
    "collections.OrderedDict",
    "collections.defaultdict",
    "lightgbm.basic.Booster",
    "numpy.dtype",
    "sklearn._loss.loss.HalfTweedieLoss",
    "sklearn.tree._tree.Tree",
)
# What scikit-learn's other estimators hold once fitted, for users who race those.
SKLEARN_PARTS = {
    "_loss.loss": "HalfTweedieLossIdentity",
    "calibration": "_CalibratedClassifier _SigmoidCalibration",
    "ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "gaussian_process._gpc": "_BinaryGaussianProcessClassifierLaplace",
    "gaussian_process.kernels": "ConstantKernel DotProduct Matern Product RBF Sum WhiteKernel",
    "metrics._classification": "log_loss",
    "metrics._dist_metrics": "EuclideanDistance64 ManhattanDistance64",
    "metrics._scorer": "_PassthroughScorer _Scorer",
    "neighbors._kd_tree": "KDTree",
    "neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "utils._bunch": "Bunch",
}


@cache
def stable_names() -> dict[str, str]:
    """For where each of Workbench's own types is today, its name in a file."""
    return {
        f"{thing.__module__}.{thing.__name__}": f"{names.__name__}.{name}"
        for name, thing in vars(names).items()
        if not name.startswith("_")
    }


def trusted_types() -> list[str]:
    """Fixed by the installed code and by the user, never by the file."""
    own = [*stable_names().values(), *stand_ins.NAMES.values()]
    parts = [f"sklearn.{at}.{name}" for at, each in SKLEARN_PARTS.items() for name in each.split()]
    return [*FOREIGN_TYPES, *parts, *own, *plugins.vouched_for(), *_plugged_in_types()]


@cache
def _plugged_in_types() -> list[str]:
    """A plug-in that is a step or an estimator declares its class by that."""

    def name_of(name: str, thing: Any) -> str:
        return plugins.type_name(getattr(thing, "transformer", None) or type(thing))

    return [*plugins.plugged_in("steps", name_of), *plugins.plugged_in("models", name_of)]


def foreign_types(file: Any) -> list[str]:
    from workbench.saved import skops_io

    return sorted(set(skops_io.get_untrusted_types(file=file)) - set(trusted_types()))


def untrusted(what: str, types: list[str]) -> WorkbenchError:
    return WorkbenchError(
        f"{what} holds {listed(types)}, which no installed plug-in declares. It was not loaded, "
        f"since that could run their code. If you trust them, set {plugins.TRUSTED} to "
        f"{','.join(types)} or, in Python, list them in `trusted`."
    )


def prepare_to_save() -> None:
    """The import takes time, which a core that waits for the last fits has to spare."""
    from workbench.saved import skops_io  # noqa: F401


def save_model(model: Any, path: Path, project: Project | None = None) -> None:
    """`project` is the one that `path` lies in."""
    with project.replacing(path) if project else replacing(path) as scratch:
        write_archive(model, scratch)


def write_archive(model: Any, scratch: Path) -> None:
    from workbench.saved import skops_io  # slow to import, and most work needs no saved model

    content = skops_io.dumps(packed(model))
    _copy_renamed(BytesIO(content), scratch, stable_names(), ZIP_DEFLATED)


def load_model(path: Path) -> Any:
    """A model of any format, as today's estimators."""
    from workbench.saved import skops_io

    file: Any = path
    try:
        with ZipFile(path) as archive:
            is_format_1 = b'"__module__": "workbench.models.' in archive.read("schema.json")
        if is_format_1:
            _copy_renamed(path, file := BytesIO(), stand_ins.NAMES, ZIP_STORED)
        with warnings.catch_warnings(action="ignore"):  # versions are compared by the caller
            saved = skops_io.load(file, trusted=trusted_types())
            return migrated(saved, path) if is_format_1 else unpacked(saved)
    except skops_io.UntrustedTypesFoundException as error:
        raise untrusted(str(path), foreign_types(file)) from error
    except ModuleNotFoundError as error:
        raise WorkbenchError(f"The model in {path} needs `{error.name}`. Install it.") from error
    except Exception as error:
        require_importable(error, f"The model in {path}")
        raise WorkbenchError(
            f"The model in {path} is missing or damaged ({type(error).__name__}). It was left as "
            "it is; `workbench run PROJECT --refit` trains it again."
        ) from error


def require_importable(error: Exception, what: str) -> None:
    """Raise the real cause, if loading failed for a class that its module does not have."""
    if isinstance(error, AttributeError) and isinstance(error.obj, ModuleType):
        raise WorkbenchError(
            f"{what} holds the class `{error.name}`, which cannot be imported from "
            f"`{error.obj.__name__}`. Define it there before loading. A class from a script or a "
            "notebook is found only in that; for use elsewhere, move it to a module and run again."
        ) from error


def _copy_renamed(source: Any, target: Any, renamed: Mapping[str, str], compression: int) -> None:
    """Copy a skops archive, with other names for the types in its schema."""

    def rename(node: dict[str, Any]) -> dict[str, Any]:
        place: Any = node.get("__module__"), node.get("__class__")
        if all(isinstance(part, str) for part in place) and (name := renamed.get(".".join(place))):
            node["__module__"], _, node["__class__"] = name.rpartition(".")
        return node

    with ZipFile(source) as old, ZipFile(target, "w", compression, compresslevel=1) as new:
        for member in old.namelist():
            content = old.read(member)
            if member == "schema.json":
                content = json.dumps(json.loads(content, object_hook=rename)).encode()
            new.writestr(member, content)
