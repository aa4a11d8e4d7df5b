import itertools
import json
import signal

import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

from goodnoise.experiments import load_run
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.training.checks.fast_path import trusted_tuning
from goodnoise.experiments.training.fast.cuda_graph import Replay
from goodnoise.experiments.training.fast.tuning import Tuning
from goodnoise.experiments.training.train import Trainer
from goodnoise.regularizers import PatchShuffle, patch_shuffle
from tests.conftest import composed, is_a_run, options, run_folders, trainer_of, weights

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

GPU = torch.device("cuda", 0)
SMALL = {"budget": "smoke", "dataset": "cifar10", "recipe.batch_size": 16, "recipe.lr": 0.001}
SHUFFLED = {"regularizer": "patchshuffle", "regularizer.layers": "all", "regularizer.epsilon": 0.5}
RESNET = {"model.depth": 14, "model.widths": [8, 8, 16]}
DROPOUT = {"+model.dropout": 0.5}


def numbered(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32).view(shape)


def seeded():
    return torch.Generator().manual_seed(0)


@pytest.mark.parametrize("permute", ["elements", "rows_and_columns"])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_the_layer_gives_the_cpus_result_and_the_inverse_gradient(layout, permute):
    shapes = [(1, 1, 1, 1), (5, 3, 7, 9), (8, 32, 48, 48)]
    patches = [(1, 1), (1, 2), (2, 2), (4, 4), (6, 6), (50, 3)]
    for shape, patch, epsilon, per_channel in itertools.product(shapes, patches, [0.3, 1], [True, False]):
        x = numbered(*shape).contiguous(memory_format=layout)
        there = x.cuda().requires_grad_()
        expected, y = (
            patch_shuffle(each, patch, epsilon, per_channel=per_channel, permute=permute, generator=seeded())
            for each in (x, there)
        )
        assert torch.equal(y.cpu(), expected)
        assert torch.equal(torch.autograd.grad(y, there, y)[0], there)


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.float64, torch.complex128])
def test_dtypes(dtype):
    x = (numbered(2, 3, 4, 5) % 7).to(dtype)
    y = patch_shuffle(x.cuda(), 2, 1, generator=seeded())
    assert torch.equal(y.cpu(), patch_shuffle(x, 2, 1, generator=seeded()))


def test_a_users_cuda_graph_draws_afresh_at_each_replay():
    layer, x, graph = PatchShuffle(4, 1), numbered(2, 3, 8, 8).cuda(), torch.cuda.CUDAGraph()
    layer(x)
    with torch.cuda.graph(graph):
        y = layer(x)
    replays = torch.stack([graph.replay() or y.clone() for _ in range(3)])
    assert len(replays.unique(dim=0)) == 3


def test_compiled_and_checkpointed_calls_have_the_right_gradient():
    layer = PatchShuffle(4, 1)
    compiled = torch.compile(lambda x: (layer(x), layer(x)), fullgraph=True)
    for twice in (compiled, lambda x: checkpoint(lambda x: (layer(x), layer(x)), x, use_reentrant=False)):
        x = numbered(2, 3, 8, 8).cuda().contiguous(memory_format=torch.channels_last).requires_grad_()
        first, second = twice(x)
        assert not torch.equal(first, second)
        torch.autograd.backward([first, second], [first.detach(), second.detach()])
        assert torch.equal(x.grad, 2 * x)


def is_replayed(trainer):
    return isinstance(trainer.forward_backward, Replay)


def learnt(trainer):
    """How four steps change the weights, and batch norm's statistics after them."""
    flat = nn.utils.parameters_to_vector
    before = flat(p.detach().contiguous() for p in trainer.method.model.parameters())
    for _ in range(4):
        trainer.train_step()
    change = flat(p.detach().contiguous() for p in trainer.method.model.parameters()) - before
    return change.cpu(), [buffer.cpu() for buffer in trainer.method.model.buffers()]


