"""How quick the interface is, beside a bare Textual app: `python benchmarks/interface.py`."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from tables import write_table
from terminal import WORKBENCH, Terminal

BARE = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("first frame")

    def on_key(self, event):
        self.query_one(Static).update(f"pressed {event.key}")

Bare().run()
"""
# Moves within a view and between stages, each with what it must draw.
TOUR = [
    ("1", "in your own words"),
    ("j", "The column to predict"),
    ("k", "in your own words"),
    ("2", "Columns"),
    ("j", "x1"),
    ("k", "x0"),
    ("3", "Suggestions"),
    ("4", "baseline"),
]


def first_frame(command: list[str], text: str, folder: Path) -> float:
    terminal = Terminal(*command, folder=folder)
    seconds = terminal.expect(text)
    terminal.hang_up()
    return seconds


def timed_key(terminal: Terminal, key: str, text: str) -> float:
    terminal.bytes_in(0.1)
    terminal.press(key)
    return 1000 * terminal.expect(text)


def during_a_race(table: Path) -> None:
    app = Terminal(*WORKBENCH, table, folder=table.parent, patience=600)
    bare = Terminal(sys.executable, "-c", BARE, folder=table.parent)
    app.expect(r"to learn from")
    app.bytes_in(40)  # for the background checks to end
    print(f"Bytes written in 5 idle seconds: {app.bytes_in(5)}")
    app.press("4")
    app.expect("to race")
    app.press("b120\r\r")
    app.expect("baseline")
    print(f"Bytes a second during the race: {app.bytes_in(30) / 30:.0f}")
    ours, theirs = [], []
    for turn, (key, text) in enumerate(TOUR * 20):
        ours.append(timed_key(app, key, text))
        theirs.append(timed_key(bare, "ab"[turn % 2], "pressed"))
    for name, times in (("Workbench", ours), ("bare Textual", theirs)):
        median, tail = np.percentile(times, [50, 95])
        print(f"Key to frame, {name}: median {median:.0f} ms, 95th percentile {tail:.0f} ms")
    medians = np.median(np.reshape(ours, (-1, len(TOUR))), axis=0)
    print(
        "Median by key:", *(f"{key} {ms:.0f}," for (key, _), ms in zip(TOUR, medians, strict=True))
    )
    stopping = timed_key(app, "\x03", "Stopped")
    print(f"ctrl+c stops the race in {stopping:.0f} ms")
    app.hang_up()
    bare.hang_up()


def first_model(table: Path, folder: Path) -> float:
    """Seconds from Enter until the status line names a best model other than the baseline."""
    folder.mkdir()
    app = Terminal(*WORKBENCH, table.resolve(), folder=folder)
    app.expect("to learn from")
    app.press("4")
    app.expect("to race")
    app.press("\r")
    seconds = app.expect(r"done, best (?!baseline)\w+ ")
    timed_key(app, "\x03", "Stopped")
    app.hang_up()
    return seconds


def _new(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=parent))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="raced on; 0 for none")
    parser.add_argument(
        "--race", type=Path, help="a table on which to time Goal and the first model"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch)
        contenders = [(WORKBENCH, "Sample"), ([sys.executable, "-c", BARE], "first frame")]
        times = [[first_frame(*each, folder) for each in contenders] for _ in range(9)]
        ours, bare = np.median(times, axis=0)
        print(
            f"First frame: {1000 * ours:.0f} ms, bare {1000 * bare:.0f} ms, ratio {ours / bare:.2f}"
        )
        if options.race:
            opening = [*WORKBENCH, options.race.resolve()]
            waits = [first_frame(opening, "Latency allowed", _new(folder)) for _ in range(9)]
            print(f"Goal: {1000 * np.median(waits):.0f} ms, ratio {np.median(waits) / bare:.2f}")
            waits = [first_model(options.race, folder / str(turn)) for turn in range(5)]
            print(f"First model: median {np.median(waits):.1f} s, slowest {max(waits):.1f} s")
        if options.rows:
            during_a_race(write_table(folder / "table.csv", options.rows, 20))


if __name__ == "__main__":
    main()
