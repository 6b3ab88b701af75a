"""The script for a saved model: its settings, then just the code that they reach."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sklearn.base import clone

from workbench.base import text
from workbench.base.files import write_text
from workbench.base.metrics import METRICS
from workbench.deploy.destination import check_destination
from workbench.deploy.predictor import Predictor
from workbench.deploy.results import Exported
from workbench.deploy.script.carrying import SCRIPT, Carrier, Place
from workbench.deploy.script.folding import Facts, fold, without_parameter
from workbench.deploy.script.literals import Writer
from workbench.deploy.script.standalone import NoSteps
from workbench.deploy.script.template import BODY, FOOTER, HEADER
from workbench.estimators.formula.estimator import Formula
from workbench.sources.formats import ColumnFormat
from workbench.training.context import Context

# Parameters that choose between branches, and that fitting leaves as they are.
SWITCHES = (
    *("style", "method", "target", "indicator", "scope"),
    *("classify", "balanced", "standardise", "model"),
)
ALWAYS_PINNED = ("numpy", "pandas", "pyarrow", "scikit-learn", "scipy")
PINNED_IF_IMPORTED = ("catboost", "lightgbm", "threadpoolctl", "sympy")


def export_script(context: Context, out: str) -> Exported:
    path = Path(out)
    check_destination(path, context.home, context.recipe)
    predictor = Predictor.open(context.home, context.recipe)
    source = script_source(predictor, path.name)
    write_text(path, source)
    lines = text.count(source.count("\n"), "line")
    return Exported(
        stamp=predictor.card.stamp, out=out, summary=f"Wrote the script to {out} ({lines})."
    )


def script_source(predictor: Predictor, name: str = "model.py") -> str:
    """A script that trains the saved model again and predicts as it does."""
    writer, formats = Writer(), dict(_formats(predictor))
    top = BODY.substitute(
        _settings(predictor, formats, writer), imports="\n".join(writer.imports())
    )
    switches = _switches(predictor, formats)

    def trim(place: Place, source: str) -> str:
        if place[0] == SCRIPT:
            return fold(source, _plan(predictor))
        facts = {**switches, **_own_switches(place, writer.objects)}
        if not place[0].startswith("workbench.models."):
            return fold(source, facts)
        # Iterations are on record, so nothing watches a loss. A fold may lack some classes.
        facts |= {"watch": [None], "self.classes": range(2, len(predictor.card.classes) + 1) or [0]}
        return without_parameter(fold(source, facts), "watch")

    body = Carrier(top, trim).source()
    return f"{_header(predictor, name, body, writer.objects)}\n{body}\n\n\n{FOOTER}"


def _formats(predictor: Predictor) -> Iterator[tuple[str, ColumnFormat]]:
    """Steps may name any column; without steps, those that the model ignores need no reading."""
    card, scheme = predictor.card, predictor.card.context.scheme
    needed = {*card.columns, card.context.target, scheme.group, scheme.time}
    for name, format in card.formats.items():
        if predictor.recipe.steps or name in needed:
            yield name, format


def _settings(
    predictor: Predictor, formats: dict[str, ColumnFormat], writer: Writer
) -> dict[str, str]:
    card, data = predictor.card, predictor.recipe.data
    model, context = clone(predictor.estimator), card.context
    operations, missing = model.features.operations, next(iter(formats.values())).missing
    for member in getattr(model, "members", []):
        if any(member.iterations):  # in place of the limit that the race stopped short of
            member.learner.estimator.iterations = max(member.iterations)
    if not operations:
        model.features = NoSteps()
    layout = {key: getattr(data, key) for key in ("sep", "encoding", "sheet", "header_row")}
    constants = {
        "target": context.target,
        "classes": card.classes,
        "threshold": predictor.threshold,
        "segments": predictor.labels,
        "inputs": card.columns,
        "ignored": context.ignored,
        "rows": card.rows,
        "digest": card.digest,
        "layout": {key: value for key, value in layout.items() if value is not None},
        "footer": data.footer_rows or 0,
        "missing": missing,
    }
    written = {key: writer.write(value, 0, len(key) + 10) for key, value in constants.items()}
    writer.shared += [(missing, "MISSING_CELLS")] + [(context.ignored, "IGNORED")] * bool(
        context.ignored
    )
    for key, value, call in [
        ("scheme", context.scheme, "split_scheme()"),
        ("context", context, "step_context()"),
        ("steps", operations, "steps()"),
        ("model", model, ""),
        ("intervals", card.intervals, ""),
        ("formats", formats, ""),
    ]:
        written[key] = writer.write(value, 4, len("return "))
        writer.shared += [(value, call)] if call and value else []
    return written | {"kind": type(model).__name__}


def _plan(predictor: Predictor) -> Facts:
    card = predictor.card
    known = {
        "TARGET": card.context.target,
        "CLASSES": card.classes,
        "SEGMENTS": card.segments,
        "FOOTER_ROWS": predictor.recipe.data.footer_rows,
        "HAS_STEPS": predictor.recipe.steps,
        "HAS_TIME": card.context.scheme.time,
        "HAS_HISTORY": predictor.needs_history,
    }
    return {name: [bool(value)] for name, value in known.items()}


def _switches(predictor: Predictor, formats: dict[str, ColumnFormat]) -> Facts:
    """What is known wherever it is asked."""
    scheme = predictor.card.context.scheme
    facts: dict[str, Any] = {
        "format.kind": {each.kind for each in formats.values()},
        "format.clock": {each.clock for each in formats.values()},
        "format.missing_numbers": {bool(each.missing_numbers) for each in formats.values()},
    }
    return facts | {
        f"scheme.{key}": [None] for key in ("group", "time") if not getattr(scheme, key)
    }


def _own_switches(place: Place, objects: list[Any]) -> Facts:
    """The values that a class's switches have in this model."""
    instances = [
        each
        for each in objects
        if any((kind.__module__, kind.__name__) == place for kind in type(each).__mro__)
    ]
    return {
        f"self.{name}": [getattr(each, name) for each in instances]
        for name in SWITCHES
        if instances
        and all(isinstance(getattr(each, name, None), str | bool) for each in instances)
    }


def _header(predictor: Predictor, name: str, body: str, objects: list[Any]) -> str:
    card = predictor.card
    imported = [n for n in PINNED_IF_IMPORTED if re.search(rf"^ *(import|from) {n}\b", body, re.M)]
    evolves = any(isinstance(each, Formula) and each.params["evolve"] for each in objects)
    libraries = [
        *ALWAYS_PINNED,
        *imported,
        *["python-calamine"] * bool(predictor.recipe.data.sheet),
        *["pyoperon"] * evolves,
    ]
    pinned = {each: card.versions.get(each) or version(each) for each in sorted(libraries)}
    return HEADER.substitute(
        pins="\n".join(f'#     "{each}=={_plain(number)}",' for each, number in pinned.items()),
        script=_plain(name),
        model=_plain(card.summary),
        score=f"{METRICS[card.metric].label} {text.score(card.score)}"
        + ", cross-validated" * (card.task.supervised),
    )


def _plain(words: str) -> str:
    """Words for the header, where nothing is quoted, with nothing that could end it."""
    return re.sub(r"[^\w .,+-]", "_", words)
