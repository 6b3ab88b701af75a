"""The segments' part of the report, and of what `run` prints."""

from dataclasses import dataclass
from typing import Any

from workbench.base.chart import Chart, Series
from workbench.base.recipe import Recipe
from workbench.base.text import percent
from workbench.estimators.clustering.names import segment_names
from workbench.export.report.data import ReportData
from workbench.export.report.page import Section
from workbench.export.report.redaction import Redaction
from workbench.tasks.segments.describe import SEGMENTS, Segments, sweep_chart
from workbench.tasks.segments.profile import summary


@dataclass(frozen=True)
class Segmentation:
    found: Segments
    names: list[str]
    scatter: Chart
    sweep: Chart | None


def segmentation(report: ReportData) -> Segmentation | None:
    if (found := report.result(SEGMENTS)) is None:
        return None
    found = _without(Redaction.of(report).columns, found)
    names = segment_names(report.context.recipe, found.numbers)
    series = [
        Series(kind="points", x=each.x, y=each.y, label=name)
        for name, each in zip(names, found.segments, strict=True)
    ]
    scatter = Chart(series=series, x_label=found.axes[0], y_label=found.axes[1])
    sweep = sweep_chart(found.sweep) if len(found.sweep) > 1 else None
    return Segmentation(found, names, scatter, sweep)


def _without(naming: set[str], found: Segments) -> Segments:
    """The commonest value of a key or an id names someone."""
    if not naming:
        return found
    columns = [each for each in found.columns if each.name not in naming]
    segments = [
        each.model_copy(update={"summary": summary(columns, k)})
        for k, each in enumerate(found.segments)
    ]
    starts = tuple(f"{name} " for name in naming)
    rules = [e for e in found.rules if not any(c.startswith(starts) for c in e.conditions)]
    return found.model_copy(update={"columns": columns, "segments": segments, "rules": rules})


def listed_segments(found: Segments, recipe: Recipe) -> list[dict[str, Any]]:
    named = zip(segment_names(recipe, found.numbers), found.segments, strict=True)
    return [{"name": name, "share": each.share, "summary": each.summary} for name, each in named]


def conclusion(segments: list[dict[str, Any]]) -> Section:
    rows = [[each["name"], percent(each["share"]), each["summary"]] for each in segments]
    return Section("The segments", table=[["Segment", "Rows", "What sets it apart"], *rows])
