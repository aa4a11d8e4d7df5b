"""A run's learning curve as TensorBoard's event files."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from goodnoise.experiments.errors import UserError
from goodnoise.experiments.store.curves import CurvePoint

_LONGEST_NAME = 200  # bytes; with the key, a file name may have 255


def check_tensorboard() -> None:
    if not find_spec("tensorboard"):
        raise UserError("tensorboard=true needs TensorBoard: pip install 'goodnoise[tensorboard]'")


@contextmanager
def event_writer(runs_dir: Path, settings: str, key: str) -> Iterator[Callable[[CurvePoint], None]]:
    """It replaces the run's earlier events, since a resumed run writes its whole curve again."""
    from torch.utils.tensorboard import SummaryWriter

    root = runs_dir / "tensorboard"
    for earlier in root.glob(f"* {key}"):
        shutil.rmtree(earlier)
    name = re.sub(r"[^\w=.,+ \[\]-]", "_", settings).encode()[:_LONGEST_NAME].decode(errors="ignore")
    # `purge_step` tells a TensorBoard that is open to forget those events too.
    with SummaryWriter(str(root / f"{name} {key}"), purge_step=0) as writer:

        def write(point: CurvePoint) -> None:
            for tag, value in point._asdict().items():
                if tag != "step" and value is not None:
                    writer.add_scalar(tag, value, point.step)
            writer.flush()

        yield write
