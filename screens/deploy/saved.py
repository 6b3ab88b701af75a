"""What the deploy views share: the saved model, and the last thing that was done with it."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from rich.text import Text

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose, Option
from screens.style import WARNING, line
from screens.view import View
from screens.widgets.cells import Column
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.jobs.job import Job
from workbench.base.metrics import METRICS
from workbench.base.project import Project
from workbench.base.text import score
from workbench.base.uncertainty import Estimate
from workbench.deploy.card import Card, SavedModel, find_card
from workbench.problem.analysis import Analysis, R
from workbench.store import EVERYTHING, Store
from workbench.tasks.analyses import SHIP
from workbench.tasks.task import Task


@lru_cache(1)
def _saved(task: Task, project: Project, written: tuple[int, ...]) -> SavedModel | None:
    return task.saved(project) or find_card(project)


def saved_model(store: Store) -> SavedModel | None:
    """The task's own, or else a model of rows from before the task was changed."""
    manifests = store.project.folder.glob("*/manifest.json")
    return _saved(store.task, store.project, tuple(each.stat().st_mtime_ns for each in manifests))


def has_saved(store: Store) -> bool:
    try:
        return saved_model(store) is not None
    except WorkbenchError:  # it is damaged, which the views say
        return True


def saved_card(store: Store) -> Card | None:
    return saved if isinstance(saved := saved_model(store), Card) else None


def is_chosen_saved(store: Store) -> bool:
    try:
        saved, run = saved_model(store), store.run
        return bool(saved and run and saved.is_of(run, run.chosen(store.recipe)))
    except WorkbenchError:
        return False


def card_in_use(store: Store) -> Card | None:
    """The card, if the saved model is the one that is chosen now."""
    return saved_card(store) if is_chosen_saved(store) else None


def is_deployed(store: Store) -> bool:
    return bool(store.run and store.is_fresh(store.run) and is_chosen_saved(store))


@lru_cache(4)
def _result(project: Project, key: str, kind: Any, written: int) -> Any:
    return project.load_result(key, kind)


def show_estimates(rows: Rows, metric: str, figures: Mapping[str, Estimate]) -> None:
    columns: list[Column | str] = ["", Column(METRICS[metric].label, True, score), "95% interval"]
    rows.show(columns, [[name, each.value, each.span] for name, each in figures.items()])


def near(path: str | Path) -> str:
    """A path as short as it can be from the working folder."""
    path = Path(path)
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


class DeployView(View):
    WATCHES = EVERYTHING

    def job(self, analysis: Analysis[..., R]) -> Job | None:
        """A running job of this analysis, whatever its arguments."""
        running = self.store.jobs.values()
        return next((job for job in running if job.request.function == analysis.function), None)

    def latest(self, analysis: Analysis[..., R]) -> R | None:
        """Its last result, whatever its arguments."""
        project = self.store.project
        if (key := project.newest_key(analysis.name)) is None:
            return None
        written = project.result_path(key).stat().st_mtime_ns
        result: R | None = _result(project, key, analysis.result, written)
        return result

    def save_model(self, again: bool = False) -> None:
        if self.job(SHIP):
            raise WorkbenchError("The model is being saved. ctrl+c stops that.")
        run = self.run
        self.store.project.require_writable()
        self.store.start(SHIP, run=run.id, model=run.chosen(self.store.recipe), again=again)

    @property
    def default_file(self) -> Path:
        return Path(self.store.recipe.data.test or self.store.recipe.data.path)


class SavedModelView(DeployView):
    """A view that needs a saved model, and offers to save one."""

    reasons = 0  # columns to name for each row, in views that predict

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return has_saved(store)

    def ask_reasons(self) -> None:
        def accept(count: int) -> None:
            self.reasons = count

        options = [Option(0, "none"), *(Option(k, str(k)) for k in (1, 2, 3, 4, 5, 10))]
        note = "The columns that contributed most to each row's prediction."
        self.shell.open(Choose("Reasons for each row", options, accept, self.reasons, note))

    @property
    def unsaved(self) -> bool:
        return not has_saved(self.store)

    @property
    def has_model(self) -> bool:
        return not self.unsaved

    @property
    def saved(self) -> SavedModel:
        if self.job(SHIP):
            raise Waiting("Saving the model…\nKeys still work; ctrl+c cancels.")
        if saved := saved_model(self.store):
            return saved
        chosen = self.run.chosen(self.store.recipe)
        raise Waiting(f"No model is saved yet.\nPress Enter to refit {chosen} and save it.")

    @property
    def card(self) -> Card:
        saved = self.saved
        assert isinstance(saved, Card), "only a task of rows lists this view"
        return saved

    def caution(self, stamp: str | None = None) -> Text | None:
        """A line if the saved model is not the chosen one, or not the one behind a result."""
        saved = self.saved
        if stamp not in (None, saved.stamp):
            return line(("Stale.", WARNING), " Another model has been saved since.")
        if is_chosen_saved(self.store):
            return None
        return line(("Not the chosen model.", WARNING), f" The saved one is {saved.summary}.")

    @action("enter", "refit the model and save it", footer="save model", when="unsaved")
    def save(self) -> None:
        self.save_model()
