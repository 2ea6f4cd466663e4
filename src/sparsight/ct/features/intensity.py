"""A pixel's intensity and nothing else."""

import numpy as np

from sparsight.ct.head import Head


class Intensity:
    def __init__(self, head: Head) -> None:
        self.head = head

    def at(self, z: int, pixels: np.ndarray) -> np.ndarray:
        return self.head.plane(z).hu.take(pixels)[:, None]
