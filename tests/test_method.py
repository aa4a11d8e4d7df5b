"""What a user can add without changing our source: regularizers of every kind, metrics and optimizers."""

import json
import shutil
import textwrap
from pathlib import Path

import pytest
import torch
from torch import nn

from goodnoise.experiments import load_run
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.schema import _code_identity
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.store.keys import fingerprint
from goodnoise.experiments.training.optimizers import learning_rate
from tests.conftest import (
    ROOT,
    TINY,
    composed,
    options,
    rows,
    run_folders,
    same_runs,
    same_tensors,
    trainer_of,
    weights,
    write,
)
from tests.test_docs import write_files
from tests.test_training import interrupt_at

MINE = ("train", *TINY, "--config-dir", "mine")


@pytest.fixture(autouse=True)
def _the_docs_examples():
    write_files("extending.md")


def mine(**settings):
    with composing(Path("mine")) as composer:
        return composer.experiment({"budget": "smoke", **settings}).experiment


def own_regularizer(name, methods):
    header = "import numpy, torch\nfrom goodnoise.regularizers import *\nclass Own(Regularizer):\n"
    write(f"mine/{name}.py", header + textwrap.indent(textwrap.dedent(methods), "    "))
    write(f"mine/regularizer/{name}.yaml", f"_target_: {name}.Own")
    return f"regularizer={name}"


def results(folder):
    return json.loads((folder / "record.json").read_text())["results"]


def smoke_test_set():
    return Split.of(*load_images(composed(budget="smoke").dataset, options()).data[2:4])


def test_mixed_labels_reach_the_loss():
    trainer, seen = trainer_of(mine(regularizer="blend")), []
    trainer.method.model.register_forward_hook(lambda _, inputs, logits: seen.extend([inputs[0], logits]))
    loss, (clean, labels), (mixed, logits) = trainer.compute_gradients(0), trainer.batches[0], seen
    share = ((mixed - clean).sum((1, 2, 3)) / (clean.roll(1, 0) - clean).sum((1, 2, 3)))[0]
    own, partners = (nn.functional.cross_entropy(logits, each) for each in (labels, labels.roll(1)))
    assert 0.01 < share < 0.5
    assert loss.item() == pytest.approx(own.lerp(partners, share).item(), rel=1e-4)
    assert loss.item() != pytest.approx(own.item(), rel=1e-4)


def test_a_penalty_is_added_and_a_learned_weight_follows_it():
    trainer, logits = trainer_of(mine(regularizer="jitter")), []
    trainer.method.model.register_forward_hook(lambda *passed: logits.append(passed[-1]))
    loss = trainer.compute_gradients(0)
    plain = nn.functional.cross_entropy(logits[0], trainer.batches[0][1])
    assert (loss - plain).item() == pytest.approx(0.02, rel=1e-3)
    trainer.train_step()
    assert trainer.method.regularizers[0].log_sd.item() != -2


@pytest.mark.parametrize(
    "settings",
    [
        ["regularizer=jitter+patchshuffle+blend", "regularizer.layers=all"],
        ["recipe.momentum=0", "+recipe.optimizer={_target_:torch.optim.AdamW}"],
    ],
)
def test_a_regularizers_weights_and_any_optimizer_resume_exactly(goodnoise, monkeypatch, settings):
    command = (*MINE, "recipe.steps=20", *settings)
    goodnoise(*command, "runs_dir=unbroken")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 10)
        goodnoise(*command, code=130)
    assert "from step 11" in goodnoise(*command).out
    assert same_runs("unbroken", "runs")


def test_weights_pt_is_the_bare_models_and_load_run_has_the_rest(goodnoise):
    write("mine/regularizer/prelu.yaml", "layers: all\nlayer: {_target_: torch.nn.PReLU}")
    goodnoise(*MINE, "regularizer=prelu+jitter")
    goodnoise(*MINE, "regularizer=prelu", "runs_dir=layers")
    bare = trainer_of(mine()).method.model.state_dict().keys()
    assert [state.keys() for folder in ("runs", "layers") for state in weights(folder).values()] == [bare] * 2
    assert load_run(run_folders()[0]).method.regularizers[1].log_sd.item() != -2
    assert load_run(run_folders("layers")[0])(torch.zeros(1, 1, 28, 28)).shape == (1, 10)


