"""The profile that Columns and Overview show."""

from screens.data.shown import shown
from screens.view import View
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
