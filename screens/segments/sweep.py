"""The sweep over the number of segments."""

from textual.widget import Widget

from screens.actions import action
from screens.dialogs.ask import Ask, parse_number
from screens.segments.base import ClusteringView
from screens.style import ACCENT, QUIET, WARNING, line, styled
from screens.widgets.cells import Column
from screens.widgets.plot import Plot
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import WorkbenchError
from workbench.base.text import percent, score
from workbench.tasks.catalog import RACE
from workbench.tasks.segments.describe import sweep_chart


class SweepView(ClusteringView):
    TITLE = "How many"
    HELP = """Each number of segments, k, that this method tried. ● marks the one in use.

    The silhouette says how much nearer rows are to their own segment than to the next: above 0.5
    the segments are distinct, and below 0.25 they are slices of one cloud. Stability says whether
    other rows would give the same segments: 1 is always, and 0 is chance.

    Unless you choose, k has the best silhouette among those that are stable and do more than split
    off outliers. A k that you can act on is worth more than a small lead."""

    def build(self) -> list[Widget]:
        self.rows, self.plot = Rows(), Plot(classes="ruled")
        self.plot.styles.height = "1.5fr"
        self._in_use = ("", 0)
        return [Split(self.rows, self.plot)]

    def show(self) -> None:
        found = self.found()
        how = "your choice" if self.fixed else "chosen by the sweep"
        self.heading = f"{found.model}: k = {found.k}, {how}"
        self.rows.show(
            [
                "k",
                Column("Silhouette", True, score),
                Column("Stability", True, "{:.2f}".format),
                Column("Smallest", True, percent),
                "",
            ],
            [
                (
                    line(each.k, (" ●" if each.k == found.k else "", ACCENT)),
                    each.silhouette,
                    each.stability,
                    each.sizes[-1],
                    styled(each.flaw, WARNING) if each.flaw else styled(each.structure, QUIET),
                )
                for each in found.sweep
            ],
            [each.k for each in found.sweep],
        )
        if self._in_use != (found.model, found.k):
            self._in_use = (found.model, found.k)
            self.rows.select(found.k)
        self.plot.show(sweep_chart(found.sweep))

    @property
    def fixed(self) -> bool:
        return self.store.recipe.clustering.k is not None

    @action("enter", "use this many segments", footer="use this k")
    def use(self) -> None:
        if self.rows.key in (None, self.found().k):
            raise WorkbenchError("Put the cursor on another number of segments.")
        self._set_k(self.rows.key)

    @action("e", "type a number of segments", footer="type k")
    def type_k(self) -> None:
        hint = "From 2 to 100. Left empty, the sweep chooses."
        self.shell.open(
            Ask("Segments", lambda t: self._set_k(parse_number(t) if t else None), note=hint)
        )

    @action("x", "let the sweep choose", footer="automatic", when="fixed")
    def automatic(self) -> None:
        self._set_k(None)

    def _set_k(self, k: object) -> None:
        changes = {"clustering.k": k, "models.use": self.found().model}
        self.resegment(changes, f"use {k} segments" if k else "let the sweep choose k")
        if not (self.store.is_fresh(run := self.run) and run.finished):
            self.store.start(RACE)
