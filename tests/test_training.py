import itertools
import json
import math
import signal
from contextlib import suppress
from pathlib import Path

import pytest
import torch
from torch import nn

from goodnoise.experiments import load_run
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.evaluation.metrics import compute, plain_to_busy
from goodnoise.experiments.training.optimizers import build_optimizer, learning_rate, set_learning_rate
from goodnoise.experiments.training.train import Trainer
from goodnoise.regularizers import PatchShuffle
from tests.conftest import (
    TINY,
    composed,
    is_a_run,
    options,
    rows,
    run_folders,
    same_runs,
    same_tensors,
    trainer_of,
    weights,
)

# Batch norm, dropout, augmentation, noise and PatchShuffle all at once.
EVERYTHING = (
    *TINY,
    *("dataset=cifar10", "model.depth=8", "model.widths=[4,4,8]", "+model.dropout=0.5", "recipe.steps=20"),
    *("noise=salt_pepper", "regularizer=patchshuffle", "regularizer.layers=all", "regularizer.epsilon=0.5"),
)


@pytest.mark.parametrize(
    ("model", "batch", "rates"),
    [
        ("lenet", 64, {0: 0.01, 100: 0.00992565, 10_000: 0.00594604}),
        ("lenet5", 200, {0: 0.01, 1250: 0.01}),
        ("plain_svhn", 100, {59_999: 1e-3, 60_000: 1e-4, 64_999: 1e-4, 65_000: 1e-5, 70_000: 1e-5}),
        ("nin", 128, {0: 0.1, 99_999: 0.1, 100_000: 0.01, 120_000: 0.01}),
        *(
            (
                name,
                128,
                {399: 0.01, 400: 0.1, 31_999: 0.1, 32_000: 0.01, 47_999: 0.01, 48_000: 1e-3, 64_000: 1e-3},
            )
            for name in ("resnet110_modified", "resnet110_preact")
        ),
        ("resnet_stl10", 128, {0: 0.1, 3999: 0.1, 4000: 0.01, 5999: 0.01, 6000: 1e-3, 8000: 1e-3}),
    ],
)
def test_schedules(model, batch, rates):
    recipe = composed(model=model).recipe
    assert (recipe.steps, recipe.batch_size) == (max(rates), batch)
    assert {step: learning_rate(recipe, step) for step in rates} == pytest.approx(rates, rel=1e-6)


def test_steps_scale_the_whole_schedule():
    recipe = composed(dataset="cifar10", recipe__steps=640).recipe
    rates = [learning_rate(recipe, step) for step in (3, 4, 319, 320, 480)]
    assert rates == pytest.approx([0.01, 0.1, 0.1, 0.01, 0.001])


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("lenet", {"stage1.weight": (1, 5e-4), "hidden.bias": (2, 5e-4)}),
        (
            "plain_svhn",
            {
                "conv2.bias": (2, 0.004),
                "conv3.bias": (1, 0.004),
                "classifier.weight": (1, 1),
                "classifier.bias": (2, 0),
            },
        ),
        (
            "nin",
            {
                "block1.0.weight": (1, 1e-4),
                "block1.0.bias": (2, 0),
                "classifier.weight": (0.1, 1e-4),
                "classifier.bias": (0.1, 0),
            },
        ),
    ],
)
def test_multipliers(model, expected):
    trainer = trainer_of(composed(budget="smoke", model=model))
    groups = trainer.optimizer.param_groups
    found = {name: (each["lr_multiplier"], each["weight_decay"]) for each in groups for name in each["names"]}
    assert {name: found[name] for name in expected} == expected


