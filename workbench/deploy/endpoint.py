"""The HTTP interface of a saved model. An estimator's schema comes from its columns."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from types import GenericAlias
from typing import Annotated, Any, NotRequired

import numpy as np
import pandas as pd
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema, create_model
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from workbench.base.applicability_domain import Domain
from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import number, safe
from workbench.deploy.card import SavedModel
from workbench.deploy.json_rows import RecordReader, UnreadableCellError, as_records
from workbench.deploy.newer_log import require_no_log
from workbench.deploy.predictor import Predictor
from workbench.deploy.serve import Service
from workbench.deploy.writer import with_times_as_text
from workbench.sources.batches import matched_names
from workbench.sources.formats import ColumnFormat
from workbench.sources.layout import clean_name

MOST_BODY_BYTES = 16 * 2**20
MOST_ROWS = 50_000
MOST_FAULTS = 20

# A constraint makes pydantic check the text, and JSON can spell half of a surrogate pair.
Cell = bool | int | float | Annotated[str, Field(max_length=MOST_BODY_BYTES)] | None


def example_row(predictor: Predictor) -> dict[str, Any]:
    """Made up from the ranges and levels, so that the schema gives no training row away."""
    schemas, required = _inputs(predictor)
    return {name: schemas[name]["examples"][0] for name in required}


def _inputs(predictor: Predictor) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Each column's schema, and those that are required. A query that mixes no rows is run on
    each request, which then has the file's own columns.
    """
    card, shaping = predictor.card, predictor.card.shaping
    formats = predictor.formats(card.formats)
    schemas = {name: _schema(name, format, card.domain) for name, format in formats.items()}
    if shaping.mixing or not shaping:
        return schemas, card.columns
    first = shaping.stages[0]
    choosers = [name for name in first.outline.choosers if name not in first.targets]
    read = {name: {"examples": [None]} for name in [*shaping.needs(formats), *choosers]}
    for name, schema in schemas.items():
        if source := shaping.copied_from(name):
            read[source] = schema
    return read, shaping.needs(card.columns)


def _schema(name: str, format: ColumnFormat, domain: Domain) -> dict[str, Any]:
    if format.holds_numbers:
        low, high = domain.ranges.get(name, (1, 1))
        middle = round(low / 2 + high / 2) if format.whole else float(f"{low / 2 + high / 2:.4g}")
        seen = ""
        if name in domain.ranges:
            seen = f"From {number(low)} to {number(high)} in training."
        return {"type": ["number", "null"], "description": seen, "examples": [middle]}
    if format.kind == "datetime":
        day = np.datetime64(int(domain.ranges.get(name, (0, 0))[0]) + 1, "D")
        return {"type": ["string", "null"], "description": "A date.", "examples": [str(day)]}
    levels = domain.levels.get(name, [])
    seen = f"In training: {listed(levels, most=20)}." if levels else "Any text."
    return {"type": ["string", "null"], "description": seen, "examples": levels[:1] or ["text"]}


def _row_fields(predictor: Predictor) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    schemas, required = _inputs(predictor)
    for name, schema in schemas.items():
        cell = Annotated[Cell, WithJsonSchema(schema)]
        fields[name] = cell if name in required else NotRequired[cell]
    return fields


def _answer_fields(predictor: Predictor) -> dict[str, Any]:
    fields: dict[str, Any] = dict.fromkeys(predictor.outputs, float)
    fields |= {"out_of_domain": bool, "out_of_domain_columns": str}
    fields |= {name: str for name in fields if name.startswith("reason_")}
    if predictor.labels and not predictor.numbered_classes:
        fields["prediction"] = str
    if predictor.policy:
        fields["action"] = type(predictor.policy.arms[-1])
    return fields


def _record(name: str, fields: dict[str, Any]) -> Any:
    """A typed dictionary takes any text as a key, which the fields of a model do not."""
    return TypedDict(name, fields)  # type: ignore[operator]


