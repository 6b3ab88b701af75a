"""The list of steps, with what the one under the cursor does to the table."""

from functools import partial

from rich.text import Text
from textual.containers import Horizontal, Vertical
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose
from screens.dialogs.dialog import Message
from screens.features.ablations import AblationDialog, marks
from screens.features.base import FeaturesView
from screens.features.editor import StepEditor, cost_of_dropping, pick_step
from screens.style import ACCENT, ERROR, QUIET, STRONG, WARNING, fitted, line, press, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.lines import Lines
from screens.widgets.plot import draw_bars, draw_chart
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.chart import Bars
from workbench.base.errors import WorkbenchError
from workbench.base.step import Step
from workbench.base.step_catalog import step_classes
from workbench.estimators.models.catalog import models
from workbench.estimators.preparation import EVERY_MODEL_GETS, PREPARATIONS
from workbench.features.ablation import STEP_ABLATION
from workbench.features.preview import PREVIEWS, Distribution, StepPreview
from workbench.store import Store


class Shape(Lines):
    """One side of a preview: a column's name, its figures in a line, and its distribution."""

    def __init__(self, side: str) -> None:
        super().__init__(side.lower())
        self.side = side
        self.distribution: Distribution | None = None

    def show(self, distribution: Distribution | None) -> None:
        self.distribution, self.display = distribution, distribution is not None
        self.redraw()

    def draw(self, width: int, height: int) -> list[Text]:
        if (shown := self.distribution) is None:
            return []
        head = [line((f"{self.side} ", QUIET), (shown.name, STRONG)), styled(shown.line, QUIET)]
        room, figure = height - len(head), shown.figure
        if isinstance(figure, Bars):
            body = draw_bars(figure, width, room)
        else:
            bare = figure and figure.model_copy(update={"x_label": "", "y_label": ""})
            body = draw_chart(bare, width, room) if bare else []
        return [*(fitted(each, width) for each in head), *body]


