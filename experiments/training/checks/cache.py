"""The answers of a fast path's check, kept in the user's cache folder so that only one run pays for them."""

import functools
import hashlib
import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs
import torch

from goodnoise import models, regularizers
from goodnoise.experiments import training
from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.pretrained import TIMM
from goodnoise.experiments.config.regularizers import LayerSettings, RegularizerSettings
from goodnoise.experiments.config.schema import Target, digest
from goodnoise.experiments.files import write_text
from goodnoise.experiments.store import provenance
from goodnoise.experiments.training.fast.hardware import cpp_compiler, device_name
from goodnoise.experiments.training.fast.tuning import Tuning


def remembered(
    compare: Callable[[], str | None],
    experiment: NetworkExperiment,
    classes: int,
    device: torch.device,
    tuning: Tuning,
) -> str | None:
    """What `compare` says, from the cache if it is there.

    Each answer has a file of its own, which appears by rename, so workers may write at the same time.
    """
    question = _question(experiment, classes, device, tuning)
    file = platformdirs.user_cache_path("goodnoise") / "checks" / f"{digest(question)}.json"
    with suppress(OSError, ValueError, LookupError, TypeError):  # absent or damaged
        stored: str | None = json.loads(file.read_bytes())["failure"]
        return stored
    failure = compare()
    with suppress(OSError):  # a read-only home folder costs time, and nothing else
        write_text(file, json.dumps({"failure": failure, **question}, indent=1))
    return failure


def _question(
    experiment: NetworkExperiment, classes: int, device: torch.device, tuning: Tuning
) -> dict[str, Any]:
    """All that decides which code runs."""
    dataset, model = experiment.dataset, experiment.model
    return {
        "model": [model.identity(), model.compile_parts, _library_version(model)],
        "regularizers": [_code_of(regularizer, model.stages) for regularizer in experiment.regularizers],
        "shapes": [experiment.recipe.batch_size, dataset.channels, dataset.size, classes],
        "fast_paths": tuning.fast_paths,
        "device": [device.type, device_name(device), torch.backends.cpu.get_cpu_capability(), tuning.threads],
        "versions": [provenance.versions(), torch.__version__, metadata.version("numba"), _our_source()],
        "cudnn": device.type == "cuda" and torch.backends.cudnn.version(),
        "triton": device.type == "cuda" and [each.version for each in metadata.distributions(name="triton")],
        "compiler": tuning.compiled and _compiler_version(cpp_compiler()),
    }


def _code_of(regularizer: RegularizerSettings, stages: list[str]) -> list[object]:
    if not isinstance(regularizer, LayerSettings):
        return [_without_numbers(regularizer), stages, _library_version(regularizer)]
    layer = regularizer.layer
    return [_without_numbers(layer), regularizer.sites(stages), _library_version(layer)]


def _without_numbers(target: Target) -> dict[str, Any]:
    """Words and switches choose code. Numbers only scale it, so a sweep over ε asks once."""
    return {name: value for name, value in target.identity().items() if type(value) not in (int, float)}


def _library_version(target: Target) -> str:
    target.partial()  # imports it
    if target.target == TIMM:
        return metadata.version("timm")
    return str(getattr(sys.modules[target.target.partition(".")[0]], "__version__", ""))


@functools.cache
def _our_source() -> str:
    """An edited kernel is checked again, though no version has changed."""
    folders = [
        Path(file).resolve().parent for file in (models.__file__, regularizers.__file__, training.__file__)
    ]
    source = b"".join(file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(source).hexdigest()


def _compiler_version(compiler: str | None) -> str | None:
    return compiler and subprocess.run([compiler, "--version"], capture_output=True, text=True).stdout
