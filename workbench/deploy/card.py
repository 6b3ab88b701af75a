"""The saved model's card: what it is, and all that predicting needs besides the fitted model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import Field, model_validator

from workbench.base.address import is_collection, is_there
from workbench.base.applicability_domain import Domain
from workbench.base.errors import WorkbenchError, listed
from workbench.base.metrics import Metric, metric_for
from workbench.base.ownership import FOLDERS
from workbench.base.pretrained.weights import Weights
from workbench.base.project import Project
from workbench.base.read_options import ReadOptions
from workbench.base.recipe import FORMAT, Recipe, digest, parse_recipe
from workbench.base.step_context import StepContext
from workbench.base.task_type import TaskType
from workbench.base.text import count
from workbench.base.values import Result
from workbench.deploy.identities import anonymous_formats, anonymous_links
from workbench.deploy.policy import Arms
from workbench.evaluate.prediction_intervals import Intervals
from workbench.models.run import Run, installed_versions, race_needs
from workbench.problem.context import Context
from workbench.saved.spot_digests import is_digest_of
from workbench.saved.translation import NewerFormatError, card_manifest
from workbench.sources.containers import file_digest
from workbench.sources.formats import ColumnFormat
from workbench.sources.links import Link
from workbench.sources.log.history import Log
from workbench.sources.related import settings_of
from workbench.sources.saved_shaping import Shaping
from workbench.sources.scan import Scan
from workbench.sources.shaping import shaping_of

REFIT = "`workbench run PROJECT --refit` trains it again."
STAMP = "^[0-9a-f]{16}$"
S = TypeVar("S", bound="SavedModel")
DECISIONS = ("goal.threshold", "goal.payoff", "goal.cost", "goal.better", "clustering.names")


class Shipped(Result):
    """Which model is saved. Unless `refitted`, it is the very model that was evaluated."""

    run: str
    model: str
    rows: int
    refitted: bool
    seconds: float  # that training took
    size: int  # of the fitted model, in bytes
    saved: str
    sampled_from: int = 0  # the rows of the table, if it learnt from only a sample of them
    # Of a pretrained model among its members, which predicts from the rows that it keeps.
    pretrained: Weights | None = Field(None, exclude_if=lambda weights: not weights)
    keeps_rows: bool = Field(False, exclude_if=lambda keeps: not keeps)

    @property
    def summary(self) -> str:
        if self.pretrained:
            return f"{self._training}, which it keeps, with the weights {self.pretrained}"
        return self._training

    @property
    def _training(self) -> str:
        if self.sampled_from == self.rows:
            return f"{self.model} of run {self.run}, on {self.rows:,} rows or a sample of them"
        if self.sampled_from:
            rows = f"a sample of {self.rows:,} of the {self.sampled_from:,} rows"
            return f"{self.model} of run {self.run}, on {rows}"
        how = "refitted on all" if self.refitted else "as evaluated, on"
        return f"{self.model} of run {self.run}, {how} {count(self.rows, 'row')}"


class SavedModel(Shipped):
    """What the card of every task has. It is `manifest.json` in the project's `FOLDER`."""

    FOLDER: ClassVar[str] = "model"

    format: int = FORMAT
    stamp: str = Field(pattern=STAMP)  # starts the names of the model's files
    record: str
    versions: dict[str, str]
    digest: str
    recipe: dict[str, Any]
    formats: dict[str, ColumnFormat]  # how the columns of the training file were read
    shaping: Shaping = Field(Shaping(), exclude_if=lambda shaping: not shaping)

    @classmethod
    def of(cls, context: Context, run: Run, model: str, /, **own: Any) -> Self:
        """A new card. `context` has the run's recipe, and `own` any fields to add or replace."""
        record, now = record_of(run, model), datetime.now(UTC)
        common = {
            "run": run.id,
            "model": model,
            "rows": run.rows + run.holdout_rows,
            "refitted": True,
            "seconds": 0,
            "size": 0,
            "saved": now.isoformat(timespec="seconds"),
            "stamp": digest([record, now.isoformat()]),
            "record": record,
            "versions": installed_versions(),
            "digest": run.digest,
            "recipe": context.home.portable(context.recipe).plain(),
            "formats": context.table.formats,
            "shaping": shaping_of(context.table, *_roles(context), context.recipe.goal.time),
        }
        fields = common | {"pretrained": run.pretrained(model)} | own
        return cls(**fields, keeps_rows=bool(fields["pretrained"]))

    @classmethod
    def manifest(cls, project: Project) -> Path:
        return project.folder / cls.FOLDER / "manifest.json"

    @classmethod
    def find(cls, project: Project) -> Self | None:
        if not (path := cls.manifest(project)).exists():
            return None
        with _reading(path):
            return cls.model_validate(card_manifest(path))

    def path(self, project: Project, part: str) -> Path:
        """Of one of the model's files."""
        return self.manifest(project).with_name(f"{self.stamp}.{part}")

    def write(self, project: Project) -> None:
        """Call it last: until then, nothing uses the model's files."""
        project.write_text(self.manifest(project), self.model_dump_json(indent=1))

    def shipped(self) -> Shipped:
        return Shipped.model_validate(self.model_dump(include=set(Shipped.model_fields)))

    def is_of(self, run: Run, model: str) -> bool:
        return self.record == record_of(run, model)

    def recorded_recipe(self) -> Recipe:
        return parse_recipe(self.recipe)

    def cautions(self, recipe: Recipe) -> list[str]:
        """What has changed around the model since it was saved. It still answers."""
        return []


