"""What this machine offers: a device, a precision, and the fast paths that are worth trying."""

import functools
import os
import shutil
from collections.abc import Callable

import torch

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.provenance import processor
from goodnoise.experiments.training.fast.tuning import Tuning, suits_channels_last

_GPU_COMPILES_AFTER = 5000  # steps
_FP32_KERNELS_AFTER = 100  # steps, which repay Numba's compiling
_FP32_KERNELS_MOST_THREADS = 4  # each transforms all the filters, for an ever smaller part of the batch

Note = Callable[[str], None]  # tells the user something


def _say_nothing(message: str) -> None:
    """For callers that only ask what the choice would be."""


def choose_device(asked: str, worker: int = 0, note: Note = _say_nothing) -> torch.device:
    """Workers take the visible GPUs in turn, and pass over those that this PyTorch cannot use."""
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    others = ["cpu", "mps"] if torch.backends.mps.is_available() else ["cpu"]
    if asked in others:
        return torch.device(asked)
    if asked not in ("auto", *gpus) and not (asked == "cuda" and gpus):
        raise UserError(f"device={asked} is not here; this machine has {', '.join(others + gpus)}")

    candidates = [asked] if asked in gpus else [gpus[(worker + i) % len(gpus)] for i in range(len(gpus))]
    usable = next((gpu for gpu in candidates if not _gpu_failure(gpu)), None)
    if not candidates or usable == candidates[0]:
        return torch.device(usable or others[-1])
    problem = f"PyTorch {torch.__version__} cannot use {candidates[0]} ({_gpu_failure(candidates[0])})"
    if not usable and asked != "auto":
        raise UserError(f"{problem}. Install a PyTorch that suits the card and driver, or set device=cpu.")
    note(f"Training on {usable or others[-1]}: {problem}.")
    return torch.device(usable or others[-1])


@functools.cache
def _gpu_failure(gpu: str) -> str | None:
    """Cards are counted even if their driver or architecture is too old. Only running a kernel tells."""
    try:
        ones = torch.ones(1, 1, 2, 2, device=gpu)
        torch.nn.functional.conv2d(ones, ones).item()
    except Exception as error:  # PyTorch raises several unrelated types here
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else processor()


def count_gpus(asked: str) -> int:
    return 1 if ":" in asked else torch.cuda.device_count()


def has_bf16(device: torch.device) -> bool:
    """Without the instructions, bfloat16 is emulated and far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def cpp_compiler() -> str | None:
    return shutil.which(os.environ.get("CXX", "g++"))


def choose_tuning(
    experiment: NetworkExperiment,
    options: Options,
    device: torch.device,
    threads: int,
    note: Note = _say_nothing,
) -> Tuning:
    """The fastest way to train here. `fast_path_check` says how much of it can be trusted."""
    bf16 = has_bf16(device) if experiment.precision == "auto" else experiment.precision == "bf16"
    compiled = _compiling_pays(experiment, device, bf16) if options.compile is None else options.compile
    if compiled and not cpp_compiler():
        if options.compile:
            raise UserError("compile=true needs a C++ compiler: install g++, or set CXX")
        note("Training without the compiler, which needs g++ or the C++ compiler that CXX names.")
        compiled = False
    cuda_graph = device.type == "cuda" and experiment.model.replayable
    eager_fp32 = device.type == "cpu" and not (bf16 or compiled)
    kernels_pay = experiment.recipe.steps >= _FP32_KERNELS_AFTER and threads <= _FP32_KERNELS_MOST_THREADS
    return Tuning(
        threads,
        bf16,
        compiled,
        suits_channels_last(device),
        kernels=True,
        cuda_graph=cuda_graph,
        fp32_kernels=eager_fp32 and kernels_pay,
    )


def _compiling_pays(experiment: NetworkExperiment, device: torch.device, bf16: bool) -> bool:
    after = experiment.model.compile_after
    # Without bf16 the step is bound by arithmetic, and compiling gains a few per cent.
    if not (after and bf16) or device.type == "mps":
        return False
    return experiment.recipe.steps >= (max(after, _GPU_COMPILES_AFTER) if device.type == "cuda" else after)
