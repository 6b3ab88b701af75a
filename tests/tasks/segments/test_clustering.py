from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, silhouette_score

from workbench.base.errors import WorkbenchError
from workbench.estimators.clustering import segmenter
from workbench.estimators.clustering.catalog import CLUSTERERS
from workbench.estimators.clustering.names import segment_names
from workbench.estimators.clustering.placement import Placement
from workbench.models.run import load_run
from workbench.saved.files import load_model, save_model
from workbench.tasks.catalog import RACE
from workbench.tasks.segments import race
from workbench.tasks.segments.describe import SEGMENTS
from workbench.tasks.segments.replay import fitted_segmenter
from workbench.tasks.segments.solutions import Solution
from workbench.tasks.segments.sweep import choose

TRUTH = np.repeat([0, 1, 2], [60, 40, 20])
KMEANS = {"goal.task": "clustering", "models.names": ["kmeans"], "models.budget": 600}


def blobs(seed=0):
    """Three groups in two small columns, beside a large column that holds none."""
    rng = np.random.default_rng(seed)
    centres = np.array([[0, 0, 0], [8, 0, 8], [0, 8, 8]])
    frame = pd.DataFrame(centres[TRUTH] + rng.normal(0, 0.5, (120, 3)), columns=list("abc"))
    return frame.assign(large=rng.normal(0, 1e4, 120))


@pytest.fixture(scope="module")
def raced(make_run):
    return make_run(blobs(), KMEANS | {"models.names": None})


@pytest.mark.parametrize("model", CLUSTERERS)
def test_every_method_finds_the_groups_and_assigns_new_rows(raced, model, tmp_path):
    context, run = raced
    fitted = fitted_segmenter(context, run, model)
    labels = fitted.predict(context.problem.X)
    assert labels.tolist() == TRUTH.tolist()  # numbered by size
    expected = silhouette_score(fitted.points(context.problem.X), labels)
    assert run.entry(model).score == pytest.approx(expected)
    save_model(clone(fitted).fit(context.problem.X), tmp_path / "model.skops")
    new = blobs(1)[["large", "c", "b", "a"]].assign(large=np.nan)
    assert load_model(tmp_path / "model.skops").predict(new).tolist() == TRUTH.tolist()


def test_of_equal_methods_the_simplest_wins(raced):
    assert raced[1].best == "kmeans" and all(entry.tied for entry in raced[1].done[1:])


def test_segments_are_profiled_in_the_files_units_with_rules_that_hold(raced):
    context, run = raced
    found, frame = context.result(SEGMENTS, run=run.id, model="kmeans"), blobs()
    assert [each.k for each in found.sweep] == list(range(2, 13))
    assert found.sweep[1].stability == 1 and found.sweep[-1].stability < 0.9
    assert [each.rows for each in found.segments] == [60, 40, 20]
    assert found.segments[2].summary.startswith("high b") and found.columns[-1].name == "large"
    a = next(column for column in found.columns if column.name == "a")
    assert float(a.traits[1].typical) == pytest.approx(frame.a[TRUTH == 1].median(), abs=1e-3)
    for rule in found.rules:
        inside = frame.eval(" and ".join(rule.conditions).replace("≤", "<="))
        assert inside.mean() == rule.share
        assert (TRUTH[inside] == rule.segment).mean() == rule.purity > 0.9


def test_unscaled_the_largest_column_decides(make_run):
    context, run = make_run(blobs(), KMEANS | {"clustering.scale": False, "clustering.k": 3})
    labels = fitted_segmenter(context, run, "kmeans").predict(context.problem.X)
    assert adjusted_rand_score(TRUTH, labels) < 0.1 and "not scaled" in run.notes[-1]


def test_a_chosen_k_holds_for_every_method_that_can_give_it(make_run):
    changes = {"clustering.k": 14, "models.names": ["agglomerative", "hdbscan"]}
    context, run = make_run(blobs(), KMEANS | changes)
    assert fitted_segmenter(context, run, "agglomerative").k == 14
    assert "not the 14 asked for" in run.leaderboard[1].error


def test_a_few_outliers_do_not_become_the_segmentation(make_run):
    frame = blobs().drop(columns="large")
    frame.iloc[:2] = [[-500, 400, -450], [-520, 380, -430]]
    context, run = make_run(frame, KMEANS)
    labels = fitted_segmenter(context, run, "kmeans").predict(context.problem.X)
    assert adjusted_rand_score(TRUTH[2:], labels[2:]) > 0.95


