"""The check of a fast path against the plain one, and what a run does when it fails."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
import torch
from torch import nn

from goodnoise.experiments import load_run
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.training.checks import fast_path as fast_path_check
from goodnoise.experiments.training.checks.cache import remembered
from goodnoise.experiments.training.checks.fast_path import trusted_tuning
from goodnoise.experiments.training.fast.tuning import Tuning
from goodnoise.models.kernels import pooling as pool_kernels
from tests.conftest import CPU, TINY, composed, options, own_model, run_folders, same_runs, write

EAGER = Tuning(1, bf16=False, compiled=False, cuda_graph=False)
COMPILED = EAGER._replace(compiled=True)


@pytest.fixture(autouse=True)
def _nothing_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def compiler(monkeypatch):
    """Lets a function that changes the module stand in for the compiler."""
    monkeypatch.setattr("goodnoise.experiments.training.fast.hardware.cpp_compiler", lambda: "g++")
    return lambda change: monkeypatch.setattr(nn.Module, "compile", lambda module, **_: change(module))


def checked(wanted=EAGER, **settings):
    notes = []
    return trusted_tuning(composed(budget="smoke", **settings), 10, CPU, wanted, notes.append), notes


def answers():
    return sorted(Path("cache/goodnoise/checks").iterdir())


def record():
    (folder,) = run_folders()
    return json.loads((folder / "record.json").read_text())


def spoil_one_gradient(model):
    model.stage1.bias.register_hook(lambda gradient: 1.03 * gradient)


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "nin"},  # its dropout draws in the order of memory
        {"model": "resnet110_preact"},  # rounding alone moves its gradients by a few per cent
        {"model": "lenet", "regularizer": "patchshuffle", "regularizer.layers": "all"},
        {"model": "lenet", "regularizer": "dropblock", "regularizer.layers": "all"},
    ],
    ids=str,
)
def test_a_right_path_passes(settings):
    assert checked(dataset="cifar10", **settings) == (EAGER, [])


def test_draws_in_any_form_and_gradients_of_zero_pass(goodnoise):
    source = """
    class Net(nn.Module):
        def __init__(self, num_classes):
            super().__init__()
            self.features = nn.Sequential(nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4))
            self.head = nn.Linear(4 * 26 * 26, num_classes)

        def forward(self, x):
            x = nn.functional.dropout(self.features(x), 0.5, self.training)
            if self.training:
                x = x + torch.randn_like(x) * torch.empty_like(x).uniform_() * random.random()
            return self.head(x.flatten(1))
    """
    assert "without" not in goodnoise("train", *TINY, *own_model("drawing_net", source)).out


def test_one_small_wrong_gradient_is_caught_and_the_other_paths_stay(compiler):
    compiler(spoil_one_gradient)
    tuning, (note,) = checked(COMPILED)
    assert tuning == EAGER
    assert (
        "the compiler, with which the gradient of stage1.bias differs from the plain path's by 3.0%" in note
    )


def test_a_wrong_gradient_behind_weights_that_start_at_zero_is_caught(compiler, monkeypatch):
    monkeypatch.setattr("goodnoise.models.caffe.xavier_", lambda layer: nn.init.zeros_(layer.weight))
    compiler(spoil_one_gradient)
    assert checked(COMPILED)[0] == EAGER


def test_a_wrong_kernel_is_caught_and_the_run_trains_without_it(goodnoise, monkeypatch):
    command = ("train", *TINY, "recipe.batch_size=32", "precision=fp32")
    with monkeypatch.context() as patch:
        patch.setattr("goodnoise.models.kernels.conv_pool._SMALLEST_BATCH", 1000)
        patch.setenv("XDG_CACHE_HOME", str(Path("other").absolute()))
        goodnoise(*command, "runs_dir=plain")
    right = pool_kernels.gradients

    def wrong(*arguments):
        x, weight, bias = right(*arguments)
        return x, weight.flip(3), bias

    monkeypatch.setattr(pool_kernels, "gradients", wrong)
    assert "Training without goodnoise's kernels" in goodnoise(*command).out
    assert same_runs("plain", "runs")


def test_a_replay_that_keeps_the_recorded_draws_is_caught(monkeypatch):
    build = fast_path_check.trial_trainer

    def with_frozen_seeds(experiment, classes, device, tuning, batch_size):
        trainer = build(experiment, classes, device, tuning, batch_size)
        if tuning.cuda_graph:
            trainer.method.reseed(trainer.seed, 0)
            trainer.method.streams.seeds.clear()
        return trainer

    monkeypatch.setattr(fast_path_check, "trial_trainer", with_frozen_seeds)
    tuning, (note,) = checked(
        EAGER._replace(cuda_graph=True), regularizer="patchshuffle", regularizer__epsilon=1
    )
    assert tuning == EAGER
    assert "without a CUDA graph" in note


def test_a_batch_too_large_for_float32_is_checked_in_part(compiler, monkeypatch):
    build = fast_path_check.trial_trainer

    def on_a_small_gpu(*arguments):
        if arguments[-1] > 4:
            raise torch.OutOfMemoryError
        return build(*arguments)

    monkeypatch.setattr(fast_path_check, "trial_trainer", on_a_small_gpu)
    compiler(spoil_one_gradient)
    assert checked(COMPILED, recipe__batch_size=16)[0] == EAGER


def test_auto_goes_on_without_a_wrong_compiler_and_true_is_refused(goodnoise, compiler, monkeypatch):
    compiler(spoil_one_gradient)
    assert "compile=true, but" in goodnoise("train", *TINY, "compile=true", code=1).err
    monkeypatch.setattr("goodnoise.experiments.training.fast.hardware._compiling_pays", lambda *_: True)
    assert "Training without the compiler" in goodnoise("train", *TINY).out
    assert not record()["compiled"]
    goodnoise("train", *TINY, "compile=false", "runs_dir=plain")
    assert same_runs("plain", "runs")


@pytest.mark.parametrize("passed_before", [False, True])
def test_auto_goes_on_without_a_broken_compiler(goodnoise, compiler, monkeypatch, passed_before):
    real_compile = nn.Module.compile

    def without_headers(graph, inputs):
        raise RuntimeError(
            "C++ compile error\n\ng++ -O3 main.cpp\nmain.cpp:1: fatal error: Python.h: No such file"
        )

    monkeypatch.setattr("goodnoise.experiments.training.fast.hardware._compiling_pays", lambda *_: True)
    if passed_before:
        compiler(lambda module: None)
        goodnoise("train", *TINY, "runs_dir=earlier")
    compiler(lambda module: real_compile(module, backend=without_headers))
    assert re.search("Training without the compiler.*Python.h", goodnoise("train", *TINY).out)
    assert not record()["compiled"]
    goodnoise("train", *TINY, "compile=false", "runs_dir=plain")
    assert same_runs("plain", "runs")

    compiler(lambda module: None)  # as after installing the headers
    assert "without" not in goodnoise("train", *TINY, "seed=1").out


@pytest.mark.parametrize("dataset", ["mnist", "cifar10"])
def test_a_model_that_flattens_with_view_trains_and_loads(goodnoise, dataset):
    source = """
    class Net(nn.Module):
        def __init__(self, in_channels, image_size, num_classes):
            super().__init__()
            self.conv = nn.Conv2d(in_channels, 4, 3, padding=1)
            self.head = nn.Linear(4 * image_size**2, num_classes)

        def forward(self, x):
            return self.head(self.conv(x).view(len(x), -1))
    """
    model = own_model(f"view_on_{dataset}", source, stages=["conv"])
    command = (
        "train",
        *TINY,
        *model,
        f"dataset={dataset}",
        "regularizer=patchshuffle",
        "regularizer.layers=all",
    )
    assert re.search("without the channels-last layout.*view size", goodnoise(*command).out)
    test = Split.of(*load_images(composed(budget="smoke", dataset=dataset).dataset, options()).data[2:4])
    wrong = load_run(run_folders()[0])(test.images).argmax(1) != test.labels
    assert 100 * wrong.double().mean() == pytest.approx(record()["results"]["error"])
    assert "only to be measured" in goodnoise(*command, "test_noise=occlusion").out


def test_auxiliary_outputs_are_named_with_their_cure(goodnoise):
    write("mine/model/google.yaml", "_target_: torchvision.models.googlenet\ninit_weights: false")
    command = ("train", *TINY, "--config-dir", "mine", "model=google", "dataset=cifar10", "dry_run=true")
    assert re.search(r"GoogLeNetOutputs.*\+model.aux_logits=false", goodnoise(*command, code=1).err)
    goodnoise(*command, "+model.aux_logits=false")


def test_an_answer_is_remembered_by_model_shapes_device_and_versions(monkeypatch):
    def is_asked(classes=10, tuning=EAGER, **settings):
        asked = []
        remembered(lambda: asked.append(True), composed(**settings), classes, CPU, tuning)
        return bool(asked)

    assert is_asked()
    assert not is_asked(recipe__lr=0.5, recipe__steps=7)
    assert is_asked(model="lenet5")
    assert is_asked(recipe__batch_size=5)
    assert is_asked(dataset="cifar10", model="lenet")
    assert is_asked(classes=3)
    assert is_asked(tuning=COMPILED)
    assert is_asked(regularizer="patchshuffle")
    assert not is_asked(regularizer="patchshuffle", regularizer__epsilon=0.3)
    assert is_asked(regularizer="patchshuffle", regularizer__layers="all")
    monkeypatch.setattr(torch, "__version__", "99")
    assert is_asked()
    monkeypatch.setattr("goodnoise.experiments.training.fast.hardware.processor", lambda: "another")
    assert is_asked()


def test_a_wrong_answer_is_remembered_too(compiler, monkeypatch):
    compiler(spoil_one_gradient)
    first = checked(COMPILED)
    monkeypatch.setattr(fast_path_check, "trial_trainer", None)
    assert checked(COMPILED) == first


def test_a_damaged_or_unwritable_cache_costs_only_time(monkeypatch):
    checked()
    (file,) = answers()
    whole = file.read_bytes()
    for damaged in (whole[:10], b"[]", b"{}", b"\xff"):
        file.write_bytes(damaged)
        assert checked() == (EAGER, [])
        assert file.read_bytes() == whole
    monkeypatch.setenv("XDG_CACHE_HOME", str(write("a-file", "").absolute()))
    assert checked() == (EAGER, [])


def test_workers_may_write_one_answer_at_once():
    experiment, together = composed(), Barrier(4)

    def compare():
        together.wait(60)
        return "it is wrong"

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: remembered(compare, experiment, 10, CPU, EAGER), range(4)))
    assert found == ["it is wrong"] * 4
    assert [json.loads(file.read_bytes())["failure"] for file in answers()] == ["it is wrong"]


def test_checking_does_not_change_a_runs_weights(goodnoise):
    command = ("train", *TINY, "model=resnet_stl10", "model.widths=[4,4,4,4]", "regularizer=patchshuffle")
    goodnoise(*command, "runs_dir=checked")
    assert len(answers()) == 1
    goodnoise(*command, "runs_dir=remembered")
    assert same_runs("checked", "remembered")