def test_a_regularizers_own_prediction_is_measured_and_repeats(goodnoise):
    methods = """
    def predict(self, classify, images):
        return -classify(images + torch.randn_like(images) / 10)
    """
    goodnoise(*MINE, own_regularizer("contrary", methods), "recipe.steps=40")
    (folder,), test = run_folders(), smoke_test_set()
    network = load_run(folder)
    assert results(folder)["error"] == 100
    assert torch.equal(network.logits(test), network.logits(test))
    assert (network.model(network.preprocessor(test.images)).argmax(1) == test.labels).any()


def test_a_regularizers_draws_change_nothing_else(goodnoise):
    methods = """
    def setup(self, model, task):
        torch.rand(5)
        attach(model, task.stages, lambda: task.own_stream(torch.nn.Dropout(1e-12)))

    def forward(self, images, targets):
        return images + 0 * torch.rand(()), targets

    def penalty(self, logits):
        return 0 * torch.rand(())
    """
    with_dropout = (*MINE, "dataset=cifar10", "model.depth=8", "+model.dropout=0.5", "precision=fp32")
    goodnoise(*with_dropout, "regularizer=patchshuffle")
    goodnoise(*with_dropout, own_regularizer("only_draws", methods) + "+patchshuffle")
    assert same_tensors(*weights().values())


def test_a_regularizer_draws_anew_at_each_step_and_seed():
    trainer, x = trainer_of(mine(regularizer="jitter")), torch.zeros(2, 1, 28, 28)
    losses = set()
    for seed, step in [(0, 0), (0, 1), (1, 0), (0, 0)]:
        trainer.method.reseed(seed, step)
        losses.add(trainer.method.loss(x, torch.tensor([0, 1])).item())
    assert len(losses) == 3


def test_joined_regularizers_are_known_by_their_parts_and_order():
    def key(regularizer, **settings):
        settings = {f"regularizer.{name.replace('__', '.')}": value for name, value in settings.items()}
        return fingerprint(mine(regularizer=regularizer, **settings), "")

    assert key("patchshuffle+blend", epsilon=0) == key("blend")
    assert key("patchshuffle+blend", blend__most=0.2) == key("patchshuffle+blend", most=0.2)
    assert key("blend", blend__most=0.2) == key("blend", most=0.2)
    different = [key("blend"), key("blend", most=0.2), key("patchshuffle+blend"), key("blend+patchshuffle")]
    assert len({*different, key("patchshuffle+blend", patchshuffle__patch="3x3")}) == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["regularizer=blend+blend"], "should join different regularizers"),
        (["regularizer=blend+blnd"], "there is no regularizer=blnd"),
        (["regularizer=patchshuffle+dropblock", "regularizer.epsilon=0.2"], "Name the one that you mean"),
        (["regularizer=patchshuffle+blend", "regularizer.patchshuffle.epsilon=7"], "patchshuffle.epsilon=7"),
        (["regularizer=blend", "regularizer.most=0.1", "regularizer.blend.most=0.2"], "Give it once"),
        (["regularizer=blend", "+regularizer.mots=0.1"], "mots"),
        (["regularizer=blend", "regularizer._target_=torch.nn.Identity"], "Subclass"),
        (["+recipe.optimizer={_target_:torch.optim.Adam}"], "momentum"),
        (["measure=top3"], "top2"),
    ],
)
def test_a_wrong_setting_is_refused_before_anything_trains(goodnoise, settings, message):
    assert message in goodnoise(*MINE, *settings, code=1).err
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("name", "methods", "message"),
    [
        ("idle", "pass", "never acts"),
        (
            "unseeded",
            "def penalty(self, x): return x.sum() * numpy.random.default_rng().random()",
            "two results",
        ),
    ],
)
def test_a_class_that_never_acts_or_cannot_repeat_is_refused(goodnoise, name, methods, message):
    assert message in goodnoise(*MINE, own_regularizer(name, methods), code=1).err


