"""What acts on a batch's pixels: fresh noise, and the transforms of torchvision, kornia and timm."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml

from goodnoise.experiments.data.splits import polluted
from goodnoise.experiments.store.keys import fingerprint
from tests.conftest import TINY, composed, run_folders, trainer_of, write
from tests.test_method import mine


def copies_of_one_image(batches):
    batches.train = replace(batches.train, rows=torch.zeros(len(batches.train), dtype=torch.long))
    return batches


def test_fresh_noise_is_drawn_for_each_image_and_step_at_its_ratio():
    settings = {"budget": "smoke", "recipe.batch_size": 400}
    experiment = composed(noise="salt_pepper", noise__fresh=True, noise__ratio=0.25, **settings)
    noisy, plain = (copies_of_one_image(trainer_of(e).batches) for e in (experiment, composed(**settings)))
    assert polluted(noisy.train, experiment.noise, 0, "train") is noisy.train
    images = torch.cat([noisy[step][0] for step in range(2)])
    hit = images[(images != plain[0][0][0]).flatten(1).any(1)]
    assert 160 < len(hit) < 240
    assert len(hit.flatten(1).unique(dim=0)) == len(hit)
    assert torch.equal(noisy[0][0], images[:400])


def test_fresh_noise_has_a_key_of_its_own():
    fixed, fresh = (composed(noise="gaussian", noise__fresh=each) for each in (False, True))
    assert fingerprint(fixed, "") != fingerprint(fresh, "")
    assert "fresh" not in fixed.noise.identity()


def named(target, **arguments):
    write("mine/regularizer/named.yaml", yaml.safe_dump({"_target_": target, **arguments}))


@pytest.mark.parametrize("dataset", ["mnist", "cifar10"])
@pytest.mark.parametrize(
    ("target", "arguments"),
    [
        ("torchvision.transforms.RandAugment", {}),
        ("torchvision.transforms.v2.ColorJitter", {"brightness": 0.5}),
        ("kornia.augmentation.RandomRotation", {"degrees": 90.0, "p": 1.0}),
        ("timm.data.rand_augment_transform", {"config_str": "rand-m9-n4", "hparams": {}}),
        ("timm.data.random_erasing.RandomErasing", {"probability": 1, "device": "cpu"}),
    ],
)
def test_a_named_transform_acts_on_each_image_by_itself(target, arguments, dataset):
    named(target, **arguments)
    experiment = mine(regularizer="named", dataset=dataset, model="lenet", **{"recipe.batch_size": 12})
    batches = copies_of_one_image(trainer_of(experiment).batches)
    images = batches[0][0]
    assert len(images.flatten(1).unique(dim=0)) > 6
    assert not torch.equal(batches[1][0], images)
    assert torch.equal(batches[0][0], images)


@pytest.mark.parametrize(
    ("target", "arguments"),
    [
        ("torchvision.transforms.v2.RandomInvert", {"p": 1}),
        ("kornia.augmentation.RandomInvert", {"p": 1}),
        ("timm.data.auto_augment.AugmentOp", {"_args_": ["Invert"], "prob": 1}),
    ],
)
def test_a_transform_of_colours_sees_pixels_and_not_normalised_values(target, arguments):
    named(target, **arguments)
    settings = {"dataset": "cifar10", "model": "lenet5", "recipe": "constant"}  # from -1 to 1
    inverted, plain = (trainer_of(mine(regularizer=name, **settings)).batches for name in ("named", "none"))
    torch.testing.assert_close(inverted[0][0], -plain[0][0])


@pytest.mark.parametrize(
    ("target", "arguments", "message"),
    [
        ("torchvision.transforms.v2.RandomCrop", {"size": 20}, "dataset.size"),
        ("kornia.augmentation.Normalize", {"mean": 0.5, "std": 0.5}, "recipe.preprocessing"),
        ("torchvision.transforms.RandomHorizontalFlip", {"p": 0}, "regularizer=named never acts"),
    ],
)
def test_a_transform_that_cannot_be_a_treatment_is_refused(goodnoise, target, arguments, message):
    named(target, **arguments)
    assert message in goodnoise("train", *TINY, "-cd", "mine", "regularizer=named", code=1).err
    assert not Path("runs").exists()


def test_a_transform_that_seldom_fires_trains(goodnoise):
    named("torchvision.transforms.RandomHorizontalFlip", p=0.01)
    goodnoise("train", *TINY, "-cd", "mine", "regularizer=named")
    assert len(run_folders()) == 1
