"""The second pass of the hybrid: a few networks with one hidden layer, joined into one."""

from dataclasses import dataclass

import numpy as np

from sparsight.ct.sampling import Samples
from sparsight.ct.segmenters.scaling import Scaling
from sparsight.progress import Progress
from sparsight.threads import thread_map

MEMBERS = 4
HIDDEN_UNITS = 48
BATCH = 512
STEPS = 2400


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
    from sparsight.learners import fit_network

    gain = np.float32(samples.features.shape[1] ** 0.5)  # rows have unit length, and training expects unit columns
    rows = samples.features * gain
    members = thread_map(
        lambda member: fit_network(rows, samples.labels, HIDDEN_UNITS, BATCH, STEPS, (seed + member) % 2**31),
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
