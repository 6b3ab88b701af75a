"""Which columns are known when a prediction is made, those that the score rests on first."""

from typing import TYPE_CHECKING

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.findings.overlay import Findings
from screens.style import ACCENT, ERROR, GOOD, QUIET, WARNING, failed, line, styled
from screens.view import View
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError, listed
from workbench.base.findings import Finding
from workbench.base.text import count, percent, score
from workbench.checks.inspections import accused, unconfirmed
from workbench.problem.leaking_columns import doubted_columns
from workbench.store import Store

if TYPE_CHECKING:
    from workbench.features.reliance import Reliance, Reliances


class KnownView(View):
    TITLE = "Known when"
    COVERS = ("available and unavailable columns, leaks",)
    HELP = """Picture the moment at which you will need the prediction. Is this column filled in by
    then? A flight's departure delay is not, the day before. No statistic can be sure of such a
    leak, so the columns marked ? wait for your answer. A finding names those marked ? leak.

    A quick model is fitted with every column, and again without each. Its gain over the baseline
    is how far it cuts the log loss or squared error of a model that ignores every column. Gain lost
    is the share of that which goes with the column (drop-column importance). Columns that stand in
    for each other are joined by a bracket and left out together.

    A column that is not known reaches no model, and nor does anything that a step makes from it.
    Filters can still read it, and it can still be the time or the group."""

    def build(self) -> list[Widget]:
        self.ask = Prose()
        self.rows = Rows(on_move=self._describe)
        self.detail = Prose(classes="ruled bottom")
        self.found: Reliances | None = None
        self.measuring = False
        return [self.ask, self.rows, self.detail]

    @classmethod
    def applies(cls, store: Store) -> bool:
        return store.recipe.goal.target is not None

    def show(self) -> None:
        """While an answer is being measured, the last figures stay, so that the next can follow."""
        from workbench.features.reliance import RELIANCE  # not for the first screen

        was, trouble = self.found, None
        try:
            self.found, self.measuring = self.need(RELIANCE), False
        except Waiting as waiting:
            self.measuring = True
            trouble = self.store.slot(RELIANCE).error and str(waiting).replace("\n", " ")
        self.aside = "measuring…" if self.measuring and not trouble else ""
        names = self._names()
        metric = self.found.metric if self.found else "Score"
        columns = [Column(), Column("Column"), Column("Known"), Column("Gain lost", right=True)]
        columns.append(Column(f"{metric} without", right=True, format=score))
        self.rows.show(columns, [self._row(name) for name in names], names)
        if self.found is not was and self._open() and self.rows.key not in self._open():
            self.rows.select(self._open()[0])
        self.ask.show(failed(trouble) if trouble else self._question())
        self._describe()

    def _names(self) -> list[str]:
        goal, kinds = self.store.recipe.goal, self.store.table.kinds
        groups = self.found.groups if self.found else []
        weighty = [name for group in groups for name in group.columns]
        usable = [name for name, kind in kinds.items() if kind not in ("id", "empty")]
        rest = self.found.rest if self.found and not self.measuring else usable
        doubted = doubted_columns(self.store.table, goal)
        hidden = [name for name in usable if name in doubted]
        names = dict.fromkeys([*weighty, *rest, *hidden, *goal.available, *goal.unavailable])
        return [name for name in names if name != goal.target]

    def _findings(self) -> list[Finding]:
        checked = [each for each in self.workspace.overlays if isinstance(each, Findings)]
        return [finding for each in checked for finding in each.standing]

    def _open(self) -> list[str]:
        """The columns that the score rests on, and any other that looks like a leak."""
        goal, leading = self.store.recipe.goal, self.found.leading if self.found else []
        suspects = [*accused(self._findings()), *unconfirmed(self._findings())]
        names = dict.fromkeys([*leading, *(n for n in suspects if n in self.store.table.kinds)])
        return [name for name in names if name not in (*goal.available, *goal.unavailable)]

    def _unaccused(self) -> list[str]:
        """The open columns that do not look like leaks."""
        leaks = accused(self._findings())
        return [name for name in self._open() if name not in leaks]

    def _group(self, name: object) -> "Reliance | None":
        groups = self.found.groups if self.found else []
        return next((group for group in groups if name in group.columns), None)

    def _row(self, name: str) -> list[Cell]:
        goal, group = self.store.recipe.goal, self._group(name)
        answer = styled("?", WARNING) if name in self._open() else Text()
        if name in accused(self._findings()):
            answer = styled("? leak", ERROR)
        if name in goal.available or name in goal.unavailable:
            answer = styled("✓ yes", GOOD) if name in goal.available else styled("✗ no", ERROR)
        if group is None:
            return ["", name, answer, None, None]
        first, last = name == group.columns[0], name == group.columns[-1]
        bracket = styled("" if first and last else "┌" if first else "└" if last else "│", QUIET)
        figures: list[Cell] = [percent(round(group.share, 2)), group.without]
        return [bracket, name, answer, *(figures if first else [None, None])]

    def _question(self) -> Text:
        if self.found and not (self.measuring or self._open()):
            return styled("No question is open. You can still mark any column.", QUIET)
        keys = (("a", ACCENT), " yes, ", ("x", ACCENT), " no.")
        return line("Is it known when the prediction is made? ", *keys)

    def _describe(self) -> None:
        name, found = self.rows.key, self.found
        if name in self.store.recipe.goal.unavailable:
            about = f"No model sees `{name}`, or anything that is made from it."
        elif finding := accused(self._findings()).get(str(name)):
            about = finding.message
        elif found is None:
            about = "Measuring drop-column importance. You can answer meanwhile."
        elif group := self._group(name):
            others = len(group.columns) - 1
            together = f" and the {count(others, 'column')} that can stand in" if others else ""
            about = (
                f"A quick model's {found.metric} is {score(found.score)}. It is "
                f"{score(group.without)} without `{name}`{together}."
            )
        elif name not in found.rest:
            about = "Measuring…" if self.measuring else f"No model sees `{name}`."
        else:
            about = (
                f"A quick model's {found.metric} is {score(found.score)}, against a baseline of "
                f"{score(found.baseline)}. Little of that rests on `{name}`."
            )
        self.detail.show(styled(about, QUIET))

    def _answer(self, known: bool) -> None:
        """The same answer again takes it back."""
        goal, name = self.store.recipe.goal, self.rows.key
        if not isinstance(name, str):
            raise WorkbenchError("There is no column here.")
        key, given = ("available", goal.available) if known else ("unavailable", goal.unavailable)
        if name in given:
            rest = [each for each in given if each != name]
            self.store.edit({f"goal.{key}": rest}, f"take back the answer on {name}")
            return
        changes = goal.answered([name], []) if known else goal.answered([], [name])
        self.store.edit(changes, f"mark {name} as {'known' if known else 'not known'}")
        if waiting := self._open():
            self.rows.select(waiting[0])

    @action("a", "mark this column as known when predicting", footer="known")
    def known(self) -> None:
        self._answer(True)

    @action("x", "mark this column as not known when predicting", footer="not known")
    def not_known(self) -> None:
        self._answer(False)

    @property
    def has_open(self) -> bool:
        return bool(self._unaccused()) and not self.measuring

    @action("A", "mark every ? as known, but no ? leak", footer="all known", when="has_open")
    def all_known(self) -> None:
        names = self._unaccused()
        self.store.edit(self.store.recipe.goal.answered(names), f"mark {listed(names)} as known")