class Card(SavedModel):
    """Of a saved estimator. `columns` lists those of the `formats` that it uses."""

    previous: str | None = Field(None, pattern=STAMP)  # of the model that retraining replaced
    task: TaskType
    metric: str
    score: float
    classes: list[str]
    segments: int = 0
    context: StepContext
    columns: list[str]
    domain: Domain
    intervals: Intervals | None = None
    threshold: float | None = None
    arms: Arms | None = Field(None, exclude_if=lambda arms: not arms)  # of a model of effects
    migrated: bool = False  # from an earlier version's estimators, which a refit does not reproduce
    related: list[Link] = Field([], exclude_if=lambda links: not links)
    log: Log | None = Field(None, exclude_if=lambda log: not log)  # that its rows are made from
    held_rows: int = Field(0, exclude_if=lambda rows: not rows)  # that its fits drew samples from

    @property
    def known_rows(self) -> int:
        """Those that its keys stand for, and its saved rows are drawn from."""
        return self.held_rows or self.rows

    @model_validator(mode="after")
    def _anonymous(self) -> Self:
        """No card holds the values of keys that its model does not need."""
        vars(self).update(related=anonymous_links(self), formats=anonymous_formats(self))
        return self

    @property
    def file_formats(self) -> dict[str, ColumnFormat]:
        """Of the columns that the training file has, which a derived target or time is not."""
        derived = self.context.target if self.context.target_is_derived else None
        return {n: each for n, each in self.formats.items() if n != derived and not each.parts}

    @property
    def formats_read(self) -> dict[str, ColumnFormat]:
        """Of a new file's columns, after any query: of a log, its events'."""
        return self.log.formats if self.log else self.formats

    @property
    def columns_read(self) -> list[str]:
        """Those that it must have."""
        return self.log.columns if self.log else self.columns

    def was_trained_on(self, path: Path) -> bool:
        if not (path.is_file() or is_collection(path)):
            return False
        is_sampled = self.recipe["data"].get("sample")
        scan = Scan(path, ReadOptions())
        with suppress(WorkbenchError):  # a folder that can no longer be listed
            return (
                is_digest_of(self.digest, scan) if is_sampled else self.digest == file_digest(path)
            )
        return False

    def require_no_arms(self, what: str) -> None:
        if self.arms:
            raise WorkbenchError(
                f"A model of the effect of `{self.arms.treatment}` has no {what}. "
                "`workbench predict` gives each row's effect, and `workbench run` trains it anew."
            )

    def require_no_weights(self, what: str) -> None:
        if self.pretrained:
            raise WorkbenchError(
                f"{what} cannot hold `{self.pretrained.model}`, which keeps the training rows and "
                f"needs PyTorch and the weights {self.pretrained}. Use `workbench predict` or "
                "`serve`, or race without it: `workbench run PROJECT --pretrained off`."
            )

    def scored_by(self) -> Metric:
        goal = self.recorded_recipe().goal
        return metric_for(self.metric, self.task, goal.power, goal.quantile)

    def version_changes(self) -> list[str]:
        """`pandas 3.0.1 (now 3.1.2)`, for each library that differs, and Workbench itself."""
        now = installed_versions()
        return [
            f"{name} {then} (now {now[name]})"
            for name, then in self.versions.items()
            if now.get(name, then) != then
        ]

    def cautions(self, recipe: Recipe) -> list[str]:
        cautions, source = [], Path(recipe.data.path)
        if changes := self.version_changes():
            cautions.append(f"The model was saved with {', '.join(changes)}. {REFIT}")
        if is_there(source) and not self.was_trained_on(source):
            trained_on = Path(self.recorded_recipe().data.path).name
            cautions.append(
                f"{source.name} has changed since the model was trained on it. "
                "`workbench run PROJECT` trains on the new contents."
                if trained_on == source.name
                else f"The model was trained on {trained_on}, and the recipe names {source.name}. "
                "`workbench run PROJECT` trains on that."
            )
        if unchecked := [link.name for link in self.related if not link.domain.empty]:
            cautions.append(
                f"The model was saved without the ranges of {listed(unchecked)}, so cells there "
                f"that are out of range or empty are not flagged. {REFIT}"
            )
        parts = (*race_needs(recipe), "goal.horizon")  # which alone can make it another task
        recorded = self.recorded_recipe()
        now, then = (
            (each.fingerprint(parts), settings_of(each)[1:], each.data.queries)
            for each in (recipe, recorded)
        )
        if now != then:
            cautions.append(
                "The recipe has changed since the model was saved. "
                "`workbench run PROJECT` trains on the new one."
            )
        return cautions


