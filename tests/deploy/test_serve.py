"""Against a real server process, on a free port of this machine."""

import json
import socket

import httpx
import pandas as pd
import pytest

from tests.server import serving
from workbench.deploy.endpoint import MOST_BODY_BYTES, MOST_ROWS, build_app, example_row
from workbench.deploy.predictor import Predictor

ROW = {"size": 1.5, "visits": 3, "city": "北京", "postcode": "02116", "joined": "05.01.2024"}
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server(churn):
    with serving(churn.project.folder) as client:
        yield client


def test_it_listens_on_loopback_and_is_healthy(server):
    assert server.base_url.host == "127.0.0.1"
    assert server.get("/health").json().items() >= {"status": "ok", "model": "linear"}.items()


def test_it_answers_as_predict_does(server, churn, generated, predict):
    new = generated(40, 1)
    served = pd.DataFrame(
        server.post("/predict", json={"rows": new.to_dict("records")}).json()["predictions"]
    )
    filed = predict(churn, new)
    assert list(served) == list(filed)[-5:]
    assert list(served.prediction) == list(filed.prediction)
    assert list(served.out_of_domain) == list(filed.out_of_domain == "true")
    assert list(served.proba_yes) == pytest.approx(list(filed.proba_yes.astype(float)))
    assert server.post("/predict", json={"rows": []}).json() == {"predictions": []}


def test_the_schema_comes_from_the_models_columns(server):
    schemas = server.get("/openapi.json").json()["components"]["schemas"]
    assert schemas["Row"]["required"] == list(ROW)
    assert schemas["Row"]["properties"]["size"]["type"] == ["number", "null"]
    assert "proba_yes" in schemas["Prediction"]["properties"]


@pytest.mark.parametrize(
    ("row", "field"),
    [
        ({key: cell for key, cell in ROW.items() if key != "city"}, "city"),
        (ROW | {"size": "big"}, "size"),
        (ROW | {"size": True}, "size"),
        (ROW | {"visits": False}, "visits"),
        (ROW | {"joined": True}, "joined"),
        (ROW | {"visits": [1, 2]}, "visits"),
        (ROW | {"city": {"name": "Oslo"}}, "city"),
        (ROW | {"joined": "yesterday"}, "joined"),
    ],
)
def test_a_bad_row_gets_a_422_that_names_it_and_its_field(server, row, field):
    reply = server.post("/predict", json={"rows": [ROW, row]})
    (fault,) = reply.json()["detail"]
    assert reply.status_code == 422
    assert fault["loc"] == ["body", "rows", 1, field] and f"`{field}`" in fault["msg"]


@pytest.mark.parametrize(
    ("cell", "flagged"),
    [("null", True), ("NaN", True), ('"2.5"', False), ("1e999", True), ("9" * 400, True)],
)
def test_gaps_and_huge_numbers_are_answered(server, cell, flagged):
    body = '{"rows": [{"size": CELL, "visits": 3, "city": null, "postcode": null, "joined": null}]}'
    reply = server.post("/predict", content=body.replace("CELL", cell), headers=JSON)
    (answer,) = reply.json()["predictions"]
    assert ("size" in answer["out_of_domain_columns"]) is flagged and 0 <= answer["proba_yes"] <= 1


@pytest.mark.parametrize(
    "body",
    [
        *("", "{", "[]", '{"rows": 1}', '{"rows": [NaN]}', "[" * 5000, b"\xff"),
        '{"rows": [{"size": 1, "visits": 3, "city": "\\ud800", "postcode": 1, "joined": null}]}',
        '{"rows": [' + "{}," * MOST_ROWS + "{}]}",
    ],
    ids=lambda body: repr(body[:12]),
)
def test_a_body_that_is_no_request_is_refused_briefly(server, body):
    reply = server.post("/predict", content=body, headers=JSON)
    assert reply.status_code in (400, 422) and len(reply.content) < 2000


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_a_body_that_does_not_say_it_is_json_gets_a_hint(server, kind):
    headers = {"Content-Type": kind} if kind else {}
    reply = server.post("/predict", content=json.dumps({"rows": [ROW]}), headers=headers)
    assert reply.status_code == 422 and "Content-Type: application/json" in reply.text


@pytest.mark.parametrize("body", [ROW, [ROW], {"rows": ROW}])
def test_rows_in_another_shape_get_an_example(server, body):
    (fault,) = server.post("/predict", json=body).json()["detail"]
    assert '{"rows": [{' in fault["msg"]


async def test_keys_are_matched_as_a_files_header_is(make_shipped, generated):
    rows = generated(60)[["size", "visits", "spend"]]
    rows.columns = ["Floor\narea", " Cafe\u0301  visits ", "spend"]
    context = make_shipped(rows.assign(member=[0, 1] * 30), {"goal.target": "spend"}, "linear")
    clean = {"Floor area": 2.5, "Café visits": 3, "member": 1}
    sent = [
        clean,
        dict(zip(rows.columns[:2], [2.5, 3], strict=True), member=True),
        {key.upper(): cell for key, cell in clean.items()},
        clean | {"floor\r\narea": 99},
    ]
    transport = httpx.ASGITransport(build_app(Predictor.open(context.project, context.recipe)))
    async with httpx.AsyncClient(transport=transport, base_url="http://in-process") as client:
        first, *rest = (await client.post("/predict", json={"rows": sent})).json()["predictions"]
    assert rest == [pytest.approx(first)] * 3


def test_a_body_past_the_limit_is_refused_with_or_without_its_length(server):
    block = b" " * 2**20
    blocks = [block] * (MOST_BODY_BYTES // len(block) + 1)
    for content in (b"".join(blocks), iter(blocks)):
        assert server.post("/predict", content=content, headers=JSON).status_code == 413
    assert server.post("/predict", json={"rows": [ROW]}).status_code == 200


def test_a_port_in_use_is_one_message(churn, cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = cli("serve", churn.project.folder, "--port", port)
    assert result.exit_code == 2 and f"port {port}" in result.stderr


async def test_other_tasks_and_awkward_names_are_served(spend, segments, make_shipped, generated):
    rows = generated(60)[["size", "visits", "city"]].assign(y=[0, 1] * 30)
    rows.columns = ["model_config", "rate [/h]", "__class__", "y"]
    numbered = make_shipped(rows, {"goal.target": "y"}, "linear")
    for context, kind in ((spend, float), (segments, str), (numbered, int)):
        predictor = Predictor.open(context.project, context.recipe)
        transport = httpx.ASGITransport(build_app(predictor))
        async with httpx.AsyncClient(transport=transport, base_url="http://in-process") as client:
            reply = await client.post("/predict", json={"rows": [example_row(predictor)]})
            assert (await client.get("/openapi.json")).status_code == 200
        (answer,) = reply.json()["predictions"]
        assert type(answer["prediction"]) is kind and not answer["out_of_domain"]
