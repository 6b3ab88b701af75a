"""A run: the record of one race, from which any of its models can be trained again."""

import json
from enum import StrEnum
from functools import cache
from importlib.metadata import version
from math import nan
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from workbench.base.errors import WorkbenchError, nearest
from workbench.base.pretrained.weights import MODELS, PARAMETER, DownloadError, Weights
from workbench.base.project import Project, anchored
from workbench.base.recipe import FORMAT, Recipe, digest, parse_recipe
from workbench.base.task_type import TaskType
from workbench.base.uncertainty import Estimate
from workbench.base.values import Result
from workbench.problem.analysis import PROBLEM
from workbench.problem.context import source_key
from workbench.saved.translation import NewerFormatError, run_manifest
from workbench.sources.table import Table

LIBRARIES = ("workbench", "numpy", "pandas", "scipy", "scikit-learn", "catboost", "lightgbm")
RACE_NEEDS = (
    *PROBLEM,
    *("models.names", "models.budget", "models.params", "models.class_weight"),
    *("models.pretrained", "tuning", "clustering.k", "clustering.scale"),
)
UNCONSTRAINED = "_unconstrained"
EVERY_ROW = "lightgbm_all"  # after a race on a sample, it learns from the whole table
MOST_BEHIND = 0.25  # for the default model, of the way from the baseline to the best
LABEL_FILE = "label.json"  # apart from the manifest, which a race writes again and again
LONGEST_LABELS = {"name": 60, "note": 2000}
Status = Literal["waiting", "running", "done", "failed", "stopped", "skipped"]


class StopReason(StrEnum):
    """Why a model did less than it might have, where its `status` does not say."""

    CUT_SHORT = "cut_short"  # by the budget, while it was still improving
    WORKER_LOST = "worker_lost"
    NOT_DOWNLOADED = "not_downloaded"  # its pretrained weights
    LEFT_OUT = "left_out"  # by the race, and not skipped by the user


class Candidate(Result):
    """A model of the catalog with every choice made. `name` is its row on the leaderboard."""

    name: str
    model: str
    params: dict[str, Any] = {}
    target: str = "none"
    seed: int = 0
    most_rows: int = Field(0, exclude_if=lambda rows: not rows)  # that a fit takes; 0 for all

    @property
    def constrained(self) -> bool:
        """All are, but the twin that shows what `goal.monotone` costs."""
        return not self.name.endswith(UNCONSTRAINED)


class Entry(Result):
    """A row of the leaderboard. A blend has `weights` in place of a `candidate`."""

    model: str
    status: Status = "waiting"
    candidate: Candidate | None = None
    score: float = nan
    low: float = nan
    high: float = nan
    no_interval: str = ""  # why `low` and `high` are NaN, if they are
    fold_scores: list[float] = []
    train_score: float = nan
    folds_done: int = 0
    seconds: float = 0
    latency_ms: float = nan
    iterations: list[int] = []  # for each fold; 0 for a model without iterations
    rows: list[int] = []  # that each fold learnt from, if time was too short for all of them
    preparing: float = 0  # seconds for one fold's steps and preparation, which models share
    refit_seconds: float = 0  # expected of one fit on all the rows of the race
    row_seconds: float = 0  # expected of that fit, for each row of a batch that it predicts
    gaining: float = 0  # if cut short, the share of its loss that the last half of its time removed
    tied: bool = False  # with the best, by the interval of their paired difference
    stop: StopReason | None = None
    error: str | None = None
    note: str = ""
    caution: str = ""  # what its score takes for granted
    weights: dict[str, float] = {}
    scale: float = 1.0
    shift: float = 0.0
    power: float = 1.0  # of the mean that a blend takes
    # Of `EVERY_ROW`, the rounds and the rows of its scored, evaluated and saved models.
    stages: list[int] = []
    stage_rows: list[int] = []
    row_share: float = 1.0  # of the rows, that memory had room for
    # For each member, the most rows of its final fit, if there is no time to fit every row.
    final_rows: dict[str, int] = Field({}, exclude_if=lambda rows: not rows)

    @classmethod
    def failed(cls, model: str, error: WorkbenchError) -> "Entry":
        stop = StopReason.NOT_DOWNLOADED if isinstance(error, DownloadError) else None
        return cls(model=model, status="failed", error=str(error), stop=stop)

    @property
    def estimate(self) -> Estimate:
        return Estimate(value=self.score, low=self.low, high=self.high, why=self.no_interval)


