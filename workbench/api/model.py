"""Run a recipe, load a project, predict on a data frame."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.api.saved import Forecast, Saved
from workbench.base import text
from workbench.base.address import address_of
from workbench.base.errors import WorkbenchError, listed
from workbench.base.plugins import trusting
from workbench.base.project import Project
from workbench.deploy.card import Card, load_card
from workbench.deploy.empty_inputs import Blanks
from workbench.deploy.newer_log import batches_to_predict, frame_to_predict
from workbench.deploy.predict import Answered, answered, top_of
from workbench.deploy.predictor import Predictor
from workbench.deploy.top_rows import Top, usual_reasons
from workbench.models import user_estimators
from workbench.models.run import checked_label, label_run, load_run
from workbench.problem.context import Context
from workbench.running import keep_frame, recipe_to_run, run_project
from workbench.sources.origins import afresh, as_file, pointed_at, read_again, related_stamps
from workbench.sources.saved_shaping import IS_SHAPED
from workbench.sources.source import FrameSource
from workbench.tasks.catalog import saved_task

PathLike = str | os.PathLike[str]

LEADERBOARD = ["model", "status", "score", "low", "high", "seconds", "error"]
SHOWN_MODELS = 8
CLASSES = {"forecast": Forecast}  # of the tasks whose `Saved` has methods of its own


class Model:
    """A project's saved model, as it was when loaded. `load` and `run` return one."""

    def __init__(
        self,
        folder: PathLike,
        related: Mapping[str, PathLike] | None = None,
        refresh: bool = False,
    ) -> None:
        self._project = Project(Path(folder).expanduser().absolute())
        self._recipe = self._project.read_recipe()
        for caution in load_card(self._project).cautions(self._recipe):
            warnings.warn(caution, stacklevel=4)
        places = {name: address_of(place) for name, place in (related or {}).items()}
        self._current = afresh(pointed_at(self._recipe, places), refresh)
        self._stamps = related_stamps(self._current)
        self._predictor = Predictor.open(self._project, self._current)
        self._explaining: dict[int, Predictor] = {}

    def _follow_related(self) -> None:
        """Read the related tables again if their files have changed."""
        if (stamps := related_stamps(self._current)) != self._stamps:
            self._current, self._stamps = read_again(self._current), stamps
            self._predictor.related.point_at(self._current.data.related)

    def __repr__(self) -> str:
        return f"<Workbench model: {self._predictor.card.summary}>"

    def _repr_html_(self) -> str:
        """For a notebook: what it is, and the top of its leaderboard."""
        card, rows = self._predictor.card, self.leaderboard
        top = rows[rows["status"] == "done"][["model", "score", "low", "high", "seconds"]]
        table = top.head(SHOWN_MODELS).to_html(index=False, na_rep="", float_format=text.score)
        target = self._predictor.recipe.goal.target or "segments"
        lines = [
            f"Predicts {target} from {listed(self.columns)}.",
            f"Scores are out-of-fold {card.metric}, with 95% intervals.",
        ]
        words = "<br>".join(map(escape, lines))
        return f"<p><b>Workbench model: {escape(card.summary)}</b><br>{words}</p>{table}"

    @property
    def name(self) -> str:
        """Its row on the leaderboard."""
        return self._predictor.card.model

    @property
    def columns(self) -> list[str]:
        """The columns that `predict` needs."""
        card = self._predictor.card
        return card.shaping.needs(card.columns_read)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """The race that the model came from, best first."""
        run = load_run(self._project, self._predictor.card.run)
        return pd.DataFrame([entry.model_dump() for entry in run.leaderboard])[LEADERBOARD]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The training file as Workbench read it, after any query and before any step."""
        table = Context(self._recipe, self._project).table
        if table.shaped and not table.logged:  # so that `predict` does not shape it again
            table.frame.attrs[IS_SHAPED] = True
        return table.frame

    @cached_property
    def estimator(self) -> Any:
        """The model as a fitted scikit-learn estimator over the raw DataFrame."""
        return self._predictor.table_estimator()

    def predict(
        self, rows: pd.DataFrame | PathLike, reasons: int | None = None, top: int | None = None
    ) -> pd.DataFrame:
        """The columns that `workbench predict` adds, for a frame (on its index) or a file.

        Of a log it answers for each entity. With `top` it keeps so many of the highest, in order,
        and `attrs["backtest"]` says what they should hold.
        """
        self._follow_related()
        ranking = None if top is None else Top.of(self._project, self._predictor, top)
        if reasons is None:
            reasons = usual_reasons(self._predictor.card) if ranking else 0
        if reasons not in self._explaining:
            self._explaining[reasons] = self._predictor.with_reasons(self._project, reasons)
        predictor, blanks = self._explaining[reasons], self._predictor.blanks()
        notes: list[str] = []
        if isinstance(rows, pd.DataFrame):
            batches = iter([frame_to_predict(predictor, rows, notes)])
        elif isinstance(rows, str | os.PathLike):
            batches = batches_to_predict(predictor, as_file(address_of(rows)), {}, notes)
        else:
            raise WorkbenchError(f"predict takes a DataFrame or a path, not {type(rows).__name__}.")
        every = _answered(self._predictor if ranking else predictor, batches, blanks)
        parts = [top_of(every, predictor, ranking)] if ranking else every
        answers = pd.concat(_as_frame(predictor, part) for part in parts)
        card = predictor.card
        if isinstance(rows, pd.DataFrame) and not (card.log or card.shaping.mixing):
            answers.index = rows.index[answers.index]
        if ranking:
            answers.attrs["backtest"] = ranking.sentence(blanks.rows)
        for warning in [*(notes if card.log or card.shaping else ()), *blanks.warnings()]:
            warnings.warn(warning, stacklevel=2)
        return answers


def _answered(
    predictor: Predictor, batches: Iterable[pd.DataFrame], blanks: Blanks
) -> Iterator[Answered]:
    for cells in batches:
        batch = answered(predictor, cells, "the rows to predict")
        blanks.add(batch.frame)
        yield batch


def _as_frame(predictor: Predictor, batch: Answered) -> pd.DataFrame:
    written = {"prediction": predictor.as_written(batch.answers["prediction"])}
    answers = pd.DataFrame(batch.answers | written, batch.cells.index)
    return batch.cells.join(answers) if predictor.card.log else answers


def load(
    project: PathLike,
    *,
    trusted: Iterable[type | str] = (),
    related: Mapping[str, PathLike] | None = None,
    refresh: bool = False,
) -> Any:
    """A project's saved `Model`, or its `Forecast`. It warns of what has changed since.

    `trusted` lists the foreign types that it may hold, as classes or by their dotted names.
    `related` says where related tables are now, by name. `refresh` runs the queries of those that
    are in a database, in place of the project's snapshots.
    """
    with trusting(_listed(trusted)):
        return _opened(Path(project), related, refresh)


def _opened(
    folder: Path, related: Mapping[str, PathLike] | None = None, refresh: bool = False
) -> Model | Saved:
    project = Project(folder.expanduser().absolute())
    task = saved_task(project, project.read_recipe())
    if isinstance(task.require_saved(project), Card):
        return Model(folder, related, refresh)
    return CLASSES.get(task.name, Saved)(folder)


def _listed(trusted: Any) -> list[type | str]:
    if isinstance(trusted, bool):
        raise WorkbenchError("`trusted` lists types by name. Loading without it says which.")
    return [trusted] if isinstance(trusted, str | type) else list(trusted)


def run(
    source: pd.DataFrame | PathLike,
    out: PathLike | None = None,
    *,
    target: str | None = None,
    settings: Mapping[str, Any] | None = None,
    refit: bool = False,
    estimators: Mapping[str, Any] | None = None,
    trusted: Iterable[type | str] = (),
    name: str | None = None,
    note: str | None = None,
) -> Any:
    """Race, evaluate and save, as `workbench run` does, from a table, a recipe or a project.

    A DataFrame is kept in the project, as Parquet. `settings` changes dotted keys of the
    recipe, as in `{"models.budget": 60}`. `estimators` are scikit-learn's or like them, by name,
    to race beside the others. `trusted` is as for `load`. A `name` and a `note` show in `runs`.
    """
    checked_label(name, note)
    is_frame = isinstance(source, pd.DataFrame)
    if not (is_frame or isinstance(source, str | os.PathLike)):
        raise WorkbenchError(f"run takes a DataFrame or a path, not {type(source).__name__}.")
    if out is None and (
        is_frame or not (Path(source).is_dir() or Path(source).name == "recipe.toml")
    ):
        raise WorkbenchError("Name the project folder to write, with `out`.")
    changes = {
        **({"goal.target": str(target)} if target not in (None, "") else {}),
        **(settings or {}),
    }
    for key in ("target", "task", "group") if changes.get("goal.entity") else ():
        if changes.get(f"goal.{key}"):
            raise WorkbenchError(f"The entity and the outcome set the {key}, so leave out `{key}`.")
    folder = None if out is None else Path(out).expanduser()
    if estimators is not None:
        earlier = Project(folder or _project_of(source))
        before = earlier.read_recipe() if earlier.exists else None
        changes |= user_estimators.recipe_changes(estimators, before)
    with trusting([*_listed(trusted), *user_estimators.unfitted_types(estimators or {})]):
        if is_frame and folder:
            source = keep_frame(FrameSource(source), folder, changes)
        project, recipe = recipe_to_run(address_of(source), folder, changes)
        with trusting(user_estimators.fitted_types(Context(recipe).problem) if estimators else ()):
            ran = run_project(project, recipe, refit=refit)
            label_run(project, ran.trained.run.id, name, note)
            return _opened(project.folder)


def _project_of(source: PathLike) -> Path:
    path = Path(source).expanduser()
    return path if path.is_dir() else path.parent
