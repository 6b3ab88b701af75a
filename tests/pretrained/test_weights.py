"""Finding, fetching and refusing weights, and the process that PyTorch runs in."""

import hashlib
import os
import shutil
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest

from workbench.base.errors import WorkbenchError
from workbench.base.jobs.pool import open_pool, run_all
from workbench.base.pretrained.process import TORCH, TorchProcess
from workbench.base.pretrained.weights import CHRONOS, VARIABLE, at_hand, fetch
from workbench.base.project import anchored
from workbench.base.recipe import parse_recipe
from workbench.models.budget import Budget
from workbench.models.fold_leaderboard import starting_board
from workbench.models.pretrained import with_pretrained
from workbench.tasks.forecast.chronos import point_forecast
from workbench.tasks.forecast.race import race_series

COMMIT = "c0ffee" * 6 + "c0de"


@pytest.fixture
def hub(weights, tmp_path, monkeypatch):
    """A Hub of the test's own, with one repository, and an empty cache."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            is_ours = self.path.startswith("/maker/tiny/resolve/")
            content = (weights / self.path.rpartition("/")[2]).read_bytes() if is_ours else b""
            self.send_response(200 if is_ours else 403)
            self.send_header("ETag", hashlib.sha1(content).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        TORCH.stop()  # it reads its environment once
        monkeypatch.delenv("HF_HUB_OFFLINE")
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
        yield asked
        TORCH.stop()
        server.shutdown()


def test_a_download_is_announced_made_once_and_only_by_a_race(hub, weights):
    with pytest.raises(WorkbenchError, match=r"not on this machine\. `hf download maker/tiny "):
        at_hand(CHRONOS, "maker/tiny")
    said = []
    found = fetch(CHRONOS, "maker/tiny", lambda words: said.append((words, len(hub))))
    requests = len(hub)
    assert fetch(CHRONOS, "maker/tiny", said.append) == found and len(hub) == requests
    assert said == [("Downloading the weights maker/tiny from Hugging Face, once.", 0)]
    assert (found.revision, found.digest) == (COMMIT, at_hand(CHRONOS, str(weights)).digest)
    shutil.rmtree("hub")
    with pytest.raises(WorkbenchError, match=f"not on this machine.*--revision {COMMIT}"):
        found.folder()
    assert len(hub) == requests
    with pytest.raises(WorkbenchError, match=r"maker/gated could not be downloaded \(.*403"):
        fetch(CHRONOS, "maker/gated", said.append)


def test_recorded_weights_are_found_where_they_have_moved_and_no_others(weights, monkeypatch):
    shutil.copytree(weights, first := Path("first").resolve())
    recorded = at_hand(CHRONOS, str(first))
    (first / "config.json").write_text("{}")
    with pytest.raises(WorkbenchError, match=f"{recorded.digest[:12]}.*first has others"):
        recorded.folder()
    monkeypatch.setenv(VARIABLE, str(weights))
    assert recorded.folder() == weights and at_hand(CHRONOS, None).name == str(weights)


@pytest.mark.parametrize(
    ("asked", "is_folder"),
    [("off", False), ("maker/tiny", False), ("my/own", True), ("./a/b", True), ("tiny", True)],
)
def test_a_name_is_told_from_a_folder(asked, is_folder, tmp_path):
    (tmp_path / "my" / "own").mkdir(parents=True)
    recipe = parse_recipe({"format": 2, "data": {"path": "t.csv"}, "models": {"pretrained": asked}})
    expected = str(tmp_path / asked) if is_folder else asked
    assert anchored(recipe, tmp_path).models.pretrained == expected


@pytest.mark.parametrize("goal", [["--models", "tabicl"], ["--models", "chronos", "--horizon", 3]])
def test_without_the_extra_a_named_model_is_refused_at_once(goal, orders, cli, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    monkeypatch.setattr("workbench.base.pretrained.weights.find_spec", lambda name: None)
    orders().to_csv("t.csv", index=False)
    result = cli("run", "t.csv", "--target", "delay", "--time", "day", "--out", "p", *goal)
    assert f"`{goal[1]}` needs PyTorch, from the `pretrained` extra" in result.stderr
    assert not Path("p").exists()


def test_without_the_extra_a_row_says_why_weights_had_no_effect(orders, make_context, monkeypatch):
    monkeypatch.delenv(VARIABLE, raising=False)
    monkeypatch.setattr("workbench.base.pretrained.weights.find_spec", lambda name: None)
    changes = {"goal.target": "delay", "models.pretrained": "maker/tiny"}
    board = starting_board(make_context(orders(100), changes), 100)
    assert with_pretrained(board, Budget(0))[0] == board.slots
    assert "from the `pretrained` extra" in board.outcomes["tabicl"].entry.error
    series = make_context(orders(100), changes | {"goal.time": "day", "goal.horizon": 3})
    assert "from the `pretrained` extra" in race_series(series, 0.1).outcomes["chronos"].entry.error


def process_of_a_worker(shared):
    return TORCH.call(os.getpgid, 0), TORCH.call(os.readlink, "/proc/self")


def test_a_fork_has_its_own_process_and_a_lost_one_is_replaced():
    ours = TORCH.call(os.readlink, "/proc/self")
    pool = open_pool(None, workers=1)
    ((group, theirs),) = run_all(pool, process_of_a_worker, [()])
    pool.close()
    assert theirs != ours == TORCH.call(os.readlink, "/proc/self")
    assert group == os.getpgid(0)  # so that cancelling a job ends it
    TORCH.stop()
    lost = TorchProcess()
    with pytest.raises(WorkbenchError, match="PyTorch ended"):
        lost.call(signal.raise_signal, signal.SIGKILL)
    assert lost.call(abs, -2) == 2
    lost.stop()


def test_the_mean_is_the_area_under_the_quantiles_and_a_wild_tail_does_not_move_it():
    levels, past = np.array([0.01, 0.05, 0.5, 0.95, 0.99]), np.array([0.0, 4.0])
    quantiles = np.array([[0, 0, 0, 2, 900], [0, 0, 0, 50, 900]], float).T
    by_hand = [0.45 * top / 2 + 0.05 * top for top in (2, 4)]
    np.testing.assert_allclose(point_forecast(levels, quantiles, past, True), by_hand)
    assert not point_forecast(levels, quantiles, past, False).any()
