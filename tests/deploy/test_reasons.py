"""The columns that contributed to each row, and the table that rebuilds a linear model."""

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from scipy.special import logit

from workbench import Model
from workbench.deploy import reasons
from workbench.deploy.endpoint import build_app
from workbench.deploy.json_rows import as_records
from workbench.deploy.predictor import Predictor
from workbench.estimators.blend import response
from workbench.estimators.models.catalog import models
from workbench.models.candidates import candidate_for
from workbench.models.fitting import FoldData, fit_candidate, only_member


def two_causes(kind):
    """Generated: `a` matters and `city` less, among idle columns."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(450, 3)), columns=["a", "idle", "spare"])
    frame["city"] = rng.choice(["x", "y", "z"], 450)
    signal = 3 * frame.a + (frame.city == "x") + rng.normal(0, 0.3, 450)
    bands = {"number": signal + 20, "two": signal > 0, "three": pd.qcut(signal, 3, list("lmh"))}
    return frame.assign(target=bands[kind])


def explained(problem, name, rows):
    model = fit_candidate(
        FoldData.of(problem), candidate_for(problem, name), 0, 60 - 59 * (name == "formula")
    )
    return model, reasons.Reasons(model, problem.metric, problem.X, 2), response(model, rows)


@pytest.mark.parametrize("kind", ["number", "two", "three"])
def test_every_model_names_the_cause_with_its_direction(kind, make_context):
    problem = make_context(two_causes(kind), {"goal.target": "target"}).problem
    rows = problem.X.head(20).assign(a=[2.5, -2.5] * 10)
    for name in [n for n, spec in models().items() if problem.task in spec.tasks][1:]:
        _, why, predicted = explained(problem, name, rows)
        found = why.answers(rows, predicted)
        assert np.mean(found["reason_1"] == "a") >= 0.9, name
        ways = np.ones(20) if kind == "three" else np.sign(rows.a)
        assert np.mean(np.sign(found["push_1"]) == ways) >= 0.9, name


@pytest.mark.parametrize("name", ["linear", "lightgbm", "catboost", "mlp", "gaussian_process"])
@pytest.mark.parametrize("kind", ["number", "two"])
def test_the_contributions_add_up_to_the_prediction_less_one_base(name, kind, make_context):
    problem = make_context(two_causes(kind), {"goal.target": "target"}).problem
    rows = problem.X[problem.X.a.abs() < 0.7].head(40)
    model, why, predicted = explained(problem, name, rows)
    member = only_member(model)
    own = response(member[1], member[0].transform(rows))
    raw = own if kind == "number" else logit(own[:, 1])
    for why.members[0].exact in (True, False):
        base = raw - why.contributions(rows, predicted).sum(axis=1)
        by_gradients = name in ("mlp", "gaussian_process")
        assert base.std() < raw.std() * (0.1 if by_gradients else 1e-5)


def test_predict_serve_and_python_give_the_same_reasons(make_shipped, policies, predict):
    goal = {
        "goal.target": "claims",
        "goal.exposure": "years",
        "models.names": ["linear", "lightgbm"],
    }
    context, rows = make_shipped(policies("claims"), goal, "blend"), policies("claims", 30, 1)
    rows.loc[:2, "years"] = [np.nan, -1, 0]
    written = predict(context, rows, "--reasons", 7)
    assert set(written.reason_1[3:]) <= {"age", "power", "area"} and set(written.reason_7) == {""}
    assert list(written.prediction[:3]) == ["", "", "0"]
    assert list(written.out_of_domain_columns[:2]) == ["years"] * 2
    frame = Model(context.project.folder).predict(rows, reasons=2)
    client = TestClient(build_app(Predictor.open(context.project, context.recipe, 2)))
    served = client.post("/predict", json={"rows": as_records(rows)}).json()["predictions"]
    assert [each["reason_2"] for each in served] == list(written.reason_2) == list(frame.reason_2)
    assert served[0]["prediction"] is None and served[5]["push_1"] == pytest.approx(frame.push_1[5])
    assert "reason_1" not in predict(context, rows)


def test_reasons_are_refused_where_there_can_be_none(cli, segments, churn):
    for context, flags, said in (
        (segments, [], "for a model of a target"),
        (churn, ["--submission", "customer_id"], "no reasons"),
    ):
        result = cli("predict", context.project.folder, context.table.path, "--reasons", 1, *flags)
        assert result.exit_code and said in result.stderr


def rebuilt(table, rows):
    """By the rule in the manual, and nothing else."""
    values = table.filter(like="coefficient").replace("", "nan").astype(float).to_numpy()
    score = np.zeros((len(rows), values.shape[1]))
    for (column, kind, level), value in zip(table.iloc[:-1, :3].to_numpy(), values, strict=False):
        cells = rows.get(column, pd.Series(1, rows.index))
        listed = table.level[(table.column == column) & (table.kind == "level")]
        if kind in ("intercept", "number"):
            times = cells.fillna(0)
        elif kind == "missing":
            times = cells.isna()
        else:
            times = cells.fillna("") == level if kind == "level" else ~cells.fillna("").isin(listed)
        score += np.outer(times, value)
    names = {"exp": np.exp, "max": np.maximum, "min": np.minimum, "score": score}
    names |= {"sum": lambda x: x.sum(axis=1, keepdims=True), "exposure": rows[["years"]].to_numpy()}
    return eval(table.level.iloc[-1], names)


@pytest.mark.parametrize(
    ("target", "changes"),
    [
        ("size", {}),
        ("size", {"goal.transform": "log", "models.names": ["lasso"]}),
        ("claims", {"goal.exposure": "years", "goal.weight": "share"}),
        ("claimed", {"goal.monotone": {"age": "up"}}),
        ("area", {}),
    ],
)
def test_the_table_rebuilds_the_saved_models_predictions(
    target, changes, make_shipped, policies, cli
):
    def rows(count, seed):
        frame = policies(target.replace("area", "size"), count, seed)
        return frame.assign(
            town=[f"town {k % (70 + seed)}" if k % 9 else None for k in range(count)]
        )

    name = changes.get("models.names", ["linear"])[0]
    context, new = make_shipped(rows(500, 0), {"goal.target": target} | changes, name), rows(90, 1)
    assert cli("export", context.project.folder, "--coefficients", "table.csv").exit_code == 0
    expected = Model(context.project.folder).predict(new)
    found = rebuilt(pd.read_csv("table.csv", dtype=str, keep_default_na=False), new)
    wanted = expected.filter(like="proba_") if context.problem.classes else expected[["prediction"]]
    np.testing.assert_allclose(found, wanted.iloc[:, -found.shape[1] :], rtol=1e-8)


def test_the_contribution_of_a_combination_goes_to_each_of_its_columns(departures, make_context):
    problem = make_context(departures(), {"goal.target": "delay"}).problem
    rows = problem.X.head(100)
    _, why, predicted = explained(problem, "lightgbm_combined", rows)
    contributions = pd.DataFrame(why.contributions(rows, predicted), columns=why.columns)
    assert (predicted - contributions.sum(axis=1)).std() < 1e-5
    assert contributions.airport.corr(contributions.leaves) > 0.8
    assert min(contributions.airport.std(), contributions.leaves.std()) > 0.5


def test_many_rows_get_the_reasons_of_a_few_with_progress(make_shipped, cli, monkeypatch):
    monkeypatch.setenv("WORKBENCH_THREADS", "1")
    monkeypatch.setattr("workbench.cli.predict.QUIET_SECONDS", 0)
    monkeypatch.setattr(reasons, "MOST_CHUNK_ROWS", 400)
    rows, keys = two_causes("three"), {"goal.target": "target", "models.names": ["lightgbm"]}
    folder = make_shipped(rows, keys, "lightgbm").home.folder
    rows.to_csv("rows.csv", index=False)
    assert "400 rows so far" in cli("predict", folder, "rows.csv", "--reasons", 2).stderr
    many, few = (Model(folder).predict(each, reasons=2) for each in (rows, rows.head(20)))
    pd.testing.assert_frame_equal(many.head(20), few, atol=1e-9)