def test_the_optimizer_follows_caffes_momentum_rule():
    recipe = composed(
        recipe__steps=12, recipe__schedule={"length": 12, "factors": [[2, 10], [9, 0.5]]}
    ).recipe
    model = nn.Sequential(conv := nn.Conv2d(3, 4, 2)).double().to(memory_format=torch.channels_last)
    optimizer = build_optimizer(model, recipe)
    by_hand = [[p.detach().clone(), 0, rate] for p, rate in [(conv.weight, 1), (conv.bias, 2)]]
    for step in range(12):
        model.zero_grad()
        sum(p.pow(4).sum() for p in model.parameters()).backward()
        set_learning_rate(optimizer, recipe, step)
        optimizer.step()
        for state in by_hand:
            w, v, rate = state
            state[1] = 0.9 * v + rate * learning_rate(recipe, step) * (4 * w**3 + 5e-4 * w)
            state[0] = w - state[1]
    torch.testing.assert_close([conv.weight, conv.bias], [w for w, _, _ in by_hand], rtol=1e-9, atol=1e-12)


def gradient_of(loss, model):
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(model.parameters()))])


@pytest.mark.parametrize("model", ["lenet", "lenet5", "plain_svhn", "resnet110_preact"])
@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 2e-3), (True, 0.25)])
def test_the_fast_path_has_the_plain_loss_and_gradient(model, bf16, tolerance, monkeypatch):
    monkeypatch.setattr("goodnoise.models.kernels.conv_pool._SMALLEST_BATCH", 8)
    depth = {"model__depth": 8} if "resnet" in model else {}
    experiment = composed(budget="smoke", dataset="cifar10", model=model, recipe__batch_size=8, **depth)
    fast = trainer_of(experiment, bf16)
    plain = trainer_of(experiment).method.model.to(memory_format=torch.contiguous_format).double()
    errors = []
    for images, labels in (fast.batches[step] for step in range(3)):
        loss = fast.method.loss(images, labels)
        plain_loss = nn.functional.cross_entropy(plain(images.contiguous().double()), labels)
        assert loss.item() == pytest.approx(plain_loss.item(), rel=tolerance / 20)
        gradient = gradient_of(plain_loss, plain)
        errors.append((gradient_of(loss, fast.method.model) - gradient).norm() / gradient.norm())
    # Now and then rounding flips a ReLU, which moves a small batch's gradient by a few per cent.
    assert sorted(errors)[1] < tolerance


def test_compiled_units_shuffle_exactly_where_eager_ones_do(monkeypatch):
    compile_module = nn.Module.compile  # tracing is what could go wrong here, and C++ would take a minute
    monkeypatch.setattr(
        nn.Module, "compile", lambda self, **kw: compile_module(self, backend="aot_eager", **kw)
    )
    settings = {"model__depth": 14, "model__widths": [4, 4, 4], "regularizer__epsilon": 0.5}
    experiment = composed(
        budget="smoke", dataset="cifar10", regularizer="patchshuffle", regularizer__layers="0010", **settings
    )
    eager, compiled = trainer_of(experiment), trainer_of(experiment, compiled=True)
    for _ in range(3):
        eager.train_step()
        compiled.train_step()
    torch.testing.assert_close(
        compiled.method.model.state_dict(), eager.method.model.state_dict(), rtol=1e-3, atol=1e-4
    )


@pytest.mark.parametrize("regularizer", ["patchshuffle", "dropblock", "spatial_dropout"])
def test_a_regularizer_that_never_fires_gives_the_baselines_weights(goodnoise, regularizer):
    """A tiny ε, since ε = 0 is the baseline's own run. The layers draw, and must disturb no other stream."""
    common = (*EVERYTHING[:-3], "recipe.steps=5", "precision=fp32")
    goodnoise("train", *common)
    goodnoise(
        "train", *common, f"regularizer={regularizer}", "regularizer.epsilon=1e-12", "regularizer.layers=all"
    )
    baseline, regularized = weights().values()
    if regularizer == "dropblock":  # it rescales by a count plus 1e-6
        torch.testing.assert_close(baseline, regularized, rtol=1e-3, atol=1e-4)
    else:
        assert same_tensors(baseline, regularized)


