"""Settings that say where and how work is done. None of them is part of a run's key."""

import re
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, field_validator

from goodnoise.experiments.config.schema import Count, NonNegative, Settings, Text, Whole

BUDGETS = ("paper", "quick", "smoke")

Folder = Annotated[Path, BeforeValidator(str), AfterValidator(Path.expanduser)]


class Options(Settings):
    """`None` stands for `auto`."""

    budget: Literal["paper", "quick", "smoke"]
    seed: Whole
    seeds: Count | None
    device: str
    compile: bool | None
    jobs: Count | None
    threads: Count | None
    checkpoint_seconds: NonNegative
    data_dir: Folder
    download: bool
    runs_dir: Folder
    results_dir: Folder
    name: Text | None
    dry_run: bool

    @field_validator("compile", "jobs", "threads", mode="before")
    @classmethod
    def _auto(cls, value: object) -> object:
        return None if value == "auto" else value

    @field_validator("data_dir", mode="before")
    @classmethod
    def _cache_by_default(cls, value: object) -> object:
        return value or platformdirs.user_cache_dir("goodnoise")

    @field_validator("runs_dir", "results_dir", mode="before")
    @classmethod
    def _given(cls, value: object) -> object:
        if value in (None, ""):
            raise ValueError("it must name a folder")
        return value

    @field_validator("device")
    @classmethod
    def _known_device(cls, device: str) -> str:
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
            raise ValueError("it should be auto, cpu, mps, cuda or cuda:<number>")
        return device

    @field_validator("name")
    @classmethod
    def _one_folder(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,79}", name):
            raise ValueError("it names one folder: up to 80 characters, no slash and no leading dot")
        return name
