"""Settings that say where and how work is done. None of them is part of a run's key."""

import re
import time
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, PrivateAttr, field_validator

from goodnoise.experiments.config.schema import Count, NonNegative, Settings, Text, Whole

BUDGETS = ("paper", "medium", "quick", "smoke")

Folder = Annotated[Path, BeforeValidator(str), AfterValidator(Path.expanduser)]

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "min": 60, "s": 1}
_TIME_SPAN = re.compile(r"(\d+(?:\.\d+)?)(min|[dhms])")


class Options(Settings):
    """`None` stands for `auto`, or for no limit. `max_time` is in seconds, counted from now."""

    _started: float = PrivateAttr(default_factory=time.time)

    budget: Literal["paper", "medium", "quick", "smoke"]
    seed: Whole
    seeds: Count | None
    variant: list[Text]
    claim: list[Text]
    trials: Count | None
    suite: Literal["clean", "corruptions"] | None
    tensorboard: bool
    device: str
    compile: bool | None
    jobs: Count | None
    threads: Count | None
    checkpoint_seconds: NonNegative
    max_time: float | None
    data_dir: Folder
    download: bool
    runs_dir: Folder
    results_dir: Folder
    name: Text | None
    dry_run: bool

    @property
    def stop_time(self) -> float | None:
        """When training must stop, by `time.time()`, so that saving and reporting end within `max_time`."""
        if self.max_time is None:
            return None
        for_saving = min(self.max_time / 2, 10 + self.max_time / 50)
        return self._started + self.max_time - for_saving

    @field_validator("max_time", mode="before")
    @classmethod
    def _in_seconds(cls, value: object) -> float | None:
        if value is None:
            return None
        seconds = sum(float(number) * _SECONDS_IN[unit] for number, unit in _TIME_SPAN.findall(str(value)))
        if not seconds or _TIME_SPAN.sub("", str(value)):
            raise ValueError("it should be a time with its unit, such as 90s, 25m, 1h30m or 2d")
        return seconds

    @field_validator("variant", "claim", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return [] if value is None else value if isinstance(value, list) else [value]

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
