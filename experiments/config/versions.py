"""The declared version of each component: a model, a layer, a noise, a data reader or a study."""

from collections.abc import Iterable

# Raise a version when a fix changes the numbers of that component's runs. They then still open, but fill no
# cell. A component goes by the name of its class or function, and is at version 1 unless it is listed here.
VERSIONS = {
    # Version 1, if compiled, had a wrong gradient in its average pooling.
    "NetworkInNetwork": 2,
    "PlainSVHN": 2,
}


def raised_versions(targets: Iterable[str]) -> dict[str, int]:
    """The versions above 1 among these `_target_`s."""
    names = {target.rpartition(".")[2] for target in targets if target.startswith("goodnoise.")}
    return {name: version for name, version in VERSIONS.items() if name in names}
