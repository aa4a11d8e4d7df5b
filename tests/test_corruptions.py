"""The corruptions, against their definitions written image by image with SciPy, Pillow and Matplotlib."""

import io
import math

import numpy as np
import pytest
import torch
from matplotlib.colors import hsv_to_rgb, rgb_to_hsv
from PIL import Image
from scipy import ndimage

from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.evaluation.conditions import corruption_conditions
from goodnoise.regularizers import corruptions
from goodnoise.regularizers.corruptions import CORRUPTIONS, SEVERITIES
from goodnoise.regularizers.plasma import plasma_fractals
from tests.conftest import CPU


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def random_images(*shape):
    return torch.randint(256, shape, dtype=torch.uint8, generator=seeded(9))


def grey(level, *shape):
    return torch.full(shape, level, dtype=torch.uint8)


@pytest.mark.parametrize("corrupt", CORRUPTIONS, ids=lambda function: function.__name__)
def test_any_shape_gives_new_images_that_depend_on_the_seed_alone(corrupt):
    for shape in [(2, 3, 32, 32), (2, 1, 28, 28), (1, 3, 7, 45), (2, 1, 1, 1), (1, 3, 2, 3), (0, 3, 8, 8)]:
        images, state = random_images(*shape), torch.get_rng_state()
        for severity in SEVERITIES:
            corrupted = corrupt(images, severity, seeded())
            assert (corrupted.shape, corrupted.dtype) == (shape, torch.uint8)
            channels_last = images.contiguous(memory_format=torch.channels_last)
            assert torch.equal(corrupted, corrupt(channels_last, severity, seeded()))
            assert shape[2] < 28 or not torch.equal(corrupted, images)
        assert torch.equal(images, random_images(*shape))
        assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    "name", ["gaussian_noise", "shot_noise", "impulse_noise", "glass_blur", "fog", "elastic_transform"]
)
def test_each_image_has_draws_of_its_own(name):
    copies = random_images(1, 3, 32, 32).expand(130, -1, -1, -1)  # more than are corrupted at once
    assert len(getattr(corruptions, name)(copies, 5, seeded()).unique(dim=0)) == 130


@pytest.mark.parametrize("severity", [0, 6, 2.5, True, "3", None])
def test_a_wrong_severity_is_refused(severity):
    with pytest.raises(ValueError, match="severity must be 1, 2, 3, 4 or 5"):
        corruptions.fog(grey(9, 1, 1, 4, 4), severity)


def defocused(image, strength):
    radius, sigma = strength
    disc = (np.hypot(*np.mgrid[-3:4, -3:4]) <= radius).astype(float)
    taps = np.exp(-np.array([1, 0, 1]) / (2 * sigma**2))
    kernel = ndimage.convolve(disc, np.outer(taps, taps))
    return ndimage.convolve(image.astype(float), kernel[..., None] / kernel.sum(), mode="mirror")


def zoomed(image, percent):
    def middle(array, height, width):
        top, left = (array.shape[0] - height) // 2, (array.shape[1] - width) // 2
        return array[top : top + height, left : left + width]

    sides, layers = image.shape[:2], [image]
    for factor in np.arange(100, 101 + percent) / 100:
        crop = middle(image, *(math.ceil(side / factor - 1e-9) for side in sides)).astype(float)
        layers.append(middle(ndimage.zoom(crop, (factor, factor, 1), order=1, mode="nearest"), *sides))
    return np.mean(layers, 0)


def brightened(image, added):
    return 255 * hsv_to_rgb((rgb_to_hsv(image / 255) + np.array([0, 0, added])).clip(0, 1))


def faded(image, factor):
    return (image - image.mean((0, 1))) * factor + image.mean((0, 1))


def pixelated(image, factor):
    whole = Image.fromarray(image)
    small = whole.resize([int(side * factor) for side in whole.size], Image.Resampling.BOX)
    return np.array(small.resize(whole.size, Image.Resampling.BOX))


def compressed(image, quality):
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.array(Image.open(file))


@pytest.mark.parametrize(
    ("name", "definition", "strengths", "tolerance"),
    [
        ("defocus_blur", defocused, [(0.3, 0.4), (0.4, 0.5), (0.5, 0.6), (1, 0.2), (1.5, 0.1)], 0.51),
        ("zoom_blur", zoomed, [5, 10, 15, 20, 25], 0.51),
        ("brightness", brightened, [0.05, 0.1, 0.15, 0.2, 0.3], 0.51),
        ("contrast", faded, [0.75, 0.5, 0.4, 0.3, 0.15], 0.51),
        ("pixelate", pixelated, [0.95, 0.9, 0.85, 0.75, 0.65], 1),  # Pillow rounds after each axis
        ("jpeg_compression", compressed, [80, 65, 58, 50, 40], 0),
    ],
)
def test_those_that_draw_nothing(name, definition, strengths, tolerance):
    images = random_images(2, 3, 32, 21)
    images[0, :, :3] = 0
    for severity, strength in zip(SEVERITIES, strengths, strict=True):
        ours = getattr(corruptions, name)(images, severity).permute(0, 2, 3, 1).double().numpy()
        expected = [definition(image, strength) for image in images.permute(0, 2, 3, 1).numpy()]
        assert np.abs(ours - expected).max() <= tolerance


