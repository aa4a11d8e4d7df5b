"""Before a run trusts a fast path, its loss and gradients are compared with the plain path's.

The comparison is in float32, since in bfloat16 two right paths differ by up to a fifth. It works on copies
of the model, with the run's shapes and the same random draws on both paths.
"""

import functools
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from goodnoise.experiments.config.network import NetworkExperiment
from goodnoise.experiments.errors import UserError
from goodnoise.experiments.training.checks.cache import remembered
from goodnoise.experiments.training.checks.trial import (
    SameDrawsInEveryLayout,
    loss_and_gradients,
    relative_errors,
    trial_trainer,
)
from goodnoise.experiments.training.fast.hardware import Note
from goodnoise.experiments.training.fast.tuning import FAST_PATHS, Tuning, failure_message
from goodnoise.regularizers.patchshuffle import triton_failure

_STEPS = (1, 2, 3)  # a CUDA graph is recorded at step 0, and must follow other batches and draws
_TOLERANCE = 0.01
_NUDGE = 1e-6  # about ten times float32's rounding
_PIXELS_A_NUDGE = 2**17  # a batch of CIFAR-10

Results = list[dict[str, Tensor]]  # the loss and the gradients at each of the steps


def trusted_tuning(
    experiment: NetworkExperiment,
    classes: int,
    device: torch.device,
    wanted: Tuning,
    note: Note,
    must_compile: bool = False,
) -> Tuning:
    """`wanted`, without the fast paths that fail or compute something else. `note` is told why."""
    failure_of = functools.cache(_Comparison(experiment, classes, device, wanted).failure_of)
    if not wanted.fast_paths or not failure_of(wanted):
        return wanted
    trusted = wanted.with_only()
    for name in wanted.fast_paths:
        candidate = trusted.with_only(*trusted.fast_paths, name)
        failure = failure_of(candidate)
        if failure:
            give_up(name, failure, note, must_compile)
        else:
            trusted = candidate
    return trusted


def give_up(fast_path: str, failure: str, note: Note, must_compile: bool) -> None:
    if fast_path == "compiled" and must_compile:
        raise UserError(f"compile=true, but with the compiler {failure}. Set compile=auto to go on without.")
    note(f"Training without {FAST_PATHS[fast_path]}, with which {failure}.")


class _Comparison:
    """One model on one device. The plain path's results are computed when first needed, and kept."""

    def __init__(
        self, experiment: NetworkExperiment, classes: int, device: torch.device, run: Tuning
    ) -> None:
        self.experiment, self.classes, self.device = experiment, classes, device
        self.plain_tuning = run.with_only()
        self.batch_size = experiment.recipe.batch_size

    def failure_of(self, tuning: Tuning) -> str | None:
        """What goes wrong with these fast paths, or None. Errors are not remembered: they can be cured."""
        uses_triton = tuning.kernels and self.device.type == "cuda" and self.experiment.regularizers
        if uses_triton and (failure := triton_failure(self.device)):
            return f"Triton fails ({failure})"
        compare = functools.partial(self._disagreement, tuning)
        try:
            return remembered(compare, self.experiment, self.classes, self.device, tuning)
        except _FastPathError as error:
            return str(error)
        finally:
            torch.cuda.empty_cache()  # other jobs share the card

    def _disagreement(self, tuning: Tuning) -> str | None:
        expected = self._plain_results
        try:
            found = self._results(tuning)
        except Exception as error:  # the plain path has just worked, so the fast one is to blame
            raise _FastPathError(failure_message(error)) from error
        difference, name = _typical_worst_error(found, expected)
        if difference <= _TOLERANCE or difference <= 2 * self._effect_of_rounding:
            return None
        return f"{name} differs from the plain path's by {difference:.1%}"

    @functools.cached_property
    def _plain_results(self) -> Results:
        while self.batch_size > 2:
            try:
                return self._results(self.plain_tuning)
            except torch.OutOfMemoryError:  # a batch that fits a GPU in bfloat16 need not in float32
                self.batch_size = max(2, self.batch_size // 2)
        return self._results(self.plain_tuning)

    @functools.cached_property
    def _effect_of_rounding(self) -> float:
        """Rounding flips some ReLUs, which moves a deep network's gradients by more than the tolerance.

        How far shows when the plain path's weights are nudged in their last digits. A batch with more pixels
        is nudged more, since channels-last batch norm on a CPU adds them up one by one, in float32.
        """
        pixels = self.batch_size * self.experiment.dataset.size**2
        nudge = _NUDGE * max(1, pixels / _PIXELS_A_NUDGE)
        return _typical_worst_error(self._results(self.plain_tuning, nudge), self._plain_results)[0]

    def _results(self, tuning: Tuning, nudge: float = 0) -> Results:
        with SameDrawsInEveryLayout(), _eager_draws() if tuning.compiled else nullcontext():
            in_float32 = tuning._replace(bf16=False)
            trainer = trial_trainer(self.experiment, self.classes, self.device, in_float32, self.batch_size)
            if nudge:
                for parameter in trainer.method.parameters():
                    parameter.data *= 1 + nudge * torch.randn_like(parameter)
            return [loss_and_gradients(trainer, step) for step in _STEPS]


class _FastPathError(Exception):
    """A fast path has raised an error where the plain path did not."""


def _eager_draws() -> AbstractContextManager[object]:
    """Compiled code has a random generator of its own, unless it is told to use PyTorch's."""
    from torch._inductor import config  # it takes seconds to load

    patch: AbstractContextManager[object] = config.patch(fallback_random=True)
    return patch


def _typical_worst_error(found: Results, expected: Results) -> tuple[float, str]:
    """The worst tensor's error and name, at the median step: a bug shows at every step, and chance at one."""
    worst = [
        max((error, name) for name, error in relative_errors(*pair).items())
        for pair in zip(found, expected, strict=True)
    ]
    return sorted(worst)[len(worst) // 2]
