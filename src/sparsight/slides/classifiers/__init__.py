"""The slide classifiers, by name. A new one is a file that follows `SlideClassifier`, and a line here."""

from sparsight.slides.classifiers.base import Bag, ClassifierSettings, SlideClassifier
from sparsight.slides.classifiers.hashed import (
    HashClassifier,
    KsdhClassifier,
    KshClassifier,
    SdhClassifier,
    SshClassifier,
)
from sparsight.slides.classifiers.vote import MajorityVote
from sparsight.slides.classifiers.words import LinearWords, NearestWords

CLASSIFIERS: dict[str, type[SlideClassifier]] = {
    "sskdh": HashClassifier,
    "ksdh": KsdhClassifier,
    "ssh": SshClassifier,
    "ksh": KshClassifier,
    "sdh": SdhClassifier,
    "vote": MajorityVote,
    "words-linear": LinearWords,
    "words-nearest": NearestWords,
}
DEFAULT_METHOD = "sskdh"

__all__ = ["CLASSIFIERS", "DEFAULT_METHOD", "Bag", "ClassifierSettings", "SlideClassifier"]
