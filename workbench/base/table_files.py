"""Which files of a folder hold its table.

The exported training script carries these definitions.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from workbench.base.errors import WorkbenchError, listed

PACKED = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.I)
FILE_KINDS = {
    "Parquet": ("parquet", "parq", "pq"),
    "CSV": ("csv", "tsv"),
    "JSON": ("json", "jsonl", "ndjson"),
    "workbook": ("xlsx", "xlsm", "xlsb", "xls", "ods"),
    "other": ("dta", "sav", "zsav", "sas7bdat", "xpt", "arff", "orc", "avro", "feather", "arrow"),
}
# What comes with a table in an archive or a folder.
PAPERWORK = re.compile(
    r"read.?me|licen[cs]e|copying|citation|changelog|code.?book|dictionary|metadata|datapackage"
    r"|\.(md|rst|pdf|docx?|rtf|html?|xml|ya?ml|names|png|jpe?g|py|ipynb|r|do|sps|sas)$",
    re.I,
)
ABOUT_PARTS = re.compile(r"manifest|schema|config|\binfo\b|_info\b", re.I)


def file_kind(file: Path) -> str | None:
    """By its name, or else its first bytes: Athena and Hive give their parts no extension."""
    suffix = Path(PACKED.sub("", file.name)).suffix.lower().removeprefix(".")
    for kind, suffixes in FILE_KINDS.items():
        if suffix in suffixes:
            return kind
    if PACKED.search(file.name):
        return "packed"
    if file.is_file() and os.access(file, os.R_OK):
        with file.open("rb") as opened:
            return "Parquet" if opened.read(4) == b"PAR1" else None
    return None


def is_part(entry: Path) -> bool:
    """Whether it may hold rows. What cannot be looked into may."""
    if not os.access(entry, os.R_OK) or entry.is_dir():
        return not PAPERWORK.search(entry.name)
    kind = file_kind(entry)
    if kind in ("Parquet", "CSV"):
        return True
    return bool(kind) and not (PAPERWORK.search(entry.name) or ABOUT_PARTS.search(entry.name))


def entries_under(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files, also through links, and any folder that cannot be listed."""
    if not os.access(folder, os.R_OK | os.X_OK):
        yield folder
        return
    if is_project(folder) or (real := folder.resolve()) in above:
        return
    for entry in folder.iterdir():
        if is_hidden(entry.name):
            continue
        if entry.is_dir():
            yield from entries_under(entry, (*above, real))
        else:
            yield entry


def is_hidden(name: str) -> bool:
    """As Spark and Arrow have it, who write `_SUCCESS` and `_temporary/` beside a table."""
    return name == "lost+found" or (name.startswith((".", "_", "~$")) and "=" not in name)


def is_project(folder: Path) -> bool:
    return folder.suffix == ".workbench" or any(
        os.path.lexists(folder / name) for name in ("recipe.toml", "history.json")
    )


def current_parts(parts: list[Path]) -> list[Path]:
    """Each once, however many links lead to it, and less those that a lake table has deleted."""
    once: dict[Path, Path] = {}
    for part in parts:
        if part.is_dir() or not os.access(part, os.R_OK):
            cause = "permission is denied" if part.exists() else "it is a link to nothing"
            raise WorkbenchError(f"Cannot read {part}: {cause}. The table would lack its rows.")
        real = part.resolve()
        if real not in once or _distance(part) < _distance(once[real]):
            once[real] = part
    for folder in {above for part in once.values() for above in part.absolute().parents}:
        if (folder / ".hoodie").is_dir() or any(folder.glob("metadata/*.metadata.json")):
            name = "a Hudi" if (folder / ".hoodie").is_dir() else "an Iceberg"
            raise WorkbenchError(
                f"{folder} is {name} table, which Workbench cannot read: its files also hold "
                "deleted rows. Export its current rows as Parquet."
            )
        if (folder / "_delta_log").is_dir():
            live = _delta_files(folder)
            once = {
                real: part
                for real, part in once.items()
                if real in live or not part.absolute().is_relative_to(folder)
            }
    return list(once.values())


def _distance(part: Path) -> tuple[int, int]:
    """Of two ways to a file, the better names more partitions, or else has fewer links."""
    return -str(part).count("="), sum(step.is_symlink() for step in (part, *part.parents))


def _delta_files(folder: Path) -> set[Path]:
    try:
        import deltalake
    except ImportError:
        raise WorkbenchError(
            f"{folder} is a Delta table, which needs the package `deltalake`. In Workbench that is "
            "the `delta` extra: run `uv sync --extra delta`."
        ) from None
    try:
        table = deltalake.DeltaTable(folder)
        # It refuses deletion vectors and column mapping, with which a file is not what it seems.
        names = table.to_pyarrow_dataset().files
    except deltalake.exceptions.DeltaError as error:
        raise WorkbenchError(f"Cannot read the Delta table {folder}: {error}") from None
    for name in names:
        if not (folder / name).is_file():
            raise WorkbenchError(f"The Delta table {folder} lacks its file {name}.")
        if unnamed := [key for key in table.metadata().partition_columns if f"{key}=" not in name]:
            raise WorkbenchError(
                f"The folders of the Delta table {folder} are not named by {listed(unnamed)}. "
                "Export its current rows as Parquet."
            )
    return {(folder / name).resolve() for name in names}
