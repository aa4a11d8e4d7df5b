"""One key stands for one result: whatever can change the result changes the key."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from goodnoise.experiments import load_run
from goodnoise.experiments.config import source
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.config.schema import Incidental
from goodnoise.experiments.config.syntax import syntax_hash
from goodnoise.experiments.config.versions import VERSIONS
from goodnoise.experiments.store.keys import fingerprint, superseded_fingerprints
from tests.conftest import ROOT, TINY, composed, run_folders, write

RUNS = {
    "lenet": {},
    "resnet": {"dataset": "cifar10"},
    "shuffled": {"regularizer": "patchshuffle"},
    "idle": {"regularizer": "patchshuffle", "regularizer.epsilon": 0, "noise": "gaussian", "noise.ratio": 0},
    "noisy": {"noise": "gaussian"},
    "tested": {"test_noise": "gaussian"},
    "folder": {"dataset": "folder", "dataset.path": "images"},
    "dimension": {"dataset": "cars", "model": "dlsr"},
    "rectify": {"dataset": "toy"},
    "resonance": {"dataset": "signal"},
}
NETWORKS = {"lenet", "resnet", "shuffled", "idle", "noisy", "tested", "folder"}

# Prints, for the source as it is and then for each file edited in turn, every run's fingerprint and reading.
EDITING = """
import json, sys
from goodnoise.experiments.config import schema
from goodnoise.experiments.config import source
from goodnoise.experiments.config.composer import composing
from goodnoise.experiments.store.keys import fingerprint

runs, files = json.loads(sys.argv[1])
with composing() as composer:
    experiments = {name: composer.experiment(settings).experiment for name, settings in runs.items()}

def keys():
    for cached in (*vars(source).values(), *vars(schema).values()):
        getattr(cached, "cache_clear", lambda: None)()
    return {name: [fingerprint(e, e.dataset.checksum), e.result_name] for name, e in experiments.items()}

found = {"": keys()}
for name in files:
    text = (source.ROOT / name).read_bytes()
    (source.ROOT / name).write_bytes(text + b"EDITED = True")
    found[name] = keys()
    (source.ROOT / name).write_bytes(text)
