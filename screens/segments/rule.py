"""How a new row gets its segment."""

import math

from textual.widget import Widget

from screens.segments.base import ClusteringView
from screens.style import QUIET, line
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.text import percent


class RuleView(ClusteringView):
    TITLE = "Rule"
    HELP = """Deploy assigns new rows by the exact rule, after the same steps and scaling.

    The conditions are a shortcut for people, in the file's own units. "Rows" is the share of the
    table that meets them, and Precision the share of those that the exact rule puts in the same
    segment. A missing value counts as the column's median."""

    def build(self) -> list[Widget]:
        self.exact, self.rows = Prose(), Rows(classes="ruled")
        return [self.exact, self.rows]

    def show(self) -> None:
        found = self.found()
        names, self.heading = self.names(found), "The rule for new rows"
        exact = found.exact_rule
        if not math.isnan(found.agreement):
            share = percent(found.agreement)
            exact += f" The shortcuts below agree with it on {share} of unseen rows."
        self.exact.show(exact)
        rows: list[tuple[Cell, ...]] = []
        for rule in found.rules:
            first, *rest = rule.conditions or ["always"]
            rows.append((names[rule.segment], first, rule.share, rule.purity))
            rows += [("", line(("and ", QUIET), each), None, None) for each in rest]
        shares = [Column("Rows", True, percent), Column("Precision", True, percent)]
        self.rows.show(["Segment", "When", *shares], rows, empty="No column gives a shortcut.")
