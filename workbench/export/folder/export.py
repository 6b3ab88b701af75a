"""Writing the folder: the fitted parts, the code that runs them, and what an engineer needs."""

import json
import platform
import sys
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from workbench.base import text
from workbench.base.file_kinds import CSV_FILE
from workbench.deploy.card import DECISIONS, load_card
from workbench.deploy.destination import Destination
from workbench.deploy.input_file import file_batches
from workbench.deploy.newer_log import frame_to_predict
from workbench.deploy.predict import Writing
from workbench.deploy.predictor import Predictor
from workbench.deploy.reference import training_rows
from workbench.estimators.codegen import Script
from workbench.estimators.steps.population import history_steps
from workbench.export.exported import Exported
from workbench.export.folder.columns import example_rows, row_schema, saved_inputs
from workbench.export.folder.excerpts import is_ours
from workbench.export.folder.log import example_log
from workbench.export.folder.mlflow_model import mlflow_files
from workbench.export.folder.parity_check import folder_answers, largest_difference
from workbench.export.folder.parts import PartWriter
from workbench.export.folder.place import check_folder, replacing_folder
from workbench.export.folder.related import example_events, file_stems, write_queries
from workbench.export.folder.requirements import packages_of, require_installable, requirements_text
from workbench.export.folder.retained_data import kept_of_rows
from workbench.export.folder.runtime import Runtime
from workbench.export.script.tidy import tidy_folder
from workbench.problem.analysis import analysis
from workbench.problem.context import Context
from workbench.saved import skops_io
from workbench.saved.files import _copy_renamed
from workbench.sources.batches import apply_formats, formats_for
from workbench.sources.origins import pointed_at
from workbench.sources.related import RelatedTables
from workbench.sources.saved_shaping import IS_SHAPED

TRIED_ROWS = 1000
ALWAYS_NEEDED = {"numpy", "pandas", "scipy", "sklearn"}  # skops does not list their types

TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters.update(literal=Script()._literal, visible=text.safe, score=text.score)


class ExportedFolder(Exported):
    """`kept` says what the model holds of its training rows. It is `written` only if it may."""

    kept: list[str]
    written: bool


@analysis("model-folder", "Writing the model folder", DECISIONS)
def FOLDER(context: Context, *, out: str, with_rows: bool = False) -> ExportedFolder:
    return export_folder(context, out, with_rows)


def export_folder(
    context: Context, out: str, with_rows: bool, warn: Callable[[str], object] = lambda line: None
) -> ExportedFolder:
    """A model that keeps training rows is written only `with_rows`, after a call to `warn`."""
    path, project = Path(out), context.home
    check_folder(path, project)
    load_card(context.home).require_no_weights("A model folder")
    context.progress(0, "Loading the model")
    export = FolderExport(context, Predictor.open(project, context.recipe))
    result = {"stamp": export.predictor.card.stamp, "out": out, "kept": export.kept}
    if export.kept:
        if not with_rows:
            summary = "The folder was not written, since it would hold training data."
            return ExportedFolder(**result, summary=summary, written=False)
        warn(" ".join(["The folder will hold training data.", *export.kept]))
    with replacing_folder(path, project) as folder:
        checked = export.write(folder, path)
        size = sum(each.stat().st_size for each in folder.rglob("*") if each.is_file())
    summary = f"Wrote the model to {out} ({text.byte_size(size)}). {checked}"
    return ExportedFolder(**result, summary=summary, written=True)


