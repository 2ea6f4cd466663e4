"""The names of the label values."""

from collections.abc import Iterable, Mapping

import numpy as np

from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError
from sparsight.names import class_key

DEFAULT_CLASSES = {1: "brain", 2: "csf", 3: "subdural"}
COLLECTION_WORDS = "subdural epidural collection hematoma haematoma hygroma"
COLOURS = {"brain": "#2ca02c", "csf": "#e3242b", "subdural": "#1f77ff", "candidate region": "#ffd21f"}
OTHER_COLOURS = ("#ff7f0e", "#9467bd", "#17becf", "#e377c2", "#bcbd22", "#8c564b", "#aec7e8", "#ffbb78")


def numbered_classes(names: Iterable[str]) -> dict[int, str]:
    """Give class names the labels 1, 2, 3 and so on.

    >>> numbered_classes(["brain", " fluid"])
    {1: 'brain', 2: 'fluid'}
    """
    classes = dict(enumerate((name.strip() for name in names), start=1))
    if not all(classes.values()) or len(set(map(class_key, classes.values()))) < len(classes):
        raise InputError("each class needs a name of its own")
    return classes


def name_of(value: int, classes: Mapping[int, str]) -> str:
    """The name of a label. With no classes given, the default ones apply."""
    return (classes or DEFAULT_CLASSES).get(value, f"class_{value}")


def named_classes(classes: Mapping[int, str], counts: np.ndarray) -> dict[int, str]:
    """A label map's classes, with a name for any other value that its `counts` hold."""
    values = {*(classes or DEFAULT_CLASSES), *np.flatnonzero(counts.any(axis=0)).tolist()} - {0}
    return {value: name_of(value, classes) for value in sorted(values)}


def colour_of(value: int, classes: Mapping[int, str]) -> tuple[int, ...]:
    """A label's red, green and blue from 0 to 255: brain is green, CSF red and subdural blue."""
    colour = COLOURS.get(class_key(name_of(value, classes)), OTHER_COLOURS[(value - 1) % len(OTHER_COLOURS)])
    return tuple(bytes.fromhex(colour[1:]))


def collections_among(classes: Mapping[int, str], words: str = COLLECTION_WORDS) -> list[int]:
    """The labels whose names hold one of `words`."""
    keys = class_key(words).split()
    return [value for value, name in classes.items() if any(key in class_key(name) for key in keys)]


def merged_classes(namings: Iterable[Mapping[int, str]]) -> dict[int, str]:
    """One numbering for label maps that each have their own. A name keeps its number where it can.

    >>> merged_classes([{1: "Subdural", 2: "cyst"}, {1: "brain", 2: "CSF"}])
    {1: 'brain', 2: 'CSF', 3: 'Subdural', 4: 'cyst'}
    """
    usual = {name: value for value, name in DEFAULT_CLASSES.items()}
    wishes = {(usual.get(class_key(name), value), name) for naming in namings for value, name in naming.items()}
    merged: dict[int, str] = {}
    for value, name in sorted(wishes, key=lambda wish: (class_key(wish[1]) not in usual, wish)):
        if class_key(name) not in map(class_key, merged.values()):
            merged[value if value not in merged else max(merged) + 1] = name
    return dict(sorted(merged.items()))


def renumbered(labels: LabelMap, classes: Mapping[int, str], unnamed: Mapping[int, str]) -> LabelMap:
    """The labels under the numbering `classes`, matched by name. Labels without names mean `unnamed`."""
    numbers = {class_key(name): value for value, name in classes.items()}
    table = np.arange(256, dtype=np.uint8)
    for value, name in (labels.classes or unnamed).items():
        table[value] = numbers[class_key(name)]
    moved = (table != np.arange(256)).any()
    return LabelMap(table[labels.values] if moved else labels.values, labels.grid, classes)
