"""What a streamed table is known by: all of its bytes, which are read once for each change."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from workbench.base.errors import WorkbenchError
from workbench.base.files import write_text
from workbench.base.recent import state_folder
from workbench.sources.containers import explained, file_digest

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
