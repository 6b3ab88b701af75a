"""A fitted model as files: boosters in their libraries' own formats, and the rest in skops."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from workbench.estimators.clustering.partition import Partition
from workbench.estimators.clustering.segmenter import Segmenter
from workbench.export.folder.standalone.loading import CatBoostPart, LightGBMPart, Part
from workbench.saved import skops_io
from workbench.saved.packing import _rebuilt, packed

LIGHTGBM_TEXT = "tree\nversion="  # how the boosters begin that steps keep as text
# A value for each training row, which predicting never reads.
FOR_EACH_ROW = ("labels_", "_sample_weight", "oob_prediction_", "oob_decision_function_")


def contents(value: Any, name: str = "", seen: set[int] | None = None) -> Iterator[tuple[str, Any]]:
    """Everything inside a fitted object, each with the name of the attribute that holds it."""
    yield name, value
    seen = set() if seen is None else seen
    if isinstance(value, str | int | float) or id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, dict):
        inner = [(name, each) for each in (*value, *value.values())]
    elif isinstance(value, list | tuple | set):
        inner = [(name, each) for each in value]
    elif isinstance(value, np.ndarray):
        inner = [(name, each) for each in value.flat] if value.dtype.kind in "OU" else []
    elif isinstance(getattr(value, "__dict__", None), dict) and not _is_code(value):
        inner = [each for each in vars(value).items() if each[0] not in _needless(value)]
    else:
        return
    for attribute, each in inner:
        yield from contents(each, attribute, seen)


def _is_code(value: Any) -> bool:
    return type(value).__module__ == "builtins"


def _needless(value: Any) -> tuple[str, ...]:
    is_known = isinstance(value, Partition) or type(value).__module__.startswith("sklearn.")
    return FOR_EACH_ROW if is_known else ()


def named_parts(fitted: Any) -> list[tuple[str, Any]]:
    """Each step and each model, by the name that the user knows."""
    if isinstance(fitted, Segmenter):
        pipeline = fitted.steps_
        models = [(fitted.partition.model, [fitted.placement_, fitted.partition_])]
    else:
        pipeline, names = fitted, [name for name, _ in fitted[-1].estimators]
        models = list(zip(names, fitted[-1].estimators_, strict=True))
    return [*((f"step {s.position} ({s.op})", s) for s in pipeline.transformers), *models]


@dataclass
class PartWriter:
    """Writes the boosters of `fitted` into `folder`. `libraries` are those that read them."""

    fitted: Any
    folder: Path
    libraries: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        parts = named_parts(self.fitted)
        self.owners = {id(each): name for name, part in parts for _, each in contents(part)}

    def archive(self, whole: Any) -> bytes:
        """The rest of `whole`, which holds the fitted model, as skops saves it."""
        return bytes(skops_io.dumps(packed(self._without_parts(whole))))

    def _without_parts(self, value: Any) -> Any:
        kind = f"{type(value).__module__}.{type(value).__name__}"
        if kind == "lightgbm.basic.Booster":
            return LightGBMPart(self._text(value, value.model_to_string()))
        if isinstance(value, str) and value.startswith(LIGHTGBM_TEXT):
            return Part(self._text(value, value))
        if kind.startswith("catboost.core.CatBoost") and value.is_fitted():
            value.save_model(str(path := self._path(value, "catboost", "cbm")))
            return CatBoostPart(path.name, type(value))
        rest = _rebuilt(value, self._without_parts)
        for name in _needless(value) if isinstance(value, BaseEstimator) else ():
            vars(rest).pop(name, None)
        return rest

    def _text(self, value: Any, trees: str) -> str:
        path = self._path(value, "lightgbm", "txt")
        path.write_text(trees, encoding="utf-8")
        return path.name

    def _path(self, value: Any, library: str, suffix: str) -> Path:
        self.libraries.add(library)
        stem = "_".join(re.findall(r"[A-Za-z0-9]+", self.owners.get(id(value), ""))) or library
        path, number = self.folder / f"{stem[:60]}.{suffix}", 1
        while path.exists():
            number += 1
            path = path.with_stem(f"{stem[:60]}_{number}")
        return path
