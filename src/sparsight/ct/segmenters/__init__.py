"""The segmenters, by name. A new one is a file that follows `Segmenter`, and a line here."""

from sparsight.ct.segmenters.base import Segmenter, SegmenterSettings
from sparsight.ct.segmenters.ddls import Ddls
from sparsight.ct.segmenters.flis import Flis, FlisNet

SEGMENTERS: dict[str, type[Segmenter]] = {"flis-net": FlisNet, "flis": Flis, "ddls": Ddls}
DEFAULT_METHOD = "flis-net"

__all__ = ["DEFAULT_METHOD", "SEGMENTERS", "Segmenter", "SegmenterSettings"]
