"""A worker is forked only once the other threads are asleep."""

import hashlib
import sys
import threading

import pytest

from workbench.base.jobs import threads


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_it_waits_for_a_thread_at_work_and_not_for_one_that_sleeps(monkeypatch):
    monkeypatch.setattr(threads, "LONGEST_WAIT", 30)
    monkeypatch.setattr(threads, "QUIET_LOOKS", 100)
    leave, worked = threading.Event(), threading.Event()

    def work():
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2_000_000)
        worked.set()
        leave.wait()

    (thread := threading.Thread(target=work)).start()
    try:
        threads.wait_for_other_threads()
        assert worked.is_set() and thread.is_alive()
    finally:
        leave.set()
