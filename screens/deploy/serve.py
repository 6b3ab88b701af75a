"""Starting and stopping the server, which is one of the ways out in Export."""

import shlex

from rich.text import Text

from screens.actions import action
from screens.deploy.saved import SavedModelView, near
from screens.dialogs.ask import Ask, parse_number
from screens.style import GOOD, QUIET, STRONG, line, styled, verbatim
from workbench.base.errors import WorkbenchError
from workbench.deploy.serve import Serving
from workbench.tasks.analyses import SERVE

HOST = "127.0.0.1"


class ServeView(SavedModelView):
    """Its keys work while it is `on_server`."""

    port = 8000

    @property
    def on_server(self) -> bool:
        raise NotImplementedError

    @property
    def serving(self) -> Serving | None:
        job = self.job(SERVE)
        return (
            Serving.model_validate(job.progress.partial) if job and job.progress.partial else None
        )

    @property
    def started(self) -> bool:
        return self.on_server and self.job(SERVE) is not None

    @property
    def stopped(self) -> bool:
        return self.on_server and not self.started

    @property
    def is_answering(self) -> bool:
        return self.on_server and self.serving is not None

    def server_state(self) -> Text:
        if serving := self.serving:
            return line(("Serving", GOOD), " at ", (serving.url, STRONG))
        return styled("starting…") if self.job(SERVE) else styled("stopped", QUIET)

    def about_server(self) -> list[str | Text | None]:
        if serving := self.serving:
            paths = styled("POST /predict   GET /health   GET /docs", QUIET)
            is_stale = serving.stamp != self.saved.stamp
            stale = self.caution(serving.stamp) if is_stale else None
            return [stale, paths, *serving.notes, "", verbatim(_request(serving))]
        command = f"workbench serve {shlex.quote(near(self.store.project.folder))}"
        if self.reasons and self.may_explain:
            command += f" --reasons {self.reasons}"
        about = f"The saved model behind HTTP at http://{HOST}:{self.port}, on this machine only."
        return [about, "", *without_the_app(command)]

    @action("enter", "start the server", footer="start", when="stopped")
    def start(self) -> None:
        reasons = self.reasons if self.may_explain else 0
        self.store.start(SERVE, host=HOST, port=self.port, reasons=reasons)

    @action("enter x", "stop the server", footer="stop", when="started")
    def stop(self) -> None:
        if job := self.job(SERVE):
            self.store.cancel(job)
            self.shell.say("The server has stopped.")

    @action("o", "choose the port", footer="port", when="stopped")
    def choose_port(self) -> None:
        def accept(typed: str) -> None:
            if (port := parse_number(typed)) not in range(65536):
                raise WorkbenchError("A port is a whole number up to 65535.")
            self.port = int(port)

        self.shell.open(Ask("Port", accept, str(self.port), "0 takes any free one."))

    @property
    def may_explain(self) -> bool:
        return self.stopped and "rows" in self.store.task.takes

    @action("r", "give reasons for each row", footer="reasons", when="may_explain")
    def choose_reasons(self) -> None:
        self.ask_reasons()

    @action("y", "copy the example request", footer="copy request", when="is_answering")
    def copy(self) -> None:
        if serving := self.serving:
            self.app.copy_to_clipboard(_request(serving))
            self.shell.say("Copied the request to the clipboard.")


def _request(serving: Serving) -> str:
    json = ["-H", "Content-Type: application/json", "-d", serving.example]
    return shlex.join(["curl", f"{serving.url}/predict", *json])


def without_the_app(command: str) -> list[Text]:
    return [styled("Without the app:", QUIET), verbatim(styled(command, QUIET))]
