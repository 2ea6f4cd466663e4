"""A trained CT model, as a model file holds it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from sparsight.ct.checks import Experience
from sparsight.ct.segmenters import SEGMENTERS, Segmenter
from sparsight.ct.segmenters.coder import Coder
from sparsight.ct.segmenters.network import Network
from sparsight.ct.segmenters.partitions import Partitions
from sparsight.ct.segmenters.scaling import Scaling


@dataclass(frozen=True, eq=False)
class CtModel:
    """A segmenter, with its method's name and what the scans that it learned from were like."""

    KIND: ClassVar[str] = "CT model"

    method: str
    scans: int
    experience: Experience
    segmenter: Segmenter

    @staticmethod
    def parts() -> Iterable[type]:
        settings = (each.SETTINGS for each in SEGMENTERS.values())
        return [Coder, Experience, Network, Partitions, Scaling, *SEGMENTERS.values(), *settings]

    @property
    def classes(self) -> dict[int, str]:
        """The name of each label that the model gives."""
        return self.segmenter.classes

    def __str__(self) -> str:
        return f"{self.method}, {self.scans} scan{'s' * (self.scans != 1)}: {', '.join(self.classes.values())}"
