"""A trained CT model, as a model file holds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from sparsight.ct.segmenters import SEGMENTERS, Segmenter
from sparsight.ct.segmenters.coder import Coder
from sparsight.ct.segmenters.network import Network
from sparsight.ct.segmenters.partitions import Partitions
from sparsight.ct.segmenters.scaling import Scaling


@dataclass(frozen=True, eq=False)
class CtModel:
    """A segmenter, with its method's name and the number of scans that it learned from."""

    KIND: ClassVar[str] = "CT model"

    method: str
    scans: int
    segmenter: Segmenter

    @staticmethod
    def parts() -> Iterable[type]:
        return [Coder, Network, Partitions, Scaling, *SEGMENTERS.values(), *(s.SETTINGS for s in SEGMENTERS.values())]

    @property
    def classes(self) -> dict[int, str]:
        """The name of each label that the model gives."""
        return self.segmenter.classes

    def __str__(self) -> str:
        return f"{self.method}, {self.scans} scan{'s' * (self.scans != 1)}: {', '.join(self.classes.values())}"
