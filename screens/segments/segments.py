"""The segments, each with what sets it apart and a name."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.dialogs.ask import Ask
from screens.segments.base import ClusteringView
from screens.style import QUIET, line, styled
from screens.widgets.cells import Bar, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.text import count, percent
from workbench.tasks.segments.profile import ColumnProfile, Trait

LINES_FOR_THE_MAP = 7


class SegmentsView(ClusteringView):
    TITLE = "Segments"
    HELP = """The segments, largest first. Below are the columns that set the one under the cursor
    apart, in the file's own units: the median, or the commonest level and its share. A bar to the
    right means higher, or commoner, than in the whole table; to the left, lower.

    A name is what predictions will say. After a new race it stays with the segment that holds
    much the same rows, and is not used if there is none."""
    DEFAULT_CSS = "SegmentsView Rows.fit { max-height: 50%; }"

    def build(self) -> list[Widget]:
        self.rows = Rows(classes="fit")
        self.traits = Rows(cursor=False, menu=True, classes="ruled")
        self.notes, self.map = Prose(), Plot()
        return [self.rows, Split(self.traits, self.map), self.notes]

    def show(self) -> None:
        found = self.found()
        self.heading = f"{count(found.k, 'segment')} by {found.model}"
        self.rows.show(
            ["Segment", Column("Rows", True), Column("Share", True, percent), "Stands out by"],
            [
                (name, segment.rows, segment.share, segment.summary)
                for name, segment in zip(self.names(found), found.segments, strict=True)
            ],
        )
        at = self.rows.index or 0
        columns = sorted(found.columns, key=lambda column: -abs(column.traits[at].lean))
        height = self.size.height
        room = height - min(found.k + 1, height // 2) - len(found.notes) - 2
        self.traits.show(
            ["Column", "Here", "All rows", Column("Quartiles here", optional=True), "low · high"],
            [
                (
                    column_label(column),
                    typical(column, column.traits[at]),
                    typical(column, column.overall),
                    "" if column.is_category else column.traits[at].spread,
                    Bar(column.traits[at].lean, 1, -1),
                )
                for column in columns[: max(room, 1)]
            ],
        )
        self.traits.styles.height = min(len(columns), max(room, 1)) + 2
        self.map.display = self.wide or room - len(columns) >= LINES_FOR_THE_MAP
        self.map.show(found.map(self.names(found), at))
        self.notes.show(*(styled(note, QUIET) for note in found.notes))

    @action("enter", "name this segment", footer="name")
    def name_segment(self) -> None:
        found = self.found()
        if (at := self.rows.index) is None:
            raise WorkbenchError("Put the cursor on a segment.")
        names, key = self.names(found), str(found.numbers[at])

        def accept(typed: str) -> None:
            if typed in names[:at] + names[at + 1 :]:
                raise WorkbenchError(f"Another segment is called `{typed}`.")
            self.store.edit({f"clustering.names.{key}": typed or None}, "name a segment")
            self.rows.move(1)

        given = self.store.recipe.clustering.names.get(key, "")
        self.shell.open(Ask(f"Name segment {key}", accept, given, found.segments[at].summary))


def column_label(column: ColumnProfile) -> Text:
    return line(column.name, ("" if column.used else " (not used)", QUIET))


def typical(column: ColumnProfile, trait: Trait) -> Text:
    return line(trait.typical, (f" ({trait.spread})" if column.is_category else "", QUIET))