class FolderExport:
    def __init__(self, context: Context, predictor: Predictor) -> None:
        self.context, self.predictor = context, predictor
        self.rows = training_rows(context.home, predictor.card)
        self.history = history_steps(predictor.recipe.steps, predictor.card.context)

    @cached_property
    def kept(self) -> list[str]:
        return kept_of_rows(self.predictor.estimator, self.predictor.card, self.rows)

    def write(self, folder: Path, out: Path) -> str:
        """It will be moved to `out`. Returns a sentence on how it was checked."""
        self.context.progress(0.3, "Writing the fitted parts")
        package = self._write_model(folder)
        _write_json(folder / "model" / "inputs.json", saved_inputs(self.predictor))
        if self.predictor.card.related:
            related = write_queries(self.predictor, folder / "model", out)
            _write_json(folder / "model" / "related.json", related)
        if shaping := self.predictor.card.shaping:
            _write_json(folder / "model" / "queries.json", asdict(shaping))
        if log := self.predictor.card.log:
            _write_json(folder / "model" / "log.json", asdict(log))
        _write_json(folder / "schema.json", row_schema(self.predictor))
        examples = self._write_examples(folder / "examples")
        tidy_folder(folder)
        self.context.progress(0.7, "Trying the folder")
        tables = [examples, *self._tried_rows()]
        rows = text.count(sum(map(len, tables)), "row")
        if log:
            tables, rows = [examples], f"a generated log of {len(examples)} events"
        answers = folder_answers(folder, package, self.predictor, tables)
        difference = largest_difference(self.predictor, tables, answers)
        _write_files(folder, mlflow_files(self.predictor, answers[0], platform.python_version()))
        if difference:
            return f"On {rows} it is within {difference:.0e} of `predict`."
        return f"On {rows} it gives exactly what `predict` does."

    def _tried_rows(self) -> list[pd.DataFrame]:
        """Of a shaped table, also the file's own first rows, if that is still there."""
        rows, card = self.rows.head(TRIED_ROWS).reset_index(drop=True), self.predictor.card
        if not card.shaping:
            return [rows]
        tables, path = [rows.assign(**{IS_SHAPED: True})], Path(self.predictor.recipe.data.path)
        if not card.log and card.was_trained_on(path):
            tables.append(next(file_batches(self.predictor, path, {})).head(TRIED_ROWS))
        return tables

    def _write_model(self, folder: Path) -> str:
        """The fitted parts, their code and their requirements. Returns the package's name."""
        fitted, parts = self.predictor.estimator, folder / "model"
        parts.mkdir()
        writer = PartWriter(fitted, parts)
        archive = writer.archive((fitted, self.history) if self.history else fitted)
        types = skops_io.get_untrusted_types(data=archive)
        foreign = [kind for kind in types if not is_ours(kind)]
        for kind in foreign:
            require_installable(kind)
        code = self._filled("predict.py")
        runtime = Runtime.of(code, types, self.predictor)
        moved = {kind: runtime.moved(kind) for kind in types}
        _copy_renamed(BytesIO(archive), parts / "pipeline.skops", moved, ZIP_DEFLATED)
        modules = ALWAYS_NEEDED | runtime.libraries | writer.libraries
        packages = packages_of(modules | {kind.partition(".")[0] for kind in foreign})
        about = {"package": runtime.package, "packages": packages, "trusted": moved.values()}
        files = runtime.files() | {
            "predict.py": runtime.with_moved_imports(code),
            "requirements.txt": requirements_text(packages),
            f"{runtime.package}/__init__.py": self._filled("package.py", **about),
            **{n: self._filled(n, **about) for n in ("check.py", "Dockerfile", "README.md")},
        }
        _write_files(folder, files)
        return runtime.package

    def _write_examples(self, folder: Path) -> pd.DataFrame:
        """The expected answers are Workbench's own, and not the folder's."""
        folder.mkdir()
        predictor, card = self.predictor, self.predictor.card
        rows = example_log(card.log) if card.log else example_rows(card)
        if card.shaping:
            rows[IS_SHAPED] = "true"
        rows.to_csv(folder / "rows.csv", index=False)
        cells = frame_to_predict(predictor, rows, [])
        typed = apply_formats(cells, formats_for(card.formats, cells.columns))[0]
        files = {name: folder / f"{stem}.parquet" for name, stem in file_stems(predictor).items()}
        for link in card.related:
            example_events(link, typed).to_parquet(files[link.name])
        tables = pointed_at(predictor.recipe, files).data.related
        predictor = replace(predictor, related=RelatedTables(card.related, tables))
        expected = Destination(folder / "expected.csv", CSV_FILE, None, None)
        Writing(predictor, folder / "rows.csv").save(expected)
        return rows

    def _filled(self, name: str, **more: Any) -> str:
        return TEMPLATES.get_template(f"{name}.jinja").render(
            predictor=self.predictor,
            card=self.predictor.card,
            history=bool(self.history),
            related=file_stems(self.predictor),
            kept=self.kept,
            python=f"{sys.version_info.major}.{sys.version_info.minor}",
            **more,
        )


def _write_files(folder: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")


def _write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
