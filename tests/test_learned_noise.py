"""Learned π-noise: its formula, its controls, and that no test label reaches a prediction."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.evaluation.predictions import predict
from goodnoise.regularizers import Task
from goodnoise.regularizers.gaussian import standard_normal
from goodnoise.regularizers.learned_noise import LearnedNoise
from tests.conftest import TINY, composed, same_tensors, trainer_of
from tests.results import planned

# Strong enough for the label to change the noise, and the noise the logits.
LOUD = {"regularizer.label_scale": 5.0, "regularizer.weight_sd": 0.03}


def trained(**settings):
    experiment = composed(budget="smoke", model="softmax_regression", regularizer="learned_noise", **settings)
    trainer = trainer_of(experiment)
    for _ in range(3):
        trainer.train_step()
    return trainer


def small(**arguments):
    noise = LearnedNoise(weight_sd=0.05, **arguments)
    noise.setup(nn.Identity(), Task(3, (1, 2, 2), [], None))
    return noise


def test_the_noise_is_sigma_of_the_image_and_its_label_times_a_normal_draw():
    noise, images, labels = small(label_scale=0.5), torch.rand(3, 1, 2, 2), torch.tensor([2, 0, 1])
    sigma = noise.generator(images.flatten(1) + torch.tensor([[0.5], [0], [0.25]])).abs().view(3, 1, 2, 2)
    torch.manual_seed(1)
    noisy, _ = noise(images, torch.eye(3)[labels])
    torch.manual_seed(1)
    torch.testing.assert_close(noisy, images + sigma * standard_normal(images))
    torch.testing.assert_close(noise.mean_sigma, sigma.mean().detach())


def test_each_class_is_scored_under_its_own_noise():
    noise, images = small(label_scale=3), torch.rand(5, 1, 2, 2)
    classify = nn.Sequential(nn.Flatten(), nn.Linear(4, 3))
    torch.manual_seed(1)
    scores = noise.predict(classify, images)
    torch.manual_seed(1)
    for candidate in range(3):
        noisy, _ = noise(images, torch.eye(3)[[candidate] * 5])
        torch.testing.assert_close(scores[:, candidate].exp(), classify(noisy).softmax(1)[:, candidate])


def test_test_labels_cannot_reach_a_prediction():
    trainer = trained(**LOUD)
    method, preprocessor, split = (
        trainer.method,
        trainer.batches.preprocessor,
        trainer.batches.train.thinned(20),
    )
    images, wrong = preprocessor(split.images), (split.labels + 1) % 10
    sigma = method.regularizers[0].sigma
    assert not torch.allclose(sigma(images, split.labels), sigma(images, wrong), rtol=0.1)

    logits = predict(method, preprocessor, split)
    assert torch.equal(logits, predict(method, preprocessor, Split(split.images, wrong)))
    unreadable = torch.empty_like(wrong, device="meta")
    assert torch.equal(logits, predict(method, preprocessor, Split(split.images, unreadable)))


def test_the_control_without_the_label_gives_every_class_one_sigma():
    noise, images = small(control="no_label"), torch.rand(4, 1, 2, 2)
    assert torch.equal(*(noise.sigma(images, torch.full((4,), label)) for label in (0, 2)))


def test_the_gaussian_control_has_the_mean_sigma_of_the_method_on_every_pixel():
    method, control = (trained(regularizer__control=name, **LOUD).method for name in ("none", "gaussian"))
    learned, matched = method.regularizers[0], control.regularizers[0]
    assert matched.mean_sigma == learned.mean_sigma
    assert same_tensors(matched.twin.state_dict(), method.model.state_dict())
    assert not same_tensors(control.model.state_dict(), method.model.state_dict())

    images = torch.rand(4, 1, 28, 28)
    torch.manual_seed(1)
    noisy, _ = matched(images, torch.eye(10)[:4])
    torch.manual_seed(1)
    torch.testing.assert_close(noisy, images + matched.mean_sigma * standard_normal(images))


@pytest.mark.parametrize(
    ("budget", "images", "epochs"),
    [("paper", {"mnist": 60000, "cifar10": 50000}, 200), ("quick", {"mnist": 60000}, 20)],
)
def test_the_table_trains_for_its_epochs(budget, images, epochs):
    experiments = [each.experiment for each in planned("pi-learned", f"budget={budget}").planned]
    assert len(experiments) == 8 * len(images)
    for each in experiments:
        seen = each.recipe.steps * each.recipe.batch_size
        assert seen / images[each.dataset.name] == pytest.approx(epochs, abs=0.01)


def test_the_figure_outlives_its_runs(goodnoise):
    command = ("reproduce", "pi-learned", *TINY, "model=softmax_regression", "regularizer.control=none")
    goodnoise(*command)
    figure = Path("results/smoke/pi-learned.png").read_bytes()
    shutil.rmtree("runs")
    goodnoise("report")
    assert Path("results/smoke/pi-learned.png").read_bytes() == figure
