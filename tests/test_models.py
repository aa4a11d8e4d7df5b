import pytest
import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

from goodnoise.experiments.training.network import Regularization, build_model
from goodnoise.models import LeNet, NetworkInNetwork, PlainSVHN, ResNet, caffe
from goodnoise.models.conv_pool import ConvPool
from tests.conftest import composed


def built(experiment):
    return build_model(experiment.model, experiment.dataset.channels, experiment.dataset.size, 10)


@pytest.mark.parametrize(
    ("dataset", "name", "parameters", "multiply_adds", "sites"),
    [
        ("mnist", "lenet", 431_080, 2_293_000, 2),
        ("stl10", "lenet5", 860_726, 8_900_040, 2),
        ("svhn", "plain_svhn", 89_578, 12_298_240, 3),
        ("cifar10", "nin", 966_986, 222_486_528, 3),
        ("cifar10", "resnet110_modified", 1_727_962, 252_887_680, 54),
        ("cifar10", "resnet110_preact", 1_727_962, 252_887_680, 54),
        ("stl10", "resnet_stl10", 2_757_546, 318_728_704, 8),
    ],
)
def test_sizes_and_sites(dataset, name, parameters, multiply_adds, sites):
    experiment = composed(dataset=dataset, model=name, regularizer="patchshuffle", regularizer__layers="all")
    model, shape = built(experiment), experiment.dataset
    assert sum(parameter.numel() for parameter in model.parameters()) == parameters
    seen = []

    class Recorder(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **(kwargs or {}))

    with FlopCounterMode(display=False) as counter, Recorder():
        model(torch.zeros(2, shape.channels, shape.size, shape.size))
    assert counter.get_total_flops() == 4 * multiply_adds
    assert not any("adaptive" in str(op) for op in seen)  # it has no deterministic gradient on CUDA
    assert len(Regularization(model, experiment).seeds) == 1 + sites


@pytest.mark.parametrize("name", ["lenet", "lenet5", "plain_svhn", "nin", "resnet_stl10", "resnet18"])
def test_every_digit_of_the_bitmask_changes_the_output(name):
    stages = len(composed(dataset="cifar10", model=name).model.stages)
    x = torch.randn(2, 3, 64, 64) * 50

    def logits(mask):
        experiment = composed(
            dataset="cifar10",
            model=name,
            regularizer="patchshuffle",
            regularizer__layers=mask,
            regularizer__epsilon=1,
        )
        torch.manual_seed(0)
        model = build_model(experiment.model, 3, 64, 10)
        return model(Regularization(model, experiment).on_input(x))

    plain = logits("0" * (stages + 1))
    for place in range(stages + 1):
        assert not torch.equal(logits("0" * place + "1" + "0" * (stages - place)), plain)


@pytest.mark.parametrize("name", ["lenet", "lenet5", "plain_svhn", "nin", "resnet_stl10"])
@pytest.mark.parametrize(("channels", "size"), [(1, 28), (3, 17), (3, 47)])
def test_a_model_fits_itself_to_the_data(name, channels, size):
    model = build_model(composed(model=name).model, channels, size, 7)
    assert model(torch.zeros(2, channels, size, size)).shape == (2, 7)


@pytest.mark.parametrize(("channels", "side"), [(6, 12), (20, 12), (6, 11), (50, 8)])
@pytest.mark.parametrize("ties", [False, True])
def test_the_fast_pool_equals_pytorchs(channels, side, ties):
    stage = ConvPool(3, channels, 5).to(memory_format=torch.channels_last)
    x = (torch.ones if ties else torch.randn)(4, 3, side, side).contiguous(memory_format=torch.channels_last)
    x.requires_grad_()
    outputs = stage(x), nn.functional.max_pool2d(nn.functional.conv2d(x, stage.weight, stage.bias), 2)
    pull = torch.randn(outputs[0].shape)
    fast, plain = (torch.autograd.grad(y, [x, *stage.parameters()], pull) for y in outputs)
    torch.testing.assert_close((outputs[0], fast), (outputs[1], plain))


def test_lenet_starts_from_caffes_xavier():
    layer = LeNet().hidden
    assert layer.weight.var().item() == pytest.approx(1 / 800, rel=0.02)
    assert not layer.bias.any()


def test_plain_svhn_starts_from_its_small_gaussians():
    model = PlainSVHN()
    assert [model.conv1.weight.std().item(), model.conv2.weight.std().item()] == pytest.approx(
        [1e-4, 0.01], rel=0.1
    )


@pytest.mark.parametrize("last_relu", [True, False])
def test_negative_class_maps_stop_nins_gradient_only_with_its_last_relu(last_relu):
    model = NetworkInNetwork(he_init=True, last_relu=last_relu)
    assert model.block2[0].weight.var().item() == pytest.approx(2 / (96 * 25), rel=0.02)
    nn.init.constant_(model.classifier.bias, -1e3)
    nn.functional.cross_entropy(model(torch.randn(2, 3, 8, 8)), torch.tensor([0, 1])).backward()
    assert model.classifier.weight.grad.any() != last_relu


def test_pools_hang_over_the_edge_and_average_what_is_left():
    x = torch.arange(16.0).view(1, 1, 4, 4)
    assert caffe.average_pool()(x).flatten().tolist() == [5, 6.5, 11, 12.5]
    assert caffe.max_pool()(x).flatten().tolist() == [10, 11, 14, 15]


def test_lrn_works_within_a_channel_and_always_divides_by_nine():
    x = torch.zeros(1, 2, 3, 3)
    x[:, 0], x[:, 1] = 300, 1
    y = caffe.WithinChannelLRN()(x.half())
    expected = [300 * (1 + 5e-5 * count * 300**2 / 9) ** -0.75 for count in (4, 9)]
    assert [y[0, 0, 0, 0], y[0, 0, 1, 1], y[0, 1, 1, 1]] == pytest.approx([*expected, 1], rel=2e-3)


@pytest.mark.parametrize("preactivation", [False, True])
def test_a_shortcut_subsamples_appends_zeros_and_has_no_relu_after_it(preactivation):
    unit = ResNet(depth=8, preactivation=preactivation).stages[1][0]
    nn.init.zeros_(unit.second_half[0].weight)
    x = torch.randn(2, 16, 8, 8)
    assert torch.equal(unit(x), torch.cat([x[:, :, ::2, ::2], torch.zeros(2, 16, 4, 4)], 1))
