"""Saving an uplift model, and the list of whom to treat."""

from rich.text import Text

from screens.background import Waiting
from screens.deploy.predict import PredictView
from screens.style import QUIET, WARNING, line, press, styled
from screens.uplift.evaluate import effects_in
from workbench.tasks.analyses import SHIP


class TreatView(PredictView):
    HELP = """Each row gets its effect (prediction), the arm to give it (action), and its gain:
    how much better its outcome gets, less the cost. l writes the rows with the greatest gain, as a
    mailing list. The file is read as the training file was, and needs no treatment or outcome.

    An x marks a row that is beyond the training range, and the line below names the columns: the
    treatment, if rows like it were missing from an arm. Trust such an effect less."""
    LISTED = "whom to treat"

    def show(self) -> None:
        if self.has_model or self.job(SHIP):
            super().show()
            return
        model = self.run.chosen(self.store.recipe)
        self.heading, self.aside = f"The policy of {model} of run {self.run.id}", "not saved"
        self.rows.display = self.detail.display = False
        steps = [
            press("Enter", f"to refit {model} and save it."),
            styled(f"Then l writes a ranked list of {self.LISTED}.", QUIET),
            Text(),
        ]
        try:
            found = effects_in(self)
        except Waiting as waiting:
            self.state.show(*steps, styled(str(waiting).partition("\n")[0], QUIET))
            return
        unvalued = found.why_not or "To value it on the holdout, press 5, then r."
        worth = line(("The policy has not been valued. ", WARNING), unvalued)
        verdict = found.targeting.verdict if found.targeting else worth
        self.state.show(*steps, verdict, "", *found.average_lines, styled(found.terms, QUIET))
