"""From pixels to a network's input, with statistics of the training images alone."""

import torch
from torch import Tensor, nn

from goodnoise.experiments.config.network import Preprocessing
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import UserError

_LARGEST_WHITENED = 48 * 48 * 3
_CONTRAST_NORM = 55.0
_RIDGE = 0.1
_CHUNK = 500  # images


class Preprocessor(nn.Module):
    """Takes N x C x H x W on the scale 0 to 255, and gives float32, channels-last.

    `mean` and `whitening` are in the order of channels-last memory: H x W x C.
    """

    mean: Tensor
    divide: Tensor
    whitening: Tensor | None

    def __init__(self, mean: Tensor, divide: Tensor, whitening: Tensor | None = None) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.register_buffer("divide", divide)
        self.register_buffer("whitening", whitening)

    def forward(self, images: Tensor) -> Tensor:
        rows = _rows(images)
        if self.whitening is None:
            rows = rows.sub_(self.mean)
        else:
            rows = _contrast_normalised(rows).sub_(self.mean) @ self.whitening
        count, channels, height, width = images.shape
        return rows.div_(self.divide).view(count, height, width, channels).permute(0, 3, 1, 2)


def fit_preprocessor(settings: Preprocessing, train: Split) -> Preprocessor:
    divide = _for_each_value(settings.divide, train)
    if not settings.whiten:
        if settings.subtract != "mean":
            return Preprocessor(_for_each_value(settings.subtract, train), divide)
        total = torch.zeros(train.image_shape.numel(), dtype=torch.float64)
        for chunk in train.chunks(_CHUNK):
            total += _rows(chunk).sum(0)
        return Preprocessor((total / len(train)).float(), divide)

    # Contrast normalisation, then ZCA, as in the pipeline of Maxout Networks (Goodfellow et al., 2013).
    length = train.image_shape.numel()
    check_whitening(length)
    total = (
        torch.stack([_contrast_normalised(_rows(chunk)).sum(0) for chunk in train.chunks(_CHUNK)])
        .double()
        .sum(0)
    )
    mean, covariance = (total / len(train)).float(), torch.zeros(length, length)
    for chunk in train.chunks(_CHUNK):
        centred = _contrast_normalised(_rows(chunk)).sub_(mean)
        covariance.addmm_(centred.T, centred, alpha=1 / len(train))
    values, vectors = torch.linalg.eigh(covariance)
    return Preprocessor(mean, divide, (vectors * (values + _RIDGE).rsqrt()) @ vectors.T)


def check_whitening(length: int) -> None:
    if length > _LARGEST_WHITENED:
        raise UserError(
            f"whitening images of {length:,} values needs a matrix of {4 * length**2 / 1e9:.1f} GB; the "
            "limit is 48x48 in colour. Choose another recipe, such as recipe=resnet_stl10."
        )


def _for_each_value(setting: float | list[float], train: Split) -> Tensor:
    """A number as it is, and a number for each channel repeated for every pixel."""
    values = torch.tensor(setting, dtype=torch.float32)
    return values.repeat(train.image_shape[1:].numel()) if values.dim() else values


def _rows(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1).flatten(1).to(torch.float32, copy=True)


def _contrast_normalised(rows: Tensor) -> Tensor:
    rows = rows.sub_(rows.mean(1, keepdim=True))
    scale = rows.norm(dim=1, keepdim=True) / _CONTRAST_NORM
    return rows.div_(scale.masked_fill_(scale < 1e-8, 1))