print(json.dumps(found))
"""


def key(experiment):
    return fingerprint(experiment, experiment.dataset.checksum)


@pytest.fixture
def in_a_copy():
    """Runs Python with `copy/goodnoise`, which is laid out as an installed wheel is."""
    for folder in ("conf", "experiments", "models", "regularizers"):
        shutil.copytree(ROOT / folder, f"copy/goodnoise/{folder}")

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(Path("copy").absolute())}
        ran = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran

    return python


def test_the_list_of_source_hashes_is_up_to_date():
    assert source.current_hashes() == source.listed_hashes(), (
        "The source has been edited. If that changes the results of a component, raise its version in "
        "experiments/config/versions.py. Then, or if no result changes, run `make same-results`."
    )


def test_an_edit_moves_the_keys_of_the_runs_that_depend_on_it(in_a_copy):
    expected = {
        "models/resnet.py": {"resnet"},
        "models/kernels/pooling.py": NETWORKS - {"resnet"},
        "models/linear.py": {"dimension"},
        "models/__init__.py": set(),
        "regularizers/kernels/cpu_swaps.py": {"shuffled"},
        "regularizers/image_noise.py": {"noisy", "tested"},
        "regularizers/dimension_noise.py": {"dimension"},
        "experiments/training/optimizers.py": NETWORKS,
        "experiments/data/batches.py": NETWORKS,
        "experiments/data/pixels.py": {"folder"},
        "experiments/studies/tabular/resonance.py": {"resonance"},
        "experiments/streams.py": set(RUNS),
        "experiments/report/plots.py": set(),
    }
    for file in Path("copy").rglob("*.py"):  # as git checks them out on Windows
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    found = json.loads(in_a_copy("-c", EDITING, json.dumps([RUNS, list(expected)])).stdout)
    unedited = found.pop("")
    assert unedited["lenet"][0] == key(composed())
    assert {
        file: {run for run in RUNS if keys[run] != unedited[run]} for file, keys in found.items()
    } == expected
    assert (
        found["regularizers/image_noise.py"]["tested"][0] == unedited["tested"][0]
    )  # it is only measured again


def test_an_edited_study_runs_again_until_the_edit_is_declared_harmless(in_a_copy):
    command = [
        "-c",
        "from goodnoise.experiments.cli import main; exit(main())",
        "train",
        "dataset=signal",
        "jobs=1",
    ]
    assert "Edited" not in in_a_copy(*command).stderr
    study = Path("copy/goodnoise/experiments/studies/tabular/resonance.py")
    study.write_text(study.read_text("utf-8").replace("1000", "2000"), "utf-8")
    edited = in_a_copy(*command, "dry_run=true")
    assert "Edited: experiments/studies/tabular/resonance.py." in edited.stderr
    assert "0 done" in edited.stdout
    in_a_copy("-m", "goodnoise.experiments.config.source")
    assert "1 done" in in_a_copy(*command, "dry_run=true").stdout


def test_every_packaged_model_and_regularizer_file_counts_for_some_run():
    """One that is loaded in a way that the search for imports misses would be edited unnoticed."""
    texts = " ".join(file.read_text("utf-8") for file in (ROOT / "conf").rglob("*.yaml"))
    names = {word.rstrip(",}") for word in texts.split() if word.startswith("goodnoise.")}
    names |= {composed(**settings).runner for settings in RUNS.values()}
    reached = {
        file.relative_to(source.ROOT).as_posix() for name in names for file in source.dependencies(name)
    }
    assert {file for file in source.current_hashes() if not file.startswith("experiments/")} <= reached


def test_the_hash_is_of_what_the_code_does():
    code = 'def f(x, *, y=None):\n    return f"{x!r:>{y}} {x:.2f} {x[\'ε\']}" "!" + str(1.0)\n'
    reworded = (
        '"""Doc."""\ndef f(x,*,y=None):  # why\n  "Doc."\n'
        '  return (f"{x!r:>{y}} "\n f"{x:.2f} {x[\'ε\']}!" + str(1.))'
    )
    # Pinned, since every Python must give the same.
    assert syntax_hash(ast.parse(code)) == syntax_hash(ast.parse(reworded)) == "30b7c0a06f4c"
    changes = [
        ("1.0", "1"),
        ("None", "0"),
        ("*, ", ""),
        ("!r", ""),
        (".2f", ".3f"),
        ('"!"', '"?"'),
        ("+", "-"),
    ]
    assert len({syntax_hash(ast.parse(code.replace(*change))) for change in [("", ""), *changes]}) == 8


def test_a_users_own_module_counts_wherever_it_is_named():
    """Their keys are pinned too. A nested `_target_` is as much part of the model as the outer one."""
    write("mine/keyed_models.py", 'class Net:\n    """Mine."""\n')
    write("mine/model/plain.yaml", "_target_: keyed_models.Net\nwidth: 8")
    write("mine/model/nested.yaml", "_target_: torch.nn.Sequential\npart: {_target_: keyed_models.Net}")
    with composing(Path("mine")) as composer:
        plain, nested = (composer.experiment({"model": name}).experiment for name in ("plain", "nested"))
    assert key(plain) == "d121761b626f"
    assert plain.model.identity()["_target_"] in str(nested.model.identity())


def test_a_users_model_depends_on_what_it_imports_of_ours():
    sys.path.append(str(write("mine/wider.py", "from goodnoise.models import ResNet").parent))
    assert source.dependencies("wider.Net") == {source.ROOT / "models/resnet.py"}


@pytest.mark.parametrize("group", ["study", "dataset", "model", "recipe", "regularizer", "noise", ""])
def test_a_new_field_is_in_the_key_unless_it_is_marked(group):
    experiment = composed(regularizer="patchshuffle", noise="gaussian")
    part = getattr(experiment, group, experiment)

    class Extended(type(part)):
        strength: int = 1
        cache: Incidental[str] = ""

    def key_with(**fields):
        extended = Extended.model_construct(**dict(part), **fields)
        return key(experiment.model_copy(update={group: extended}) if group else extended)

    assert key(experiment) == key_with() == key_with(cache="elsewhere") != key_with(strength=0)


def test_null_is_the_same_network_only_where_it_is_the_default():
    def key_of(model, **arguments):
        return key(
            composed(dataset="cifar10", model=model, **{f"+model.{k}": v for k, v in arguments.items()})
        )

    assert key_of("nin", last_relu=None) != key_of("nin")
    assert key_of("resnet18", weights=None) == key_of("resnet18")
    assert key_of("resnet18", zero_init_residual=None) != key_of("resnet18")  # its default is not to be seen


def test_the_released_runs_of_nin_and_plain_svhn_alone_are_superseded():
    def earlier(**settings):
        experiment = composed(**settings)
        return superseded_fingerprints(experiment, experiment.dataset.checksum)

    assert earlier(dataset="cifar10", model="nin") == ["336f869fdc36"]
    assert earlier(dataset="svhn") == ["62a02cafbf08"]
    assert earlier() == earlier(dataset="cifar10") == earlier(dataset="cars") == []


def test_a_run_of_an_earlier_version_opens_but_is_not_reused(goodnoise, monkeypatch):
    goodnoise("train", *TINY)
    (old,) = run_folders()
    monkeypatch.setitem(VERSIONS, "LeNet", 3)
    assert "0 done" in goodnoise("train", *TINY, "dry_run=true").out
    assert old.name in goodnoise("runs").out
    assert load_run(old).classes
    earlier = superseded_fingerprints(composed(budget="smoke"), "generated")
    assert (len(earlier), f"{earlier[0]}-s0") == (2, old.name)
