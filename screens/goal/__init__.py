"""Stage 1: what to predict, what counts as success, and what is known when."""

from screens.goal.form import GoalView
from screens.goal.known import KnownView
from screens.goal.money import MoneyView

VIEWS = [GoalView, KnownView, MoneyView]
