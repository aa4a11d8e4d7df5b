"""Which files of a user's folder are the images of which class, in which split."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from goodnoise.experiments.config.datasets import ImageDataset
from goodnoise.experiments.config.overrides import as_text
from goodnoise.experiments.data.tree import Tree, portable
from goodnoise.experiments.errors import MissingDataError, UserError

_SPLIT_OF_NAME = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}

Classes = dict[str, list[str]]  # the files of each class


@dataclass(frozen=True)
class Listing:
    """What a folder holds.

    Attributes:
        splits: in this order, `train`, `test`, and `validation` if there is a folder for it.
        origins: in words, where each split comes from.
        left_out: files and folders, under the reason why they are not used.
    """

    root: Path
    splits: dict[str, Classes]
    origins: dict[str, str]
    left_out: dict[str, list[str]]

    @cached_property
    def files(self) -> list[str]:
        return [file for classes in self.splits.values() for files in classes.values() for file in files]


def list_folder(dataset: ImageDataset) -> Listing:
    assert dataset.path
    if not dataset.path.is_dir():
        raise MissingDataError(f"dataset.path: {dataset.path.resolve()} is not a folder")
    return _Layout(dataset, Tree(dataset.path.resolve())).listing()


class _Layout:
    """The folder of each split: the one that a setting names, or else the one with the split's usual name."""

    def __init__(self, dataset: ImageDataset, root: Tree) -> None:
        self.dataset, self.root = dataset, root
        self.top = _unwrapped(root)
        named = {"train": dataset.train_dir, "test": dataset.test_dir, "validation": dataset.validation_dir}
        self.used: dict[str, Tree] = {}
        for split, name in named.items():
            if name not in ("auto", None):
                self._use_named(split, str(name))
        if dataset.train_dir == "auto":
            self.used["train"] = self._usual("train", "train") or self.top
        if self.top.real_path.is_relative_to(self.used["train"].real_path):  # the other folders are classes
            return
        if dataset.test_dir == "auto":
            test = self._usual("test", "test") or self._usual("validation", "test")
            self.used |= {"test": test} if test else {}
        if dataset.validation_dir == "auto" and not dataset.validation:
            validation = self._usual("validation", "validation")
            self.used |= {"validation": validation} if validation else {}

    def listing(self) -> Listing:
        self._refuse_ambiguity()
        splits: dict[str, Classes] = {
            split: self._classes(split) for split in ("train", "test", "validation") if split in self.used
        }
        origins = {split: f"from {self._relative(self.used[split])}/" for split in splits}
        self._check_classes(splits)
        if "test" not in splits:
            train, test = _every_fifth_held_out(splits.pop("train"))
            splits = {"train": train, "test": test, **splits}
            origins["test"] = "held out, a fifth of each class"
            if not any(splits["test"].values()):
                raise UserError(f"{self.root.path} has too few images to hold any out for testing")
        left_out: dict[str, list[str]] = {}
        for reason, path in self._unused(self.root):
            left_out.setdefault(reason, []).append(path)
        return Listing(self.root.path, splits, origins, left_out)

    def _use_named(self, split: str, name: str) -> None:
        path = (self.root.path / Path(name).expanduser()).resolve()
        if not path.is_dir():
            there = ", ".join(repr(folder.name) for folder in self.root.folders) or "no folders of images"
            raise UserError(f"dataset.{split}_dir: {path} is not a folder. {self.root.path} has {there}.")
        if path in self._split_paths():
            raise UserError(f"dataset.{split}_dir: {path} is another split's folder already")
        self.used[split] = Tree(path)

    def _usual(self, called: str, split: str) -> Tree | None:
        """The folder with a usual name of the split `called`, to serve as `split`."""
        found = [
            folder
            for folder in self._free(self.top)
            if _SPLIT_OF_NAME.get(folder.name.lower()) == called
            and (_holds_classes(folder) if split == "train" else folder.folders)
        ]
        if len(found) > 1:
            choices = " or ".join(self._setting(split, folder) for folder in found)
            raise UserError(f"{self.top.path} has more than one folder for the {split} set. Set {choices}.")
        return found[0] if found else None

    def _split_paths(self) -> set[Path]:
        return {folder.real_path for folder in self.used.values()}

    def _free(self, parent: Tree) -> list[Tree]:
        """The folders in `parent` that are no split."""
        splits = self._split_paths()
        return [folder for folder in parent.folders if folder.real_path not in splits]

    def _refuse_ambiguity(self) -> None:
        if self.dataset.train_dir != "auto":
            return
        train, has_test = self.used["train"], "test" in self.used
        # A test folder with the same classes shows that they are classes.
        if (train is self.top or not has_test) and (doubtful := _like_splits(self._free(train))):
            raise UserError(self._classes_or_splits(doubtful))
        self._refuse_classes_spelt_alike(train)
        if train is self.top or has_test or self.dataset.test_dir is None:
            return
        for other in self._free(self.top):
            if other.name.lower() not in _SPLIT_OF_NAME and other.has_images():
                raise UserError(
                    f"{self.top.path} has no test folder, and it is unclear what {other.name!r} is for. "
                    f"To test on it, set {self._setting('test', other)}. To leave it out and test on a "
                    "fifth of the training images, set dataset.test_dir=null. "
                    f"Set {self._setting('train', self.top)} if it and {train.name!r} are classes."
                )

    def _refuse_classes_spelt_alike(self, train: Tree) -> None:
        spellings: dict[str, str] = {}
        for folder in self._free(train):
            if (other := spellings.setdefault(folder.name.strip().casefold(), folder.name)) != folder.name:
                raise UserError(
                    f"{train.path}: {other!r} and {folder.name!r} could be one class or two. For one, merge "
                    f"the folders. Set {self._setting('train', train)} for two."
                )

    def _classes_or_splits(self, doubtful: list[Tree]) -> str:
        settings = {split: f"dataset.{split}_dir=FOLDER" for split in ("train", "test")}
        for folder in doubtful:
            if folder.folders and (split := _split_in_name(folder.name)):
                settings[split] = self._setting(split, _unwrapped(folder))
        if any(folder.folders for folder in doubtful):
            cure = f"name them: {' '.join(settings.values())}"
        else:
            cure = "arrange the images by split and then by class, as in train/cat/ and test/cat/"
        names = ", ".join(repr(self._relative(folder)) for folder in doubtful[:5])
        return (
            f"{self.root.path}: {names} could be classes or splits. For splits, {cure}. "
            f"Set {self._setting('train', self.used['train'])} for classes."
        )

    def _classes(self, split: str) -> Classes:
        classes: Classes = {}
        for folder in self._free(self.used[split]):
            classes.setdefault(folder.name, []).extend(
                file for inner in folder.walk() for file in inner.own_files
            )
        if not classes:
            raise UserError(
                f"{self.used[split].path} should hold a folder of images for each class, but it has none"
            )
        return dict(sorted(classes.items()))

    def _check_classes(self, splits: dict[str, Classes]) -> None:
        train = self.used["train"]
        if len(splits["train"]) < 2:
            raise UserError(
                f"{train.path} has only the class {min(splits['train'])!r}; it needs two or more."
                + self._look_deeper("train")
            )
        for split, classes in splits.items():
            if strange := classes.keys() - splits["train"].keys():
                validation = self.used.get("validation")
                instead = (
                    f" To test on {validation.name!r}, set {self._setting('test', validation)}."
                    if validation and split == "test"
                    else ""
                )
                raise UserError(
                    f"{self.used[split].path} has the class {min(strange)!r}, but {train.path} has no images "
                    f"of it.{self._look_deeper(split)}{instead} To leave that folder out, set "
                    f"dataset.{split}_dir=null."
                )

    def _look_deeper(self, split: str) -> str:
        inner = _unwrapped(self.used[split])
        if inner is self.used[split]:
            return ""
        return f" If the classes lie deeper, set {self._setting(split, inner)}."

    def _unused(self, folder: Tree) -> Iterator[tuple[str, str]]:
        """The reason and the path of all in `folder` that is in no class of a split."""
        for file in folder.own_files:
            yield "in no class folder", file
        splits = self._split_paths()
        holds_classes = folder.real_path in splits
        for inner in folder.all_folders:
            if inner.real_path in splits or (not holds_classes and self._leads_to_split(inner)):
                yield from self._unused(inner)
            elif holds_classes:
                if not (inner.own_files or inner.folders):
                    yield "without images", f"{inner.path}/"
            elif inner.has_images():
                yield "used by no split" if inner.folders else "without class folders", f"{inner.path}/"

    def _leads_to_split(self, folder: Tree) -> bool:
        is_link = folder.path.is_symlink()  # it could lead back up, and so never end
        return not is_link and any(split.is_relative_to(folder.real_path) for split in self._split_paths())

    def _relative(self, folder: Tree) -> str:
        return portable(os.path.relpath(folder.path, self.root.path))

    def _setting(self, split: str, folder: Tree) -> str:
        """As it is typed in a shell. Hydra needs quotes of its own around any but plain names."""
        name = self._relative(folder)
        is_plain = re.fullmatch(r"[A-Za-z.][\w./-]*", name, re.ASCII)
        return shlex.quote(f"dataset.{split}_dir={name if is_plain else as_text(name, quote=True)}")


