"""Choosing and fetching a database's rows. It is done on a thread, and not in a job, so that a
password stays in this process's memory.
"""

import re
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.highlighter import Highlighter
from rich.text import Text

from screens.actions import action
from screens.background import in_thread
from screens.dialogs.ask import Ask
from screens.dialogs.choose import Choose, Option
from screens.dialogs.dialog import Dialog
from screens.widgets.prose import Prose
from workbench.base.address import SECRET_OPTION, Origin, give_password, is_url, without_secrets
from workbench.base.errors import PasswordError, WorkbenchError
from workbench.base.text import count, safe

if TYPE_CHECKING:
    from screens.app import WorkbenchApp
    from workbench.base.project import Project
    from workbench.sources.snapshot import Fetch

# A URL that is half typed cannot be parsed. What is hidden runs up to the last `@`; and before one
# is typed, it is whatever is not plainly a port and a database.
TYPED_PASSWORD = re.compile(r"^[^/]+//(?:[^:/]*:(.*)@|[^:/@]*:(?!\d+/)(.*))")
TYPED_OPTION = re.compile(rf"(?:{SECRET_OPTION.pattern})\w*\s*=([^&]*)", re.I)
HIDING = "•"
QUERY = Option(None, "a query…", "one SELECT")


class _HiddenPassword(Highlighter):
    def highlight(self, text: Text) -> None:
        plain, found = safe(text.plain), TYPED_PASSWORD.match(text.plain)
        spans = [found.span(found.lastindex or 0)] if found else []
        spans += [option.span(1) for option in TYPED_OPTION.finditer(plain)]
        for start, end in spans:
            plain = plain[:start] + HIDING * (end - start) + plain[end:]
        text.plain = plain


def ask_server(accept: Callable[[str], object]) -> Ask:
    def typed(url: str) -> None:
        if not is_url(url):
            raise WorkbenchError("A server's URL starts like postgresql://.")
        accept(without_secrets(url))

    note = "Such as postgresql://user@host/database. It is only read, and no password is saved."
    dialog = Ask("The server's URL", typed, note=note)
    dialog.input.highlighter = _HiddenPassword()
    return dialog


class Reading(Dialog):
    """Stays until `work` is done with the database, and then hands its result to `accept`."""

    def __init__(
        self, origin: Origin, work: Callable[["Fetch"], Any], accept: Callable[[Any], object]
    ) -> None:
        super().__init__(f"Reading {origin.label}")
        self.origin, self.work, self.accept = origin, work, accept
        self.state = Prose("Connecting…")
        self.widgets = [self.state]
        self._fetch: Fetch | None = None
        self._outcome: Future[Any] | None = None

    def on_mount(self) -> None:
        self._outcome = in_thread(self._run, self.shell.wake)
        self.set_interval(0.25, self.shell.wake)

    def _run(self) -> Any:
        from workbench.sources.snapshot import Fetch  # not for the start screen

        self._fetch = Fetch(self.origin)
        return self.work(self._fetch)

    def show(self) -> None:
        if self._fetch and self._fetch.rows:
            self.state.show(f"{count(self._fetch.rows, 'row')} so far…")
        if self._outcome and self._outcome.done():
            outcome, self._outcome = self._outcome, None
            self.shell.afterwards.append(partial(self._arrive, outcome))

    def _arrive(self, outcome: Future[Any]) -> None:
        shell = self.shell
        shell.close(self)
        if isinstance(outcome.exception(), PasswordError):
            shell.open(self._ask_password(shell))
        else:
            self.accept(outcome.result())

    def _ask_password(self, shell: "WorkbenchApp") -> Ask:
        def again(password: str) -> None:
            give_password(self.origin.database, password)
            shell.open(Reading(self.origin, self.work, self.accept))

        note = f"{self.origin.label} wants one, or another. It is not saved."
        dialog = Ask("Password", again, note=note)
        dialog.input.password = True
        return dialog

    @action("escape", "stop reading", footer="cancel")
    def back(self) -> None:
        if fetch := self._fetch:
            in_thread(fetch.cancel, lambda: None)
        self._outcome = None
        self.shell.close(self)


def pick_rows(shell: "WorkbenchApp", now: Origin, accept: Callable[[Origin], object]) -> None:
    """From the list of the database's tables, or by a query. The cursor starts on `now`."""

    def by_query(sql: str) -> None:
        if not sql:
            raise WorkbenchError("Type a query, such as SELECT * FROM orders.")
        accept(Origin(now.database, query=sql))

    def chosen(table: str | None) -> None:
        if table is None:
            note = "Its rows are kept in the project, as a snapshot."
            shell.open(Ask("Query", by_query, " ".join((now.query or "").splitlines()), note))
        else:
            accept(Origin(now.database, table))

    def offer(tables: list[str]) -> None:
        current = now.table or (None if now.query else next(iter(tables), None))
        shell.open(Choose(f"Rows of {now.label}", [*tables, QUERY], chosen, current))

    shell.open(Reading(now, lambda fetch: fetch.tables(), offer))


def fetch_rows(
    shell: "WorkbenchApp",
    origin: Origin,
    accept: Callable[[Path], object],
    project: "Project | None" = None,
) -> None:
    """`accept` gets a file of the rows, which is kept in the `project` if there is one."""
    shell.open(Reading(origin, lambda fetch: fetch.run(project), accept))
