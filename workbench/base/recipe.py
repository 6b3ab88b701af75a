"""The recipe: everything the user decided, as one frozen, validated value."""

import hashlib
import json
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, Self, get_args

import tomli_w
from pydantic import (
    BaseModel,
    Field,
    SerializeAsAny,
    ValidationError,
    field_validator,
    model_validator,
)

from workbench.base.address import Origin, without_secrets
from workbench.base.errors import WorkbenchError, listed, nearest
from workbench.base.event_dates import event_days
from workbench.base.read_options import ReadOptions
from workbench.base.step import Several, Step
from workbench.base.task_type import TaskType
from workbench.base.values import Setting

FORMAT = 2

Parameter = bool | int | float | str | list[int]
Holds = Literal["probability", "percent", "logit", "score", "label"]
Frequency = Literal["minute", "hour", "day", "weekday", "week", "month", "quarter", "year"]
Per = Literal["period", "day", "week", "month", "quarter", "year", "all"]
OUTCOME = re.compile(r"(?s)any|none|count|sum\((.+)\)")
EMPTY_ARM = "(empty)"  # as the control: the rows whose treatment is an empty cell
AUDIT_STEPS = ("filter_rows", "drop_duplicates")


def _optional(default: Any = None, **limits: Any) -> Any:
    """A key that is in no dump or fingerprint until it is set, so adding one makes no run stale."""
    return Field(default, exclude_if=lambda value: not value, **limits)


class Rows(ReadOptions):
    """The file, relative to the recipe, and how to read it.

    With a `database`, the file is the snapshot of its `table` or its `query`.
    """

    path: str
    database: str | None = None
    table: str | None = None
    query: str | None = None

    @field_validator("path", "database")
    @classmethod
    def _without_password(cls, address: str | None) -> str | None:
        return address and without_secrets(address)

    @property
    def origin(self) -> Origin | None:
        return Origin(self.database, self.table, self.query) if self.database else None


class Related(Rows):
    """Another table, whose rows are joined or summarised. `on` maps our columns to its own.

    `time` says when each of its rows became known. Without a `path` it is in the main database.
    """

    name: str = Field(min_length=1)
    path: str = ""
    on: dict[str, str] = {}  # without one, each row sees all of its past
    time: str | None = None
    delay: float | str | None = None  # a length such as `2 days`; a number is days, of dates
    windows: Several[float | str] | None = None
    ignore: Several[str] = ()

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not (self.path or self.table or self.query):
            raise ValueError(f"The related table `{self.name}` needs a `path`, `table` or `query`.")
        if not (self.on or self.time):
            raise ValueError(f"The related table `{self.name}` needs a key (`on`) or a `time`.")
        if (self.delay or self.windows) and not self.time:
            raise ValueError(f"`{self.name}` needs a `time` to have a `delay` or `windows`.")
        return self


class Data(Rows):
    """Of a file, the `query` is SQL over its typed table, `data`. Each query in `shape` then
    reads what the one before it gives, also as `data`.
    """

    shape: Several[str] = _optional(())
    test: str | None = None
    related: tuple[Related, ...] = _optional(())

    @field_validator("test")
    @classmethod
    def _test_without_password(cls, address: str | None) -> str | None:
        return address and without_secrets(address)

    @model_validator(mode="after")
    def _named_apart(self) -> Self:
        names = [each.name for each in self.related]
        if twice := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"Two related tables are called {listed(twice)}.")
        return self

    @property
    def queries(self) -> tuple[str, ...]:
        """Those that shape the table once it is read. A database has run its own `query`."""
        return (self.query, *self.shape) if self.query and not self.database else self.shape

    @property
    def tables(self) -> dict[str, Rows]:
        """The main table and the related ones, each by its dotted key."""
        return {"data": self} | {f"data.related.{k}": each for k, each in enumerate(self.related)}


class Payoff(Setting):
    """What each outcome of acting on a prediction is worth: a number or a column's name."""

    tp: float | str = 0.0
    fp: float | str = 0.0
    fn: float | str = 0.0
    tn: float | str = 0.0


