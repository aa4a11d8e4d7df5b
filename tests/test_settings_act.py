"""Every setting that is accepted acts, and a label names what was trained."""

import json
from pathlib import Path

import pytest
import torch
from omegaconf import OmegaConf

from goodnoise.experiments.config import overrides
from goodnoise.experiments.config.command import read_command
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.schema import Mark
from goodnoise.experiments.config.yaml_files import PACKAGED, read_yaml
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.runs.planning import plan_sweep, plan_table
from goodnoise.experiments.store.keys import fingerprint
from tests.conftest import TINY, composed, rows, run_folders, write

SHUFFLE = "regularizer=patchshuffle"
CHOICES = [
    (group, file.stem)
    for group in GROUPS
    for file in sorted((PACKAGED / group).glob("*.yaml"))
    if file.stem != "none"
]
RECIPES = [name for group, name in CHOICES if group == "recipe"]
# These change the data, and so its checksum, or are refused once the files are read. Both are tested below.
CHECKED_WITH_THE_DATA = {"dataset.path", "dataset.classes", "dataset.full_size"}


def planned(*arguments, table=None, config_dir=None):
    with composing(config_dir and Path(config_dir)) as composer:
        request = read_command(arguments, composer)
        return (plan_table(table, request, composer) if table else plan_sweep(request, composer)).planned


def setting_for(group, name):
    """A run in which every key of this choice has something to act on."""
    if group == "points":
        dataset = "toy_wide" if name.startswith("toy_wide") else name.partition("_")[0]
        return {"dataset": dataset, "points": name}
    if group == "study":
        datasets = {"network": "mnist", "rectify": "toy", "resonance": "signal"}
        return {"dataset": datasets.get(name, "cars"), "study": name} | (
            {"model": "none"} if name == "describe" else {}
        )
    if group == "model":
        is_network = "model" in read_yaml(PACKAGED / "model" / f"{name}.yaml")
        shuffled = {"regularizer": "patchshuffle", "regularizer.layers": "all"}
        return {"model": name} | (shuffled if is_network else {"dataset": "cars"})
    if group == "recipe":
        return {"dataset": "stl10", "recipe": name}
    return {group: name} | ({"dataset.path": "images"} if name == "folder" else {})


def another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1
    if isinstance(value, float):
        return value / 2 + 0.013
    if isinstance(value, list):
        return [another(item) for item in value]
    if isinstance(value, dict):
        return {key: another(item) for key, item in value.items()}
    return 100 if value is None else f"{value}1"


def identity(experiment):
    return fingerprint(experiment, experiment.dataset.checksum), experiment.result_name


@pytest.mark.parametrize(("group", "name"), CHOICES)
def test_a_changed_value_changes_the_run_or_is_refused(group, name):
    settings = setting_for(group, name)
    with composing() as composer:
        original = composer.experiment(settings).experiment
        config = OmegaConf.to_container(composer.whole(settings)[group], resolve=True)
        incidental = getattr(original, group).marked(Mark.INCIDENTAL)
        for key, value in overrides.flattened(config, group).items():
            try:
                changed, absent = composer.experiment({**settings, key: another(value)})
                same = composer.experiment({**settings, key: value}).experiment
                acts = identity(changed) != identity(same)
            except UserError:
                continue
            assert not absent
            if key not in CHECKED_WITH_THE_DATA:
                assert acts == (key.split(".")[1] not in incidental), key


def test_few_keys_say_only_where_or_how_fast():
    experiment = composed(regularizer="patchshuffle", noise="gaussian")
    assert {
        f"{group}.{key}"
        for group in ("study", "dataset", "model", "recipe", "regularizer", "noise")
        for key in getattr(experiment, group).marked(Mark.INCIDENTAL) - {"name"}
    } == {
        *(f"dataset.{key}" for key in ("package", "url", "archives", "fetcher", "optional")),
        *(
            f"dataset.{split}_dir" for split in ("train", "validation", "test")
        ),  # the checksum has their images
        *(f"model.{key}" for key in ("compile_after", "compile_parts", "cuda_graph", "memory_gb")),
        "regularizer.search",
    }


@pytest.mark.parametrize("setting", ["dataset.classes=11", "dataset.full_size=4001", "dataset.size=29"])
def test_a_fact_of_the_files_cannot_be_changed(goodnoise, setting):
    assert "is a fact of" in goodnoise("train", "dataset=mnist5k", "recipe.steps=1", setting, code=1).err