def test_zero_epsilon_gives_the_baselines_weights(goodnoise):
    """The command takes ε = 0 for the baseline's own run, so here the layers are put in and then set to 0."""
    settings = {"budget": "smoke", "dataset": "cifar10", "model.depth": 8, "+model.dropout": 0.5}
    shuffling = {"regularizer": "patchshuffle", "regularizer.layers": "all"}

    def trained(epsilon=None, **more):
        trainer = trainer_of(composed(**settings, **more))
        layers = [module for module in trainer.method.modules() if isinstance(module, PatchShuffle)]
        assert len(layers) == (4 if more else 0)
        for layer in layers:
            layer.epsilon = epsilon
        for _ in range(3):
            trainer.train_step()
        return trainer.method.model.state_dict()

    baseline = trained()
    assert same_tensors(trained(0, **shuffling), baseline)
    assert not same_tensors(trained(0.5, **shuffling), baseline)

    goodnoise("train", *TINY)
    assert "1 done" in goodnoise("train", *TINY, "regularizer=patchshuffle", "regularizer.epsilon=0").out


def test_entropies_are_those_of_the_plainest_and_the_busiest_images():
    # Image n has stripes of contrast `busyness[n]`, and is equally likely to be any of `busyness[n]` classes.
    busyness = torch.randperm(20) + 1
    images = (busyness.view(20, 1, 1, 1) * torch.tensor([0, 1, 0, 1])).expand(20, 3, 4, 4).byte()
    logits = torch.where(torch.arange(20) < busyness[:, None], 3.0, -1e4)
    test = Split(images, torch.zeros(20, dtype=torch.int64))
    expected = {
        "entropy_plainest": 0,
        "entropy_busiest": math.log(20),
        "entropy_plain_tenth": math.log(2) / 2,
        "entropy_busy_tenth": (math.log(19) + math.log(20)) / 2,
    }
    assert {name: compute(composed(measure=name).metric, logits, test) for name in expected} == pytest.approx(
        expected
    )
    uneven = torch.tensor([[0.5, 0.25, 0.25]]).log()
    one_image = Split(images[:1], test.labels[:1])
    assert compute(composed(measure="entropy_busiest").metric, uneven, one_image) == pytest.approx(
        1.5 * math.log(2)
    )


def test_edges_in_both_directions_make_an_image_busy_and_brightness_does_not():
    images = torch.zeros(4, 1, 4, 4, dtype=torch.uint8)
    images[0, :, ::2], images[1], images[2, ..., ::2], images[3, :, 0, 0] = 200, 255, 100, 10
    assert plain_to_busy(images).tolist() == [1, 3, 2, 0]


def interrupt_at(monkeypatch, step, number=signal.SIGINT):
    train_step = Trainer.train_step

    def step_and_signal(self):
        if self.step == step and self.recipe.steps == 20 and is_a_run(self):
            signal.raise_signal(number)
        train_step(self)

    monkeypatch.setattr(Trainer, "train_step", step_and_signal)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_resumed_run_equals_an_unbroken_one(goodnoise, monkeypatch, number):
    goodnoise("train", *EVERYTHING, "runs_dir=unbroken")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 10, number)
        assert "same command goes on" in goodnoise("train", *EVERYTHING, code=130).err
    assert "stopped" in goodnoise("runs").out
    assert "from step 11" in goodnoise("train", *EVERYTHING, "threads=2").out
    assert same_runs("unbroken", "runs")
    ((unbroken,), (resumed,)) = run_folders("unbroken"), run_folders()
    assert rows(resumed / "metrics.csv") == rows(unbroken / "metrics.csv")
    assert json.loads((resumed / "record.json").read_text())["threads"] == 1
    assert not (resumed / "checkpoint.pt").exists()


def test_a_lenet_resumes_exactly_on_its_kernels(goodnoise, monkeypatch):
    settings = ("train", *TINY, "recipe.steps=20", "recipe.batch_size=32", *EVERYTHING[-3:])
    goodnoise(*settings, "runs_dir=unbroken")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 10)
        goodnoise(*settings, code=130)
    assert "from step 11" in goodnoise(*settings).out
    assert same_runs("unbroken", "runs")


