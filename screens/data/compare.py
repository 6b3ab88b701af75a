"""Comparing columns between groups."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.data.compare_details import Details
from screens.data.compare_settings import CompareSettings
from screens.data.readout import ContrastRows, PlotIfRoom, SegmentRows, conclusions, doubts
from screens.data.shown import showing
from screens.style import QUIET, fact_lines, styled
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding
from workbench.checks.readout import READOUT, Readout, read_out_table
from workbench.data.compare.comparison import Comparison, Contrast
from workbench.data.compare.facts import contrast_facts, main_facts


class CompareView(CompareSettings):
    TITLE = "Compare"
    HELP = """Each group against a reference group. With enough rows any difference is significant,
    so read the p-value last: first ask how large the difference is, and how large it could be.

    A difference is not a cause. Press d to say whether the groups were drawn by lot; until then the
    p-values are only in the details. If they were, it is an effect, and adjusting for what was
    known beforehand narrows its interval. If not, the groups may differ in much else. Models then
    compare rows that are alike in the other columns (a doubly robust estimate), which is right only
    if no cause is hidden.

    The relative difference, or lift, is a share of the reference. Detectable is the smallest true
    difference that this many rows would find four times in five. Cohen's
    d is the difference in pooled standard deviations, and h its match for rates: 0.2 is called
    small, 0.5 medium and 0.8 large. That does not say what a difference is worth; your own smallest
    difference that matters does. KS is the widest gap between the two cumulative distributions,
    from 0 to 1. A PSI under 0.1 is customarily little change, and one over 0.25 a major one.

    Mark several values with space: p-values and intervals are corrected for all their tests. They
    also allow for the goal's group, time and weight. When the target that you chose is one of the
    columns, the holdout is left out until you ask for all rows."""
    COVERS = (
        *("experiment", "A/B test", "lift", "planned split", "causal effect", "confounding"),
        *("CUPED", "segments", "sequential test", "propensity"),
    )
    DEFAULT_CSS = """
    CompareView ContrastRows { max-height: 28%; }
    CompareView Prose.scope { min-height: 0; max-height: 2; }
    """

    def build(self) -> list[Widget]:
        self.all_rows = False
        self.readout: Readout | None = None
        self.findings: list[Finding] = []
        self.scope, self.groups = Prose(classes="scope"), ContrastRows(classes="fit")
        self.figures, self.segments, self.plot = Prose(), SegmentRows(), PlotIfRoom()
        return [self.scope, self.groups, self.figures, self.segments, self.plot]

    @property
    def uses_target(self) -> bool:
        asked, target = self.asked, self.store.recipe.goal.target
        if not (target and self.store.task.has_target):
            return False
        adjusts_for_all = asked.assigned == "observed" and not asked.adjust
        return adjusts_for_all or target in (*asked.values, asked.by, asked.within, *asked.adjust)

    def _read_out(self) -> tuple[Readout, bool]:
        """And whether it is of the training rows only. Fitting models takes a job."""
        recipe, seen = self.recipe, showing(self)
        every_row = seen.every_row or self.all_rows or not self.uses_target
        seen = seen.model_copy(update={"every_row": every_row})
        try:
            problem = None if every_row else self.problem
        except Waiting:
            raise
        except WorkbenchError as error:
            raise WorkbenchError(f"{error}\nPress a to compare on all rows.") from error
        if recipe.compare.adjust or recipe.compare.assigned == "observed":
            found = self.need(READOUT, showing=seen.model_dump())
        else:
            found = self.derive(read_out_table, self.store.table, recipe, seen, problem)
        return found, problem is not None and len(problem.y) < len(self.store.table.frame)

    def show(self) -> None:
        asked = self.asked
        self.findings, self.readout, self.heading, self.aside = [], None, "", ""
        if not (asked.values and asked.by):
            raise WorkbenchError(
                "No two columns suggest themselves.\n"
                "Press v for the column to compare, and b for the one that names the groups."
            )
        readout, held_out = self._read_out()
        self.readout, self.findings = readout, readout.findings
        self.groups.show_readout(readout)
        found, contrast = self.comparison, self.contrast
        self.heading = f"{found.measure}, by {found.by}"
        rows = "filtered rows" if readout.scope else "all rows"
        rows = "training rows; a for all" if held_out else rows
        self.aside = f"{rows}; {found.left_out:,} left out" if found.left_out else rows
        self.scope.show(styled(" ".join(readout.scope), QUIET) if readout.scope else None)
        self.figures.show(*doubts(readout), *self._facts(readout), *conclusions(found, contrast))
        self.segments.display, self.plot.display = bool(contrast.segments), not contrast.segments
        self.segments.show_segments(found, contrast)
        self.plot.show(contrast.overlap.figure if contrast.overlap else contrast.figure)

    def _facts(self, readout: Readout) -> list[Text]:
        """What has no room here stands in the details."""
        found, contrast = self.comparison, self.contrast
        if found.adjusted_for or found.within:
            return fact_lines(main_facts(found, contrast))
        facts = contrast_facts(found, contrast)
        if not found.assigned:  # a p-value would be read as a proof of cause
            facts = [fact for fact in facts if fact[0] not in ("Test", "Tests")]
        if len(readout.comparisons) > 1 or not found.assigned:
            facts = facts[:-1]
        if len(readout.comparisons) > 1 and found.scale != "mix":
            means = (
                f"{found.amount(x.mean)} in {x.name}" for x in (found.reference, contrast.group)
            )
            facts.insert(0, ("Groups", ", ".join(means)))
        return fact_lines(facts)

    @property
    def answered(self) -> list[str]:
        """The keys of the background checks' findings that were judged here by the user's plan."""
        said = self.store.recipe.compare
        by, judged = said.by or "", [each.rpartition("=")[0] for each in said.matters]
        asked = [["small-effect", *sorted([value, by])] for value in judged if value]
        if said.split or said.assigned == "observed":
            asked.append(["sample-ratio", by])
        return [":".join(each) for each in asked]

    @property
    def comparison(self) -> Comparison:
        """The value under the cursor."""
        return self._under_cursor()[0]

    @property
    def contrast(self) -> Contrast:
        return self._under_cursor()[1]

    def _under_cursor(self) -> tuple[Comparison, Contrast]:
        readout = self._shown()
        references = 1 if len(readout.comparisons) == 1 else 0
        return readout.pairs[max((self.groups.index or 0) - references, 0)]

    def _shown(self) -> Readout:
        if self.readout is None:
            raise WorkbenchError("There is no comparison on screen yet.")
        return self.readout

    @action("a", "use all rows, or only the training rows")
    def switch_rows(self) -> None:
        if not self.uses_target or showing(self).every_row:
            raise WorkbenchError("No column here is a target that you chose, so none is held out.")
        self.all_rows = not self.all_rows
        if self.all_rows:
            self.shell.say("This includes the holdout. Do not choose features by it.")

    @action("enter", "show the plots and all the figures", footer="details")
    def enlarge(self) -> None:
        self.shell.open(Details(self._shown(), self.comparison, self.contrast))
