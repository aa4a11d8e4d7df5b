"""Words for the axes and values that a table's own `labels` leave unnamed."""

from collections.abc import Iterable, Mapping

from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.config.table import Label

_AXES = {
    "dataset": "Data set",
    "dataset.path": "Folder",
    "dataset.size": "Image size",
    "dataset.train_size": "Training images",
    "dataset.validation": "Validation share",
    "model.arch": "Architecture",
    "noise": "Training noise",
    "noise.level": "Training noise level",
    "noise.ratio": "Noisy share",
    "points.rectifying.count": "Rectifying points",
    "regularizer.layers": "Layer code",
    "study.m": "Noise dimensions",
    "study.sigma": "Noise σ",
}
# The parts of keys, and the choices of groups.
_WORDS = {
    "alpha": "α",
    "epsilon": "ε",
    "sigma": "σ",
    "lr": "learning rate",
    "dataset": "data set",
    "patchshuffle": "PatchShuffle",
    "dropblock": "DropBlock",
    "cutmix": "CutMix",
    "mixup": "MixUp",
    "mnist": "MNIST",
    "mnist5k": "MNIST-5k",
    "cifar10": "CIFAR-10",
    "stl10": "STL-10",
    "svhn": "SVHN",
    "lenet": "LeNet",
    "lenet5": "LeNet-5",
    "nin": "NIN",
    "plain_svhn": "Plain-SVHN",
    "resnet110_modified": "ResNet-Modified",
    "resnet110_preact": "ResNet-PreAct",
    "resnet_stl10": "ResNet-STL-10",
    "svm": "SVM",
    "dlsr": "DLSR",
    "lda": "LDA",
    "kmeans": "K-means",
    "salt_pepper": "salt and pepper",
    "spatial_dropout": "spatial dropout",
    "adamw": "AdamW",
    "random_erasing": "random erasing",
    "label_smoothing": "label smoothing",
    "gaussian": "Gaussian",
    "stochastic_depth": "stochastic depth",
    "learned_noise": "learned noise",
    "nll": "NLL",
    "ece": "calibration error",
    "balanced_accuracy": "balanced accuracy",
}
_UNDERSTOOD_GROUPS = ("recipe", "regularizer", "study")  # "Batch size" needs no "Recipe" before it


def axis_in_words(axis: str) -> str:
    if axis in _AXES:
        return _AXES[axis]
    parts = axis.split(".")
    if len(parts) > 1 and parts[0] in _UNDERSTOOD_GROUPS:
        parts = parts[1:]
    words = " ".join(_WORDS.get(part, part.replace("_", " ").strip()) for part in parts)
    return words[:1].upper() + words[1:] if words[:1].isascii() else words


def value_in_words(axis: str, value: str) -> str:
    """Only our own choices are reworded. A user's name stays as it was typed."""
    if axis not in (*GROUPS, "measure"):
        return value
    return "+".join(_WORDS.get(part, part) for part in value.split("+"))


def setting_in_words(axis: str, value: str) -> str:
    return f"{axis_in_words(axis)}: {value_in_words(axis, value)}"


def with_defaults(labels: Mapping[str, Label], places: Iterable[Mapping[str, str]]) -> dict[str, Label]:
    """A label for every axis and value among the cells' `places`."""
    values: dict[str, dict[str, str]] = {}
    for place in places:
        for axis, value in place.items():
            values.setdefault(axis, {})[value] = value_in_words(axis, value)
    completed = dict(labels)
    for axis, words in values.items():
        own = labels.get(axis, Label())
        name = axis_in_words(axis) if own.name is None else own.name
        reworded = {value: word for value, word in words.items() if word != value}
        completed[axis] = own.model_copy(update={"name": name, "values": reworded | own.values})
    return completed
