"""The jobs of waits.py: each feature through each door that it has, and its peer."""

from collections.abc import Sequence
from dataclasses import dataclass

import waits_peers as peers
from waits_doors import Step
from waits_peers import Code


@dataclass(frozen=True)
class Job:
    """Each door gets its own copy of `project`, under the name `project`."""

    peer: Code
    command: str
    app: Sequence[Step]
    python: Code | None = None
    project: str = "plain"
    saved: bool = False  # the project has a saved model already
    opens: str | None = None  # the app starts on this, and the time includes its start


def api(work: str) -> Code:
    return Code("import workbench.api", work)


def with_model(work: str) -> Code:
    return Code("import workbench; model = workbench.load('project')", work)


def predicting(file: str, *settings: Step) -> list[Step]:
    picking = [Step(":predict a file"), Step(f"{file}\r")]
    return [Step(":Deploy: Predict"), *settings, *picking, Step("\r", r"Saved [\d,]+ prediction")]


def exporting(row: str, name: str) -> list[Step]:
    return [Step(":Deploy: Export"), Step(row), Step(":write this export"), Step("\r", f"✓ {name}")]


def racing(project: str, peer: Code, *afterwards: Step) -> Job:
    race = [Step(":Models: Race"), Step(":start the race", "enter use")]
    run = api("workbench.run('project')")
    return Job(peer, "run project", [*race, *afterwards], run, project)


QUERY = "SELECT shop, region, avg(x0) x0, sum(bought) bought FROM data WHERE n0 > 1 GROUP BY ALL"
SAVE = [Step(":Deploy: Ready"), Step(":refit the model and save it", "Saved: ")]
SAVE_FOR_PREDICT = [
    Step(":Deploy: Predict"),
    Step(":refit the model and save it", "predict a file"),
]
HOLDOUT = [Step(":Evaluate: Scores"), Step(":reveal the holdout"), Step("\r", r"holdout +\d")]
WRITE_FORECAST = [
    Step(":Deploy: Forecast"),
    Step(":save the model and write the forecast"),
    Step("\r", r"Saved [\d,]+ forecast"),
]

JOBS = {
    "profile": Job(
        peers.PROFILE,
        "profile long.csv",
        [Step("", "to learn from"), Step(":Data: Columns", "Mean ")],
        api("workbench.prepare('long.csv').describe(include='all')"),
        opens="long.csv",
    ),
    "shape": Job(
        peers.SHAPE,
        f"prepare table.csv --query '{QUERY}' --out out.csv",
        [Step(":Data: Rows"), Step(":query in SQL"), Step(f"\x15{QUERY}"), Step("\r", " × 4 ")],
        api(f"workbench.prepare('table.csv', '{QUERY}', out='out.csv')"),
    ),
    "rank": Job(peers.RANK, "rank table.csv --target bought", [Step(":Features: Ranking", "keep")]),
    "check": Job(
        peers.CHECK,
        "check project",
        [Step("", r"Deploy +! \d+( new)? (?!new)")],
        api("workbench.check('project')"),
        opens="project",
    ),
    "compare": Job(
        peers.COMPARE,
        "compare table.csv --value bought,x1 --by offer --assigned random",
        [Step(":Data: Compare", "coupon")],
        api("workbench.compare('table.csv', ['bought', 'x1'], by='offer', assigned='random')"),
    ),
    "run": racing("plain", peers.RACE, *HOLDOUT, *SAVE),
    "predict-one": Job(
        peers.IMPORTS,
        "predict project one.csv --out out.csv",
        predicting("one.csv"),
        Code("", "import workbench; workbench.load('project').predict('one.csv')"),
        saved=True,
    ),
    "predict-many": Job(
        peers.PREDICT,
        "predict project newer.csv --out out.csv",
        predicting("newer.csv"),
        with_model("model.predict('newer.csv').to_csv('out.csv')"),
        saved=True,
    ),
    "reasons": Job(
        peers.REASONS,
        "predict project some.csv --reasons 3 --out out.csv",
        predicting("some.csv", Step(":give reasons"), Step("3\r")),
        with_model("model.predict('some.csv', reasons=3).to_csv('out.csv')"),
        project="deep",
        saved=True,
    ),
    "forecast": racing("forecast", peers.FORECAST, *WRITE_FORECAST),
    "log": racing("log", peers.LOG, *HOLDOUT, *SAVE),
    "uplift": racing("uplift", peers.UPLIFT, *SAVE_FOR_PREDICT),
    "clustering": racing("clustering", peers.CLUSTERING, *SAVE),
    "audit": Job(
        peers.AUDIT,
        "audit scored.csv --target bought --predictions score",
        [Step("", "Predictions"), Step(":Evaluate: Scores", r"AUC +0\.\d+ ")],
        api("workbench.audit('scored.csv', 'bought', 'score')"),
        project="audit",
        opens="project",
    ),
    "drift": Job(
        peers.DRIFT,
        "drift project newer.csv",
        [Step(":Deploy: Drift"), Step(":compare a file"), Step("newer.csv\r", "PSI")],
        saved=True,
    ),
    "export": Job(
        peers.EXPORT, "export project --model out", exporting("jj", "table-model"), saved=True
    ),
    "report": Job(
        peers.REPORT, "export project --report out.html", exporting("g", "table-report"), saved=True
    ),
    "serve": Job(
        Code("", peers.SERVER),
        "serve project --port 0",
        [Step(":Deploy: Export: Serve"), Step(":choose the port"), Step("0\r"), Step("\r", "curl")],
        saved=True,
    ),
}
