"""From a log's table to the table that is modelled, with a row for each entity and cut-off."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict, dataclass, replace

import pandas as pd

from workbench.base.columns import column_kind
from workbench.base.errors import WorkbenchError, listed, require_columns
from workbench.base.project import Project, code_version
from workbench.base.read_options import LAYOUT_ORDER, Kind
from workbench.base.recipe import OUTCOME, Goal, Recipe, digest
from workbench.base.text import count, percent
from workbench.sources.as_of import DAY
from workbench.sources.formats import ColumnFormat
from workbench.sources.hindsight import hindsight_of
from workbench.sources.kept_tables import keep_table, kept_table
from workbench.sources.log.clock import Clock
from workbench.sources.log.columns import EventColumn, details_of, event_columns
from workbench.sources.log.cutoffs import Cutoffs, cutoffs_of, last_whole_moment
from workbench.sources.log.history import Events, Log, spelling_key
from workbench.sources.naming import spelt
from workbench.sources.summaries import LOOKED_AT
from workbench.sources.table import MOST_ANONYMOUS, Table
from workbench.sources.time_column import with_time
from workbench.sources.times import require_no_stray

SEASONS = 2  # years that the cut-offs must span, for the time of year to be a feature
VISITS_BY_DAY = 7 * DAY  # from this window up, an entity's events of one day are one visit
IDLE_WINDOWS = 4
KINDS: dict[str, Kind] = {"number": "numeric", "date": "datetime", "text": "id"}


@dataclass(frozen=True, eq=False)
class Logged:
    """How a table was made from the log `source`. `asked` is what the goal said of that."""

    source: Table
    asked: str
    log: Log
    columns: list[EventColumn]
    notes: list[str]
    features: tuple[str, ...] = ()

    @property
    def known_in_time(self) -> set[str]:
        """The features that rest on no column that the user vouched for."""
        return set(self.features) - {each.name for each in self.log.details}

    @property
    def key(self) -> str:
        return digest([asdict(self.log), self.source.queries])


def asked_of_log(goal: Goal, columns: Collection[str]) -> str:
    answers = [[n for n in each if n in columns] for each in (goal.available, goal.unavailable)]
    return digest([goal.entity, goal.time, goal.window, goal.outcome, goal.active, answers])


def has_entities_of(table: Table, recipe: Recipe) -> bool:
    """Whether its rows are the entities that the recipe asks for, or it asks for none."""
    if not table.logged:
        return not recipe.goal.entity
    return table.logged.asked == asked_of_log(recipe.goal, table.logged.source.formats)


def with_entities(
    table: Table,
    recipe: Recipe,
    project: Project | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Table:
    """A `project` keeps the rows for the next time."""
    if has_entities_of(table, recipe):
        return table
    if not (goal := recipe.goal).entity:
        return table.events
    source = with_time(table.events.as_read, recipe)
    log, columns = _asked_log(source, goal)
    progress(0.2)
    events = Events.of(source.frame, log)
    progress(0.4)
    cutoffs = cutoffs_of(events)
    events = replace(events, log=_planned(events, cutoffs))
    notes = list(_notes(source, events, cutoffs, columns, goal))
    log = _anonymous(events.log)
    logged = Logged(source, asked_of_log(goal, source.formats), log, columns, notes)
    name = digest([source.digest, source.options.model_dump(), logged.key, code_version()])
    if (frame := kept_table(project, "entities", name)) is None:
        _require_no_hindsight(source, log)
        progress(0.6)
        frame = events.rows(cutoffs.times, cutoffs.chosen)
        progress(1)
        keep_table(project, "entities", name, frame)
    features = tuple(name for name in frame if name not in (log.entity, log.time, log.target))
    formats = {name: _format_of(column) for name, column in frame.items()}
    formats[log.entity] = ColumnFormat("id", (), as_number=formats[log.entity].holds_numbers)
    formats[log.time] = replace(formats[log.time], zone=source.zone)
    return replace(
        source,
        frame=frame,
        formats=formats,
        guesses=tuple(source.assumptions),
        unparsed={},
        first_unparsed={},
        timed=None,
        logged=replace(logged, features=features),
    )


def idle_share(table: Table) -> tuple[float, str]:
    """Of the rows, those whose entity has been silent for several windows; and how long that is."""
    if not table.logged:
        return 0, ""
    log = table.logged.log
    length = IDLE_WINDOWS * log.window
    idle = table.frame[log.recency] > length / log.clock.day
    return float(idle.mean()), log.clock.words(length)


def _asked_log(source: Table, goal: Goal) -> tuple[Log, list[EventColumn]]:
    """As far as the goal decides it."""
    entity, time, frame, where = str(goal.entity), str(goal.time), source.frame, source.path.name
    found = OUTCOME.fullmatch(str(goal.outcome))
    summed = spelt(found[1].strip("` "), source.formats) if found and found[1] else None
    require_columns(filter(None, (entity, time, summed)), frame, where)
    _require_roles(source, entity, time, summed)
    if weights := [name for name in (goal.weight, goal.exposure) if name in source.formats]:
        raise WorkbenchError(
            f"`{weights[0]}` is a column of the events, and a weight or an exposure is of each "
            "entity's row. Name one of its summaries, such as `visits`."
        )
    if summed in goal.unavailable:
        raise WorkbenchError(f"`{summed}` is summed as of each event, so it must be known by then.")
    times = frame[time][frame[entity].notna()].dropna()
    if column_kind(times) == "date":
        require_no_stray(times, where, first_line=None)
    clock = Clock.of(times, whole_days=bool(source.formats[time].grain))
    window = clock.length(str(goal.window), "The window")
    columns = event_columns(source, entity, time, summed)
    if useless := [c.name for c in columns if c.name in goal.available and not c.can_be_summarised]:
        raise WorkbenchError(
            f"Ids and free text have no summaries, so leave out {listed(useless)}."
        )
    known = [each for each in columns if each.is_known(goal)]
    read = [entity, time, *source.formats[time].parts, *(each.name for each in known)]
    levels = source.formats[entity].levels
    log = Log(
        entity=entity,
        time=time,
        outcome="sum" if summed else str(goal.outcome),
        summed=summed,
        target=str(goal.target),
        clock=clock,
        window=window,
        active=clock.length(goal.active, "The time to be active in") if goal.active else None,
        visit=DAY if clock.unit == "second" and window >= VISITS_BY_DAY else clock.tick,
        step=window,
        start=0,
        end=0,
        formats={name: source.formats[name] for name in read},
        any_spelling=0 < len(levels) == len(set(map(spelling_key, levels))),
        amounts=tuple(each.name for each in known if each.is_amount),
        layout=source.options.model_dump(include=set(LAYOUT_ORDER)),
    )
    return log, columns


def _require_roles(source: Table, entity: str, time: str, summed: str | None) -> None:
    frame = source.frame
    if len({entity, time, summed}) < 3:
        raise WorkbenchError("The entity, the time and what is summed must be different columns.")
    if column_kind(frame[entity]) == "date":
        raise WorkbenchError(f"`{entity}` holds dates. The entity says whose each event is.")
    if column_kind(frame[time]) not in ("date", "number"):
        raise WorkbenchError(f"`{time}` must hold dates or numbers, to be the time of an event.")
    if summed and column_kind(frame[summed]) != "number":
        raise WorkbenchError(f"`{summed}` does not hold numbers, so it has no sum.")
    if frame[entity][frame[time].notna()].dropna().is_unique:
        raise WorkbenchError(
            f"No `{entity}` comes twice with a `{time}`, so {source.path.name} is no log of them."
        )


def _require_no_hindsight(source: Table, log: Log) -> None:
    """Or each row would know its future, as when only those who come again are kept."""
    found = hindsight_of(source, log.time)
    changed = sorted(found.columns & set(log.formats))
    if found.rows or changed:
        what = "which earlier ones stay" if found.rows else f"{listed(changed)} in earlier ones"
        raise WorkbenchError(
            f"In the query, later events decide {what}, so each row would know its future. Write "
            "a limit as a number, and choose entities with --active, or with a filter step such "
            "as `visits > 1`."
        )


def _planned(events: Events, cutoffs: Cutoffs) -> Log:
    """No event after the first cut-off has a say in the summaries."""
    log, start = events.log, float(events.when[0])
    log = replace(log, step=cutoffs.step, start=start, end=last_whole_moment(events))
    if len(cutoffs.times) < log.gap + 2:
        ends = f"{log.clock.label(start)} to {log.clock.label(events.when[-1])}"
        raise WorkbenchError(
            f"The log runs from {ends}, which is too short for a window of "
            f"{log.clock.words(log.window)}. It takes about four windows: for a past, to learn "
            "from, to score and to hold out."
        )
    early = events.cells.head(int(events.when.searchsorted(cutoffs.times[0]))).tail(LOOKED_AT)
    others = [name for name in early if name not in (*log.amounts, *log.formats[log.time].parts)]
    details = [each for name in others for each in details_of(log, name, early[name])]
    # To SQL, names that differ in letter case are one.
    named_apart = {each.name.lower(): each for each in details}
    spans_years = cutoffs.times[-1] - cutoffs.times[0] >= SEASONS * log.clock.year
    seasonal = spans_years and log.window < 0.9 * log.clock.year
    return replace(log, details=tuple(named_apart.values()), seasonal=seasonal)


def _anonymous(log: Log) -> Log:
    """Without the entities' names, and of many levels only with those that are counted."""
    formats = dict(log.formats)
    for name, format in formats.items():
        if name == log.entity and not format.holds_numbers:
            formats[name] = replace(format, kind="id", levels=())
        elif len(format.levels) > MOST_ANONYMOUS:
            counted = {each.level for each in log.details if each.column == name}
            formats[name] = replace(format, levels=tuple(n for n in format.levels if n in counted))
    return replace(log, formats=formats)


