"""The real compiler, on every packaged network. These are the only tests that wait for C++."""

import shutil

import pytest
import torch
from torch import nn

from goodnoise.experiments.training.checks.fast_path import trusted_tuning
from goodnoise.experiments.training.fast.tuning import Tuning
from tests.conftest import CPU, ROOT, composed

pytestmark = [pytest.mark.compiler, pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")]

COMPILED = Tuning(1, bf16=False, compiled=True, cuda_graph=False)
# One unit that keeps the maps' size and one that halves it are all the kinds that a ResNet has.
TWO_UNITS = {"model.depth": 6, "model.widths": [4, 8], "model.stages": ["stages.1.*.first_half"]}
SHUFFLED = {"regularizer": "patchshuffle", "regularizer.layers": "all", "regularizer.epsilon": 0.5}
NETWORKS = {
    "lenet": SHUFFLED,
    "lenet5": {},
    "softmax_regression": {},
    "mlp_1024": {},
    "nin": {},
    "plain_svhn": {},
    "resnet110_modified": TWO_UNITS | SHUFFLED,
    "resnet110_preact": TWO_UNITS,
    "resnet_stl10": TWO_UNITS,
    "resnet18": {"+model.compile_parts": ["maxpool", "layer2.0", "avgpool"]},
    "timm": SHUFFLED | {"model.arch": "test_vit", "model.pretrained": False, "+model.depth": 2},
}


@pytest.fixture(autouse=True)
def _nothing_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def checked(model, **settings):
    experiment = composed(budget="smoke", dataset="cifar10", model=model, **settings)
    experiment = experiment.model_copy(update={"dataset": experiment.dataset.model_copy(update={"size": 16})})
    notes = []
    return trusted_tuning(experiment, 10, CPU, COMPILED, notes.append), notes


def test_the_list_has_every_packaged_network():
    files = (ROOT / "conf/model").glob("*.yaml")
    assert {file.stem for file in files if "/recipe:" in file.read_text(encoding="utf-8")} == set(NETWORKS)


@pytest.mark.parametrize("model", NETWORKS)
def test_a_packaged_network_passes_the_check(model):
    assert checked(model, **NETWORKS[model]) == (COMPILED, [])


def test_the_compilers_wrong_gradient_of_an_overhanging_pool_is_caught(monkeypatch):
    monkeypatch.setattr("goodnoise.models.caffe.average_pool", lambda: nn.AvgPool2d(3, 2, ceil_mode=True))
    tuning, notes = checked("plain_svhn", **{"+model.compile_parts": ["average_pool"]})
    if tuning.compiled and compiler_pools_rightly():
        pytest.skip("this PyTorch has fixed its issue 198119")
    assert tuning == COMPILED._replace(compiled=False)
    assert "without the compiler, with which the gradient of conv" in notes[0]


def compiler_pools_rightly():
    pool, x = nn.AvgPool2d(3, 2, ceil_mode=True), torch.ones(1, 1, 8, 8, requires_grad=True)
    compiled, eager = (torch.autograd.grad(each(x).sum(), x)[0] for each in (torch.compile(pool), pool))
    return torch.allclose(compiled, eager)
