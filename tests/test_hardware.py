"""The choice of a device, a precision and the fast paths to try."""

import shutil

import pytest
import torch

from goodnoise.experiments.training.fast import hardware
from goodnoise.experiments.training.fast.hardware import choose_device, choose_tuning
from goodnoise.models import LeNet
from tests.conftest import CPU, composed, options, run_folders


def test_bf16_and_compiling_are_chosen_by_the_machine(monkeypatch):
    def chosen(bf16, compiler, **settings):
        monkeypatch.setattr(hardware, "has_bf16", lambda device: bf16)
        monkeypatch.setattr(shutil, "which", lambda name: compiler)
        return choose_tuning(composed(**settings), options(), torch.device("cpu"), 1)[1:3]

    assert chosen(True, "g++", dataset="cifar10") == (True, True)
    assert chosen(False, "g++", dataset="cifar10") == (False, False)
    assert chosen(True, None, dataset="cifar10") == (True, False)
    assert chosen(True, "g++", dataset="cifar10", recipe__steps=10) == (True, False)
    assert chosen(True, "g++", precision="fp32") == (False, False)


def test_a_gpu_compiles_only_long_runs_of_models_that_gain(monkeypatch):
    def compiled(**settings):
        return choose_tuning(composed(**settings), options(), torch.device("cuda"), 1).compiled

    monkeypatch.setattr(hardware, "has_bf16", lambda device: True)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert compiled(dataset="stl10")
    assert not compiled(dataset="stl10", recipe__steps=1500)
    assert not compiled(dataset="mnist")
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert not compiled(dataset="stl10")


def test_a_missing_compiler_is_named(monkeypatch):
    monkeypatch.setattr(hardware, "has_bf16", lambda device: True)
    monkeypatch.setenv("CXX", "no-such-compiler")
    notes = []
    assert not choose_tuning(composed(dataset="cifar10"), options(), CPU, 1, notes.append).compiled
    assert "needs g++" in notes[0]


def test_a_mac_keeps_the_plain_layout():
    assert choose_tuning(composed(), options(), CPU, 1).channels_last
    assert not choose_tuning(composed(), options(), torch.device("mps"), 1).channels_last


class NewNetwork(LeNet):
    """Its `forward` could draw in Python."""


def test_only_models_that_say_so_are_replayed(monkeypatch):
    for name in ("lenet", "lenet5", "nin", "plain_svhn", "resnet110_preact"):
        assert composed(model=name).model.replayable
    assert not composed(**{"+model.cuda_graph": False}).model.replayable
    assert not composed(**{"model._target_": "torchvision.models.resnet18"}).model.replayable
    assert composed(model="resnet18", **{"+model.cuda_graph": True}).model.replayable
    monkeypatch.setattr("goodnoise.models.NewNetwork", NewNetwork, raising=False)
    assert not composed().model.model_copy(update={"target": "goodnoise.models.NewNetwork"}).replayable


def test_workers_share_the_usable_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(hardware, "_gpu_failure", {"cuda:1": "too old"}.get)
    notes = []
    chosen = [str(choose_device("auto", worker, notes.append)) for worker in range(4)]
    assert chosen == ["cuda:0", "cuda:2", "cuda:2", "cuda:0"]
    assert [note for note in notes if "cannot use cuda:1 (too old)" in note] == notes != []
    with pytest.raises(ValueError, match=r"cuda:3 is not here.*cuda:2"):
        choose_device("cuda:3")
    with pytest.raises(ValueError, match=r"cannot use cuda:1 \(too old\)"):
        choose_device("cuda:1")


@pytest.mark.skipif(torch.cuda.is_available() or torch.backends.mps.is_available(), reason="needs no GPU")
def test_a_card_that_is_counted_but_cannot_be_used_leaves_the_cpu(goodnoise, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    command = ("train", "budget=smoke", "jobs=1", "threads=1")
    assert "device=cpu" in goodnoise(*command, "device=cuda", code=1).err
    assert f"Training on cpu: PyTorch {torch.__version__} cannot use cuda:0" in goodnoise(*command).out
    assert run_folders()
