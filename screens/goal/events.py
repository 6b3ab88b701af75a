"""Which of a log's columns are known at their event, and so may be summarised."""

from textual.widget import Widget

from screens.actions import action
from screens.style import ACCENT, GOOD, QUIET, WARNING, line, styled
from screens.view import View
from screens.widgets.cells import Cell
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.sources.log.columns import EventColumn, queried_columns
from workbench.store import Store


class EventsView(View):
    TITLE = "Events"
    COVERS = ("a log's columns that are filled in later",)
    HELP = """An export shows each cell as it is today. A status, a return or a customer's segment
    may have been written long after the event, and would tell the model what happened next.

    So the model gets only the times of events, and plain amounts such as sales. Mark any other
    column that is written with its event and never changed, and it is summarised too: its last
    value, its mean, and the shares of its common levels."""

    def build(self) -> list[Widget]:
        self.ask = Prose()
        self.rows = Rows(on_move=self._describe)
        self.detail = Prose(classes="ruled bottom")
        self.columns: list[EventColumn] = []
        return [self.ask, self.rows, self.detail]

    @classmethod
    def applies(cls, store: Store) -> bool:
        return bool(store.recipe.goal.entity)

    def show(self) -> None:
        logged = self.store.table.logged
        columns = [*logged.columns, *queried_columns(logged.source, logged.log)] if logged else []
        self.columns = list({c.name: c for c in columns if c.can_be_summarised}.values())
        keys = (("a", ACCENT), " yes, ", ("x", ACCENT), " no.")
        self.ask.show(line("Is it written with its event, and never changed? ", *keys))
        self.rows.show(
            ["Column", "Kind", "Used"],
            [self._row(each) for each in self.columns],
            [each.name for each in self.columns],
            empty="The log has no other column to summarise.",
        )
        self._describe()

    def _row(self, column: EventColumn) -> list[Cell]:
        is_known = column.is_known(self.store.recipe.goal)
        used = ("✓ yes", GOOD) if is_known else ("no", QUIET)
        doubt = ("  ! doubtful" if column.doubt else "", WARNING)
        return [column.name, styled(column.kind, QUIET), line(used, doubt)]

    @property
    def column(self) -> EventColumn | None:
        return next((each for each in self.columns if each.name == self.rows.key), None)

    def _describe(self) -> None:
        if (column := self.column) and column.doubt:
            self.detail.show(styled(f"`{column.name}` {column.doubt}.", WARNING))
        else:
            self.detail.show(styled("No statistic can show that it was never changed.", QUIET))

    def _answer(self, known: bool) -> None:
        if (column := self.column) is None:
            raise WorkbenchError("There is no column here.")
        goal, name = self.store.recipe.goal, column.name
        changes = goal.answered([name], []) if known else goal.answered([], [name])
        self.store.edit(changes, f"mark {name} as {'known' if known else 'not known'}")

    @action("a", "summarise this column, which is known at its event", footer="known")
    def known(self) -> None:
        self._answer(True)

    @action("x", "leave this column out", footer="not known")
    def not_known(self) -> None:
        self._answer(False)
