"""The rival regularizers against timm's, torchvision's and kornia's, and in runs."""

import random
from pathlib import Path

import kornia.augmentation
import numpy as np
import pytest
import timm.data
import torch
import torchvision
from hydra.core.override_parser.overrides_parser import OverridesParser
from scipy import stats
from torch import nn
from torchvision.transforms import v2

from goodnoise.experiments import load_run
from goodnoise.experiments.config.yaml_files import PACKAGED
from goodnoise.models import ResNet
from goodnoise.regularizers.cutmix import CutMix, cutmix
from goodnoise.regularizers.cutout import Cutout, cutout
from goodnoise.regularizers.gaussian import GaussianNoise
from goodnoise.regularizers.label_smoothing import LabelSmoothing
from goodnoise.regularizers.mixup import MixUp, draw_lambdas, mixup
from goodnoise.regularizers.random_erasing import RandomErasing
from goodnoise.regularizers.stochastic_depth import StochasticDepth
from tests.conftest import TINY, composed, run_folders, same_runs
from tests.test_training import interrupt_at

NAMES = sorted({file.stem for file in PACKAGED.glob("regularizer/*.yaml")} - {"none"})
LAYOUTS = [torch.contiguous_format, torch.channels_last]
RESNET = ("dataset=cifar10", "model.depth=8", "model.widths=[4,4,8]", "precision=fp32")


def batch(count=6, layout=torch.contiguous_format):
    return torch.rand(count, 3, 9, 14).contiguous(memory_format=layout), torch.eye(count)


def same_distribution(ours, theirs):
    return stats.ks_2samp(np.asarray(ours), np.asarray(theirs), method="asymp").pvalue > 0.001


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cutout_erases_as_torchvision_does(layout):
    (images, _), boxes = batch(layout=layout), Cutout().draw(6, 9, 14)
    before, erased = images.clone(), cutout(images, boxes)
    for image, ours, top, left, bottom, right in zip(before, erased, *boxes, strict=True):
        assert torch.equal(ours, v2.functional.erase(image, top, left, bottom - top, right - left, 0))
    assert torch.equal(images, before)
    assert erased.stride() == images.stride()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("make", [Cutout, RandomErasing, lambda: CutMix(probability=1), MixUp, GaussianNoise])
def test_the_quick_forms_give_what_the_differentiable_ones_do(make, layout):
    (images, targets), regularizer = batch(layout=layout), make()
    torch.manual_seed(1)
    expected = regularizer(images.clone().requires_grad_(), targets)
    regularizer.owns_batch = True
    torch.manual_seed(1)
    torch.testing.assert_close(regularizer(images.clone(), targets), expected)
    assert not torch.equal(expected[0], images)


def test_cutouts_square_is_centred_anywhere():
    boxes = Cutout(0.5).draw(4000, 32, 32)
    np.random.seed(0)
    theirs = timm.data.mixup.rand_bbox((32, 32), lam=0.75, count=4000)
    assert all(map(same_distribution, (boxes.top, boxes.bottom, boxes.left, boxes.right), theirs))
    assert (boxes.areas.min(), boxes.areas.max()) == (8 * 8, 16 * 16)


def test_random_erasing_draws_the_boxes_that_timm_does():
    random.seed(0)
    ones = torch.ones(4000, 1, 12, 20)
    ours = RandomErasing()(ones, None)[0] == 0
    theirs = timm.data.random_erasing.RandomErasing(max_area=0.4, device="cpu")(ones.clone()) == 0
    for along in (2, 3):
        sides = [each.any(along)[:, 0].int() for each in (ours, theirs)]
        assert same_distribution(*(side.sum(1) for side in sides))
        assert same_distribution(*(side.argmax(1) for side in sides))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_mixup_blends_as_torchvision_does_with_a_lambda_for_each_image(layout):
    images, targets = batch(layout=layout)
    their_images, their_targets = v2.MixUp()(images, targets)
    lambdas = their_targets.diagonal()
    torch.testing.assert_close(
        (mixup(images, lambdas), mixup(targets, lambdas)), (their_images, their_targets)
    )

    mixed, shares = MixUp()(images, targets)
    torch.testing.assert_close(mixed.flatten(1), shares @ images.flatten(1))
    assert len(shares.diagonal().unique()) == 6


@pytest.mark.parametrize("alpha", [0.01, 0.2, 1, 4])
def test_lambda_has_the_beta_distribution(alpha):
    lambdas, edges = draw_lambdas(8000, alpha), [0.01, 0.25, 0.45, 0.55, 0.75, 0.99]
    below = [(lambdas < edge).double().mean().item() for edge in edges]
    assert below == pytest.approx(stats.beta(alpha, alpha).cdf(edges), abs=0.025)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_cutmix_pastes_a_box_and_its_targets_follow_the_real_area(layout):
    (images, targets), boxes = batch(layout=layout), CutMix(probability=1).draw(6, 9, 14)
    mixed, shares = cutmix(images, targets, boxes)
    for i, (top, left, bottom, right) in enumerate(zip(*boxes, strict=True)):
        expected = images[i].clone()
        expected[:, top:bottom, left:right] = images[i - 1, :, top:bottom, left:right]
        assert torch.equal(mixed[i], expected)
        own = (mixed[i] == images[i]).double().mean().item()
        assert (shares[i, i].item(), shares[i, i - 1].item()) == pytest.approx((own, 1 - own), abs=1e-6)


def test_cutmix_mixes_the_shares_that_timm_does():
    np.random.seed(0)
    images, labels = torch.zeros(4000, 1, 12, 20), torch.arange(4000) % 2
    mix = timm.data.Mixup(0, cutmix_alpha=0.7, prob=0.4, mode="elem", label_smoothing=0, num_classes=2)
    ours, theirs = CutMix(0.7, 0.4)(images, torch.eye(2)[labels])[1], mix(images, labels)[1]
    assert same_distribution(*(each[range(4000), labels].round(decimals=4) for each in (ours, theirs)))


