"""Two models of the run, side by side."""

import math

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.choose import Choose
from screens.evaluate.base import ModelView, last_subject
from screens.style import GOOD, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.metrics import METRICS
from workbench.base.text import count, duration, number, percent, score
from workbench.evaluate.side_by_side import SIDE_BY_SIDE, Comparison, Contrast
from workbench.models.run import Run
from workbench.store import Store

STANDINGS = {"first": ("better", GOOD), "second": ("worse", WARNING), None: ("tie", QUIET)}


class SideBySideView(ModelView):
    TITLE = "Two models"
    HELP = """The chosen model against another, on the same folds. Lead is how much better the
    chosen one is, with its 95% interval, paired row by row.

    When the interval includes zero they tie, and the simpler or faster model is the better choice.
    The plot sets each row's two predictions against each other."""

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        known = last_subject(store)
        return known is not None and len(known.done if isinstance(known, Run) else known.models) > 1

    def build(self) -> list[Widget]:
        self.summary, self.rows, self.plot = Prose(), Rows(classes="ruled"), Plot()
        self.rival: str | None = None
        self.plotted = False
        return [self.summary, Split(self.rows, self.plot)]

    @property
    def other(self) -> str:
        """As picked; or else the simplest model that ties, or the best of the rest."""
        rest = [each.value for each in self.model_options() if each.value != self.model]
        if not (rest or self.has_run):
            raise Waiting("This audit has only one model.\nPress 1 to add columns of predictions.")
        if not rest:
            raise Waiting("This run has only one model.\nPress 4, then m to race more.")
        simplest = self.run.simplest_tied if self.has_run else None
        return next((m for m in (self.rival, simplest) if m and m in rest), rest[0])

    def fill(self) -> None:
        model, other = self.model, self.other
        found = self.of_model(SIDE_BY_SIDE, other=other)
        self.heading = f"{model} against {other}"
        self.aside = "out of fold" if self.has_run else self.out_of_fold(self.subject.rows)
        self.summary.show(self._verdict(found), styled(self._alike(found), QUIET))
        self.rows.display = self.wide or not self.plotted
        self.plot.display = self.wide or self.plotted
        self.plot.show(found.chart)
        columns = [
            Column(),
            *(Column(name[:12], True, score) for name in (model, other)),
            Column("Lead", True, lambda lead: number(lead, 2), optional=True),
            *(Column(end, True, lambda lead: number(lead, 2)) for end in ("from", "to")),
            Column(),
        ]
        rows = [_cells(each) for each in found.contrasts]
        for name, seconds in self._times(model, other).items():
            written = ["–" if math.isnan(each) else duration(each) for each in seconds]
            rows.append([name, *written, None, None, None, None])
        self.rows.show(columns, rows)

    def _times(self, *models: str) -> dict[str, list[float]]:
        if not self.has_run:
            return {}
        entries = [self.run.entry(name) for name in models]
        return {
            "fit": [entry.seconds for entry in entries],
            "1 row": [entry.latency_ms / 1000 for entry in entries],
        }

    def _verdict(self, found: Comparison) -> Text:
        if not found.contrasts:
            return styled("No metric is defined for both on these rows.")
        main = found.contrasts[0]
        winner = {"first": self.model, "second": self.other}.get(main.winner or "")
        standing = f"{winner} is better" if winner else "They tie"
        if not main.lead.has_interval:
            return line(("No verdict", STRONG), f": {main.lead.why}.")
        won = f"; {self.model} wins {found.folds_won} of {count(found.folds, 'fold')}."
        verdict = styled(f"{standing} on {METRICS[main.metric].label}", STRONG)
        return line(verdict, won if self.has_run else "")

    def _alike(self, found: Comparison) -> str:
        if self.subject.classes and math.isnan(found.agreement):
            return ""
        if self.subject.classes:
            return f"They give the same class to {percent(found.agreement)} of the rows."
        return f"Their errors have a correlation of {number(found.agreement, 2)}."

    @action("enter", "choose the model to compare with", footer="compare with")
    def choose_other(self) -> None:
        options = [option for option in self.model_options() if option.value != self.model]

        def pick(name: str) -> None:
            self.rival = name

        self.shell.open(Choose("Compare with", options, pick, self.other))

    @action("s", "swap them: evaluate and deploy the other model", footer="swap")
    def swap(self) -> None:
        model, other = self.model, self.other
        self.use(other)
        self.rival = model
        self.shell.say(f"Evaluate and {'Deploy' if self.has_run else 'Report'} use {other}.")

    @action("t", "switch between the table and the plot", footer="table or plot")
    def turn(self) -> None:
        self.plotted = not self.plotted


def _cells(each: Contrast) -> list[Cell]:
    label, lead = METRICS[each.metric].label, each.lead
    return [
        label,
        each.first,
        each.second,
        lead.value,
        lead.low,
        lead.high,
        styled(*STANDINGS[each.winner]) if lead.has_interval else None,
    ]
