import copy
import itertools
import math
import os
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import chisquare
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from goodnoise.regularizers import PatchShuffle, patch_shuffle
from goodnoise.regularizers.kernels.shuffle import _triton_runs_on
from goodnoise.regularizers.patchshuffle import algorithm_1

shapes = st.tuples(st.integers(1, 3), st.integers(1, 4), st.integers(1, 13), st.integers(1, 13))
patches = st.tuples(st.integers(1, 10), st.integers(1, 10))
layouts = st.sampled_from([torch.contiguous_format, torch.channels_last])
by_result_name = st.sampled_from(["elements", "rows_and_columns"])


def numbered(*shape):
    return torch.arange(math.prod(shape), dtype=torch.float64).view(shape)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


@given(shapes, patches, layouts, st.booleans(), by_result_name)
def test_every_patch_keeps_its_values_and_the_input_is_unchanged(shape, patch, layout, per_channel, permute):
    x = numbered(*shape).contiguous(memory_format=layout)
    y = patch_shuffle(x, patch, 1, per_channel=per_channel, permute=permute)
    assert torch.equal(x, numbered(*shape))
    assert y.stride() == x.stride()
    for top, left in itertools.product(range(0, shape[2], patch[0]), range(0, shape[3], patch[1])):
        before, after = (t[..., top : top + patch[0], left : left + patch[1]].flatten(2) for t in (x, y))
        assert torch.equal(after.sort().values, before)


@given(shapes, patches, layouts, layouts, st.booleans())
def test_the_gradient_is_the_inverse_permutation(shape, patch, layout, gradient_layout, per_channel):
    x = numbered(*shape).contiguous(memory_format=layout).requires_grad_()
    y = patch_shuffle(x, patch, 0.6, per_channel=per_channel)
    y.backward(y.detach().contiguous(memory_format=gradient_layout))
    assert torch.equal(x.grad, x)


def test_second_derivatives():
    x = torch.randn(2, 2, 3, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: patch_shuffle(x, 2, 1, generator=seeded()) ** 2, x)


@given(shapes, patches)
def test_the_draws_do_not_depend_on_how_the_tensor_is_stored(shape, patch):
    x = numbered(*shape)
    stored = [
        x.contiguous(memory_format=torch.channels_last),
        x.mT.contiguous().mT,
        x.repeat_interleave(2, 3)[..., ::2],
    ]
    expected = patch_shuffle(x, patch, 0.7, generator=seeded())
    assert all(torch.equal(patch_shuffle(each, patch, 0.7, generator=seeded()), expected) for each in stored)


@pytest.mark.parametrize(
    "dtype",
    [torch.bool, torch.uint8, torch.int32, torch.float16, torch.bfloat16, torch.float64, torch.complex128],
)
def test_dtypes(dtype):
    x = numbered(2, 3, 4, 5) % 7
    expected = patch_shuffle(x, 2, 1, generator=seeded()).to(dtype)
    assert torch.equal(patch_shuffle(x.to(dtype), 2, 1, generator=seeded()), expected)


@given(shapes, patches, layouts, st.booleans(), by_result_name)
def test_the_way_by_index_gives_the_same_result(shape, patch, layout, per_channel, permute):
    x = numbered(*shape).contiguous(memory_format=layout)
    wide = x.to(torch.complex128).requires_grad_()  # too wide for the kernels
    expected, y = (
        patch_shuffle(each, patch, 0.7, per_channel=per_channel, permute=permute, generator=seeded())
        for each in (x, wide)
    )
    assert torch.equal(y.real, expected)
    assert torch.equal(torch.autograd.grad(y, wide, y)[0], wide)


def test_neighbouring_seeds_and_patches_are_independent():
    layer, x, orders = PatchShuffle((1, 3), 1), numbered(3).repeat(1, 1, 1, 2), []
    for seed in range(8001):
        layer.seed = torch.tensor(seed)
        orders.append(layer(x).view(2, 3))
    both = torch.stack(orders).numpy()
    for pairs in (both.reshape(-1, 6), np.hstack([both[1:, 0], both[:-1, 0]])):
        _, counts = np.unique(pairs, axis=0, return_counts=True)
        assert len(counts) == 36
        assert chisquare(counts).pvalue > 1e-3


def test_single_images_and_empty_batches():
    x = numbered(3, 6, 6)
    assert torch.equal(
        patch_shuffle(x, 2, 1, generator=seeded()), patch_shuffle(x[None], 2, 1, generator=seeded())[0]
    )
    assert patch_shuffle(torch.empty(0, 3, 4, 4), 2, 1).shape == (0, 3, 4, 4)


