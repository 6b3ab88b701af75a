"""The Data stage, which every task has."""

from screens.data.browser import RowsView
from screens.data.columns import ColumnsView
from screens.data.compare import CompareView
from screens.data.distribution import DistributionView, QuantileView
from screens.data.heat_map import CorrelationsView
from screens.data.missing import MissingView
from screens.data.overview import OverviewView
from screens.data.pairs import PairsView
from screens.data.queries import QueriesView
from screens.data.reading import ReadingView
from screens.data.source import SourceView
from screens.stages import Stage
from screens.view import View

COLUMN_VIEWS = [ColumnsView, OverviewView, SourceView, ReadingView, DistributionView, QuantileView]
TABLE_VIEWS = [MissingView, RowsView, QueriesView, CorrelationsView, PairsView]


def data_stage(*more: type[View]) -> Stage:
    return Stage("data", [*COLUMN_VIEWS, *TABLE_VIEWS, *more, CompareView])
