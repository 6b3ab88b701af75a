"""Locks that say who holds them. The system frees one when its process dies, however it dies."""

import fcntl
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.base.errors import WorkbenchError

_held: set["Lock"] = set()


class Lock:
    """An exclusive hold on a file, until `release`."""

    def __init__(self, path: Path, holder: str, what: str) -> None:
        """Take the lock for `holder`, or raise an error that says who is using `what`."""
        if path.is_symlink() or path.is_fifo():
            path.unlink(missing_ok=True)
        self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            other = os.pread(self._file, 500, 0).decode(errors="replace").strip()
            os.close(self._file)
            raise WorkbenchError(f"{what} is in use by {other or 'another process'}.") from None
        _held.add(self)
        if os.fstat(self._file).st_nlink > 1:
            return  # under its other name it may be anyone's file
        label = f"{holder} (process {os.getpid()} on {socket.gethostname()})"
        try:
            os.pwrite(self._file, label.ljust(200).encode(), 0)
        except OSError:
            return  # on a full disk the lock still holds; it only goes unsigned

    def release(self) -> None:
        if self in _held:
            _held.remove(self)
            os.close(self._file)

    def __enter__(self) -> "Lock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


@contextmanager
def in_turn(folder: Path) -> Iterator[None]:
    """Wait for any other process that has asked the same. It writes nothing."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a network disk may not lock a folder; then the work is done twice
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def is_held(path: Path) -> bool:
    try:
        with open(path, "rb", opener=_without_waiting) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        return False
    return False


def host_of(path: Path) -> str | None:
    """The host that last signed a lock."""
    try:
        with open(path, "rb", opener=_without_waiting) as file:
            label = (file.read(500) or b"").decode(errors="replace")
    except OSError:
        return None
    signed = re.search(r"\(process \d+ on (.+?)\)", label)
    return signed[1] if signed else None


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK)  # opening a pipe would wait for its writer


def _forget_in_child() -> None:
    """A forked worker must not keep its parent's locks alive."""
    for lock in list(_held):
        lock.release()


os.register_at_fork(after_in_child=_forget_in_child)
