"""The network of Table V in torch. ReLU, dropout and RMSprop are our choices: the paper names none."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sparsight.deep import device
from sparsight.progress import Progress

BRANCHES = {25: (5, 3, 3), 50: (7, 5, 3), 75: (9, 7, 5)}
"""The kernel widths for each patch width."""

CHANNELS = (1, 24, 32, 48)
NODES = 256
BATCH = 64


class Branch(nn.Module):
    """Three convolutions, each with a 2 x 2 maximum pool, and a fully connected layer."""

    def __init__(self, width: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        self.width, side = width, width
        self.convolutions = nn.ModuleList(map(nn.Conv2d, CHANNELS[:-1], CHANNELS[1:], kernels))
        for kernel in kernels:
            side = (side - kernel + 1) // 2
        self.connected = nn.Conv2d(CHANNELS[-1], NODES, side)

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        for convolution in self.convolutions:
            patches = functional.max_pool2d(convolution(patches), 2).relu()
        return self.connected(patches).relu()

    def everywhere(self, image: torch.Tensor) -> torch.Tensor:
        """The output for the patch whose corner is at each pixel. Dilation shares the patches' work."""
        for depth, layer in enumerate([*self.convolutions, self.connected]):
            image = functional.conv2d(image, layer.weight, layer.bias, dilation=2**depth).relu()  # type: ignore[arg-type,unused-ignore]
            if layer is not self.connected:
                image = functional.max_pool2d(image, 2, stride=1, dilation=2**depth)
        return image


class ThreeBranches(nn.Module):
    """The branches' nodes feed one softmax."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Branch(width, kernels) for width, kernels in BRANCHES.items())
        self.output = nn.Conv2d(len(BRANCHES) * NODES, classes, 1)

    @classmethod
    def with_weights(cls, weights: dict[str, np.ndarray]) -> "ThreeBranches":
        network = cls(len(weights["output.bias"]))
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
        return network.eval().to(device())

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        """Log odds for (n, 75, 75) patches in HU."""
        patches, nodes = _standard(patches)[:, None], []
        for branch, width in zip(self.branches, BRANCHES, strict=True):
            middle = slice(_inset(width), _inset(width) + width)
            nodes.append(branch(patches[..., middle, middle]))
        return self.output(functional.dropout(torch.cat(nodes, dim=1), 0.3, self.training)).flatten(1)

    @torch.inference_mode()
    def classify_image(self, hu: np.ndarray) -> np.ndarray:
        """(classes, rows, columns) probabilities, as `forward` gives for the patch around each pixel."""
        image = _standard(torch.tensor(np.pad(hu, max(BRANCHES) // 2), device=device()))[None, None]
        nodes = [
            branch.everywhere(image[..., _inset(width) :, _inset(width) :])[..., : len(hu), : hu.shape[1]]  # type: ignore[operator,unused-ignore]
            for branch, width in zip(self.branches, BRANCHES, strict=True)
        ]
        return np.asarray(self.output(torch.cat(nodes, dim=1)).softmax(dim=1)[0].cpu())


def _inset(width: int) -> int:
    return (max(BRANCHES) - width + 1) // 2


def _standard(hu: torch.Tensor) -> torch.Tensor:
    return (hu - 25) / 20


def train(
    patches: np.ndarray, classes: np.ndarray, epochs: int, seed: int, progress: Progress
) -> dict[str, np.ndarray]:
    """The weights after `epochs` passes over (n, 75, 75) patches with their class indices."""
    torch.manual_seed(seed)
    rng, network = np.random.default_rng(seed), ThreeBranches(int(classes.max()) + 1).to(device())
    order = np.concatenate([rng.permutation(len(patches)) for _ in range(epochs)])
    optimiser = torch.optim.RMSprop(network.parameters(), alpha=0.9)
    for start in range(0, len(order), BATCH):
        progress(start / len(order), "Training the network")
        optimiser.param_groups[0]["lr"] = 1e-3 * min(1, (start + BATCH) / 1000) * (1 - start / len(order))
        inputs, targets = (
            torch.tensor(each[order[start : start + BATCH]], device=device()) for each in (patches, classes)
        )
        optimiser.zero_grad()
        functional.cross_entropy(network(inputs), targets).backward()
        optimiser.step()
    return {name: values.cpu().numpy() for name, values in network.state_dict().items()}
