"""Every column in a list, with a plot of the one under the cursor."""

from collections.abc import Mapping
from typing import get_args

from rich.text import Text
from textual.containers import Vertical
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.data.distribution import OneColumn
from screens.data.focus import focus_of
from screens.data.profile import profile_for, scope_of
from screens.data.shown import TableView
from screens.dialogs.choose import Choose, ChooseMany, Option
from screens.style import ACCENT, QUIET, WARNING, fact_lines, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.read_options import Kind
from workbench.base.text import count, number, percent
from workbench.data.distribution import Distribution, describe
from workbench.data.profile import ColumnProfile, profile_table

KINDS = {
    "numeric": "an amount: twice the number is twice as much",
    "categorical": "one of a set of labels or codes, in no order",
    "boolean": "yes or no",
    "datetime": "a date, or a date and a time",
    "text": "free text",
    "id": "names its row; no model sees it",
    "empty": "holds nothing of use; no model sees it",
}
WIDEST_TOP = 12
COLUMNS = [
    Column("Column"),
    Column("Kind"),
    Column("Missing", True, percent),
    Column("Distinct", True, optional=True),
    Column("Values", optional=True),
]


class ColumnsView(TableView):
    TITLE = "Columns"
    COVERS = ("Distribution", "Q-Q plot", "histogram, outliers, skew")
    HELP = """Each column with its kind, and a plot of the one under the cursor. ● marks the
    target, and Values has the range, or else the commonest value.

    The kind decides how models use a column. "numeric?" marks a few whole numbers that may be
    codes for categories: a model would take code 9 for three times code 3. "!" marks a column
    with cells that could not be read, which now count as missing. File says which.

    Enter shows the whole distribution. Skew is above 0 when it has a long right tail. An outlier
    lies more than 1.5 interquartile ranges beyond a quartile: unusual, and not always wrong.

    There t shows the Q-Q plot: the sorted values against a Gaussian's. A bow means skew, and an S
    heavy or light tails. The gap is their typical distance from the line, in standard deviations:
    a flat column has 0.2 and an exponential one 0.45. Trust it over the p-value (Jarque–Bera),
    which on many rows rejects even a close fit."""
    DEFAULT_CSS = "ColumnsView Prose { min-height: 2; }"

    def build(self) -> list[Widget]:
        self.rows = Rows(on_move=self._follow, classes="fit")
        self.summary = Prose()
        self.plot = Plot()
        self._listed: object = None
        return [Split(self.rows, Vertical(self.plot, self.summary, classes="ruled"))]

    def turn_to(self, topic: str) -> None:
        self.shell.open(OneColumn(self, quantiles=topic == "Q-Q plot"))

    def _follow(self) -> None:
        if self.rows.key is not None:
            focus_of(self.store).column = str(self.rows.key)

    def show(self) -> None:
        table, name = self.table, str(focus_of(self.store).column)
        self.heading = f"{count(table.rows, 'row')} × {count(len(table.formats), 'column')}"
        self.aside = f"{count(len(table.notes), 'note')} in File" if table.notes else ""
        columns, rows = dict[str, ColumnProfile](), 0
        try:
            profile = profile_for(self, table)
            columns, rows = {each.name: each for each in profile.columns}, profile.rows
            self.aside = scope_of(self, profile) or self.aside
            found = self.derive(describe, table, name)
        except Waiting:  # the list and its cursor wait for nothing
            self.plot.show(None, "Working…")
            self.summary.show()
        else:
            self.plot.show(found.figure if self.wide else found.sketch, "It has no values.")
            figures = fact_lines(found.facts()) if self.wide else [found.summary]
            self.summary.show(*figures, _remark(columns[name], found, self.wide))
        self._list(columns, rows)
        self.rows.select(name)

    def _list(self, columns: Mapping[str, ColumnProfile], counted: int) -> None:
        table, target = self.table, self.store.recipe.goal.target
        if self._listed == (table, target, counted):
            return
        self._listed = (table, target, counted)
        rows: list[list[Cell]] = []
        for name, kind in table.kinds.items():
            unit = table.formats[name].unit
            cells = _cells(columns[name], counted, unit) if columns else [kind, None, None, None]
            rows.append([line(name, (" ●", ACCENT)) if name == target else name, *cells])
        self.rows.show(COLUMNS, rows, list(table.formats))

    def set_kinds(self, kinds: Mapping[str, Kind | None], label: str) -> None:
        merged = {**self.store.recipe.data.kinds, **kinds}
        self.store.edit({"data.kinds": {n: kind for n, kind in merged.items() if kind}}, label)

    @action("enter", "look at this column in depth", footer="in depth")
    def open_column(self) -> None:
        self.shell.open(OneColumn(self))

    @action("t", "change this column's kind", footer="kind")
    def change_kind(self) -> None:
        name = str(focus_of(self.store).column)
        if name not in {*self.store.table.formats, *self.store.table.unshaped.formats}:
            raise WorkbenchError(f"A step makes `{name}`, so it has no kind of its own to change.")
        options = [Option(kind, kind, KINDS[kind]) for kind in get_args(Kind)]
        options.append(Option(None, "automatic", "work it out from the cells"))

        def accept(kind: Kind | None) -> None:
            self.set_kinds({name: kind}, f"make {name} {kind or 'automatic'}")

        self.shell.open(Choose(f"Kind of {name}", options, accept, self.table.kinds[name]))

    @action("c", "read columns of codes as categories", footer="codes")
    def accept_codes(self) -> None:
        columns = self.derive(profile_table, self.table).columns
        options = [
            Option(each.name, each.name, f"{count(each.distinct, 'value')}, {_range(each)}")
            for each in columns
            if each.looks_categorical and each.name in self.store.table.formats
        ]
        if not options:
            raise WorkbenchError("No column of numbers looks like codes. t changes any kind.")

        def accept(names: list[str]) -> None:
            label = f"make {count(len(names), 'column')} categorical"
            self.set_kinds(dict.fromkeys(names, "categorical"), label)

        note = "Space marks those that are codes. Leave counts and ratings as numbers."
        self.shell.open(ChooseMany("Read as categories", options, accept, note=note))


def _cells(column: ColumnProfile, rows: int, unit: str) -> list[Cell]:
    doubt = " !" if column.unparsed else "?" if column.looks_categorical else ""
    kind = line(column.kind, (doubt, WARNING))
    return [
        kind,
        column.missing / rows or None,
        column.distinct,
        f"{_range(column)} {unit}".strip(),
    ]


def _range(column: ColumnProfile) -> str:
    if column.min is None or column.max is None:
        top = column.top or ""
        return top if len(top) <= WIDEST_TOP else top[: WIDEST_TOP - 1] + "…"
    ends = [end[:10] if isinstance(end, str) else number(end) for end in (column.min, column.max)]
    maybe_years = max(map(len, ends)) <= len("2,024")
    return " to ".join(end.replace(",", "") if maybe_years else end for end in ends)


def _remark(column: ColumnProfile, found: Distribution, has_facts: bool) -> Text | None:
    if column.unparsed:
        cells = count(column.unparsed, "cell")
        return styled(f"! {cells} could not be read. File shows which.", WARNING)
    if column.looks_categorical:
        return styled("? These may be codes for categories. If so, press t or c.", WARNING)
    if found.numbers and found.numbers.normality and not has_facts:
        outliers = count(found.numbers.low_outliers + found.numbers.high_outliers, "outlier")
        return styled(f"{outliers}; {found.numbers.normality.verdict}", QUIET)
    return None
