import subprocess
import sys
from pathlib import Path

import pytest

from goodnoise.experiments.config.yaml_files import PACKAGED
from goodnoise.experiments.store.keys import fingerprint
from tests.conftest import TINY, composed, rows, run_folders, write

SHUFFLE = "regularizer=patchshuffle"


def key(**settings):
    experiment = composed(**settings)
    return fingerprint(experiment, experiment.dataset.checksum)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([SHUFFLE, "regularizer.epsilom=0.1"], "Did you mean regularizer.epsilon?"),
        (["+epsilom=0.1"], "there is no setting epsilom"),
        ([SHUFFLE, "+regularizer.epsilom=0.1"], "there is no setting regularizer.epsilom"),
        (["+model.dpeth=3"], "dpeth"),
        (["noise=gaussian", "+noise.level=0.1"], "level"),
        (["datset=mnist"], "Did you mean dataset?"),
        ([SHUFFLE, "regularizer.epsilon=7"], "regularizer.epsilon=7 is not allowed"),
        ([SHUFFLE, "regularizer.epsilon=nan"], "regularizer.epsilon=nan"),
        ([SHUFFLE, "regularizer.patch=0x2"], "regularizer.patch='0x2'"),
        ([SHUFFLE, "regularizer.layer.permute=rows"], "'rows'"),
        ([SHUFFLE, "regularizer.layers=10"], "3 digits, each 0 or 1: the input, then the stages of lenet"),
        ([SHUFFLE, "regularizer.layers=102"], "quote it"),
        (["regularizer.epsilon=0.1"], "regularizer=none. Add regularizer="),
        (["noise=salt_pepper", "noise.level=3"], "noise=salt_pepper: level must be a probability"),
        (["test_noise=occlusion", "test_noise.ratio=2"], "test_noise.ratio=2"),
        (["dataset=mnits"], "Choose from australian"),
        (["budget=fast"], "'paper', 'medium', 'quick' or 'smoke'"),
        (["dataset=folder"], "dataset.path needs a value"),
        (["dataset.train_size=70000"], "has 60000 images"),
        (["dataset=svhn", "recipe.flip=true"], "mirroring"),
        (["dataset=stl10", "model=nin"], "Choose another recipe"),
        (["model=resnet18"], "model=resnet18 cannot train on mnist"),
        (["model=svm"], "model=svm"),
        (["dataset=cars", "model=lenet"], "lenet is a network"),
        (["dataset=cars", SHUFFLE], "has no use for regularizer=patchshuffle"),
        (["dataset=cifar10", "model.depth=21"], "6n + 2"),
        (["recipe.steps=0"], "recipe.steps=0"),
        (["measure=loss"], "should be one of accuracy"),
        (["device=cuda:99"], "cuda:99 is not here"),
        (["device=gpu"], "device='gpu'"),
        (["precision=fp8"], "precision='fp8'"),
        (["jobs=0"], "jobs=0"),
        (["seed=-1"], "seed=-1"),
        (["seed=0,1"], "add -m"),
        (["-m", "jobs=1,2"], "cannot be swept"),
        (["-m", "name=../up"], "no slash"),
        (["-m", "seed=range(0,1000000000)"], "100,000"),
        (["-m", "seed=range(0,400)", "recipe.steps=range(1,400)"], "100,000"),
        (["-m", "recipe.lr=0.1,-1"], "recipe.lr=-1"),
        (["hydra/launcher=pbs"], "slurm"),
        (["recipe.lr", "0.1"], "key=value"),
        (["recipe.lr=(1"], "cannot read"),
        ([], "train-images-idx3-ubyte is missing"),
    ],
)
def test_a_wrong_setting_gets_one_message_before_anything_trains(goodnoise, arguments, message):
    error = goodnoise("train", *arguments, code=1).err
    assert message in error
    assert error.count("Error:") == 1
    assert "Traceback" not in error
    assert not Path("runs").exists()


def test_each_choice_brings_its_defaults_and_overrides_win():
    def names(**settings):
        experiment = composed(**settings)
        return experiment.model.name, experiment.recipe.name, experiment.recipe.pad, experiment.recipe.flip

    assert names() == ("lenet", "caffe_lenet", 0, False)
    assert names(dataset="cifar10") == ("resnet110_modified", "resnet_cifar", 4, True)
    assert names(dataset="svhn", model="resnet110_modified") == (
        "resnet110_modified",
        "resnet_cifar",
        0,
        False,
    )
    assert names(dataset="cifar10", model="nin", recipe="constant") == ("nin", "constant", 0, False)


def test_every_packaged_file_composes():
    context = {"dataset": {"folder": {"dataset__path": "x"}}, "model": {}}
    for group in ("dataset", "model", "recipe", "regularizer", "noise", "test_noise"):
        for name in {file.stem for file in (PACKAGED / group).glob("*.yaml")} - {"none"}:
            tabular = group == "model" and "@package" not in (PACKAGED / group / f"{name}.yaml").read_text()
            settings = {"dataset": "cars"} if tabular else context.get(group, {}).get(name, {})
            assert getattr(composed(**settings, **{group: name}), group).name == name


