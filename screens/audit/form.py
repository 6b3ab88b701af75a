"""What the two forms of an audit share: how the columns were read, or why they cannot be."""

from textual.widget import Widget

from screens.background import Waiting
from screens.dialogs.choose import Option
from screens.settings import SettingsView
from screens.style import QUIET, failed, styled
from screens.widgets.form import Field
from screens.widgets.prose import Prose
from workbench.base.recipe import Audit
from workbench.base.text import count
from workbench.tasks.audit.rows import SUMMARY, AuditSummary


class AuditForm(SettingsView):
    """`summary` is the last reading that worked, so that the fields keep still during an edit."""

    def build(self) -> list[Widget]:
        self.verdict = Prose(classes="ruled bottom")
        self.summary: AuditSummary | None = None
        return [*super().build(), self.verdict]

    @property
    def audit(self) -> Audit:
        assert self.store.recipe.audit, "only an audit has these views"
        return self.store.recipe.audit

    def show(self) -> None:
        slot = self.store.slot(SUMMARY)
        self.summary = slot.value or (None if slot.error else slot.stale)
        try:
            found = self.need(SUMMARY)
            scored = f"{count(found.rows, 'row')} to score."
            self.verdict.show(" ".join([scored, *found.notes]))
        except Waiting:
            waiting = styled("Reading the predictions…", QUIET)
            self.verdict.show(failed(slot.error) if slot.error else waiting)
        super().show()

    def column_field(self, label: str, key: str, hint: str, numbers: bool = False) -> Field:
        taken = (self.store.recipe.goal.target, *self.audit.predictions)
        options = [
            Option(name, name, kind)
            for name, kind in self.store.table.kinds.items()
            if name not in taken and (kind == "numeric" or not numbers)
        ]
        return self.choice_field(label, key, [Option(None, "none"), *options], hint)