def test_long_tails_do_not_hide_the_groups(make_run):
    context, run = make_run(np.exp(blobs().drop(columns="large") / 2), KMEANS)
    labels = fitted_segmenter(context, run, "kmeans").predict(context.problem.X)
    assert adjusted_rand_score(TRUTH, labels) > 0.95


def test_the_choice_passes_over_lopsided_and_unstable_solutions():
    def solution(sizes, silhouette, stability=1):
        scores = {"silhouette": silhouette, "stability": stability, "low": 0, "high": 1}
        return Solution(model="kmeans", params={}, sizes=sizes, **scores)

    lopsided, unstable = solution([0.99, 0.01], 0.9), solution([0.4, 0.3, 0.3], 0.6, 0.4)
    sound, longer = solution([0.25] * 4, 0.5), solution([0.2] * 5, 0.502)
    assert choose([lopsided, unstable, longer, sound]) is sound
    assert choose([lopsided, unstable]) is unstable


def test_another_category_is_as_far_as_one_standard_deviation():
    frame = pd.DataFrame({"two": list("abaa"), "many": list("aabc")}, dtype="category")
    points = Placement().fit_transform(frame.assign(note=["so", "it", "now", "goes"]))
    assert np.linalg.norm(points[1:] - points[0], axis=1) == pytest.approx([1, 1, 1])


def test_mixed_columns_with_gaps_are_segmented_and_described(make_run):
    frame = blobs().assign(
        kind=np.array(["x", "y", None])[TRUTH],
        when=pd.Timestamp("2020-01-01") + pd.to_timedelta(TRUTH * 400 + np.arange(120), "D"),
        same=1,
    )
    frame.loc[:50:7, "a"] = np.nan
    steps = [{"op": "drop_columns", "columns": ["large"]}]
    context, run = make_run(frame, KMEANS | {"steps": steps})
    columns = {c.name: c for c in context.result(SEGMENTS, run=run.id, model="kmeans").columns}
    assert [trait.typical for trait in columns["kind"].traits] == ["x", "y", "missing"]
    assert columns["when"].traits[0].typical == "2020-01-30" and not columns["large"].used


def test_a_large_table_is_sampled_and_says_so(make_run, monkeypatch):
    for module in (race, segmenter):
        monkeypatch.setattr(module, "MOST_SEGMENTED_ROWS", 50)
    context, run = make_run(blobs(), KMEANS | {"clustering.k": 3})
    assert run.rows_used == 50 and "sample of 50 of the 120 rows" in run.notes[0]
    labels = fitted_segmenter(context, run, "kmeans").predict(context.problem.X)
    assert adjusted_rand_score(TRUTH, labels) > 0.9


def test_a_spent_budget_still_gives_segments(make_run):
    _, run = make_run(blobs(), KMEANS | {"models.names": None, "models.budget": 1e-6})
    assert run.best == "kmeans" and "budget ended its sweep" in run.entry("kmeans").note
    assert {entry.status for entry in run.leaderboard[1:]} == {"stopped"}


def test_a_skipped_or_failing_method_leaves_the_others(make_context):
    changes = {"models.names": ["kmeans", "agglomerative", "hdbscan"]}
    changes["models.params.agglomerative.linkage"] = "sideways"
    context = replace(make_context(blobs(), KMEANS | changes), skipped=lambda: {"kmeans"})
    run = load_run(context.project, context.result(RACE).run)
    assert [entry.status for entry in run.leaderboard] == ["done", "skipped", "failed"]
    assert "sideways" in run.leaderboard[2].error


@pytest.mark.parametrize(
    ("frame", "changes", "cause"),
    [
        (blobs(), {"models.names": ["k_means"]}, "Did you mean `kmeans`"),
        (blobs(), {"models.params.kmeans.n_clusters": 3}, "`clustering.k`"),
        (blobs().head(8), {"clustering.k": 9}, "at most 7 segments"),
        (pd.DataFrame({"a": [1] * 9, "b": ["x"] * 9}), {}, "differs between the rows"),
    ],
)
def test_a_mistake_is_named(make_run, frame, changes, cause):
    with pytest.raises(WorkbenchError, match=cause):
        make_run(frame, KMEANS | changes)


def test_segments_without_a_name_are_numbered_from_one(raced):
    recipe = raced[0].recipe.edit({"clustering.names": {"2": "Shops", "9": "Gone"}})
    assert segment_names(recipe, [1, 2, 3]) == ["Segment 1", "Shops", "Segment 3"]