class Goal(Setting):
    question: str | None = None
    target: str | None = None
    task: TaskType | None = None
    metric: str | None = None
    positive: str | None = None
    success: float | None = None
    transform: Literal["log"] | None = None
    latency_ms: float | None = Field(None, gt=0)
    group: str | None = None
    time: str | None = None
    threshold: float | None = Field(None, ge=0, le=1)
    payoff: Payoff | None = None
    # Columns that are, and are not, known at the time when a prediction is made.
    available: Several[str] = ()
    unavailable: Several[str] = _optional(())
    weight: str | None = _optional()
    exposure: str | None = _optional()
    monotone: dict[str, Literal["up", "down"]] = _optional({})
    power: float | None = _optional(gt=1, lt=2)  # of the metric `tweedie`
    quantile: float | None = _optional(gt=0, lt=1)  # of the metric `pinball`
    series: Several[str] = _optional(())  # the columns that tell one series from another
    horizon: int | None = _optional(ge=1, le=1000)  # periods; with one, the task is forecasting
    # With an entity, the table is a log of its events, and the target its outcome in a window.
    entity: str | None = _optional()
    window: str | None = _optional(coerce_numbers_to_str=True)  # a length such as `90 days`
    outcome: str | None = _optional()
    active: str | None = _optional(coerce_numbers_to_str=True)  # with an event within so long
    # With a treatment, the target is its outcome, and the task is to predict each row's effect.
    treatment: str | None = _optional()
    control: str | None = _optional(coerce_numbers_to_str=True)
    assigned: Literal["random", "observed"] | None = _optional()
    better: Literal["higher", "lower"] | None = _optional()
    cost: float | dict[str, float] | None = _optional()  # in the target's units; or for each arm

    @property
    def supervised(self) -> bool:
        """Whether a target is wanted. It is, unless the chosen task has none."""
        return self.task is None or self.task.supervised

    @property
    def forecasts(self) -> bool:
        """It does with a horizon or series, unless another task is chosen."""
        return self.task.looks_ahead if self.task else bool(self.horizon or self.series)

    @property
    def treats(self) -> bool:
        return self.task.has_arms if self.task else bool(self.treatment)

    @property
    def is_amount(self) -> bool:
        """Whether it has an exposure, or a metric that only a count or an amount takes."""
        return bool(self.exposure) or self.metric in ("poisson", "gamma", "tweedie", "pinball")

    @model_validator(mode="before")
    @classmethod
    def _roles_of_a_log(cls, goal: Any) -> Any:
        """Its target, task and group follow from its entity, window and outcome."""
        keys = ("entity", "window", "outcome", "active")
        if not isinstance(goal, Mapping) or not any(goal.get(key) for key in keys):
            return goal
        for key in ("entity", "time", "window", "outcome"):
            if not goal.get(key):
                raise ValueError(
                    f"A log of events needs --{key} (`goal.{key}`) too, as in --entity customer "
                    '--time date --window "90 days" --outcome any.'
                )
        if not OUTCOME.fullmatch(outcome := str(goal["outcome"])):
            raise ValueError(f"The outcome is any, none, count or sum(COLUMN), not `{outcome}`.")
        if goal.get("horizon") or goal.get("series"):
            raise ValueError("With --entity, --window takes the place of --horizon and --series.")
        if goal.get("treatment"):
            raise ValueError(
                "--treatment takes a table with a row for each one treated, and --entity a log of "
                "events. Leave out --entity, and gather the events with --query."
            )
        task = TaskType.CLASSIFICATION if outcome in ("any", "none") else TaskType.REGRESSION
        target = f"{outcome}, next {goal['window']}"
        return {**goal, "target": target, "task": task, "group": goal["entity"]}

    @field_validator("positive", mode="before", json_schema_input_type=str | float | bool | None)
    @classmethod
    def _label_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int | float) else value

    @field_validator("available", "unavailable")
    @classmethod
    def _in_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted(set(names)))

    @model_validator(mode="after")
    def _horizon_of_a_forecast(self) -> Self:
        if (self.horizon or self.series) and not self.forecasts:
            raise ValueError(f"A horizon and series are for forecasting, and not for {self.task}.")
        return self

    @model_validator(mode="after")
    def _keys_of_a_treatment(self) -> Self:
        if self.treatment and (self.forecasts or not self.treats):
            raise ValueError(f"A treatment is for uplift, and not for {self.task or 'a forecast'}.")
        for key in ("control", "assigned", "better", "cost"):
            if getattr(self, key) and not self.treats:
                raise ValueError(f"--{key} (`goal.{key}`) needs a --treatment.")
        if self.treatment and self.treatment in (self.target, self.group, self.time, self.weight):
            raise ValueError(f"`{self.treatment}` cannot be the treatment and have another role.")
        return self

    @model_validator(mode="after")
    def _answered_once(self) -> Self:
        if both := [name for name in self.available if name in self.unavailable]:
            raise ValueError(f"{listed(both)} cannot be both available and unavailable.")
        return self

    def answered(self, known: Iterable[str] = (), unknown: Iterable[str] = ()) -> dict[str, Any]:
        """The recipe changes that give these answers, in place of any earlier for the columns."""
        known, unknown = set(known), set(unknown)
        return {
            "goal.available": sorted(set(self.available) - unknown | known),
            "goal.unavailable": sorted(set(self.unavailable) - known | unknown),
        }


