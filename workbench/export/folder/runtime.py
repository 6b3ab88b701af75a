"""The folder's package of code: as much of Workbench as its `predict.py` and its model reach."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from workbench.base.recipe import digest
from workbench.deploy.predictor import Predictor
from workbench.export.folder.excerpts import OURS, Excerpts, Import, is_ours
from workbench.export.script.layout import reads_delta

STANDALONE = "workbench.export.folder.standalone"
STAND_INS = f"{STANDALONE}.stand_ins"
WITHOUT_PYDANTIC = {
    "workbench.base.values.Result": Import("types", "SimpleNamespace", "Result"),
    "workbench.base.values.Setting": Import("types", "SimpleNamespace", "Setting"),
    "workbench.base.read_options.Field": Import(STAND_INS, "default_of", "Field"),
}
STATISTICS_FILES = {".dta", ".sav", ".zsav", ".por", ".xpt", ".sas7bdat"}
# Steps import these when they first ask a booster, so only the fitted parts tell if one will.
BOOSTERS = {"lightgbm", "catboost"}
IMPORTED = re.compile(rf"(?<=from ){OURS}[\w.]*(?= import )")


@dataclass(frozen=True)
class Runtime:
    """Its `package` is named after its code, so that several folders can share a process."""

    sources: dict[str, str]
    libraries: set[str]

    @classmethod
    def of(cls, code: str, types: Iterable[str], predictor: Predictor) -> "Runtime":
        """For `code`, and a model that holds these `types`."""
        excerpts = Excerpts(WITHOUT_PYDANTIC | _without_readers(predictor))
        excerpts.add([Import(*name.rsplit(".", 1)) for name in types if is_ours(name)], code)
        return cls(excerpts.sources(), excerpts.libraries - BOOSTERS)

    @property
    def package(self) -> str:
        return f"runtime_{digest(self.sources)[:6]}"

    def moved(self, name: str) -> str:
        """The name in the folder of a module or a type."""
        if not is_ours(name):
            return name
        return self.package + name.removeprefix(STANDALONE).removeprefix(OURS)

    def with_moved_imports(self, code: str) -> str:
        return IMPORTED.sub(lambda found: self.moved(found[0]), code)

    def files(self) -> dict[str, str]:
        return {
            self.moved(module).replace(".", "/") + ".py": self.with_moved_imports(source)
            for module, source in self.sources.items()
        }


def _without_readers(predictor: Predictor) -> dict[str, Import]:
    """A reader with libraries of its own stays only if a file in training needed it."""
    data, links = predictor.recipe.data, predictor.card.related
    suffixes = {end.lower() for rows in data.tables.values() for end in Path(rows.path).suffixes}
    needed = {
        "sheets.sheet_cells": data.sheet or any(link.layout.get("sheet") for link in links),
        "labelled.labelled_cells": suffixes & STATISTICS_FILES,
        "weka.arff_cells": ".arff" in suffixes,
    }
    stand_ins = {
        f"workbench.sources.{name}": Import(STAND_INS, "refuse_file", name.partition(".")[2])
        for name in needed
        if not needed[name]
    }
    if not reads_delta(data):
        refusal = Import(STAND_INS, "refuse_delta", "_delta_files")
        stand_ins["workbench.base.table_files._delta_files"] = refusal
    return stand_ins
