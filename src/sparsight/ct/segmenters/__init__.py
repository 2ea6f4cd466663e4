"""The segmenters, by name. A new one is a file that follows `Segmenter`, and a line here."""

from sparsight.ct.segmenters.base import Segmenter, SegmenterSettings
from sparsight.ct.segmenters.ddls import Ddls
from sparsight.ct.segmenters.dnis import Dnis
from sparsight.ct.segmenters.flis import Flis, FlisNet
from sparsight.ct.segmenters.intensity import IntensityMixture
from sparsight.ct.segmenters.src import Src

SEGMENTERS: dict[str, type[Segmenter]] = {
    "flis-net": FlisNet,
    "flis": Flis,
    "ddls": Ddls,
    "src": Src,
    "intensity": IntensityMixture,
    "dnis": Dnis,
}


def default_method(preset: str = "default") -> str:
    """The most accurate method, or the paper's own for its preset."""
    return "flis" if preset == "paper" else "flis-net"


__all__ = ["SEGMENTERS", "Segmenter", "SegmenterSettings", "default_method"]
