import csv
import json
import shutil
import statistics
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import stats
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from goodnoise.experiments import load_run
from goodnoise.experiments.commands import evaluate
from goodnoise.experiments.evaluation import metrics
from goodnoise.experiments.report import evaluation_page
from goodnoise.experiments.store import saved_source
from goodnoise.experiments.studies.network.loading import TrainedNetwork
from goodnoise.experiments.training.train import Trainer
from tests.conftest import ROOT, TINY, own_model, rows, run_folders, write
from tests.test_docs import follow

RESULTS = Path("results/evaluations/x")
CLASSES = ["=1+1", "<b>$\\frac$", 'a,"b"']


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr(evaluation_page, "_OF_A_SETTING", {})
    monkeypatch.setattr(evaluation_page, "_OF_A_TEST_SET", {})


@pytest.fixture
def measured(monkeypatch):
    """The size of each split that a loaded network is tested on."""
    sizes, logits = [], TrainedNetwork.logits

    def counting(network, split):
        sizes.extend([len(split)] * (len(split) > 2))  # loading tries two images
        return logits(network, split)

    monkeypatch.setattr(TrainedNetwork, "logits", counting)
    return sizes


def train_on_a_folder(goodnoise, *more, path="images"):
    rng = np.random.default_rng(0)
    for split, count in [("train", 6), ("test", 4)]:
        for shade, name in enumerate(CLASSES):
            (folder := Path(path, split, name)).mkdir(parents=True)
            for i in range(count + shade):
                pixels = rng.integers(200, size=(16, 16, 3)) + 10 * shade
                Image.fromarray(pixels.astype(np.uint8)).save(folder / f"<i>{i}$.png")
    settings = ["dataset=folder", f"dataset.path={path}", "dataset.size=16", "recipe.steps=5", *TINY[1:]]
    goodnoise("train", *settings, "recipe.batch_size=8", *more)


def values(metric="error"):
    found = (row for row in rows(RESULTS / "summary.csv") if row["metric"] == metric)
    return {(row["key"], row["condition"], int(row["severity"])): float(row["value"]) for row in found}


def record(folder):
    return json.loads((folder / "record.json").read_text())


@pytest.mark.filterwarnings("ignore:y_pred contains")
def test_the_metrics_agree_with_scikit_learn():
    labels = torch.multinomial(
        torch.tensor([5.0, 1, 0, 3, 0]), 500, replacement=True
    )  # two classes are absent
    logits = 3 * torch.randn(500, 5) + 4 * torch.eye(5)[labels]
    logits[0, 1] = 99  # a confidence of exactly 1
    probabilities, predicted = logits.double().softmax(1).numpy(), logits.argmax(1)
    assert metrics.balanced_accuracy(logits, labels) == pytest.approx(
        100 * oracle.balanced_accuracy_score(labels, predicted)
    )
    assert metrics.nll(logits[1:], labels[1:]) == pytest.approx(
        oracle.log_loss(labels[1:], probabilities[1:], labels=range(5))
    )
    accuracy, confidence = calibration_curve(predicted == labels, probabilities.max(1), n_bins=15)
    counts, _ = np.histogram(probabilities.max(1), 15, (0, 1))
    assert metrics.ece(logits, labels) == pytest.approx(
        100 * np.average(abs(accuracy - confidence), weights=counts[counts > 0])
    )