def _holds_classes(folder: Tree) -> bool:
    """A class may be called "train" too, but then its images lie directly in it."""
    return len(folder.folders) > (1 if folder.own_files else 0)


def _is_wrapper(folder: Tree) -> bool:
    """Whether it holds only one folder of folders, as an unpacked archive does."""
    return len(folder.folders) == 1 and _holds_classes(folder.folders[0])


def _unwrapped(folder: Tree) -> Tree:
    return _unwrapped(folder.folders[0]) if _is_wrapper(folder) else folder


def _like_splits(folders: list[Tree]) -> list[Tree]:
    """The folders among or inside the would-be classes that could be splits, by name or by content."""
    by_name = [inner for folder in folders for inner in folder.walk() if _split_in_name(inner.name)]
    if len({_split_in_name(folder.name) for folder in by_name}) > 1:
        return by_name
    # `train` and `valid` are likely names of classes. A lone `test` more likely holds images without labels.
    if lone := [folder for folder in folders if folder.name.lower() in ("test", "val", "validation")]:
        return lone
    # The sign of splits in any language: the same class turns up in more than one of them.
    names = {folder.name for folder in folders}
    inside = {
        folder: {inner.name for inner in folder.walk() if inner.own_files} - {folder.name}
        for folder in folders
    }
    times = Counter(name for inner in inside.values() for name in inner)
    return [
        folder
        for folder, inner in inside.items()
        if inner & names or (len(inner) > 1 and (folder in by_name or any(times[name] > 1 for name in inner)))
    ]


def _split_in_name(name: str) -> str | None:
    """`training_set`, `TrainImages` and `trainset` all speak of the split `train`."""
    words = (word.lower().removesuffix("set") for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))
    return next((_SPLIT_OF_NAME[word] for word in words if word in _SPLIT_OF_NAME), None)


def _every_fifth_held_out(classes: Classes) -> tuple[Classes, Classes]:
    train, test = {}, {}
    for name, files in classes.items():
        held = set(np.random.default_rng(0).permutation(len(files))[: round(len(files) / 5)].tolist())
        train[name] = [file for i, file in enumerate(files) if i not in held]
        test[name] = [file for i, file in enumerate(files) if i in held]
    return train, test
