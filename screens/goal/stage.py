"""The Goal stage of a classification or a regression."""

from screens.goal.events import EventsView
from screens.goal.form import GoalView
from screens.goal.known import KnownView
from screens.goal.log import LogGoalView
from screens.goal.money import MoneyView
from screens.stages import Stage

GOAL = Stage("goal", [GoalView, LogGoalView, EventsView, KnownView, MoneyView])
