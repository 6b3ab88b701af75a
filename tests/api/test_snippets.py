"""The manual's Python is run on a generated table, and must agree with `predict`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DOCS = Path(__file__).parents[2] / "docs"


def snippets(page):
    return re.findall("```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def predicted(cli):
    """`predict`'s answers. Two of the columns are spelt in ways that pandas' defaults change."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 340),
            "spend": np.where(rng.random(340) < 0.1, np.nan, rng.gamma(3, 20, 340).round(2)),
            "plan": rng.choice(["None", "basic", "full", ""], 340),
            "postcode": rng.choice(["02116", "02139", "10001"], 340),
            "contract": rng.choice(["monthly", "yearly"], 340),
        }
    )
    risk = 3 * (table.plan == "None") + 2 * (table.postcode == "02116") + rng.normal(size=340)
    table.assign(churn=np.where(risk > 1.5, "yes", "no"))[:300].to_csv("churn.csv", index=False)
    table[300:].to_csv("new.csv", index=False)
    cli("run", "churn.csv", "--target", "churn", "--models", "linear", "--out", "churn.workbench")

    def predict():
        assert cli("predict", "churn.workbench", "new.csv", "--out", "out.csv").exit_code == 0
        return pd.read_csv("out.csv").proba_yes.to_numpy()

    return predict


@pytest.fixture
def sales(cli):
    """A saved forecast, with the newer history and the plans that the page gives it."""
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=140)
    table = pd.DataFrame({"day": days, "offer": rng.integers(0, 2, 140)})
    table["sold"] = rng.poisson(50 + 20 * table.offer)
    table[:133].assign(sold=table.sold[:126]).to_csv("sales.csv", index=False)
    flags = ["--time", "day", "--horizon", 7, "--available", "offer", "--models", "seasonal_mean"]
    cli("run", "sales.csv", "--target", "sold", *flags, "--out", "sales.workbench")
    return {"newer": table[126:133], "plans": table[133:].drop(columns="sold")}


def test_the_python_page(predicted, sales):
    loading, running, *others = snippets("python.md")
    names = dict(sales)
    exec(loading, names)
    assert names["model"].predict(names["new"]).proba_yes.to_numpy() == pytest.approx(predicted())
    read = names["model"].table

    exec(running.replace('"models.budget": 60', '"models.names": ["linear"]'), names)
    pd.testing.assert_frame_equal(names["model"].table, read)
    assert names["model"].predict(names["new"]).proba_yes.to_numpy() == pytest.approx(predicted())
    for snippet in others:
        exec(snippet, names)
    assert names["audit"].scores["roc_auc"] > 0.8 and names["findings"].checked
    assert names["saved"].decay is not None


def test_the_onnx_page(predicted, cli):
    assert cli("export", "churn.workbench", "--onnx", "churn.onnx").exit_code == 0
    (snippet,), names = snippets("onnx.md"), {}
    exec(snippet, names)
    assert names["probabilities"][:, 1] == pytest.approx(predicted())
