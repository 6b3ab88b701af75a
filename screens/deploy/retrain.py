"""A new model from a newer file, the choice between it and the saved one, and the way back."""

from collections.abc import Callable, Iterator
from pathlib import Path

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import SavedModelView, card_in_use, show_estimates
from screens.dialogs.choose import Choose, Option
from screens.dialogs.files import PickFile
from screens.style import ERROR, GOOD, QUIET, WARNING, line, press, styled
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.project import Project
from workbench.base.recipe import Recipe
from workbench.base.text import count
from workbench.deploy import versions
from workbench.deploy.card import Card, load_card
from workbench.deploy.monitor.drift import DRIFT
from workbench.deploy.retraining.retrain import RETRAIN
from workbench.deploy.versions import Retrained
from workbench.store import Store
from workbench.tasks.analyses import SERVE

COLOURS = {"better": GOOD, "worse": ERROR, "unclear": WARNING}


class RetrainView(SavedModelView):
    TITLE = "Retrain"
    COVERS = ("replace the model, bring back the previous one, roll back",)
    HELP = """Races the saved model's recipe again, on its old rows and those of a newer file. The
    file may hold the old rows too; they count once.

    Some of the new rows, with a time column the latest, are kept from the new model, and both are
    scored on them. "Better by" is paired row by row, so it is more certain than either score. Then
    the new model learns those rows too, and waits.

    Nothing changes until you replace the saved model. The project then goes on with the new table,
    which it keeps. Bringing back the previous model brings back its table too."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        card = card_in_use(store)
        return bool(
            card
            and (
                versions.find_candidate(store.project, card)
                or versions.find_previous(store.project, card)
            )
        )

    def build(self) -> list[Widget]:
        self.state = Prose()
        self.rows = Rows(cursor=False, classes="fit ruled")
        self.more = Prose(classes="ruled page")
        self.candidate: Retrained | None = None
        self.previous: Card | None = None
        self.file_only = False
        return [self.state, self.rows, self.more]

    def show(self) -> None:
        card, job, project = self.card, self.job(RETRAIN), self.store.project
        found = self.candidate = None if job else versions.find_candidate(project, card)
        self.previous = None if job else versions.find_previous(project, card)
        self.heading = f"Retrain: {Path(found.file).name}" if found else "Retrain"
        self.aside = "the file alone" if self.file_only else "old rows and new"
        self.rows.display = bool(found and found.comparison.rows)
        if job:
            self.state.show(f"Retraining on {Path(job.request.arguments['file']).name}…")
        elif found:
            comparison = found.comparison
            stale = line(("Stale.", WARNING), " Another model has been saved since.")
            said = styled(comparison.summary, COLOURS[comparison.verdict])
            self.state.show(stale if found.rival != card.record else None, said)
            show_estimates(self.rows, comparison.metric, comparison.figures)
        else:
            self.state.show(press("Enter", "to train again on a newer file."))
        self.more.show(*self._models(card))

    def _models(self, card: Card) -> Iterator[str | Text]:
        if found := self.candidate:
            for finding in found.findings:
                yield line(
                    ("! ", ERROR if finding.severity == "error" else WARNING), finding.message
                )
            yield press("a", "to replace the saved model, or x to discard this.")
            new = count(found.new_rows, "new row")
            yield line(("New: ", QUIET), f"{found.model.summary}, with {new}.")
        yield line(("Saved: ", QUIET), f"{card.summary}.")
        if self.previous:
            yield line(("Previous: ", QUIET), f"{self.previous.summary}.")
            yield press("b", "to bring it back.")
        yield from (styled(note, QUIET) for note in (found.notes if found else ()))

    def _require_idle(self) -> None:
        self.store.project.require_writable()
        for job in self.store.jobs.values():
            if not job.request.automatic and job.request.function != SERVE.function:
                raise WorkbenchError(f"“{job.request.title}” is still at work. ctrl+c stops it.")

    def train(self, file: Path) -> None:
        self._require_idle()
        self.store.start(RETRAIN, file=str(file), file_only=self.file_only)

    @action("enter", "retrain on a newer file", footer="retrain", when="has_model")
    def pick(self) -> None:
        self._require_idle()
        compared = self.latest(DRIFT)
        suggested = Path(compared.file) if compared else self.default_file
        self.shell.open(PickFile("A newer file to train on", self.train, suggested))

    def _switch(self, change: Callable[[Project, Recipe], Recipe]) -> None:
        self._require_idle()
        recipe = change(self.store.project, self.store.recipe)
        card = load_card(self.store.project)
        self.store.follow(recipe)
        serving = " Restart the server to serve it." if self.job(SERVE) else ""
        self.shell.say(
            f"The saved model is now {card.model} of run {card.run}. b swaps back.{serving}"
        )

    @action("a", "replace the saved model by the new one", footer="replace", when="candidate")
    def accept(self) -> None:
        self._switch(versions.replace_saved)

    @action("b", "bring back the previous model", footer="bring back", when="previous")
    def bring_back(self) -> None:
        self._switch(versions.restore_previous)

    @action("x", "discard the new model", footer="discard", when="candidate")
    def discard(self) -> None:
        def answer(sure: bool) -> None:
            if sure:
                versions.discard_candidate(self.store.project)

        options = [Option(False, "Keep it waiting"), Option(True, "Delete it")]
        self.shell.open(Choose("Discard the new model?", options, answer))

    @action("o", "train with the old rows, or without", footer="old rows", when="has_model")
    def toggle_old_rows(self) -> None:
        self.file_only = not self.file_only
        rows = "the file alone" if self.file_only else "the old rows and the file's"
        self.shell.say(f"The next model learns from {rows}.")
