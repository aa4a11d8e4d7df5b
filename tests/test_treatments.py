"""A regularizer or a noise acts as its settings say, or the run is refused."""

import json
import random
import re
import textwrap

import numpy as np
import pytest
import torch
import yaml
from torchvision.transforms import RandomErasing

from goodnoise.experiments import load_run
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import polluted, split
from goodnoise.experiments.training.train import Trainer
from goodnoise.regularizers import PerImage
from tests.conftest import (
    TINY,
    composed,
    is_a_run,
    options,
    own_model,
    run_folders,
    same_runs,
    same_tensors,
    trainer_of,
    weights,
    write,
)

SHUFFLED = ("regularizer=patchshuffle", "regularizer.epsilon=0.5")
ERASING = {"_target_": "torchvision.transforms.RandomErasing", "p": 0.1}


def regularizer(**layer):
    write("mine/regularizer/mine.yaml", yaml.safe_dump({"layer": layer}))
    return "--config-dir", "mine", "regularizer=mine"


def own_regularizer(name, output):
    source = f"""
    import random, numpy, torch

    class Layer(torch.nn.Module):
        def forward(self, x):
            return {output}
    """
    write(f"mine/{name}.py", textwrap.dedent(source))
    return regularizer(_target_=f"{name}.Layer")


@pytest.mark.parametrize("name", ["patchshuffle", "spatial_dropout"])
def test_every_step_site_and_seed_has_draws_of_its_own(name):
    settings = {"regularizer": name, "regularizer.layers": "011", "regularizer.epsilon": 0.5}
    trainer, x, outputs = trainer_of(composed(budget="smoke", **settings)), torch.rand(8, 8, 4, 4), []
    for trainer.seed in (0, 1):
        for _ in range(3):
            trainer.train_step()
            outputs += [
                next(stage.children())(x)
                for stage in (trainer.method.model.stage1, trainer.method.model.stage2)
            ]
        trainer.step = 0
    assert len(torch.stack(outputs).unique(dim=0)) == 12


def test_the_model_is_given_shuffled_images_whose_colours_moved_together():
    settings = {"model": "lenet", "regularizer": "patchshuffle", "regularizer.epsilon": 1}
    settings["regularizer.patch"] = "3x3"  # generated images are flat within patches of 2x2
    trainer, seen = trainer_of(composed(budget="smoke", dataset="cifar10", **settings)), []
    trainer.method.model.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
    trainer.train_step()
    clean, (given,) = trainer.batches[0][0], seen
    assert not torch.equal(given, clean)

    def pixels(images):
        return sorted(images[0].flatten(1).T.tolist())

    assert pixels(given) == pixels(clean)


def test_the_training_noise_is_in_the_images_that_are_trained_on(goodnoise, monkeypatch):
    train_step, trained_on = Trainer.train_step, []

    def watched(self):
        if is_a_run(self):
            trained_on.append(self.batches.train.images.flatten(1))
        train_step(self)

    monkeypatch.setattr(Trainer, "train_step", watched)
    goodnoise("train", *TINY, "noise=salt_pepper", "noise.level=1", "noise.ratio=0.5")
    black_and_white = ((trained_on[0] == 0) | (trained_on[0] == 255)).all(1)
    assert black_and_white.double().mean() == 0.5


def test_the_test_noise_is_in_the_images_that_are_measured(goodnoise):
    settings = {"budget": "smoke", "recipe.steps": 40, "dataset.validation": 0.25}
    settings |= {"test_noise": "salt_pepper", "test_noise.level": 1}
    goodnoise("train", *TINY, *(f"{key}={value}" for key, value in settings.items()))
    (folder,) = run_folders()
    results, experiment = json.loads((folder / "record.json").read_text())["results"], composed(**settings)
    splits = split(load_images(experiment.dataset, options()).data, experiment.dataset, 0)
    for name, result in [("test", "error"), ("validation", "validation error")]:
        noisy = polluted(getattr(splits, name), experiment.test_noise, 0, name)
        error = 100 * (load_run(folder)(noisy.images).argmax(1) != noisy.labels).double().mean()
        assert results[result + experiment.condition] == pytest.approx(error)
        assert error > results[result] + 20


@pytest.mark.parametrize("module", ["random", "numpy.random"])
def test_pythons_and_numpys_draws_give_one_result_for_one_key(goodnoise, module):
    source = f"""
    class Net(nn.Linear):
        def __init__(self, num_classes):
            super().__init__(784, num_classes)
            self.bias.data += {module}.random()

        def forward(self, x):
            return super().forward(x.flatten(1) * ({module}.random() if self.training else 1))
    """
    name = module.replace(".", "_")
    model = own_model(f"model_of_{name}", source)
    layer = own_regularizer(f"layer_of_{name}", f"x + {module}.random()")[-1]
    for number, folder in enumerate(["first", "second"]):
        random.seed(number)
        np.random.seed(number)
        goodnoise("train", *TINY, *model, layer, f"runs_dir={folder}")
    assert same_runs("first", "second")

    # A layer's draws do not shift the model's.
    idle = own_regularizer(f"idle_layer_of_{name}", f"x + 0 * {module}.random()")[-1]
    goodnoise("train", *TINY, *model)
    goodnoise("train", *TINY, *model, idle)
    assert same_tensors(*weights().values())


