"""The parts of the Compare view: its list, its warnings and its plot."""

from collections.abc import Hashable

from rich.text import Text

from screens.style import QUIET, STRONG, WARNING, line, press, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.rows import Rows
from workbench.base.errors import listed
from workbench.checks.few_rows import few_rows_text
from workbench.checks.no_overlap import overlap_text
from workbench.checks.readout import Readout
from workbench.data.compare.comparison import Comparison, Contrast, lift_text, p_text
from workbench.data.compare.facts import grounds, segment_rows, segments_verdict, size_text

MOST_NAMED = 3  # columns
FEWEST_PLOT_LINES = 8  # a legend, four rows, and an axis with its ticks and its name


class ContrastRows(Rows):
    """Of one value, its groups with the reference first. Of several, a row for each test."""

    def show_readout(self, readout: Readout) -> None:
        self.has_cursor = len(readout.pairs) > 1
        keys: list[Hashable] = [(x.by, x.value, each.group.name) for x, each in readout.pairs]
        fresh = self.key not in keys
        if len(readout.comparisons) > 1:
            columns = [Column(), Column("", True, optional=True), Column()]
            self.show(columns, _tests(readout), keys)
        else:
            (found,) = readout.comparisons
            columns = [Column(), Column("", True), Column("", True, found.amount), Column()]
            self.show(columns, _groups(found), ["reference", *keys])
        if fresh:
            self.select(keys[0])


def _groups(found: Comparison) -> list[list[Cell]]:
    groups = [found.reference, *(each.group for each in found.contrasts)]
    outcomes = [_outcome(found, each) if len(groups) > 2 else Text() for each in found.contrasts]
    return [
        [group.name, size_text(group, found.group_column), group.mean, outcome]
        for group, outcome in zip(groups, [styled("reference", QUIET), *outcomes], strict=True)
    ]


def _tests(readout: Readout) -> list[list[Cell]]:
    named = len({contrast.group.name for _, contrast in readout.pairs}) > 1
    return [
        [
            f"{found.value} · {each.group.name}" if named else found.value,
            found.gap(each.difference),
            _outcome(found, each),
        ]
        for found, each in readout.pairs
    ]


def _outcome(found: Comparison, contrast: Contrast) -> Text:
    test = "clear" if contrast.significant else "unclear"
    if contrast.unsupported:
        test = "no test"
    elif found.assigned:
        test = p_text(contrast.p_value)
    figures = f"{lift_text(contrast.lift):>6}  {test}", "" if contrast.significant else QUIET
    return line(figures, (" !" if contrast.few_rows else "", WARNING))


class SegmentRows(Rows):
    def show_segments(self, found: Comparison, contrast: Contrast) -> None:
        self.has_cursor = False
        columns = [Column(found.within or ""), Column("", True, optional=True)]
        columns += [Column(found.noun, True), Column("95% joint")]
        self.show(columns, segment_rows(found, contrast))


def doubts(readout: Readout) -> list[Text]:
    """What puts every figure in doubt, and so stands above them."""
    lines = []
    for each in readout.findings:
        if each.check == "repeated-rows":
            lines.append(
                styled(f"! Rows share their `{each.columns[0]}`. Press ! to fix.", WARNING)
            )
        elif each.check == "sample-ratio" and readout.allocation:
            mark, style = ("", QUIET) if each.severity == "info" else ("! sample-ratio: ", WARNING)
            lines.append(styled(mark + readout.allocation.summary, style))
        elif each.check == "confounded" and each.severity != "info":
            name = each.columns[1]
            lines.append(styled(f"! confounded: they also differ in `{name}`.", WARNING))
        elif each.check == "post-treatment" and each.severity != "info":
            lines.append(styled(f"! Did {listed(each.columns, 2)} come first? Press !", WARNING))
    if not readout.headline.assigned:
        lines.append(line(("? ", WARNING), "Were the groups drawn by lot? ", press("d", "to say.")))
    return lines


def conclusions(found: Comparison, contrast: Contrast, most_named: int = MOST_NAMED) -> list[Text]:
    mark = "! small-effect: " if found.is_small(contrast) else ""
    lines = [line((mark, WARNING), (found.verdict(contrast), STRONG))]
    lines += map(styled, grounds(found, contrast, most_named))
    if contrast.segments:
        lines.append(styled(segments_verdict(found, contrast, bool(found.assigned)), STRONG))
    if contrast.overlap and contrast.overlap.lacking and contrast.unsupported:
        lines.append(line(("! no-overlap: ", WARNING), overlap_text(found, contrast)))
        if contrast.overlap.comparable and not found.trimmed:
            lines.append(press("t", "to compare only those."))
    if contrast.few_rows:
        lines.append(line(("! few-rows: ", WARNING), few_rows_text(found, contrast)))
    return lines


class PlotIfRoom(Plot):
    def draw(self, width: int, height: int) -> list[Text]:
        if height < FEWEST_PLOT_LINES:
            return [styled("Enter shows the plots and the details.", QUIET)]
        return super().draw(width, height)
