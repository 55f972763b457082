"""How far one texture is from another, with no pretrained network.

A texture is summed up by the distributions of its colours and of its small patches at four scales. Each distribution
is kept as the quantiles of some fixed random projections, so comparing two is a sliced Wasserstein distance.
"""

from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

SCALES, PATCH = 4, 5
COLOUR_VIEWS, PATCH_VIEWS, QUANTILES = 16, 32, 64
PARTS = (COLOUR_VIEWS, *[PATCH_VIEWS] * SCALES)


def signature(rgb: Tensor) -> Tensor:
    """[3, H, W] -> [views, QUANTILES]. The canvas is taken for a torus."""
    colours, patches, blur = _kernels(rgb.device)
    image = rgb.clamp(0, 1)[None]
    responses = [F.conv2d(image, colours)]
    for _ in range(SCALES):
        smooth = F.conv2d(_wrapped(image), blur, groups=3)
        responses.append(F.conv2d(_wrapped(image - smooth), patches))
        image = smooth[..., ::2, ::2]
    return torch.cat([_quantiles(each[0].flatten(1)) for each in responses])


def spreads(reference: Tensor) -> Tensor:
    """For the colours and for each scale, how much the texture varies."""
    return _by_part((reference - reference.mean(1, keepdim=True)).abs())


def distance(one: Tensor, reference: Tensor) -> Tensor:
    """In units of the reference's own spread, so that a blank canvas is near 1."""
    return (_by_part((one - reference).abs()) / spreads(reference)).mean()


def _by_part(values: Tensor) -> Tensor:
    return torch.stack([part.mean() for part in values.split(PARTS)])


def _quantiles(responses: Tensor) -> Tensor:
    # On a CPU, numpy sorts ten times as fast.
    ordered = responses.sort().values if responses.is_cuda else torch.from_numpy(np.sort(responses.numpy()))
    return ordered[:, (2 * np.arange(QUANTILES) + 1) * responses.shape[1] // (2 * QUANTILES)]


def _wrapped(image: Tensor) -> Tensor:
    rows, columns = (np.arange(-(PATCH // 2), size + PATCH // 2) % size for size in image.shape[2:])
    return image[:, :, rows][:, :, :, columns]


@lru_cache(2)
def _kernels(device: torch.device) -> list[Tensor]:
    # numpy promises that this generator's numbers never change, and stored scores depend on them.
    draws, binomial = np.random.RandomState(0), np.array([1, 4, 6, 4, 1]) / 16
    views = [draws.normal(size=shape) for shape in ((COLOUR_VIEWS, 3, 1, 1), (PATCH_VIEWS, 3, PATCH, PATCH))]
    units = [each / np.sqrt((each**2).sum((1, 2, 3), keepdims=True)) for each in views]
    blur = np.tile(np.outer(binomial, binomial), (3, 1, 1, 1))
    return [torch.tensor(each, dtype=torch.float32, device=device) for each in (*units, blur)]