def test_generators_that_no_seed_reaches_are_refused(goodnoise):
    layer = own_regularizer("unseeded_layer", "x + numpy.random.default_rng().random()")
    assert "regularizer=mine gives two results" in goodnoise("train", *TINY, *layer, code=1).err
    source = """
    class Net(nn.Linear):
        def __init__(self, num_classes):
            super().__init__(784, num_classes)

        def forward(self, x):
            return super().forward(x.flatten(1)) + torch.tensor(numpy.random.default_rng().random(10))
    """
    model = own_model("unseeded_net", source)
    assert "model=unseeded_net gives two results" in goodnoise("train", *TINY, *model, code=1).err
    write("mine/unseeded_noise.py", "def noise(images, generator):\n    return images.random_(256)")
    write("mine/noise/unseeded.yaml", "_target_: unseeded_noise.noise")
    refusal = goodnoise("train", *TINY, "--config-dir", "mine", "noise=unseeded", code=1).err
    assert "noise=unseeded: it gives two results" in refusal


def test_a_transform_that_draws_once_for_a_batch_is_refused_with_its_cure(goodnoise):
    assert "PerImage" in goodnoise("train", *TINY, *regularizer(**ERASING), code=1).err
    goodnoise("train", *TINY, *regularizer(_target_="goodnoise.regularizers.PerImage", transform=ERASING))
    goodnoise(
        "train", *TINY, *regularizer(_target_="torchvision.transforms.v2.GaussianNoise"), "dry_run=true"
    )


def test_per_image_draws_for_each_image():
    layer, x = PerImage(RandomErasing(0.5, inplace=True)), torch.ones(200, 1, 16, 16, requires_grad=True)
    y = layer(x)
    erased = y[(y == 0).flatten(1).any(1)]
    assert 70 < len(erased) < 130
    assert len(erased.unique(dim=0)) > 0.9 * len(erased)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], y)
    assert layer.eval()(x) is x


TRANSFORMER = """
class Net(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.embed = nn.Conv2d(1, 8, 7, 7)
        self.block = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        self.head = nn.Linear(16 * 8, num_classes)
        nn.init.zeros_(self.head.weight)

    def forward(self, x):
        return self.head(self.block(self.embed(x).flatten(2).mT).flatten(1))
"""


@pytest.mark.parametrize("name", ["patchshuffle", "spatial_dropout"])
def test_a_stage_that_is_never_called_is_refused(goodnoise, name):
    model = own_model("transformer_net", TRANSFORMER, stages=["block.self_attn.out_proj"])
    refusal = goodnoise("train", *TINY, *model, f"regularizer={name}", "regularizer.layers=11", code=1).err
    assert "never acts after 'block.self_attn.out_proj'" in refusal
    assert not run_folders()


def test_a_transformers_tokens_need_their_layout(goodnoise):
    model = own_model("token_net", TRANSFORMER, stages=["block"])
    command = ("train", *TINY, *model, *SHUFFLED, "regularizer.layers=01")
    assert "'tokens'" in goodnoise(*command, code=1).err
    goodnoise(*command, "+regularizer.layer.layout=tokens")
    goodnoise(
        *command,
        "+regularizer.layer.layout=tokens",
        "+regularizer.on_input.layout=NCHW",
        "regularizer.layers=11",
    )


@pytest.mark.parametrize(
    "settings",
    [
        (*SHUFFLED, "regularizer.patch=1x1", "regularizer.layers=all"),
        (*SHUFFLED, "dataset=cifar10", "model=resnet18", "regularizer.layers=00001"),  # maps of 1x1
        ("regularizer=spatial_dropout", "regularizer.layer.p=0"),
    ],
    ids=str,
)
def test_a_regularizer_that_can_change_nothing_is_refused(goodnoise, settings):
    assert "never acts" in goodnoise("train", *TINY, *settings, code=1).err


def test_a_shuffle_that_a_pool_undoes_is_refused(goodnoise):
    source = """
    def Net(num_classes):
        return nn.Sequential(nn.Conv2d(1, 2, 5), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(288, num_classes))
    """
    command = (
        "train",
        *TINY,
        *own_model("pooling_net", source, stages=["0"]),
        *SHUFFLED,
        "regularizer.layers=01",
    )
    assert "a pool undoes" in goodnoise(*command, code=1).err
    goodnoise(*command, "regularizer.patch=3x3", "dry_run=true")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (("regularizer=dropblock", "regularizer.layer.block_size=3,4"), "block size should be odd"),
        (("regularizer=dropblock", "regularizer.layers=all", "regularizer.layer.block_size=3,4"), "odd"),
        (("regularizer=dropblock", "+regularizer.on_input.block_size=3,4"), "odd"),
        (("regularizer=patchshuffle", "regularizer.patch=2x2,1x1"), "never acts"),
        (("noise=gaussian", "noise.sd=0.1,-1"), "noise=gaussian.*sd=-1"),
        (("test_noise=occlusion", "test_noise.level=0.1,2"), "test_noise=occlusion.*got 2"),
        (("dataset=cifar10", "model.depth=8,9"), "depth must be"),
    ],
    ids=str,
)
def test_a_sweeps_last_value_is_refused_before_its_first_trains(goodnoise, settings, message):
    assert re.search(message, goodnoise("train", "-m", *TINY, *settings, code=1).err)
    assert not run_folders()
