"""Digests of the code behind a measurement, so that an old one never stands in for changed code.

They are stricter than a run's key: any edit or upgrade counts, since measuring again is cheap.
"""

import functools
import hashlib
from importlib import metadata
from pathlib import Path

from goodnoise.experiments.config import source
from goodnoise.experiments.config.schema import Target, digest, targets_in
from goodnoise.experiments.store.saved_source import users_source

_LIBRARIES = ("numpy", "pillow", "scipy", "timm", "torch", "torchvision")


def call_digest(call: Target, saved_source: Path | None = None) -> str:
    """Of a function's or a class's arguments and code: goodnoise, the user's modules, and the libraries.

    If the file `saved_source` exists, the user's modules are imported as it has them.
    """
    settings = call.model_dump(mode="json", by_alias=True)
    targets = list(targets_in(settings))
    if saved_source and saved_source.exists():
        files = [saved_source.read_bytes()]
    else:
        files = list(users_source(targets).values())
    users = sorted(hashlib.sha256(content).hexdigest() for content in files)
    libraries = [*_LIBRARIES, *(target.partition(".")[0] for target in targets)]
    return digest([settings, source.current_hashes(), users, [_version(name) for name in libraries]])


@functools.cache
def _version(library: str) -> list[str]:
    return sorted({each.version for each in metadata.distributions(name=library)})
