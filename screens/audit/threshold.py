"""The threshold of an audited model, which for a raw score is a cutoff in its own units."""

import math

from rich.text import Text

from screens.actions import action
from screens.dialogs.ask import Ask, parse_number
from screens.evaluate.threshold import EVEN, ThresholdView
from screens.style import ACCENT, QUIET, WARNING, line
from workbench.base.errors import WorkbenchError
from workbench.base.text import number
from workbench.tasks.audit.columns import AuditedModel


class CutoffView(ThresholdView):
    """A raw score moves by its rank, so that a step is the same share of the rows in any units."""

    HELP = """A row whose probability is at the threshold or above is predicted positive (+), and
    you act on it. Recall is the share of the actual positives that you find, and precision the
    share of the predicted positives that are right. A lower threshold trades precision for recall.

    Moving it is a trial; Enter keeps it for the other views and the report. Until you keep one it
    is 0.5. A raw score has a cutoff in its own units, and a step moves it past 1% of the rows.

    Press $ to say what each outcome is worth, and see the profit beside acting on everyone or no
    one. Press c if you can act on only so many.

    A threshold that is picked on these rows looks a little better on them than it will on others,
    so the best one is never used unless you keep it."""
    NOT_FOR = ("labels",)

    @property
    def audited(self) -> AuditedModel:
        assert self.audit
        return self.audit.model(self.model)

    @property
    def of_scores(self) -> bool:
        return self.limited_to == "ranks"

    @property
    def rises(self) -> bool:
        return self.audited.of == self.subject.classes[1]

    @property
    def kept(self) -> float | None:
        return self.sweep.cutoff_rank if self.of_scores else self.store.recipe.goal.threshold

    @property
    def in_use(self) -> float:
        return EVEN if self.kept is None else self.kept

    def _metric(self) -> str:
        return self.audited.metric

    def _rule(self) -> str:
        if self.of_scores:
            return f"Act {'from' if self.rises else 'up to'} a score of "
        return super()._rule()

    def _shown(self, threshold: float) -> str:
        if self.of_scores:
            return number(self.sweep.last_score(threshold))
        return super()._shown(threshold)

    def _listed(self, threshold: float) -> str:
        return self._shown(threshold) if self.of_scores else super()._listed(threshold)

    def _standing(self) -> Text:
        if self.threshold != self.in_use or (self.of_scores and self.kept is None):
            return line(("a trial; ", WARNING), ("Enter", ACCENT), " keeps it")
        return line((f"in use, as {'the default' if self.kept is None else 'you set it'}", QUIET))

    def _keep_cutoff(self, cutoff: float) -> None:
        assert self.store.recipe.audit
        if math.isnan(cutoff):
            raise WorkbenchError("This acts on no row. Lower it first.")
        cutoffs = self.store.recipe.audit.cutoffs | {self.model: cutoff}
        self.store.edit({"audit.cutoffs": cutoffs}, "set the cutoff")

    @action("enter", "keep this threshold", footer="keep")
    def keep(self) -> None:
        if self.of_scores:
            self._keep_cutoff(self.sweep.last_score(self.threshold))
        else:
            super().keep()

    @action("=", "type a threshold")
    def type_threshold(self) -> None:
        def accept(typed: str) -> None:
            self._keep_cutoff(parse_number(typed))

        if self.of_scores:
            self.shell.open(Ask("Cutoff", accept, self._shown(self.threshold)))
        else:
            super().type_threshold()

    @action("b", "try the best threshold", footer="best")
    def follow_best(self) -> None:
        if (best := self.sweep.best) is None:
            raise WorkbenchError("Press $ and give a payoff, to have a best threshold.")
        self._try(best)
