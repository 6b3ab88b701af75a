"""The segments' part of the report."""

from dataclasses import dataclass

from workbench.base.chart import Chart, Series
from workbench.estimators.clustering.names import segment_names
from workbench.export.report.data import ReportData
from workbench.tasks.segments.describe import SEGMENTS, Segments, sweep_chart


@dataclass(frozen=True)
class Segmentation:
    found: Segments
    names: list[str]
    scatter: Chart
    sweep: Chart | None


def segmentation(report: ReportData) -> Segmentation | None:
    if (found := report.result(SEGMENTS)) is None:
        return None
    names = segment_names(report.context.recipe, found.numbers)
    series = [
        Series(kind="points", x=each.x, y=each.y, label=name)
        for name, each in zip(names, found.segments, strict=True)
    ]
    scatter = Chart(series=series, x_label=found.axes[0], y_label=found.axes[1])
    sweep = sweep_chart(found.sweep) if len(found.sweep) > 1 else None
    return Segmentation(found, names, scatter, sweep)
