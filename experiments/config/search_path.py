"""A user's file comes before a packaged one of the same name, so that a new release takes no name away."""

from pathlib import Path
from typing import ClassVar

from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin

from goodnoise.experiments.config.yaml_files import PACKAGED


def prefer_files_of(config_dir: Path | None) -> None:
    """Holds until the next call, also for `hydra.main`. By itself, Hydra searches that folder last."""
    ours = (file.relative_to(PACKAGED) for file in PACKAGED.glob("*/**/*.yaml"))
    shares_a_name = config_dir and any((config_dir / file).exists() for file in ours)
    _UsersFolderFirst.folder = config_dir if shares_a_name else None
    for plugin in (_GroupFiles, _UsersFolderFirst):
        Plugins.instance().register(plugin)


class _UsersFolderFirst(SearchPathPlugin):
    folder: ClassVar[Path | None] = None

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        # A program that imports goodnoise may have a Hydra config of its own.
        is_ours = any(entry.path == "pkg://goodnoise.conf" for entry in search_path.get_path())
        if self.folder and is_ours:
            search_path.prepend("--config-dir", f"groups://{self.folder}", SearchPathQuery(provider="main"))


class _GroupFiles(FileConfigSource):
    """The files in a folder's groups. A `config.yaml` at its top must not take the place of ours."""

    @staticmethod
    def scheme() -> str:
        return "groups"

    def is_config(self, config_path: str) -> bool:
        return "/" in config_path and super().is_config(config_path)
