"""Digests of the code behind a measurement, so that an old one never stands in for changed code.

They are stricter than a run's key: any edit or upgrade counts, since measuring again is cheap.
"""

import functools
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from goodnoise.experiments.config import source
from goodnoise.experiments.config.schema import Target, digest, targets_in
from goodnoise.experiments.config.syntax import imports, syntax_hash
from goodnoise.experiments.errors import UserError

_LIBRARIES = ("numpy", "pillow", "scipy", "timm", "torch", "torchvision")


def call_digest(call: Target) -> str:
    """Of a function's or a class's arguments and code."""
    settings = call.model_dump(mode="json", by_alias=True)
    return digest([settings, code_digest(targets_in(settings))])


def code_digest(names: Iterable[str]) -> str:
    """Of modules, classes or functions, with all that they import of goodnoise and of the user's own."""
    names = sorted(set(names))
    ours = {file.relative_to(source.ROOT).as_posix() for name in names for file in source.dependencies(name)}
    hashes = source.current_hashes()
    users = sorted(syntax_hash(source.parsed(file)) for file in _users_files(names))
    libraries = [*_LIBRARIES, *(name.partition(".")[0] for name in names)]
    return digest([{file: hashes[file] for file in ours}, users, [_version(name) for name in libraries]])


def _users_files(names: Iterable[str]) -> set[Path]:
    found: set[Path] = set()
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()).partition(".")[0] == "goodnoise":
            continue
        with suppress(UserError):  # an optional import that is not installed
            for file in set(source.users_files(name)) - found:
                found.add(file)
                waiting += [full for _, full in imports(source.parsed(file), "")]
    return found


@functools.cache
def _version(library: str) -> list[str]:
    return sorted({each.version for each in metadata.distributions(name=library)})
