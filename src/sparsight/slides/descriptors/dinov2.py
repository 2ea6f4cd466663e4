"""DINOv2's features at each cell: the tokens around it, from two middle layers.

The last layers describe the objects of photographs. The middle ones describe texture, and tell tissues apart better.
"""

import functools
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sparsight.deep import device, needs_deep_extra
from sparsight.errors import InputError
from sparsight.filters import smooth
from sparsight.grouping import groups
from sparsight.slides.descriptors.base import Batches
from sparsight.slides.tissue import Tissue

MODEL = "facebook/dinov2-small"
PIXEL_UM = 0.7
WINDOW, TOKEN = 224, 14
LAYERS = (6, 8)
SURROUNDINGS = 3.0
"""The width, in tokens, over which they are averaged: what lies between the nuclei tells as much as they do."""

_MEAN, _SPREAD = np.array([0.485, 0.456, 0.406], np.float32), np.array([0.229, 0.224, 0.225], np.float32)
_USUAL_DENSITY = np.array([0.45, 0.7, 0.35], np.float32)

_loading = threading.Lock()


def weights_source() -> str:
    """The hub's model, or the name or folder in ``SPARSIGHT_DINOV2``."""
    return os.environ.get("SPARSIGHT_DINOV2") or MODEL


@functools.cache
def _network(source: str) -> Any:
    with needs_deep_extra("the dinov2 descriptor"):
        from huggingface_hub import try_to_load_from_cache
        from transformers import Dinov2Model
    try:
        # Once the weights are here, the hub hears nothing more.
        is_here = Path(source).is_dir() or isinstance(try_to_load_from_cache(source, "model.safetensors"), str)
        network = Dinov2Model.from_pretrained(source, use_safetensors=True, local_files_only=is_here)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{source} cannot be loaded: download it once, or set SPARSIGHT_DINOV2 to its folder"
        ) from error
    del network.encoder.layer[max(LAYERS) :]
    return network.eval().to(device())


def describe(tissue: Tissue, xy: np.ndarray) -> Batches:
    with _loading:
        network = _network(weights_source())
    import torch

    scale = PIXEL_UM / tissue.mpp
    shape = np.array(tissue.slide.shape_at(scale))
    window = shape // np.maximum(np.round(shape / WINDOW), 1).astype(int)
    tokens = np.maximum(np.round(window / TOKEN), 1).astype(int)
    places = (xy[:, ::-1] / scale / window).clip(0, shape // window - 1e-6)
    # Bringing each channel to a usual strength keeps another lab's stain from moving the features.
    power = _USUAL_DENSITY / tissue.densities.mean(axis=1).clip(0.05) if tissue.densities.size else 1
    for cells in groups(places.astype(int)):
        top, left = places[cells[0]].astype(int) * window
        rgb = Image.fromarray(tissue.slide.region(top, left, window[0], window[1], scale))
        light = (np.asarray(rgb.resize(tuple(tokens[::-1] * TOKEN), Image.Resampling.BICUBIC), np.float32) + 8) / 263
        pixels = torch.from_numpy((light**power - _MEAN) / _SPREAD).permute(2, 0, 1)[None]
        with torch.inference_mode():
            states = network(pixels.to(device()), output_hidden_states=True).hidden_states
            hidden = torch.hstack([network.layernorm(states[layer][0]) for layer in LAYERS]).cpu().numpy()
        row, column = (places[cells] % 1 * tokens).astype(int).T
        yield cells, smooth(hidden[1:].T.reshape(-1, *tokens), SURROUNDINGS)[:, row, column].T
