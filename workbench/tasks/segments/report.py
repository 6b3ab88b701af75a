"""The segments' part of the report, and of what `run` prints."""

from dataclasses import dataclass
from typing import Any

from workbench.base.chart import Chart, Series
from workbench.base.recipe import Recipe
from workbench.base.text import percent
from workbench.estimators.clustering.names import segment_names
from workbench.export.report.data import ReportData
from workbench.export.report.page import Section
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


def listed_segments(found: Segments, recipe: Recipe) -> list[dict[str, Any]]:
    named = zip(segment_names(recipe, found.numbers), found.segments, strict=True)
    return [{"name": name, "share": each.share, "summary": each.summary} for name, each in named]


def conclusion(segments: list[dict[str, Any]]) -> Section:
    rows = [[each["name"], percent(each["share"]), each["summary"]] for each in segments]
    return Section("The segments", table=[["Segment", "Rows", "What sets it apart"], *rows])
