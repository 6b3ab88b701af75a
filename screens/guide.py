"""The panel that leads through a lesson. Every other key works as it always does."""

from pathlib import Path

from textual.widget import Widget

from screens.actions import action
from screens.stages import is_raced
from screens.style import ACCENT, ERROR, QUIET, STRONG, line, styled
from screens.view import Overlay
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.recent import state_folder
from workbench.base.values import Result
from workbench.lessons.catalog import listing_for, load_lesson
from workbench.lessons.lesson import Lesson, Page, set_up
from workbench.tasks.catalog import RACE

KEYS = "n goes on and p goes back. Every other key works as usual."


def prepare(name: str, data: Path | None) -> Path:
    """The folder of a new project for the lesson."""
    folder = state_folder() / "lessons" / listing_for(name).name
    set_up(load_lesson(name), folder, data)
    return folder


class Guide(Overlay):
    """`arrived` is false from turning a page until its recipe and its view are in place."""

    DEFAULT_CSS = """
    Guide { border-top: solid ansi_cyan; border-title-color: ansi_default; padding: 0 1; }
    """

    def build(self) -> list[Widget]:
        self.teaching = True
        self.position, self.arrived = 0, False
        self.figures: Result | None = None
        self.words = Prose()
        return [self.words]

    @property
    def lesson(self) -> Lesson:
        return load_lesson(self.workspace.lesson or "")

    @property
    def page(self) -> Page:
        return self.lesson.pages[self.position]

    @property
    def resizing(self) -> bool:
        return self.teaching and self.page.resizes

    def show(self) -> None:
        if not self.teaching or not self.is_mounted:
            return
        trouble = self._fetch_figures()
        done = self.arrived and self.page.task and self.page.task(self.store.recipe)
        if done and not self.shell.dialogs:
            self._turn(1)
        if not self.arrived:
            self._arrive()
        title = listing_for(self.workspace.lesson or "").title
        heading = line((title, STRONG), (f" {self.position + 1}/{len(self.lesson.pages)}", QUIET))
        if self.figures is None and not trouble:
            heading.append_text(line(("  computing the figures…", QUIET)))
        self.border_title = heading
        failure = (
            line(("✗ ", ERROR), trouble, " ", ("R", ACCENT), " tries again.") if trouble else None
        )
        keys = styled(KEYS, QUIET) if self.position == 0 else None
        self.words.show(failure or self.page.words(self.figures), keys)

    def _fetch_figures(self) -> str | None:
        """They are kept once known, since they do not follow the user's edits."""
        if self.figures is not None or not self.store.table_is_current:
            return None
        slot = self.store.slot(self.lesson.figures)
        self.figures = slot.value
        if not (slot.value or slot.job or slot.error):
            self.store.start_automatic(self.lesson.figures)
        return slot.error

    def _arrive(self) -> None:
        page, store = self.page, self.store
        recipe = self.lesson.recipe_on(self.position, store.recipe, self.figures)
        if recipe is None:
            return
        store.apply(recipe, f"step {self.position + 1} of the lesson")
        if not store.table_is_current:
            return
        self.arrived = True
        view = self.workspace.go(page.stage, page.view)
        vars(view).update(page.settings)
        if page.race and not is_raced(store):
            store.start(RACE)

    def _turn(self, pages: int) -> None:
        self.position, self.arrived = self.position + pages, False

    @action("n", "the lesson's next step", footer="next", when="teaching")
    def forward(self) -> None:
        if self.position + 1 < len(self.lesson.pages):
            self._turn(1)
        else:
            self.finish()

    @action("p", "the lesson's previous step", when="teaching")
    def backward(self) -> None:
        if self.position == 0:
            raise WorkbenchError("This is the lesson's first step.")
        self._turn(-1)

    @action("", "go back to where this step of the lesson began", when="teaching")
    def again(self) -> None:
        self._turn(0)

    @action("", "end the lesson and keep its table open", when="teaching")
    def finish(self) -> None:
        self.display = self.teaching = False
        self.shell.say("That was the lesson. Explore on, or press : and type `start` for another.")

    @action("right l", "more people", footer="more people", when="resizing")
    def larger(self) -> None:
        self._resize(1)

    @action("left h", "fewer people", footer="fewer", when="resizing")
    def smaller(self) -> None:
        self._resize(-1)

    def _resize(self, steps: int) -> None:
        sizes = self.lesson.sizes
        rows = sizes[-1] - (self.store.recipe.data.footer_rows or 0)
        beyond = [size for size in sizes[::steps] if (size - rows) * steps > 0]
        if not beyond:
            raise WorkbenchError(f"{rows:,} people is the {'most' if steps > 0 else 'least'} here.")
        self.store.edit({"data.footer_rows": sizes[-1] - beyond[0]}, f"study {beyond[0]:,} people")
