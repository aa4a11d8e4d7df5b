"""Put a layer after named modules of any model."""

import functools
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from typing import Any

from torch import nn

from goodnoise.regularizers.layouts import MapLayout

ATTACHED = "attached_"


def attach(
    model: nn.Module, patterns: str | Iterable[str], layer: Callable[[], nn.Module]
) -> list[nn.Module]:
    """Pass the output of each matching module through a new layer, and return those layers.

    The model is changed in place. Its `state_dict` keeps its keys, and the layers follow its mode.
    Attach before compiling the model. A `PatchShuffle` that was given no `layout` takes only N x C x H x W.

    Args:
        model: any module.
        patterns: names from `model.named_modules()`. `*`, `?` and `[12]` match within one dotted
            segment, so `layer*.*.conv1` does not match the stem's `conv1`.
        layer: makes one layer; called once for each match.
    """
    if isinstance(layer, nn.Module) or not callable(layer):
        raise TypeError(f"layer must be a function that makes a module, as in `lambda: {layer!r}`")
    sites = _find_sites(model, [patterns] if isinstance(patterns, str) else list(patterns))
    layers = [layer() for _ in sites]
    for site, new in zip(sites, layers, strict=True):
        _expect_batches(new)
        name = f"{ATTACHED}{len(list(site.children()))}"
        site.add_module(name, new.train(site.training))
        # A Sequential calls its new child by itself. Elsewhere a forward hook would be simpler, but
        # torch.compile ignores hooks once it has compiled the same model without them.
        if type(site).forward is not nn.Sequential.forward:
            site.forward = functools.partial(_forward_then, site, vars(site).get("forward"), name)
    return layers


def _expect_batches(layer: nn.Module) -> None:
    """Inside a model, three dimensions are far more often a batch of tokens than one image."""
    for module in layer.modules():
        maps = getattr(module, "maps", None)
        if isinstance(maps, MapLayout) and maps.layout is None:
            module.maps = MapLayout("NCHW")  # type: ignore[assignment]


def _forward_then(
    site: nn.Module, earlier: Callable[..., Any] | None, name: str, /, *args: Any, **kwargs: Any
) -> Any:
    output = earlier(*args, **kwargs) if earlier else type(site).forward(site, *args, **kwargs)
    return getattr(site, name)(output)


def matching_modules(model: nn.Module, patterns: list[str]) -> dict[str, nn.Module]:
    """By name. A pattern that matches nothing is refused."""
    modules = {name: module for name, module in model.named_modules() if name and ATTACHED not in name}
    for pattern in patterns:
        if not any(_matches(name, pattern) for name in modules):
            names = [name for name in modules if name.count(".") == pattern.count(".")] or list(modules)
            raise ValueError(f"{pattern!r} matches no module; the model has {', '.join(names[:12])}")
    return {name: module for name, module in modules.items() if any(_matches(name, p) for p in patterns)}


def _find_sites(model: nn.Module, patterns: list[str]) -> list[nn.Module]:
    if not patterns:
        raise ValueError("attach needs at least one pattern, got []")
    sites = matching_modules(model, patterns)
    for name, site in sites.items():
        forward = type(site).forward
        # A container is never called, and a Sequential with its own forward may or may not call a new child.
        unsure = isinstance(site, nn.Sequential) and forward is not nn.Sequential.forward
        if unsure or forward is nn.Module.forward:
            raise ValueError(f"{name!r}, a {type(site).__name__}, cannot take a layer; name a module in it")
    return list(sites.values())


def _matches(name: str, pattern: str) -> bool:
    segments, wanted = name.split("."), pattern.split(".")
    return len(segments) == len(wanted) and all(map(fnmatchcase, segments, wanted))
