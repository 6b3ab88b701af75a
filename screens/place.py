"""Where the user was in a project, so that reopening it goes back there."""

import contextlib

from pydantic import BaseModel

from workbench.base.errors import WorkbenchError
from workbench.base.findings import Stage
from workbench.base.project import Project

FILE = "place.json"


class Place(BaseModel):
    """`views` has the last view of each stage that was visited."""

    stage: Stage = "goal"
    views: dict[str, str] = {}
    suggested: str | None = None  # the target, while it is only Workbench's guess

    @classmethod
    def load(cls, project: Project) -> "Place":
        try:
            return cls.model_validate_json((project.folder / FILE).read_bytes())
        except (OSError, ValueError):
            return cls()

    def save(self, project: Project) -> None:
        with contextlib.suppress(WorkbenchError):  # a full disk must not stop the user moving about
            project.write_text(project.folder / FILE, self.model_dump_json(), durable=False)
