"""Writing a file: its permissions, the order on the disk, and what a signal leaves behind."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from workbench.base.files import replacing, write_text

HALF_WAY = """
import sys
from pathlib import Path
from workbench.base.files import replacing
with replacing(Path(sys.argv[1])) as scratch:
    scratch.write_text("new")
    print(flush=True)
    input()
"""


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    return tmp_path / "out.csv"


def half_way(out, **options):
    command, pipe = [sys.executable, "-c", HALF_WAY, out], subprocess.PIPE
    writer = subprocess.Popen(command, stdin=pipe, stdout=pipe, **options)
    writer.stdout.readline()
    assert len(list(out.parent.iterdir())) == 2
    return writer


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664, 0o755, 0o400])
def test_a_replaced_file_keeps_its_mode_and_is_never_more_open_meanwhile(out, mode):
    out.chmod(mode)
    with replacing(out) as scratch:
        scratch.write_text("new")
        assert scratch.stat().st_mode & 0o077 == 0
    assert (out.read_text(), out.stat().st_mode & 0o777) == ("new", mode)


def test_a_new_file_gets_the_usual_mode_under_the_longest_name(out):
    write_text(new := out.with_name("n" * 255), "new")
    assert new.stat().st_mode == out.stat().st_mode


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_is_replaced_and_not_followed(out, link):
    link(other := out.with_name("link"), out)
    write_text(other, "new")
    assert (out.read_text(), other.read_text()) == ("old", "new")


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, signal.SIGINT])
def test_a_signal_still_ends_the_writer_and_leaves_only_the_old_file(out, ending):
    with half_way(out, preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL)) as writer:
        writer.send_signal(ending)
        assert writer.wait() == -ending
    assert list(out.parent.iterdir()) == [out] and out.read_text() == "old"


def test_under_nohup_a_hang_up_changes_nothing(out):
    with half_way(out, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)) as writer:
        writer.send_signal(signal.SIGHUP)
        writer.communicate(b"\n")
    assert out.read_text() == "new"


def test_the_next_write_clears_up_after_kill_9_but_not_under_a_live_writer(out):
    with half_way(out) as writer:
        write_text(out, "second")
        assert len(list(out.parent.iterdir())) == 2
        writer.kill()
    write_text(out, "third")
    assert os.listdir(out.parent) == [out.name]  # noqa: PTH208