class Validation(Setting):
    folds: int = Field(5, ge=2, le=100)
    split: float | None = Field(None, gt=0, lt=1)  # one validation part of this share, not folds
    stratify: bool = True
    holdout: float = Field(0.2, ge=0, lt=0.9)
    gap: int = Field(0, ge=0)
    block: int | None = _optional(ge=2)  # so many neighbouring rows stay on one side of a split
    seed: int = Field(0, ge=0, lt=2**31)


class Models(Setting):
    names: tuple[str, ...] | None = Field(None, min_length=1)
    budget: float = Field(30.0, gt=0)
    params: dict[str, dict[str, Parameter]] = {}
    class_weight: Literal["balanced"] | None = None
    pretrained: str | None = _optional()  # the weights: `owner/name`, a folder, or `off`
    use: str | None = None  # the leaderboard row to evaluate and deploy, if not the best
    run: str | None = None  # the run to use, if not the newest of this recipe


class Range(Setting):
    """A continuous stretch of a tuning space. Whole-number ends mean whole-number values."""

    low: int | float
    high: int | float
    log: bool = False


class Tuning(Setting):
    model: str
    method: Literal["grid", "random", "tpe"] = "grid"
    trials: int = Field(20, ge=1, le=10_000)
    space: dict[str, list[Parameter] | Range] = {}


class Clustering(Setting):
    k: int | None = Field(None, ge=2, le=100)
    scale: bool = True
    names: dict[str, str] = {}


class Forecast(Setting):
    """How rows become series. What is left at None is worked out from them."""

    frequency: Frequency | None = None
    season: int | None = Field(None, ge=1, le=10_000)  # in periods; 1 for none
    repeats: Literal["sum", "mean", "last"] | None = None  # of several rows for one period
    gaps: Literal["unknown", "zero"] | None = None  # a period with no row
    point: Literal["mean", "median"] | None = _optional()  # unset, the one that suits the metric
    holidays: Several[str] = _optional(())  # of countries or their parts: US, DE-BY
    events: dict[str, Several[str]] = _optional({})  # the user's own, each with its dates

    @field_validator("events", mode="before")
    @classmethod
    def _dates_as_text(cls, events: Any) -> Any:
        """TOML has dates of its own. Any that is not understood is refused now."""
        if not isinstance(events, Mapping):
            return events
        listed_dates = {n: d if isinstance(d, list | tuple) else [d] for n, d in events.items()}
        texts = {name: [str(each) for each in dates] for name, dates in listed_dates.items()}
        for dates in texts.values():
            for each in dates:
                next(event_days(each, [2000]))
        return texts


