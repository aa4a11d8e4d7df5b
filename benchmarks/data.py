"""Loading, whitening, noise and evaluation, each on a small and a large input."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import torch
from PIL import Image

from benchmarks.timing import command, configured, seconds, table, trainer
from goodnoise.experiments.config.network import Preprocessing
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.preprocessing import fit_preprocessor
from goodnoise.experiments.data.splits import Split, polluted
from goodnoise.experiments.evaluation.predictions import predict


def _train_split(name: str) -> Split:
    experiment, options = configured({"dataset": name})
    return Split.of(*load_images(experiment.dataset, options).data[:2])


def _loads(scratch: Path) -> Iterator[tuple[str, float, float]]:
    _, options = configured({})
    for entry in options.data_dir.iterdir():  # the same files, without their decoded cache
        if entry.name != "decoded":
            (scratch / entry.name).symlink_to(entry.absolute())
    for name in ("mnist5k", "mnist", "cifar10", "stl10", "svhn"):
        dataset = configured({"dataset": name})[0].dataset
        if dataset.package or all((scratch / file).exists() for file, _ in dataset.files):
            cold, warm = (command("data", name, GOODNOISE_DATA=str(scratch)) for _ in range(2))
            yield f"`goodnoise data {name}`: first, then cached", cold, warm
    cifar = _train_split("cifar10")
    images, labels = cifar.images, cifar.labels
    for i, (image, label) in enumerate(zip(images.permute(0, 2, 3, 1).numpy(), labels.tolist(), strict=True)):
        (scratch / f"folder/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(scratch / f"folder/{label}/{i}.jpg")
    train = ("train", "dataset=folder", f"dataset.path={scratch}/folder", "dry_run=true")
    cold, warm = (command(*train, GOODNOISE_DATA=str(scratch)) for _ in range(2))
    yield "A dry run on a folder of 50,000 JPEG files: first, then cached", cold, warm


def _on_images(count: int) -> dict[str, float]:
    train = _train_split("cifar10").subset(torch.arange(count))
    times = {"Fitting ZCA": seconds(lambda: fit_preprocessor(Preprocessing(whiten=True), train))}
    for name in ("salt_pepper", "occlusion", "gaussian", "uniform"):
        noise = configured({"noise": name})[0].noise
        times[f"`noise={name}`"] = seconds(lambda: polluted(train, noise, 0, "train"))  # noqa: B023
    run = trainer({"dataset": "cifar10", "model": "lenet"})
    return times | {"Evaluating LeNet": seconds(lambda: predict(run.method, run.batches.preprocessor, train))}


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        rows = list(_loads(Path(scratch)))
    torch.set_num_threads(1)
    small, large = _on_images(5000), _on_images(50_000)
    rows += [(f"{name}: 5,000 images of CIFAR-10, then 50,000", small[name], large[name]) for name in small]
    return table(["What", "First (s)", "Second (s)"], ([name, f"{a:.2f}", f"{b:.2f}"] for name, a, b in rows))
