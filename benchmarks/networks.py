"""Steps a second in a sweep, with the default number of jobs, beside the plain loop."""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor
from threading import Barrier
from typing import NamedTuple

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import plain
from benchmarks.timing import CPU, GPU, configured, now, peak_flops, table, trainer
from goodnoise.experiments import machine
from goodnoise.experiments.studies.network.runner import RUNS_A_GPU
from goodnoise.experiments.training.fast.hardware import choose_tuning
from goodnoise.experiments.training.fast.tuning import Tuning


class Case(NamedTuple):
    model: str
    dataset: str
    steps: int
    device: torch.device = CPU

    @property
    def settings(self) -> dict[str, str]:
        return {"dataset": self.dataset, "model": self.model}


CASES = [
    Case("lenet", "mnist", 600),
    Case("lenet5", "stl10", 40),
    Case("plain_svhn", "cifar10", 80),  # whose images have SVHN's shape
    Case("nin", "cifar10", 6),
    Case("resnet110_modified", "cifar10", 7),
    Case("resnet110_preact", "cifar10", 7),
    Case("resnet_stl10", "stl10", 7),
    Case("lenet", "mnist", 1500, GPU),
    Case("resnet110_modified", "cifar10", 100, GPU),
    Case("resnet_stl10", "stl10", 300, GPU),
]


def _ours(case: Case, barrier: Barrier) -> tuple[float, float, Tuning]:
    run = trainer(case.settings, case.device)
    for _ in range(3):
        run.train_step()
    barrier.wait(1800)
    start = now()
    for _ in range(case.steps):
        run.train_step()
    rate = case.steps / (now() - start)
    return (
        rate,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
        choose_tuning(*configured(case.settings), case.device, 1),
    )


def _plain(case: Case) -> tuple[float, float]:
    experiment, options = configured(case.settings)
    loop = plain.Loop(experiment, options.data_dir, max(1, case.steps // 5), case.device)
    with FlopCounterMode(display=False) as counter:
        loop.model(torch.stack([loop.train[i][0] for i in range(2)]).to(case.device)).sum().backward()
    return 1 / loop.step_seconds(case.steps), counter.get_total_flops() / 2 * loop.batch_size


def _row(case: Case) -> list[object]:
    context = multiprocessing.get_context("spawn")
    jobs, processors = (machine.cores(), machine.cores()) if case.device == CPU else (RUNS_A_GPU, 1)
    with context.Manager() as manager, ProcessPoolExecutor(jobs, context) as pool:
        runs = list(pool.map(_ours, [case] * jobs, [manager.Barrier(jobs)] * jobs))
    with ProcessPoolExecutor(1, context) as pool:
        theirs, flops = pool.submit(_plain, case).result()
    ours, (_, memory, tuning) = sum(run[0] for run in runs), runs[0]
    peak = processors * peak_flops(torch.bfloat16 if tuning.bf16 else torch.float32, case.device)
    how = ("bf16" if tuning.bf16 else "fp32") + ", compiled" * tuning.compiled
    rates = [f"{rate:.3g}" if rate < 100 else f"{rate:,.0f}" for rate in (ours, theirs)]
    return [
        f"`{case.model}` ({how})",
        *rates,
        f"**{ours / theirs:.1f}x**",
        f"{ours * flops / peak:.0%} of {peak / 1e9:,.0f}",
        f"{memory / 1e9:.1f}",
    ]


def measure(device: torch.device = CPU) -> str:
    header = ["Network", "Ours, steps/s", "Plain, steps/s", "Speed-up", "Share of peak GFLOPS", "GB a run"]
    return table(header, (_row(case) for case in CASES if case.device == device))
