"""A report is passed on, so it shows no value of a key, a group or an id that names someone."""

import html
import re
from dataclasses import dataclass, replace
from typing import Self

from workbench.base.columns import column_kind
from workbench.base.findings import Finding
from workbench.deploy.identities import naming_columns
from workbench.export.report.data import ReportData
from workbench.export.report.sections import Evaluation
from workbench.sources.formats import level_key
from workbench.sources.infer import ID_NAME
from workbench.sources.table import MOST_ANONYMOUS

QUOTED = re.compile(r"(?<=<code>)[^<]+(?=</code>)")


@dataclass(frozen=True)
class Redaction:
    columns: set[str]
    cells: set[str]  # of those, each as its `level_key`

    @classmethod
    def of(cls, report: ReportData) -> Self:
        card, rows = report.card, report.rows
        joined = [name for link in card.related for name in link.outputs if ID_NAME.search(name)]
        labels = [n for n in (*naming_columns(card), *joined) if column_kind(rows[n]) != "number"]
        columns = {name for name in labels if rows[name].nunique() > MOST_ANONYMOUS}
        cells = {level_key(str(cell)) for name in columns for cell in rows[name].dropna().unique()}
        return cls(columns, cells - {level_key(name) for name in rows})

    def evaluation(self, evaluation: Evaluation) -> Evaluation:
        slices = [each for each in evaluation.weak_slices if self.columns.isdisjoint(each.columns)]
        curves = [each for each in evaluation.dependence if each.column not in self.columns]
        summary = evaluation.summary
        if summary and slices[:1] != evaluation.weak_slices[:1]:
            summary = replace(summary, weak_slices=None)
        return replace(evaluation, summary=summary, weak_slices=slices, dependence=curves)

    def findings(self, findings: list[Finding] | None) -> list[Finding] | None:
        return findings and [
            each
            if self.columns.isdisjoint(each.columns)
            else each.model_copy(update={"figure": None})
            for each in findings
        ]

    def page(self, page: str) -> str:
        """Without the cells that its messages quote."""

        def shown(quoted: re.Match[str]) -> str:
            return "…" if level_key(html.unescape(quoted[0])) in self.cells else quoted[0]

        return QUOTED.sub(shown, page)
