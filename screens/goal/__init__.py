"""Stage 1: what to predict, and what counts as success."""

from screens.goal.form import GoalView

VIEWS = [GoalView]