def test_a_users_metric_is_measured_without_training_and_anew_when_edited(goodnoise):
    goodnoise(*MINE)
    assert "only to be measured" in goodnoise(*MINE, "measure=top2").out
    (folder,), test = run_folders(), smoke_test_set()
    ranks = load_run(folder).logits(test).argsort(descending=True).argsort()[range(len(test)), test.labels]
    write("mine/metric/top2.yaml", Path("mine/metric/top2.yaml").read_text().replace("k: 2", "k: 5"))
    goodnoise(*MINE, "measure=top2")
    found = [value for name, value in results(folder).items() if name.startswith("top2")]
    assert sorted(found) == pytest.approx([100 * (ranks >= k).double().mean().item() for k in (5, 2)])


def test_a_metric_says_which_way_is_better_and_is_tried_first(goodnoise):
    write("mine/scores.py", "def top(logits, labels): return logits.max()\ndef broken(logits): pass")
    write(
        "mine/metric/top.yaml",
        "unit: The largest error-free logit\nbetter: higher\nfunction: {_target_: scores.top}",
    )
    goodnoise(*MINE, "-m", "measure=top", "recipe.lr=0.001,0.01", "name=s")
    summary = sorted(rows("results/sweeps/s/summary.csv"), key=lambda row: float(row["mean"]))
    assert ["best" in row["note"] for row in summary] == [False, True]
    write("mine/metric/broken.yaml", "unit: x\nfunction: {_target_: scores.broken}")
    _code_identity.cache_clear()
    assert "measure=broken: " in goodnoise(*MINE, "measure=broken", "seed=5", code=1).err
    assert len(run_folders()) == 2


def test_an_optimizer_and_a_schedule_from_the_config_are_pytorchs_own():
    write("mine/shapes.py", "def falling(step, steps, floor): return max(floor, 1 - step / steps)")
    settings = {"recipe": "constant", "recipe.momentum": 0, "recipe.weight_decay": 0.1}
    settings["+recipe.optimizer"] = {"_target_": "torch.optim.AdamW"}
    settings["+recipe.schedule.shape"] = {"_target_": "shapes.falling", "floor": 0.5}
    ours, theirs = (trainer_of(mine(**settings)) for _ in range(2))
    rates = [0.01, 0.01 * (1 - 1 / 3), 0.005]
    assert [learning_rate(ours.recipe, step) for step in range(3)] == pytest.approx(rates)
    optimizer = torch.optim.AdamW(theirs.method.parameters(), weight_decay=0.1)
    for step, optimizer.param_groups[0]["lr"] in enumerate(rates):
        ours.train_step()
        theirs.compute_gradients(step)
        optimizer.step()
    assert same_tensors(ours.method.state_dict(), theirs.method.state_dict())


def test_one_process_can_take_turns_over_runs():
    def trainers():
        settings = {"dataset": "cifar10", "model.depth": 8, "+model.dropout": 0.5}
        return [trainer_of(mine(regularizer=name, **settings)) for name in ("jitter", "dropblock")]

    held_out = Split.of(
        *load_images(composed(budget="smoke", dataset="cifar10").dataset, options()).data[2:4]
    )
    in_turns, alone = trainers(), trainers()
    assert list(zip(*(each.train(held_out) for each in in_turns), strict=True)) == [(1, 1), (2, 2), (3, 3)]
    for first, second in zip(in_turns, alone, strict=True):
        list(second.train(held_out))
        assert same_tensors(first.method.state_dict(), second.method.state_dict())


def test_a_checkpoint_of_format_1_goes_on_to_the_weights_of_an_unbroken_run(goodnoise):
    command = (
        "train",
        *TINY,
        "dataset=cifar10",
        "model.depth=8",
        "model.widths=[2,2,2]",
        "recipe.steps=6",
        "precision=fp32",
    )
    shutil.copytree(ROOT / "tests/formats/1-stopped", "runs")
    assert "goes on from step 3" in goodnoise(*command).out
    goodnoise(*command, "runs_dir=unbroken")
    torch.testing.assert_close(weights(), weights("unbroken"), rtol=1e-3, atol=1e-4)


