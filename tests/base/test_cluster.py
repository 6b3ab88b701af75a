"""A real scheduler with two worker processes, on this machine."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pandas as pd
import pytest
from distributed import LocalCluster

from tests.conftest import QUICK
from workbench.base.errors import WorkbenchError
from workbench.base.jobs import cluster as clustering
from workbench.base.jobs.pool import run_all
from workbench.deploy.save_model import ship
from workbench.evaluate.scores import HOLDOUT
from workbench.models.every_row import fit
from workbench.models.every_row.cluster import ClusterBoosting
from workbench.models.every_row.rows import WholeRows
from workbench.models.run import EVERY_ROW, load_run
from workbench.tasks.catalog import RACE

GOAL = {"goal.target": "price"}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture(scope="module")
def local_scores(make_run):
    return scores(make_run("houses", GOAL)[1])


def scores(run):
    return {entry.model: entry.score for entry in run.leaderboard}


def test_a_cluster_gives_the_local_scores_and_gets_the_table_once(
    cluster, make_context, local_scores, monkeypatch
):
    sends, send = [], clustering.ClusterPool._send
    monkeypatch.setattr(clustering.ClusterPool, "_send", lambda pool: sends.append(send(pool)))
    context = make_context("houses", QUICK | GOAL)
    context.scheduler = cluster.scheduler_address
    run = load_run(context.project, context.result(RACE).run)
    assert scores(run) == pytest.approx(local_scores, rel=1e-9) and len(sends) == 1


def test_a_killed_worker_is_survived(cluster, make_context, local_scores, monkeypatch):
    victims, submit = [next(iter(cluster.workers.values())).pid], clustering.ClusterPool.submit

    def submit_then_kill(pool, *arguments):
        submit(pool, *arguments)
        if victims and not pool.idle:
            os.kill(victims.pop(), signal.SIGKILL)

    monkeypatch.setattr(clustering.ClusterPool, "submit", submit_then_kill)
    context = make_context("houses", QUICK | GOAL)
    context.scheduler = cluster.scheduler_address
    run = load_run(context.project, context.result(RACE).run)
    assert not victims and scores(run) == pytest.approx(local_scores, rel=1e-9)


def test_an_unreachable_scheduler_is_named(make_context, monkeypatch):
    monkeypatch.setattr(clustering, "CONNECT_SECONDS", 0.3)
    context = make_context("houses", QUICK | GOAL)
    with socket.socket() as ours:  # bound and not listening, so nothing else can be there
        ours.bind(("127.0.0.1", 0))
        context.scheduler = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(
            WorkbenchError, match=f"Cannot reach a Dask scheduler at {context.scheduler}"
        ):
            context.result(RACE)


ONE_PROCESS = """
from distributed import LocalCluster
options = dict(host="127.0.0.1", protocol="tcp", dashboard_address=None, silence_logs=50)
with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as cluster:
    print(cluster.scheduler_address, flush=True)
    input()
"""


@contextmanager
def cluster_after(code):
    command, pipe = [sys.executable, "-c", code + ONE_PROCESS], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_a_scheduler_without_workbench_is_named():
    with (
        cluster_after("import sys; sys.modules['workbench'] = None") as address,
        pytest.raises(WorkbenchError, match=f"scheduler at {address} cannot import Workbench"),
    ):
        clustering.ClusterPool(None, address)


@pytest.mark.parametrize("name", ["workbench", "scikit-learn"])
def test_a_worker_of_another_version_is_refused_also_if_it_joins_later(cluster, tmp_path, name):
    (record := tmp_path / f"{name.replace('-', '_')}-0.1.dist-info").mkdir()
    (record / "METADATA").write_text(f"Name: {name}\nVersion: 0.1\n")
    pool, message = clustering.ClusterPool(2, cluster.scheduler_address), f"(?i)has {name} 0.1, and"
    with cluster.get_client() as client:
        client.wait_for_workers(2)
        worker = min(client.nthreads())
        client.run(lambda: sys.path.insert(0, str(tmp_path)), workers=[worker])
        try:
            with pytest.raises(WorkbenchError, match=f"{message}.*Install the same"):
                clustering.ClusterPool(2, cluster.scheduler_address)
            pool._checked.discard(worker)
            with pytest.raises(WorkbenchError, match=message):
                run_all(pool, pow, [(3,)])
        finally:
            client.run(lambda: sys.path.pop(0), workers=[worker])
            pool.close()


@pytest.fixture
def streamed(orders, make_context, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "MOST_ROUNDS", 2)
    cluster.wait_for_workers(2)
    frame = orders(12_000).assign(speed=lambda rows: pd.qcut(rows.delay, 3, ["a", "b", "c"]))
    frame.drop(columns="delay").to_parquet(tmp_path / "orders", partition_cols=["speed"])
    keys = {"goal.target": "speed", "data.sample": 1000, "models.names": ["lightgbm"]}
    context = make_context(tmp_path / "orders", QUICK | keys)
    context.scheduler = cluster.scheduler_address
    return context


def test_the_workers_read_learn_score_and_predict_every_row(streamed, cli, monkeypatch, capsys):
    """Each part has one class, so each worker lacks some."""
    monkeypatch.setattr(WholeRows, "batches", lambda *_: pytest.fail("The client read the table."))
    run = load_run(streamed.project, streamed.result(RACE).run)
    entry, holdout = run.entry(EVERY_ROW), streamed.result(HOLDOUT, run=run.id, model=EVERY_ROW)
    assert entry.stage_rows[-1] == 12_000 and entry.score < run.entry("lightgbm").score
    assert entry.stages == sorted(set(entry.stages))
    assert not capsys.readouterr().out  # which is for --json
    assert holdout.rows > 2000 and holdout.scores["accuracy"].value > 0.75
    ship(streamed, run.id, EVERY_ROW)
    predict = ["predict", streamed.project.folder, "orders", "--out"]
    cli(*predict, "here.parquet")
    cli(*predict, "there.parquet", "--scheduler", streamed.scheduler)
    pd.testing.assert_frame_equal(pd.read_parquet("there.parquet"), pd.read_parquet("here.parquet"))


def test_a_worker_killed_with_its_rows_gives_one_message_and_loses_nothing(
    streamed, cluster, monkeypatch
):
    victims, grow = [next(iter(cluster.workers.values())).pid], ClusterBoosting.grow

    def kill_then_grow(boosting, stage, *arguments):
        if stage == 1 and victims:
            os.kill(victims.pop(), signal.SIGKILL)
        return grow(boosting, stage, *arguments)

    monkeypatch.setattr(ClusterBoosting, "grow", kill_then_grow)
    with pytest.raises(WorkbenchError, match=r"The worker at \S+ was lost.*The race is kept"):
        streamed.result(RACE)
    raced = load_run(streamed.project, "1").entry("lightgbm")
    cluster.wait_for_workers(2)
    run = load_run(streamed.project, streamed.result(RACE).run)
    assert run.entry("lightgbm").seconds == raced.seconds and run.entry(EVERY_ROW).stages
