"""Starting and stopping the server."""

import shlex

from textual.widget import Widget

from screens.actions import action
from screens.deploy.saved import SavedModelView, near
from screens.dialogs.ask import Ask, parse_number
from screens.style import GOOD, QUIET, STRONG, line, press, styled
from screens.widgets.prose import Prose
from workbench.base.errors import WorkbenchError
from workbench.deploy.serve import Serving
from workbench.tasks.analyses import SERVE

HOST = "127.0.0.1"


class ServeView(SavedModelView):
    TITLE = "Serve"
    HELP = """The saved model behind HTTP, on this machine only. POST /predict takes
    {"rows": [{…}]} and answers {"predictions": [{…}]}. GET /health says that it is up, and /docs
    lists the columns.

    It serves the model and the threshold that it started with. From another machine, reach it
    through `ssh -L 8000:127.0.0.1:8000`. For lasting use, run `workbench serve PROJECT`."""

    def build(self) -> list[Widget]:
        self.text = Prose(classes="page")
        self.port = 8000
        return [self.text]

    @property
    def serving(self) -> Serving | None:
        job = self.job(SERVE)
        return (
            Serving.model_validate(job.progress.partial) if job and job.progress.partial else None
        )

    @property
    def started(self) -> bool:
        return self.job(SERVE) is not None

    @property
    def stopped(self) -> bool:
        return self.has_model and not self.started

    def show(self) -> None:
        serving = self.serving
        self.aside = "running" if serving else ""
        if serving:
            self.text.show(
                self.caution(serving.stamp),
                line(("Serving", GOOD), " at ", (serving.url, STRONG)),
                styled("POST /predict   GET /health   GET /docs", QUIET),
                *serving.notes,
                "",
                _request(serving),
            )
        elif self.started:
            self.text.show("", "Starting the server…")
        else:
            command = f"workbench serve {shlex.quote(near(self.store.project.folder))}"
            if self.reasons and self.may_explain:
                command += f" --reasons {self.reasons}"
            self.text.show(
                self.caution(),
                "",
                press("Enter", f"to serve at http://{HOST}:{self.port}"),
                "",
                styled("Without the app:", QUIET),
                styled(command, QUIET),
            )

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

    @action("y", "copy the example request", footer="copy request", when="serving")
    def copy(self) -> None:
        if serving := self.serving:
            self.app.copy_to_clipboard(_request(serving))
            self.shell.say("Copied the request to the clipboard.")


def _request(serving: Serving) -> str:
    json = ["-H", "Content-Type: application/json", "-d", serving.example]
    return shlex.join(["curl", f"{serving.url}/predict", *json])
