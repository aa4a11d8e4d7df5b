"""Run the benchmarks, and write each one's table between its markers in docs/."""

import argparse
import functools
import importlib
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from benchmarks.timing import CPU, GPU
from goodnoise.experiments import machine
from goodnoise.experiments.store.provenance import processor
from goodnoise.experiments.training.fast.hardware import has_bf16

DOCS = Path(__file__).parents[1] / "docs"
SECTIONS = ["gpu-turns", "gpu-networks", "gpu-layer"] * torch.cuda.is_available()
SECTIONS += ["tables", "networks", "expert", "busy", "finetune", "layer", "first_shuffle", "overhead"]
SECTIONS += ["rivals", "corruptions", "commands", "data", "features", "scale"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {' '.join(SECTIONS)}")
    sections = parser.parse_args().sections or SECTIONS
    if strange := set(sections) - set(SECTIONS):
        parser.error(f"this machine has no section {min(strange)}; choose from {', '.join(SECTIONS)}")
    cores = f"{processor()}, {machine.cores()} cores"
    for name in sections:
        measure = importlib.import_module(f"benchmarks.{name.removeprefix('gpu-')}").measure
        hardware = f"{cores} {'with' if has_bf16(CPU) else 'without'} bf16 instructions"
        if name.startswith("gpu-"):
            measure = functools.partial(measure, GPU)
            hardware = f"{torch.cuda.get_device_name(GPU)} with {cores}"
        # In a fresh process, since training changes the allocator's settings for whatever runs after it.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            table = pool.submit(measure).result()
        text = f"{table}\n\n{hardware}, torch {torch.__version__}.\n"
        print(f"{name}\n\n{text}", flush=True)
        (page,) = (file for file in DOCS.glob("*.md") if f"<!-- {name} -->" in file.read_text("utf-8"))
        before, _, after = re.split(
            f"(?s)(?<=<!-- {name} -->\n)(.*)(?=<!-- /{name} -->)", page.read_text("utf-8")
        )
        page.write_text(before + text + after, "utf-8")


if __name__ == "__main__":
    main()
