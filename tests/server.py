"""A real `workbench serve`, on a free port of this machine."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx


@contextmanager
def serving(project):
    command = [sys.executable, "-m", "workbench", "serve", project, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                yield client
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait() == 0 and "Traceback" not in process.stderr.read()
