"""The Data stage, which every task has."""

from screens.data.browser import RowsView
from screens.data.columns import ColumnsView
from screens.data.compare import CompareView
from screens.data.correlations import CorrelationsView
from screens.data.missing import MissingView
from screens.data.queries import QueriesView
from screens.data.reading import FileView
from screens.data.source import SourceView
from screens.stages import Stage
from screens.view import View


def data_stage(*more: type[View], missing: type[View] = MissingView) -> Stage:
    views: list[type[View]] = [
        ColumnsView,
        RowsView,
        missing,
        CorrelationsView,
        CompareView,
        FileView,
    ]
    return Stage("data", [*views, SourceView, QueriesView, *more])
