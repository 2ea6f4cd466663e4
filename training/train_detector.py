"""Train the nucleus network on drawings: ``python training/train_detector.py``, with the ``deep`` extra.

It takes about two minutes on two cores, and rewrites ``src/sparsight/slides/nucleus_network.npz``.
"""

from multiprocessing import Pool
from pathlib import Path

import numpy as np
import torch
from drawn_tissue import coloured, draw
from torch import nn
from torch.nn import functional

from sparsight.filters import smooth
from sparsight.slides.nucleus_network import DILATIONS, stain_range, standardised
from sparsight.slides.tissue import optical_density

DRAWINGS, COLOURINGS, STEPS, BATCH, CROP, WIDTH = 1200, 3, 3000, 16, 80, 24
WEIGHTS = Path(__file__).parents[1] / "src/sparsight/slides/nucleus_network.npz"


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Conv2d(WIDTH if depth else 12, WIDTH, 3, 1, step, step, bias=False), nn.BatchNorm2d(WIDTH))
            for depth, step in enumerate(DILATIONS)
        )
        self.output = nn.Conv2d(WIDTH, 8, 1)

    def forward(self, stains):
        found = functional.pixel_unshuffle(stains, 2).contiguous(memory_format=torch.channels_last)
        for depth, layer in enumerate(self.layers):
            found = layer(found).relu() + (found if depth else 0)
        return functional.pixel_shuffle(self.output(found), 2)

    def arrays(self):
        """The weights as `nucleus_maps` takes them, with each normalisation folded into its convolution."""
        arrays = {"output": self.output.weight.flatten(1).T, "output_bias": self.output.bias}
        for depth, layer in enumerate(self.eval().layers):
            fused = nn.utils.fuse_conv_bn_eval(*layer)
            arrays |= {f"kernel{depth}": fused.weight.permute(2, 3, 1, 0).flatten(0, 2), f"bias{depth}": fused.bias}
        return {name: np.ascontiguousarray(values.detach()) for name, values in arrays.items()}


def example(seed):
    """A drawing's targets, and the drawing in several colourings, each standardised a little amiss."""
    amounts, rng, stains = draw(seed), np.random.default_rng([seed, 1]), []
    for _ in range(COLOURINGS):
        density = optical_density(coloured(amounts, rng))
        low, rise = stain_range(smooth(density, 1)[:, ::3, ::3].reshape(3, -1))
        stains.append(standardised(density, low + rng.normal(0, 0.08) * rise, rise * np.exp(rng.normal(0, 0.15))))
    return amounts[3:], np.array(stains, np.float16)


def main():
    with Pool() as pool:
        examples = pool.map(example, range(DRAWINGS))
    torch.manual_seed(0)
    rng, network = np.random.default_rng(0), Network().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 8e-3, total_steps=STEPS, pct_start=0.15)
    for step in range(STEPS):
        crops = []
        for index in rng.integers(DRAWINGS, size=BATCH):
            targets, stains = examples[index]
            top, left = rng.integers(targets.shape[-1] - CROP + 1, size=2)
            crops.append(np.vstack([stains[step % COLOURINGS], targets])[:, top : top + CROP, left : left + CROP])
        batch = torch.from_numpy(np.array(crops, np.float32)).transpose(2, 2 + step % 2)
        losses = functional.binary_cross_entropy_with_logits(network(batch[:, :3]), batch[:, 3:], reduction="none")
        optimiser.zero_grad()
        (losses[:, 0].mean() + 0.2 * losses[:, 1].mean()).backward()
        optimiser.step()
        schedule.step()
    np.savez(WEIGHTS, **network.arrays())


if __name__ == "__main__":
    main()
