"""The random head inside a phantom.

Positions are in mm from the centre of the vault: x to the left, y to the back and z to the top.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

BRAIN, CSF, SUBDURAL = 1, 2, 3
AIR_HU, FAT_HU, MUSCLE_HU, SHUNT_HU, REST_HU = -1000, -70, 45, 900, 250
COLLECTION_HU = ((8, 18), (22, 38), (45, 80))
"""Collections as dark as CSF, like brain, and bright."""


class Texture:
    """Smooth noise of about unit variance, with features of a given size."""

    def __init__(self, rng: np.random.Generator, feature_mm: float, field_mm: float) -> None:
        self.feature_mm = feature_mm
        self.lattice = rng.standard_normal((int(field_mm / feature_mm) + 2,) * 3, np.float32)

    def at(self, height_mm: float, size: int) -> np.ndarray:
        level, blend = divmod(float(height_mm) / self.feature_mm, 1)
        below, above = self.lattice.take([int(level), int(level) + 1], axis=0, mode="wrap")
        turn = np.float32(blend * np.pi / 2)  # blending by angle keeps the variance
        plane = Image.fromarray(np.cos(turn) * below + np.sin(turn) * above)
        return np.asarray(plane.resize((size, size), Image.Resampling.BICUBIC))


@dataclass(frozen=True)
class Collection:
    """A crescent under the vault, thickest in one direction from the centre."""

    side: int
    direction: np.ndarray
    reach: float
    thickness_mm: float
    hu: float
    settling_hu: float

    @classmethod
    def draw(cls, rng: np.random.Generator, side: int) -> "Collection":
        direction = np.array([side, rng.uniform(-0.9, 0.6), rng.uniform(0.2, 0.9)], np.float32)
        thickness = rng.uniform(5, 10) if rng.random() < 0.35 else rng.uniform(10, 25)
        hu = rng.uniform(*COLLECTION_HU[rng.integers(3)])
        reach = 1 - float(np.cos(rng.uniform(0.7, 1.3)))
        return cls(side, direction / np.linalg.norm(direction), reach, thickness, hu, rng.uniform(0, 0.15) * hu)

    def thickness(self, point: np.ndarray, distance: np.ndarray) -> np.ndarray:
        from_middle = 1 - np.tensordot(self.direction, point, 1) / distance
        from_falx = (self.side * point[0] / 8).clip(0, 1)
        return self.thickness_mm * (1 - from_middle / self.reach).clip(0) ** 0.7 * from_falx


class Anatomy:
    """One infant's head, drawn at random, which can be cut at any height."""

    def __init__(self, rng: np.random.Generator) -> None:
        uniform = rng.uniform
        self.radii = (uniform(0.88, 1.2) * np.array([62, 76, 62]) * uniform(0.94, 1.06, 3)).astype(np.float32)
        self.field_mm = float(round(2 * self.radii[1] + uniform(45, 65)))
        self.middle_mm = float(0.12 * self.radii[2] + uniform(-3, 3))
        self.shift_mm = uniform(-7, 7, 2).astype(np.float32)
        angles = uniform(-1, 1, 3) * [12, 8, 20]
        self.pose = Rotation.from_euler("xyz", angles, degrees=True).as_matrix().astype(np.float32)

        self.bone_mm, self.bone_hu = uniform(2, 3.5), uniform(400, 800)
        self.suture_mm, self.fontanelle_mm = uniform(1, 7), uniform(8, 20)
        self.scalp_mm, self.swelling_mm = uniform(3, 5.5), uniform(3, 10) * (rng.random() < 0.3)
        self.grey_hu, self.csf_hu = uniform(29, 38), uniform(3, 10)
        self.white_hu = self.grey_hu - uniform(5, 10)
        self.subarachnoid_mm, self.sulcus_width = uniform(1, 4), uniform(0.08, 0.2)
        self.film_mm = uniform(0.8, 1.8)
        self.mantle_mm = uniform(5, 16)
        self.ventricle_sizes = (uniform(0.62, 1.15) * uniform(0.8, 1.2, 2)).tolist()

        sides = [(), (-1,), (1,), (-1, 1)][rng.choice(4, p=[0.16, 0.25, 0.25, 0.34])]
        self.collections = [Collection.draw(rng, side) for side in sides]
        self.air_mm = uniform(3, 9) * (rng.random() < 0.3)
        entry = np.array([rng.choice([-0.5, 0.5]), rng.choice([-0.6, 0.7]), 0.6], np.float32)
        self.entry, self.has_shunt = entry / np.linalg.norm(entry), rng.random() < 0.6
        self.lumps, self.waves, self.folds = (Texture(rng, mm, self.field_mm) for mm in (55, 20, 13))

    def section(self, height_mm: float, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Hounsfield units, labels and the inside of the skull, on one plane across the field of view."""
        axis = ((np.arange(size, dtype=np.float32) + 0.5) / size - 0.5) * self.field_mm
        across, down = np.meshgrid(axis - self.shift_mm[0], axis - self.shift_mm[1])
        hu, labels = np.full((size, size), AIR_HU, np.float32), np.zeros((size, size), np.uint8)
        from_rest = np.hypot(across, down - 12) - self.radii[1] - 2
        hu[(np.abs(from_rest) < 1.2) & (down > 0.55 * self.radii[1])] = REST_HU

        point = np.tensordot(self.pose, np.stack([across, down, np.full_like(down, height_mm)]), 1)
        lumps, waves, folds = (texture.at(height_mm, size) for texture in (self.lumps, self.waves, self.folds))
        distance = np.sqrt(np.square(point).sum(axis=0)) + 1e-3
        scaled = np.sqrt(np.square(point / self.radii[:, None, None]).sum(axis=0)) + 1e-5
        vault = distance / scaled - distance + 1.5 * lumps
        # The floor of the skull climbs from the posterior fossa to above the eyes.
        floor = point[2] + self.radii[2] * (0.56 + 0.2 * np.tanh(point[1] / 30)) + 1.5 * waves
        depth = np.minimum(vault, floor)
        inside = depth > 0

        self._paint_coverings(hu, point, vault, depth, waves)
        hu[inside], labels[inside] = self._contents(
            point[:, inside], distance[inside], vault[inside], depth[inside], waves[inside], folds[inside]
        )
        along = np.tensordot(self.entry, point, 1)
        from_track = np.where(along > 8, np.square(distance) - np.square(along), np.inf)
        hu[(from_track < 5**2) & ~inside & (depth > -self.bone_mm)] = MUSCLE_HU  # the burr hole
        shunt = (from_track < 1.4**2) & (depth > -self.bone_mm - 2) & self.has_shunt
        air = inside & (down < self.air_mm - 0.93 * self.radii[1]) & (self.air_mm > 0)
        hu[air], hu[shunt], labels[air | shunt] = AIR_HU, SHUNT_HU, 0
        return hu, labels, inside

    def _paint_coverings(
        self, hu: np.ndarray, point: np.ndarray, vault: np.ndarray, depth: np.ndarray, waves: np.ndarray
    ) -> None:
        """Scalp, neck, eyes and the skull with its open sutures."""
        x, y, z = point
        width, length, height = self.radii
        swelling = self.swelling_mm * (np.tensordot(self.entry, point, 1) / width - 0.5).clip(0) * 2
        neck = np.where(z < 0, 1 - np.hypot(x / width, (y + 8) / length) / 0.68, -1) * width
        under_skin = np.maximum(vault + self.bone_mm + self.scalp_mm + swelling, neck)
        hu[under_skin > 0] = MUSCLE_HU
        hu[(under_skin > 1) & (under_skin < 0.55 * self.scalp_mm)] = FAT_HU
        hu[(under_skin > 4) & (depth < -9) & (waves > 0.6)] = FAT_HU
        from_eye = np.square(np.abs(x) - 0.4 * width) + np.square(y + 0.62 * length) + np.square(z + 0.66 * height)
        hu[from_eye < 14**2], hu[from_eye < 9**2] = FAT_HU, 12

        coronal = y + 0.35 * length - 0.1 * z + 1.5 * waves
        lambdoid = y - 0.62 * length - 0.25 * z + 1.5 * waves
        to_suture = np.minimum(
            np.minimum(np.abs(coronal), np.abs(lambdoid)), np.abs(x + waves) + (y > 0.7 * length) * 9
        )
        unfused = (to_suture < self.suture_mm / 2) | (np.abs(x) + np.abs(coronal) < self.fontanelle_mm)
        is_floor = depth < vault
        skull = (depth > -self.bone_mm * np.where(is_floor, 1.6, 1 + 0.12 * waves)) & (depth <= 0)
        hu[skull] = np.where(unfused & (z > -0.2 * height), MUSCLE_HU, self.bone_hu)[skull]

    def _contents(
        self,
        point: np.ndarray,
        distance: np.ndarray,
        vault: np.ndarray,
        depth: np.ndarray,
        waves: np.ndarray,
        folds: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Hounsfield units and labels of points inside the skull."""
        x, y, z = point
        width, length, height = self.radii
        thicknesses = [each.thickness(point, distance) * (1 + 0.1 * waves) for each in self.collections]
        pressed = sum(thicknesses, np.zeros_like(x))
        under_arachnoid = np.minimum(vault - pressed, depth)
        squeeze = 1 / (1 + pressed / 12)  # a collection narrows the CSF spaces under it
        # CSF lies in pools under the skull, and as a film between a collection and the cortex.
        pools = squeeze * self.subarachnoid_mm * (2 * waves - 1.4).clip(0, 1)
        under_cortex = under_arachnoid - np.maximum(pools, self.film_mm * (pressed / 2).clip(0, 1))
        midline = x + 0.25 * sum(each.side * each.thickness_mm for each in self.collections) * (vault / width)

        fold = np.abs(folds)
        grey = (under_cortex < 3) | ((fold < 0.35) & (under_cortex < 12))
        hu = np.where(grey, self.grey_hu, self.white_hu) + 0.8 * waves
        sulci = (fold < squeeze * self.sulcus_width) & (under_cortex < 5 + 2 * waves)
        fissure = (np.abs(midline) < 0.6 + self.subarachnoid_mm / 2) & (vault < 0.4 * width) & (z > -0.2 * height)
        ventricles = np.square(x / 9) + np.square((y - 0.4 * length) / 8) + np.square((z + 0.5 * height) / 9) < 1
        for side, size in zip((-1, 1), self.ventricle_sizes, strict=True):
            lateral = side * midline
            arch = z - 0.18 * height + 0.35 * height * np.square(y / length)
            body = np.square((lateral / width - 0.32 * size) / 0.42) + np.square(y / length / 0.8)
            body += np.square(arch / height / 0.52)
            ventricles |= (body * (1 + 0.12 * waves) < size**2) & (lateral > 0.7) & (under_cortex > self.mantle_mm)
        fluid = (under_cortex < 0) | sulci | fissure | ventricles
        hu[fluid] = self.csf_hu
        hu[fissure & (np.abs(midline) < 0.5)] = MUSCLE_HU  # the falx
        labels = np.where(fluid, CSF, BRAIN).astype(np.uint8)

        for collection, thickness in zip(self.collections, thicknesses, strict=True):
            within = vault < thickness
            hu[within] = (collection.hu + collection.settling_hu * y / length + 0.03 * collection.hu * waves)[within]
            labels[within] = SUBDURAL
        return hu, labels
