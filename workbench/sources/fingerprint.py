"""What a streamed table is known by: all of its bytes, which are read once for each change."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from workbench.base.address import root_of
from workbench.base.errors import WorkbenchError
from workbench.base.files import write_text
from workbench.base.project import Project
from workbench.base.recent import state_folder
from workbench.sources.containers import BLOCK, explained, file_digest

SPOT_BLOCKS = 256
CLOCK_TICK = 2  # seconds; on the coarsest file systems, two changes so close have one time


def known_digest(path: Path, files: list[Path]) -> str:
    """The digest of these files if they have not been touched since it was taken; else ""."""
    with suppress(OSError):
        return _record_of(path, files).read_text(encoding="utf-8")
    return ""


def whole_digest(path: Path, files: list[Path]) -> str:
    if known := known_digest(path, files):
        return known
    record = _record_of(path, files)  # before the reading, during which a file may change
    with explained(path):
        age = time.time() - max(file.stat().st_ctime for file in files)
        digest = file_digest(path)
    if age > CLOCK_TICK:
        with suppress(WorkbenchError):  # a read-only home costs only time
            write_text(record, digest, durable=False)
    return digest


def _record_of(path: Path, files: list[Path]) -> Path:
    """Named as git tells an untouched file. Not even `touch` can set back the time of a change."""
    stamp = hashlib.sha256(bytes(path.resolve()))
    with explained(path):
        for file in files:
            stat = file.stat()
            facts = (file, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            stamp.update(repr(facts).encode())
    return state_folder() / "digests" / stamp.hexdigest()


def spot_digest(path: Path, files: list[Path]) -> str:
    """Of each file's name, size and evenly spaced blocks, as version 0.2 recorded it."""
    found, root = hashlib.sha256(), root_of(path)
    blocks = max(SPOT_BLOCKS // len(files), 2)
    for each in files:
        with explained(each), each.open("rb") as file:
            size = each.stat().st_size
            found.update(f"{each.relative_to(root)} {size}".encode(errors="replace"))
            for start in np.linspace(0, max(size - BLOCK, 0), blocks, dtype=int):
                file.seek(start)
                found.update(file.read(BLOCK))
    return found.hexdigest()


def as_recorded(project: Project, whole: str, spot: str) -> str:
    """Runs that know their table by a spot digest keep it, for the bytes that it is first seen
    with. So they stay fresh until the table changes.
    """
    record = project.working_folder / "data" / "samples" / f"{spot}.sha256"
    if record.is_file():
        return spot if record.read_text(encoding="utf-8") == whole else whole
    if not any(spot.encode() in run.read_bytes() for run in project.folder.glob("runs/*/*.json")):
        return whole
    with suppress(WorkbenchError):
        project.write_text(record, whole)
    return spot