def test_keys_are_pinned():
    """If this fails, stored runs would be orphaned. If the source has been edited, see test_keys.py."""
    assert [
        key(),
        key(regularizer="patchshuffle", noise="occlusion"),
        key(
            dataset="cifar10", regularizer="patchshuffle", regularizer__layers="all", dataset__train_size=9000
        ),
        key(dataset="stl10", precision="fp32"),
        key(dataset="cars", model="dlsr"),
        key(dataset="iris", model="kmeans"),
        key(dataset="signal"),
    ] == [
        "5765edf7106b",
        "d2da9d49cced",
        "c375d870510b",
        "e1ca73a84e92",
        "66fadfc7e070",
        "958877df5d06",
        "cc6953ea8ef9",
    ]


def test_what_cannot_change_the_result_does_not_change_the_key():
    assert key() == key(regularizer="patchshuffle", regularizer__epsilon=0)
    assert key() == key(regularizer="patchshuffle", regularizer__layers="000")
    assert key() == key(noise="gaussian", noise__ratio=0) == key(test_noise="gaussian", measure="accuracy")
    assert key() == key(dataset__train_size=60000) == key(model__memory_gb=9)
    assert key(noise="uniform", noise__high=1) == key(noise="uniform", noise__high=1.0)
    assert key(regularizer="patchshuffle") == key(regularizer="patchshuffle", regularizer__layers=100)


def test_what_can_change_the_result_changes_the_key():
    changes = [
        {},
        {"regularizer__epsilon": 0.06},
        {"regularizer__patch": "2x4"},
        {"regularizer__layers": "010"},
        {"regularizer__layer__permute": "rows_and_columns"},
        {"regularizer__on_input__per_channel": True},
        {"recipe__steps": 9999},
        {"recipe__momentum": 0},
        {"recipe__pad": 1},
        {"recipe__preprocessing__divide": 255},
        {"dataset": "mnist5k"},
        {"dataset__validation": 0.1},
        {"dataset__train_size": 100},
        {"noise": "gaussian"},
        {"noise": "gaussian", "noise__ratio": 0.5},
        {"precision": "fp32"},
        {"budget": "smoke"},
    ]
    assert len({key(regularizer="patchshuffle", **change) for change in changes}) == len(changes)


def test_bitmasks_survive_the_command_line_and_a_sweep(goodnoise):
    goodnoise("train", "-m", *TINY, SHUFFLE, "regularizer.layers=001,010,100,'011',000", "name=masks")
    masks = [row["regularizer.layers"] for row in rows("results/sweeps/masks/summary.csv")]
    assert masks == ["001", "010", "100", "011", "000"]
    assert len(run_folders()) == 5


@pytest.mark.parametrize(("written", "code"), [('"010"', 0), ("010", 1), ("001", 1)])
def test_yaml_must_quote_a_bitmask_with_a_leading_zero(goodnoise, written, code):
    write("mine/regularizer/middle.yaml", f"defaults: [patchshuffle, _self_]\nlayers: {written}\n")
    ran = goodnoise("train", *TINY, "--config-dir", "mine", "regularizer=middle", code=code)
    assert ("quote it" in ran.err) == bool(code)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model/lenet.yaml", b"depth: 3", "name of a packaged file"),
        ("table/table1.yaml", b"title: x", "name of a packaged file"),
        ("model/mine.yml", b"depth: 3", "only .yaml"),
        ("model/mine.yaml", "depth: 3".encode("utf-16"), "not UTF-8"),
        ("model/mine.yaml", b"a:\n\tb: 1", "not tabs"),
        ("model/mine.yaml", "a:\xa01\nb:\n  c: 1".encode(), "no-break spaces"),
        ("model/mine.yaml", b"a: 1\na: 2", "duplicate key"),
    ],
)
def test_a_users_file_that_hydra_would_misread_is_refused(goodnoise, name, content, message):
    write(f"mine/{name}", "").write_bytes(content)
    assert message in goodnoise("train", "--config-dir", "mine", code=1).err


@pytest.mark.parametrize("command", [["train", "dataset=stl10"], ["reproduce", "table4"]])
def test_cfg_job_prints_the_config_and_trains_nothing(goodnoise, command):
    assert "name: resnet_stl10" in goodnoise(*command, "--cfg", "job").out
    assert not list(Path().iterdir())


def test_help_loads_neither_torch_nor_hydra():
    code = (
        "import sys; from goodnoise.experiments import cli; print(cli._parser().format_help(), *sys.modules)"
    )
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "table5" in words
    assert not {"torch", "omegaconf"} & set(words)
