"""The names of the label values."""

from collections.abc import Iterable, Mapping

import numpy as np

from sparsight.ct.scan import LabelMap
from sparsight.errors import InputError
from sparsight.names import class_key

DEFAULT_CLASSES = {1: "brain", 2: "csf", 3: "subdural"}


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