def test_a_new_key_means_other_weights(goodnoise):
    """A key that changes proves only that the setting was read. This shows that it was used."""
    base = [*TINY, "dataset=svhn", "model=lenet", SHUFFLE, "regularizer.epsilon=0.5", "noise=gaussian"]
    changes = [
        "",
        *("recipe.steps=4", "recipe.batch_size=5", "recipe.lr=0.02", "recipe.momentum=0.5"),
        *("recipe.weight_decay=0.1", "recipe.schedule.length=5000", "recipe.schedule.gamma=0.1"),
        *("recipe.schedule.power=0.1", "+recipe.schedule.factors=[[0,0.5]]", "recipe.multipliers.0.rate=3"),
        *(
            "+recipe.multipliers.0.decay=50",
            "+recipe.preprocessing.subtract=9",
            "recipe.preprocessing.divide=99",
        ),
        *("dataset.pad=1", "dataset.flip=true", "dataset.validation=0.2"),
        *("regularizer.epsilon=0.9", "regularizer.patch=4x4", "regularizer.layers=010"),
        *("regularizer.layer.permute=rows_and_columns", "regularizer.on_input.per_channel=true"),
        *("noise.ratio=0.5", "noise.mean=0.1", "noise.sd=0.1"),
    ]
    last_layers = {}
    for number, change in enumerate(changes):
        goodnoise("train", *base, "precision=fp32", *change.split(), f"runs_dir=runs{number}")
        (run,) = run_folders(f"runs{number}")
        weights = torch.load(run / "weights.pt", weights_only=True)["classifier.weight"]
        assert last_layers.setdefault(weights.numpy().tobytes(), change) == change


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-m recipe.lr=0.01,0.02 ++recipe.lr=0.05", "++recipe.lr=0.05 would overwrite recipe.lr=0.01"),
        ("-m ++recipe.lr=0.05 recipe.lr=0.01,0.02", "would overwrite recipe.lr=0.01"),
        ("-m recipe.schedule.gamma=0.1,0.2 recipe.schedule={gamma:0.5}", "would overwrite"),
        ("-m recipe.schedule={gamma:1},{gamma:2} recipe.schedule.gamma=3", "would overwrite"),
        ("-m dataset=cifar10 model.widths=[8,8,8],[4,4,4] model.widths.0=2", "would overwrite"),
        ("recipe.schedule={gamma:1} recipe.schedule.gamma=2 recipe.schedule={power:1}", "one mapping"),
        (f"-m {SHUFFLE} regularizer.epsilon=0.1,0.2 regularizer.layer.epsilon=0.3", "epsilon has no effect"),
        (f"{SHUFFLE} regularizer.epsilon=0 regularizer.layer.epsilon=0.3", "epsilon has no effect"),
        (f"-m {SHUFFLE} regularizer.patch=2x2,4x4 regularizer.layer.patch_size=3", "patch has no effect"),
        ("regularizer=dropblock +regularizer.patch=4x4", "layer does not take it"),
        ("dataset.pad=4 recipe.pad=0", "recipe.pad=0 would overrule dataset.pad=4"),
        ("-m dataset.flip=false,true recipe.flip=false", "would overrule dataset.flip=true"),
        ("model.name=nin", "write model=<name>"),
        ("hydra/sweeper=optuna", "hydra/sweeper would have no effect"),
        ("hydra.sweep.dir=out", "hydra.sweep.dir would have no effect"),
        ("hydra.run.dir=out", "hydra.run.dir would have no effect"),
        ("+hydra.callbacks.log._target_=logging.Logger", "hydra.callbacks.log._target_ would have no effect"),
        ("hydra.job.chdir=true", "hydra.job.chdir would have no effect"),
        ("+hydra.sweeper.params.seed=0,1", "hydra.sweeper.params.seed would have no effect"),
        ("hydra={job:{chdir:true}}", "hydra would have no effect"),
        ("-m regularizer=none,patchshuffle --cfg job", "Give regularizer one value"),
    ],
)
def test_a_setting_that_would_not_act_is_refused(goodnoise, arguments, message):
    assert message in goodnoise("train", *TINY, *arguments.split(), code=1).err
    assert not Path("runs").exists()


def test_an_override_may_replace_a_tables_setting_but_not_its_axis():
    write("mine/table/rates.yaml", "settings: {recipe.steps: 5}\ngrids: [{axes: {recipe.lr: [0.1, 0.2]}}]")
    cells = planned("++recipe.steps=7", table="rates", config_dir="mine")
    assert [(each.experiment.recipe.steps, each.experiment.recipe.lr) for each in cells] == [
        (7, 0.1),
        (7, 0.2),
    ]
    with pytest.raises(UserError, match=r"would overwrite recipe\.lr=0\.1"):
        planned("++recipe.lr=0.3", table="rates", config_dir="mine")