class Run(Result):
    """`key` names the table and the recipe parts behind it; `source` the table alone."""

    format: int = FORMAT
    id: str
    key: str
    source: str
    digest: str
    recipe: dict[str, Any]
    versions: dict[str, str]
    started: str
    task: TaskType
    metric: str
    classes: list[str]
    rows: int  # training rows
    rows_used: int  # fewer, when the race ran on a sample
    holdout_rows: int
    gap_rows: int = 0  # between those and the training rows; only the refit learns from them
    folds: int  # fewer than the recipe has, when only the last ones were scored
    scored_on: str = ""  # names the scored rows, their targets and the metric, if the task does
    leaderboard: list[Entry] = []
    simplest_tied: str | None = None
    notes: list[str] = []
    seconds: float = 0
    more_time: float = 0  # seconds that would clearly help, if any would
    constraint_cost: Estimate | None = None  # what a model gains without `goal.monotone`
    most_behind: float = MOST_BEHIND  # more where the folds are few and unlike each other
    raced: bool = False  # all is done but the model of every row
    finished: bool = False
    migrated: bool = False  # scored under an earlier version's rules, on its `recorded_folds`
    former_key: str = ""  # of a migrated run, whose `key` is no recipe's
    name: str = Field("", exclude=True)  # the user's, as is the note
    note: str = Field("", exclude=True)

    @property
    def done(self) -> list[Entry]:
        """The entries with a score, best first."""
        return [entry for entry in self.leaderboard if entry.status == "done"]

    @property
    def lost(self) -> list[Entry]:
        """The entries that failed because a worker or a download did. The next race fits them."""
        mishaps = (StopReason.WORKER_LOST, StopReason.NOT_DOWNLOADED)
        return [entry for entry in self.leaderboard if entry.stop in mishaps]

    @property
    def best(self) -> str | None:
        return self.done[0].model if self.done else None

    @property
    def recommended(self) -> str | None:
        """The blend if it may tie with the best: a narrow lead among many models is mostly luck.

        Of a table that was sampled, the model of every row comes first, unless it is clearly worse.
        """
        for entry in self.done:
            if entry.stages and (entry.model == self.best or entry.tied or self._may_tie(entry)):
                return entry.model
        blends = (e.model for e in self.done if len(e.weights) > 1 and self._may_tie(e))
        found = next(blends, self.best)
        if found == "baseline" and self.recipe.get("goal", {}).get("entity"):
            # A log's entities are there to be ranked, which a constant cannot do.
            return next((e.model for e in self.done[1:] if e.tied), found)
        return found

    def _may_tie(self, entry: Entry) -> bool:
        """An interval that is wide, or absent, does not excuse a score far behind the best."""
        if not (entry.tied or entry.no_interval):
            return False
        best = self.done[0].score
        naive = next((each.score for each in self.done if each.model == "baseline"), None)
        return naive is None or abs(best - entry.score) <= self.most_behind * abs(best - naive)

    def entry(self, model: str) -> Entry:
        for entry in self.done:
            if entry.model == model:
                return entry
        names = [entry.model for entry in self.done]
        raise WorkbenchError(f"Run {self.id} has no finished `{model}`. {nearest(model, names)}")

    def pretrained(self, model: str) -> Weights | None:
        """Those of the pretrained model in this row, if it has one."""
        for name in (model, *self.entry(model).weights):
            if (candidate := self.entry(name).candidate) and candidate.model in MODELS:
                return Weights.model_validate(candidate.params.get(PARAMETER))
        return None

    def chosen(self, recipe: Recipe) -> str:
        """The model to evaluate and deploy: the user's pick if it finished, else the default."""
        if (default := self.recommended) is None:
            raise WorkbenchError("No model has finished yet.")
        return next((e.model for e in self.done if e.model == recipe.models.use), default)

    def recorded_recipe(self, project: Project) -> Recipe:
        return anchored(parse_recipe(self.recipe), project.folder)


