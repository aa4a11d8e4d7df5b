"""The ways to make a step faster, and how each is switched on. With all of them off, it is plain PyTorch."""

import ctypes
import platform
from collections.abc import Iterable
from typing import NamedTuple, Self

import torch
from torch import nn

from goodnoise.experiments.evaluation.predictions import compiler_is_loaded
from goodnoise.experiments.training.fast.fp32_kernels import Fp32Kernels, gains_from_kernels
from goodnoise.experiments.training.method import Method
from goodnoise.regularizers.sites import matching_modules

# Each fast path's field of `Tuning`, and its name in messages. Later ones build on earlier ones.
FAST_PATHS = {
    "channels_last": "the channels-last layout",
    "kernels": "goodnoise's kernels",
    "fp32_kernels": "the kernels for 3x3 convolutions and batch norm",
    "compiled": "the compiler",
    "cuda_graph": "a CUDA graph",
}


class Tuning(NamedTuple):
    """The choices that change a result's last bits. A run keeps them when it resumes."""

    threads: int
    bf16: bool
    compiled: bool
    channels_last: bool = True
    kernels: bool = True
    cuda_graph: bool = True
    fp32_kernels: bool = False

    def with_only(self, *fast_paths: str) -> Self:
        return self._replace(**{name: name in fast_paths for name in FAST_PATHS})

    @property
    def fast_paths(self) -> list[str]:
        return [name for name in FAST_PATHS if getattr(self, name)]


def suits_channels_last(device: torch.device) -> bool:
    """On MPS, its batch norm crashes or has wrong gradients (PyTorch issues 175189, 181411 and 188371)."""
    return device.type != "mps"


def place(method: Method, device: torch.device, channels_last: bool) -> None:
    method.to(device)
    method.channels_last = channels_last
    if channels_last:
        method.to(memory_format=torch.channels_last)


def tune(method: Method, device: torch.device, tuning: Tuning, compile_parts: list[str]) -> None:
    """Move the method to the device, and set it and this process up as `tuning` says."""
    torch.set_num_threads(tuning.threads)
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False  # or fp32 convolutions would keep 10 bits of 23
    _keep_freed_memory()
    place(method, device, tuning.channels_last)
    method.bf16 = tuning.bf16
    for module in method.modules():
        if hasattr(module, "use_own_kernels"):
            module.use_own_kernels = tuning.kernels  # type: ignore[assignment]
    if tuning.fp32_kernels and gains_from_kernels(method.model):
        method.kernels = Fp32Kernels
    if tuning.compiled:
        _compile(matching_modules(method.model, compile_parts).values() if compile_parts else [method.model])


def _compile(modules: Iterable[nn.Module]) -> None:
    """Units of one shape share their code, so a deep ResNet compiles as quickly as a shallow one."""
    torch.compiler.reset()  # or a sweep would reach the limit on recompiling, and go on uncompiled
    torch._dynamo.config.recompile_limit = 64
    for module in modules:
        module.compile(dynamic=False)


def is_compiler_error(error: Exception) -> bool:
    return compiler_is_loaded() and isinstance(error, torch._dynamo.exc.TorchDynamoException)


def failure_message(error: Exception) -> str:
    """One line. A C++ compiler's output runs to pages, and its first error is the telling one."""
    lines = str(error).strip().splitlines() or [""]
    telling = next((line for line in lines if " error: " in line), lines[0])
    return f"a step fails ({type(error).__name__}: {telling.strip()})"


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, and each step then pays page faults to get them again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(mmap_max, 0)
