"""Evaluate, without a target: how many segments, what they are like, and who belongs in which."""

from screens.segments.map import MapView
from screens.segments.profiles import ProfilesView
from screens.segments.rule import RuleView
from screens.segments.segments import SegmentsView
from screens.segments.sweep import SweepView
from screens.view import View

VIEWS: list[type[View]] = [SegmentsView, SweepView, ProfilesView, MapView, RuleView]
