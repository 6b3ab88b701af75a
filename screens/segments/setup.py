"""The options of a race of clustering methods."""

from screens.dialogs.choose import Option
from screens.models.setup import SetupView
from screens.widgets.form import Field
from workbench.problem.problem import Problem


class SegmentsSetupView(SetupView):
    def task_fields(self, problem: Problem) -> list[Field]:
        hint = "Unscaled, the column with the largest numbers decides the segments alone."
        options = [Option(True, "yes"), Option(False, "no")]
        return [self.choice_field("Scale columns", "clustering.scale", options, hint)]