class Raced(Result):
    """The race job's answer. The run itself is in its own folder, rewritten as models finish."""

    is_record = True

    run: str


@cache
def installed_versions() -> dict[str, str]:
    """Of Workbench, and of the libraries whose objects a saved model holds."""
    return {name: version(name) for name in LIBRARIES}


def race_needs(recipe: Recipe) -> tuple[str, ...]:
    """The recipe keys that a race on rows reads."""
    if recipe.goal.treats:  # a column that is said to be known is then no longer left out
        return (*RACE_NEEDS, "goal.available")
    return (*RACE_NEEDS, "goal.payoff") if recipe.goal.metric == "profit" else RACE_NEEDS


def race_key(recipe: Recipe, table: Table, needs: tuple[str, ...] | None = None) -> str:
    """The `key` of a run of this recipe on this table, which is also that of the race's job."""
    parts = recipe.fingerprint(needs or race_needs(recipe))
    return f"race-{digest({})[:8]}-{digest([source_key(table), parts])}"


def current_run(runs: list[Run], recipe: Recipe, key: str) -> Run | None:
    """Of `runs`, newest first: the restored or newest one with this `key`, else the newest."""
    fresh = [run for run in runs if run.key == key]
    return next(iter([run for run in fresh if run.id == recipe.models.run] or fresh or runs), None)


def run_folder(project: Project, run_id: str) -> Path:
    if not run_id.isdecimal():
        raise WorkbenchError(f"`{run_id}` is not the number of a run.")
    return project.folder / "runs" / run_id


def run_ids(project: Project) -> list[str]:
    """The published runs, newest first."""
    names = [path.parent.name for path in project.folder.glob("runs/*/manifest.json")]
    return sorted(filter(str.isdecimal, names), key=int, reverse=True)


def publish(project: Project, run: Run) -> None:
    project.write_text(run_folder(project, run.id) / "manifest.json", run.model_dump_json(indent=1))


def load_run(project: Project, run_id: str) -> Run:
    path = run_folder(project, run_id) / "manifest.json"
    try:
        return Run.model_validate(run_manifest(path) | _label(path.with_name(LABEL_FILE)))
    except NewerFormatError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WorkbenchError(f"{path} is missing or damaged. It was left as it is.") from error


def _label(path: Path) -> dict[str, str]:
    try:
        label = json.loads(path.read_bytes()) if path.exists() else {}
        return {key: str(label.get(key, "")) for key in LONGEST_LABELS}
    except (OSError, ValueError, AttributeError) as error:
        raise WorkbenchError(f"{path} is damaged. Mend it, or delete it.") from error


def checked_label(name: str | None, note: str | None) -> dict[str, str]:
    """Those of the two that are given, each on one line."""
    given = {"name": name, "note": note}
    label = {key: " ".join(said.split()) for key, said in given.items() if said is not None}
    for key, said in label.items():
        if len(said) > LONGEST_LABELS[key]:
            raise WorkbenchError(f"A run's {key} has {LONGEST_LABELS[key]:,} characters at most.")
    return label


def label_run(project: Project, run_id: str, name: str | None, note: str | None) -> None:
    """None leaves the name or the note as it is, and an empty text takes it away."""
    if run_id not in (known := run_ids(project)):
        raise WorkbenchError(f"There is no run {run_id}. {nearest(run_id, known)}")
    path = run_folder(project, run_id) / LABEL_FILE
    if label := checked_label(name, note):
        project.write_text(path, json.dumps(_label(path) | label, indent=1))


def load_runs(project: Project) -> tuple[list[Run], list[str]]:
    """The runs that can be read, newest first, and a message for each that cannot."""
    runs, faults = [], []
    for run_id in run_ids(project):
        try:
            runs.append(load_run(project, run_id))
        except WorkbenchError as error:
            faults.append(str(error))
    return runs, faults
