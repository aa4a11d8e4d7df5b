"""A user's folders and files, with the same names and in the same order on every system."""

import os
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from PIL import Image

# Any other file in a class folder must be an image: skipping those we cannot read would shrink the data.
_SIDECARS = (".aae", ".csv", ".db", ".html", ".ini", ".json", ".md", ".txt", ".xml", ".xmp", ".yaml", ".yml")
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "__pycache__")


class Tree:
    """A folder without its hidden, system and sidecar files. It is listed once, when first needed."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, portable(path.name)

    @cached_property
    def real_path(self) -> Path:
        return self.path.resolve()

    @cached_property
    def _entries(self) -> list[os.DirEntry[str]]:
        visible = (
            entry for entry in os.scandir(self.path) if entry.name[0] != "." and entry.name != "Icon\r"
        )
        return sorted(visible, key=lambda entry: portable(entry.name))

    @cached_property
    def own_files(self) -> list[str]:
        return [e.path for e in self._entries if not (e.is_dir() or e.name.lower().endswith(_SIDECARS))]

    @cached_property
    def all_folders(self) -> list["Tree"]:
        return [Tree(Path(e)) for e in self._entries if e.is_dir() and e.name not in _SYSTEM_FOLDERS]

    @cached_property
    def folders(self) -> list["Tree"]:
        """Those that have files, at any depth."""
        return [folder for folder in self.all_folders if folder.own_files or folder.folders]

    def walk(self) -> Iterator["Tree"]:
        yield self
        for folder in self.folders:
            yield from folder.walk()

    def has_images(self) -> bool:
        """By the files' names, which tells a folder of images from one of scripts."""
        suffixes = (*Image.registered_extensions(), ".heic")
        return any(file.lower().endswith(suffixes) for inner in self.walk() for file in inner.own_files)


def portable(name: str) -> str:
    """The same text on every system: macOS stores accents apart, and old archives hold other encodings."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