def assert_learn_alike(trainer, reference):
    (change, statistics), (expected, expected_statistics) = learnt(trainer), learnt(reference)
    # Rounding can flip a ReLU, which costs a per cent. Other draws in any step cost tens.
    assert (change - expected).norm() < 0.03 * expected.norm()
    torch.testing.assert_close(statistics, expected_statistics, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "model", [{"model": "lenet"}, {"model": "lenet5"}, {"model": "plain_svhn"}, RESNET], ids=str
)
def test_replayed_steps_learn_what_the_cpus_do(model):
    experiment = composed(**SMALL, **SHUFFLED, **model)
    trainer = trainer_of(experiment, device=GPU)
    assert is_replayed(trainer)
    assert_learn_alike(trainer, trainer_of(experiment))


@pytest.mark.parametrize(
    "model", [RESNET | DROPOUT, {"model": "nin", "recipe": "resnet_cifar", "+model.he_init": True}], ids=str
)
def test_replayed_dropout_draws_what_eager_dropout_does(model):
    replayed, eager = (
        trainer_of(composed(**SMALL, **SHUFFLED, **model, **{"+model.cuda_graph": graph}), device=GPU)
        for graph in (True, False)
    )
    assert is_replayed(replayed)
    assert not is_replayed(eager)
    assert_learn_alike(replayed, eager)


def test_compiled_and_replayed_steps_learn_what_the_cpus_do():
    experiment = composed(
        **SMALL,
        **SHUFFLED,
        **{"model.depth": 6, "model.widths": [8], "model.stages": ["stages.0.*.first_half"]},
    )
    assert_learn_alike(trainer_of(experiment, compiled=True, device=GPU), trainer_of(experiment))


@pytest.mark.parametrize("model", [{"model": "plain_svhn"}, {"model": "nin"}, RESNET | DROPOUT], ids=str)
def test_every_fast_path_passes_its_check(model):
    wanted, notes = Tuning(1, bf16=False, compiled=True), []
    tuning = trusted_tuning(composed(**SMALL, **SHUFFLED, **model), 10, GPU, wanted, notes.append)
    assert (tuning, notes) == (wanted, [])


def test_the_layer_gives_the_same_result_without_triton():
    layer, x = PatchShuffle(2, 0.5), numbered(5, 3, 7, 9).cuda()
    layer.seed = torch.tensor(7)
    with_triton = layer(x)
    layer.use_own_kernels = False
    assert torch.equal(layer(x), with_triton)


def test_a_layer_with_its_own_draws_is_not_replayed():
    trainer = trainer_of(composed(**SMALL, **RESNET, regularizer="dropblock"), device=GPU)
    assert not is_replayed(trainer)
    assert learnt(trainer)[0].isfinite().all()


def test_a_run_resumes_and_its_network_repeats_its_error_on_the_cpu(goodnoise, monkeypatch):
    settings = SMALL | SHUFFLED | RESNET | DROPOUT | {"recipe.steps": 20, "precision": "fp32"}
    command = ["train", "device=cuda", *(f"{key}={value}" for key, value in settings.items())]
    goodnoise(*command, "runs_dir=unbroken")
    train_step = Trainer.train_step

    def interrupted(self):
        if self.step == 10 and is_a_run(self):
            signal.raise_signal(signal.SIGINT)
        train_step(self)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_step", interrupted)
        goodnoise(*command, code=130)
    assert "from step 11" in goodnoise(*command).out
    torch.testing.assert_close(weights(), weights("unbroken"), rtol=1e-3, atol=1e-4)

    (folder,) = run_folders()
    record = json.loads((folder / "record.json").read_text())
    test = Split.of(*load_images(composed(**SMALL).dataset, options()).data[2:4])
    wrong = load_run(folder)(test.images).argmax(1) != test.labels
    assert 100 * wrong.double().mean() == pytest.approx(record["results"]["error"])
    assert record["hardware"] == torch.cuda.get_device_name(GPU)
