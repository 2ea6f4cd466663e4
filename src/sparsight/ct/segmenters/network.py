"""The second pass of the hybrid: a few networks with one hidden layer, joined into one."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from sparsight.ct.sampling import Samples
from sparsight.ct.segmenters.scaling import Scaling
from sparsight.progress import Progress
from sparsight.threads import thread_map

MEMBERS = 4
HIDDEN_UNITS = 48
BATCH = 512
STEPS = 1200
RATE = 0.01
DECAY = 1e-4
MOST_EPOCHS = 60


@dataclass(frozen=True, eq=False)
class Network:
    """``relu(scaling(features) @ hidden + hidden_bias) @ output + output_bias``."""

    scaling: Scaling
    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def scores(self, features: np.ndarray, height: float) -> np.ndarray:
        units = self.scaling(features) @ self.hidden
        units += self.hidden_bias
        return np.maximum(units, 0, out=units) @ self.output + self.output_bias


def learn_network(samples: Samples, scaling: Scaling, seed: int, progress: Progress) -> Network:
    """Learn from scaled samples whose labels are class indices. The members' log odds are averaged."""
    gain = np.float32(samples.features.shape[1] ** 0.5)  # rows have unit length, and training expects unit columns
    rows = samples.features * gain
    members = thread_map(
        lambda member: _learn_member(rows, samples.labels, np.random.default_rng([seed, member])),
        range(MEMBERS),
        progress,
        "Training the second look",
    )
    hidden, hidden_bias, output, output_bias = zip(*members, strict=True)
    return Network(
        scaling,
        np.hstack(hidden) * gain,
        np.concatenate(hidden_bias),
        np.vstack(output) / MEMBERS,
        np.mean(output_bias, axis=0),
    )


def _learn_member(rows: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Adam with a falling rate, which settles in half the steps that scikit-learn's constant one takes."""
    features, count = rows.shape[1], int(classes.max()) + 1
    shapes = (features, HIDDEN_UNITS), (HIDDEN_UNITS,), (HIDDEN_UNITS, count), (count,)
    ends = np.cumsum([np.prod(shape) for shape in shapes])
    weights, gradient, momentum, energy = np.zeros((4, ends[-1]), np.float32)
    parts, slopes = (
        [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
        for flat in (weights, gradient)
    )
    hidden, hidden_bias, output, output_bias = parts
    for matrix in (hidden, output):
        matrix[:] = rng.normal(0, (2 / sum(matrix.shape)) ** 0.5, matrix.shape)
    steps, every = min(STEPS, max(100, MOST_EPOCHS * len(rows) // BATCH)), np.arange(BATCH)
    for step, chosen in enumerate(rng.integers(len(rows), size=(steps, BATCH)), start=1):
        batch = rows.take(chosen, axis=0)
        units = np.maximum(batch @ hidden + hidden_bias, 0)
        errors = special.softmax(output.T @ units.T + output_bias[:, None], axis=0)
        errors[classes[chosen], every] -= 1
        back = (errors.T @ output.T) * (units > 0)
        for slope, value in zip(
            slopes, (batch.T @ back, back.sum(axis=0), units.T @ errors.T, errors.sum(axis=1)), strict=True
        ):
            slope[:] = value
        gradient += DECAY * BATCH * weights
        momentum += 0.1 * (gradient - momentum)
        energy += 0.01 * (np.square(gradient) - energy)
        weights -= RATE * (1 - step / steps) * momentum / (np.sqrt(energy / (1 - 0.99**step)) + 1e-4)
    return parts
