"""A program in a pseudo-terminal of 80×24, driven by keys and read as it draws."""

import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time
from pathlib import Path

WORKBENCH = [sys.executable, "-m", "workbench"]
ESCAPES = re.compile(rb"\x1b\[[\d;?<>=$]*[a-zA-Z]")
# Makes the terminal the program's own, so that closing it is a hang-up, as when SSH drops.
LOG_IN = (
    "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGHUP, signal.SIG_DFL); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, *command: object, folder: Path | None = None, patience: float = 120) -> None:
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        home = {"XDG_STATE_HOME": str(folder)} if folder else {}
        inherited = {
            key: value for key, value in os.environ.items() if key not in ("COLUMNS", "LINES")
        }
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", LOG_IN, *map(str, command)],
            stdin=slave,
            cwd=folder,
            env=inherited | {"TERM": "xterm-256color"} | home,
        )
        os.close(slave)
        self.patience = patience
        self.seen = b""  # since the last key
        self.pressed = time.perf_counter()

    def read(self, seconds: float = 0.05) -> None:
        if select.select([self.master], [], [], seconds)[0]:
            with contextlib.suppress(OSError):
                self.seen += os.read(self.master, 65536)

    def press(self, keys: str) -> None:
        self.seen, self.pressed = b"", time.perf_counter()
        os.write(self.master, keys.encode())

    @property
    def drawn(self) -> str:
        return ESCAPES.sub(b"", self.seen).decode(errors="replace")

    def expect(self, pattern: str) -> float:
        """Wait until this has been drawn since the last key, and return the seconds since that."""
        started = time.perf_counter()
        while not re.search(pattern, self.drawn):
            if self.process.poll() is not None or time.perf_counter() - started > self.patience:
                raise TimeoutError(f"{pattern!r} did not appear in {self.drawn[-2000:]!r}")
            self.read()
        return time.perf_counter() - self.pressed

    def bytes_in(self, seconds: float) -> int:
        self.seen, until = b"", time.perf_counter() + seconds
        while time.perf_counter() < until:
            self.read(min(0.05, seconds))
        return len(self.seen)

    def hang_up(self) -> None:
        os.close(self.master)
        self.process.wait(self.patience)
