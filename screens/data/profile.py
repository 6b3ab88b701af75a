"""The profile that Columns and File show."""

from collections import Counter

from rich.text import Text

from screens.data.shown import shown
from screens.style import QUIET, fact_lines, line
from screens.view import View
from workbench.base.errors import listed
from workbench.base.text import byte_size, count, percent
from workbench.data.profile import TOTALS, Profile, profile_table
from workbench.sources.table import Table


def profile_for(view: View, table: Table) -> Profile:
    """Of a table that was sampled it is the sample's, until a job has counted all the rows."""
    store = view.store
    if table is store.table and table.sample and store.table_is_current:
        slot = store.slot(TOTALS)
        if slot.value:
            return slot.value
        if not (slot.job or slot.error):
            store.start_automatic(TOTALS)
    return view.derive(profile_table, table)


def scope_of(view: View, profile: Profile) -> str:
    """Which rows its figures are of, unless the table is whole."""
    if profile.sampled:
        return "figures of all rows, plots of a sample"
    if not view.store.table.sample:
        return ""
    is_whole = shown(view).table is view.store.table
    return "of a sample, while all rows are counted" if is_whole else "of a sample"


def overview(table: Table, profile: Profile) -> list[Text]:
    """The table's scale, and the notes on how it was read."""
    size = f"{count(table.rows, 'row')} × {count(len(profile.columns), 'column')}"
    kinds = ", ".join(f"{n:,} {k}" for k, n in Counter(table.kinds.values()).most_common())
    counts = [each.missing for each in profile.columns if each.missing]
    share = percent(sum(counts) / (profile.rows * len(profile.columns)))
    missing = f"{count(sum(counts), 'cell')} ({share}) in {count(len(counts), 'column')}"
    repeats = f"{count(profile.duplicate_rows, 'row')}"
    repeats += f" ({percent(profile.duplicate_rows / len(table.frame))})"
    facts = [
        ("Size", f"{size}, {byte_size(profile.memory)} in memory"),
        ("Kinds", kinds),
        ("Missing", missing if counts else "none"),
        ("Duplicates", repeats if profile.duplicate_rows else "none"),
    ]
    notes = list(profile.notes) or ["It was read as it is written."]
    if codes := [each.name for each in profile.columns if each.looks_categorical]:
        notes.append(f"The numbers in {listed(codes)} may be codes. Press c in Columns.")
    return [*fact_lines(facts), Text(), *(line(("• ", QUIET), note) for note in notes)]
