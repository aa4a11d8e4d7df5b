"""The layer's first shuffle in a process, without and with Numba's cache."""

import os
import statistics
import subprocess
import sys
import tempfile

from benchmarks.timing import table

_SCRIPT = """
import time, torch
from goodnoise.regularizers import patch_shuffle
start = time.perf_counter()
patch_shuffle(torch.rand(8, 3, 32, 32), 2, 0.5)
print(time.perf_counter() - start)
"""


def measure() -> str:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        first, *later = (
            float(subprocess.check_output([sys.executable, "-c", _SCRIPT], env=environment)) for _ in range(6)
        )
    rows = [["The first ever", f"{first:.2f}"], ["In a later process", f"{statistics.median(later):.2f}"]]
    return table(["First shuffle", "Seconds"], rows)
