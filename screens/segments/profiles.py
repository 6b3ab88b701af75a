"""Every column in every segment, side by side."""

from textual.widget import Widget

from screens.actions import action
from screens.segments.base import ClusteringView
from screens.segments.segments import column_label, typical
from screens.style import ACCENT, QUIET, WARNING, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.text import percent
from workbench.tasks.segments.profile import NOTABLE_LEAN, ColumnProfile, Trait

CELLS_FOR_LABELS, CELLS_FOR_SEGMENT = 22, 12


class ProfilesView(ClusteringView):
    TITLE = "Profiles"
    HELP = """Each segment's median, or commonest level, in the file's own units. ↑ and ↓ mark what
    is clearly higher or lower than in the whole table, and * a level that is clearly commoner.

    The columns that differ most come first. η² is the share of a column's variance that lies
    between the segments. A column that was not used can still describe them."""

    def build(self) -> list[Widget]:
        self.rows, self.notes = Rows(), Prose()
        self.first = 0
        self.paged = False
        return [self.rows, self.notes]

    def show(self) -> None:
        found = self.found()
        room = max((self.size.width - CELLS_FOR_LABELS) // CELLS_FOR_SEGMENT, 2)
        self.first, self.paged = max(min(self.first, found.k - room), 0), found.k > room
        page = slice(self.first, self.first + room)
        which = f", segments {self.first + 1}–{self.first + room} of {found.k}"
        self.heading = f"Typical values{which}" if self.paged else "Typical values"
        self.rows.show(
            [
                "Column",
                *self.names(found)[page],
                Column("All rows", optional=True),
                Column("η²", True, percent, optional=True),
            ],
            [
                (
                    column_label(column),
                    *(_cell(column, trait) for trait in column.traits[page]),
                    typical(column, column.overall),
                    column.separation,
                )
                for column in found.columns
            ],
        )
        self.notes.show(*(styled(note, QUIET) for note in found.notes))

    @action("right l", "later segments", footer="more", when="paged")
    def later(self) -> None:
        self.first += 1

    @action("left h", "earlier segments", when="paged")
    def earlier(self) -> None:
        self.first -= 1


def _cell(column: ColumnProfile, trait: Trait) -> Cell:
    arrow = ("↑", ACCENT) if trait.lean > 0 else ("↓", WARNING)
    if column.is_category:
        arrow = ("*" if trait.lean > 0 else " ", ACCENT)
    return line(arrow if abs(trait.lean) >= NOTABLE_LEAN else " ", typical(column, trait))
