"""The fitted model from its files. None is a pickle, and only the listed types are built."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import skops.io

from workbench.saved.packing import _rebuilt, unpacked


def load_fitted(path: Path, trusted: Sequence[str]) -> Any:
    def with_parts(value: Any) -> Any:
        if isinstance(value, Part):
            return value.opened(path.with_name(value.file))
        return _rebuilt(value, with_parts)

    return with_parts(unpacked(skops.io.load(path, trusted=list(trusted))))


@dataclass
class Part:
    """Stands in the skops file for what has a file of its own, in its library's format."""

    file: str

    def opened(self, path: Path) -> Any:
        return path.read_text(encoding="utf-8")


class LightGBMPart(Part):
    def opened(self, path: Path) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=super().opened(path))


@dataclass
class CatBoostPart(Part):
    kind: type

    def opened(self, path: Path) -> Any:
        return self.kind().load_model(str(path))
