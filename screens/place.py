"""Where the user was in a project, so that reopening it goes back there."""

import contextlib
from pathlib import Path

from pydantic import BaseModel

from workbench.base.errors import WorkbenchError
from workbench.base.files import write_text
from workbench.base.findings import Stage

FILE = "place.json"


class Place(BaseModel):
    """`views` has the last view of each stage that was visited."""

    stage: Stage = "goal"
    views: dict[str, str] = {}

    @classmethod
    def load(cls, folder: Path) -> "Place":
        try:
            return cls.model_validate_json((folder / FILE).read_bytes())
        except (OSError, ValueError):
            return cls()

    def save(self, folder: Path) -> None:
        with contextlib.suppress(WorkbenchError):  # a full disk must not stop the user moving about
            write_text(folder / FILE, self.model_dump_json(), durable=False)
