"""The regularisation curve and the learning curve."""

from textual.widget import Widget

from screens.actions import action
from screens.background import Waiting
from screens.metrics import direction
from screens.models.tuning import pick_one_model
from screens.style import QUIET, styled
from screens.view import View
from screens.widgets.cells import Column
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.metrics import METRICS
from workbench.base.text import number, score
from workbench.estimators.models.catalog import models
from workbench.models.learning_curves import LEARNING, REGULARISATION, Curve
from workbench.problem.analysis import Analysis
from workbench.store import Store


class CurvesView(View):
    TITLE = "Curves"
    HELP = """Whether a model overfits, and whether more rows would help.

    The score on the rows a model trained on, beside its score on rows it did not.

    The regularisation curve moves the parameter that restrains the model. Where training improves
    and validation gets worse, the model overfits; where both are poor, it underfits.

    The learning curve trains on more and more rows. If validation is still improving at the right
    edge, more rows will help. If the two lines have met, they will not."""
    WATCHES = (*View.WATCHES, "jobs")

    @classmethod
    def is_listed(cls, store: Store) -> bool:
        return False

    def build(self) -> list[Widget]:
        self.plot, self.rows, self.verdict = Plot(), Rows(), Prose(classes="ruled")
        self.rows.display = False
        self.learning = False
        self.picked: str | None = None
        return [self.plot, self.rows, self.verdict]

    @property
    def analysis(self) -> Analysis[..., Curve]:
        return LEARNING if self.learning else REGULARISATION

    @property
    def model(self) -> str:
        """The one picked here, or else the race's best single model."""
        raced = (
            [e.candidate.model for e in self.store.run.done if e.candidate]
            if self.store.run
            else []
        )
        suited = [
            n for n, spec in models().items() if spec.space and self.problem.task in spec.tasks
        ]
        return next(name for name in [self.picked, *raced, *suited] if name and name in suited)

    def show(self) -> None:
        kind = "learning" if self.learning else "regularisation"
        self.heading = f"{kind.capitalize()} curve of {self.model}"
        slot = self.store.slot(self.analysis, model=self.model)
        curve = slot.value or slot.partial
        if curve is None or not curve.scored:
            idle = slot.error or "It fits the model up to 7 times on every fold."
            raise Waiting(
                "Drawing…" if slot.job else f"Press Enter to draw the {kind} curve.\n{idle}"
            )
        metric = METRICS[curve.metric]
        self.aside = direction(metric)
        self.plot.show(curve.chart(ticked=not self.learning))
        self.rows.show(
            [
                Column(curve.axis, True),
                Column("Training", True, score),
                Column("Validation", True, score),
                Column("±", True, lambda margin: number(margin, 2)),
            ],
            [
                (
                    p.label,
                    p.training,
                    p.validation,
                    max(p.high - p.validation, p.validation - p.low),
                )
                for p in curve.points
            ],
        )
        self.verdict.show(curve.verdict or "Drawing…", *(styled(n, QUIET) for n in curve.notes))

    @action("enter", "draw this curve", footer="draw")
    def draw_curve(self) -> None:
        if self.store.slot(self.analysis, model=self.model).value is None:
            self.store.start(self.analysis, model=self.model)
        else:
            self.shell.say("This curve is up to date.")

    @action("t", "switch between the regularisation and the learning curve", footer="other curve")
    def other_curve(self) -> None:
        self.learning = not self.learning

    @action("m", "choose the model", footer="model")
    def choose_model(self) -> None:
        def accept(model: str) -> None:
            self.picked = model
            self.draw_curve()

        self.shell.open(pick_one_model(self.store, self.problem.task, accept, self.model))

    @action("v", "switch between the plot and its values", footer="values")
    def values(self) -> None:
        self.plot.display, self.rows.display = self.rows.display, self.plot.display