def test_label_smoothing_gives_timms_targets_and_pytorchs_loss():
    logits, labels = torch.randn(8, 5), torch.randint(5, (8,))
    _, targets = LabelSmoothing(0.2)(None, torch.eye(5)[labels])
    torch.testing.assert_close(targets, timm.data.mixup.mixup_target(labels, 5, smoothing=0.2))
    loss = nn.functional.cross_entropy
    torch.testing.assert_close(loss(logits, targets), loss(logits, labels, label_smoothing=0.2))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gaussian_noise_is_kornias_in_either_layout(layout):
    images, targets = batch(20, layout)
    theirs = kornia.augmentation.RandomGaussianNoise(std=0.3, p=1)(images)
    torch.manual_seed(1)
    ours = GaussianNoise(0.3)(images, targets)[0]
    assert same_distribution((ours - images).flatten(), (theirs - images).flatten())
    torch.manual_seed(1)
    torch.testing.assert_close(GaussianNoise(0.3)(images.contiguous(), targets)[0], ours)


def test_stochastic_depth_gates_each_unit_as_torchvision_does_at_a_rising_rate():
    regularizer, ones = StochasticDepth(0.6), torch.ones(4000, 1, 1, 1)
    regularizer.setup(ResNet(depth=8), None)
    regularizer(ones, None)
    for gate, rate in zip(regularizer.gates, [0.2, 0.4, 0.6], strict=True):
        ours, theirs = gate(ones), torchvision.ops.stochastic_depth(ones, rate, "row")
        torch.testing.assert_close(ours.unique(), theirs.unique())
        assert (ours == 0).double().mean().item() == pytest.approx(rate, abs=0.03)
        assert gate.eval()(ones) is ones


@pytest.mark.parametrize(
    ("make", "channels"),
    [
        (lambda: ResNet(depth=4, widths=[8]).stages[0], 8),
        (lambda: ResNet(depth=4, widths=[8], preactivation=True).stages[0], 8),
        (lambda: nn.Sequential(torchvision.models.resnet.BasicBlock(8, 8)), 8),
        (lambda: nn.Sequential(torchvision.models.resnet.Bottleneck(16, 4)), 16),
    ],
)
def test_a_dropped_unit_passes_its_input_on(make, channels):
    unit, regularizer, x = make(), StochasticDepth(), torch.rand(30, channels, 4, 4)
    regularizer.setup(unit, None)
    regularizer(x, None)
    dropped = regularizer.gates[0].factors == 0
    assert 0 < dropped.sum() < 30
    assert torch.equal((unit(x) == x).flatten(1).all(1), dropped)


@pytest.mark.parametrize("name", NAMES)
def test_a_search_range_names_settings_that_make_other_runs(name):
    search = composed(regularizer=name).regularizer.search
    assert search
    for setting, sweep in search.items():
        parsed = OverridesParser.create().parse_override(f"x={sweep}")
        ends = [parsed.value().start, parsed.value().end] if parsed.is_interval_sweep() else sweep.split(",")
        tried = [composed(regularizer=name, **{f"regularizer.{setting}": end}) for end in ends]
        assert tried[0].identity() != tried[-1].identity()


def test_all_rivals_together_resume_exactly_and_leave_testing_alone(goodnoise, monkeypatch):
    joined = "cutout+random_erasing+mixup+cutmix+label_smoothing+dropout+stochastic_depth+gaussian"
    command = ("train", *TINY, *RESNET, "recipe.steps=20", f"regularizer={joined}")
    command += ("noise=salt_pepper", "noise.fresh=true")
    goodnoise(*command, "runs_dir=unbroken")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 10)
        goodnoise(*command, code=130)
    assert "from step 11" in goodnoise(*command).out
    assert same_runs("unbroken", "runs")

    network, images = load_run(run_folders()[0]), torch.rand(4, 3, 32, 32)
    bare = ResNet(depth=8, widths=[4, 4, 8]).eval()
    bare.load_state_dict(torch.load(run_folders()[0] / "weights.pt"))
    torch.testing.assert_close(network(images), bare(network.preprocessor(255 * images)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            "regularizer=stochastic_depth",
            "regularizer=stochastic_depth: this model has no residual units",
        ),
        ("regularizer=stochastic_depth regularizer.branches=stage9", "'stage9' matches no module"),
        ("regularizer=stochastic_depth regularizer.rate=1", "rate should be below 1"),
        ("regularizer=dropout model.stages=[]", "regularizer=dropout acts after the model's stages"),
        ("regularizer=mixup+learned_noise", "regularizer=learned_noise cannot be joined with mixup"),
        ("regularizer=learned_noise+cutmix", "regularizer=learned_noise cannot be joined with cutmix"),
        ("regularizer=learned_noise+cutout regularizer.control=gaussian", "cannot be joined with cutout"),
        ("regularizer=cutmix recipe.batch_size=1", "regularizer=cutmix mixes the images of a batch"),
        ("regularizer=cutout regularizer.size=16", "regularizer=cutout: size should be a number above 0 and"),
        ("regularizer=mixup regularizer.alpha=0", "alpha should be a number above 0"),
        ("regularizer=random_erasing regularizer.min_area=0.5", "at most max_area=0.4"),
        ("test_noise=gaussian test_noise.fresh=true", "test_noise.fresh has no effect"),
    ],
)
def test_what_cannot_act_is_refused_by_name_before_anything_trains(goodnoise, settings, message):
    assert message in " ".join(goodnoise("train", *TINY, *settings.split(), code=1).err.split())
    assert not Path("runs").exists()