@pytest.mark.parametrize("garbled", [False, True])
def test_an_interrupt_that_a_compiler_swallows_still_stops_the_run(goodnoise, monkeypatch, garbled):
    train_step = Trainer.train_step

    def compiling(self):
        if self.step == 0 and is_a_run(self):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            if garbled:
                raise RuntimeError("no compiled object yet")
        train_step(self)

    monkeypatch.setattr(Trainer, "train_step", compiling)
    assert "same command goes on" in goodnoise("train", *TINY, code=130).err
    assert not [*Path("runs").glob("*/record.json"), *Path("runs").glob("*/error.txt")]


@pytest.mark.parametrize("damage", [lambda b: b[:100], lambda b: b[:9000] + bytes(4000) + b[13000:]])
def test_a_damaged_checkpoint_is_named_and_the_run_starts_again(goodnoise, monkeypatch, damage):
    goodnoise("train", *EVERYTHING, "runs_dir=unbroken")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 10)
        goodnoise("train", *EVERYTHING, code=130)
    (checkpoint,) = Path("runs").glob("*/checkpoint.pt")
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    assert "checkpoint.pt is damaged" in goodnoise("train", *EVERYTHING).out
    assert same_runs("unbroken", "runs")


def test_a_run_is_the_same_alone_and_as_a_sweeps_third(goodnoise):
    goodnoise("train", "-m", *EVERYTHING, "seed=0,1,2")
    goodnoise("train", *EVERYTHING, "seed=2", "runs_dir=alone")
    ((key, alone),) = weights("alone").items()
    assert same_tensors(alone, weights()[key])
    assert not any(same_tensors(a, b) for a, b in itertools.combinations(weights().values(), 2))


def test_a_new_test_noise_does_not_retrain(goodnoise, monkeypatch):
    goodnoise("train", *TINY, "test_noise=occlusion", "runs_dir=direct")
    goodnoise("train", *TINY)
    monkeypatch.setattr("goodnoise.experiments.training.train.Trainer.train", None)
    assert "only to be measured" in goodnoise("train", *TINY, "test_noise=occlusion").out
    direct, later = (json.loads((run_folders(d)[0] / "record.json").read_text()) for d in ("direct", "runs"))
    assert later["results"] == direct["results"]


def test_a_diverged_run_is_called_so(goodnoise):
    assert "diverged" in goodnoise("train", *TINY, "recipe.lr=1e30", code=1).err
    assert "diverged" in goodnoise("train", "-m", *TINY, "recipe.lr=0.01,1e30", "name=s").out
    assert [row["mean"] == "" for row in rows("results/sweeps/s/summary.csv")] == [False, True]


def test_lenet_learns_real_digits_and_load_run_repeats_the_last_steps_error(goodnoise):
    settings = ("dataset=mnist5k", "recipe.steps=150", "regularizer=patchshuffle", "regularizer.layers=all")
    goodnoise("train", *settings, "jobs=1", "threads=1", "precision=fp32")
    (folder,) = run_folders()
    error = json.loads((folder / "record.json").read_text())["results"]["error"]
    assert error < 15
    assert float(rows(folder / "metrics.csv")[-1]["held_out_error"]) == pytest.approx(error)

    state, network = torch.get_rng_state(), load_run(folder)
    assert torch.equal(torch.get_rng_state(), state)
    test = Split.of(*load_images(composed(dataset="mnist5k").dataset, options()).data[2:4])
    for images in (test.images, test.images / 255):
        assert 100 * (network(images).argmax(1) != test.labels).double().mean() == pytest.approx(error)
    with pytest.raises(ValueError, match="from 0 to 1"):
        network(test.images.float())
    with pytest.raises(ValueError, match="no finished run"):
        load_run("runs")
