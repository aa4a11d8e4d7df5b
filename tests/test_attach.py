import copy
import pickle

import pytest
import torch
from torch import nn
from torchvision.models import resnet18

from goodnoise.regularizers import PatchShuffle, attach


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(2, 2, 1)
        self.rest = nn.Sequential(nn.ReLU())
        self.spare = nn.ModuleList([nn.ReLU()])

    def forward(self, x):
        return self.rest(self.conv(x))


def always():
    return PatchShuffle(4, 1)


def test_patterns_match_by_segment_and_the_state_dict_keeps_its_keys():
    model = resnet18()
    keys = list(model.state_dict())
    assert len(attach(model, ["layer*.*.conv1"], always)) == 8
    assert list(model.state_dict()) == keys


@pytest.mark.parametrize("site", ["conv", "rest"])
@pytest.mark.parametrize(
    "twin", [lambda model: model, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_it_shuffles_once_in_training_and_never_in_evaluation(site, twin):
    model, x = Block(), torch.randn(2, 2, 8, 8)
    plain = model(x)
    attach(model, site, always)[0].seed = torch.tensor(5)
    model, once = twin(model), always()
    once.seed = torch.tensor(5)
    assert torch.equal(model(x), once(plain))
    assert torch.equal(model.eval()(x), plain)


def test_a_copy_uses_its_own_weights():
    model, x = Block().eval(), torch.randn(1, 2, 4, 4)
    attach(model, "conv", always)
    twin = copy.deepcopy(model)
    nn.init.constant_(twin.conv.bias, 100)
    assert twin(x).min() > 50 > model(x).max()


def test_a_layer_attached_in_evaluation_mode_is_off():
    assert not attach(Block().eval(), "conv", always)[0].training


def test_it_shuffles_whatever_was_compiled_before():
    model, x = Block(), torch.randn(2, 2, 8, 8)
    plain = torch.compile(model, fullgraph=True, backend="aot_eager")(x)
    twin = copy.deepcopy(model)
    attach(twin, "conv", always)
    shuffled = torch.compile(twin, fullgraph=True, backend="aot_eager")(x)
    assert not torch.equal(shuffled, plain)
    assert torch.equal(shuffled.flatten().sort().values, plain.flatten().sort().values)


@pytest.mark.parametrize(
    ("patterns", "message"),
    [(["conv", "cnov"], "'cnov' matches no module.*conv"), ([], "at least one"), (["spare"], "ModuleList")],
)
def test_bad_patterns_are_refused_and_change_nothing(patterns, message):
    model = Block()
    with pytest.raises(ValueError, match=message):
        attach(model, patterns, always)
    assert not any(isinstance(module, PatchShuffle) for module in model.modules())


def test_a_layer_instead_of_its_maker_is_refused():
    with pytest.raises(TypeError, match="lambda"):
        attach(Block(), "conv", always())


def test_three_dimensions_inside_a_model_need_a_layout():
    def model_with(layer):
        attach(model := nn.Sequential(nn.Identity()), "0", layer)
        return model

    tokens = torch.randn(2, 17, 8)
    for layer in (always, lambda: nn.Sequential(always())):
        with pytest.raises(ValueError, match=r"got shape \(2, 17, 8\).*'tokens'"):
            model_with(layer)(tokens)
    shuffled = model_with(lambda: PatchShuffle(2, 1, layout="tokens", prefix=1))(tokens)
    assert not torch.equal(shuffled, tokens)
    assert torch.equal(shuffled.sort(1).values, tokens.sort(1).values)
