"""What must hold of every draw, unless it is refused in one clear message."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
from click.testing import CliRunner
from sklearn import metrics

from tests.postgres import PASSWORD
from tests.together.draws import FILES, draw
from tests.together.stores import save
from tests.together.trial import RefusedError, Trial, command
from tests.together.world import FRESH_DAYS, TRAINING_DAYS
from workbench.base.recipe import parse_recipe
from workbench.cli.main import commands
from workbench.deploy.card import load_card
from workbench.deploy.whatif import load_for_what_if, what_if
from workbench.models.run import load_run
from workbench.problem.context import Context
from workbench.tasks.catalog import task_of

# Thousands of draws must pass, so a figure may be off by five standard errors, where an interval
# reaches two.
STANDARD_ERRORS, IN_AN_INTERVAL = 5, 2
SHRINKAGE = 0.1  # of the target's deviation or a class's share, that a sound model's mean may miss
USERS_FILES = ("notes.txt", "work/model/mine.skops", "work/forecast/q1.parquet", "exports/a.txt")
IN_THE_PROJECT = ("model/mine.skops", "forecast/q1.parquet", "runs/notes.txt")


def hold(seed, postgres):
    """Raises AssertionError if they do not. Returns what was compared, and what was refused."""
    trial = Trial(draw(seed), postgres)
    for path in map(Path, USERS_FILES):
        _plant(path)
    before = _digests(Path().rglob("*"))
    try:
        trial.run()
    except RefusedError as refused:
        assert _digests(before) == before
        return [f"refused: {refused}"]
    nothing_failed_in_the_race_or_the_checks(trial)
    outcomes = every_way_out_agrees(trial)
    what_if_agrees(trial)
    if trial.draw.task.supervised:
        fresh_rows_get_what_was_scored(trial)
    layout_changes_nothing(trial)
    nothing_is_lost(trial, before)
    nothing_is_leaked(trial)
    return outcomes


def assert_same(found, expected, way, tolerance=1e-6):
    assert "prediction" in found and len(found) == len(expected), way
    for name in found:
        ours, theirs = found[name].reset_index(drop=True), expected[name].reset_index(drop=True)
        if ours.dtype.kind == "f" or name.startswith("proba_") or _is_number(name, expected):
            ours, theirs = ours.to_numpy(float), theirs.to_numpy(float)
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=f"{way}: {name}")
        else:
            ours, theirs = (each.astype("str").fillna("").tolist() for each in (ours, theirs))
            assert ours == theirs, f"{way}: {name}"


def _is_number(name, answers):
    return name in ("prediction", "lower", "upper") and "lower" in answers


def nothing_failed_in_the_race_or_the_checks(trial):
    run = load_run(trial.project, load_card(trial.project).run)
    failed = {each.model: each.error for each in run.leaderboard if each.status == "failed"}
    assert not failed, failed
    recipe = trial.project.read_recipe()
    found = task_of(recipe).inspect(Context(recipe, trial.project), run)
    wrong = [each for each in found.findings if each.check in (*found.failed, "holdout-gap")]
    assert not wrong, wrong[0].message


def every_way_out_agrees(trial):
    outcomes = []
    for way in ("python", "estimator", "server", "folder", "script", "onnx"):
        try:
            found = getattr(trial, f"by_{way}")()
        except RefusedError:
            assert way in ("script", "onnx")
            outcomes.append(f"{way} refused")
        else:
            assert_same(found, trial.answers, way, 2e-5 if way == "onnx" else 1e-6)
            outcomes.append(f"{way} agreed")
    return outcomes


def what_if_agrees(trial):
    table, row = trial.model.table, 17
    recipe, card = trial.project.read_recipe(), load_card(trial.project)
    loaded = load_for_what_if(trial.project, recipe, card.stamp, table)
    changes = {
        name: cell for name, cell in {"x": 1.25, "shop": "south"}.items() if name in card.columns
    }
    changed = table.copy()
    changed.loc[table.index[row], list(changes)] = list(changes.values())
    shown = what_if(loaded, row, changes, "x" if "x" in changes else None)
    for found, rows in ((shown.before, table), (shown.after, changed)):
        expected = trial.model.predict(rows).iloc[row]
        if found.label is not None:
            assert found.label == str(expected.prediction), "What if"
        if found.value is not None:
            name = f"proba_{shown.measure[2:-1]}" if found.label else "prediction"
            assert np.isclose(found.value, expected[name]), "What if"


def fresh_rows_get_what_was_scored(trial):
    drawn, fresh = trial.draw, trial.fresh
    answers = trial.model.predict(fresh.drop(columns="y"))
    weights = fresh.get("weight", pd.Series(1.0, fresh.index))
    row = trial.model.leaderboard.set_index("model").loc[trial.model.name]
    if not np.isnan(row.low):
        found = _score(drawn.metric, fresh.y, answers, weights)
        # Only worse counts: the saved model has learnt from more rows than any fold's.
        is_gain = drawn.metric in ("roc_auc", "accuracy", "f1", "r2")
        worse_by, reach = (
            (row.score - found, row.score - row.low)
            if is_gain
            else (found - row.score, row.high - row.score)
        )
        both = np.sqrt(1 + (drawn.sample or drawn.rows) / len(fresh))  # these rows are a sample too
        allowed = STANDARD_ERRORS / IN_AN_INTERVAL * reach * both
        promised = f"{drawn.metric} {row.score:.4g} ({row.low:.4g} to {row.high:.4g})"
        assert worse_by <= allowed, f"{promised} was {found:.4g} on fresh rows"
    if drawn.metric == "mae":  # which aims at the median
        return
    if not drawn.task.has_classes:
        _mean_fits(trial, fresh.y, answers.prediction, weights, SHRINKAGE * fresh.y.std(), "mean")
    for name in answers.filter(regex="^proba_"):
        actual = (fresh.y.astype(str) == name.removeprefix("proba_")).astype(float)
        _mean_fits(trial, actual, answers[name], weights, SHRINKAGE * actual.mean(), name)


def _mean_fits(trial, actual, predicted, weights, slack, name):
    drawn, errors = trial.draw, predicted - actual
    learnt = drawn.sample or drawn.rows
    if drawn.time:  # a model takes the level of a season from only the rows in it
        learnt *= FRESH_DAYS / TRAINING_DAYS
    rows = 1 / (1 / learnt + 1 / len(actual))
    rows = rows / 2 if drawn.group or drawn.weight else rows  # which tell less than their number
    off = np.average(errors, weights=weights)
    expected = np.average(actual, weights=weights)
    allowed = STANDARD_ERRORS * errors.std() / np.sqrt(rows) + slack
    assert abs(off) <= allowed, f"{name} is {expected + off:.4g} on fresh rows, for {expected:.4g}"


def _score(metric, y, answers, weights):
    """By scikit-learn, from what `predict` gave."""
    proba = answers.filter(regex="^proba_").sort_index(axis=1)
    labels, predicted = [name.removeprefix("proba_") for name in proba], answers.prediction
    if labels:
        y, predicted = y.astype(str), predicted.astype(str)
        known = y.isin(labels)
        y, predicted, proba, weights = y[known], predicted[known], proba[known], weights[known]
    weighted = {"sample_weight": weights}
    match metric:
        case "roc_auc":
            return metrics.roc_auc_score(y, proba.iloc[:, 1], **weighted)
        case "log_loss":
            return metrics.log_loss(y, proba, labels=labels, **weighted)
        case "f1":
            return metrics.f1_score(y, predicted, pos_label="yes", **weighted)
        case "poisson" | "tweedie" | "gamma":
            power = {"poisson": 1, "tweedie": 1.5, "gamma": 2}[metric]
            return metrics.mean_tweedie_deviance(y, predicted.clip(1e-9), power=power, **weighted)
    scorers = {
        "accuracy": metrics.accuracy_score,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
    }
    return scorers[metric](y, predicted, **weighted)


def layout_changes_nothing(trial):
    drawn, new, rng = trial.draw, trial.new, np.random.default_rng(trial.draw.seed)
    shuffled = new[rng.permutation(new.columns)]
    if drawn.time or not drawn.reads_other_rows:  # without a time, the file's order is the order
        shuffled = shuffled.sample(frac=1, random_state=rng)
    for kind in rng.choice([*FILES, "csv folder", "sqlite", "duckdb"], 3, replace=False):
        place = save(shuffled, f"new_{kind.replace(' ', '_')}", kind, trial.postgres)
        table = ["--table", place["table"]] if "table" in place else []
        found = trial.by_command(place["path"], *table)
        assert_same(found, trial.answers.loc[shuffled.index], f"shuffled, from {kind}")
    if not drawn.reads_other_rows:
        for rows in ([3], [5], [4, 6, 40]):
            assert_same(trial.model.predict(new.loc[rows]), trial.answers.loc[rows], f"rows {rows}")
    if not (drawn.sample or drawn.queries):
        trial.training.to_csv("plain.csv", index=False)
        data = {"path": "plain.csv"}
        if drawn.source in ("duckdb", "postgres") and "zoned" in drawn.columns:
            data["zone"] = trial.predictor.card.formats["zoned"].zone  # they keep only instants
        plain = Context(parse_recipe({"format": 2, "data": data})).table.frame
        read = trial.model.table[list(plain)]
        if drawn.source == "postgres":  # which promises no order
            read, plain = (t.sort_values(["x", "size"], ignore_index=True) for t in (read, plain))
        if drawn.source == "sqlite" and "flag" in plain:  # which has only 0 and 1 for it
            plain["flag"] = (plain.flag == "True").astype(int)
        pd.testing.assert_frame_equal(
            read, plain, check_dtype=False, obj=f"Read from {drawn.source}"
        )


def nothing_is_lost(trial, before):
    """Aim every kind of write at the user's files. None may change them."""
    planted = [_plant(trial.project.folder / name) for name in IN_THE_PROJECT]
    before = before | _digests(planted)
    tables = [path for path in before if re.match("train|related", str(path))]
    attempts = [["run", "project", "--refit"], ["run", "project", "--out", "work"]]
    for path in [*tables[:1], *tables[-1:], "work/model/mine.skops"]:
        attempts.append(["predict", "project", "new.csv", "--out", path])
        attempts.append(["export", "project", "--script", path])
    attempts += [
        ["predict", "project", "new.csv", "--out", "new.csv"],
        ["export", "project", "--model", "work"],
    ]
    for arguments in attempts:
        CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)
        changed = [str(path) for path, now in _digests(before).items() if now != before[path]]
        assert not changed, f"{' '.join(map(str, arguments))} changed {changed}"
    assert_same(trial.by_command("new.csv"), trial.answers, "refitted")


