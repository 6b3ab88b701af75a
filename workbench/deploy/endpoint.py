"""The HTTP interface of a saved model. Its schema comes from the model's columns."""

import threading
from functools import lru_cache
from types import GenericAlias
from typing import Annotated, Any, NotRequired

import numpy as np
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BeforeValidator, Field, WithJsonSchema, create_model
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from workbench.base.errors import WorkbenchError, listed
from workbench.base.text import number, safe
from workbench.deploy.json_rows import RecordReader, UnreadableCellError
from workbench.deploy.predictor import Predictor
from workbench.sources.batches import matched_names
from workbench.sources.layout import clean_name

MOST_BODY_BYTES = 16 * 2**20
MOST_ROWS = 50_000
MOST_FAULTS = 20
BODY = 'a body such as {"rows": [{"column": value}]}.'

# A constraint makes pydantic check the text, and JSON can spell half of a surrogate pair.
Cell = bool | int | float | Annotated[str, Field(max_length=MOST_BODY_BYTES)] | None


def example_row(predictor: Predictor) -> dict[str, Any]:
    """Made up from the ranges and levels, so that the schema gives no training row away."""
    return {name: _schema(predictor, name)["examples"][0] for name in predictor.card.columns}


def _schema(predictor: Predictor, name: str) -> dict[str, Any]:
    format, domain = predictor.card.formats[name], predictor.card.domain
    if format.holds_numbers:
        low, high = domain.ranges.get(name, (1, 1))
        middle = round(low / 2 + high / 2) if format.whole else float(f"{low / 2 + high / 2:.4g}")
        seen = f"From {number(low)} to {number(high)} in training." * (name in domain.ranges)
        return {"type": ["number", "null"], "description": seen, "examples": [middle]}
    if format.kind == "datetime":
        day = np.datetime64(int(domain.ranges.get(name, (0, 0))[0]) + 1, "D")
        return {"type": ["string", "null"], "description": "A date.", "examples": [str(day)]}
    levels = domain.levels.get(name, [])
    seen = f"In training: {listed(levels, most=20)}." if levels else "Any text."
    return {"type": ["string", "null"], "description": seen, "examples": levels[:1] or ["text"]}


def _row_fields(predictor: Predictor) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in predictor.formats(predictor.card.formats):
        cell = Annotated[Cell, WithJsonSchema(_schema(predictor, name))]
        fields[name] = cell if name in predictor.card.columns else NotRequired[cell]
    return fields


def _answer_fields(predictor: Predictor) -> dict[str, Any]:
    fields: dict[str, Any] = dict.fromkeys(predictor.outputs, float)
    fields |= {"out_of_domain": bool, "out_of_domain_columns": str}
    fields |= {name: str for name in fields if name.startswith("reason_")}
    if predictor.labels and not predictor.numbered_classes:
        fields["prediction"] = str
    return fields


def _record(name: str, fields: dict[str, Any]) -> Any:
    """A typed dictionary takes any text as a key, which the fields of a model do not."""
    return TypedDict(name, fields)  # type: ignore[operator]


def _named_as_in_a_file(predictor: Predictor) -> BeforeValidator:
    """A row's keys are matched as a file's header is, whatever their spacing and letter case."""
    card = predictor.card
    expected = [name for name in card.formats if name != card.context.target]

    @lru_cache(1)
    def renames(keys: tuple[str, ...]) -> dict[str, str]:
        loose = [key for key in keys if key not in card.formats]
        absent = [name for name in expected if name not in keys]
        names = matched_names([clean_name(key) for key in loose], absent)
        return {name: key for name, key in zip(names, loose, strict=True) if name in absent}

    def renamed(row: Any) -> Any:
        if not isinstance(row, dict):
            return row
        return row | {name: row[key] for name, key in renames(tuple(row)).items()}

    return BeforeValidator(renamed)


def build_app(predictor: Predictor) -> FastAPI:
    card, reader, one_at_a_time = predictor.card, RecordReader(predictor), threading.Lock()
    rows = Field(max_length=MOST_ROWS, fail_fast=True)
    record = _record("Row", _row_fields(predictor))
    row: Any = Annotated[record, _named_as_in_a_file(predictor)]
    records: Any = GenericAlias(list, row)
    body: Any = create_model("Rows", rows=(records, rows))
    answers: Any = GenericAlias(list, _record("Prediction", _answer_fields(predictor)))
    reply = create_model("Predictions", predictions=answers, warnings=(list[str], []))
    app = FastAPI(title="Workbench model", summary=card.summary, version=card.stamp)
    related = {"related": said[0]} if (said := predictor.related.as_loaded()) else {}
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MOST_BODY_BYTES)

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers once the model is loaded, even while it is busy."""
        return {"status": "ok", "model": card.model, "run": card.run, "saved": card.saved} | related

    @app.post("/predict", response_model=reply)
    def predict(request: body) -> Any:
        """One prediction for each row, in order. An empty cell is `null`."""
        with one_at_a_time:
            return JSONResponse(reader.reply(vars(request)["rows"]))

    app.add_exception_handler(RequestValidationError, _refusal)
    app.add_exception_handler(WorkbenchError, _refusal)
    return app


async def _refusal(request: Request, error: Exception) -> JSONResponse:
    """FastAPI's form of a 422, without its echo of the input, which JSON may be unable to hold."""
    faults: dict[tuple[Any, ...], tuple[str, str]] = {}
    if isinstance(error, RequestValidationError):
        for fault in error.errors():
            place, message = tuple(fault["loc"][:4]), fault["msg"]
            if isinstance(error.body, bytes):  # FastAPI parses only what says that it is JSON
                message = f"Send the header `Content-Type: application/json`, and {BODY}"
            elif place in (("body",), ("body", "rows")) and fault["type"] != "too_long":
                message = f"Send {BODY}"
            elif len(place) == 4 and fault["type"] == "missing":
                message = f"`{place[3]}` is required; send null for an empty cell."
            elif len(place) == 4:
                message = f"`{place[3]}` must be one number, one text or null."
            faults.setdefault(place, (fault["type"], message))
    else:
        cell = (error.row, error.column) if isinstance(error, UnreadableCellError) else ()
        faults["body", "rows", *cell] = ("value_error", str(error))
    detail = [{"loc": at, "type": kind, "msg": safe(why)} for at, (kind, why) in faults.items()]
    return JSONResponse({"detail": detail[:MOST_FAULTS]}, status_code=422)
