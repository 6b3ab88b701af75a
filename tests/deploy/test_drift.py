import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from workbench.deploy import reference
from workbench.deploy.drift import drift_of_file


@pytest.fixture
def drift(cli):
    def run(context, rows):
        rows.to_csv("new.csv", index=False)
        return cli("drift", context.project.folder, "new.csv", "--json").json

    return run


def test_rows_like_the_training_rows_raise_nothing(spend, generated, drift):
    found = drift(spend, generated(400, 1).drop(columns="spend"))
    assert found["findings"] == [] and found["scores"] == {}
    assert {each["name"] for each in found["columns"]} == {
        "size",
        "visits",
        "city",
        "postcode",
        "joined",
    }
    assert not found["prediction"]["drifted"]


def test_a_moved_column_comes_first_with_scipys_ks(spend, generated, drift):
    new = generated(400, 1).assign(visits=lambda rows: rows.visits + 15)
    found = drift(spend, new)
    first = found["columns"][0]
    assert first["name"] == "visits" and first["psi"] > 0.25
    assert first["ks"] == pytest.approx(ks_2samp(generated().visits, new.visits).statistic)
    assert [(each["check"], each["columns"]) for each in found["findings"]] == [
        ("drift", ["visits"])
    ]
    assert found["prediction"]["drifted"] and found["out_of_domain"] > 0.4
    assert found["scores"]["rmse"] > 1.2 * found["expected"]["rmse"]


def test_rows_with_a_known_label_are_scored_and_the_rest_counted(churn, generated, drift, predict):
    new = generated(200, 2)
    new.loc[:9, "churn"], new.loc[10:14, "churn"] = None, "maybe"
    found, chance = drift(churn, new), predict(churn, new).proba_yes.astype(float)
    assert found["labelled"] == 185 and "15 rows" in found["notes"][0]
    assert found["scores"]["roc_auc"] == pytest.approx(roc_auc_score(new.churn[15:], chance[15:]))


def test_a_large_file_is_sampled_from_end_to_end_and_says_so(spend, generated, monkeypatch):
    monkeypatch.setattr(reference, "MOST_ROWS", 2000)
    monkeypatch.setattr("workbench.deploy.newfile.BATCH_CELLS", 1)
    new = generated(6000, 3)
    new.loc[3000:, "size"] += 1000
    new.to_csv("new.csv", index=False)
    found = drift_of_file(spend, "new.csv")
    assert (found.rows, found.compared) == (6000, 2000) and "2,000" in found.notes[0]
    assert found.columns[0].ks == pytest.approx(0.5, abs=0.05)


def test_segments_drift_and_people_get_a_table(segments, generated, cli):
    generated(200, 4).assign(city="Lima").to_csv("new.csv", index=False)
    said = cli("drift", segments.project.folder, "new.csv").stdout
    assert "PSI" in said and "[drift] `city`" in said and "100% out of domain" in said
    generated().head(0).to_csv("new.csv", index=False)
    assert "no rows" in cli("drift", segments.project.folder, "new.csv").stderr


def test_a_target_that_the_steps_change_is_compared_as_they_leave_it(
    make_shipped, generated, drift
):
    def rows(seed):
        return generated(200, seed)[["size", "city"]]

    steps = [
        {"op": "merge_levels", "columns": ["city"], "values": ["Oslo", "None"], "into": "West"}
    ]
    found = drift(make_shipped(rows(0), {"goal.target": "city", "steps": steps}, "linear"), rows(1))
    assert found["labelled"] == 200 and found["findings"] == []
