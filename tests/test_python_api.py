import json
import os
import random
import shutil
import signal
import sys
import threading
from pathlib import Path

import hydra
import numpy as np
import pytest
import torch
from hydra.core.hydra_config import HydraConfig
from jupyter_client.manager import start_new_kernel

from goodnoise.experiments import RunDivergedError, RunFailedError, load_run, load_runs, train
from tests.conftest import TINY, run_folders, same_runs, write
from tests.processes import wait_until
from tests.test_docs import follow
from tests.test_faults import write_fragile_model
from tests.test_training import EVERYTHING, interrupt_at


def test_the_docs_examples(goodnoise):
    assert follow("python.md", goodnoise) == 5
    assert len(run_folders()) == 3


def global_state():
    generators = torch.get_rng_state().tolist(), random.getstate(), np.random.get_state()[1].tolist()
    return generators, torch.get_num_threads(), [signal.getsignal(n) for n in signal.valid_signals()]


def test_train_in_a_users_hydra_app_equals_the_command_and_leaves_the_caller_alone(goodnoise):
    goodnoise("train", *TINY, "threads=2", "runs_dir=command")
    records, sys.argv[1:] = [], []

    @hydra.main(version_base="1.3", config_path=None)
    def app(_):
        before = global_state(), HydraConfig.get().job.name
        records.append(train(*TINY, "threads=2"))
        assert (global_state(), HydraConfig.get().job.name) == before
        assert hydra.compose(overrides=["+mine=1"]).mine == 1

    app()
    assert same_runs("command", "runs")
    written = (run_folders()[0] / "weights.pt").stat().st_mtime_ns
    assert [train(*TINY)] == records
    assert (run_folders()[0] / "weights.pt").stat().st_mtime_ns == written


def test_train_says_why_there_is_no_result(goodnoise):
    goodnoise("train", *TINY, "recipe.lr=1e30", code=1)
    with pytest.raises(RunDivergedError, match=r"lower recipe\.lr"):
        train(*TINY, "recipe.lr=1e30")
    write_fragile_model()
    with pytest.raises(RunFailedError, match=r"out of luck .*error\.txt"):
        train(*TINY, "model=fragile", "model.fault=raises", config_dir="mine")
    with pytest.raises(ValueError, match="makes one run"):
        train(*TINY, "recipe.lr=0.1,0.2")
    with pytest.raises(TypeError, match="a string of its own"):
        train(["recipe.lr=0.1"])


def test_an_interrupt_of_the_caller_alone_saves_and_stops_the_run():
    def interrupt():
        wait_until(lambda: any(f.read_bytes().count(b"progress") > 1 for f in Path("runs").rglob("*.events")))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        train(*TINY, "recipe.steps=10000000")
    assert list(load_runs()["state"]) == ["stopped"]
    assert list(Path("runs").glob("*/checkpoint.pt"))


def test_in_a_jupyter_kernel(monkeypatch, tmp_path):
    for name in ("JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / "jupyter"))
    cell = f"from goodnoise.experiments import *\nprint(train(*{TINY}).key, *load_runs()['state'])"
    manager, client = start_new_kernel()
    messages = []
    try:
        reply = client.execute_interactive(cell, timeout=180, output_hook=messages.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok", reply["content"]
    assert f"{run_folders()[0].name} finished" in "".join(
        each["content"].get("text", "") for each in messages
    )


def test_load_runs_keeps_bitmasks_as_text_and_results_apart_from_settings(goodnoise):
    goodnoise("train", *TINY)
    goodnoise("train", *TINY, "regularizer=patchshuffle", "regularizer.layers=010")
    for folder in run_folders():
        record = json.loads((folder / "record.json").read_bytes())
        write(folder / "record.json", json.dumps(record | {"results": {"error": 7, "precision": 0.5}}))
    runs = load_runs().set_index("regularizer")
    columns = ["regularizer.layers", "regularizer.epsilon", "seed", "error", "results.precision", "precision"]
    assert list(runs.loc["patchshuffle", columns]) == ["010", 0.05, 0, 7, 0.5, "auto"]
    assert runs.loc["none", columns[:2]].isna().all()
    with pytest.raises(FileNotFoundError, match="rnus"):
        load_runs("rnus")


def test_a_stopped_run_opens_as_of_its_checkpoint(goodnoise, monkeypatch):
    interrupt_at(monkeypatch, 19)  # the signal is held until the last step is done and saved
    goodnoise("train", *EVERYTHING, code=130)
    (folder,) = (file.parent for file in Path("runs").glob("*/checkpoint.pt"))
    with pytest.warns(UserWarning, match="at step 20 of 20"):
        stopped = load_run(folder)
    goodnoise("train", *EVERYTHING)
    images = torch.rand(3, *stopped.shape)
    assert torch.equal(stopped(images), load_run(folder)(images))


def test_a_users_model_opens_after_its_folder_is_edited_or_gone(goodnoise, monkeypatch, tmp_path):
    model = """import torch, kept_factor
class Net(torch.nn.Linear):
    def __init__(self, num_classes): super().__init__(784, num_classes)
    def forward(self, x): return super().forward(x.flatten(1)) * kept_factor.FACTOR
"""
    write("mine/kept_package/net.py", model)
    write("mine/kept_factor.py", "FACTOR = 1")
    write("mine/model/kept.yaml", "_target_: kept_package.net.Net")
    goodnoise("train", *TINY, "--config-dir", "mine", "model=kept")
    folder, images = run_folders()[0].absolute(), torch.rand(2, 1, 28, 28)
    expected, callers = load_run(folder)(images), sys.modules["kept_factor"]

    callers.FACTOR = -20
    write("mine/kept_factor.py", "FACTOR = -20")
    assert torch.equal(load_run(folder)(images), expected)
    assert sys.modules["kept_factor"] is callers

    shutil.rmtree("mine")
    for name in ("kept_factor", "kept_package", "kept_package.net"):
        del sys.modules[name]
    monkeypatch.chdir(tmp_path.parent)
    assert torch.equal(load_run(folder)(images), expected)
    assert "kept_factor" not in sys.modules
    (folder / "source.zip").unlink()
    with pytest.raises(ValueError, match="needs the module kept_package"):
        load_run(folder)


@pytest.mark.parametrize("settings", [TINY, EVERYTHING])
def test_an_exported_network_takes_any_batch_of_floats(goodnoise, settings):
    goodnoise("train", *settings)
    network = load_run(run_folders()[0])
    images, batch = torch.rand(70, *network.shape), torch.export.Dim("batch")
    exported = torch.export.export(network, (images[:2],), dynamic_shapes=({0: batch},)).module()
    for count in (1, 70):
        torch.testing.assert_close(exported(images[:count]), network(images[:count]))
