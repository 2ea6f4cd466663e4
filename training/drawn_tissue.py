"""Random drawings of H&E tissue, from which the nucleus detector learns. No real image goes into them.

A drawing is the amount of haematoxylin, eosin and blood at each pixel. It is given its colours anew
each time that it is used.
"""

import numpy as np
from scipy import fft
from scipy import ndimage as ndi
from scipy.spatial import KDTree

SIZE = 320
"""Drawn at twice the detector's resolution, where a usual nucleus is 20 pixels wide."""

_FY, _FX = fft.fftfreq(SIZE)[:, None].astype(np.float32), fft.rfftfreq(SIZE).astype(np.float32)
_GRID = np.indices((SIZE, SIZE), np.float32)


def noise(rng, sigma, stretch=1.0, angle=0.0):
    """Smooth noise of unit variance, drawn out along `angle`."""
    along, across = _FY * np.sin(angle) + _FX * np.cos(angle), _FY * np.cos(angle) - _FX * np.sin(angle)
    passed = np.exp(-2 * np.pi**2 * sigma**2 * ((stretch * along) ** 2 + across**2)).astype(np.float32)
    field = fft.irfft2(fft.rfft2(rng.standard_normal((SIZE, SIZE), np.float32)) * passed)
    return (field - field.mean()) / field.std()


def step(values, width):
    return (0.5 + values / width).clip(0, 1)


def background(rng):
    """Cytoplasm with its membranes, wavy collagen, and empty spaces."""
    uniform = rng.uniform
    angle, bend = uniform(0, np.pi), np.array([noise(rng, 25), noise(rng, 25)]) * uniform(2, 12)
    fibres = ndi.map_coordinates(noise(rng, uniform(0.8, 3), uniform(4, 12), angle), _GRID + bend, order=1, mode="wrap")
    stroma = step(noise(rng, 35) + uniform(-2, 1.3), 0.3)
    space = step(noise(rng, uniform(8, 35)) + 0.25 * noise(rng, 3) - uniform(0.6, 3), 0.15)
    foam = step(noise(rng, uniform(1.2, 5)) - uniform(-0.3, 3), 0.8)
    clefts = step(fibres - uniform(0.4, 2.5), 0.8)
    membranes = np.exp(-np.square(noise(rng, uniform(6, 12)) / 0.12)) * uniform(-0.4, 0.7)
    cytoplasm = (1 - uniform(0.4, 0.95) * foam) * (1 + membranes + uniform(0.03, 0.2) * noise(rng, 1))
    cytoplasm *= np.exp(uniform(0.03, 0.25) * noise(rng, uniform(3, 14)))
    collagen = (1 + uniform(0.05, 0.3) * fibres) * (1 - 0.9 * clefts)
    haematoxylin = (1 - stroma) * cytoplasm * uniform(0.04, 0.5) + stroma * collagen * uniform(0.02, 0.2)
    eosin = (1 - stroma) * cytoplasm * uniform(0.3, 1) + stroma * collagen * uniform(0.5, 1.4)
    return haematoxylin * (1 - space), eosin * (1 - space), stroma, space, angle


def population(rng, kind):
    """How one type of nucleus looks on this drawing."""
    uniform = rng.uniform
    radius, aspect, dark = {
        "epithelial": (uniform(7, 16), uniform(1.1, 1.7), uniform(0.35, 1.3)),
        "lymphocyte": (uniform(4, 8), uniform(1, 1.4), uniform(1, 2)),
        "spindle": (uniform(4.2, 8.5), uniform(1.7, 4), uniform(0.5, 1.4)),
    }[kind]
    is_open = kind == "epithelial" and rng.random() < 0.6
    return {
        "radius": radius,
        "aspect": aspect,
        "dark": dark,
        "clearing": uniform(0.2, 0.8) if is_open else uniform(0, 0.25),
        "grain": uniform(0.15, 0.5) if is_open else uniform(0.05, 0.25),
        "nucleoli": uniform(0, 2.5) * (kind == "epithelial"),
        "halo": uniform(0.3, 1) * (rng.random() < 0.25),
        "packing": uniform(0.68, 1.05),
    }


def scatter(rng, stroma, space, fibre_angle):
    """Nuclei as (y, x, radius, aspect, angle, look), crowded in places and seldom on top of each other."""
    found, turning = [], noise(rng, 30)
    for kind, most in (("epithelial", 1500), ("spindle", 250), ("lymphocyte", 1500)):
        look, crowding = population(rng, kind), step(noise(rng, 30) + rng.uniform(-1, 2), 1)
        likely = {"epithelial": 1 - stroma, "spindle": stroma + 0.05, "lymphocyte": 0.7}[kind] * crowding * (1 - space)
        count = most * (
            rng.uniform(0.03, 1) ** 2 if kind != "lymphocyte" or rng.random() < 0.2 else rng.uniform(0, 0.04)
        )
        for y, x in rng.uniform(0, SIZE - 1, (int(count), 2)):
            if rng.random() < likely[int(y), int(x)]:
                angle = fibre_angle if kind == "spindle" else turning[int(y), int(x)]
                radius = look["radius"] * np.exp(rng.normal(0, 0.17))
                aspect = max(1, look["aspect"] * np.exp(rng.normal(0, 0.18)))
                found.append((y, x, radius, aspect, angle + rng.normal(0, 0.25 if kind == "spindle" else 0.6), look))
    if not found:
        return []
    table, kept = np.array([(*each[:5], each[5]["packing"]) for each in found]), np.ones(len(found), bool)
    pairs = KDTree(table[:, :2]).query_pairs(56, output_type="ndarray")
    offset = (table[pairs[:, 1], :2] - table[pairs[:, 0], :2]) @ [1j, 1]
    turned = np.angle(offset)[:, None] - table[pairs, 4]
    root = np.sqrt(table[pairs, 3])
    reach = table[pairs, 2] / np.hypot(np.cos(turned) / root, np.sin(turned) * root) * table[pairs, 5]
    for first, second in sorted(pairs[np.abs(offset) < reach.sum(axis=1)].tolist()):
        kept[second] &= not kept[first]
    return [each for each, keep in zip(found, kept, strict=True) if keep]


