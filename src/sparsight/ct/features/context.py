"""Context features: a pixel's surroundings at several scales, along the skull and on the next slices."""

from dataclasses import replace
from typing import cast

import numpy as np

from sparsight.ct.features.coverings import coverings, rays_of
from sparsight.ct.features.unrolled import ANGLES, DEPTH_MM, Unrolled, angle_rows, by_cell, deeper, greatest_beyond
from sparsight.ct.head import Head
from sparsight.filters import smooth_within

NEIGHBOUR_MM = 5.0
FLUID_HU = 16
RECENT_SLICES = 7
MEANS_MM = (1, 2, 4, 8, 16)
PROFILE_MM = (1, 2, 4, 6, 9, 13, 19)


def squash(hu: np.ndarray, scale: float = 10) -> np.ndarray:
    """Keep differences of a few HU, and compress those of many."""
    return np.arcsinh(hu / np.float32(scale), dtype=np.float32)


class SliceContext:
    """The maps and tables of one slice. Intensities are HU above this scan's brain."""

    def __init__(self, head: Head, z: int, angles: np.ndarray) -> None:
        plane = head.plane(z)
        self.plane = replace(plane)  # without what is derived from it, which would be a cycle
        self.hu = plane.hu - np.float32(head.brain_hu)
        # The outermost pixels are brightened by the bone, so wide filters discount them.
        self.clear = plane.tissue * (np.square(plane.depth_mm.clip(0, 2.5) / 2.5) + 1e-3)
        self.means = {
            mm: smooth_within(self.hu, self.clear if mm > 2 else plane.tissue + 1e-3, mm / head.pixel_mm)
            for mm in MEANS_MM
        }
        self.unrolled = Unrolled(plane, angles)
        self.narrow, self.wide = self.unrolled.means(self.hu, 1, 3)
        self.usual = np.median(self.narrow, axis=0)
        """The usual intensity at each depth on this slice."""


class Context:
    """The context features of a head."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self._angles, self._rays = angle_rows(head), rays_of(head)
        self._latest: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def slice(self, z: int) -> SliceContext:
        made = self.head.plane(z).derived  # a painted copy of the head shares the planes that it leaves alone
        if SliceContext not in made:
            made[SliceContext] = SliceContext(self.head, z, self._angles)
        return cast(SliceContext, made[SliceContext])

    def at(self, z: int, pixels: np.ndarray) -> np.ndarray:
        return np.hstack(self.parts(z, pixels))

    def parts(self, z: int, pixels: np.ndarray) -> list[np.ndarray]:
        """Blocks of columns, for joining with others."""
        here, (textures, tables) = self.slice(z), self._recent(z)
        columns = [*self._intensity(here, pixels), *textures.take(pixels, axis=1), *self._place(z, here, pixels)]
        for other in self._neighbours(z):
            columns += _across_slices(here, other, pixels)
        for mm in (-2 * NEIGHBOUR_MM, 2 * NEIGHBOUR_MM):
            columns.append(np.exp(-self.head.plane(self.head.neighbour(z, mm)).depth_mm.take(pixels) / 5))
        return [np.array(columns, np.float32).T, here.unrolled.look_up(tables, pixels)]

    def _neighbours(self, z: int) -> list[SliceContext]:
        return [self.slice(self.head.neighbour(z, mm)) for mm in (-NEIGHBOUR_MM, NEIGHBOUR_MM)]

    def _recent(self, z: int) -> tuple[np.ndarray, np.ndarray]:
        """A slice's texture maps and tables. They are large, and a second look needs them soon after the first."""
        if (found := self._latest.get(z)) is None:
            here = self.slice(z)
            tables = _along_skull(here) + coverings(self.head, z, self._rays)
            for other in self._neighbours(z):
                under_skull = (other.wide - other.usual)[:, 1:6].mean(axis=1, keepdims=True)
                tables += [squash(other.narrow - other.usual), squash(under_skull)]
            found = _textures(here, self.head.pixel_mm), by_cell(tables)
            self._latest = dict([*self._latest.items()][-RECENT_SLICES:]) | {z: found}
        return found

    def _intensity(self, here: SliceContext, pixels: np.ndarray) -> list[np.ndarray]:
        """Brightness at several scales."""
        usual = here.usual[here.unrolled.cells.take(pixels) % len(DEPTH_MM)]
        columns = [squash(each.take(pixels), 15) for each in (here.hu, *here.means.values())]
        columns += [squash(usual, 15), squash(here.means[1].take(pixels) - usual)]
        # CSF has much the same value on every scanner, whatever the brain has.
        return columns + [np.tanh((here.means[mm].take(pixels) + self.head.brain_hu - FLUID_HU) / 8) for mm in (1, 4)]

    def _place(self, z: int, here: SliceContext, pixels: np.ndarray) -> list[np.ndarray]:
        """Depth, nearness to the midline, front or back, and the slice's size and height."""
        head = self.head
        depth = here.plane.depth_mm.take(pixels)
        back, left = head.back_and_left_mm.reshape(2, -1).take(pixels, axis=1)
        size = np.full(len(pixels), np.sqrt(np.count_nonzero(here.plane.inside)) * head.pixel_mm / 100)
        height = np.full(len(pixels), np.tanh((head.heights_mm[z] - head.pose.widest_mm) / 40))
        return [*(np.exp(-depth / mm) for mm in (2, 7, 20)), np.exp(-np.abs(left) / 20), back / 70, size, height]


