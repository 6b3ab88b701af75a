"""Evaluate, without a target: how many segments, what they are like, and who belongs in which."""

from screens.clustering.map import MapView
from screens.clustering.profiles import ProfilesView
from screens.clustering.rule import RuleView
from screens.clustering.segments import SegmentsView
from screens.clustering.sweep import SweepView
from screens.view import View

VIEWS: list[type[View]] = [SegmentsView, SweepView, ProfilesView, MapView, RuleView]