def _roles(context: Context) -> tuple[list[str], str | None]:
    """The columns that the target is made from, and the group."""
    table, goal = context.table, context.recipe.goal
    steps = table.derived[1] if table.derived else ()
    named = [name for step in steps for name in step.build().named()]
    return [*filter(None, [goal.target]), *named], goal.group


def record_of(run: Run, model: str) -> str:
    """Names a row of a leaderboard by all that training it depends on."""
    entry = run.entry(model)
    decisive = {"candidate", "iterations", "weights", "scale", "shift"}
    entries = [entry, *map(run.entry, entry.weights)]
    recorded = [each.model_dump(mode="json", include=decisive) for each in entries]
    return digest([run.id, run.former_key or run.key, recorded])


def card_path(project: Project) -> Path:
    return Card.manifest(project)


@dataclass(frozen=True, kw_only=True)
class PinnedProject(Project):
    """Its saved model stays the one of this `card`, also once another has replaced it."""

    card: Card


def find_card(project: Project) -> Card | None:
    """None if no model has been saved."""
    if isinstance(project, PinnedProject):
        return project.card
    path = card_path(project)
    return read_card(path) if path.exists() else None


def read_card(path: Path) -> Card:
    with _reading(path):
        card = Card.model_validate(card_manifest(path))
        if not {*card.columns} <= {*card.formats}:
            raise KeyError("columns")
    return card


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except NewerFormatError:
        raise
    except FileNotFoundError:
        raise WorkbenchError(f"{path} is missing.") from None
    except (ValueError, RecursionError, KeyError, TypeError):
        raise WorkbenchError(f"{path} is damaged. It was left as it is; {REFIT}") from None


def replaceable(find: Callable[[], S | None], again: bool) -> S | None:
    """The card that saving would replace. A damaged one stops all but a refit (`again`)."""
    try:
        return find()
    except WorkbenchError as error:
        if again and not isinstance(error, NewerFormatError):
            return None
        raise


def load_card(project: Project) -> Card:
    if card := find_card(project):
        return card
    for name in FOLDERS:  # another task keeps its card in a folder named after its command
        if (project.folder / name / "manifest.json").exists():
            raise WorkbenchError(f"{project.folder} is a {name}. Use `workbench {name} PROJECT`.")
    raise nothing_saved(project)


def nothing_saved(project: Project) -> WorkbenchError:
    return WorkbenchError(
        f"{project.folder} has no saved model yet. Press Enter in the Deploy stage, "
        "or use `workbench run PROJECT`."
    )


def with_decisions(recorded: Recipe, current: Recipe) -> Recipe:
    """A model's recipe with the later choices that need no refit, if they are about that model."""
    question = ("goal.target", "goal.task", "goal.positive", "goal.treatment", "clustering.k")
    if recorded.fingerprint(question) != current.fingerprint(question):
        return recorded
    kept = ("question", "success", "latency_ms", "threshold", "payoff", "cost", "better")
    changes = {f"goal.{key}": getattr(current.goal, key) for key in kept}
    return recorded.edit(changes | {"clustering.names": current.clustering.names})
