"""The kernels that stand in for PyTorch's 3x3 convolution and batch norm, against PyTorch's in float64."""

import copy

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from goodnoise.experiments.training.fast import fp32_kernels
from goodnoise.experiments.training.fast.fp32_kernels import Fp32Kernels
from goodnoise.experiments.training.fast.hardware import choose_tuning
from goodnoise.models.kernels import winograd
from tests.conftest import CPU, TINY, composed, options, same_runs
from tests.test_training import interrupt_at


@pytest.fixture(autouse=True)
def _at_any_size(monkeypatch):
    monkeypatch.setattr(fp32_kernels, "_LEAST_WORK", 1)
    monkeypatch.setattr(fp32_kernels, "_LEAST_ELEMENTS", 1)


@pytest.fixture(params=[1, 3], ids=["one thread", "three threads"])
def threads(request):
    torch.set_num_threads(request.param)


def maps(*shape):
    return torch.randn(shape).contiguous(memory_format=torch.channels_last)


def outcome(layer, x):
    """All that two passes leave behind, and the name of what computed the output."""
    x = x.clone().requires_grad_()
    y = layer(x)
    y.backward(torch.randn(y.shape, generator=torch.Generator().manual_seed(1)).to(y.dtype))
    gradients = [each.grad for each in layer.parameters() if each.requires_grad]
    return [y, x.grad, *gradients, *layer.buffers()], y.grad_fn


def is_ours(node):
    return hasattr(node, "_forward_cls") or any(each and is_ours(each) for each, _ in node.next_functions)


def agrees_and_is_ours(layer, x):
    expected, _ = outcome(copy.deepcopy(layer).double(), x.double())
    with Fp32Kernels():
        found, node = outcome(layer, x)
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours - theirs).double().abs().max() <= 3e-5 * theirs.abs().max()
    return is_ours(node)


@pytest.mark.parametrize(
    ("shape", "filters"),
    [
        ((5, 16, 32, 32), 16),  # several rounds of tiles
        ((7, 32, 13, 10), 48),  # tiles that reach over the edge, and a last round that is not full
        ((70, 48, 3, 3), 16),
        ((2, 16, 6, 5), 32),
        ((1, 16, 1, 1), 16),
    ],
    ids=str,
)
def test_a_convolution_has_pytorchs_values_and_gradients(shape, filters, threads):
    assert agrees_and_is_ours(nn.Conv2d(shape[1], filters, 3, padding=1), maps(*shape))


@pytest.mark.parametrize("shape", [(8, 16, 12, 12), (5, 3, 7, 5), (2, 600, 2, 2)], ids=str)
@pytest.mark.parametrize("momentum", [0.1, None])
def test_batch_norm_has_pytorchs_values_gradients_and_running_statistics(shape, momentum, threads):
    norm = nn.BatchNorm2d(shape[1], momentum=momentum, eps=0.01)
    for parameter in norm.parameters():
        nn.init.normal_(parameter)
    assert agrees_and_is_ours(norm, 3 * maps(*shape) + 20)


def test_a_frozen_layer_passes_the_gradient_on_and_a_relu_may_work_in_place():
    conv = nn.Conv2d(16, 16, 3, padding="same", bias=False).requires_grad_(False)
    assert agrees_and_is_ours(nn.Sequential(conv, nn.BatchNorm2d(16), nn.ReLU(True)), maps(2, 16, 4, 4))


@pytest.mark.parametrize(
    "layer",
    [
        nn.Conv2d(16, 16, 3),
        nn.Conv2d(16, 24, 3, padding=1),
        nn.Conv2d(16, 16, 3, padding=1, stride=(1, 2)),
        nn.Conv2d(16, 16, 3, padding=1, dilation=2),
        nn.Conv2d(16, 16, 3, padding=1, groups=2),
        nn.Conv2d(16, 16, 3, padding=1, padding_mode="reflect"),
        nn.Conv2d(16, 16, (3, 1), padding=1),
        nn.BatchNorm2d(16).eval(),
        nn.BatchNorm2d(16, affine=False),
        nn.BatchNorm2d(16, track_running_stats=False),
    ],
    ids=str,
)
def test_other_layers_are_left_to_pytorch(layer):
    assert not agrees_and_is_ours(layer, maps(2, 16, 8, 8))


@pytest.mark.parametrize("layer", [nn.Conv2d(32, 16, 3, padding=1), nn.BatchNorm2d(32)], ids=str)
def test_a_layer_of_the_wrong_width_fails_with_pytorchs_message(layer):
    with Fp32Kernels(), pytest.raises(RuntimeError, match=r"32|16"):
        layer(maps(2, 16, 8, 8))


def test_checkpointed_activations_give_the_right_gradients():
    class Checkpointed(nn.Sequential):
        def forward(self, x):
            return checkpoint(super().forward, x, use_reentrant=False)

    layers = Checkpointed(nn.Conv2d(16, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16))
    assert not agrees_and_is_ours(layers, maps(4, 16, 8, 8))


@pytest.mark.parametrize("layer", [nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16)], ids=str)
def test_second_derivatives_are_refused(layer):
    x = maps(2, 16, 4, 4).requires_grad_()
    with Fp32Kernels(), pytest.raises(RuntimeError, match="second derivatives"):
        torch.autograd.grad(layer(x).sum(), x, create_graph=True)


def test_only_long_runs_in_fp32_on_few_threads_of_a_cpu_use_them():
    def chosen(device=CPU, threads=1, precision="fp32", **settings):
        experiment = composed(dataset="cifar10", precision=precision, **settings)
        return choose_tuning(experiment, options(), device, threads).fp32_kernels

    assert chosen()
    assert not chosen(precision="bf16")
    assert not chosen(recipe__steps=20)
    assert not chosen(threads=16)
    assert not chosen(torch.device("mps"))


@pytest.fixture
def resnet(monkeypatch, tmp_path):
    """The command for a short run that chooses the kernels."""
    monkeypatch.setattr("goodnoise.experiments.training.fast.hardware._FP32_KERNELS_AFTER", 10)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return "train", *TINY, "model=resnet110_modified", "model.depth=8", "precision=fp32", "recipe.steps=20"


def test_a_run_takes_them_and_resumes_exactly(goodnoise, resnet, monkeypatch):
    assert "without" not in goodnoise(*resnet, "runs_dir=unbroken").out
    with monkeypatch.context() as patch:
        interrupt_at(patch, 5)
        goodnoise(*resnet, code=130)
    monkeypatch.setattr("goodnoise.experiments.training.fast.hardware._FP32_KERNELS_AFTER", 1000)
    assert "from step 6" in goodnoise(*resnet).out
    assert same_runs("unbroken", "runs")
    goodnoise(*resnet, "runs_dir=without")
    assert not same_runs("without", "runs")  # they round otherwise


def test_a_wrong_one_is_caught(goodnoise, resnet, monkeypatch):
    right = winograd._convolve
    monkeypatch.setattr(winograd, "_convolve", lambda x, filters, flip: right(x, filters, flip=False))
    assert "Training without the kernels for 3x3 convolutions" in goodnoise(*resnet).out
