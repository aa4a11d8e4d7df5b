"""What was found in a user's folder, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.console import counted
from goodnoise.experiments.data.formats import Decoded
from goodnoise.experiments.data.layout import Listing
from goodnoise.experiments.data.splits import drawn_rows
from goodnoise.experiments.data.tree import portable

_MOST_CLASSES = 40


def describe_splits(listing: Listing, data: Decoded) -> str:
    lines = [f"{_printable(str(listing.root))} has {len(data.classes):,} classes."]
    labels = {"train": data.train_labels, "validation": data.validation_labels, "test": data.test_labels}
    for split, own in labels.items():
        if own is not None:
            lines += _counts(split, listing.origins[split], own, data.classes)
    counts = np.bincount(data.test_labels)
    majority, share = _printable(data.classes[counts.argmax()]), counts.max() / counts.sum()
    lines.append(
        f"  The majority class is {share:.2%} of the test set: always answering {majority} scores that."
    )
    return "\n".join(lines)


def describe_draw(dataset: ImageDataset, data: Decoded) -> str:
    """What `validation` and `train_size` make of the training images. The counts are those of every seed."""
    given = {"dataset.validation": dataset.validation, "dataset.train_size": dataset.subset}
    origin = "with " + " ".join(f"{key}={value}" for key, value in given.items() if value)
    if not any(given.values()):
        return ""
    train, held = drawn_rows(data, dataset, seed=0)
    lines = _counts("train", origin, data.train_labels[train], data.classes)
    if len(held):
        lines += _counts("validation", origin, data.train_labels[held], data.classes)
    return "\n".join(lines)


def describe_left_out(listing: Listing, copies: NDArray[Any], most: int | None) -> str:
    """A line for each reason, with at most `most` paths."""

    def relative(path: str) -> str:
        return _printable(path.removeprefix(f"{listing.root}/"))

    left_out = {reason: [relative(path) for path in paths] for reason, paths in listing.left_out.items()}
    if pairs := [" = ".join(relative(listing.files[row]) for row in rows) for rows in copies.tolist()]:
        left_out[f"{counted(len(pairs), 'image')} copied from another split"] = pairs
    return "\n".join(f"  Left out, {reason}: {_listed(paths, most)}" for reason, paths in left_out.items())


def _counts(split: str, origin: str, labels: NDArray[Any], classes: Sequence[str]) -> list[str]:
    counts = list(zip(map(_printable, classes), np.bincount(labels, minlength=len(classes)), strict=True))
    present = _listed([f"{name} ({count:,})" for name, count in counts if count], _MOST_CLASSES)
    lines = [f"  {split}: {counted(len(labels), 'image')} {_printable(origin)}: {present}"]
    if missing := [name for name, count in counts if not count]:
        lines.append(f"  Missing from {split}: {_listed(missing, most=None)}")
    return lines


def _listed(items: Sequence[str], most: int | None) -> str:
    shown = items[:most]
    return ", ".join(shown) + (f" and {len(items) - len(shown):,} more" if len(shown) < len(items) else "")


def _printable(name: str) -> str:
    """A line break or a terminal's escape code in a name is shown, and does not act."""
    name = portable(name)
    return name if name.isprintable() else repr(name)
