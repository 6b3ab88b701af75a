"""The recipe's steps in a script, in the order in which they take effect."""

from typing import Any

import pandas as pd

from workbench.base.columns import column_kind
from workbench.base.periods import has_an_order, period_key
from workbench.base.step import Step
from workbench.deploy.predictor import Predictor
from workbench.estimators.clustering.segmenter import MOST_SEGMENTED_ROWS, Segmenter
from workbench.estimators.codegen import Script
from workbench.estimators.steps.pipeline import transformers_of
from workbench.estimators.steps.population import (
    UnlearntView,
    acts_before_split,
    drops_from_population,
)
from workbench.estimators.steps.transformer import RowSelector, StepTransformer
from workbench.sources.formats import parse_column

COUNTED, WEIGHT, EXPOSURE = "(counts)", "(weight)", "(exposure)"
VIEWS = "(train_view, new_view)"


def steps_source(script: Script, predictor: Predictor, fitted: Any) -> list[str]:
    """Lines that leave the labelled rows in `train`, and their target in `y`.

    Steps that act before the split come first. They must not see what is learnt, so if they follow
    a step that learns, they and the steps that learn nothing run on a copy, the view.
    """
    card, steps = predictor.card, predictor.recipe.steps
    lines = card.intervals.scale_source(script) if card.intervals else []
    lines += _copied_keys(script, predictor)
    early = transformers_of(steps, card.context)
    early = early[: max((each.position for each in early if acts_before_split(each)), default=0)]
    # One empty row shows which columns there are at each step, and of which kind.
    empty = pd.Series([""], dtype="str")
    formats = card.formats | {n: f for link in card.related for n, f in link.outputs.items()}
    table = pd.DataFrame({name: parse_column(empty, f)[0] for name, f in formats.items()})
    direct = _is_direct(early, UnlearntView(table, strict=False))
    view = UnlearntView(table, strict=False)
    if any(map(drops_from_population, early)) and predictor.needs_history:
        script.counted = COUNTED
        lines += ["", f'train["{COUNTED}"] = new["{COUNTED}"] = True']
    if not direct:
        script.frames = VIEWS
        lines += ["", "train_view, new_view = train.copy(), new.copy()"]
    for step in early:
        lines += _titled(steps[step.position - 1], _before_split(script, step, view, table))
    script.frames, target = Script.frames, card.context.target
    if not direct:
        lines += ["train = train.loc[train_view.index]"]
        lines += ["train[TARGET] = train_view[TARGET]"] if card.task.supervised else []
    lines += _labelled(script, predictor, column_kind(view.frame[target]) if target else "")
    pipeline = fitted.steps_ if isinstance(fitted, Segmenter) else fitted
    for step in pipeline.transformers[len(early) if direct else 0 :]:
        if not drops_from_population(step):
            lines += _titled(steps[step.position - 1], _source(script, step))
    return lines


def _copied_keys(script: Script, predictor: Predictor) -> list[str]:
    scheme = predictor.card.context.scheme
    pairs = ((script.group, scheme.group), (script.time, scheme.time))
    lines = [f"rows[{script(copy)}] = rows[{script(name)}]" for copy, name in pairs if copy != name]
    if time_is_labelled(predictor):
        lines[-1] += f'.map({script(period_key)}, na_action="ignore")'
    lines += [f"rows[{script(copy)}] = rows[{script(n)}]" for copy, n in amounts(predictor).items()]
    return script.for_each_frame(*lines)


def amounts(predictor: Predictor) -> dict[str, str]:
    """The weight and exposure columns, by the names of their copies, which no step changes."""
    roles = {WEIGHT: predictor.card.context.weight, EXPOSURE: predictor.card.context.exposure}
    return {copy: name for copy, name in roles.items() if name}


def time_is_labelled(predictor: Predictor) -> bool:
    """Whether its periods are labels such as `W9`, which do not sort as they are."""
    format = predictor.card.formats.get(predictor.card.context.scheme.time or "")
    if format is None or format.holds_numbers or format.kind == "datetime":
        return False
    return not format.levels or has_an_order(pd.Series(format.levels))


def _is_direct(early: list[StepTransformer], view: UnlearntView) -> bool:
    for step in early:
        if not (drops_from_population(step) or step.adds_history):
            if step.learns(view.frame):
                return False
            view.follow(step)
    return True


def _before_split(
    script: Script, step: StepTransformer, view: UnlearntView, table: pd.DataFrame
) -> list[str]:
    train, new = script.frames.strip("()").split(", ")
    before = view.frame
    if isinstance(step, RowSelector):
        if not drops_from_population(step):
            return []
        condition = step.fit(before).condition(script)
        lines = [f"rows = {train}", f"{train} = rows[{condition}]"]
        if script.counted and step.judges_new_rows(before):
            lines += [f"rows = {new}  # which all stay, but may not be another row's history"]
            lines += [f'rows["{COUNTED}"] &= {condition}']
        return lines
    if not step.looks_around():
        view.follow(step)
        return [] if view.frame is before else _source(script, step)
    step.select(before)
    history = view.look_around(step, table)
    lines = step.history_source(script)
    if script.frames == VIEWS:
        made = [name.removeprefix(step.hidden("")) for name in history]
        names = made if step.adds_history else step.columns_
        carried = script([step.carried(name) for name in names])
        lines += ["for rows, view in ((train, train_view), (new, new_view)):"]
        lines += [f"    rows[{carried}] = view[{script(names)}]"]
    return lines


def _labelled(script: Script, predictor: Predictor, kind: str) -> list[str]:
    card, seed = predictor.card, predictor.recipe.validation.seed
    if not card.task.supervised:
        lines = ["", f"rng = np.random.default_rng({seed})"]
        sample = f"np.sort(rng.permutation(len(train))[:{MOST_SEGMENTED_ROWS}])"
        lines += [f"train = train.iloc[{sample}]"]
        if predictor.recipe.steps:
            lines += ["y = np.zeros(len(train))"]
        return lines
    usable, y = "train[TARGET].notna()", "train[TARGET].to_numpy()"
    if card.classes:
        numbers = predictor.numbered_classes if kind == "number" else {}
        script.constants["CLASSES"] = list(numbers.values()) or list(card.classes)
        usable, y = "train[TARGET].isin(CLASSES)", "train[TARGET].map(CLASSES.index).to_numpy()"
    if script.time:
        usable += f" & train[{script(script.time)}].notna()"
    usable += "".join(f" & (train[{script(copy)}] > 0)" for copy in amounts(predictor))
    lines = [f"train = train[{usable}]", f"y = {y}"]
    return ["", *lines] if predictor.recipe.steps else lines


def _titled(step: Step, lines: list[str]) -> list[str]:
    return ["", f"# {step.title}", *lines] if lines else []


def _source(script: Script, step: StepTransformer) -> list[str]:
    """Where a new column's name is taken, the old one keeps it and the new one gets a number."""
    lines, numbered = step.source(script), getattr(step, "numbered_", {})
    if not numbered or step.adds_history:
        return lines
    aside = {f"{name} (before)": name for name in numbered}
    kept = script.for_each_frame(f"rows[{script(list(aside))}] = rows[{script(list(numbered))}]")
    return [
        *kept,
        *lines,
        *script.replace_frames(f"rows.rename(columns={script(numbered | aside)})"),
    ]