def _format_of(column: pd.Series) -> ColumnFormat:
    if column_kind(column) == "category":
        return ColumnFormat("categorical", (), tuple(column.cat.categories))
    return ColumnFormat(KINDS[column_kind(column)], ())


def _notes(
    source: Table, events: Events, cutoffs: Cutoffs, columns: list[EventColumn], goal: Goal
) -> Iterator[str]:
    log, clock = events.log, events.log.clock
    who = f"with an event in the {clock.words(log.active)} before" if log.active else "seen by then"
    yield (
        f"Rows are each `{log.entity}` {who}, at {count(len(cutoffs.times), 'cut-off')} "
        f"{clock.words(log.step)} apart. The last is {clock.label(cutoffs.times[-1])}, since later "
        f"windows of {clock.words(log.window)} have not ended."
    )
    if cutoffs.chosen is not None:
        yield (
            f"It learns from a random {percent(cutoffs.chosen.mean())} of the "
            f"{len(events.entities):,} entities, and predicts for all."
        )
    if lost := len(source.frame) - len(events.who):
        yield f"{count(lost, 'event')} with no `{log.entity}` or `{log.time}` left out."
    if log.summed and (blank := int(events.cells[log.summed].isna().sum())):
        yield f"`{log.summed}` is empty or no number in {count(blank, 'event')}, and counts as 0."
    for each in columns:
        if each.doubt and each.is_known(goal):
            yield f"`{each.name}` is taken to be known at its event, but it {each.doubt}."
    unsaid = [c for c in columns if c.can_be_summarised and c.name not in goal.unavailable]
    if unused := [each.name for each in unsaid if not each.is_known(goal)]:
        yield (
            f"Not used, since a cell may be filled in after its event: {listed(unused)}. If "
            "one never changes, say so under Goal, Events, or with --available."
        )
