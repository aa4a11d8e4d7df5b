"""Training batches, each a pure function of the seed and the step."""

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from goodnoise.experiments.config.network import Recipe
from goodnoise.experiments.config.noise import Noise
from goodnoise.experiments.data.preprocessing import Preprocessor
from goodnoise.experiments.data.splits import Split, with_noise
from goodnoise.experiments.generators import forked_generators, seed_generators
from goodnoise.experiments.streams import stream

_CPU = torch.device("cpu")


class Batches:
    """Each epoch has a fresh order, and a batch runs on across the end of an epoch, as in Caffe.

    Args:
        noise: drawn for each batch if it is fresh. Any other noise is in `train` already.
        transforms: of uint8 images, before they are preprocessed. They may draw from the global generators.
    """

    def __init__(
        self,
        train: Split,
        preprocessor: Preprocessor,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        noise: Noise | None = None,
        transforms: Sequence[Callable[[Tensor], Tensor]] = (),
    ) -> None:
        self.train, self.device = train.to(device), device
        self.preprocessor, self.recipe, self.seed = preprocessor, recipe, seed
        self.fresh_noise, self.transforms = noise if noise and noise.fresh else None, transforms

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        count, size = len(self.train), self.recipe.batch_size
        first_epoch, start = divmod(step * size, count)
        last_epoch = ((step + 1) * size - 1) // count
        order = _order(self.seed, count, range(first_epoch, last_epoch + 1), self.device)
        chosen = order[start : start + size]
        pixels = self.train.images_at(chosen)
        if self.fresh_noise or self.transforms:
            pixels = _to_device(self._changed(pixels.cpu(), step), self.device)
        images = self.preprocessor(pixels)
        if self.recipe.pad or self.recipe.flip:
            generator = torch.Generator().manual_seed(stream(self.seed, "augmentation", step))
            images = pad_crop_flip(images, self.recipe.pad, self.recipe.flip, generator)
        return images, self.train.labels.index_select(0, chosen)

    def _changed(self, pixels: Tensor, step: int) -> Tensor:
        """On the CPU, for which noises and transforms are written. `pixels` is this batch's own copy."""
        if noise := self.fresh_noise:
            generator = torch.Generator().manual_seed(stream(self.seed, "fresh noise", step))
            hit = torch.rand(len(pixels), generator=generator) < noise.ratio
            if hit.any():
                pixels[hit] = with_noise(pixels[hit], noise, generator)
        for number, transform in enumerate(self.transforms):
            with forked_generators(_CPU):
                seed_generators(_CPU, stream(self.seed, "transform", number, step))
                pixels = transform(pixels)
        return pixels


@functools.lru_cache(maxsize=2)
def _order(seed: int, count: int, epochs: range, device: torch.device) -> Tensor:
    generators = (torch.Generator().manual_seed(stream(seed, "order", epoch)) for epoch in epochs)
    return _to_device(
        torch.cat([torch.randperm(count, generator=generator) for generator in generators]), device
    )


def _to_device(draws: Tensor, device: torch.device) -> Tensor:
    """Draws are made on the CPU, so that every device gets the same. A plain copy would wait for the GPU."""
    return draws.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else draws.to(device)


def pad_crop_flip(images: Tensor, pad: int, flip: bool, generator: torch.Generator) -> Tensor:
    """Pad each side with zeros, crop each image at random, and mirror it with probability one half."""
    count, _, height, width = images.shape
    top, left = _to_device(torch.randint(2 * pad + 1, (2, count), generator=generator), images.device)
    padded = torch.nn.functional.pad(images.permute(0, 2, 3, 1), (0, 0, pad, pad, pad, pad))
    windows = padded.unfold(1, height, 1).unfold(2, width, 1).permute(0, 1, 2, 4, 5, 3)
    crops = windows[torch.arange(count, device=images.device), top, left].contiguous()
    if flip:
        mirrored = _to_device((torch.rand(count, generator=generator) < 0.5).nonzero()[:, 0], images.device)
        crops[mirrored] = crops[mirrored].flip(2)
    return crops.permute(0, 3, 1, 2)
