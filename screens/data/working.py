"""A query or a file that takes a moment. Nothing changes until it is done, and Esc cancels it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from screens.actions import action
from screens.background import Waiting
from screens.dialogs.dialog import Dialog
from screens.view import View
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.base.text import percent
from workbench.sources.queries import CANCELLING

Work = Callable[[Callable[[float], None]], Any]  # it may say how far it is


class Working(Dialog):
    """`then` gets the result. After a refusal, `again` may ask the user once more."""

    def __init__(
        self,
        view: View,
        title: str,
        work: Work,
        then: Callable[[Any], None],
        again: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(title)
        self.view, self.work, self.then, self.again = view, work, then, again
        self.share, self.cancelled = 0.0, threading.Event()
        self.text = Prose()
        self.widgets = [self.text]

    def show(self) -> None:
        if self not in self.shell.dialogs:
            return
        try:
            result = self.view.derive(_done, self)
        except Waiting:
            self.text.show(f"Working… {percent(round(self.share, 2)) if self.share else ''}")
        except WorkbenchError as error:
            self.shell.close(self)
            self.shell.afterwards += [self.again, partial(self.shell.say, str(error), True)]
        else:
            self.shell.close(self)
            self.shell.afterwards.append(partial(self.then, result))

    def progress(self, share: float) -> None:
        if self.cancelled.is_set():
            raise WorkbenchError("Cancelled.")
        self.share = share
        self.view.workspace.derived.arrived()

    @action("escape ctrl+c", "cancel", footer="cancel")
    def back(self) -> None:
        self.cancelled.set()
        super().back()
        self.shell.say("Cancelled. Nothing has changed.")


def _done(dialog: Working) -> Any:
    CANCELLING.set(dialog.cancelled)
    return dialog.work(dialog.progress)
