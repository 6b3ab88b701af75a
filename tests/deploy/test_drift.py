import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from workbench.deploy import reference
from workbench.deploy.monitor.drift import DRIFT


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
        ("decay", []),
        ("drift", ["visits"]),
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
    monkeypatch.setattr("workbench.deploy.input_file.BATCH_CELLS", 1)
    new = generated(6000, 3)
    new.loc[3000:, "size"] += 1000
    new.to_csv("new.csv", index=False)
    found = DRIFT.compute(spend, file="new.csv")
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
    (note,) = found["findings"]  # no drift: `size` just says nothing about the city
    assert found["labelled"] == 200 and "never did better than a guess" in note["message"]


def shuffled(rows, name="churn"):
    return rows.assign(**{name: rows[name].sample(frac=1, random_state=0).to_numpy()})


def test_shuffled_labels_are_an_error_that_fails_the_gate(churn, generated, cli):
    def gate(rows, severity):
        rows.to_csv("new.csv", index=False)
        return cli("drift", churn.project.folder, "new.csv", "--fail-on", severity)

    failed = gate(shuffled(generated(400, 1)), "error")
    assert failed.exit_code == 1 and "error [decay] Retrain" in failed.stdout
    passed = gate(generated(400, 1), "info")
    assert passed.exit_code == 0 and "Verdict: keep" in passed.stdout
    assert [gate(generated(10, 1), each).exit_code for each in ("info", "warning")] == [1, 0]


def test_rows_that_the_model_learnt_from_cannot_hide_decay(churn, generated, drift, copied):
    old, new = generated(), shuffled(generated(100, 1))
    alone, found = drift(churn, new), drift(churn, pd.concat([old, new]))
    assert (found["seen"], found["labelled"], found["decay"]["verdict"]) == (300, 100, "retrain")
    assert found["decay"] == alone["decay"] and found["columns"] == alone["columns"]
    assert drift(churn, old)["decay"]["verdict"] == "watch"
    assert drift(churn, shuffled(old))["decay"]["verdict"] == "retrain"
    earlier = copied(churn)  # as saved before there were keys
    next(earlier.project.folder.glob("model/*.keys.parquet")).unlink()
    assert drift(earlier, pd.concat([old, new]))["seen"] == 300


def test_the_sample_of_a_large_file_is_of_its_new_rows(spend, generated, monkeypatch):
    monkeypatch.setattr("workbench.deploy.monitor.sampled_rows.sample_size", lambda columns: 100)
    pd.concat([generated(), generated(80, 1)]).to_csv("new.csv", index=False)
    found = DRIFT.compute(spend, file="new.csv")
    assert (found.rows, found.seen, found.compared) == (380, 300, 80)


@pytest.mark.parametrize(
    ("change", "verdict", "severities", "words"),
    [
        ({}, "keep", [], "Without labels"),
        ({"postcode": "02116"}, "keep", ["info"], "Nothing that the model relies on"),
        (
            {"postcode": "02116", "size": lambda r: 2 * r["size"]},
            "watch",
            ["warning"] * 2,
            "`size`",
        ),
    ],
)
def test_without_labels_only_what_the_model_relies_on_counts(
    spend, generated, drift, change, verdict, severities, words
):
    found = drift(spend, generated(400, 1).drop(columns="spend").assign(**change))
    assert found["decay"]["verdict"] == verdict and words in found["decay"]["reason"]
    assert [each["severity"] for each in found["findings"]] == severities
    drifted = [each for each in found["columns"] if each["drifted"]]
    assert [each["name"] for each in drifted] == list(change)[::-1]
    assert [each["psi"] for each in drifted] == sorted(each["psi"] for each in drifted)


def test_labels_that_the_model_does_not_know_are_a_warning(churn, generated, drift):
    new = generated(400, 1)
    for labels in (new.churn.mask(new.index < 100, "paused"), "paused"):
        found = drift(churn, new.assign(churn=labels))["decay"]
        assert (found["verdict"], found["severity"]) == ("watch", "warning")
        assert "no class `paused`" in found["reason"]


def test_rows_outside_the_population_are_not_scored(make_shipped, generated, drift):
    steps = [{"op": "filter_rows", "where": "city != 'Oslo'"}]
    changes = {"goal.target": "spend", "steps": steps}
    context, new = make_shipped(generated().drop(columns="churn"), changes), generated(300, 1)
    found = drift(context, new.rename(columns={"spend": "Spend"}))
    assert found["labelled"] == found["decay"]["rows"] == (new.city != "Oslo").sum()
