"""The list of findings, each with its evidence, its reason and its fix."""

from rich.text import Text

from screens.actions import action
from screens.audit.predictions import pick_training_file
from screens.dialogs.dialog import Dialog
from screens.findings.overlay import Findings, mark
from screens.style import ACCENT, ERROR, QUIET, STRONG, line, styled
from screens.widgets.plot import Plot
from screens.widgets.prose import Prose
from screens.widgets.rows import Rows
from workbench.base.errors import WorkbenchError
from workbench.base.findings import Finding, Fix
from workbench.base.recipe import Recipe
from workbench.base.text import count, number

SEVERITY_WORDS = {"error": "error", "warning": "warning", "info": "note"}


def still_fits(finding: Finding, fix: Fix, recipe: Recipe) -> bool:
    """Whether a fix that was worked out before the last edit can be applied after it."""
    named = {name for step in recipe.steps for name in step.build().named()}
    return "steps" not in fix.changes and not named.intersection(finding.columns)


class FindingList(Dialog):
    """Enter hides the list and the reason, which gives the plot their room."""

    DEFAULT_CSS = """
    FindingList Rows.fit.short { max-height: 20vh; }
    FindingList Prose.message { max-height: 7; }
    """

    def __init__(self, findings: "Findings") -> None:
        super().__init__("Findings", classes="large")
        self.findings, self.store = findings, findings.store
        self.rows = Rows(classes="fit short")
        self.message, self.plot, self.why = Prose(classes="message"), Plot(), Prose()
        self.widgets = [self.rows, self.message, self.plot, self.why]
        self.listed: list[Finding] = []
        self.enlarged = False
        self._wanted = findings.pressing

    @property
    def current(self) -> Finding | None:
        return None if self.rows.index is None else self.listed[self.rows.index]

    @property
    def is_dismissed(self) -> bool:
        return self.current is not None and self.current not in self.findings.standing

    @property
    def can_dismiss(self) -> bool:
        return self.current is not None and not self.is_dismissed

    @property
    def has_fix(self) -> bool:
        return bool(self.current and self.current.fix)

    @property
    def has_alternative(self) -> bool:
        return bool(self.current and self.current.alternative)

    def show(self) -> None:
        findings, standing = self.findings, self.findings.standing
        self.listed = [*standing, *(each for each in findings.found if each not in standing)]
        rows = [self._row(each, each in standing) for each in self.listed]
        keys = [(each.key, each.severity, each in standing) for each in self.listed]
        self.rows.show([""] * 4, rows, keys, empty=self._why_empty())
        if self._wanted:
            self.rows.select((self._wanted.key, self._wanted.severity, True))
            self._wanted = None
        if any(map(findings.is_new, self.listed)):
            findings.seen.update((each.key, each.severity) for each in self.listed)
            self.shell.wake()  # the badge was drawn before this
        state = "checking…" if findings.checking else f"{count(findings.checked, 'check')} ran"
        self.border_subtitle = styled(state, QUIET)
        self.rows.display = not (self.enlarged and self.current)
        self.message.set_class(self.rows.display, "ruled")
        self._describe(self.current)

    def _row(self, finding: Finding, stands: bool) -> list[Text]:
        kind = "question" if finding.question else SEVERITY_WORDS[finding.severity]
        word = line(mark(finding), " ", kind)
        look = "" if stands else QUIET
        return [
            word if stands else styled("dismissed", QUIET),
            styled(finding.check, look),
            styled(finding.stage.capitalize(), QUIET),
            styled(", ".join(finding.columns[:12]), look),
        ]

    def _why_empty(self) -> str:
        if self.findings.trouble:
            return "The checks did not finish."
        return "Checking…" if self.findings.checking else "Nothing found."

    def _describe(self, finding: Finding | None) -> None:
        trouble = self.findings.trouble and line(
            ("✗ ", ERROR), self.findings.trouble, (" R tries again.", QUIET)
        )
        self.plot.show(finding.figure if finding else None)
        self.border_title = styled(f"Findings: {finding.check}" if finding else "Findings")
        if finding is None:
            more = "with the training file" if self.auditing else "after a race"
            about = f"The checks run again after every edit, and more of them {more}."
            self.message.show(trouble or styled(about, QUIET))
            self.why.show()
            return
        offers = [("f", finding.fix), ("F", finding.alternative)]
        fixes = [
            line(
                (key, ACCENT),
                " ",
                (fix.label, STRONG),
                (f": {fix.effect}" if fix.effect else "", QUIET),
            )
            for key, fix in offers
            if fix
        ]
        if finding.question:
            fixes.append(line(("f", ACCENT), " ", ("Answer it, column by column", STRONG)))
        self.message.show(trouble or None, finding.message, *fixes)
        figures = (
            f"{name.replace('_', ' ')} {number(v, 3)}" for name, v in finding.evidence.items()
        )
        self.why.show(styled(" · ".join(figures) if self.enlarged else finding.why, QUIET))

    def _chosen(self) -> Finding:
        if self.current is None:
            raise WorkbenchError("There is no finding here.")
        return self.current

    @action("f", "apply this finding's fix", footer="fix", when="has_fix")
    def fix(self) -> None:
        self._apply(self._chosen().fix)

    @property
    def is_question(self) -> bool:
        return bool(self.current and self.current.question)

    @action("f", "answer this question", footer="answer", when="is_question")
    def answer(self) -> None:
        self.shell.close(self)
        self.findings.workspace.go("goal", "Known when")

    @action("f", "say why there is no fix", when="current")
    def no_fix(self) -> None:
        self.shell.say("No edit can fix this one. Press x to dismiss it.")

    @action("F", "apply its other fix", when="has_alternative")
    def fix_otherwise(self) -> None:
        self._apply(self._chosen().alternative)

    def _apply(self, fix: Fix | None) -> None:
        finding = self._chosen()
        assert fix
        if finding in self.findings.outdated and not still_fits(finding, fix, self.store.recipe):
            raise WorkbenchError("This is being checked again after the last edit. One moment.")
        self.store.apply(fix.apply(self.store.recipe), fix.label[0].lower() + fix.label[1:])
        self.findings.forget(finding)
        self._wanted = next((each for each in self.findings.standing if each != finding), None)
        self.shell.say(f"Done: {fix.effect or fix.label}. Press u to undo.")

    @action("x", "dismiss this finding", footer="dismiss", when="can_dismiss")
    def dismiss(self) -> None:
        finding = self._chosen()
        dismissed = [*self.store.recipe.dismissed, finding.key]
        self.store.edit({"dismissed": dismissed}, f"dismiss {finding.check}")
        self.shell.say("Dismissed. It stays at the end of this list, where x brings it back.")

    @action("x", "bring this finding back", footer="bring back", when="is_dismissed")
    def bring_back(self) -> None:
        finding = self._wanted = self._chosen()
        rest = [
            key for key in self.store.recipe.dismissed if key not in (finding.key, finding.check)
        ]
        self.store.edit({"dismissed": rest}, f"bring back {finding.check}")

    @action("enter z", "enlarge the plot, or go back to the list", footer="plot", when="current")
    def enlarge(self) -> None:
        self.enlarged = not self.enlarged

    @property
    def auditing(self) -> bool:
        return not self.findings.modelling

    @action("t", "compare with the training file", footer="training file", when="auditing")
    def choose_training_file(self) -> None:
        self.shell.open(pick_training_file(self.store))

    @action("t", "check a second file for drift and extrapolation", footer="test file")
    def pick_second_file(self) -> None:
        self.findings.pick_second_file()

    @action("u", "undo", footer="undo")
    def undo(self) -> None:
        self.findings.workspace.navigation.undo()

    @action("U", "redo")
    def redo(self) -> None:
        self.findings.workspace.navigation.redo()

    @action("R", "try the checks again")
    def retry(self) -> None:
        self.findings.retry()

    @action("escape ! q", "close the list", footer="back")
    def back(self) -> None:
        if self.enlarged:
            self.enlarged = False
        else:
            self.shell.close(self)