class StepsView(FeaturesView):
    TITLE = "Steps"
    HELP = """Steps run from the top down. Whatever a step learns, such as a median or a scale, it
    learns again in every fold from the training rows alone, so no score is flattered by it.

    Under the list is what the step does, when it hurts, and a column before and after it. A step
    marked ✗ cannot run and says why; the recipe stays as it is until you edit, move or remove it.

    t cross-validates with and without the step. Its answer then stands in the list for a linear
    model and for trees: ▲ helps, ▼ hurts, ? within the noise, = no change."""

    DEFAULT_CSS = """
    StepsView Rows.fit { max-height: 30%; }
    StepsView Shape.after { margin-left: 2; }
    """

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return bool(store.recipe.steps)

    def build(self) -> list[Widget]:
        self.unprepared = Prose(classes="page")
        self.rows = Rows(on_move=self._rewind, menu=True, classes="fit")
        self.about = Prose(classes="ruled")
        self.before, self.after = Shape("Before"), Shape("After")
        self.body = Vertical(self.rows, self.about, Horizontal(self.before, self.after))
        self.previews: list[StepPreview] = []
        self.change = 0  # which of the step's changed columns is plotted
        return [self.unprepared, self.body]

    def _rewind(self) -> None:
        self.change = 0

    @property
    def steps(self) -> list[Step]:
        return list(self.store.recipe.steps)

    def show(self) -> None:
        steps, self.previews, self.aside, waiting = self.steps, [], "", ""
        self.unprepared.display, self.body.display = not steps, bool(steps)
        if not steps:
            self.rows.show([], [])
            self.unprepared.show(*without_steps())
            return
        try:
            found = self.need(PREVIEWS)
            self.previews, self.aside = found.steps, found.note
        except Waiting as reason:
            waiting = str(reason).replace("\n", " ")
        columns = [Column("", right=True), Column(""), Column("", right=True)]
        self.rows.show(columns, [self.cells(at, step) for at, step in enumerate(steps)])
        if (at := self.rows.index) is None:
            return
        preview, step = self.preview, steps[at]
        hurts = styled(f"Hurts when {step.hurts}", QUIET)
        self.about.show(
            step.does, hurts, *([styled(waiting, QUIET)] if waiting else self.facts(at))
        )
        changes = preview.changes if preview else []
        change = changes[self.change % len(changes)] if changes else None
        self.before.show(change.before if change else None)
        self.after.show(change.after if change else None)
        if len(changes) > 1:
            place = f"←→ column {self.change % len(changes) + 1} of {len(changes)}"
            self.aside = f"{self.aside} {place}".strip()

    def cells(self, at: int, step: Step) -> list[Cell]:
        failed = at < len(self.previews) and self.previews[at].error
        ablation = self.store.slot(STEP_ABLATION, index=at).value
        state = styled("✗ cannot run", ERROR) if failed else marks(ablation) if ablation else ""
        return [at + 1, line(step.title, "  ", (step.summary(), QUIET)), state]

    @property
    def preview(self) -> StepPreview | None:
        at = self.rows.index
        return self.previews[at] if at is not None and at < len(self.previews) else None

    def facts(self, at: int) -> list[Text | None]:
        """What the step did to the table, or why it could not."""
        if (preview := self.preview) is None or preview.error:
            failed = min(at + 1, len(self.previews))
            return [line((f"✗ Step {failed} cannot run. ", ERROR), self.previews[-1].error)]
        rows = "Rows " if preview.rows_are == "all" else "Training rows "
        sizes = line(
            (rows, QUIET), arrow(*preview.rows), ("   Columns ", QUIET), arrow(*preview.columns)
        )
        return [sizes, styled(preview.remark, WARNING) if preview.remark else None]

    @property
    def at(self) -> int:
        if self.rows.index is None:
            raise WorkbenchError("There is no step yet. Press a to add one.")
        return self.rows.index

    def put(self, steps: list[Step], at: int, label: str) -> None:
        """Make these the steps, with the cursor on one of them."""
        self.set_steps(steps, label)
        self.rows.clear_filter()
        self.show()
        self.rows.select(at)

    def save(self, at: int, verb: str, step: Step) -> None:
        steps = self.steps
        costs = cost_of_dropping(self.store, step.build().removes())
        steps[at : at + 1] = [step]
        self.put(steps, at, f"{verb} step {at + 1} ({step.title})")
        if costs:
            self.shell.say(f"! {costs[0]} u takes the step back.")

    @action("a", "add a step", footer="add")
    def add(self) -> None:
        def fill_in(kind: type[Step]) -> None:
            at = len(self.steps)
            self.shell.open(StepEditor(self.store, kind, at, partial(self.save, at, "add")))

        self.shell.open(pick_step(fill_in))

    @action("m", "list the preparation that each model gets")
    def list_preparations(self) -> None:
        lines = [line((f"{names}: ", STRONG), gets) for names, gets in preparations()]
        self.shell.open(Message("What each model gets", *lines, styled(EVERY_MODEL_GETS, QUIET)))

    @action("enter e", "edit this step", footer="edit", when="steps")
    def edit(self) -> None:
        at, step = self.at, self.steps[self.at]
        self.shell.open(
            StepEditor(self.store, type(step), at, partial(self.save, at, "edit"), step)
        )

    @action("t", "test this step: did it help?", footer="did it help?", when="steps")
    def test(self) -> None:
        if self.previews and self.previews[-1].error:
            raise WorkbenchError(f"Step {len(self.previews)} cannot run. Mend that first.")
        title = f"Did step {self.at + 1} help? {self.steps[self.at].title}"
        self.shell.open(AblationDialog(title, self.store, STEP_ABLATION, index=self.at))

    @property
    def imputed(self) -> list[str]:
        """The columns whose missing values the step under the cursor deals with."""
        at, steps = self.rows.index, self.steps
        if at is None or at >= len(steps) or steps[at].family != "Missing":
            return []
        changes = self.preview.changes if self.preview else []
        seen = [change.before.name for change in changes if change.before]
        return steps[at].build().named() or list(dict.fromkeys(seen))

    @action("c", "compare imputations of this step's column", footer="compare", when="imputed")
    def compare(self) -> None:
        if len(self.imputed) == 1:
            self.compare_imputations(self.imputed[0])
        else:
            self.shell.open(
                Choose("Compare imputations of", self.imputed, self.compare_imputations)
            )

    @action("x delete", "remove this step", footer="remove", when="steps")
    def remove_step(self) -> None:
        at, steps = self.at, self.steps
        title = steps.pop(at).title
        self.put(steps, min(at, len(steps) - 1), f"remove step {at + 1} ({title})")
        self.shell.say(f"Removed step {at + 1} ({title}). u brings it back.")

    def shift(self, by: int) -> None:
        at, steps = self.at, self.steps
        if not 0 <= at + by < len(steps):
            raise WorkbenchError(f"This is the {'first' if by < 0 else 'last'} step already.")
        steps.insert(at + by, steps.pop(at))
        self.put(steps, at + by, f"move step {at + 1} {'up' if by < 0 else 'down'}")

    @action("K shift+up", "move this step up", footer="up", when="steps")
    def move_up(self) -> None:
        self.shift(-1)

    @action("J shift+down", "move this step down", footer="down", when="steps")
    def move_down(self) -> None:
        self.shift(1)

    @action("right l", "preview the next column", when="steps")
    def next_column(self) -> None:
        self.change += 1

    @action("left h", "preview the previous column", when="steps")
    def previous_column(self) -> None:
        self.change -= 1


def steps_run(store: Store) -> bool:
    previews = store.slot(PREVIEWS).value
    return not (previews and any(step.error for step in previews.steps))


def arrow(before: int, after: int) -> Text:
    return styled(f"{before:,}") if before == after else styled(f"{before:,} → {after:,}", STRONG)


def without_steps() -> list[str | Text]:
    """That none is needed, and which there are."""
    families: dict[str, list[str]] = {}
    for op, kind in step_classes().items():
        families.setdefault(kind.family, []).append(op)
    return [
        "No steps are needed: each model gets the preparation that suits it.",
        line(press("m", "to see which, or "), ("a", ACCENT), " to add one of these."),
        "",
        *(line((f"{family}: ", STRONG), ", ".join(ops)) for family, ops in families.items()),
    ]


def preparations() -> list[tuple[str, str]]:
    """The preparation that each group of models gets, after the group's names."""
    specs = [spec for spec in models().values() if spec.name != "baseline"]
    users: dict[str, list[str]] = {words: [] for words in PREPARATIONS.values()}
    for spec in [spec for spec in specs if spec.style in PREPARATIONS]:
        users[PREPARATIONS[spec.style]].append(spec.name)
    return [(", ".join(names), words) for words, names in users.items() if names]