def _textures(here: SliceContext, pixel_mm: float) -> np.ndarray:
    """Flat maps of roughness and of dark lines: a collection is smooth, and has no sulci."""
    detail, maps = here.means[1] - here.means[2], []
    rough_and_dark = np.array([np.abs(detail).clip(0, 6), (-detail - 1).clip(0, 5)])
    for mm in (2.5, 6):
        rough, dark = smooth_within(rough_and_dark, here.clear, mm / pixel_mm)
        maps += [np.log(rough + 0.3), np.sqrt(dark)]
    return np.reshape(maps, (len(maps), -1))


def _across_slices(here: SliceContext, other: SliceContext, pixels: np.ndarray) -> list[np.ndarray]:
    """What lies over or under a pixel. Bone there explains a bright pixel away."""
    depth = other.plane.depth_mm.take(pixels)
    mean = np.where(depth > 0, other.means[2].take(pixels), here.means[2].take(pixels))
    return [squash(mean, 15), np.tanh((depth - here.plane.depth_mm.take(pixels)) / 8), np.exp(-depth / 3)]


def _along_skull(here: SliceContext) -> list[np.ndarray]:
    """Tables of the profile from the skull inwards, as intensity above what is usual at each depth."""
    narrow, wide = here.narrow - here.usual, here.wide - here.usual
    before, after = np.roll(narrow, 4, axis=0), np.roll(narrow, -4, axis=0)
    mirrored = wide[(ANGLES // 2 - 1 - np.arange(ANGLES)) % ANGLES]
    excesses = [narrow, wide, np.minimum(before, after), np.maximum(before, after), mirrored]
    excesses += [narrow[:, [mm]] for mm in PROFILE_MM] + [deeper(narrow, mm) for mm in (-4, -2, 2, 4, 8)]
    excesses += [here.wide[:, [3]], here.wide[:, [8]], deeper(here.wide, 5) - here.wide]
    lines = []
    for excess, table in ((narrow, here.narrow), (wide, here.wide)):
        # A collection is unbroken out to the skull, and ends at a dark line of displaced CSF.
        outwards = excess[:, np.maximum(np.arange(len(DEPTH_MM)), 1)]
        excesses += [np.minimum.accumulate(outwards, axis=1), np.maximum.accumulate(outwards, axis=1)]
        excesses.append(excess.cumsum(axis=1) / (DEPTH_MM + 1))
        dark_line = ((deeper(table, -2) + deeper(table, 2)) / 2 - table).clip(0) * (DEPTH_MM > 2)
        lines += [greatest_beyond(dark_line * np.exp(-DEPTH_MM / 30)), np.maximum.accumulate(dark_line, axis=1)]
    return [squash(each) for each in excesses] + [squash(each, 3) for each in lines]
