"""What `--json` prints. A command names its results, and this turns them into strict JSON."""

import json
import math
from collections.abc import Collection
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

import click
from pydantic import BaseModel

if TYPE_CHECKING:
    from workbench.evaluate.scores import Scores

PLOTS = {"figure", "charts", "qq"}  # the fields of results that are only for drawing


def print_json(*parts: BaseModel | dict[str, Any], **keys: Any) -> None:
    """One object with the fields of all the `parts`, and then the `keys`."""
    whole: dict[str, Any] = {}
    for part in (*parts, keys):
        whole |= _plain(part)
    click.echo(json.dumps(whole, indent=2))


def fields(
    result: BaseModel, only: Collection[str] | None = None, without: Collection[str] = ()
) -> dict[str, Any]:
    """A result's fields by name, less its plots."""
    names = result.model_dump(include=set(only) if only else None, exclude={*without, *PLOTS})
    return {name: getattr(result, name) for name in names}


def score_fields(scores: "Scores", values: str, prefix: str = "") -> dict[str, Any]:
    """By metric: the scores under the key `values`, their intervals, and why any has none."""
    found = scores.scores.items()
    return {
        values: {name: each.value for name, each in found},
        f"{prefix}intervals": {name: [each.low, each.high] for name, each in found},
        f"{prefix}no_interval": {name: each.why for name, each in found if each.why},
    }


def _plain(value: Any) -> Any:
    """A number that is not finite becomes null."""
    if isinstance(value, BaseModel):
        return _plain(fields(value))
    if is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