def _named_as_in_a_file(predictor: Predictor) -> BeforeValidator:
    """A row's keys are matched as a file's header is, whatever their spacing and letter case."""
    card = predictor.card
    known = list(card.formats) if card.shaping.mixing else card.shaping.header(card.formats)
    expected = [name for name in known if name != card.context.target]

    @lru_cache(1)
    def renames(keys: tuple[str, ...]) -> dict[str, str]:
        loose = [key for key in keys if key not in known]
        absent = [name for name in expected if name not in keys]
        names = matched_names([clean_name(key) for key in loose], absent)
        return {name: key for name, key in zip(names, loose, strict=True) if name in absent}

    def renamed(row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        return row | {name: row[key] for name, key in renames(tuple(row)).items()}

    return BeforeValidator(renamed)


def rows_service(predictor: Predictor) -> Service:
    require_no_log(predictor.card, "The server")
    reader, example = RecordReader(predictor), [example_row(predictor)]
    reader.reply(example)  # a model that cannot run is refused now, not at the first request
    no_rows = reader.typed(reader.shaped(example, []))[0].head(0)
    notes = [*predictor.related.as_loaded(), *predictor.related.warnings(no_rows).values()]
    if predictor.card.shaping.mixing:
        notes.append("Its query makes a row out of several, so send rows as the query gives them.")
    return Service(build_app(predictor), {"rows": example}, predictor.card.stamp, notes)


def build_app(predictor: Predictor) -> FastAPI:
    reader, one_at_a_time = RecordReader(predictor), threading.Lock()
    record = _record("Row", _row_fields(predictor))
    row: Any = Annotated[record, _named_as_in_a_file(predictor)]
    records: Any = GenericAlias(list, row)
    body: Any = create_model("Rows", rows=(records, Field(max_length=MOST_ROWS, fail_fast=True)))
    answers: Any = GenericAlias(list, _record("Prediction", _answer_fields(predictor)))
    reply = create_model("Predictions", predictions=answers, warnings=(list[str], []))
    related = {"related": said[0]} if (said := predictor.related.as_loaded()) else {}
    app = _app(predictor.card, ["rows"], related)

    @app.post("/predict", response_model=reply)
    def predict(request: body) -> Any:
        """One prediction for each row, in order. An empty cell is `null`."""
        with one_at_a_time:
            return JSONResponse(reader.reply(vars(request)["rows"]))

    return app


def tables_service(
    card: SavedModel,
    takes: Sequence[str],
    answer: Callable[..., tuple[pd.DataFrame, list[str]]],
    options: Mapping[str, str] = {},
) -> Service:
    """For a model that answers whole tables, any of which a request may leave out.

    `options` describes a request's other keys. `answer` gets them as keywords, and checks them.
    """
    table = (list[dict[str, Cell]] | None, Field(None, max_length=MOST_ROWS))
    fields: dict[str, Any] = dict.fromkeys(takes, table)
    fields |= {name: (Any, Field(None, description=words)) for name, words in options.items()}
    body: Any = create_model("Tables", __config__=ConfigDict(extra="forbid"), **fields)
    app, one_at_a_time = _app(card, takes, {}), threading.Lock()

    @app.post("/predict")
    def predict(request: body) -> Any:
        """The model's answer, as rows. An empty cell is `null`."""
        sent = vars(request)
        given = {name: pd.DataFrame(sent[name]) for name in takes if sent[name] is not None}
        with one_at_a_time:
            rows, warnings = answer(given, **{name: sent[name] for name in options})
        reply: dict[str, Any] = {"predictions": as_records(with_times_as_text(rows))}
        if warnings:
            reply["warnings"] = warnings
        return JSONResponse(reply)

    return Service(app, {}, card.stamp, [f"A request may hold rows as {listed(takes)}."])


def _app(card: SavedModel, tables: Sequence[str], facts: dict[str, str]) -> FastAPI:
    """With all but `/predict`. `facts` are added to what `/health` says."""
    app = FastAPI(title="Workbench model", summary=card.summary, version=card.stamp)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BODY_BYTES)
    app.add_exception_handler(RequestValidationError, partial(_refusal, tables))
    app.add_exception_handler(WorkbenchError, partial(_refusal, tables))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, even while it is busy."""
        return {"status": "ok", "model": card.model, "run": card.run, "saved": card.saved} | facts

    return app


async def _refusal(tables: Sequence[str], request: Request, error: Exception) -> JSONResponse:
    """FastAPI's form of a 422, without its echo of the input, which JSON may be unable to hold."""
    faults: dict[tuple[Any, ...], tuple[str, str]] = {}
    shape = ", ".join(f'"{name}": [{{"column": value}}]' for name in tables)
    body = f"a body such as {{{shape}}}."
    if isinstance(error, RequestValidationError):
        for fault in error.errors():
            place, message = tuple(fault["loc"][:4]), fault["msg"]
            if isinstance(error.body, bytes):  # FastAPI parses only what says that it is JSON
                message = f"Send the header `Content-Type: application/json`, and {body}"
            elif len(place) <= 2 and fault["type"] not in ("too_long", "json_invalid"):
                message = f"Send {body}"
            elif len(place) == 4 and fault["type"] == "missing":
                message = f"`{place[3]}` is required; send null for an empty cell."
            elif len(place) == 4:
                message = f"`{place[3]}` must be one number, one text or null."
            faults.setdefault(place, (fault["type"], message))
    else:
        table = tables if len(tables) == 1 else ()
        cell = (error.row, error.column) if isinstance(error, UnreadableCellError) else ()
        faults["body", *table, *cell] = ("value_error", str(error))
    detail = [{"loc": at, "type": kind, "msg": safe(why)} for at, (kind, why) in faults.items()]
    return JSONResponse({"detail": detail[:MOST_FAULTS]}, status_code=422)
