"""Which parameters to try next."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from workbench.base.recipe import Range
from workbench.estimators.models.spec import Params
from workbench.models.tuning.space import (
    Space,
    grid_of,
    grid_values,
    is_whole,
    share_of,
    value_at,
)

DRAWS = 100_000  # ten times the most trials, as a draw may repeat an earlier one
TPE_REPEATS = 5  # after so many suggestions that were tried already, a random draw is taken


class Proposals:
    """Grid or random search. Nothing is proposed twice, nor anything that it was told about."""

    def __init__(self, space: Space, method: str, seed: int) -> None:
        self.space = space
        self._seen: set[str] = set()
        self._stream = _grid(space) if method == "grid" else _draws(space, seed)

    def ask(self) -> Params | None:
        return next((params for params in self._stream if self._claim(params)), None)

    def tell(self, params: Params, loss: float | None) -> None:
        """The outcome of a trial: lower is better, and None if it has no score."""
        self._claim(params)

    def _claim(self, params: Params) -> bool:
        key = self._key(params)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _key(self, params: Params) -> str:
        return repr([params[key] for key in self.space])


class TreeParzen(Proposals):
    """Optuna's TPE: a few random trials, and then more where the scores were good."""

    def __init__(self, space: Space, trials: int, seed: int) -> None:
        import optuna  # slow to import

        super().__init__(space, "random", seed)
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._optuna = optuna
        startup = int(np.clip(trials // 4, 3, 10))
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=startup)
        self._study = optuna.create_study(sampler=sampler)
        # It sees a range as a share of its length, and a list as positions in it.
        self._lists = {k: grid_values(v, 0) for k, v in space.items() if not isinstance(v, Range)}
        self._axes = {
            key: optuna.distributions.CategoricalDistribution(range(len(self._lists[key])))
            if key in self._lists
            else optuna.distributions.FloatDistribution(0, 1)
            for key in space
        }
        self._asked: dict[str, Any] = {}

    def ask(self) -> Params | None:
        for _ in range(TPE_REPEATS):
            trial = self._study.ask(self._axes)
            params = {
                key: value_at(values, trial.params[key])
                if isinstance(values, Range)
                else self._lists[key][trial.params[key]]
                for key, values in self.space.items()
            }
            if self._claim(params):
                self._asked[self._key(params)] = trial
                return params
            self._study.tell(trial, state=self._optuna.trial.TrialState.FAIL)
        return super().ask()

    def tell(self, params: Params, loss: float | None) -> None:
        super().tell(params, loss)
        loss = np.inf if loss is None else loss  # so that it steers away from what fails
        if trial := self._asked.pop(self._key(params), None):
            self._study.tell(trial, loss)
            return
        places = {
            key: share_of(values, params[key])
            if isinstance(values, Range)
            else self._lists[key].index(params[key])
            for key, values in self.space.items()
        }
        self._study.add_trial(
            self._optuna.trial.create_trial(params=places, distributions=self._axes, value=loss)
        )


def proposals_for(space: Space, method: str, trials: int, seed: int) -> Proposals:
    return TreeParzen(space, trials, seed) if method == "tpe" else Proposals(space, method, seed)


def _grid(space: Space) -> Iterator[Params]:
    return (dict(zip(space, point, strict=True)) for point in product(*grid_of(space).values()))


def _draws(space: Space, seed: int) -> Iterator[Params]:
    rng = np.random.default_rng(seed)

    def draw(values: Any) -> Any:
        if not isinstance(values, Range):
            return values[rng.integers(len(values))]
        if is_whole(values) and not values.log:
            return int(rng.integers(int(values.low), int(values.high), endpoint=True))
        return value_at(values, rng.random())

    return ({key: draw(values) for key, values in space.items()} for _ in range(DRAWS))