def test_a_folders_predictions_and_names(goodnoise, monkeypatch):
    train_on_a_folder(goodnoise, "measure=ece")
    (run,) = run_folders()
    monkeypatch.setattr(Trainer, "train", None)
    goodnoise("evaluate", run, "name=x")

    predictions = rows(RESULTS / "predictions.csv")
    assert list(predictions[0]) == ["key", "image", "label", "predicted", "confidence"]
    files = [Path("images", row["image"]) for row in predictions]
    assert sorted(files) == sorted(Path("images/test").rglob("*.png"))
    labels, predicted = (
        [row[column].lstrip("'") for row in predictions] for column in ("label", "predicted")
    )
    assert labels == [file.parent.name for file in files]
    assert predicted == load_run(run).predict(files)

    assert list(rows(RESULTS / "summary.csv")[0]) == ["key", "condition", "severity", "metric", "value"]
    for metric, expected in [
        ("error", record(run)["results"]["error"]),
        ("ece", record(run)["results"]["ece"]),
        ("balanced_accuracy", 100 * oracle.balanced_accuracy_score(labels, predicted)),
    ]:
        assert values(metric) == {(run.name, "clean", 0): pytest.approx(expected, rel=1e-4)}
    recalls = oracle.recall_score(labels, predicted, labels=CLASSES, average=None)
    assert {row["class"].lstrip("'"): float(row["error"]) for row in rows(RESULTS / "classes.csv")} == {
        name: pytest.approx(100 - 100 * recall, abs=1e-3)
        for name, recall in zip(CLASSES, recalls, strict=True)
    }
    for row in rows(RESULTS / "confusion.csv"):
        pair = (row["label"].lstrip("'"), row["predicted"].lstrip("'"))
        assert list(zip(labels, predicted, strict=True)).count(pair) == int(row["images"])

    for file in RESULTS.glob("*.csv"):
        assert not any(
            cell.startswith("=") for row in csv.reader(file.read_text().splitlines()) for cell in row
        )
    page = (RESULTS / "index.html").read_text()
    assert "&lt;b&gt;$\\frac$" in page
    assert "<b>" not in page
    assert page.count("<img") == len(list(RESULTS.glob("*.png"))) == 3


def test_pictures_are_drawn_again_only_for_other_results(goodnoise, monkeypatch):
    def plot(path, setting):
        drawn.append(setting.first.record.seed)
        path.touch()
        path.with_suffix(".pdf").touch()

    drawn = []
    monkeypatch.setattr(evaluation_page, "_OF_A_SETTING", {"confusion": plot})
    goodnoise("train", "-m", *TINY, "seed=0,1")
    for seed in (0, 0, 1):
        goodnoise("evaluate", f"seed={seed}", "name=x", *TINY)
    assert drawn == [0, 1]


def test_the_docs_and_what_they_say_of_the_suite(goodnoise, monkeypatch):
    written = evaluate.write_evaluation

    def drawn_once(evaluation, folder):
        written(evaluation, folder)
        monkeypatch.setattr(evaluation_page, "_OF_A_SETTING", {})
        monkeypatch.setattr(evaluation_page, "_OF_A_TEST_SET", {})

    monkeypatch.setattr(evaluate, "write_evaluation", drawn_once)
    assert follow("evaluate.md", goodnoise) == 6
    assert len(rows("results/evaluations/robustness/summary.csv")) == 4 * 66 * 4
    assert len(list(Path("results/evaluations/robustness").glob("*-1.png"))) == 3
    assert "regenerated" in Path("results/evaluations/robustness/index.html").read_text()

    shutil.copytree("results/evaluations/own", RESULTS)
    losses = values("nll")
    assert len(losses) == 71
    means = {
        row["condition"]: float(row["mean"]) for row in rows(RESULTS / "means.csv") if row["metric"] == "nll"
    }
    for mean, left_out in [("mean", ()), ("mean_without_glass_blur", ("glass_blur",))]:
        counted = [
            loss for (_, name, _), loss in losses.items() if name not in ("clean", "dead_rows", *left_out)
        ]
        assert means[mean] == pytest.approx(statistics.fmean(counted), rel=1e-5)


@pytest.mark.usefixtures("no_pictures")
def test_a_test_noise_gives_the_suites_numbers(goodnoise):
    noises = ["fog", "glass_blur", "shot_noise"]
    sweep = [f"test_noise={','.join(noises)}", "test_noise.severity=4", "measure=nll", "seed=3"]
    goodnoise("train", "-m", *TINY, *sweep)
    goodnoise("evaluate", "suite=corruptions", "name=x", *TINY)
    (run,) = run_folders()
    for name in noises:
        recorded = record(run)["results"][f"nll under {name} ratio=1 severity=4"]
        assert values("nll")[run.name, name, 4] == pytest.approx(recorded, rel=1e-6)


