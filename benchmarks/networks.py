"""Steps a second in a sweep: a single-threaded run on every core, beside the plain loop on all of them."""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from threading import Barrier

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import plain
from benchmarks.timing import configured, peak_flops, table, trainer
from goodnoise.experiments import machine

# Plain-SVHN gets CIFAR-10, whose images have SVHN's shape.
NETWORKS = {
    "lenet": ("mnist", 600),
    "lenet5": ("stl10", 40),
    "plain_svhn": ("cifar10", 80),
    "nin": ("cifar10", 6),
    "resnet110_modified": ("cifar10", 7),
    "resnet110_preact": ("cifar10", 7),
    "resnet_stl10": ("stl10", 7),
}


def _ours(model: str, barrier: Barrier) -> tuple[float, float, bool, bool]:
    dataset, steps = NETWORKS[model]
    run = trainer({"dataset": dataset, "model": model})
    for _ in range(3):
        run.advance()
    barrier.wait(1800)
    start = time.perf_counter()
    for _ in range(steps):
        run.advance()
    rate = steps / (time.perf_counter() - start)
    return (
        rate,
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
        run.tuning.bf16,
        run.tuning.compiled,
    )


def _plain(model: str) -> tuple[float, float]:
    dataset, steps = NETWORKS[model]
    experiment, options = configured({"dataset": dataset, "model": model})
    loop = plain.Loop(experiment, options.data_dir, max(1, steps // 5))
    with FlopCounterMode(display=False) as counter:
        loop.model(torch.stack([loop.train[i][0] for i in range(2)])).sum().backward()
    return 1 / loop.step_seconds(steps), counter.get_total_flops() / 2 * loop.batch_size


def _row(model: str) -> list[object]:
    context, cores = multiprocessing.get_context("spawn"), machine.cores()
    with context.Manager() as manager, ProcessPoolExecutor(cores, context) as pool:
        runs = list(pool.map(_ours, [model] * cores, [manager.Barrier(cores)] * cores))
    with ProcessPoolExecutor(1, context) as pool:
        theirs, flops = pool.submit(_plain, model).result()
    ours, (_, memory, bf16, compiled) = sum(run[0] for run in runs), runs[0]
    peak = cores * peak_flops(torch.bfloat16 if bf16 else torch.float32)
    how = ("bf16" if bf16 else "fp32") + ", compiled" * compiled
    speeds = [f"{ours:.3g}", f"{theirs:.3g}", f"**{ours / theirs:.1f}x**"]
    return [
        f"`{model}` ({how})",
        *speeds,
        f"{ours * flops / peak:.0%} of {peak / 1e9:.0f}",
        f"{memory / 1e9:.1f}",
    ]


def measure() -> str:
    header = ["Network", "Ours, steps/s", "Plain, steps/s", "Speed-up", "Share of peak GFLOPS", "GB a run"]
    return table(header, map(_row, NETWORKS))
