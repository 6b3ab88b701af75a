"""Stage 2: what is in the table, and how it was read."""

from screens.data.browser import RowsView
from screens.data.columns import ColumnsView
from screens.data.compare import CompareView
from screens.data.distribution import DistributionView, QuantileView
from screens.data.heat_map import CorrelationsView
from screens.data.missing import MissingView
from screens.data.overview import OverviewView
from screens.data.pairs import PairsView, TargetView
from screens.data.reading import ReadingView
from screens.data.related import RelatedView
from screens.data.source import SourceView

VIEWS = [
    *(ColumnsView, OverviewView, SourceView, ReadingView, DistributionView, QuantileView),
    *(MissingView, RowsView, CorrelationsView, PairsView, TargetView, RelatedView, CompareView),
]