@pytest.mark.parametrize(("prefix", "grid"), [(0, None), (1, None), (5, (2, 8))])
def test_other_layouts_shuffle_the_same_maps(prefix, grid):
    maps = numbered(2, 3, *(grid or (4, 4)))
    expected = patch_shuffle(maps, 2, 1, generator=seeded())
    last = patch_shuffle(maps.permute(0, 2, 3, 1).contiguous(), 2, 1, layout="NHWC", generator=seeded())
    assert torch.equal(last, expected.permute(0, 2, 3, 1))

    first = -1 - numbered(2, prefix, 3)
    tokens = torch.cat([first, maps.flatten(2).mT], 1).requires_grad_()
    shuffled = patch_shuffle(tokens, 2, 1, layout="tokens", prefix=prefix, grid=grid, generator=seeded())
    assert torch.equal(shuffled, torch.cat([first, expected.flatten(2).mT], 1))
    assert torch.equal(torch.autograd.grad(shuffled, tokens, shuffled)[0], tokens)
    layer = PatchShuffle(2, 1, layout="tokens", prefix=prefix, grid=grid)
    layer.seed = torch.tensor(3)
    assert torch.equal(torch.compile(layer, fullgraph=True, backend="aot_eager")(tokens), layer(tokens))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layout": "NLC"}, "layout must be.*'NLC'"),
        ({"layout": "NHWC"}, "expects N x H x W x C"),
        ({"prefix": 1}, "need layout='tokens'"),
        ({"layout": "tokens"}, "17 tokens after prefix=0 do not form a square"),
        ({"layout": "tokens", "prefix": -1}, "prefix must be"),
        ({"layout": "tokens", "prefix": 17}, "the 0 tokens"),
        ({"layout": "tokens", "grid": 4}, "grid must be"),
        ({"layout": "tokens", "prefix": 1, "grid": (4, 5)}, "a grid of 4 x 5"),
    ],
)
def test_a_layout_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        PatchShuffle(2, 1, **arguments)(torch.zeros(2, 17, 8))


def test_without_triton_a_gpu_takes_the_other_way_and_says_why(monkeypatch):
    zeros, gpu = torch.zeros, torch.device("cuda", 99)
    monkeypatch.setattr(torch, "zeros", lambda *shape, dtype, device: zeros(*shape, dtype=dtype))
    monkeypatch.setitem(sys.modules, "triton", None)
    monkeypatch.delitem(sys.modules, "goodnoise.regularizers.kernels.cuda_swaps", raising=False)
    with pytest.warns(UserWarning, match="Triton cannot run.*ModuleNotFoundError"):
        assert not _triton_runs_on(gpu)


def test_channels_switch_independently_at_rate_epsilon():
    x = numbered(4000, 2, 8, 8)
    hit = (patch_shuffle(x, 2, 0.3) != x).flatten(2).any(2).double()
    assert hit.mean() == pytest.approx(0.3, abs=0.02)
    assert hit.prod(1).mean() == pytest.approx(0.09, abs=0.015)


def test_without_per_channel_colours_move_together():
    x = numbered(2000, 1, 8, 8).expand(-1, 3, -1, -1)
    y = patch_shuffle(x, 2, 0.3, per_channel=False)
    assert torch.equal(y, y[:, :1].expand_as(y))
    assert (y != x).flatten(1).any(1).double().mean() == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize(
    ("size", "patch", "permute", "orders"),
    [
        ((1, 2), (1, 2), "elements", 2),
        ((2, 2), (2, 2), "elements", 24),
        ((2, 3), (2, 3), "elements", 720),
        ((2, 2), (9, 9), "elements", 24),
        ((2, 2), (2, 2), "rows_and_columns", 4),
        ((3, 3), (3, 3), "rows_and_columns", 36),
    ],
)
def test_all_orders_are_equally_likely(size, patch, permute, orders):
    y = patch_shuffle(numbered(*size).expand(20_000, 1, *size), patch, 1, permute=permute)
    _, counts = np.unique(y.flatten(1), axis=0, return_counts=True)
    assert len(counts) == orders
    assert chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("side", [3, 4, 6, 9])
def test_every_element_lands_anywhere_equally_often(side):
    y = patch_shuffle(numbered(side, side).expand(8000, 1, side, side), side, 1).flatten(1).long()
    counts = torch.bincount((y + torch.arange(side**2) * side**2).flatten())
    assert chisquare(counts, ddof=2 * side**2 - 2).pvalue > 1e-4


def test_ragged_edges_are_shuffled():
    x = numbered(50, 1, 32, 32)
    moved = (patch_shuffle(x, 3, 1) != x).any(0)
    assert moved.all()


def test_patches_maps_and_calls_draw_afresh():
    x = numbered(4, 4).repeat(2, 2, 2, 2)
    layer = PatchShuffle(4, 1)
    blocks = torch.cat([layer(x), layer(x)]).unfold(2, 4, 4).unfold(3, 4, 4).reshape(-1, 16)
    assert len(blocks.unique(dim=0)) == len(blocks)


