"""The answers to "did this help?": one step with and without, or every imputation of a column."""

import math
from collections.abc import Callable
from typing import Any

from rich.text import Text

from screens.actions import action
from screens.dialogs.dialog import Dialog
from screens.style import ERROR, GOOD, QUIET, STRONG, failed, line, styled
from screens.widgets.cells import Cell, Column
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.text import percent, score
from workbench.features.ablation import IMPUTATION_ABLATION, Ablation, VariantScore
from workbench.problem.analysis import Analysis
from workbench.store import Store

MARKS = {
    "better": ("▲", GOOD),
    "worse": ("▼", ERROR),
    "unclear": ("?", QUIET),
    "same": ("=", QUIET),
}
VERDICTS = {"better": "helps", "worse": "hurts", "unclear": "unclear", "same": "no change"}


def marks(ablation: Ablation) -> Text:
    """An ablation of one step, in a few cells: `linear ▲ trees ?`."""
    pairs = zip(ablation.models, ablation.variants[-1].outcomes, strict=True)
    return Text(" ").join(line((f"{model} ", QUIET), MARKS[each.verdict]) for model, each in pairs)


def change_text(result: VariantScore, finer: int = 0) -> str:
    """The difference and half its interval, to as many places as a score has, or some more."""
    if result.verdict in ("reference", "same"):
        return ""
    size = abs(result.score)
    places = 3 if 0.01 <= size < 10 or not size else 3 - math.floor(math.log10(size))
    places, margin = max(places + finer, 0), (result.high - result.low) / 2
    return f"{result.change:+z,.{places}f} ±{margin:,.{places}f}"


class AblationDialog(Dialog):
    """Starts the ablation, fills in as it runs, and stops it if closed before the end."""

    def __init__(
        self, title: str, store: Store, analysis: Analysis[..., Ablation], **arguments: Any
    ) -> None:
        super().__init__(title)
        self.store, self.analysis, self.arguments = store, analysis, arguments
        self.state = Prose()
        self.rows = Rows(cursor=False, classes="fit")
        self.notes = Prose()
        self.widgets = [self.state, self.rows, self.notes]
        self.ablation: Ablation | None = None
        if store.slot(analysis, **arguments).value is None:
            store.start_automatic(analysis, **arguments)

    def show(self) -> None:
        slot = self.store.slot(self.analysis, **self.arguments)
        self.ablation = ablation = slot.value or slot.partial
        if slot.job:
            self.state.show(f"Cross-validating… {percent(slot.job.progress.share)}. Esc stops it.")
        elif slot.error:
            self.state.show(failed(slot.error))
        elif ablation:
            self.state.show(styled(self.conclusion(ablation), STRONG), "")
        self.rows.display = bool(ablation and len(ablation.variants) > 1)
        if ablation and self.rows.display:
            self.tabulate(ablation)
        self.notes.show(
            *(styled(each, QUIET) for each in (self.remarks(ablation) if ablation else []))
        )

    def conclusion(self, ablation: Ablation) -> str:
        verdicts = dict(zip(ablation.models, ablation.variants[-1].outcomes, strict=True))
        clauses = [
            f"{VERDICTS[verdict]} {' and '.join(models)}"
            for verdict in ("better", "worse")
            if (models := [name for name in verdicts if verdicts[name].verdict == verdict])
        ]
        return f"It {', and '.join(clauses)}." if clauses else "It makes no clear difference."

    def remarks(self, ablation: Ablation) -> list[str]:
        return ["", " ".join([*ablation.notes, "± is the 95% interval of the difference."])]

    def tabulate(self, ablation: Ablation) -> None:
        columns = [
            Column(ablation.metric),
            Column("Without", True, score),
            Column("With", True, score),
        ]
        without, with_step = (variant.outcomes for variant in ablation.variants)
        rows: list[list[Cell]] = [
            [
                model,
                before.score,
                after.score,
                change_text(after, finer=1),
                line(MARKS[after.verdict], f" {VERDICTS[after.verdict]}"),
            ]
            for model, before, after in zip(ablation.models, without, with_step, strict=True)
        ]
        self.rows.show([*columns, Column("Difference", True), Column("")], rows)

    @action("escape", "close, and stop the test if it is running", footer="back")
    def back(self) -> None:
        if job := self.store.slot(self.analysis, **self.arguments).job:
            self.store.cancel(job)
        super().back()

    @action("enter", "close")
    def accept(self) -> None:
        self.back()


class FillsDialog(AblationDialog):  # named for its documented action, `fills_dialog.accept`
    """Compares the imputations of one column. `use` gets the chosen one's label and steps."""

    def __init__(
        self, store: Store, column: str, use: Callable[[str, list[dict[str, Any]]], object]
    ) -> None:
        super().__init__(f"Imputation of {column}", store, IMPUTATION_ABLATION, column=column)
        self.use, self.rows.has_cursor = use, True

    def conclusion(self, ablation: Ablation) -> str:
        better = [
            variant.label
            for variant in ablation.variants
            if any(result.verdict == "better" for result in variant.outcomes)
        ]
        verdict = (
            f"Clearly better: {', '.join(better)}." if better else "No method is clearly better."
        )
        return f"{ablation.metric} against leaving it empty. {verdict}"

    def remarks(self, ablation: Ablation) -> list[str]:
        variant = ablation.variants[self.rows.index or 0]
        if variant.error:
            return [variant.error]
        legend = f"▲ better  ▼ worse  ? unclear. {ablation.notes[0]}"
        return [legend, "" if self.rows.index else ablation.notes[-1]]

    def tabulate(self, ablation: Ablation) -> None:
        columns = [Column("Method")]
        for model in ablation.models:
            columns += [Column(model, True, score), Column("", True)]
        rows = []
        for variant in ablation.variants:
            cells: list[Cell] = [variant.label]
            for result in variant.outcomes:
                mark = MARKS.get(result.verdict, "")
                cells += [result.score, line((change_text(result), QUIET), " ", mark)]
            failed: list[Cell] = [styled("✗", ERROR), None] * len(ablation.models)
            rows.append(cells + failed if variant.error else cells)
        self.rows.show(columns, rows)

    @action("enter", "use this imputation", footer="use")
    def accept(self) -> None:
        if self.ablation is None or self.rows.index is None:
            raise WorkbenchError("No method has been scored yet.")
        variant = self.ablation.variants[self.rows.index]
        if variant.error:
            raise WorkbenchError(variant.error)
        self.finish(lambda: self.use(variant.label, variant.steps))
