"""Writing a file so that a crash, a signal or a full disk leaves the old one whole."""

import contextlib
import errno
import os
import shutil
import signal
import socket
import stat
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from workbench.base.errors import ReadOnlyError, WorkbenchError

NOT_ALLOWED = (errno.EACCES, errno.EPERM, errno.EROFS)


@contextmanager
def replacing(path: Path, durable: bool = True, make_folder: bool = True) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path`, in one rename, on success.

    It takes the old file's permissions. A link at `path` is replaced, and not followed.
    """
    scratch = scratch_in(path.parent)
    try:
        if make_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        if durable:
            discard_abandoned(path.parent)
        old = path.stat() if path.is_file() else None
        with _removed_at_the_end(scratch):
            scratch.touch(0o600 if old else 0o666, exist_ok=False)
            yield scratch
            with scratch.open("rb") as written:
                if old:
                    _copy_permissions(old, written.fileno())
                if durable:
                    os.fsync(written.fileno())
            scratch.replace(path)
        if durable:
            sync_folder(path.parent)
    except OSError as error:
        raise write_failure(path, error) from error


def write_text(path: Path, content: str, durable: bool = True) -> None:
    with replacing(path, durable) as scratch:
        scratch.write_text(content, encoding="utf-8")


def write_failure(path: Path, error: OSError) -> WorkbenchError:
    kind = ReadOnlyError if error.errno in NOT_ALLOWED else WorkbenchError
    return kind(f"Cannot write {path}: {error.strerror or error}.")


def sync_folder(folder: Path) -> None:
    """A new name survives a power cut only once its folder has reached the disk."""
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.EACCES):  # it cannot be synced, or listed
            raise


def scratch_in(folder: Path) -> Path:
    """A hidden name that nobody can foresee, and that says which process is writing it."""
    return folder / f".{_host_tag()}.{os.getpid()}.{uuid4().hex[:12]}.partial"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is deleted afterwards, with all that it holds."""
    folder = scratch_in(parent)
    try:
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def discard_abandoned(folder: Path, killed: int | None = None) -> None:
    """Remove the scratch files of this host's dead processes, and of one just `killed`."""
    with contextlib.suppress(OSError):
        for scratch in folder.glob(f".{_host_tag()}.*.partial"):
            pid = scratch.name.split(".")[2]
            if pid.isdecimal() and (int(pid) == killed or not _is_running(int(pid))):
                shutil.rmtree(scratch, ignore_errors=True)
                with contextlib.suppress(OSError):
                    scratch.unlink()


def _host_tag() -> str:
    return f"workbench-{zlib.crc32(os.fsencode(socket.gethostname())):08x}"


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except PermissionError:
        return True
    except (ProcessLookupError, OverflowError):
        return False
    return True


def _copy_permissions(old: os.stat_result, file: int) -> None:
    """As far as this user and this file system allow."""
    for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
        with contextlib.suppress(OSError):
            os.fchown(file, owner, group)
    with contextlib.suppress(OSError):
        os.fchmod(file, stat.S_IMODE(old.st_mode))


@contextmanager
def _removed_at_the_end(scratch: Path) -> Iterator[None]:
    """Also when a hang-up or `kill` ends the process, which runs no `finally`."""

    def end(number: int, _: object) -> None:
        discard_abandoned(scratch.parent, killed=os.getpid())
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    fatal = [s for s in (signal.SIGHUP, signal.SIGTERM) if signal.getsignal(s) == signal.SIG_DFL]
    handled = fatal if threading.current_thread() is threading.main_thread() else []
    for number in handled:
        signal.signal(number, end)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
