"""Keeps the checks running behind the user's work, and says what they found without blocking."""

from pathlib import Path
from typing import Any, get_args

from rich.text import Text
from textual.widget import Widget

from screens.actions import action
from screens.dialogs.files import PickFile
from screens.style import ACCENT, ERROR, QUIET, WARNING, line, message, styled
from screens.view import Overlay, View
from workbench.base.findings import SEVERITIES, Finding, Stage
from workbench.base.recipe import Recipe
from workbench.checks.inspections import Inspection, merged, standing
from workbench.problem.analysis import Analysis
from workbench.tasks.catalog import RACE

PAUSE_SECONDS = 0.3  # a run of quick edits starts one job, not one for each
MARKS = {"error": ("✗", ERROR), "warning": ("!", WARNING), "info": ("i", QUIET)}


def mark(finding: Finding) -> Text:
    return styled("?", WARNING) if finding.question else styled(*MARKS[finding.severity])


class Findings(Overlay):
    """While the checks run again, what they last found stays listed as `outdated`.

    While it shows, a view may add findings of its own, in an attribute `findings`. It may list in
    `answered` the keys of those that it has judged with more knowledge.
    """

    def build(self) -> list[Widget]:
        self.display = False
        self.found: list[Finding] = []
        self.outdated: list[Finding] = []
        self.seen: set[tuple[str, str]] = set()
        self.checked = 0
        self.checking = False
        self.trouble: str | None = None
        self._known: dict[str, Inspection] = {}
        self._answered: dict[type[View], list[str]] = {}
        self._due: tuple[list[str], Recipe] | None = None
        return []

    def on_mount(self) -> None:
        self.store.subscribe(["jobs"], self._progressed)

    def _progressed(self) -> None:
        before = self.found
        self._collect()
        if self.found != before:
            self.shell.wake()

    def _wanted(self) -> list[tuple[Analysis[..., Inspection], dict[str, Any]]]:
        store, run = self.store, self.store.run
        settled = run and store.is_fresh(run) and not store.slot(RACE).job
        return store.task.inspections(store.recipe, store.project, run if settled else None)

    def show(self) -> None:
        self._answered[type(self.workspace.view)] = getattr(self.workspace.view, "answered", [])
        self._collect()
        keys = [self.store.key(analysis, **given) for analysis, given in self._unstarted()]
        if keys and (due := (keys, self.store.recipe)) != self._due:
            self._due = due
            self.set_timer(PAUSE_SECONDS, lambda: self._start(due))

    def _unstarted(self) -> list[tuple[Analysis[..., Inspection], dict[str, Any]]]:
        slots = [(each, self.store.slot(each[0], **each[1])) for each in self._wanted()]
        idle = [each for each, slot in slots if not (slot.value or slot.job or slot.error)]
        return idle if self.store.table_is_current else []

    def _start(self, due: tuple[list[str], Recipe]) -> None:
        if due is self._due and self.shell.workspace is self.workspace:
            self._due = None
            self.shell.attempt(self._start_jobs)

    def _start_jobs(self) -> None:
        for analysis, arguments in self._unstarted():
            self.store.start_automatic(analysis, **arguments)

    def _collect(self) -> None:
        known, fresh, self.checking, self.trouble = {}, [], False, None
        for analysis, arguments in self._wanted():
            slot = self.store.slot(analysis, **arguments)
            so_far = slot.value or slot.partial or Inspection()
            settled = bool(slot.value or slot.error)
            last = Inspection() if settled else self._known.get(analysis.name, Inspection())
            known[analysis.name] = merged([last, so_far])
            fresh += so_far.findings
            self.checking |= not settled
            self.trouble = self.trouble or slot.error
        self._known = known
        whole = merged(known.values())
        self.checked = len(whole.checked)
        self.outdated = [each for each in whole.findings if not any(each is f for f in fresh)]
        own = {each.key: each for each in getattr(self.workspace.view, "findings", [])}
        judged = set(own).union(*self._answered.values())
        rest = [each for each in whole.findings if each.key not in judged]
        self.found = merged([Inspection(findings=[*own.values(), *rest])]).findings

    def retry(self) -> None:
        """Run the checks again where their job, or one of them, failed."""
        self.store.forget_errors()
        self._due = None
        for analysis, arguments in self._wanted():
            if (found := self.store.slot(analysis, **arguments).value) and found.failed:
                self.store.start_automatic(analysis, **arguments)

    def forget(self, fixed: Finding) -> None:
        """Take a finding off the list as soon as its fix is applied."""
        for name, known in self._known.items():
            rest = [each for each in known.findings if each != fixed]
            self._known[name] = known.model_copy(update={"findings": rest})

    @property
    def standing(self) -> list[Finding]:
        return standing(self.found, self.store.recipe)

    def is_new(self, finding: Finding) -> bool:
        return (finding.key, finding.severity) not in self.seen

    def badge(self) -> Text:
        found = self.standing
        gravest = {"error": ERROR, "warning": WARNING}.get(
            found[0].severity if found else "", QUIET
        )
        if new := sum(map(self.is_new, found)):
            return styled(f"! {new} new… " if self.checking else f"! {new} new ", gravest)
        if self.trouble:
            return styled("! failed ", WARNING)
        return styled("! … " if self.checking else f"! {len(found)} ", gravest)

    @property
    def pressing(self) -> Finding | None:
        """The gravest finding of this stage, or of an earlier one if it cannot wait.

        A question waits in Known when and in Ready.
        """
        stages, here = get_args(Stage), self.workspace.place.stage
        due = []
        for finding in self.standing:
            lag, new = stages.index(here) - stages.index(finding.stage), self.is_new(finding)
            shown = {
                "error": lag >= 0 or new,
                "warning": lag == 0 or (lag > 0 and new),
                "info": lag == 0 and new,
            }
            if shown[finding.severity] and not finding.question and finding not in self.outdated:
                due.append(((-SEVERITIES.index(finding.severity), abs(lag)), finding))
        return min(due, key=lambda each: each[0])[1] if due else None

    def status(self) -> tuple[Text, Text] | None:
        if self.shell.dialogs or not (finding := self.pressing):
            return None
        said = message(finding.message, QUIET if finding.severity == "info" else "")
        room = self.shell.size.width - len(" ! " + " ! why ")
        if said.cell_len > room and (end := said.plain.rfind(". ", 0, room + 1)) > 0:
            said = said[: end + 1]  # whole sentences, where one fits
        return line(mark(finding), " ", said), line(("!", ACCENT), " why")

    @property
    def modelling(self) -> bool:
        return self.store.task.races

    @action("", "check a second file for drift and extrapolation", when="modelling")
    def pick_second_file(self) -> None:
        def accept(path: Path) -> None:
            self.store.edit({"data.test": str(path.resolve())}, f"compare with {path.name}")
            self.shell.say(f"Checking {path.name} for drift and extrapolation. u undoes this.")

        data = self.store.recipe.data
        self.shell.open(PickFile("The rows to predict", accept, Path(data.test or data.path)))

    @property
    def has_second_file(self) -> bool:
        return self.store.recipe.data.test is not None

    @action("", "stop checking the second file", when="has_second_file")
    def forget_second_file(self) -> None:
        self.store.edit({"data.test": None}, "stop checking the second file")

    @action("!", "list what the checks found", footer="findings")
    def list_findings(self) -> None:
        from screens.findings.listing import FindingList  # not for the first screen

        self.shell.open(FindingList(self))
