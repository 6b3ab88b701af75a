"""The pages behind a comparison: its plots, and all its figures."""

from collections.abc import Callable

from screens.actions import action
from screens.data.readout import SegmentRows, conclusions
from screens.dialogs.dialog import Dialog
from screens.style import QUIET, fact_lines, styled
from screens.widgets.cells import Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.checks.no_overlap import overlap_text
from workbench.checks.readout import Readout
from workbench.data.compare import facts
from workbench.data.compare.comparison import Comparison, Contrast

ALL_NAMED = 300
OVERLAP = (
    "Each row's chance of the group, judged by the other columns. Groups can be "
    "compared where both lines are above zero."
)
BALANCE = (
    "How far apart the groups are in each column, in standard deviations, before and after rows "
    "are weighted to match. Under 0.1 counts as alike."
)


class Details(Dialog):
    def __init__(self, readout: Readout, comparison: Comparison, contrast: Contrast) -> None:
        super().__init__("", classes="large")
        self.found, self.contrast, self.position = comparison, contrast, 0
        notes = [*comparison.notes, *([readout.allocation.summary] if readout.allocation else [])]
        self.notes = [styled(note, QUIET) for note in notes]
        self.plot, self.rows, self.segments = Plot(), Rows(), SegmentRows()
        self.caption, self.text = Prose(), Prose(classes="page")
        self.widgets = [self.plot, self.rows, self.segments, self.text, self.caption]
        self.pages: dict[str, Callable[[], list[object]]] = {}
        if contrast.overlap:
            self.pages |= {"Overlap": self._overlap, "Balance": self._balance}
        if contrast.segments:
            self.pages["Segments"] = self._segments
        self.pages[f"{comparison.value} by {comparison.by}"] = self._distribution
        self.pages["Figures"] = self._figures
        self.show()

    def show(self) -> None:
        """A page fills some of the widgets, and returns those."""
        title, fill = list(self.pages.items())[self.position]
        place = f" ({self.position + 1}/{len(self.pages)})"
        self.border_title, used = styled(title + place), fill()
        for widget in self.widgets:
            widget.display = widget in used

    def _overlap(self) -> list[object]:
        assert self.contrast.overlap
        self.plot.show(self.contrast.overlap.figure)
        self.caption.show(styled(OVERLAP, QUIET), overlap_text(self.found, self.contrast))
        return [self.plot, self.caption]

    def _balance(self) -> list[object]:
        name, *figures = facts.BALANCE_HEADER
        columns = [Column(name), *(Column(each, True) for each in figures)]
        self.rows.show(columns, facts.balance_rows(self.contrast))
        self.caption.show(styled(BALANCE, QUIET))
        return [self.rows, self.caption]

    def _segments(self) -> list[object]:
        self.segments.show_segments(self.found, self.contrast)
        self.caption.show(facts.segments_verdict(self.found, self.contrast))
        return [self.segments, self.caption]

    def _figures(self) -> list[object]:
        found, contrast = self.found, self.contrast
        lines = fact_lines(facts.contrast_facts(found, contrast))
        self.text.show(*lines, "", *conclusions(found, contrast, ALL_NAMED), *self.notes)
        return [self.text]

    def _distribution(self) -> list[object]:
        self.plot.show(self.contrast.figure)
        self.caption.show(self.found.verdict(self.contrast))
        return [self.plot, self.caption]

    @action("right tab l", "the next page", footer="next page", owner="overlaid")
    def forward(self) -> None:
        self.position = (self.position + 1) % len(self.pages)

    @action("left shift+tab h", "the previous page", owner="overlaid")
    def backward(self) -> None:
        self.position = (self.position - 1) % len(self.pages)

    @action("enter q", "close", owner="overlaid")
    def done(self) -> None:
        self.back()
