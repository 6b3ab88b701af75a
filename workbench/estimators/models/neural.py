"""A small neural network.

scikit-learn's has no dropout, decoupled weight decay or weight averaging, and without them a
network overfits a table long before it is accurate.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import compute_sample_weight
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import validate_data

from workbench.base.metrics import SMALLEST_PROBABILITY, deviances, pinball_losses
from workbench.base.recipe import Range
from workbench.estimators.contributions import Asked, by_gradients
from workbench.estimators.models.balance import likeliest
from workbench.estimators.models.spec import (
    EVERY_LOSS,
    Family,
    ModelSpec,
    Params,
    Shape,
    Stop,
    checkpoints,
)
from workbench.estimators.models.values import COUNT, NOT_NEGATIVE, POSITIVE, Values, number
from workbench.estimators.permutation import row_losses
from workbench.estimators.scalers import fitted_input

MOST_ITERATIONS = 5000
WATCHED_ROWS = 2000
LARGEST_LOG = 10  # of a prediction over the mean
DROPOUT = number("a share from 0 and below 1", lambda share: 0 <= share < 1)


def drop_out(values: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """In place: zeroes all but the share `keep`, and raises those to make up for it."""
    if keep < 1:
        values *= rng.integers(0, 256, values.shape, np.uint8) < round(256 * keep)
        values /= keep
    return values


@dataclass(eq=False, repr=False)
class Network(BaseEstimator):
    """ReLU layers trained by AdamW, which predict with a running average of their weights.

    Each input has a scale, which learns `scaling_rate` times as fast as a weight and so mutes
    useless columns early (Holzmüller et al. 2024). It ends up within the first layer's weights.
    """

    hidden_layer_sizes: Any = (128, 64)
    learning_rate: float = 0.005
    alpha: float = 0.1
    dropout: float = 0.0
    batch_size: int = 128
    iterations: int = 100  # of four steps each
    random_state: int = 0
    input_dropout: float = 0.0
    scaling_rate: float = 0.0

    def _train(self, X: Any, targets: Any, weights: Any, bias: Any, monitor: Any) -> Self:
        rng, rate = np.random.default_rng(self.random_state), self.learning_rate
        self.mean_, per_epoch = X.mean(axis=0), max(len(X) // self.batch_size, 1)
        self.sizes_ = [X.shape[1], *self.hidden_layer_sizes, targets.shape[1]]
        centred = np.subtract(X, self.mean_, out=np.empty(X.shape, np.float32))
        data = [centred, targets.astype(np.float32), weights[:, None].astype(np.float32)]
        size = sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.sizes_))
        # What is learnt is the weights, and then each input's scale.
        values, gradient, velocity, energy = np.zeros((4, size + X.shape[1]), np.float32)
        scaled, self.coefs_ = np.zeros(size, np.float32), np.zeros(size, np.float32)
        layers, slopes = self._layers(values[:size]), self._layers(gradient[:size])
        scaled_layers, scales, batches = self._layers(scaled), np.float32(1), list[Any]()
        for layer in layers[:-1]:
            layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
        layers[-1][-1] = bias
        scaled[:] = values[:size]
        for step in range(1, 4 * self.iterations + 1):
            batches = batches or np.array_split(rng.permutation(len(X)), per_epoch)
            rows = batches.pop(0)
            self._backward(scaled_layers, slopes, [each[rows] for each in data], rng)
            gradient[size:] = np.einsum("ij,ij->i", slopes[0][:-1], layers[0][:-1])
            slopes[0][:-1] *= scales
            velocity += 0.1 * (gradient - velocity)
            energy += 0.02 * (gradient * gradient - energy) + 1e-20
            values *= 1 - rate * self.alpha
            warm_rate = rate * min(1, step / 20) * (1 - 0.98**step) ** 0.5 / (1 - 0.9**step)
            values -= warm_rate * velocity / (np.sqrt(energy) + 1e-7)
            scaled[:], scales = values[:size], 1 + self.scaling_rate * values[size:, None]
            scaled_layers[0][:-1] *= scales
            self.coefs_ += (scaled - self.coefs_) * (8 / (step + 7))  # mostly the last eighth
            for decaying in (values, velocity, self.coefs_) if step % 64 == 0 else ():
                decaying[np.abs(decaying) < 1e-15] = 0  # or they turn denormal, which is slow
            if monitor and step % 4 == 0 and monitor(step // 4, self):
                break
        return self

    def _layers(self, values: np.ndarray) -> list[np.ndarray]:
        """Views of the flat `values`: a matrix for each layer, with the biases as its last row."""
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self.sizes_)]
        pieces = np.split(values, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]

    def _backward(self: Any, layers: Any, slopes: Any, batch: Any, rng: Any) -> None:
        (inputs, targets, weights), keep = batch, 1 - self.dropout
        active = [drop_out(inputs, 1 - self.input_dropout, rng)]
        for layer in layers[:-1]:
            active.append(drop_out(np.maximum(active[-1] @ layer[:-1] + layer[-1], 0), keep, rng))
        raw = active[-1] @ layers[-1][:-1] + layers[-1][-1]
        error = self.slope(raw, targets) * weights / len(raw)
        for depth in reversed(range(len(layers))):
            np.matmul(active[depth].T, error, out=slopes[depth][:-1])
            slopes[depth][-1] = error.sum(axis=0)
            if depth:
                error = error @ (layers[depth][:-1].T / keep) * (active[depth] > 0)

    def forward(self, X: np.ndarray, coefs: np.ndarray) -> np.ndarray:
        (*hidden, last), out = self._layers(coefs), np.asarray(X - self.mean_, coefs.dtype)
        for layer in hidden:
            out = np.maximum(out @ layer[:-1] + layer[-1], 0)
        return (out @ last[:-1] + last[-1]).astype(float)


class NetworkRegressor(RegressorMixin, Network):
    slope: Any = staticmethod(np.subtract)

    def fit(self, X: Any, y: Any, monitor: Any = None, **given: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, y_numeric=True)
        return self._train(X, y[:, None], given.get("sample_weight", np.ones(len(y))), 0, monitor)

    def predict(self, X: Any) -> np.ndarray:
        return self.forward(fitted_input(self, X), self.coefs_.astype(float))[:, 0]


@dataclass(eq=False, repr=False)
class LossNetworkRegressor(NetworkRegressor):
    """For the pinball loss at a `quantile`, or else a Tweedie deviance by a log link."""

    power: float | None = None
    quantile: float | None = None

    def slope(self, raw: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self.power is None:
            return (raw > targets).astype(raw.dtype) - self.quantile
        predicted = np.exp(raw.clip(-LARGEST_LOG, LARGEST_LOG))
        return (predicted - targets) * predicted ** (1 - self.power)

    def forward(self, X: np.ndarray, coefs: np.ndarray) -> np.ndarray:
        raw = super().forward(X, coefs)
        return raw if self.power is None else np.exp(raw.clip(-LARGEST_LOG, LARGEST_LOG))


@dataclass(eq=False, repr=False)
class NetworkClassifier(ClassifierMixin, Network):
    class_weight: Any = None
    predict = likeliest
    slope = staticmethod(lambda raw, targets: softmax(raw, axis=1) - targets)

    def fit(self, X: Any, y: Any, monitor: Any = None, **given: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        self.classes_, weights = unique_labels(y), compute_sample_weight(self.class_weight, y)
        targets, weights = y[:, None] == self.classes_, weights * given.get("sample_weight", 1)
        shares = np.average(targets, axis=0, weights=given.get("sample_weight"))
        bias = np.log(np.maximum(shares, SMALLEST_PROBABILITY))
        return self._train(X, targets, weights, bias, monitor)

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self.forward(fitted_input(self, X), self.coefs_.astype(float)), axis=1)


class NetworkIterations:
    """While it is watched, a network keeps `snapshots_` of its weights at the checkpoints."""

    def fit_params(self, X_val: Any, y_val: np.ndarray, stop: Stop) -> Params:
        X, y, stages = X_val[:WATCHED_ROWS], y_val[:WATCHED_ROWS], set()

        def monitor(done: int, network: Any) -> bool:
            if done == 1:
                network.snapshots_ = {}
                stages.update(checkpoints(network.iterations))
            loss = np.inf
            if done in stages:
                loss = _losses(network, _response(network, X, network.coefs_), y).mean()
            if (enough := stop(done, loss)) or done in stages:
                network.snapshots_[done] = network.coefs_.copy()
            return enough

        return {"monitor": monitor}

    def done(self, fitted: Any) -> int:
        return int(max(getattr(fitted, "snapshots_", [fitted.iterations])))

    def staged(self, fitted: Any, X: Any, stages: list[int]) -> Iterator[np.ndarray]:
        return (_response(fitted, X, fitted.snapshots_[stage]) for stage in stages)

    def truncate(self, fitted: Any, iterations: int) -> None:
        fitted.coefs_, fitted.iterations = vars(fitted).pop("snapshots_")[iterations], iterations


def _response(network: Network, X: np.ndarray, coefs: np.ndarray) -> np.ndarray:
    """In single precision, which is quicker, but lets a row's last digits vary with its batch."""
    out = network.forward(X, coefs)
    return softmax(out, axis=1) if hasattr(network, "classes_") else out[:, 0]


