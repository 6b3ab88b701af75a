"""The views of the Models stage that search: for parameters, along curves, and for formulas."""

from screens.models.curves import CurvesView
from screens.models.formula import FormulaView
from screens.models.trials import TrialsView
from screens.models.tuning import TuningView
from screens.view import View

VIEWS: list[type[View]] = [TuningView, TrialsView, CurvesView, FormulaView]
