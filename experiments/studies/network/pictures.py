"""Pictures of images. Each is a `picture` of a table's file; see `report.result.Picture`."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import torch
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.data.images import load_images
from goodnoise.experiments.data.splits import Split
from goodnoise.experiments.errors import MissingDataError, UserError
from goodnoise.experiments.evaluation.metrics import plain_to_busy
from goodnoise.experiments.report.style import COLOURS
from goodnoise.experiments.report.summaries import CellSummary
from goodnoise.experiments.report.tables import interval
from goodnoise.experiments.store.keys import run_key
from goodnoise.experiments.store.records import RunFolder
from goodnoise.experiments.studies.network.loading import TrainedNetwork, load_run
from goodnoise.regularizers import image_noise, patch_shuffle
from goodnoise.regularizers.learned_noise import LearnedNoise

Rows = list[list[object]]


def cartoon(figure: Figure, _: object, experiments: object, options: Options, size: int, patch: int) -> Rows:
    """A numbered matrix before and after the real layer."""
    before = torch.arange(1, size * size + 1).view(1, size, size)
    after = patch_shuffle(before, patch, 1, generator=_generator(options))
    figure.set_size_inches(6, 3)
    rows: Rows = [["matrix", "row", "column", "value"]]
    for axes, name, matrix in zip(
        figure.subplots(1, 2), ("Original", "Shuffled"), (before, after), strict=True
    ):
        for i, value in enumerate(matrix.flatten().tolist()):
            row, column = divmod(i, size)
            colour = COLOURS[(row // patch * -(-size // patch) + column // patch) % len(COLOURS)]
            axes.add_patch(
                Rectangle((column, row), 1, 1, facecolor=to_rgba(colour, 0.45), edgecolor="white", lw=2)
            )
            axes.text(column + 0.5, row + 0.5, value, ha="center", va="center", fontsize=13)
            rows.append([name.lower(), row, column, value])
        axes.set(xlim=(0, size), ylim=(size, 0), aspect=1, title=name)
        axes.axis("off")
    return rows


def shuffled(
    figure: Figure,
    _: object,
    experiments: Sequence[NetworkExperiment],
    options: Options,
    classes: int,
    patches: Sequence[str],
) -> Rows:
    """The first training image of each of the first classes, at each patch size."""
    train, _test, names = _splits(experiments[0], options)
    labels, generator = train.labels.unique()[:classes].tolist(), _generator(options)
    figure.set_size_inches(1.7 * (1 + len(patches)), 1.7 * len(labels) + 0.2)
    rows: Rows = [["class", "training_image", "patch"]]
    for label, line in zip(
        labels, figure.subplots(len(labels), 1 + len(patches), squeeze=False), strict=True
    ):
        index = _first_of(train, label)
        for axes, patch in zip(line, ["1x1", *patches], strict=True):
            title = "Original" if patch == "1x1" else patch
            image = patch_shuffle(train.images[index], patch, 1, per_channel=False, generator=generator)
            _show(axes, image, title if label == labels[0] else "")
            rows.append([names[label], index, patch])
    return rows


def noisy(
    figure: Figure,
    _: object,
    experiments: Sequence[NetworkExperiment],
    options: Options,
    noises: dict[str, list[dict[str, Any]]],
) -> Rows:
    """The first training image of the first class, under each of the `image_noise` settings."""
    train, _test, _names = _splits(experiments[0], options)
    index, generator = _first_of(train, 0), _generator(options)
    image, across = train.images[index : index + 1], 1 + max(map(len, noises.values()))
    figure.set_size_inches(1.9 * across, 2.05 * len(noises))
    rows: Rows = [["noise", "settings", "training_image"]]
    for (name, series), line in zip(
        noises.items(), figure.subplots(len(noises), across, squeeze=False), strict=True
    ):
        _show(line[0], image[0], "Original")
        line[0].set_ylabel(name.replace("_", " and ").capitalize())
        for axes, settings in zip(line[1:], series, strict=False):
            words = ", ".join(f"{key} {value}" for key, value in settings.items())
            _show(axes, getattr(image_noise, name)(image, **settings, generator=generator)[0], words)
            rows.append([name, words, index])
    return rows


def busy_and_plain(
    figure: Figure,
    summaries: Sequence[CellSummary],
    experiments: Sequence[NetworkExperiment],
    options: Options,
) -> None:
    """The test images with the most and the least detail, and the entropy of their predicted class."""
    _train, test, names = _splits(experiments[0], options)
    order = plain_to_busy(test.images)
    found = {each.cell.result_name: interval(each.result, 2) for each in summaries}
    figure.set_size_inches(7, 4.4)
    for axes, index, word in zip(
        figure.subplots(1, 2), (order[-1], order[0]), ("busy", "plain"), strict=True
    ):
        most = {"busy": "busiest", "plain": "plainest"}[word]
        _show(axes, test.images[index], f"The {most} test image ({names[test.labels[index]]})")
        own, tenth = found.get(f"entropy_{most}", "–"), found.get(f"entropy_{word}_tenth", "–")
        axes.set_xlabel(f"Entropy: {own} nats\nMean over the {most} tenth: {tenth} nats")


def learned_sigma(
    figure: Figure,
    summaries: Sequence[CellSummary],
    experiments: Sequence[NetworkExperiment],
    options: Options,
    classes: int,
) -> None:
    """A training image of each of the first classes, and under it the σ that each model's run has learned."""
    finished = [
        (experiment, _stored_networks(summary, options))
        for experiment, summary in zip(experiments, summaries, strict=True)
        if summary.cell.axes.get("regularizer.control") == "none" and summary.finished
    ]
    if not finished:
        figure.text(0.5, 0.5, "No run with learned noise has finished.", ha="center")
        return
    learned = [(experiment, networks) for experiment, networks in finished if networks]
    if not learned:
        raise MissingDataError(f"the figure of σ needs the table's runs, which are not in {options.runs_dir}")
    datasets = {experiment.dataset.name: experiment for experiment, _ in learned}
    figure.set_size_inches(1.15 * classes + 2, 1.3 * (len(datasets) + len(learned)))
    lines = iter(figure.subplots(len(datasets) + len(learned), classes, squeeze=False))
    for dataset, example in datasets.items():
        train, _test, names = _splits(example, options)
        labels = train.labels.unique()[:classes]
        images = train.images_at(torch.tensor([_first_of(train, label) for label in labels.tolist()]))
        for axes, image, label in zip(next(lines), images, labels.tolist(), strict=False):
            _show(axes, image, names[label])
        for experiment, networks in learned:
            if experiment.dataset.name == dataset:
                line = next(lines)
                line[0].set_ylabel(experiment.model.name.replace("_", "\n"))
                _show_sigma(figure, line, images, labels, networks)