def _losses(network: Network, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
    if not isinstance(network, LossNetworkRegressor):
        return row_losses(predicted, y)
    if network.power:
        return deviances(y, predicted, network.power)
    return pinball_losses(y, predicted, network.quantile or 0.5)


def network_gradient(network: Network, X: np.ndarray, asked: Asked) -> np.ndarray:
    (*hidden, last), out, active = (
        network._layers(network.coefs_.astype(float)),
        X - network.mean_,
        [],
    )
    for layer in hidden:
        out = np.maximum(out @ layer[:-1] + layer[-1], 0)
        active.append(out > 0)
    slope = asked.contrast(last.shape[1]) @ last[:-1].T
    for layer, is_active in zip(hidden[::-1], active[::-1], strict=True):
        slope = (slope * is_active) @ layer[:-1].T
    return slope


def make_network(params: Params, shape: Shape) -> Network:
    kind: Any = NetworkClassifier if shape.classes else NetworkRegressor
    if shape.own_loss:
        kind = partial(LossNetworkRegressor, power=shape.power, quantile=shape.quantile)
    return kind(**{"iterations": MOST_ITERATIONS} | params, random_state=shape.seed)


def network_defaults(shape: Shape) -> Params:
    return {
        "hidden_layer_sizes": [128, 64],
        "learning_rate": 0.006,
        "alpha": 0.1,
        "dropout": 0.2 if shape.classes else 0.0,
        "batch_size": 128 if shape.rows < 5000 else 256,
        "scaling_rate": 15.0,
    }


def spline_network_defaults(shape: Shape) -> Params:
    """A column's pieces stand in for each other, so some can be dropped without losing it."""
    noisy = {"alpha": 0.3, "dropout": 0.1, "input_dropout": 0.15} if shape.classes else {}
    return network_defaults(shape) | noisy


NETWORK = ModelSpec(
    "mlp",
    "A small neural network; its errors differ from the trees', so it helps a blend.",
    style="spline",
    complexity=14,
    family=Family.NETWORK,
    make=make_network,
    contributions=by_gradients(network_gradient),
    iterations=NetworkIterations(),
    defaults=spline_network_defaults,
    losses=EVERY_LOSS,
    parameters={
        "hidden_layer_sizes": Values(
            "a list of sizes, such as [128, 64]",
            lambda sizes: isinstance(sizes, list) and all(map(COUNT.allows, sizes)),
        ),
        "learning_rate": POSITIVE,
        "alpha": NOT_NEGATIVE,
        "dropout": DROPOUT,
        "input_dropout": DROPOUT,
        "scaling_rate": NOT_NEGATIVE,
        "batch_size": COUNT,
        "iterations": COUNT,
    },
    aliases={"learning_rate_init": "learning_rate", "max_iter": "iterations"},
    space={
        "alpha": Range(low=0.001, high=3.0, log=True),
        "dropout": Range(low=0.0, high=0.5),
        "learning_rate": Range(low=0.0005, high=0.02, log=True),
    },
)

SPECS = [
    NETWORK,
    replace(
        NETWORK,
        name="mlp_smooth",
        line="The same network on plain scaled numbers; suits gentle effects and few rows.",
        style="smooth",
        defaults=network_defaults,
    ),
    replace(
        NETWORK,
        name="mlp_combined",
        line="A network with target encoding of column combinations.",
        style="smooth_combined",
        defaults=network_defaults,
    ),
]
