"""What an audit's predictions are judged by, and what ties its rows together."""

from functools import partial

from screens.audit.form import AuditForm
from screens.dialogs.choose import Choose, Option
from screens.dialogs.payoff import PayoffDialog
from screens.goal.form import PARAMETERS
from screens.metrics import direction, goal_text
from screens.widgets.form import Field
from workbench.base.errors import WorkbenchError
from workbench.base.metrics import METRICS, Metric
from workbench.base.text import number


class ScoringView(AuditForm):
    TITLE = "Scoring"
    COVERS = ("metric, success, payoff", "group, time, weight")
    HELP = """Say what the predictions are judged by, and how good is good enough.

    Set a group column when several rows belong to one customer, patient or site, and a time column
    when the rows follow each other in time. Such rows tell less than their number, and without
    these the intervals are too narrow."""

    def fields(self) -> list[Field]:
        question = "What you want to know, in your own words. It heads the report."
        group = "If rows share a customer, patient or site, the intervals allow for it."
        time = "If the rows follow each other in time, the intervals allow for it."
        return [
            self.text_field("Question", "goal.question", question),
            *self._judging(),
            self.column_field("Group column", "goal.group", group),
            self.column_field("Time column", "goal.time", time),
            self.column_field("Weight", "goal.weight", "How much each row counts.", numbers=True),
        ]

    def _judging(self) -> list[Field]:
        name = self.store.recipe.goal.metric
        if self.summary and name not in METRICS:
            name = self.summary.model(self.summary.chosen(self.store.recipe)).metric
        if not (metric := METRICS.get(name or "")):
            return []
        fields = [self._metric(metric)]
        if metric.name in PARAMETERS:
            label, key, hint = PARAMETERS[metric.name]
            usual = number(getattr(metric, key))
            fields.append(self.number_field(label, f"goal.{key}", hint, usual))
        hint = f"The {metric.label} that would make the model worth using."
        written = partial(goal_text, metric)
        fields.append(self.number_field("Success", "goal.success", hint, shown=written))
        if self.summary and len(self.summary.classes) == 2:
            value, aside = ("set", "") if self.store.recipe.goal.payoff else ("", "none")
            hint = "What each outcome of acting on a prediction is worth."
            fields.append(Field("Payoff", value, self._payoff, hint, aside))
        return fields

    def _payoff(self) -> None:
        if not (self.summary and len(self.summary.classes) == 2):
            raise WorkbenchError("Profit needs a target with two classes.")
        self.shell.open(PayoffDialog(self.store, self.summary.classes))

    def _metric(self, metric: Metric) -> Field:
        options = [
            Option(m.name, m.label, hint=m.line) for m in METRICS.values() if m.task == metric.task
        ]

        def choose(name: str | None) -> None:
            changes: dict[str, object] = {"goal.metric": name, "goal.success": None}
            changes |= {"goal.power": None, "goal.quantile": None}
            if name == "profit":
                self._payoff()
                if self.store.recipe.goal.payoff is None:
                    changes["goal.payoff"] = {"tp": 1, "fp": -1}
            if name != metric.name:
                self.store.edit(changes, "change the metric")

        edit = partial(Choose, "Metric", options, choose, metric.name)
        return Field(
            "Metric", metric.label, edit, metric.line, direction(metric), lambda: choose(None)
        )