@pytest.mark.usefixtures("no_pictures")
def test_differences_pair_seeds_within_a_data_set(goodnoise):
    shuffled = ["regularizer=patchshuffle", "regularizer.epsilon=1", "regularizer.layers=all"]
    goodnoise("train", "-m", *TINY, "recipe.lr=0.01,0.02", "seed=0,1,2")
    goodnoise("train", "-m", *TINY, "recipe.lr=0.02", *shuffled, "seed=1,2,3")
    goodnoise("train", *TINY, "dataset=svhn", "model=lenet", *shuffled, "seed=1")
    assert "Paired differences" in goodnoise("evaluate", "name=x", "measure=nll", *TINY).out

    losses = {key: loss for (key, _, _), loss in values("nll").items()}
    means = [row for row in rows(RESULTS / "means.csv") if row["metric"] == "nll"]
    assert len({row["settings"] for row in means}) == 4
    assert sorted((row["n"], row["pairs"]) for row in means) == [
        ("1", "0"),
        ("3", "0"),
        ("3", "2"),
        ("3", "3"),
    ]
    treated = next(row for row in means if row["pairs"] == "2")
    baseline = next(row for row in means if row["settings"] == treated["baseline"])
    assert "0.02" in baseline["settings"]
    test = stats.ttest_rel(
        *([losses[f"{row['fingerprint']}-s{s}"] for s in (1, 2)] for row in (treated, baseline))
    )
    found = [float(treated[column]) for column in ("difference_low", "difference_high")]
    assert found == pytest.approx(list(test.confidence_interval()), rel=1e-3)


@pytest.mark.usefixtures("no_pictures")
def test_only_what_is_new_or_has_changed_is_measured(goodnoise, measured):
    source = """
        import cached_helper
        class Net(nn.Linear):
            def __init__(self, num_classes): super().__init__(784, num_classes)
            def forward(self, x): return super().forward(x.flatten(1)) * cached_helper.SCALE
    """
    write("mine/cached_helper.py", "SCALE = 1")
    write("mine/cached_noise.py", "def dim(images, severity, generator): return images // severity")
    write("mine/test_noise/dim.yaml", "{_target_: cached_noise.dim, severity: 1}")
    goodnoise("train", *TINY, *own_model("cached_net", source))
    (run,) = run_folders()
    (run / "source.zip").unlink(missing_ok=True)  # so that it takes the modules as they are now

    def count(*more):
        measured.clear()
        saved_source._as_first_read.cache_clear()  # as in a new process
        goodnoise("evaluate", "--config-dir", "mine", "name=x", *TINY, *more)
        return len(measured)

    assert [count("dry_run=true"), count(), count()] == [0, 1, 0]
    assert [count("suite=corruptions"), count("suite=corruptions")] == [70, 0]
    write("mine/cached_noise.py", "def dim(images, severity, generator): return images // (1 + severity)")
    assert count("suite=corruptions") == 5

    before = values("nll")
    write("mine/cached_helper.py", "SCALE = 2")
    sys.modules["cached_helper"].SCALE = 2
    assert count() == 1
    assert not values("nll").items() & before.items()

    (run / "evaluation.pt").write_bytes(b"damaged")
    assert count() == 1


@pytest.mark.usefixtures("no_pictures")
def test_a_users_model_needs_no_config_dir(goodnoise, measured):
    source = """
        class Net(nn.Linear):
            def __init__(self, num_classes): super().__init__(784, num_classes)
            def forward(self, x): return super().forward(x.flatten(1))
    """
    goodnoise("train", *TINY, *own_model("lost_net", source))
    goodnoise("evaluate", *TINY)
    shutil.rmtree("mine")
    del sys.modules["lost_net"]
    goodnoise("evaluate", *TINY)
    assert len(measured) == 1
    goodnoise("evaluate", "measure=accuracy", *TINY)
    assert len(measured) == 2


@pytest.mark.usefixtures("no_pictures")
def test_a_run_with_other_weights_is_named_and_the_rest_are_evaluated(goodnoise):
    goodnoise("train", "-m", *TINY, "seed=0,1,2,3,4,5,6")
    good, gone, damaged, swapped, edited, misfit, unnoticed = run_folders()
    goodnoise("evaluate", edited, *TINY)
    (gone / "weights.pt").unlink()
    (damaged / "weights.pt").write_bytes(b"PK")
    shutil.copy(good / "weights.pt", swapped)
    shutil.copy(good / "weights.pt", unnoticed)
    for run in (swapped, misfit):  # as a release without checksums left them
        (run / "record.json").write_text(json.dumps(record(run) | {"checksums": {}}))
    weights = torch.load(edited / "weights.pt")
    torch.save(weights | {"classifier.bias": weights["classifier.bias"] + 1e-6}, edited / "weights.pt")
    torch.save({"other": torch.zeros(1)}, misfit / "weights.pt")

    errors = goodnoise("evaluate", "name=x", *TINY, code=1).err
    for run, cause in [
        (gone, "weights.pt is missing"),
        (damaged, "weights.pt is missing or damaged"),
        (swapped, "weights or its model's code have changed"),
        (edited, "weights.pt has changed"),
        (misfit, "not fit"),
        (unnoticed, "weights.pt has changed since the run was trained"),
    ]:
        assert cause in next(line for line in errors.splitlines() if line.startswith(f"Error: {run.name}"))
        assert run.name in (RESULTS / "index.html").read_text()
    assert {key for key, _, _ in values()} == {good.name}


