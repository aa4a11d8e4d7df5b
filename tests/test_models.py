import pytest
import torch
from torch import nn
from torch.overrides import TorchFunctionMode
from torch.utils.flop_counter import FlopCounterMode

from goodnoise.experiments.training.layers import Streams
from goodnoise.experiments.training.setup import build_method, build_model
from goodnoise.models import LeNet, NetworkInNetwork, PlainSVHN, ResNet, caffe
from goodnoise.models.lenet import ConvPool
from tests.conftest import CPU, composed


def built(experiment):
    return build_model(experiment.model, experiment.dataset.channels, experiment.dataset.size, 10)


def method_of(experiment, channels, size):
    return build_method(
        experiment.model, experiment.regularizers, (channels, size, size), 10, 0, Streams(CPU, True)
    )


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
    assert len(method_of(experiment, shape.channels, shape.size).streams.seeds) == 1 + sites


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
        method = method_of(experiment, 3, 64)
        method.reseed(0, 0)
        return method.model(method.regularizers[0](x, None)[0] if method.regularizers else x)

    plain = logits("0" * (stages + 1))
    for place in range(stages + 1):
        assert not torch.equal(logits("0" * place + "1" + "0" * (stages - place)), plain)


@pytest.mark.parametrize("name", ["lenet", "lenet5", "plain_svhn", "nin", "resnet_stl10"])
@pytest.mark.parametrize(("channels", "size"), [(1, 28), (3, 17), (3, 47)])
def test_a_model_fits_itself_to_the_data(name, channels, size):
    model = build_model(composed(model=name).model, channels, size, 7)
    assert model(torch.zeros(2, channels, size, size)).shape == (2, 7)


@pytest.fixture
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.mark.parametrize(
    ("channels", "filters", "kernel", "size"),
    [
        (1, 20, 5, (28, 28)),
        (20, 50, 5, (12, 12)),
        (3, 6, 5, (13, 16)),
        (6, 16, 5, (10, 11)),
        (2, 3, 2, (5, 6)),
    ],
)
def test_the_fast_stage_equals_pytorchs(channels, filters, kernel, size, one_thread):
    torch.manual_seed(0)
    stage = ConvPool(channels, filters, kernel)
    # Small whole numbers are exact in bfloat16 too, and among the windows' maxima many are equal.
    for parameter in stage.parameters():
        parameter.data.random_(-1, 2)
    whole = torch.randint(-1, 2, (32, channels, *size)).float()
    rounding, exact = {"rtol": 1e-4, "atol": 1e-3}, {"rtol": 0, "atol": 0}
    cases = [(torch.randn_like(whole), False, rounding), (whole, False, exact), (whole, True, exact)]
    for x, bf16, tolerance in cases:
        x = x.contiguous(memory_format=torch.channels_last if bf16 else torch.contiguous_format)
        maps = nn.functional.conv2d(x.requires_grad_(), stage.weight, stage.bias)
        plain = nn.functional.max_pool2d(maps.mT, 2).mT  # of equal maxima, ours takes the left column's
        with torch.autocast("cpu", enabled=bf16):
            fast = stage.train()(x)
        assert "WinnersOnly" in fast.grad_fn.name()
        pull = torch.randint(-3, 4, plain.shape).float()
        ours, theirs = (torch.autograd.grad(y, [x, *stage.parameters()], pull) for y in (fast, plain))
        torch.testing.assert_close((fast.float(), ours), (plain, theirs), **tolerance)
        with torch.no_grad():
            assert torch.equal(stage.eval()(x), plain)


def test_the_fast_stage_passes_on_a_nan(one_thread):
    x = torch.zeros(32, 1, 28, 28)
    x[3, 0, 5, 5] = -torch.nan
    stage = ConvPool(1, 20, 5)
    assert torch.equal(stage(x).relu_().isnan(), stage.eval()(x).isnan())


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
