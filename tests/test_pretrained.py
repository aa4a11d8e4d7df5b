"""`model=timm`, with small architectures and weights made here."""

import copy
import sys
from pathlib import Path

import huggingface_hub
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file

from goodnoise.experiments import load_run
from goodnoise.experiments.data.pixels import read_image
from goodnoise.experiments.errors import UserError
from goodnoise.models import pretrained
from goodnoise.regularizers import PatchShuffle, attach
from tests.conftest import TINY, composed, run_folders, trainer_of
from tests.test_compare import photographs
from tests.test_docs import blocks, follow
from tests.test_settings_act import planned

RESNET = ("model=timm", "model.arch=test_resnet", "dataset=cifar10")
SMALL_SWIN = {"embed_dim": 8, "depths": [1, 1], "num_heads": [1, 1], "window_size": 4}


@pytest.fixture(autouse=True)
def _empty_hub_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


def saved_weights(file, arch="test_resnet"):
    state = timm.create_model(arch).state_dict()
    save_file(state, file)
    return state


def test_a_model_brings_its_size_normalisation_stages_and_recipe():
    folder = {"dataset": "folder", "dataset__path": "x", "model": "timm"}
    experiment = composed(**folder)
    assert (experiment.dataset.size, experiment.recipe.name) == (224, "finetune")
    assert experiment.model.stages == ["act1", "layer1", "layer2", "layer3", "layer4"]
    assert (
        composed(**folder, dataset__size=64).dataset.size
        == composed(**folder, model__scale_to=64).dataset.size
        == 64
    )
    for recipe in ("finetune", "nin"):
        preprocessing = composed(**folder, recipe=recipe).recipe.preprocessing
        assert preprocessing.subtract == pytest.approx([255 * 0.485, 255 * 0.456, 255 * 0.406])
        assert preprocessing.divide == pytest.approx([255 * 0.229, 255 * 0.224, 255 * 0.225])
        assert not preprocessing.whiten


def test_a_run_starts_from_the_weights_and_opens_without_them(goodnoise):
    state = saved_weights("start.safetensors")
    goodnoise("train", *TINY, *RESNET, "model.pretrained=start.safetensors", "recipe.lr=1e-9")
    Path("start.safetensors").unlink()
    network = load_run(run_folders()[0])
    assert torch.allclose(network.model.conv1[0].weight, state["conv1.0.weight"], atol=1e-6)
    plain = timm.create_model("test_resnet", num_classes=10).eval()
    plain.load_state_dict(torch.load(run_folders()[0] / "weights.pt", weights_only=True))
    images = torch.rand(2, 3, 32, 32)
    mean, std = (torch.tensor(plain.pretrained_cfg[name])[:, None, None] for name in ("mean", "std"))
    assert torch.allclose(network(images), plain((images - mean) / std), atol=1e-4)


def test_the_key_has_the_weights_and_not_their_path():
    def key(file):
        return planned(*RESNET, f"model.pretrained={file}")[0].cell.fingerprint

    saved_weights("a.safetensors")
    first = key("a.safetensors")
    Path("a.safetensors").rename("b.safetensors")
    assert key("b.safetensors") == first
    saved_weights("b.safetensors")
    assert len({first, key("b.safetensors"), key("false")}) == 3


def test_weights_that_cannot_be_had_are_one_message(monkeypatch):
    def refusal(*arguments):
        with pytest.raises(UserError) as caught:
            planned(*RESNET, *arguments)
        return str(caught.value)

    def offline(*arguments):
        asked.append(arguments)
        raise ConnectionError

    asked = []
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert "Set download=true" in refusal()
    assert not asked
    assert "Check the network" in refusal("download=true")
    assert "no such architecture" in refusal("model.arch=resnet19")
    saved_weights("other.safetensors", "test_vit")
    assert "does not hold the weights" in refusal("model.pretrained=other.safetensors")
    pretrained._outline.cache_clear()
    monkeypatch.setitem(sys.modules, "timm", None)
    assert "pip install timm" in refusal()


