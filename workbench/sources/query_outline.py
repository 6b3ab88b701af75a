"""What a query does with the rows and columns of its table, from DuckDB's own parse of it."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from workbench.base.errors import WorkbenchError
from workbench.sources.database import QUOTED_OR_COMMENT

Node = dict[str, Any]

CLOCKS = {
    *("now", "today", "current_date", "current_time", "current_timestamp", "localtime"),
    *("localtimestamp", "get_current_time", "get_current_timestamp", "transaction_timestamp"),
    *("current_localtime", "current_localtimestamp", "uuidv7"),
}
CHANCE = {"random", "uuid", "uuidv4", "gen_random_uuid"}
# Of a SELECT, the parts that only choose and order rows, each as it is when left out.
WHERE: Node = {"where_clause": None}
ORDERING: Node = {"qualify": None, "sample": None, "modifiers": []}
CONDITIONS = ("where_clause", "having", "qualify", "condition")
# Of an expression, the parts that say which rows it reads, and give none of its value.
PLACING = ("partitions", "orders", "order_bys", "filter", "filter_expr")
KEEPS_ORDER = {"PROJECTION", "FILTER", "UNNEST", "STREAMING_WINDOW", "STREAMING_LIMIT"}
KEEPS_UNIT = {"sum", "avg", "mean", "median", "min", "max", "first", "last", "round", "nullif"}


@dataclass(frozen=True)
class Source:
    """Where a query's column comes from: the columns that it `reads`, and those that give its
    `values`. It also `rests_on` those that say whose values. A `copy` is the one that it reads.
    """

    reads: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    rests_on: tuple[str, ...] = ()
    copy: bool = False
    same_unit: bool = False


@dataclass(frozen=True)
class Outline:
    """`each_row` is the query without its choice and order of rows, if no row then affects
    another. It `keeps_rows` if it makes no such choice.
    """

    sql: str
    columns: dict[str, Source]
    named: tuple[str, ...]  # the columns without which it cannot run
    choosers: tuple[str, ...] = ()  # those in its conditions
    each_row: str | None = None
    chosen: str | None = None  # `each_row`, with the WHERE that it has lost
    keeps_rows: bool = False
    sort: bool = False  # its rows come in no order, and the holdout is kept by row
    has_windows: bool = False  # or joins or subqueries, which bring other rows' values to a row
    is_local: bool = False  # no row decides what another holds, or whether it stays


def outline(database: Any, query: str, inputs: Collection[str]) -> Outline:
    """It refuses all but one SELECT that gives the same rows every time."""
    query = _one_select(database, query)
    tree = _parsed(database, query)
    outputs = database.sql(query).columns
    if twice := [name for name, n in Counter(map(str.lower, outputs)).items() if n > 1]:
        raise WorkbenchError(
            f"The query gives two columns called `{twice[0]}`. To change one, write "
            "SELECT * REPLACE (… AS name)."
        )
    words = set(re.findall(r"\w+", _unquoted(query).lower()))
    if clocks := sorted(words & CLOCKS - {name.lower() for name in inputs}):
        raise WorkbenchError(
            f"With `{clocks[0]}` the query would give other rows tomorrow. Write the date itself."
        )
    if tree["error"]:  # a PIVOT that finds its own columns, which DuckDB does not parse for us
        named = tuple(name for name in inputs if name.lower() in query.lower())
        has_windows = bool(words & {"over", "join"})  # then any column may rest on any other
        read = named if has_windows else ()
        columns = {
            n: Source((n,), (n,), (n,), True)
            if n in inputs
            else Source(named, (n, *read), (n, *read))
            for n in outputs
        }
        return Outline(query, columns, named, sort="order" not in words, has_windows=has_windows)
    lineage = _Lineage(tree, inputs)
    columns = {name: lineage.source(name) for name in outputs}
    found = Outline(query, columns, lineage.named, lineage.choosers)
    bare = _without(tree, ORDERING | WHERE)
    each_row = _written(database, bare)
    if not words & CHANCE and _operators(database, each_row) <= {"PROJECTION"}:
        if bare == tree:
            return replace(found, each_row=query, keeps_rows=True, is_local=True)
        chosen = _without(tree, ORDERING)
        return replace(
            found,
            each_row=_written(database, _lenient(bare)),
            chosen=None if chosen == bare else _written(database, chosen),
            is_local=chosen == tree and not _has_windows(tree),
        )
    modifiers = tree["statements"][0]["node"]["modifiers"]
    is_ordered = any(each["type"] == "ORDER_MODIFIER" for each in modifiers)
    is_ordered = is_ordered or _operators(database, query) <= KEEPS_ORDER
    has_windows = _has_windows(bare)
    if has_windows:  # then a condition can choose the rows whose values come to another
        columns = {
            name: made if made.copy else replace(made, rests_on=(*made.rests_on, *lineage.choosers))
            for name, made in columns.items()
        }
    return replace(found, sort=not is_ordered, columns=columns, has_windows=has_windows)


def without_conditions_on(database: Any, sql: str, unknown: Collection[str]) -> str:
    """The query without those parts of a WHERE that read these columns."""
    tree = _parsed(database, sql)
    lineage = _Lineage(tree, unknown)
    for node in _nodes(tree):
        if where := node.get("where_clause"):
            parts = where["children"] if where["type"] == "CONJUNCTION_AND" else [where]
            kept = [part for part in parts if not lineage.read_by(_references(part))]
            joined = where | {"children": kept}
            node["where_clause"] = joined if len(kept) > 1 else next(iter(kept), None)
    return _written(database, tree)


def _parsed(database: Any, sql: str) -> Any:
    return json.loads(database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])


def _has_windows(tree: Node) -> bool:
    return any(
        node.get("class") in ("WINDOW", "SUBQUERY") or node.get("type") == "JOIN"
        for node in _nodes(tree)
    )


def _one_select(database: Any, query: str) -> str:
    """The query without its semicolon. DuckDB takes some pivots for several statements in one."""
    kinds = [each.type.name for each in database.extract_statements(query)]
    words = _unquoted(query)
    query = query[: words.index(";")] if ";" in words else query
    is_pivot = kinds == ["MULTI"] and re.match(r"[\s(]*(pivot|select|from|with)", words, re.I)
    if kinds != ["SELECT"] and not is_pivot:
        raise WorkbenchError("The query must be one SELECT from the table `data`.")
    database.extract_statements(f"SELECT * FROM (\n{query}\n)")  # where only a query can stand
    return query.strip()


def _unquoted(query: str) -> str:
    return QUOTED_OR_COMMENT.sub(lambda found: " " * len(found[0]), query)


def _nodes(tree: Any, skipped: Collection[str] = ()) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
        tree = [value for key, value in tree.items() if key not in skipped]
    for each in tree if isinstance(tree, list) else ():
        yield from _nodes(each, skipped)


def _written(database: Any, tree: Node) -> str:
    found = database.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()
    return str(found[0][0])


def _without(tree: Node, parts: Node) -> Node:
    bare = deepcopy(tree)
    for node in _nodes(bare):
        if node.get("type") in ("SELECT_NODE", "BASE_TABLE", "SUBQUERY"):
            node.update({key: nothing for key, nothing in parts.items() if node.get(key)})
    return bare


def _lenient(tree: Node) -> Node:
    """A cell that cannot be converted becomes missing, since no WHERE keeps it away any more.

    Only in columns that have a name, as any other is called by its expression.
    """
    tree = deepcopy(tree)
    for node in _nodes(list(_Lineage(tree, ()).definitions.values())):
        if node.get("class") == "CAST":
            node["try_cast"] = True
        elif node.get("function_name") == "strptime":
            node["function_name"] = "try_strptime"
    return tree


def _operators(database: Any, sql: str) -> set[str]:
    """Those of its plan, besides reading the table."""
    plan = json.loads(database.execute(f"EXPLAIN (FORMAT json) {sql}").fetchall()[0][1])
    return {node["name"] for node in _nodes(plan, ["extra_info"])} - {"PYTHON_ARROW_SCAN"}


class _Lineage:
    """It goes by names alone, whatever subquery they are in, so it may find too many sources."""

    def __init__(self, tree: Node, inputs: Collection[str]) -> None:
        self.inputs = {name.lower(): name for name in inputs}
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self.is_plain = True  # whether a column is what its name says
        listed: list[str] = []
        for node in _nodes(tree):
            if node.get("class") and node.get("alias"):
                self.definitions[node["alias"].lower()].append(node)
            for each in node.get("replace_list", ()):
                self.definitions[each["key"].lower()].append(each["value"])
                listed.append(each["key"])
            for each in node.get("rename_list", ()):
                renamed = {"class": "COLUMN_REF", "column_names": [each["key"]["column"]]}
                self.definitions[each["value"].lower()].append(renamed)
                listed.append(each["key"]["column"])
            listed += [*node.get("exclude_list", ()), *node.get("using_columns", ())]
            listed += node.get("groups", ())
            if node.get("column_name_alias") or node.get("aliases") or node.get("setop_type"):
                self.is_plain = False
            if node.get("columns") is True or node.get("class") == "POSITIONAL_REFERENCE":
                self.is_plain = False
        self.has_pivot = any(node.get("type") == "PIVOT" for node in _nodes(tree))
        self.named = self._among_inputs([*_references(tree), *listed])
        if not (self.is_plain or self.has_pivot):
            self.named = tuple(inputs)
        conditions = _references([node.get(key) for node in _nodes(tree) for key in CONDITIONS])
        conditions += [name for node in _nodes(tree) for name in node.get("using_columns", ())]
        self.choosers = self.read_by(conditions)

    def read_by(self, names: Iterable[str]) -> tuple[str, ...]:
        return self._among_inputs(n for each in names for n in self._reached(each, ()))

    def source(self, name: str) -> Source:
        definitions = self.definitions.get(name.lower(), [])
        if not definitions and name.lower() not in self.inputs:
            # The columns of a pivot hold different rows' values, so none gives another away.
            values = (name.lower(),) if self.has_pivot else self._in_text(name)
            return Source(self.named, values, values)
        reads, values = self._among_inputs(self._reached(name, ())), self._reached(name, PLACING)
        functions = {node.get("function_name") for node in _nodes(definitions, PLACING)} - {None}
        is_renamed = [each["class"] for each in definitions] == ["COLUMN_REF"] and not any(
            each in self.definitions and each != name.lower() for each in _references(definitions)
        )
        is_plain = self.is_plain or (self.has_pivot and name in self.named)
        copy = is_plain and len(reads) == 1 and (is_renamed or not definitions)
        if not self.is_plain and not self.has_pivot:
            reads = self.named
        same_unit = len(values) == 1 and functions <= KEEPS_UNIT
        return Source(reads, values, self._reached(name, ()), copy, same_unit)

    def _reached(self, name: str, skipped: Collection[str]) -> tuple[str, ...]:
        """The table's columns, and those of a pivot, that a column is made from."""
        found: set[str] = set()
        waiting = _references(self.definitions.get(name.lower(), []), skipped)
        if name.lower() not in self.definitions:
            waiting = [name.lower()]
        while waiting:
            if (each := waiting.pop()) not in found:
                found.add(each)
                waiting += _references(self.definitions.get(each, []), skipped)
        first = (each for each in found if each in self.inputs or each not in self.definitions)
        return tuple(sorted(self.inputs.get(each, each) for each in first))

    def _in_text(self, name: str) -> tuple[str, ...]:
        """A column that has no alias is called by its expression, such as `avg(price)`."""
        return tuple(each for each in self.named if each.lower() in name.lower()) or self.named

    def _among_inputs(self, names: Iterable[str]) -> tuple[str, ...]:
        wanted = {name.lower() for name in names}
        return tuple(name for key, name in self.inputs.items() if key in wanted)


def _references(tree: Any, skipped: Collection[str] = ()) -> list[str]:
    found = (node for node in _nodes(tree, skipped) if node.get("class") == "COLUMN_REF")
    return [node["column_names"][-1].lower() for node in found]
