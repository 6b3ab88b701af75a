"""A small neural network.

scikit-learn's has no dropout, decoupled weight decay or weight averaging, and without them a
network overfits a table long before it is accurate.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from workbench.base.recipe import Range
from workbench.estimators.learner import Growing, Watch, checkpoints, to_probabilities
from workbench.estimators.spec import ModelSpec, Params, Shape, growing

STEPS_PER_ITERATION = 4


class Network(Growing):
    """ReLU layers trained by AdamW. It predicts with a running average of its weights."""

    def grow(
        self,
        X: np.ndarray,
        y: np.ndarray,
        weight: np.ndarray | None,
        categorical: list[int],
        watch: Watch | None,
    ) -> int:
        rng = np.random.default_rng(self.seed)
        self.centre_ = X.mean(axis=0)
        self.sizes_ = [X.shape[1], *self.params["hidden_layer_sizes"], self.classes or 1]
        inputs = (X - self.centre_).astype(np.float32)
        targets = (np.eye(self.classes)[y] if self.classes else y[:, None]).astype(np.float32)
        weights = (np.ones(len(y)) if weight is None else weight).astype(np.float32)[:, None]
        values = self._initial(targets, rng)
        average, gradient, velocity, energy = (np.zeros_like(values) for _ in range(4))
        batches = endless_batches(len(X), self.params["batch_size"], rng)
        rate, stages = self.params["learning_rate"], set(checkpoints(self.iterations))
        self.snapshots_: dict[int, np.ndarray] = {}
        for step in range(1, self.iterations * STEPS_PER_ITERATION + 1):
            rows = next(batches)
            self._backward(values, gradient, inputs[rows], targets[rows], weights[rows], rng)
            velocity += 0.1 * (gradient - velocity)
            energy += 0.02 * (gradient * gradient - energy) + 1e-20
            values *= 1 - rate * self.params["alpha"]
            warm_rate = rate * min(1, step / 20) * (1 - 0.98**step) ** 0.5 / (1 - 0.9**step)
            values -= warm_rate * velocity / (np.sqrt(energy) + 1e-7)
            average += (values - average) * (8 / (step + 7))  # mostly the last eighth of the steps
            if step % 64 == 0:  # values that decay towards zero turn denormal, which is slow
                for decaying in (values, velocity, average):
                    decaying[np.abs(decaying) < 1e-15] = 0
            done, within = divmod(step, STEPS_PER_ITERATION)
            if within:
                continue
            loss = self._loss(average, watch) if watch and done in stages else np.inf
            stop = watch is not None and watch.enough(done, loss)
            if done in stages or stop:
                self.snapshots_[done] = average.copy()
            if stop:
                break
        if not watch:
            self.cut(done)
        return done

    def _layers(self, values: np.ndarray) -> list[np.ndarray]:
        """Views of the flat `values`: a matrix for each layer, with the biases as its last row."""
        shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(self.sizes_)]
        pieces = np.split(values, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]

    def _initial(self, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        values = np.zeros(sum((a + 1) * b for a, b in pairwise(self.sizes_)), np.float32)
        *hidden, last = self._layers(values)
        for layer in hidden:
            layer[:] = rng.normal(0, len(layer) ** -0.5, layer.shape)
        last[-1] = np.log(targets.mean(axis=0)) if self.classes else 0
        return values

    def _backward(
        self,
        values: np.ndarray,
        gradient: np.ndarray,
        inputs: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """Write the gradient of one batch's loss into `gradient`."""
        layers, keep = self._layers(values), 1 - self.params["dropout"]
        active = [inputs]
        for layer in layers[:-1]:
            out = active[-1] @ layer[:-1]
            out += layer[-1]
            np.maximum(out, 0, out=out)
            if keep < 1:
                out *= rng.integers(0, 256, out.shape, np.uint8) < round(256 * keep)
                out /= keep
            active.append(out)
        raw = active[-1] @ layers[-1][:-1] + layers[-1][-1]
        error = ((to_probabilities(raw) if self.classes else raw) - targets) * weights / len(raw)
        for layer, slope, below in zip(
            layers[::-1], self._layers(gradient)[::-1], active[::-1], strict=True
        ):
            np.matmul(below.T, error, out=slope[:-1])
            slope[-1] = error.sum(axis=0)
            if below is not inputs:
                error = error @ (layer[:-1].T / keep)
                error *= below > 0

    def _forward(self, values: np.ndarray, X: np.ndarray) -> np.ndarray:
        *hidden, last = self._layers(values)
        out = (X - self.centre_).astype(values.dtype)
        for layer in hidden:
            out = np.maximum(out @ layer[:-1] + layer[-1], 0)
        raw = (out @ last[:-1] + last[-1]).astype(float)
        return to_probabilities(raw) if self.classes else raw[:, 0]

    def _loss(self, values: np.ndarray, watch: Watch) -> float:
        predicted, y = self._forward(values, watch.X[:2000]), watch.y[:2000]
        if self.classes:
            return float(-np.log(predicted[np.arange(len(y)), y] + 1e-9).mean())
        return float(np.mean((predicted - y) ** 2))

    def staged(self, X: np.ndarray, stages: list[int]) -> Iterator[np.ndarray]:
        # Predictions that ship use double precision, so that a row's does not vary with its batch.
        precision = float if len(stages) == 1 else np.float32
        return (self._forward(self.snapshots_[stage].astype(precision), X) for stage in stages)

    def cut(self, iterations: int) -> None:
        self.snapshots_ = {iterations: self.snapshots_[iterations]}


def endless_batches(rows: int, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(rows), max(1, rows // size))


def network_defaults(shape: Shape) -> Params:
    return {
        "hidden_layer_sizes": [128, 64],
        "learning_rate": 0.003 if shape.classes else 0.005,
        "alpha": 0.1,
        "dropout": 0.2 if shape.classes else 0.0,
        "batch_size": 128 if shape.rows < 5000 else 256,
    }


NETWORK = ModelSpec(
    "mlp",
    "A small neural network; its errors differ from the trees', so it helps a blend.",
    style="spline",
    complexity=14,
    make=growing(Network, 5000),
    defaults=network_defaults,
    optional=("iterations",),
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
    ),
]
