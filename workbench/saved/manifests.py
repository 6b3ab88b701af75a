"""A run's manifest from an earlier version, in today's terms."""

from typing import Any


def translated(manifest: dict[str, Any]) -> dict[str, Any]:
    """Earlier versions said only in a sentence why a model had stopped."""
    entries = manifest.get("leaderboard", [])
    return manifest | {"leaderboard": [{"stop": _stop_of({**e}), **e} for e in entries]}


def _stop_of(entry: dict[str, Any]) -> str | None:
    if str(entry.get("error")).startswith("Its worker"):
        return "worker_lost"
    if str(entry.get("note")).endswith("Stopped early by the budget; it was still improving."):
        return "cut_short"
    return None
