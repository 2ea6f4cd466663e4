"""Collections painted into training scans.

A handful of patients shows few of the shapes and densities that a collection can have, so each scan is
also shown with a dark, a brain-like, a bright and a small bright one pressing on its brain. It
shows as few of the healthy things that look like one, so these are painted more vividly too.
"""

import numpy as np

from sparsight.ct.head import Head, Plane
from sparsight.ct.scan import TISSUE_HU
from sparsight.filters import smooth

KINDS = {"dark": ((-30, -8), 6), "brain-like": ((-12, 10), 6), "bright": ((12, 42), 4), "small": ((12, 42), 3)}
"""For each kind, its range in HU above the brain, and the least thickness in mm at which it shows."""

THICKEST_MM = 36
BILATERAL_SHARE = 0.3
SHOWN_MM, SEEN_MM = 11, 16
"""Only the slices this near one height are learned from, and their features see this much further."""

SQUEEZED_MM = 40
"""The brain gives way over this depth."""


def paint_collection(
    head: Head, labels: dict[int, np.ndarray], value: int, kind: str, rng: np.random.Generator
) -> tuple[Head, dict[int, np.ndarray]]:
    """A copy of `head` with one more collection, and the labels of some of the slices that it touches."""
    (darkest, brightest), thinnest = KINDS[kind]
    hu = max(head.brain_hu + rng.uniform(darkest, brightest), 6)
    side, bearing, spread = rng.choice([-1, 1]), rng.uniform(-1, 1), rng.uniform(0.3, 1.5)
    if kind == "small":
        bearing, spread = rng.uniform(-1.2, 1.4), rng.uniform(0.15, 0.5)
    thickest = min(np.exp(rng.uniform(np.log(thinnest), np.log(THICKEST_MM))), 25 * spread)
    middle = np.quantile(head.heights_mm[head.levels], rng.uniform(0.3, 0.8))
    half_height = rng.uniform(8, 15) + 15 * spread
    film_hu = rng.uniform(3, 12) * (kind == "brain-like" or rng.random() < 0.3)

    shown_mm = middle + rng.uniform(-0.7, 0.7) * half_height
    outwards = np.indices(head.shape, np.float32) - head.pose.centre.astype(np.float32)[:, None, None]
    back, left = head.back_and_left_mm
    lateral = np.abs(left) if rng.random() < BILATERAL_SHARE else side * left
    around = np.square((np.arctan2(back, lateral) - bearing) / spread)
    from_falx = (lateral / 8).clip(0, 1)
    outwards /= np.hypot(*outwards) + 1e-3

    painted, painted_labels = {}, {}
    for z in head.levels:
        along = np.square((head.heights_mm[z] - middle) / half_height)
        apart_mm = abs(head.heights_mm[z] - shown_mm)
        if along < 1 and apart_mm < SHOWN_MM + SEEN_MM and head.plane(z).depth_mm.max() > 6:
            lumps, clots = smooth(rng.standard_normal((2, *head.shape), np.float32), 5 / head.pixel_mm)
            thickness = thickest * (1 - along - around).clip(0) ** 0.7 * from_falx * (1 + 0.12 * lumps / lumps.std())
            plane = head.plane(z)
            depth = plane.depth_mm - 0.5
            source = _pushed_from(plane, thickness, outwards / head.pixel_mm)
            share = ((thickness - depth) / 1.5 + 0.5).clip(0, 1) * thickness.clip(0, 1)
            fluid = hu + clots / clots.std() * (0.5 + hu / 25) + _scanner_traces(head, z, hu, rng)
            mixed = share * fluid + (1 - share) * plane.hu[source]
            # The CSF that lay under the skull is pushed in too, and is all that outlines a brain-like collection.
            mixed -= film_hu * np.exp(-np.square(depth - thickness - 0.7)) * thickness.clip(0, 2) / 2
            painted[z] = mixed
            if z in labels and apart_mm < SHOWN_MM:
                painted_labels[z] = np.where(share > 0.5, np.uint8(value), labels[z][source])
    return head.repainted(painted), painted_labels


def paint_decoys(
    head: Head, labels: dict[int, np.ndarray], value: int, rng: np.random.Generator
) -> tuple[Head, dict[int, np.ndarray]]:
    """A copy of `head` with a large bright sagittal sinus, and with more contrast among the cisterns and sinuses
    of the skull's base. The labels cover those places, without any collection (`value`) in them.
    """
    back, left = head.back_and_left_mm
    contrast, radius, shift = rng.uniform(0.4, 1), rng.uniform(4, 9), rng.normal(0, 3)
    sinus_hu, base_mm = head.brain_hu + rng.uniform(12, 35), np.quantile(head.heights_mm[head.levels], 0.25)
    shown_mm = np.quantile(head.heights_mm[head.levels], [rng.uniform(0.05, 0.2), rng.uniform(0.5, 0.9)])
    painted, painted_labels = {}, {}
    for z in head.levels:
        plane = head.plane(z)
        if head.heights_mm[z] < base_mm:
            excess = plane.hu - head.grain(z) - head.brain_hu
            hu, taught = (
                (plane.hu + contrast * np.sign(excess) * (np.abs(excess) - 4).clip(0, 20)).clip(0, 95),
                plane.inside,
            )
        else:
            share = (radius + 1 - np.abs(left - shift) - 0.7 * plane.depth_mm).clip(0, 1) * (back > 20)
            hu, taught = plane.hu + share * (sinus_hu - plane.hu).clip(0), (np.abs(left) < 15) & (back > 20)
        painted[z] = hu
        if z in labels and np.abs(shown_mm - head.heights_mm[z]).min() < SHOWN_MM:
            painted_labels[z] = labels[z] * (taught & (labels[z] != value))
    return head.repainted(painted), painted_labels


def _pushed_from(plane: Plane, thickness: np.ndarray, outwards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel was before the collection pushed it in. Whole pixels keep the noise as it is."""
    shift = (thickness - 1).clip(0) * (1 - (plane.depth_mm - thickness) / SQUEEZED_MM).clip(0, 1)
    own = np.indices(plane.hu.shape)
    rows, columns = (own + shift * outwards).round().astype(int).clip(0, np.reshape(plane.hu.shape, (2, 1, 1)) - 1)
    within = plane.inside[rows, columns]
    return np.where(within, rows, own[0]), np.where(within, columns, own[1])


def _scanner_traces(head: Head, z: int, hu: float, rng: np.random.Generator) -> np.ndarray:
    """This slice's own noise, and its glow beside the bone."""
    plane, grain = head.plane(z), head.grain(z)
    noise = 1.6 * np.median(np.abs(grain[plane.depth_mm > 5])) * rng.standard_normal(head.shape, np.float32)
    layer = plane.depth_mm.clip(0, 5).astype(int)
    layer_hu = np.bincount(layer.ravel(), plane.hu.ravel(), 6) / np.bincount(layer.ravel(), minlength=6).clip(1)
    glow = np.r_[(layer_hu[:5] - layer_hu[4]).clip(0), 0] * (TISSUE_HU[1] - hu) / (TISSUE_HU[1] - head.brain_hu)
    return noise + glow[layer]