def ellipse(y, x, radius, aspect, angle):
    """A box around an ellipse, and each of its pixels' distance from the centre, 1 being the edge."""
    reach = int(1.6 * radius * aspect**0.5) + 3
    box = tuple(slice(max(int(centre) - reach, 0), int(centre) + reach) for centre in (y, x))
    offset = (_GRID[1][box] - x + 1j * (_GRID[0][box] - y)) * np.exp(-1j * angle) / radius
    return box, np.hypot(offset.real / aspect**0.5, offset.imag * aspect**0.5)


def draw(seed):
    """(5, SIZE / 2, SIZE / 2): haematoxylin, eosin, blood, a peak of height 1 on each nucleus, and their insides."""
    rng = np.random.default_rng(seed)
    haematoxylin, eosin, stroma, space, angle = background(rng)
    blood, peaks, insides = np.zeros((3, SIZE, SIZE), np.float32)
    chromatin, wobble = noise(rng, rng.uniform(0.8, 1.8)), noise(rng, 5) * rng.uniform(0.04, 0.17)
    for y, x in rng.uniform(0, SIZE, 2) + rng.normal(0, 40, (rng.choice([0, 0, 5, 40]), 2)):
        box, distance = ellipse(*np.clip([y, x], 0, SIZE - 1), rng.uniform(5, 9), rng.uniform(1, 2), rng.uniform(0, 3))
        blood[box] = np.maximum(blood[box], step(1 - distance + wobble[box], 0.2) * rng.uniform(0.7, 1.3))
    # Debris, and nuclei out of the plane of focus, are not to be counted.
    for y, x in rng.uniform(0, SIZE, (rng.integers(40), 2)):
        is_speck = rng.random() < 0.6
        box, distance = ellipse(y, x, rng.uniform(1, 3) if is_speck else rng.uniform(5, 12), rng.uniform(1, 3), x)
        haematoxylin[box] += step(1 - distance + 3 * wobble[box], 0.9) * rng.uniform(0, 0.9 if is_speck else 0.18)
    nuclei = scatter(rng, stroma, space, angle)
    for *shape, look in nuclei:
        box, distance = ellipse(*shape)
        halo = 1 - look["halo"] * rng.random() * step(1.45 - distance + 3 * wobble[box], 0.2)
        haematoxylin[box] *= halo
        eosin[box] *= halo
    for *shape, look in nuclei:
        box, distance = ellipse(*shape)
        depth = (1 - distance + wobble[box]) * shape[2]
        inside, dark = step(depth, rng.uniform(1, 2.5)), look["dark"] * np.exp(rng.normal(0, 0.22))
        clearing = step(depth - 2.2, 2) * min(look["clearing"] * rng.uniform(0.5, 1.3), 0.95)
        stain = dark * (1 - clearing + look["grain"] * chromatin[box]).clip(0.02)
        for spot in shape[:2] + rng.normal(0, 0.3 * shape[2], (rng.poisson(look["nucleoli"]), 2)):
            from_spot = np.hypot(_GRID[0][box] - spot[0], _GRID[1][box] - spot[1])
            stain += dark * rng.uniform(0.3, 1) * step(rng.uniform(1.2, 3.2) - from_spot, 1.5)
        haematoxylin[box] += inside * (stain + 0.12 - 0.6 * haematoxylin[box])
        eosin[box] *= 1 - inside * (0.3 + 0.6 * clearing)
        blood[box] *= 1 - inside
        peaks[box] = np.maximum(peaks[box], np.exp(-0.5 * np.square(distance / 0.42)))
        insides[box] = np.maximum(insides[box] * step(-1 - depth, 1), step(depth - 0.5, 1))
    amounts = ndi.gaussian_filter(np.array([haematoxylin, eosin, blood]), (0, *[rng.uniform(0.4, 1.4)] * 2))
    return (
        np.array([*amounts, peaks, insides]).reshape(5, SIZE // 2, 2, SIZE // 2, 2).mean(axis=(2, 4)).astype(np.float16)
    )


def coloured(amounts, rng):
    """(rows, columns, 3) uint8 RGB of a drawing, as one lab and scanner might give it."""
    stains = np.array([[0.65, 0.70, 0.29], [0.12, 0.95, 0.3], [0.1, 0.9, 0.75]]) + rng.normal(
        0, [0.06, 0.08, 0.11], (3, 3)
    )
    strengths = np.exp(rng.normal([0.35, -0.4, 0.1], [0.35, 0.45, 0.3]))
    density = np.tensordot(amounts[:3].astype(np.float32), stains.clip(0.01) * strengths[:, None], (0, 0))
    # Scanners and JPEG keep less detail in colour than in brightness, and some sharpen the brightness.
    grey = density.mean(axis=-1, keepdims=True)
    hue = ndi.gaussian_filter(density - grey, (*[rng.uniform(0, 1)] * 2, 0))
    density = hue + grey + rng.uniform(-0.5, 0.8) * (grey - ndi.gaussian_filter(grey, (1, 1, 0)))
    light = rng.uniform(225, 265) * np.exp(-density.clip(0)) + rng.uniform(0, 20)
    return (light + rng.uniform(0.5, 3) * rng.standard_normal(light.shape, np.float32)).clip(0, 255).astype(np.uint8)
