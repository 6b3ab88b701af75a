"""The actions that work at every stage."""

from typing import TYPE_CHECKING

from screens.actions import action
from screens.dialogs.choose import Choose, Option
from workbench.base.errors import WorkbenchError

if TYPE_CHECKING:
    from screens.workspace import Workspace


class Navigation:
    def __init__(self, workspace: "Workspace") -> None:
        self.workspace = workspace
        self.store = workspace.store
        self.say = workspace.shell.say

    def _step(self, stages: int) -> None:
        names = list(self.workspace.stages)
        position = names.index(self.workspace.stage.name) + stages
        if not 0 <= position < len(names):
            raise WorkbenchError(f"This is the {'last' if stages > 0 else 'first'} stage.")
        self.workspace.go(names[position])

    def _turn(self, views: int) -> None:
        listed = self.workspace.listed
        position = listed.index(self.workspace.entry) + views
        self.workspace.go_to(listed[position % len(listed)].views[0])

    @property
    def has_faces(self) -> bool:
        return len(self.workspace.entry.views) > 1

    @action("v", "next face of this view", footer="more", when="has_faces")
    def next_face(self) -> None:
        faces = self.workspace.entry.views
        position = faces.index(type(self.workspace.view)) + 1
        self.workspace.go_to(faces[position % len(faces)])

    @action(".", "list this stage's other views")
    def more_views(self) -> None:
        options = []
        for view in self.workspace.unlisted:
            purpose = " ".join(view.HELP.split()).partition(". ")[0].rstrip(".")
            options.append(Option(view, view.TITLE, ", ".join(view.COVERS), f"{purpose}."))
        if not options:
            raise WorkbenchError("Every view of this stage is in the list.")
        self.workspace.shell.open(Choose("More views", options, self.workspace.go_to))

    @action("n", "next stage", footer="next")
    def next_stage(self) -> None:
        self._step(1)

    @action("p", "previous stage")
    def previous_stage(self) -> None:
        self._step(-1)

    @action("1 2 3 4 5 6", "go to a stage")
    def numbered_stage(self) -> None:
        shell, names = self.workspace.shell, list(self.workspace.stages)
        keys = next(
            (b.action.keys for b in shell.actions() if b.action.name == "numbered_stage"), ()
        )
        keys = keys if set(keys) - set("123456") else tuple("123456")
        position = keys.index(shell.last_key) if shell.last_key in keys else 0
        if position >= len(names):
            evaluate = names.index("evaluate") + 1
            raise WorkbenchError(f"There are {len(names)} stages here. Evaluate is {evaluate}.")
        self.workspace.go(names[position])

    @action("tab ]", "next view of this stage")
    def next_view(self) -> None:
        self._turn(1)

    @action("shift+tab [", "previous view of this stage")
    def previous_view(self) -> None:
        self._turn(-1)

    @action("u", "undo", footer="undo")
    def undo(self) -> None:
        self.say(f"Undone: {self.store.undo()}. U redoes it.")

    @action("U", "redo")
    def redo(self) -> None:
        self.say(f"Redone: {self.store.redo()}.")

    @action("z", "hide or show the list of views")
    def zoom(self) -> None:
        self.workspace.zoomed = not self.workspace.zoomed

    @action("ctrl+c", "cancel the running job")
    def cancel(self) -> None:
        if self.workspace.rereading and not self.store.is_read_as_told:
            self.workspace.cancel_rereading()
            return
        asked = [job for job in self.store.jobs.values() if not job.request.automatic]
        jobs = [self.workspace.awaited] if self.workspace.awaited else asked[-1:]
        if not jobs:
            raise WorkbenchError("Nothing is running. Press q to quit.")
        self.store.cancel(jobs[0])
        self.say(f"Stopped: {jobs[0].request.title}. What had finished is kept.")

    @action("R", "try a failed or cancelled job again")
    def retry(self) -> None:
        if not self.store.forget_errors():
            raise WorkbenchError("No job has failed.")
