"""Which columns matter."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.features.base import FeaturesView
from screens.style import ACCENT, GOOD, QUIET, STRONG, line, styled
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError, listed
from workbench.features.rank import RANKING, RankedColumn, Ranking

VERDICT_STYLES = {"keep": GOOD, "unsure": "", "noise": QUIET}
VERDICT_LINES = {
    "keep": "clearly beats the random probes.",
    "unsure": "beats the random probes, but not by enough to be sure.",
    "noise": "adds no more than a random column does, given the others.",
}


class RankingView(FeaturesView):
    TITLE = "Ranking"
    HELP = """r is the correlation with the target. It sees straight lines only, one column at a
    time; for a category it has no sign. A column can have r = 0 and still decide the outcome.

    Importance is how much worse boosted trees do on unseen rows when the column is shuffled, as a
    share of the error of knowing nothing. Random columns, the probes, go through the same test:
    what does not beat the best of them is noise. Columns that are nearly copies of each other are
    shuffled together and share their figure.

    It ranks the columns as your steps leave them, on the training rows."""

    def build(self) -> list[Widget]:
        self.rows = Rows(markable=True)
        self.detail = Prose(classes="ruled detail")
        self.ranking: Ranking | None = None
        return [self.rows, self.detail]

    def show(self) -> None:
        self.ranking = None
        ranking = self.ranking = self.newest(RANKING)
        self.aside = self.aside or ranking.notes[0]
        gone = {name for step in self.store.recipe.steps for name in step.build().removes()}
        features = [each for each in ranking.features if each.name not in gone or not self.stale]
        top = max([ranking.probe, *(each.importance for each in features)])
        rows: list[list[Cell]] = [
            [
                each.name,
                each.correlation,
                Bar(
                    max(each.importance, 0), top, style=ACCENT if each.verdict == "keep" else QUIET
                ),
                each.importance,
                styled(each.verdict, VERDICT_STYLES[each.verdict]),
            ]
            for each in features
        ]
        keys = [each.name for each in features]
        above = sum(each.importance > ranking.probe for each in features)
        probe = styled("┄ random probe ┄", QUIET)
        rows.insert(above, [probe, None, Bar(ranking.probe, top, style=QUIET), ranking.probe, ""])
        keys.insert(above, "")
        columns = [
            Column("Column"),
            Column("r", True, "{:z.2f}".format),
            Column(optional=True),
            Column("Importance", True, "{:z.3f}".format),
            Column("Verdict", True),
        ]
        self.rows.marked = [key for key in self.rows.marked if key in keys]
        self.rows.show(columns, rows, keys)
        column = next((each for each in features if each.name == self.rows.key), None)
        pairs = [signal.label for signal in ranking.signals if len(signal.columns) == 2]
        strongest = line(("Strongest pairs: ", QUIET), ", ".join(pairs[:3]) or "none found")
        self.detail.show(
            about(ranking, column), strongest, styled(" ".join(ranking.notes[1:]), QUIET)
        )

    @property
    def stale(self) -> bool:
        return self.store.slot(RANKING).value is None

    def drop(self, names: list[str]) -> None:
        assert self.ranking
        if len(names) >= len(self.rows.keys) - 1:
            raise WorkbenchError("That would leave no column to learn from.")
        costs = self.ranking.cost_of_dropping(names)
        self.add_steps([{"op": "drop_columns", "columns": names}], f"Drop {listed(names, 3)}")
        if costs:
            self.shell.say(f"! {costs[0]} u takes the drop back.")

    @action("x", "drop the marked columns, or this one", footer="drop", when="ranking")
    def drop_marked(self) -> None:
        if not (names := [str(key) for key in self.rows.marked or [self.rows.key] if key]):
            raise WorkbenchError("Put the cursor on a column, or mark some with Space.")
        self.drop(names)

    @action("s", "add a step that selects columns in each fold", footer="select", when="ranking")
    def select_columns(self) -> None:
        if any(step.op == "select" for step in self.store.recipe.steps):
            raise WorkbenchError("The recipe selects columns already.")
        self.set_steps([*self.store.recipe.steps, {"op": "select"}], "select columns")
        self.shell.say("Each fold now drops its own noise, so the score is unbiased. u undoes.")


def about(ranking: Ranking, column: RankedColumn | None) -> Text:
    if column is None:
        return styled("The best of several random columns, tested in the same way as the rest.")
    if column.untested:
        return line((column.name, STRONG), " is free text, which is not tested. Add text vectors.")
    remark = ranking.remark(column)
    extra = (
        f" It {'matters' if remark.startswith('through') else 'was'} {remark}." if remark else ""
    )
    spread = (f" (±{2 * column.error:.3f}) ", QUIET)
    return line((column.name, STRONG), spread, VERDICT_LINES[column.verdict], extra)
