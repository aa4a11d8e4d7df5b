"""Checkpoints and weights on disk."""

import io
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch

from goodnoise.experiments.files import replacing


def save_tensors(state: dict[str, Any], path: Path) -> None:
    content = io.BytesIO()
    torch.save(state, content)  # in memory first: on a full disk, torch's own error names no cause
    with replacing(path) as file:
        file.write(content.getbuffer())


def load_tensors(path: Path) -> dict[str, Any] | None:
    """None if the file is absent or damaged. `torch.load` alone does not check the zip's checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip():
                return None
    except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError, NotImplementedError, zlib.error):
        return None
    state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
    return state