def test_a_counter_in_a_plain_attribute_resumes_exactly(goodnoise, monkeypatch):
    methods = """
    def setup(self, model, task):
        self.calls, self.history, self.mean = 0, [], torch.zeros(())
        self.scale, self.counts = 0.1, __import__("collections").defaultdict(int)
        model.counts = self.counts
        self.models_counts = lambda: model.counts

    def forward(self, images, targets):
        self.calls += 1
        self.mean += images.mean()
        self.history.append(images[0])
        self.scale *= numpy.float32(1.1)
        self.counts[self.calls // 3] += 1
        shift = self.calls + self.mean + float(self.scale) + sum(self.models_counts().values())
        return images + 0.03 * shift + self.history[0], targets
    """
    command = (*MINE, own_regularizer("counting", methods) + "+patchshuffle", "regularizer.epsilon=0.5")
    goodnoise(*command, "recipe.steps=20", "runs_dir=whole")
    with monkeypatch.context() as patch:
        interrupt_at(patch, 4)
        goodnoise(*command, "recipe.steps=20", code=130)
    assert "goes on from step" in goodnoise(*command, "recipe.steps=20").out
    assert same_runs("runs", "whole")


@pytest.mark.parametrize("name", ["lr", "weight_decay", "momentum"])
def test_an_optimizers_own_rate_is_refused_since_the_recipes_would_win(goodnoise, name):
    optimizer = f"+recipe.optimizer={{_target_:torch.optim.SGD,{name}:0.5}}"
    assert f"set recipe.{name} instead" in goodnoise(*MINE, optimizer, code=1).err


def test_a_penalty_without_a_gradient_is_refused_and_a_rare_one_is_not(goodnoise):
    detached = own_regularizer(
        "detached", "def penalty(self, logits):\n    return logits.square().sum().item()"
    )
    assert "never acts" in goodnoise(*MINE, detached, code=1).err
    rare = "def penalty(self, logits):\n    return logits.square().sum() * (torch.rand(()) < 1e-4)"
    goodnoise(*MINE, own_regularizer("rare_penalty", rare))


def test_targets_that_are_no_probabilities_are_refused(goodnoise):
    methods = "def forward(self, images, targets):\n    return images, targets + 0.1"
    assert "sum to 1" in goodnoise(*MINE, own_regularizer("oversmoothing", methods), code=1).err


def test_a_fast_path_that_fails_only_later_gives_way_to_the_plain_one(goodnoise):
    methods = """
    calls = 0

    def forward(self, images, targets):
        self.calls += 1
        if self.calls == 9:
            images.view(len(images), -1)
        return images + 1, targets
    """
    ran = goodnoise(
        *MINE, own_regularizer("late_view", methods), "dataset=cifar10", "model=lenet", "recipe.steps=10"
    )
    assert "Trying again in plain PyTorch" in ran.out
    assert len(run_folders()) == 1


def test_the_config_of_joined_regularizers_is_shown(goodnoise):
    command = ("train", "regularizer=patchshuffle+mixup", "regularizer.alpha=0.3", "jobs=1", "--cfg", "job")
    assert "alpha: 0.3" in goodnoise(*command).out
    assert "patch_size: 2x2" in goodnoise(*command, "--resolve", "-p", "regularizer.patchshuffle").out


def test_only_a_packaged_regularizer_in_a_run_overwrites_its_batch(goodnoise):
    source = """
    from goodnoise.regularizers.cutout import Cutout

    class Soft(Cutout):
        def forward(self, images, targets):
            return (super().forward(images, targets)[0] + images) / 2, targets
    """
    write("mine/soft_cutout.py", textwrap.dedent(source))
    write("mine/regularizer/soft.yaml", "_target_: soft_cutout.Soft")
    goodnoise(*MINE, "regularizer=cutout")
    methods = [trainer_of(mine(regularizer=name)).method for name in ("cutout", "soft")]
    left_alone = []
    for method in [*methods, load_run(run_folders()[0]).method]:
        method.regularizers[0](images := torch.ones(2, 1, 28, 28), torch.eye(2))
        left_alone.append(bool(images.all()))
    assert left_alone == [False, True, True]
