"""The solvers, descriptors and hasher beside the libraries that do the same."""

import numpy as np
import spams
from scipy import fft
from skimage.feature import hog as skimage_hog
from timing import in_turns, race, seconds

from sparsight.ct.features.patches import Patches
from sparsight.ct.head import Head
from sparsight.ct.region import candidate_region
from sparsight.ct.segmenters.scaling import Scaling
from sparsight.hashing.hashers import SSKDH
from sparsight.io.scans import read_scan
from sparsight.io.slides import read_slide
from sparsight.slides.descriptors.base import by_crop, stacked
from sparsight.slides.descriptors.gist import GRID, gabor_filters, gist, whitened
from sparsight.slides.descriptors.hog import hog
from sparsight.slides.detection import detect_cells
from sparsight.slides.tissue import Tissue
from sparsight.sparse import learn_dictionary, nonnegative_lasso, orthogonal_matching_pursuit
from sparsight.threads import alone, thread_count

COLUMNS = ("Work", "Peer", "Ours", "Peer's", "Ratio", "Target")
PENALTY = 0.12


def rows(options, folder):
    yield from solvers(options.data)
    yield from descriptors(options.data)
    yield hashing()


def real_patches(path):
    """The paper's features for every pixel of one slice, in the order in which they are segmented."""
    scan = read_scan(path)
    head = Head(scan, candidate_region(scan), 0.5)
    z = head.levels[len(head.levels) * 3 // 5]
    return Patches(head, 5.5, with_distance=True).at(z, np.flatnonzero(head.plane(z).inside))


def solvers(data):
    training, patches = (real_patches(data / f"ct/ct-ich/{name}_ct.nii.gz") for name in ("p066", "p071"))
    scaling = Scaling.for_patches(training, parts=2)
    patches, atoms = scaling(patches), learn_dictionary(scaling(training), 240, PENALTY, batches=20)
    columns, threads, codes = np.asfortranarray(patches.T), thread_count(), {}

    def objective(found):
        found = found.astype(float)
        return 0.5 * np.square(patches - found @ atoms.astype(float)).sum(axis=1) + PENALTY * np.ravel(
            found.sum(axis=1)
        )

    ours, theirs = in_turns(
        lambda: codes.update(ours=nonnegative_lasso(patches, atoms, PENALTY)),
        lambda: codes.update(theirs=spams.lasso(columns, atoms.T, lambda1=PENALTY, pos=True, numThreads=threads).T),
    )
    excess = np.nanmax(objective(codes["ours"]) - objective(codes["theirs"]))
    if excess > 1e-6:
        raise AssertionError(f"our objective is worse than the peer's by {excess}")
    yield race("Non-negative lasso, 242 x 240, a patch", "`spams.lasso`", ours / len(patches), theirs / len(patches), 8)
    atoms = learn_dictionary(scaling(training), 80, PENALTY, batches=20)
    settings = {"L": 5, "eps": 0.0, "lambda1": 0.0, "numThreads": threads}  # without the zeros it may return no codes
    ours, theirs = in_turns(
        lambda: orthogonal_matching_pursuit(patches, atoms, 5),
        lambda: codes.update(theirs=spams.omp(columns, atoms.T, **settings)),
    )
    if codes["theirs"].nnz < 4 * len(patches):
        raise AssertionError("the peer has not solved the problem")
    yield race("OMP, 80 atoms, 5 non-zeros, a patch", "`spams.omp`", ours / len(patches), theirs / len(patches), 2)


def plain_gist(crop, filters):
    spectrum, side = fft.fft2(whitened(crop)), len(crop) // GRID
    return [np.abs(fft.ifft2(spectrum * each)).reshape(GRID, side, GRID, side).mean(axis=(1, 3)) for each in filters]


def descriptors(data):
    tissue = Tissue(read_slide(data / "slides/formats/CMU-1-Small-Region.svs"), 0.499)
    crops = stacked(by_crop(tissue, detect_cells(tissue).xy[:2000], lambda each: each))
    filters, few = gabor_filters(40).reshape(-1, 40, 40).astype(np.float32), crops[:200]
    with alone():
        theirs = seconds(lambda: [skimage_hog(crop, 16, (8, 8), (2, 2)) for crop in few], 3) / len(few)
        yield race(
            "HOG, a cell, one thread", "`skimage.feature.hog`", seconds(lambda: hog(crops), 5) / len(crops), theirs, 20
        )
        theirs = seconds(lambda: [plain_gist(crop, filters) for crop in few], 3) / len(few)
        yield race(
            "GIST, a cell, one thread",
            "an FFT a filter in SciPy",
            seconds(lambda: gist(crops), 3) / len(crops),
            theirs,
            5,
        )


def hashing():
    rng = np.random.default_rng(0)
    cells, labels = rng.random((88_000, 1024), np.float32), np.r_[np.arange(2000) % 2, np.full(86_000, -1)]
    cells[:2000:2, :20] += 0.2

    def products():
        kernel = cells @ cells[:500].T
        return kernel.T @ kernel

    ours, theirs = in_turns(lambda: SSKDH().fit(cells, labels), products)
    return race("SSKDH fit, 88,000 cells x 1,024, 500 anchors", "its two large matrix products", ours, theirs, 0.5)
