"""A user's file may have the name of a packaged one that came later."""

from pathlib import Path

import pytest

from goodnoise.experiments.config.yaml_files import PACKAGED, check_config_dir, read_yaml
from tests.conftest import ROOT, TINY, composed, run_folders, write
from tests.test_method import mine

DROPOUT = "epsilon: 0.2\nlayers: all\nlayer:\n  _target_: torch.nn.Dropout\n  p: ${..epsilon}\n"


@pytest.fixture(autouse=True)
def _own_dropout():
    write("mine/regularizer/dropout.yaml", DROPOUT)
    write("mine/config.yaml", "of_another_program: true")


def test_a_users_dropout_keeps_its_released_key(goodnoise):
    goodnoise("train", *TINY, "--config-dir", "mine", "regularizer=dropout", "regularizer.layers=011")
    assert [run.name for run in run_folders()] == ["fd9741375cf0-s0"]


def test_the_users_file_is_used_everywhere_and_only_with_their_folder(goodnoise):
    write("mine/regularizer/derived.yaml", "defaults: [dropout, _self_]\nlayers: input")
    assert mine(regularizer="derived").regularizer.epsilon == 0.2
    assert mine(regularizer="dropout+mixup").regularizers[0].epsilon == 0.2
    shown = goodnoise("train", "-cd", "mine", "regularizer=dropout", "--cfg", "job", "-p", "regularizer").out
    assert "epsilon: 0.2" in shown
    assert composed(regularizer="dropout").regularizer.epsilon == 0.1


def test_only_the_reserved_names_are_refused():
    reserved = read_yaml(ROOT / "experiments/config/reserved_names.yaml")
    assert sum(map(len, reserved.values())) == 89, "a name that is added is taken from some user"
    for file in PACKAGED.glob("*/*.yaml"):
        if file.stem not in reserved.get(file.parent.name, []):
            write(Path("mine", file.parent.name, file.name), "own: true")
    check_config_dir(Path("mine"))