def _stored_networks(summary: CellSummary, options: Options) -> dict[int, TrainedNetwork]:
    """By seed. There may be none, since rows outlive their runs."""
    folders = {seed: options.runs_dir / run_key(summary.cell.fingerprint, seed) for seed in summary.finished}
    return {seed: load_run(folder) for seed, folder in folders.items() if RunFolder(folder).record()}


@torch.no_grad()
def _show_sigma(
    figure: Figure, line: Sequence[Axes], images: Tensor, labels: Tensor, networks: dict[int, TrainedNetwork]
) -> None:
    noises = {
        seed: next(part for part in network.method.parts if isinstance(part, LearnedNoise))
        for seed, network in networks.items()
    }
    seed = min(networks)
    maps = noises[seed].sigma(networks[seed].preprocessor(images), labels).mean(1)
    for axes, sigma in zip(line, maps, strict=False):
        drawn = axes.imshow(sigma.numpy(), "viridis", vmin=0, vmax=float(maps.max()), interpolation="nearest")
        axes.set(xticks=[], yticks=[])
    mean = fmean(float(noise.mean_sigma) for noise in noises.values())
    bar = figure.colorbar(drawn, ax=line, aspect=8, pad=0.02, format="%.2g", panchor=False)
    caption = f"σ at seed {seed}\n\nMean σ {mean:.2g}\n(n = {len(noises)})"
    bar.set_label(caption, rotation=0, ha="left", va="center")


def _splits(experiment: NetworkExperiment, options: Options) -> tuple[Split, Split, list[str]]:
    if not isinstance(experiment, NetworkExperiment):
        raise UserError(f"this figure shows images, and dataset={experiment.dataset.name} has none")
    data = load_images(experiment.dataset, options).data
    return Split.of(*data[:2]), Split.of(*data[2:4]), data.classes


def _first_of(split: Split, label: int) -> int:
    return int((split.labels == label).nonzero()[0])


def _generator(options: Options) -> torch.Generator:
    return torch.Generator().manual_seed(options.seed)


def _show(axes: Axes, image: Tensor, title: str) -> None:
    axes.imshow(image.permute(1, 2, 0).squeeze(2).numpy(), "gray", vmin=0, vmax=255, interpolation="nearest")
    axes.set(xticks=[], yticks=[], title=title)
    axes.spines[:].set_visible(False)
