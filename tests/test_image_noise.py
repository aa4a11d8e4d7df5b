import pytest
import torch

from goodnoise.experiments.data.splits import Split, polluted
from goodnoise.regularizers import image_noise
from tests.conftest import composed

GREY = torch.full((200, 3, 28, 28), 100, dtype=torch.uint8)


def test_salt_and_pepper_hits_whole_pixels_with_equal_odds():
    noisy = image_noise.salt_pepper(GREY, 0.9)
    assert torch.equal(noisy, noisy[:, :1].expand_as(noisy))
    shares = [(noisy == value).double().mean() for value in (0, 100, 255)]
    assert shares == pytest.approx([0.45, 0.1, 0.45], abs=0.005)


@pytest.mark.parametrize("level", [0.05, 0.25])
def test_occlusion_blocks_overlap_and_are_clipped_at_the_border(level):
    black = (image_noise.occlusion(GREY, level) == 0).double()
    assert black[..., 1:-1, 1:-1].mean() == pytest.approx(1 - (1 - level) ** 9, abs=0.01)
    assert black[..., 0, 1:-1].mean() == pytest.approx(1 - (1 - level) ** 6, abs=0.03)


def test_added_noise_is_on_the_scale_0_to_1_and_clipped():
    gaussian = image_noise.gaussian(GREY, 0.1, 0.05).double()
    assert (gaussian.mean(), gaussian.std()) == pytest.approx((125.5, 12.75), abs=0.1)
    uniform = image_noise.uniform(GREY, 0, 1)
    assert uniform.min() == 100
    assert (uniform == 255).double().mean() == pytest.approx(100.5 / 255, abs=0.005)


def test_floats_are_refused():
    with pytest.raises(ValueError, match="uint8"):
        image_noise.salt_pepper(GREY / 255, 0.1)


def test_a_ratio_hits_that_many_images_and_larger_ratios_hit_the_same_ones():
    clean = Split(GREY, torch.zeros(200))
    few, many = (
        (polluted(clean, composed(noise="gaussian", noise__ratio=ratio).noise, 0, "train").images != 100)
        .flatten(1)
        .any(1)
        for ratio in (0.1, 0.35)
    )
    assert (few.sum(), many.sum(), (few & many).sum()) == (20, 70, 20)
    assert (GREY == 100).all()