@pytest.mark.usefixtures("no_pictures")
def test_data_that_has_moved_or_changed(goodnoise):
    train_on_a_folder(goodnoise)
    (run,) = run_folders()
    goodnoise("train", *TINY)
    goodnoise("evaluate", "name=x")
    Path("images").rename("moved")
    assert "its images are gone" in goodnoise("evaluate", "name=x", code=1).err
    assert [key == run.name for key, _, _ in values()] == [False]
    goodnoise("evaluate", run, "dataset.path=moved")
    Path("moved").rename("images")
    next(Path("images/test").rglob("*.png")).unlink()
    assert "its data has changed" in goodnoise("evaluate", run, code=1).err


@pytest.mark.usefixtures("no_pictures")
def test_a_released_run_by_its_folder_its_key_or_a_filter(goodnoise):
    shutil.copytree(ROOT / "tests/formats/1/runs", "runs")
    (run,) = run_folders()
    shutil.copytree(run, "a copy")
    for chosen in ([run], [run.name], ["a copy", f"{run}/"], ["regularizer=patchshuffle", "seed=0,1"]):
        goodnoise("evaluate", *chosen, "name=x")
        assert values() == {(run.name, "clean", 0): record(run)["results"]["error"]}
    for arguments, message in [
        (["seed=1"], "no finished run of a network that matches"),
        (["runs"], "write runs_dir=runs"),
        (["nothing"], "is not a run's folder"),
        ([run, "seed=0"], "not by both"),
        (["measure=eror"], "should be one of"),
        (["hydra/launcher=basic"], "has no use for hydra/launcher"),
    ]:
        assert message in goodnoise("evaluate", *arguments, code=1).err


@pytest.mark.usefixtures("no_pictures")
def test_the_survivors_of_a_diverged_setting_get_no_mean(goodnoise):
    goodnoise("train", "-m", *TINY, "recipe.lr=0.01,0.02", "seed=0,1")
    diverged, survivor, *stable = run_folders()
    (diverged / "record.json").write_text(json.dumps(record(diverged) | {"state": "diverged", "results": {}}))
    for chosen, code in [([], 0), (run_folders(), 1)]:
        assert "would flatter" in goodnoise("evaluate", *chosen, "name=x", *TINY, code=code).out
        assert {key for key, _, _ in values()} == {run.name for run in stable}

    assert "are kept in" in goodnoise("evaluate", survivor, "name=x", *TINY).out
    (kept,) = RESULTS.parent.glob("x-*/summary.csv")
    assert {row["key"] for row in rows(kept)} == {run.name for run in stable}


@pytest.mark.usefixtures("no_pictures")
def test_a_difference_has_the_baseline_that_it_has_in_a_sweep(goodnoise):
    treatments = ("regularizer=none,mixup", "noise=none,fog")
    goodnoise("train", "-m", *TINY, *treatments, "seed=0,1", "measure=nll", "name=x")
    goodnoise("evaluate", "name=x", *TINY)
    swept = [row for row in rows("results/sweeps/x/summary.csv") if row["regularizer"] == "mixup"]
    evaluated = {row["mean"]: row for row in rows(RESULTS / "means.csv") if row["metric"] == "nll"}
    assert len(swept) == 2
    for row in swept:
        assert float(evaluated[row["mean"]]["difference"]) == pytest.approx(
            float(row["difference"]), abs=1e-5
        )


def test_a_noise_that_returns_floats_is_refused_in_words(goodnoise):
    write("mine/float_noise.py", "def dim(images, generator): return images / 255")
    write("mine/test_noise/dim.yaml", "_target_: float_noise.dim")
    refusal = goodnoise("train", *TINY, "--config-dir", "mine", "test_noise=dim", code=1).err
    assert "must return a uint8 tensor" in refusal