class Output(Setting):
    """The rows and columns of a written forecast. No race depends on them."""

    by: Several[str] | None = None  # the series columns to keep apart; unset, all of them
    per: Per = "period"
    quantiles: Several[float] = ()

    @field_validator("quantiles")
    @classmethod
    def _shares_in_order(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        for level in levels:
            if not 0 < level < 1:
                raise ValueError(f"A quantile lies between 0 and 1, as 0.95 does, not {level:g}.")
        return tuple(sorted(set(levels)))


class Compare(Setting):
    """A comparison of groups. No race depends on it."""

    values: Several[str] = ()
    by: str | None = None
    reference: str | None = None
    matters: Several[str] = ()  # each an amount, or `COLUMN=amount`
    split: str | None = None
    where: str | None = None
    within: str | None = None
    assigned: Literal["random", "observed"] | None = None  # how rows came to the groups of `by`
    adjust: Several[str] = ()
    trim: bool = False  # keep only the rows that have their like in the other group
    sequential: bool = False


class Audit(Setting):
    """Predictions made elsewhere, which are scored in place of a race.

    `holds`, `classes` and `cutoffs` go by column, and `labels` by predicted label.
    """

    predictions: Several[str]
    holds: dict[str, Holds] = {}
    classes: dict[str, str] = {}
    cutoffs: dict[str, float] = {}
    labels: dict[str, str] = {}
    train: str | None = None  # the file that the models learnt from

    @field_validator("train")
    @classmethod
    def _without_password(cls, address: str | None) -> str | None:
        return address and without_secrets(address)

    def only(self, columns: Sequence[str]) -> dict[str, Any]:
        """The recipe changes that audit these columns, and forget what was said of others."""
        said: dict[str, Mapping[str, Any]] = {
            "holds": self.holds,
            "classes": self.classes,
            "cutoffs": self.cutoffs,
        }
        kept = {k: {n: v for n, v in by.items() if n in columns} for k, by in said.items()}
        return {f"audit.{key}": value for key, value in {"predictions": columns, **kept}.items()}

    def holding(self, columns: Sequence[str], holds: Holds | None) -> dict[str, Any]:
        """The recipe changes that say what these columns hold. Only a score keeps its cutoff."""
        said = self.holds | dict.fromkeys(columns, holds)
        cutoffs = {n: c for n, c in self.cutoffs.items() if n not in columns or holds == "score"}
        return {"audit.holds": {n: h for n, h in said.items() if h}, "audit.cutoffs": cutoffs}


class Recipe(Setting):
    format: Literal[2]
    data: Data
    goal: Goal = Field(default_factory=Goal)
    validation: Validation = Field(default_factory=Validation)
    steps: tuple[SerializeAsAny[Step], ...] = ()
    models: Models = Field(default_factory=Models)
    tuning: Tuning | None = None
    clustering: Clustering = Field(default_factory=Clustering)
    forecast: Forecast = Field(default_factory=Forecast)
    output: Output = Field(default_factory=Output)
    compare: Compare = Field(default_factory=Compare)
    dismissed: tuple[str, ...] = ()
    by_group: Several[str] = ()  # the columns whose groups the report compares
    audit: Audit | None = _optional()

    @model_validator(mode="after")
    def _audit_only_selects(self) -> Self:
        for step in self.steps if self.audit else ():
            if step.op not in AUDIT_STEPS or step.plain().get("scope") == "training":
                raise ValueError(
                    f"An audit trains nothing, so its only steps are {listed(AUDIT_STEPS)}, on "
                    "the population."
                )
        return self

    @field_validator("steps", mode="before")
    @classmethod
    def _steps_from_catalog(cls, steps: Any) -> Any:
        if not steps or not isinstance(steps, list | tuple):
            return steps
        # The catalog imports scikit-learn, which a recipe without steps need not wait for.
        from workbench.base.step_catalog import step_class

        return [
            validated(step_class(step.get("op")), step, f"Step {position}: ")
            if isinstance(step, Mapping)
            else step
            for position, step in enumerate(steps, 1)
        ]

    def plain(self) -> dict[str, Any]:
        """The recipe as nested dictionaries, without what is left at its default."""
        plain = self.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
        if self.steps:
            plain["steps"] = [step.plain() for step in self.steps]
        return {key: value for key, value in plain.items() if value != {}}

    def edit(self, changes: Mapping[str, Any]) -> "Recipe":
        """A validated copy with dotted keys changed. None puts a key back to its default."""
        plain = self.plain()
        for dotted, value in changes.items():
            *parents, last = dotted.split(".")
            table: Any = plain
            for parent in parents:
                is_list = isinstance(table, list)
                table = table[int(parent)] if is_list else table.setdefault(parent, {})
            table[last] = value
            if value is None:
                del table[last]
        return parse_recipe(plain)

    def row_by_row(self) -> "Recipe":
        """The prediction whose rows a forecast's table is explored, and put through steps, as."""
        if not self.goal.forecasts:
            return self
        unset = dict.fromkeys(["goal.series", "goal.horizon", "goal.metric"])
        return self.edit(unset | {"goal.task": TaskType.REGRESSION})

    def fingerprint(self, parts: Iterable[str]) -> str:
        """A digest of the dotted `parts`: equal exactly when those parts are."""
        whole: dict[str, Any] = {"audit": None} | self.model_dump(mode="json")
        picked = []
        for dotted in parts:
            table, _, key = dotted.rpartition(".")
            values = whole[table] if table else whole
            if key in values or attrgetter(dotted)(self):  # else it is optional, and not set
                picked.append(values[key])
        return digest(picked)

    def toml(self) -> str:
        plain = self.plain()
        lists = {"data.related": plain["data"].pop("related", []), "steps": plain.pop("steps", [])}
        # Written one by one, or short steps would be folded into a hard-to-edit inline array.
        blocks = [
            f"[[{name}]]\n" + "".join(_entry(key, value) for key, value in item.items())
            for name, items in lists.items()
            for item in items
        ]
        return "\n".join([tomli_w.dumps(plain), *blocks])


def _entry(key: str, value: Any) -> str:
    """A table is written inline, since a header would end the list's item."""
    if not isinstance(value, dict):
        return tomli_w.dumps({key: value})
    pairs = ", ".join(tomli_w.dumps({name: each}).strip() for name, each in value.items())
    return f"{key} = {{ {pairs} }}\n"


def digest(value: Any) -> str:
    """A short, stable name for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def parse_recipe(plain: Mapping[str, Any]) -> Recipe:
    """Validate a recipe, or say in one message what is wrong with it."""
    found = plain.get("format")
    if isinstance(found, int) and found > FORMAT:
        raise WorkbenchError(
            f"This recipe has format {found}, and this Workbench reads up to format {FORMAT}. "
            "Upgrade Workbench to open it."
        )
    return validated(Recipe, _from_format_1(plain) if found == 1 else plain)


def _from_format_1(plain: Mapping[str, Any]) -> dict[str, Any]:
    """Its steps and goal count on the units that a file stores, which delimited text has not."""
    recipe, data = {**plain, "format": FORMAT}, plain.get("data")
    if isinstance(data, Mapping) and "sep" not in data:
        recipe["data"] = {**data, "stored_units": True}
    return recipe


def read_recipe(path: Path) -> Recipe:
    try:
        return parse_recipe(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise WorkbenchError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise WorkbenchError(f"{path}: {error}") from error


def validated(kind: type[Any], plain: Mapping[str, Any], prefix: str = "") -> Any:
    """`plain` as a `kind`; the first fault becomes a message that names its key."""
    try:
        return kind.model_validate(plain)
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise WorkbenchError(prefix + _explain(kind, faults[0])) from None


def _explain(kind: type[BaseModel], fault: Any) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    path = [str(part) for part in fault["loc"]]
    key = ".".join(path)
    if fault["type"] == "missing":
        return f"`{key}` is required."
    if fault["type"] == "extra_forbidden":
        for part in path[:-1]:
            kind = _table_at(kind, part)
        return f"Unknown key `{key}`. {nearest(path[-1], kind.model_fields)}"
    return f"`{key}` cannot be {fault['input']!r}: {fault['msg'].replace('Input', 'it', 1)}."


def _table_at(kind: type[BaseModel], key: str) -> type[BaseModel]:
    annotation = kind.model_fields[key].annotation if key in kind.model_fields else None
    for option in (annotation, *get_args(annotation)):
        if isinstance(option, type) and issubclass(option, BaseModel):
            return option
    return kind
