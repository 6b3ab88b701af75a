"""The rows on their two leading principal components."""

from textual.widget import Widget

from screens.actions import action
from screens.segments.base import ClusteringView
from screens.style import QUIET, styled
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from workbench.base.text import percent


class MapView(ClusteringView):
    TITLE = "PCA map"
    HELP = """The rows, flattened onto the two directions in which they differ most. Each axis names
    its share of the variation and the columns that weigh most in it.

    Segments that overlap here may still be apart in the directions that are left out. Picking one
    out shows what the others cover."""

    def build(self) -> list[Widget]:
        self.plot, self.note = Plot(), Prose()
        self.turn = 0  # 0 shows every segment, and n the nth against the rest
        return [self.plot, self.note]

    def show(self) -> None:
        found = self.found()
        self.turn %= found.k + 1
        self.heading = f"PCA: {percent(found.variance_shown)} of the variation"
        self.plot.show(found.map(self.names(found), self.turn - 1 if self.turn else None))
        shown = sum(len(segment.x) for segment in found.segments)
        rows = sum(segment.rows for segment in found.segments)
        self.note.show(styled(f"A sample of {shown:,} rows.", QUIET) if shown < rows else None)

    @action("t right l", "pick out the next segment", footer="pick out")
    def next_segment(self) -> None:
        self.turn += 1

    @action("left h", "pick out the previous segment")
    def previous_segment(self) -> None:
        self.turn -= 1
