"""The manifests of runs and models, translated as they are read into what today's code writes."""

import json
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from workbench.base.errors import WorkbenchError
from workbench.base.recipe import FORMAT
from workbench.sources.as_of import Key
from workbench.sources.formats import ColumnFormat
from workbench.sources.links import spelt_freely

OLD_RULES = (
    "Workbench 0.1 scored this run. A refit or a new race follows today's rules for folds, time "
    "and groups, so its model and scores may differ."
)
# Up to version 0.2, these were units of their own. The periods keep their numbers.
CALENDARS: dict[str, dict[str, Any]] = {
    "weekday": {"unit": "second", "step": 86_400, "anchor": -3 * 86_400, "slack": 0}
    | {"cycle": 7, "open": list(range(5))},
    "yyyymm": {"unit": "number", "anchor": 1, "cycle": 100, "open": list(range(12))},
}


class NewerFormatError(WorkbenchError):
    """A file that a later Workbench wrote, and that this one must not replace."""


def read_manifest(path: Path) -> dict[str, Any]:
    plain: dict[str, Any] = json.loads(path.read_bytes())
    if plain["format"] > FORMAT:
        raise NewerFormatError(
            f"{path} has format {plain['format']}, and this Workbench reads up to format "
            f"{FORMAT}. Upgrade Workbench to open it."
        )
    for table in (plain, *plain.get("related", [])):
        for format in (*table.get("formats", {}).values(), *table.get("outputs", {}).values()):
            if format["kind"] == "datetime":  # up to version 0.2, every offset was turned to UTC
                format.setdefault("zone", "UTC")
    if "reaches" in plain:  # a forecast; up to version 0.2, only `rmse` asked for the mean
        plain.setdefault("mean", plain["recipe"]["goal"].get("metric") == "rmse")
    return plain


def run_manifest(path: Path) -> dict[str, Any]:
    """A run of format 1 gets a key that no recipe has, so that no race goes on with it."""
    run = read_manifest(path)
    if run["format"] == 1:
        run |= {"format": FORMAT, "migrated": True, "notes": [*run.get("notes", []), OLD_RULES]}
        run |= {"key": f"{run['key']}-migrated", "former_key": run["key"]}
    run["leaderboard"] = [{"stop": _stop_of({**e}), **e} for e in run.get("leaderboard", [])]
    return run


def _stop_of(entry: dict[str, Any]) -> str | None:
    """Up to version 0.2, only a sentence said why a model had stopped."""
    if str(entry.get("error")).startswith("Its worker"):
        return "worker_lost"
    if str(entry.get("note")).endswith("Stopped early by the budget; it was still improving."):
        return "cut_short"
    if str(entry.get("error")).startswith("Left out"):
        return "left_out"
    return None


def card_manifest(path: Path) -> dict[str, Any]:
    card = read_manifest(path)
    if card["format"] == 1:
        card |= {"format": FORMAT, "migrated": True}
    if (calendar := card.get("calendar")) and calendar["unit"] in CALENDARS:
        calendar |= CALENDARS[calendar["unit"]]
    if (intervals := card.get("intervals")) and "spreads" in intervals:
        spreads = intervals.pop("spreads")  # up to version 0.2, both ends were multiples of these
        for side in ("below", "above"):
            intervals[side] = [intervals[side] * spread for spread in spreads]
    for link in card.get("related", []):
        query = link["query"]
        if "last_may_be_empty" not in query:
            query["last_may_be_empty"] = False
            query["keys"] = [_key(key, card["formats"], link["formats"]) for key in query["keys"]]
    return card


def _key(plain: dict[str, Any], ours: dict[str, Any], theirs: dict[str, Any]) -> Key:
    """Version 0.2 matched a key's spellings through its levels, which a card no longer keeps."""
    key = TypeAdapter(Key).validate_python(plain)
    parse = TypeAdapter(ColumnFormat).validate_python
    our_format, their_format = parse(ours[key.ours]), parse(theirs[key.theirs])
    return spelt_freely(key, our_format, their_format) if their_format.levels else key
