"""Which columns the model relies on, against random probes."""

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.evaluate.base import ModelView, aligned
from screens.style import ACCENT, OF_THE_MODEL, QUIET, STRONG, WARNING, line, styled
from screens.widgets.cells import Bar, Cell, Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from screens.widgets.split import Split
from workbench.base.errors import listed
from workbench.base.text import count, number
from workbench.estimators.models.catalog import models
from workbench.evaluate.built_in_importance import BUILT_IN
from workbench.evaluate.dependence import DEPENDENCE
from workbench.evaluate.permutation_importance import PERMUTATION, Ranking
from workbench.evaluate.probes import Weight

LONG_NAME = 30  # such a name may be cut in the table, so it is written out below
ON_TRAINING_ROWS = "From the training rows, so noise with many values does well."
READINGS = {
    "permutation": "The harm from shuffling a column in unseen rows.",
    "builtin": ON_TRAINING_ROWS,
    "loss": "The harm from doing without a column in unseen rows.",
    "own": ON_TRAINING_ROWS,
}


class ImportanceView(ModelView):
    TITLE = "Importance"
    HELP = """A probe is a random column, added to show what luck alone scores. A column below the
    luckiest probe has not shown that it matters. A column is clearly above the probes when all of
    its 95% interval is.

    Permutation shuffles a column in rows that the model did not see, and works for any model.
    Columns that are nearly copies of each other are shuffled together and joined by +.

    PredictionValuesChange is CatBoost's built-in measure: how much its trees use a column. It comes
    from the training rows, so it rewards noise with many values. LossFunctionChange asks the same
    CatBoost what a column is worth on unseen rows.

    Columns are as the model sees them, after the steps. Importance is not cause."""

    def build(self) -> list[Widget]:
        self.summary, self.rows, self.notes = Prose(), Rows(), Prose()
        self.kind = "permutation"  # a key of READINGS
        self._listed: Ranking | None = None
        self.curve = Plot()
        return [self.summary, Split(self.rows, self.curve), self.notes, Prose(OF_THE_MODEL)]

    @property
    def own_family(self) -> str | None:
        """The model's family, if it is a tree model with a measure of its own."""
        candidate = self.run.entry(self.model).candidate
        family = candidate.model if candidate else None
        return family if family and family != "catboost" and models()[family].importance else None

    def _ranking(self) -> tuple[Ranking, str | None]:
        """And why its probes are missing, if they are: the columns need not wait for them."""
        if self.kind == "own" and not self.own_family:
            self.kind = "permutation"
        if self.kind != "permutation":
            family = self.own_family if self.kind == "own" and self.own_family else "catboost"
            rankings = self.need(BUILT_IN, run=self.run.id, family=family).rankings
            return rankings[1 if self.kind == "loss" else 0], None
        try:
            ranking = self.of_model(PERMUTATION)
        except Waiting:
            if first := self.store.slot(PERMUTATION, run=self.run.id, model=self.model).partial:
                return first, "A first look, while more rows are shuffled…"
            raise
        try:
            return self.of_model(PERMUTATION, probes=True), None
        except Waiting as waiting:
            working = self.workspace.awaited is not None
            return ranking, "Refitting with random probes…" if working else f"No probes: {waiting}"

    def fill(self) -> None:
        ranking, lacking = self._ranking()
        title = "Permutation" if self.kind == "permutation" else ranking.measure
        self.heading = f"{title}: {ranking.model}"
        folds = count(ranking.folds, "fold")
        refit = f"refitted in {folds} of {ranking.rows:,} rows"
        if self.kind == "permutation":
            self.aside = f"{ranking.measure}, {self.out_of_fold(ranking.rows)}"
        else:
            self.aside = f"% of all use, {refit}" if ranking.kind == "builtin" else refit
        self.summary.show(styled(lacking.replace("\n", " "), QUIET) if lacking else _tally(ranking))
        weights = sorted([*ranking.weights, *ranking.probes], key=lambda each: -each.value)
        if ranking is not self._listed:
            self._list(ranking, weights)
        twins = weights[self.rows.index or 0].columns if weights else []
        together = f"Shuffled together: {listed(twins, most=4)}." if len(twins) > 1 else None
        whole = twins[0] if twins and styled(twins[0]).cell_len > LONG_NAME else None
        reading = _no_interval(ranking) or READINGS[self.kind]
        untested = ranking.untested and f"Not tested: {ranking.untested:,} that it uses least."
        self.notes.show(styled(together or whole or untested or reading, QUIET))
        self.curve.display = self.wide
        if self.wide and not lacking:
            self._show_curve(twins)

    def _show_curve(self, columns: list[str]) -> None:
        """The dependence on the column under the cursor, if it is among the first."""
        try:
            curves = self.of_model(DEPENDENCE).curves
        except Waiting as waiting:
            self.curve.show(None, str(waiting).partition("\n")[0])
        else:
            figure = next((each.figure for each in curves if each.column in columns), None)
            self.curve.show(figure, "Text has no curve. Dependence draws any other column's.")

    def _list(self, ranking: Ranking, weights: list[Weight]) -> None:
        values = [0.0, *(each.value for each in weights)]
        high, low = max(values), min(values)
        written = aligned(high - low)
        useful = {id(each) for each in ranking.above_probes}
        probes = {id(each) for each in ranking.probes}
        rows: list[list[Cell]] = []
        for each in weights:
            name, style = styled(" + ".join(each.columns)), ACCENT if id(each) in useful else QUIET
            if id(each) in probes:
                style = WARNING if each is ranking.probes[0] else QUIET
                name = styled("┄┄ random probe ┄┄", style)
            rows.append([name, Bar(each.value, high, low, style), each.value, each.low, each.high])
        columns = [Column("Column"), Column(), Column("Mean", True, written)]
        turned = self._listed is None or self._listed.measure != ranking.measure
        keys = [tuple(each.columns) for each in weights]
        self.rows.show(
            [*columns, *(Column(end, True, written, True) for end in ("from", "to"))], rows, keys
        )
        if turned:
            self.rows.first_row()
        self._listed = ranking

    @action("t", "switch the kind of importance", footer="importance type")
    def next_kind(self) -> None:
        kinds = [kind for kind in READINGS if kind != "own" or self.own_family]
        self.kind = kinds[(kinds.index(self.kind) + 1) % len(kinds)]


def _no_interval(ranking: Ranking) -> str | None:
    return next((f"No interval: {each.why}." for each in ranking.weights if each.why), None)


def _tally(ranking: Ranking) -> Text:
    above, clearly, total = (
        sum(len(each.columns) for each in some)
        for some in (ranking.above_probes, ranking.clearly_above_probes, ranking.weights)
    )
    beat = f" beat the best probe ({number(ranking.luck, 2)})"
    surely = f", {clearly:,} clearly" if above and not _no_interval(ranking) else ""
    return line((f"{above:,} of {count(total, 'column')}", STRONG), beat, surely, ".")
