"""The race of the uplift models."""

from collections.abc import Sequence

from screens.models.leaderboard import RaceView
from screens.uplift.goal import study_in
from workbench.base.text import count
from workbench.models.fold_map import fold_map


class UpliftRaceView(RaceView):
    HELP = """No row shows its own effect, so models are scored by the R-loss on rows they did not
    train on. The R-score is the share of it that they remove, against the baseline: the same effect
    for everyone. Outcomes are noisy, so 0.001 can be a real gain.

    A name is a learner and a model: t models each arm's outcome, x each row's imputed effect, and
    dr its doubly robust score. The blend shrinks them toward the baseline.

    The baseline stays first unless one test of all the learners shows that effects differ.
    ● marks the model that Evaluate and Deploy use."""
    PREPARING = "Cross-fitting the doubly robust scores…"
    OPEN_ENDED = False

    def planned(self) -> tuple[dict[str, str], Sequence[str]]:
        study, names = study_in(self), self.store.recipe.models.names
        self.folds.show(self.derive(fold_map, study.problem))
        plan = {
            "Models": ", ".join(names or ["T, X and doubly robust learners"]),
            "Scored": f"by R-score, on {count(len(study.problem.X), 'row')}",
            "Holdout": f"{count(len(study.problem.X_holdout), 'row')}, which value the policy",
        }
        return plan, study.notes()