def test_overrides_add_up_as_in_hydra():
    for arguments in [
        ["recipe.schedule={gamma:0.5}", "recipe.schedule={power:0.1}"],
        ["recipe.schedule.gamma=0.1", "recipe.schedule={gamma:0.2,power:0.1}", "recipe.schedule.gamma=0.5"],
        ["recipe.schedule.gamma=0.1", "++recipe.schedule.gamma=0.5", "recipe.schedule.power=0.1"],
    ]:
        schedule = planned(*arguments)[0].experiment.recipe.schedule
        assert (schedule.gamma, schedule.power) == (0.5, 0.1)
    with composing() as composer:
        assert list(read_command(["seed=0,1", "++seed=3"], composer).seeds(1)) == [3]


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("sort(range(8,33,16),reverse=true)", [24, 8]),
        ("sort(sweep=range(33,8,-16))", [17, 33]),
        ("sort(range(0.5,2,1),reverse=true)", [1.5, 0.5]),
        ("sort(3,1,2)", [1, 2, 3]),
    ],
)
def test_sorting_keeps_a_sweeps_values(sweep, values):
    with composing() as composer:
        assert overrides.parse([f"x={sweep}"], composer.loader) == {"x": values}


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_data_sets_augmentation_acts_with_every_recipe(recipe):
    asked = composed(dataset="stl10", recipe=recipe, dataset__pad=4, dataset__flip=True)
    assert (asked.recipe.pad, asked.recipe.flip) == (4, True)
    assert identity(asked) == identity(
        composed(dataset="stl10", recipe=recipe, recipe__pad=4, recipe__flip=True)
    )


def test_a_folder_is_mirrored_by_an_override_or_by_its_file(goodnoise):
    write(
        "mine/dataset/pets.yaml",
        "# @package _global_\ndefaults: [folder, _self_]\ndataset: {path: pets, flip: true}",
    )
    for arguments in (["dataset=folder", "dataset.path=pets", "dataset.flip=true"], ["dataset=pets"]):
        assert planned(*TINY, *arguments, config_dir="mine")[0].experiment.recipe.flip
        shown = goodnoise("train", *arguments, "-cd", "mine", "--cfg", "job", "--resolve", "-p", "recipe").out
        assert "flip: true" in shown
    cells = planned("dataset=svhn", "dataset.flip=true", "recipe.flip=false,true")
    assert [each.experiment.recipe.flip for each in cells] == [False, True]


def test_test_noise_is_centred_and_keeps_its_results_apart(goodnoise):
    assert (
        composed(test_noise="gaussian").test_noise.arguments,
        composed(noise="gaussian").noise.arguments,
    ) == (
        {"mean": 0, "sd": 0.5},
        {"mean": 0.5, "sd": 0.5},
    )
    sweep = ["train", "-m", *TINY, "test_noise=gaussian"]
    goodnoise(*sweep, "test_noise.mean=0.5", "name=brightened")
    assert "1 to do" in goodnoise(*sweep, "name=centred").out
    assert [line["reading"] for line in rows("results/sweeps/centred/summary.runs.csv")] == [
        "error under gaussian mean=0 ratio=1 sd=0.5"
    ]
    (run,) = run_folders()
    assert (
        "error under gaussian mean=0.5 ratio=1 sd=0.5"
        in json.loads((run / "record.json").read_text())["results"]
    )


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("032", "032 as 26"),
        ("[0100, 0200]", "0100 as 64"),
        ("0x20", "0x20 as 32"),
        ("1:30", "1:30 as 90"),
        ("[1,000]", "000 as 0"),
    ],
)
def test_a_number_that_yaml_would_misread_is_refused(written, read):
    write("mine/table/sizes.yaml", f"grids:\n  - axes:\n      recipe.batch_size: {written}\n")
    with pytest.raises(UserError, match=f"sizes.yaml, line 3: YAML would read {read}"):
        planned(table="sizes", config_dir="mine")


def test_a_file_that_a_defaults_list_brings_in_is_checked_too():
    write("mine/recipe/mine.yaml", "defaults: [constant, /common/batch@_here_]")
    write("mine/common/batch.yaml", "batch_size: 32  # not 032")
    assert planned("recipe=mine", config_dir="mine")[0].experiment.recipe.batch_size == 32
    write("mine/common/batch.yaml", "batch_size: 032")
    with pytest.raises(UserError, match=r"batch\.yaml, line 1"):
        planned("recipe=mine", config_dir="mine")


@pytest.mark.parametrize(
    "text", ["hydra: {job: {chdir: true}}", "defaults: [{override /hydra/launcher: basic}]"]
)
def test_hydras_settings_in_a_users_file_are_refused(text):
    write("mine/noise/mine.yaml", f"# @package _global_\n{text}\nnoise: {{_target_: builtins.print}}")
    with pytest.raises(UserError, match="sets Hydra's own settings"):
        planned("noise=mine", config_dir="mine")


@pytest.mark.parametrize("arguments", ["--info dataset=toy", "--resolve", "--cfg job --info"])
def test_a_flag_swallows_nothing(goodnoise, arguments):
    with pytest.raises(SystemExit, match="2"):
        goodnoise("train", *arguments.split())


def test_the_listing_shows_a_layers_own_rate(goodnoise):
    goodnoise("train", "-m", *TINY, SHUFFLE, "regularizer.layer.epsilon=0.05,0.3")
    assert "regularizer.layer.epsilon=0.3" in goodnoise("runs").out
