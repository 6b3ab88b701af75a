"""Version 0.2 knew a streamed table by a digest of some blocks, which its runs and cards hold."""

import hashlib
from contextlib import suppress

import numpy as np

from workbench.base.address import root_of
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.sources.containers import BLOCK, explained
from workbench.sources.scan import Scan

SPOT_BLOCKS = 256


def spot_digest(scan: Scan) -> str:
    """Of each file's name, size and evenly spaced blocks."""
    found, root = hashlib.sha256(), root_of(scan.path)
    blocks = max(SPOT_BLOCKS // len(scan.files), 2)
    for each in scan.files:
        with explained(each), each.open("rb") as file:
            size = each.stat().st_size
            found.update(f"{each.relative_to(root)} {size}".encode(errors="replace"))
            for start in np.linspace(0, max(size - BLOCK, 0), blocks, dtype=int):
                file.seek(start)
                found.update(file.read(BLOCK))
    return found.hexdigest()


def is_digest_of(digest: str, scan: Scan) -> bool:
    return digest == spot_digest(scan) or digest == scan.fingerprint()


def as_recorded(fingerprint: str, scan: Scan, project: Project) -> str:
    """Runs that know their table by a spot digest keep it, for the bytes that it is first seen
    with. So they stay fresh until the table changes.
    """
    spot = spot_digest(scan)
    record = project.working_folder / "data" / "samples" / f"{spot}.sha256"
    if record.is_file():
        return spot if record.read_text(encoding="utf-8") == fingerprint else fingerprint
    if not any(spot.encode() in run.read_bytes() for run in project.folder.glob("runs/*/*.json")):
        return fingerprint
    with suppress(WorkbenchError):
        project.write_text(record, fingerprint)
    return spot
