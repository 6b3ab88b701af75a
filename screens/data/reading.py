"""The file: its scale, what was decided in reading it, and the options that overrule that."""

import csv
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from textual.widget import Widget

from screens.actions import action
from screens.data.grid import Grid
from screens.data.profile import overview, profile_for, scope_of
from screens.data.shown import shown
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.settings import SettingsView
from screens.style import QUIET, styled
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.read_options import overriding
from workbench.sources.separator import SEPARATORS
from workbench.sources.zones import COMMON_ZONES, UTC

ENCODINGS = {
    "utf-8": "most files",
    "utf-16": "Excel's Unicode text",
    "windows-1252": "Western European",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "gb18030": "Simplified Chinese",
    "big5": "Traditional Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
}
DECIMALS = [Option(".", "point", "1,234.5"), Option(",", "comma", "1.234,5")]
ORDERS = [Option(True, "day first", "31/12/2024"), Option(False, "month first", "12/31/2024")]
WORTH_SAMPLING = 100_000  # rows
OTHER = Option(..., "another…")


class FileView(SettingsView):
    TITLE = "File"
    COVERS = ("Overview", "Reading", "CSV separator, encoding, header, sheet")
    HELP = """The size of the table, and a note for everything that was decided while reading the
    file, above its first rows. A duplicate row repeats an earlier one in every column.

    Each option of the reading was worked out from the file and is saved in the recipe. Enter
    overrules one, and Backspace has it worked out again. A new sheet, encoding, separator or header
    row has the options below it, and the columns' kinds, worked out again. A change under which
    the file cannot be read is taken back."""
    DEFAULT_CSS = """
    FileView Form { height: auto; }
    FileView Form Rows.fit { max-height: 9; }
    FileView Prose.hint { min-height: 3; }
    FileView Prose.page { height: auto; max-height: 70%; }
    """

    def build(self) -> list[Widget]:
        self.is_overview = True
        self.overview = Prose(classes="page")
        self.preview = Grid(cursor=False, classes="ruled")
        return [self.overview, *super().build(), self.preview]

    def turn_to(self, topic: str) -> None:
        self.is_overview = topic == "Overview"

    def show(self) -> None:
        self.overview.display, self.form.display = self.is_overview, not self.is_overview
        self.heading, self.aside = self.store.table.path.name, ""
        self.preview.show(self.store.table.unshaped.frame)
        if not self.is_overview:
            super().show()
            return
        rows = shown(self)
        profile = profile_for(self, rows.table)
        self.aside = scope_of(self, profile)
        scope = styled(" ".join(rows.notes), QUIET) if rows.notes else None
        self.overview.show(scope, *overview(rows.table, profile))

    @action("enter", "change how the file is read", "change the reading", "is_overview", "overview")
    def to_reading(self) -> None:
        self.is_overview = False

    @property
    def is_reading(self) -> bool:
        return not (self.is_overview or self.form.rows.filtered)

    @action("escape", "back to the notes on the file", footer="back", when="is_reading")
    def to_overview(self) -> None:
        self.is_overview = True

    def fields(self) -> list[Field]:
        table, fields = self.store.table, []
        options = table.options
        if table.sheets:
            sheets = [Option(name, name) for name in table.sheets]
            fields.append(self._choice("Sheet", "sheet", sheets, "The workbook's sheet to read."))
        if options.encoding:
            named = [Option(name, name, use) for name, use in ENCODINGS.items()]
            hint = "If letters look garbled, the file is in another encoding."
            fields.append(self._choice("Encoding", "encoding", [*named, OTHER], hint))
        if options.sep:
            named = [Option(sep, name) for sep, name in SEPARATORS.items()]
            hint = "What stands between the cells of a row."
            fields.append(self._choice("Separator", "sep", [*named, OTHER], hint))
        if options.header_row is not None:
            fields.append(self._header(options.header_row, options.header_rows or 1))
        if options.footer_rows is not None:
            hint = "How many rows at the end are totals or remarks, and not data."
            fields.append(self._typed("Footer rows", "footer_rows", _whole, hint))
        decimal = "For numbers such as 1,234, in a column whose other cells do not settle it."
        order = "For dates such as 01/02/2024, in a column whose other cells do not settle it."
        missing = "The cells that mean no value, with commas between. A code such as -200 will do."
        fields += [
            self._choice("Decimal mark", "decimal", DECIMALS, decimal),
            self._choice("Date order", "dayfirst", ORDERS, order),
            self._typed("Missing", "missing", _spellings, missing),
        ]
        if "datetime" in table.kinds.values():
            zones = [Option(name, name) for name in (UTC, *COMMON_ZONES)]
            hint = "Times with an offset move to this zone, and others are taken to be in it."
            fields.append(self._choice("Time zone", "zone", [*zones, OTHER], hint))
        if table.rows > WORTH_SAMPLING or options.sample is not None:
            fields.append(self._sample())
        return fields

    def _sample(self) -> Field:
        rows, put = self.store.table.options.sample, partial(self.put, "Sample", "sample")
        hint = "The rows to hold in memory, with the rest streamed. 0 holds them all."

        def edit() -> None:
            ask = Ask("Sample", lambda typed: put(_whole(typed.replace(",", ""))), "", hint)
            self.shell.open(ask)

        written = f"{rows:,} rows" if rows else ""
        return Field("Sample", written, edit, hint, "" if rows else "all rows", lambda: put(None))

    def put(self, label: str, key: str, value: Any) -> None:
        changes = {f"data.{name}": each for name, each in overriding(key, value).items()}
        if value is None or value != self.value_of(f"data.{key}"):
            self.store.edit(changes, f"{'reset' if value is None else 'set'} {label.lower()}")

    def _header(self, first: int, height: int) -> Field:
        label, written = "Header row", f"{first}-{first + height - 1}" if height > 1 else str(first)
        hint = "The row with the columns' names, from 1, or several, as in 1-2. 0 if there is none."

        def put(typed: str) -> None:
            top, rows = _span(typed)
            changes = overriding("header_row", top) | {"header_rows": rows}
            if typed != written:
                words = f"{'set' if typed else 'reset'} {label.lower()}"
                self.store.edit({f"data.{key}": each for key, each in changes.items()}, words)

        def edit() -> None:
            self.shell.open(Ask(label, put, written, hint))

        return Field(label, written, edit, hint, "", lambda: put(""))

    def _choice(self, label: str, key: str, options: Sequence[Option], hint: str) -> Field:
        value, put = getattr(self.store.table.options, key), partial(self.put, label, key)

        def accept(chosen: Any) -> None:
            if chosen is OTHER.value:
                self.shell.open(Ask(label, lambda typed: put(typed or None), note=hint))
            else:
                put(chosen)

        def edit() -> None:
            self.shell.open(Choose(label, options, accept, value))

        written = next((each.label for each in options if each.value == value), value or "")
        return Field(label, written, edit, hint, "" if written else "not needed", lambda: put(None))

    def _typed(self, label: str, key: str, read: Callable[[str], object], hint: str) -> Field:
        value, put = getattr(self.store.table.options, key), partial(self.put, label, key)
        written = ", ".join(map(_quoted, value)) if isinstance(value, tuple) else str(value)

        def edit() -> None:
            self.shell.open(Ask(label, lambda typed: put(read(typed)), written, hint))

        return Field(label, written, edit, hint, "" if written else "only empty", lambda: put(None))


def _whole(typed: str) -> int | None:
    if typed and not (typed.isdecimal() and len(typed) < 10):
        raise WorkbenchError(f"`{typed}` is not a number of rows.")
    return int(typed) if typed else None


def _span(typed: str) -> tuple[int | None, int | None]:
    """`3-4` as its first row and how many there are."""
    found = re.fullmatch(r"([1-9]\d{0,8}) ?[-–] ?(\d{1,9})", typed)
    if not found or int(found[2]) < int(found[1]):
        return _whole(typed), None
    return int(found[1]), int(found[2]) - int(found[1]) + 1


def _spellings(typed: str) -> tuple[str, ...]:
    cells = next(csv.reader([typed], skipinitialspace=True), [])
    return tuple(cell.strip() for cell in cells if cell.strip())


def _quoted(spelling: str) -> str:
    return f'"{spelling}"' if "," in spelling else spelling