@pytest.mark.parametrize(
    ("severity", "sd", "photons", "share"),
    [
        (1, 0.04, 500, 0.01),
        (2, 0.06, 250, 0.02),
        (3, 0.08, 100, 0.03),
        (4, 0.09, 75, 0.05),
        (5, 0.1, 50, 0.07),
    ],
)
def test_the_strengths_of_the_noises(severity, sd, photons, share):
    images = grey(102, 60, 3, 32, 32)
    for corrupt, expected in [
        (corruptions.gaussian_noise, sd),
        (corruptions.shot_noise, (0.4 / photons) ** 0.5),
    ]:
        noisy = corrupt(images, severity, seeded()) / 255
        assert (noisy.mean(), noisy.std()) == pytest.approx((0.4, expected), rel=0.02)
    assert not corruptions.shot_noise(images * 0, severity, seeded()).any()
    noisy = corruptions.impulse_noise(images, severity, seeded())
    assert [(noisy == end).float().mean() for end in (0, 255)] == pytest.approx([share / 2] * 2, rel=0.1)


def test_glass_blur_makes_the_swaps_of_a_plain_sweep():
    images = random_images(3, 3, 9, 12)
    choices = torch.empty(9 * 12, 3, dtype=torch.long).random_(4, generator=seeded()).view(9, 12, 3).numpy()
    expected = images.permute(0, 2, 3, 1).numpy().copy()
    for number, image in enumerate(expected):
        for row in range(8, 1, -1):
            for column in range(11, 1, -1):
                up, left = divmod(choices[row, column, number], 2)
                rows, columns = [row, row - up], [column, column - left]
                image[rows, columns] = image[rows[::-1], columns[::-1]]
    assert np.array_equal(corruptions.glass_blur(images, 1, seeded()).permute(0, 2, 3, 1), expected)


def test_motion_blur_smears_a_dot_to_one_side_within_45_degrees():
    dots = grey(0, 40, 1, 25, 25)
    dots[:, :, 12, 12] = 255
    for severity, sigma in zip(SEVERITIES, [1, 1.5, 2, 2, 2.5], strict=True):
        smeared = corruptions.motion_blur(dots, severity, seeded())[:, 0].float()
        kept = 255 / np.exp(-((np.arange(20) / sigma) ** 2) / 2).sum()
        assert (smeared[:, 12, 12] - kept).abs().max() <= 0.51
        assert (smeared.sum((1, 2)) - 255).abs().max() <= 3
        _, rows, columns = smeared.nonzero().T - 12
        assert (rows.abs() <= -columns).all()
        assert rows.min() < 0 < rows.max()


def test_fog_adds_a_cloud_that_is_rougher_as_it_decays_less():
    for severity, amount in zip(SEVERITIES, [0.2, 0.5, 0.75, 1, 1.5], strict=True):
        foggy = corruptions.fog(grey(204, 4, 3, 32, 32), severity, seeded()).float()
        assert (foggy.amax((1, 2, 3)) == 204).all()
        assert (foggy.amin((1, 2, 3)) - 204 * 0.8 / (0.8 + amount)).abs().max() <= 0.51
    smooth, rough = (plasma_fractals(20, 32, decay, seeded(), CPU) for decay in (3, 1.75))
    for axis in (1, 2):
        steps = [(maps - maps.roll(1, axis)).abs().mean() for maps in (smooth, rough)]
        assert steps[0] < 0.06
        assert smooth.diff(2, axis).abs().mean() < rough.diff(2, axis).abs().mean()


def test_elastic_moves_the_centre_no_further_than_its_strength():
    ramps = (torch.stack([*torch.meshgrid(torch.arange(33), torch.arange(33), indexing="ij")]) * 7).byte()
    moved = corruptions.elastic_transform(ramps.expand(200, -1, -1, -1), 1, seeded()).float()
    shifts = moved[:, :, 16, 16] / 7 - 16
    assert shifts.mean().abs() < 0.2
    assert 0.06 * 33 < shifts.abs().max() < 0.12 * 33
    # At severity 1 the map is affine, and at severity 5 it is not.
    assert moved[:, :, 16, 12:21].diff(2).abs().max() <= 2
    bent = corruptions.elastic_transform(ramps.expand(200, -1, -1, -1), 5, seeded()).float()
    assert bent[:, :, 16, 12:21].diff(2).abs().max() > 4


def test_the_suite_is_the_noises_and_test_noises_of_its_names():
    with composing() as composer:
        conditions = corruption_conditions(composer)
        assert len({condition[:2] for condition in conditions}) == 65
        for name, severity, noise in conditions[3::5]:
            settings = {"noise": name, "test_noise": name}
            settings |= {f"{group}.severity": severity for group in settings}
            experiment = composer.experiment(settings).experiment
            assert experiment.noise.identity() == experiment.test_noise.identity() == noise.identity()
