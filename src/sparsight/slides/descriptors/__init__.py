"""What describes a cell, by name. A new descriptor is a module with a `describe` function, and a name here."""

from importlib import import_module

from sparsight.slides.descriptors.base import Descriptor

DESCRIPTORS = ("stain", "hog", "gist", "dinov2")


def descriptor_named(name: str) -> Descriptor:
    """Descriptors are imported on demand, since some are slow to load."""
    describe: Descriptor = import_module(f"{__name__}.{name}").describe
    return describe


def descriptor_variant(name: str) -> str:
    """What a descriptor's values depend on besides the slide: the weights, for one that has them."""
    return str(getattr(import_module(f"{__name__}.{name}"), "weights_source", str)())
