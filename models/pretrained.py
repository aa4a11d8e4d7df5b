"""Any architecture of timm (https://github.com/huggingface/pytorch-image-models), pretrained by default."""

import functools
import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

_NO_DOWNLOAD = "Or set model.pretrained to a file of its weights, or to false to train from scratch."


def timm_model(
    arch: str,
    num_classes: int,
    in_channels: int,
    image_size: int,
    pretrained: bool | str = True,
    scale_to: int | Literal["auto"] = "auto",
    checksum: str | None = None,
    **arguments: Any,
) -> nn.Module:
    """timm's own model, with a new classifier. Its `state_dict` has timm's keys. It never downloads.

    Args:
        pretrained: whether to start from the published weights, or the file of the weights to start from.
        scale_to: the size to which the model scales its input; `auto` scales only what it could not take.
        checksum: that which the weights' file must have.
        arguments: for `timm.create_model`, such as `drop_path_rate`.
    """
    own = outline(arch, arguments)
    size = own.usable_size(image_size) if scale_to == "auto" else scale_to
    if own.has_fixed_size and size != own.size:
        arguments = {"img_size": size, **arguments}
    if pretrained:
        file = weights_file(arch, pretrained, download=False)
        if checksum and checksum != checksum_of(file):
            raise ValueError(f"{file} has changed since the command started. Run it again.")
        arguments = {"pretrained_cfg_overlay": {"file": str(file), "custom_load": False}, **arguments}
    model: nn.Module = _timm().create_model(
        arch, bool(pretrained), num_classes=num_classes, in_chans=in_channels, **arguments
    )
    if size != image_size:
        model.register_forward_pre_hook(functools.partial(_scaled, size))
    _add_feature_maps(model)
    return model


class Outline(NamedTuple):
    """What is known of an architecture before it has any weights.

    Attributes:
        size, mean, std: of the images that it was trained on. Pixels are on the scale 0 to 1.
        stride: how many pixels of the image one step on its last feature map covers.
        stages: the modules whose outputs are its feature maps, as N x C x H x W.
    """

    size: int
    has_fixed_size: bool
    mean: tuple[float, ...]
    std: tuple[float, ...]
    stride: int
    stages: list[str]

    def usable_size(self, size: int) -> int:
        """A transformer would drop the pixels that do not fill a patch."""
        if self.has_fixed_size and size != self.size:
            return math.ceil(size / self.stride) * self.stride
        return max(size, self.stride)


def outline(arch: str, arguments: Mapping[str, Any]) -> Outline:
    return _outline(arch, json.dumps(arguments, sort_keys=True))


@functools.cache
def _outline(arch: str, arguments: str) -> Outline:
    published = _published(arch)
    with torch.random.fork_rng(devices=[]):  # or a run's weights would depend on whether this is cached
        model = _timm().create_model(arch, **json.loads(arguments))
    stride = max((feature["reduction"] for feature in _features(model)), default=1)
    size, stages = published.input_size[-1], _add_feature_maps(model)
    return Outline(size, published.fixed_input_size, published.mean, published.std, stride, stages)


def weights_file(arch: str, pretrained: Literal[True] | str, download: bool) -> Path:
    """Published weights lie in Hugging Face's cache, where timm keeps them too."""
    if isinstance(pretrained, str):
        file = Path(pretrained).expanduser().absolute()
        if not file.is_file():
            raise ValueError(f"model.pretrained should be true, false or a file, and there is no {file}")
        return file
    published = _published(arch)
    if not published.hf_hub_id:
        raise ValueError(f"timm has no weights for it on Hugging Face. Choose another. {_NO_DOWNLOAD}")
    import huggingface_hub  # it comes with timm

    repository, name = published.hf_hub_id, published.hf_hub_filename or "model.safetensors"
    if isinstance(cached := huggingface_hub.try_to_load_from_cache(repository, name), str):
        return Path(cached)
    if not download:
        raise ValueError(f"its weights have not been downloaded. Set download=true. {_NO_DOWNLOAD}")
    try:
        return Path(huggingface_hub.hf_hub_download(repository, name))
    except Exception as error:  # the hub and its HTTP client raise many kinds
        raise ValueError(
            f"cannot download {name} of {repository} from Hugging Face ({type(error).__name__}). "
            f"Check the network, and try again. {_NO_DOWNLOAD}"
        ) from None


def checksum_of(file: Path) -> str:
    with file.open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()


