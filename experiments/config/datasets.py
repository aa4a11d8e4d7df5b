"""The settings of a data set."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from goodnoise.experiments.config.options import Folder
from goodnoise.experiments.config.schema import (
    Count,
    Incidental,
    Positive,
    Settings,
    Target,
    Text,
    Whole,
    digest,
)

_IN_CHECKSUM = ("reader", "files", "generated")


class Dataset(Settings):
    """Where data comes from.

    Attributes:
        reader: takes the paths of `files`, in order.
        files: (path under `data_dir`, MD5 or SHA-256) of each file.
        package: the files lie in this installed package instead.
        url: the web folder that holds `archives` by name, or else `files`.
        archives: like `files`. A tar archive is unpacked where it lies; a gzip file drops its suffix.
        fetcher: gives the bytes of the one file, for data that has no `url`.
        optional: a table goes on without this data set if its files are absent.
        generated: stand in random data of the same kind, for `budget=smoke`.
    """

    name: Incidental[str]
    reader: Target | None = None
    files: list[tuple[str, Text]] = []
    package: Incidental[str | None] = None
    url: Incidental[str | None] = None
    archives: Incidental[list[tuple[str, Text]]] = []
    fetcher: Incidental[Target | None] = None
    optional: Incidental[bool] = False
    generated: bool = False

    @property
    def checksum(self) -> str:
        if self.generated:
            return "generated"
        return digest([self.reader and self.reader.identity(), [checksum for _, checksum in self.files]])


Fit = Literal["crop", "pad", "stretch"]
PixelRange = tuple[float, float]
_ONLY_FOR_FOLDERS = ("train_dir", "validation_dir", "test_dir", "fit", "pixel_range")


class ImageDataset(Dataset):
    """Square images, from `reader` or from the class folders under `path`.

    Attributes:
        train_dir, validation_dir, test_dir: the folder of that split under `path`. `auto` looks for its
            usual names, and `None` says that there is none. The checksum covers what they hold.
        fit: how an image becomes square.
        pixel_range: the values of black and white in grey images of more than 8 bits.
        pad, flip: the augmentation that suits these images, for recipes that augment.
        full_size: how many training images there are; as `train_size`, it means all of them.
    """

    path: Folder | None = None
    train_dir: Incidental[Text] = "auto"
    validation_dir: Incidental[Text | None] = "auto"
    test_dir: Incidental[Text | None] = "auto"
    fit: Fit = "crop"
    pixel_range: PixelRange | None = None
    size: Count
    channels: Literal[1, 3]
    classes: Count | None = None
    full_size: Count | None = None
    train_size: Count | None = None
    validation: Annotated[float, Field(ge=0, lt=1, strict=True)] = 0
    pad: Whole = 0
    flip: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.path or (self.reader and self.classes and self.full_size)):
            raise ValueError("it needs a path, or a reader with classes and full_size")
        if self.train_size and self.full_size and self.train_size > self.full_size:
            raise ValueError(f"train_size={self.train_size}, but {self.name} has {self.full_size} images")
        return self

    @model_validator(mode="after")
    def _folder_settings_act(self) -> Self:
        for key in _ONLY_FOR_FOLDERS:
            if not self.path and getattr(self, key) != ImageDataset.model_fields[key].default:
                raise ValueError(f"{key} is for folders of images, and {self.name} is not one")
        if self.validation and self.validation_dir not in ("auto", None):
            raise ValueError("validation and validation_dir both give a validation set; set only one")
        if self.pixel_range and self.pixel_range[0] >= self.pixel_range[1]:
            raise ValueError("pixel_range gives the value of black, and then the larger one of white")
        return self

    @property
    def subset(self) -> int | None:
        return None if self.train_size == self.full_size else self.train_size

    def identity(self) -> dict[str, Any]:
        """Entries for the top level of the run's identity."""
        shaped = {
            "train_size": self.subset,
            "validation": self.validation,
            "shape": [self.channels, self.size],
            # Real files fix their classes, and generated images have ten unless told otherwise.
            "classes": self.generated and self.classes != 10 and self.classes,
            "dataset": self.decisive(
                *_IN_CHECKSUM,
                "path",  # a folder's checksum is of its images
                *("pad", "flip"),  # they act through the recipe's
                *("train_size", "full_size", "validation", "channels", "size", "classes"),
            ),
        }
        return {name: part for name, part in shaped.items() if part}


class TabularDataset(Dataset):
    """Rows and labels, from `reader` or drawn for each seed from a Gaussian around each of `centres`."""

    project: bool = False
    centres: list[tuple[float, float]] = []
    variance: Positive | None = None
    per_class: Count | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not (self.reader or (len(self.centres) > 1 and self.variance and self.per_class)):
            raise ValueError("it needs a reader, or two or more centres with variance and per_class")
        return self

    def identity(self) -> dict[str, Any]:
        return self.decisive(*_IN_CHECKSUM)


class Signal(Dataset):
    """A signal that a sensor sees only above `threshold`."""

    threshold: float
    amplitude: Positive
