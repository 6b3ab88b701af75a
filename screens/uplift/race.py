"""The race of the uplift models."""

from rich.text import Text

from screens.models.leaderboard import RaceView
from screens.style import QUIET, line, press, styled
from screens.uplift.goal import study_in
from workbench.base.text import count, duration


class UpliftRaceView(RaceView):
    HELP = """No row shows its own effect, so models are scored by the R-loss on rows they did not
    train on. The R-score is the share of it that they remove, against the baseline: the same effect
    for everyone. Outcomes are noisy, so 0.001 can be a real gain.

    A name is a learner and a model: t models each arm's outcome, x each row's imputed effect, and
    dr its doubly robust score. The blend shrinks them toward the baseline.

    The baseline stays first unless one test of all the learners shows that effects differ.
    ● marks the model that Evaluate and Deploy use."""

    def _plan(self) -> list[str | Text]:
        if self.racing:
            return ["", "Cross-fitting the doubly robust scores…"]
        study, chosen = study_in(self), self.store.recipe.models
        problem = study.problem
        plan = {
            "Models": ", ".join(chosen.names or ["T, X and doubly robust learners"]),
            "Budget": duration(chosen.budget),
            "Scored": f"by R-score, on {count(len(problem.X), 'row')}",
            "Holdout": f"{count(len(problem.X_holdout), 'row')}, which value the policy",
        }
        lines = (line((label.ljust(9), QUIET), said) for label, said in plan.items())
        notes = (styled(note, QUIET) for note in study.notes())
        return ["", press("Enter", "to race."), "", *lines, "", *notes]