def check_weights(arch: str, file: Path, arguments: Mapping[str, Any]) -> None:
    """Once timm replaces a classifier, it passes over any other weight that a file lacks without a word."""
    timm, classifier = _timm(), _published(arch).classifier
    try:
        state = timm.models.load_state_dict(str(file))
        head = state.get(f"{classifier if isinstance(classifier, str) else classifier[0]}.weight", ())
        as_it_is = {"state_dict": state, "num_classes": len(head), "custom_load": False, "label_offset": 0}
        timm.create_model(arch, True, pretrained_cfg_overlay=as_it_is, **arguments)
    except Exception as error:  # each format's reader has its own kinds
        reason = " ".join(str(error).split())[:200]
        raise ValueError(f"{file} does not hold the weights of this architecture ({reason})") from None


class FeatureMaps(nn.Module):
    """Shows a stage's output to the layers attached here as N x C x H x W, and turns their result back.

    A Swin's stages give N x H x W x C. A ViT's give N x L x C: `prefix` class tokens, then a square grid.
    """

    def __init__(self, channels: int, channels_last: bool, prefix: int) -> None:
        super().__init__()
        self.channels, self.channels_last, self.prefix = channels, channels_last, prefix

    def forward(self, maps: Tensor) -> Tensor:
        return maps

    def after_stage(self, stage: nn.Module, inputs: object, output: Any) -> Any:
        has_layers = bool(list(self.children()))
        if not (has_layers and isinstance(output, Tensor)):
            return output
        if output.dim() == 3:
            # Some models add their class token only after the stages.
            prefix = self.prefix if _is_square(output.shape[1] - self.prefix) else 0
            side = math.isqrt(output.shape[1] - prefix)
            grid = self._on_channels_last(output[:, prefix:].unflatten(1, (side, side)))
            return torch.cat([output[:, :prefix], grid.flatten(1, 2)], 1)
        if output.shape[3] == self.channels and (self.channels_last or output.shape[1] != self.channels):
            return self._on_channels_last(output)
        return self(output)

    def _on_channels_last(self, maps: Tensor) -> Tensor:
        changed: Tensor = self(maps.permute(0, 3, 1, 2))
        return changed.permute(0, 2, 3, 1)


def _add_feature_maps(model: nn.Module) -> list[str]:
    """Return the name of a module for each entry of timm's feature list.

    A convolutional network's own stage will do if a layer can be put after it. Any other gets `FeatureMaps`,
    outside the stage, since some stages call whatever children they have.
    """
    channels_last = getattr(model, "output_fmt", None) == "NHWC"
    prefix = getattr(model, "num_prefix_tokens", 0)
    is_transformer = any(isinstance(module, nn.LayerNorm) for module in model.modules())
    added, names = nn.ModuleDict(), []
    for feature in _features(model):
        name, stage = feature["module"], model.get_submodule(feature["module"])
        takes_a_layer = type(stage) is nn.Sequential or not list(stage.children())
        if takes_a_layer and not (is_transformer or channels_last):
            names.append(name)
            continue
        name = name.replace(".", "_")
        added[name] = maps = FeatureMaps(feature["num_chs"], channels_last, prefix)
        stage.register_forward_hook(maps.after_stage)
        names.append(f"feature_maps.{name}")
    if added:
        model.add_module("feature_maps", added)
    return names


def _features(model: nn.Module) -> list[dict[str, Any]]:
    modules = dict(model.named_modules(remove_duplicate=False))
    listed = getattr(model, "feature_info", [])
    return [feature for feature in listed if feature["module"] and feature["module"] in modules]


def _is_square(number: int) -> bool:
    return number > 0 and math.isqrt(number) ** 2 == number


def _scaled(size: int, model: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    shrinks = inputs[0].shape[-1] > size
    scaled: Tensor = nn.functional.interpolate(inputs[0], size, mode="bilinear", antialias=shrinks)
    return scaled


def _published(arch: str) -> Any:
    """timm's description of the architecture's weights."""
    timm = _timm()
    if not timm.is_model(arch):
        raise ValueError("timm has no such architecture. `timm.list_pretrained()` gives their names.")
    return timm.get_pretrained_cfg(arch) or timm.models.PretrainedCfg()


def _timm() -> Any:
    try:
        import timm  # it takes seconds
    except ImportError:
        raise ValueError("it needs the package timm. Install that with `pip install timm`.") from None
    return timm
