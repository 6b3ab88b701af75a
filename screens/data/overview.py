"""The table's scale, and everything that was decided while reading it."""

from collections import Counter

from textual.widget import Widget

from screens.actions import action
from screens.data.profile import profile_for, scope_of
from screens.data.reading import ReadingView
from screens.data.shown import TableView
from screens.style import QUIET, STRONG, fact_lines, line, styled
from screens.widgets.prose import Prose
from workbench.base.errors import listed
from workbench.base.text import byte_size, count, percent


class OverviewView(TableView):
    TITLE = "Overview"
    HELP = """The size of the table, and a note for everything that was decided while reading the
    file: what was skipped, what counts as missing, and which cells could not be read.

    A duplicate row repeats an earlier one in every column. If a decision is wrong, overrule it in
    Reading, or change a column's kind in Columns."""

    def build(self) -> list[Widget]:
        self.page = Prose(classes="page")
        return [self.page]

    def show(self) -> None:
        table = self.table
        profile = profile_for(self, table)
        self.aside = scope_of(self, profile)
        kinds = ", ".join(f"{n:,} {k}" for k, n in Counter(table.kinds.values()).most_common())
        counts = [each.missing for each in profile.columns if each.missing]
        share = percent(sum(counts) / (profile.rows * len(profile.columns)))
        missing = f"{count(sum(counts), 'cell')} ({share}) in {count(len(counts), 'column')}"
        repeats = f"{count(profile.duplicate_rows, 'row')}"
        repeats += f" ({percent(profile.duplicate_rows / len(table.frame))})"
        facts = [
            ("Rows", f"{table.rows:,}"),
            ("Columns", f"{len(profile.columns):,}"),
            ("Memory", byte_size(profile.memory)),
            ("Missing", missing if counts else "none"),
            ("Duplicates", repeats if profile.duplicate_rows else "none"),
        ]
        notes = list(profile.notes)
        if codes := [each.name for each in profile.columns if each.looks_categorical]:
            notes.append(f"The numbers in {listed(codes)} may be codes. Press c in Columns.")
        self.heading = table.path.name
        self.page.show(
            *fact_lines([*facts, ("Kinds", kinds)]),
            "",
            styled("How it was read", STRONG),
            *([line(("• ", QUIET), note) for note in notes] or [styled("As it is written.")]),
        )

    @action("enter", "change how the file is read", footer="change the reading")
    def to_reading(self) -> None:
        self.workspace.go_to(ReadingView)
