"""How a slide's cells bore on its class, as features and as pictures."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sparsight.slides.cells import Cells
from sparsight.slides.model import Verdict
from sparsight.slides.tissue import Tissue

CROP_UM, CROP = 26.0, 40
MOST_CODES = 16
_AGAINST_AND_FOR = np.array([[0, 80, 255], [255, 255, 255], [255, 30, 0]]) / 255


def with_evidence(cells: Cells, verdict: Verdict) -> Cells:
    """The cells with their ``code`` and ``weight``. One without a ``class`` gets the class that it speaks for."""
    features = pd.DataFrame(cells.features, index=range(len(cells)))
    favoured = np.array(verdict.classes, object)[verdict.evidence.argmax(axis=1)][verdict.codes]
    own = features["class"].fillna("") if "class" in features else ""
    added = {"class": np.where(own == "", favoured, own), "code": verdict.codes}
    return replace(cells, features=features.assign(**added, weight=verdict.code_weights[verdict.codes]), regions=())


def weight_colours(weights: np.ndarray, largest: float) -> np.ndarray:
    """RGB from 0 to 1 along a new last axis: blue against the winning class, through white, to red for it."""
    return np.stack([np.interp(weights / (largest + 1e-30), [-1, 0, 1], part) for part in _AGAINST_AND_FOR.T], axis=-1)


@dataclass(frozen=True, eq=False)
class CodeExamples:
    """Some of the `count` cells with one code, and what they add together to the winning class's lead."""

    code: int
    count: int
    weight: float
    xy: np.ndarray
    pictures: list[np.ndarray]


def code_examples(tissue: Tissue, cells: Cells, verdict: Verdict, each: int = 6) -> list[CodeExamples]:
    """Cells from all over the slide for the codes that weigh most, from the most in favour to the most against."""
    totals, scale = verdict.code_weights * verdict.histogram, CROP_UM / CROP / tissue.mpp
    weightiest = sorted(np.flatnonzero(verdict.histogram).tolist(), key=lambda code: -abs(totals[code]))[:MOST_CODES]
    examples = []
    for code in sorted(weightiest, key=lambda code: -totals[code]):
        members = np.flatnonzero(verdict.codes == code)
        xy = cells.xy[members[np.linspace(0, len(members) - 1, min(each, len(members))).astype(int)]]
        corners = (xy[:, ::-1] / scale - CROP / 2).round().astype(int).tolist()
        pictures = [tissue.slide.region(top, left, CROP, CROP, scale) for top, left in corners]
        examples.append(CodeExamples(code, len(members), float(totals[code]), xy, pictures))
    return examples