@pytest.mark.parametrize(
    "model",
    [
        "model.arch=test_vit +model.depth=2",
        "model.arch=swin_tiny_patch4_window7_224 +model.embed_dim=8 "
        "+model.depths=[1,1] +model.num_heads=[1,1]",
    ],
)
def test_a_transformer_trains_on_a_fixed_size_with_every_stage_shuffled(goodnoise, model):
    shuffled = ("regularizer=patchshuffle", "regularizer.layers=all")
    ran = goodnoise("train", *TINY, "model=timm", "model.pretrained=false", *model.split(), *shuffled)
    assert "Training without" not in ran.out + ran.err
    assert load_run(run_folders()[0])(torch.rand(2, 1, 28, 28)).shape == (2, 10)


@pytest.mark.parametrize(
    ("arch", "arguments", "stage", "layout"),
    [
        ("test_vit", {}, "blocks.0", {"layout": "tokens", "prefix": 1}),
        ("test_vit", {"reg_tokens": 4}, "blocks.0", {"layout": "tokens", "prefix": 5}),
        ("swin_tiny_patch4_window7_224", SMALL_SWIN, "layers.0", {"layout": "NHWC"}),  # 8 x 8 x 8
        ("test_convnext", {}, "stages.0", {}),
    ],
)
def test_a_stage_is_shuffled_in_its_own_layout(arch, arguments, stage, layout):
    plain = pretrained.timm_model(arch, 3, 3, 32, pretrained=False, **arguments)
    by_stage, by_hand = copy.deepcopy(plain), copy.deepcopy(plain)
    layers = attach(by_stage, pretrained.outline(arch, arguments).stages[0], lambda: PatchShuffle(2, 1))
    layers += attach(by_hand, stage, lambda: PatchShuffle(2, 1, **layout))
    for layer in layers:
        layer.seed = torch.tensor(1)
    images = torch.randn(2, 3, 32, 32)
    first, second, unshuffled = (model.forward_features(images) for model in (by_stage, by_hand, plain))
    assert torch.allclose(first, second, atol=1e-5)
    assert not torch.allclose(first, unshuffled, atol=1e-3)


def test_the_docs_examples(goodnoise):
    assert follow("pretrained.md", goodnoise) == 3


@pytest.mark.parametrize("arch", ["test_resnet", "test_vit", "test_convnext"])
def test_stochastic_depth_finds_the_branches_of_timms_models(arch):
    settings = {"budget": "smoke", "model": "timm", "model.arch": arch, "model.pretrained": False}
    method = trainer_of(composed(**settings, dataset="cifar10", regularizer="stochastic_depth")).method
    (regularizer,), seen = method.regularizers, []
    regularizer.gates[-1].register_forward_hook(lambda *passed: seen.append(passed[-1].clone()))
    for parameter in method.parameters():
        parameter.data.normal_()  # timm starts some branches at zero
    method.reseed(0, 0)
    method.loss(torch.rand(40, 3, 32, 32), torch.zeros(40, dtype=torch.long))
    assert 10 < seen[0].flatten(1).any(1).sum() < 30


def test_the_docs_plain_timm_agrees_with_load_run(goodnoise):
    folder = photographs(train=5, test=5)
    goodnoise(
        "train", *folder, "model=timm", "model.arch=test_resnet", "model.pretrained=false", "dataset.size=64"
    )
    (run,), names = run_folders(), {}
    Image.linear_gradient("L").resize((90, 70)).save("photo.jpg")
    (code,) = (text for _, language, text in blocks("pretrained.md") if language == "py")
    exec(code.replace("runs/<key>", str(run)), names)
    network = load_run(run)
    pixels = torch.tensor(read_image("photo.jpg", network.form).pixels).permute(2, 0, 1)[None]
    torch.testing.assert_close(names["image"][None], network.preprocessor(pixels), atol=0.06, rtol=0)
    torch.testing.assert_close(
        names["model"](network.preprocessor(pixels)), network(pixels), atol=1e-4, rtol=0
    )