def nothing_is_leaked(trial):
    if trial.draw.seed % 4 == 0:  # it takes as long as all the rest
        with suppress(RefusedError):
            command("export", "project", "--report", "exports/report.html")
    secrets = [PASSWORD, quote(PASSWORD, safe=""), "s3cr"]
    for path in trial.project.folder.rglob("*"):
        _require_none(secrets, path)
    drawn, ids = trial.draw, list(trial.training.get("order_id", [])[:50])
    keys = list(trial.training.get("customer", [])[:50])
    hashes = [
        hashlib.new(n, key.encode()).hexdigest()[:12] for key in keys for n in ("md5", "sha256")
    ]
    # A model that goes by the group needs its levels, and each export of it must say so.
    needs_keys = drawn.group and (drawn.time or drawn.reads_other_rows) and "@" not in drawn.key
    card = trial.project.folder / "model" / "manifest.json"
    _require_none(secrets + ids + hashes + ([] if needs_keys else keys), card)
    for export in Path("exports").iterdir():
        is_declared = needs_keys and "`customer`" in trial.said.get(str(export), "")
        for path in (export, *export.rglob("*")):
            _require_none(secrets + ids + hashes + ([] if is_declared else keys), path)


def _require_none(words, path):
    content = _unpacked(path) if path.is_file() else b""
    held = [word for word in words if word.encode() in content]
    assert not held, f"{path} holds {held[0]}"


def _plant(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\x00\x01 the user's own")
    return path


def _digests(paths):
    files = [path for path in paths if not path.is_dir()]
    return {path: path.exists() and hashlib.sha256(path.read_bytes()).digest() for path in files}


def _unpacked(path):
    """Of an archive, its members without the zeros that NumPy pads characters with."""
    if not is_zipfile(path):
        return path.read_bytes()
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).replace(b"\x00", b"")
