"""Writing an audit's report."""

from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import near
from screens.dialogs.files import SaveAs
from screens.evaluate.base import ModelView
from screens.style import ACCENT, GOOD, QUIET, line, styled
from screens.widgets.prose import Prose
from workbench.base.file_kinds import HTML_FILE
from workbench.deploy.destination import Destination
from workbench.store import EVERYTHING
from workbench.tasks.analyses import REPORT

ABOUT = (
    "One HTML file with the scores, plots, weak slices, findings and limits, for someone who will "
    "never open a terminal. It needs no network, and prints well."
)


class ReportView(ModelView):
    TITLE = "Report"
    WATCHES = EVERYTHING
    HELP = """The report describes the chosen model, and compares it with the others. It holds
    column names and category names. Of the worst rows it has only the number, the actual value and
    the prediction."""

    def build(self) -> list[Widget]:
        self.text = Prose()
        self.out: str | None = None
        return [self.text]

    def fill(self) -> None:
        state = line(("Enter", ACCENT), " writes it.")
        if self.out:
            slot = self.store.slot(REPORT, out=self.out)
            if slot.job:
                state = styled("Writing…")
            elif (slot.value or slot.stale) and not slot.error:
                older = "" if slot.value else " (before your changes)"
                state = line(("✓ ", GOOD), near(self.out), (older, QUIET))
        self.text.show(ABOUT, "", state)

    @action("enter", "write the report", footer="write")
    def write(self) -> None:
        def start(out: Destination) -> None:
            self.store.start(REPORT, out=str(out.path))
            self.out = str(out.path)

        name = self.file_name("audit.html")
        self.shell.open(SaveAs("Save the report as", name, HTML_FILE, start))
