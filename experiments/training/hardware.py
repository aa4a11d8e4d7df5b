"""The fast path: what this machine offers, and a loss function that uses it."""

import ctypes
import os
import platform
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
from torch import Tensor, nn

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.errors import UserError
from goodnoise.regularizers.sites import matching_modules

_GPU_COMPILES_AFTER = 5000  # steps


class Tuning(NamedTuple):
    """The choices that change a result's last bits. A run keeps them when it resumes."""

    threads: int
    bf16: bool
    compiled: bool


def choose_device(asked: str, worker: int = 0) -> torch.device:
    """Workers take the visible GPUs in turn."""
    gpus = torch.cuda.device_count()
    present = ["cpu", *["mps"] * torch.backends.mps.is_available(), *(f"cuda:{i}" for i in range(gpus))]
    if asked in ("auto", "cuda") and gpus:
        return torch.device("cuda", worker % gpus)
    if asked != "auto" and asked not in present:
        raise UserError(f"device={asked} is not here; this machine has {', '.join(present)}")
    return torch.device(present[-1] if asked == "auto" else asked)


def count_gpus(asked: str) -> int:
    return 1 if ":" in asked else torch.cuda.device_count()


def has_bf16(device: torch.device) -> bool:
    """Without the instructions, bfloat16 is emulated and far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def choose_tuning(
    experiment: NetworkExperiment, options: Options, device: torch.device, threads: int
) -> Tuning:
    bf16 = has_bf16(device) if experiment.precision == "auto" else experiment.precision == "bf16"
    can_compile = shutil.which(os.environ.get("CXX", "g++"))
    if options.compile and not can_compile:
        raise UserError("compile=true needs a C++ compiler: install g++, or set CXX")
    after = experiment.model.compile_after
    if after and device.type == "cuda":
        after = max(after, _GPU_COMPILES_AFTER)
    # Without bf16 the step is bound by arithmetic, and compiling gains a few per cent.
    pays = bf16 and after and experiment.recipe.steps >= after
    automatic = bool(device.type != "mps" and can_compile and pays)
    return Tuning(threads, bf16, automatic if options.compile is None else options.compile)


def loss_function(
    model: nn.Module, device: torch.device, tuning: Tuning, parts: list[str]
) -> Callable[[Tensor, Tensor], Tensor]:
    """Move the model to the device, channels-last, and return its mean cross-entropy."""
    torch.set_num_threads(tuning.threads)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # or fp32 convolutions would keep 10 bits of 23
    _keep_freed_memory()
    model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(images: Tensor, labels: Tensor) -> Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=tuning.bf16):
            logits = model(images)
        return nn.functional.cross_entropy(logits.float(), labels)

    if tuning.compiled:
        _compile(matching_modules(model, parts).values() if parts else [model])
    return loss


def _compile(modules: Iterable[nn.Module]) -> None:
    """Units of one shape share their code, so a deep ResNet compiles as quickly as a shallow one."""
    torch.compiler.reset()  # or a sweep would reach the limit on recompiling, and go on uncompiled
    torch._dynamo.config.recompile_limit = 64
    for module in modules:
        module.compile(dynamic=False)


def eagerly() -> AbstractContextManager[object]:
    """For evaluation: compiling again would cost more than it saves, and `load_run` could not repeat it."""
    compiler_loaded = "torch._dynamo" in sys.modules  # asking it would load it, which takes seconds
    return torch.compiler.set_stance("force_eager") if compiler_loaded else nullcontext()


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and each step then pays page faults to get them again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