def test_evaluation_and_zero_epsilon_are_the_identity_and_draw_nothing():
    x, state = numbered(2, 2, 4, 4), torch.get_rng_state()
    assert PatchShuffle(2, 1).eval()(x) is x
    assert PatchShuffle(2, 0)(x) is x
    assert patch_shuffle(x, 2, 1, training=False) is x
    assert torch.equal(torch.get_rng_state(), state)


def test_the_output_may_be_changed_in_place():
    x = torch.randn(2, 2, 4, 4, requires_grad=True)
    PatchShuffle(2, 1e-9)(x).relu_().sum().backward()
    assert torch.equal(x.grad, (x > 0).float())


@pytest.mark.parametrize(
    "arguments",
    [
        {"patch_size": 0},
        {"patch_size": 2.5},
        {"patch_size": (2, 2, 2)},
        {"patch_size": "2by2"},
        {"patch_size": True},
        {"epsilon": 7},
        {"epsilon": math.nan},
        {"epsilon": "0.1"},
        {"per_channel": "no"},
        {"permute": "rows"},
    ],
)
def test_bad_arguments_are_refused_when_built_and_quoted(arguments):
    ((name, value),) = arguments.items()
    with pytest.raises(ValueError, match=f"{name}.*{re.escape(repr(value))}"):
        PatchShuffle(**arguments)


def test_bad_inputs_are_refused():
    with pytest.raises(ValueError, match=r"\(4, 4\)"):
        PatchShuffle()(torch.zeros(4, 4))
    with pytest.raises(TypeError, match="ndarray"):
        PatchShuffle()(np.zeros((1, 4, 4)))


def small_network():
    return nn.Sequential(nn.Conv2d(2, 3, 1), nn.ReLU(), PatchShuffle(2, 0.7), nn.Conv2d(3, 2, 3))


def gradients(forward, model):
    torch.manual_seed(1)
    return torch.autograd.grad(forward(torch.randn(3, 2, 6, 6)).square().sum(), list(model.parameters()))


def test_activation_checkpointing_gives_the_plain_gradient():
    model = small_network()
    recomputed = gradients(lambda x: checkpoint(model, x, use_reentrant=False), model)
    torch.testing.assert_close(recomputed, gradients(model, model))


def test_copies_and_pickles_behave_alike():
    model = small_network()
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        torch.testing.assert_close(gradients(twin, twin), gradients(model, model))


def test_autocast():
    with torch.autocast("cpu", torch.bfloat16):
        assert small_network()[:3](torch.randn(1, 2, 4, 4)).dtype == torch.bfloat16


def test_compiled_calls_are_independent_and_have_the_right_gradient():
    layer = PatchShuffle(4, 1)
    twice = torch.compile(lambda x: (layer(x), layer(x)), fullgraph=True)
    x = numbered(2, 3, 8, 8).contiguous(memory_format=torch.channels_last).requires_grad_()
    first, second = twice(x)
    assert not torch.equal(first, second)
    assert not torch.equal(first, twice(x)[0])
    assert first.stride() == x.stride()
    torch.autograd.backward([first, second], [first.detach(), second.detach()])
    assert torch.equal(x.grad, 2 * x)


@pytest.mark.filterwarnings("ignore:This (DataLoader|process)")
def test_loader_workers_and_epochs_draw_afresh():
    pipeline = transforms.Compose(
        [transforms.PILToTensor(), lambda x: numbered(1, 8, 8).byte(), PatchShuffle(4, 1, per_channel=False)]
    )
    images = datasets.FakeData(8, (1, 8, 8), transform=pipeline)
    loader = DataLoader(images, batch_size=2, num_workers=2, multiprocessing_context="fork")
    seen = torch.cat([batch for _ in range(2) for batch, _ in loader]).flatten(1)
    assert len(seen.unique(dim=0)) == 16


def test_importing_the_layer_loads_torch_alone():
    code = "import sys, goodnoise.regularizers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"hydra", "sklearn", "pandas", "matplotlib", "torchvision", "pydantic", "numba"} & set(loaded)


def test_the_gpus_kernel_makes_the_cpus_swaps_in_tritons_interpreter():
    pytest.importorskip("triton")
    code = """if True:
        import itertools, torch
        from goodnoise.regularizers.kernels import cpu_swaps, cuda_swaps

        layouts, either = [torch.contiguous_format, torch.channels_last], [False, True]
        readings = [[((2, 3), (1, 1))], [((9, 1), (1, 2)), ((1, 2), (9, 1))]]
        for layout, passes, per_channel, inverse in itertools.product(layouts, readings, either, either):
            x = torch.arange(420).view(4, 3, 5, 7).contiguous(memory_format=layout)
            for kernel, copy in zip((cpu_swaps, cuda_swaps), copies := [x.clone(), x.clone()]):
                kernel.shuffle_(copy, torch.tensor(2**61 + 5), passes, 0.6, per_channel, inverse)
            assert torch.equal(*copies) and not torch.equal(x, copy)
    """
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"TRITON_INTERPRET": "1"}, check=True)


@pytest.mark.parametrize("per_channel", [True, False])
@pytest.mark.parametrize("patch", [(2, 2), (1, 3), (3, 2), (9, 9)])
def test_the_kernels_are_algorithm_1_with_some_switches_and_scores(patch, per_channel):
    """Shuffling the positions' numbers shows the draws. With them, values and gradients must be the same."""
    shape, arguments = (6, 3, 5, 7), {"patch_size": patch, "epsilon": 0.6, "per_channel": per_channel}
    positions = torch.arange(35).view(5, 7).expand(shape)
    origins = patch_shuffle(positions, **arguments, generator=torch.Generator().manual_seed(1))
    switches = (origins != positions).flatten(2).any(2)[..., None, None]
    scores = origins.flatten(2).argsort().view(shape) / 35  # each element's new position, as its rank
    x, weights = torch.randn(shape, requires_grad=True), torch.randn(shape)
    fast = patch_shuffle(x, **arguments, generator=torch.Generator().manual_seed(1))
    plain = algorithm_1(x, switches, scores, *patch)
    assert 0 < switches.sum() < switches.numel()
    assert torch.equal(fast, plain)
    assert torch.equal(*(torch.autograd.grad(y, x, weights)[0] for y in (fast, plain)))


def test_the_kernels_draw_as_algorithm_1_does():
    """A 2x3 map in 2x2 patches has 4! orders of its first patch, times 2 of the edge."""
    x = torch.arange(6).view(2, 3).expand(4000, 5, 2, 3)
    plain = algorithm_1(x, torch.rand(4000, 5, 1, 1) < 0.7, torch.rand(x.shape), 2, 2)
    (orders, counts), (plain_orders, plain_counts) = (
        y.reshape(-1, 6).unique(dim=0, return_counts=True) for y in (patch_shuffle(x, 2, 0.7), plain)
    )
    assert len(orders) == 48
    assert torch.equal(orders, plain_orders)
    assert stats.chi2_contingency([counts.tolist(), plain_counts.tolist()]).pvalue > 0.001


def test_torch_func_agrees_with_autograd():
    layer, x = PatchShuffle(2, 1), torch.randn(1, 2, 4, 4)
    layer.seed = torch.tensor(3)
    expected = torch.autograd.functional.jacobian(layer, x)
    assert not torch.equal(expected.view(32, 32), expected.view(32, 32).T)  # so the inverse would not pass
    assert torch.equal(torch.func.jacrev(layer)(x), expected)
    assert torch.equal(torch.func.jacfwd(layer)(x), expected)


@pytest.mark.parametrize("randomness", ["same", "different"])
def test_gradients_for_each_sample(randomness):
    def loss(image):
        shuffled = PatchShuffle(2, 1)(image)
        return shuffled.square().sum() / 2, shuffled

    images = torch.randn(3, 8, 8).expand(4, -1, -1, -1)
    gradients, shuffled = torch.func.vmap(torch.func.grad(loss, has_aux=True), randomness=randomness)(images)
    assert torch.equal(gradients, images)
    assert not torch.equal(shuffled[0], images[0])
    assert torch.equal(shuffled[0], shuffled[1]) == (randomness == "same")


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_scripted_it_evaluates_and_refuses_to_train():
    scripted, x = torch.jit.script(nn.Sequential(PatchShuffle(2, 1)).eval()), torch.randn(2, 3, 4, 4)
    assert torch.equal(scripted(x), x)
    with pytest.raises(torch.jit.Error):
        scripted.train()(x)


def test_a_later_process_loads_the_kernels_and_survives_a_damaged_cache(tmp_path):
    script = (
        "import torch; from goodnoise.regularizers import patch_shuffle;"
        "from goodnoise.regularizers.kernels.cpu_swaps import _swap; torch.manual_seed(0);"
        "print(patch_shuffle(torch.arange(16.).view(1, 4, 4), 2, 1.0).tolist(), len(_swap.stats.cache_hits))"
    )

    def shuffled_and_hits():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).rsplit(
            " ", 1
        )

    first, hits = shuffled_and_hits()
    assert int(hits) == 0
    assert shuffled_and_hits() == [first, "1\n"]
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(b"")
    assert shuffled_and_hits() == [first, "0\n"]
