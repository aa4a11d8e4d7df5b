"""Hydra composes the YAML files. This is the only module that sees a `DictConfig` of a run's settings."""

import copy
import functools
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from goodnoise.experiments.config import conflicts, joining
from goodnoise.experiments.config.experiment import GROUPS, Experiment, Metric
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.overrides import flattened, for_hydra
from goodnoise.experiments.config.schema import checked, suggestion, targets_in
from goodnoise.experiments.config.search_path import prefer_files_of
from goodnoise.experiments.config.yaml_files import PACKAGED, check_config_dir, check_config_file, read_yaml
from goodnoise.experiments.errors import UserError, blamed_on

_PACKAGED_CHOICES: dict[tuple[str, ...], DictConfig] = {}

OmegaConf.register_new_resolver("tenth", lambda steps: max(1, steps // 10), replace=True)
OmegaConf.register_new_resolver("quarter", lambda steps: max(1, steps // 4), replace=True)


class Composed(NamedTuple):
    experiment: Experiment
    absent: list[str]  # settings that this choice of groups does not have, and that were left out


class Composer:
    """Composing takes Hydra a tenth of a second, so it is done once for each choice of groups."""

    def __init__(self, config_dir: Path | None) -> None:
        self.config_dir = config_dir
        self.loader = GlobalHydra.instance().config_loader()
        self._choices_of = functools.cache(self.loader.get_group_options)
        self._metrics: dict[str, Metric] = {}
        self._search = {"hydra.searchpath": [f"file://{config_dir}"]} if config_dir else {}
        self._composed = {} if config_dir else _PACKAGED_CHOICES
        if config_dir:
            self.whole({})  # puts the folder on the loader's search path, which `glob()` reads

    def whole(self, settings: Mapping[str, Any]) -> DictConfig:
        """The config with Hydra's own section, as a launcher needs it."""
        arguments = for_hydra({**self._search, **settings})
        with _explained():
            if self.config_dir:  # a defaults list can bring in a file from any folder
                for default in self.loader.compute_defaults_list("config", arguments, RunMode.RUN).defaults:
                    file = self.config_dir / f"{default.config_path}.yaml"
                    if file.exists() and not default.primary:
                        check_config_file(file, self.config_dir)
            return hydra.compose("config", arguments, return_hydra_config=True)

    def options(self, settings: Mapping[str, Any]) -> Options:
        with _explained():
            return checked(Options, _plain(OmegaConf.create({**_default_options(), **settings})))

    def config(
        self, settings: Mapping[str, Any], replaceable: Collection[str] = ()
    ) -> tuple[DictConfig, list[str]]:
        """The config with these settings, and those of them that it does not have."""
        chosen = self._groups(settings)
        keys = {
            key: joining.addressed(key, chosen.get("regularizer")) for key in settings if not _for_hydra(key)
        }
        _refuse_options(keys)
        absent = [typed for typed, key in keys.items() if not _has(chosen, key)]
        values = {key: settings[typed] for typed, key in keys.items() if typed not in absent}
        if twice := [key for key in values if list(keys.values()).count(key) > 1]:
            raise UserError(f"{twice[0]} is given with and without its regularizer's name. Give it once.")
        _refuse_names(values)
        conflicts.refuse_overwritten(values, replaceable)
        conflicts.refuse_overruled_augmentation(values, replaceable)
        with _explained():
            config = copy.deepcopy(chosen)
            for key, value in (values | self.implied_augmentation(settings)).items():
                OmegaConf.update(config, key.lstrip("+"), value, force_add=True)
            conflicts.refuse_unread_shorthands(values, chosen, config)
        return config, absent

    def experiment(self, settings: Mapping[str, Any], replaceable: Collection[str] = ()) -> Composed:
        """`replaceable` are the settings that label no cell, so that a later one may overwrite them."""
        config, absent = self.config(settings, replaceable)
        with _explained():
            unused = [group for group in GROUPS if group in config and config[group].name == "none"]
            used = [str(key) for key in config if key not in (*Options.model_fields, *unused)]
            plain = _plain(OmegaConf.masked_copy(config, used))
        if plain.get("test_noise", {}).get("fresh"):
            raise UserError("test_noise.fresh has no effect: an image is tested once. Use noise.fresh.")
        with blamed_on("study._target_"):
            kind = hydra.utils.get_class(plain["study"]["_target_"])
        if not kind.measures:  # type: ignore[attr-defined]
            plain["measure"] = str(plain.get("measure") or "error")
            plain["metric"] = self._metric(plain["measure"])
        return Composed(checked(kind, plain), absent)

    def _metric(self, name: str) -> Metric:
        if name not in self._metrics:
            folders = filter(None, [PACKAGED, self.config_dir])
            files = {
                file.stem: file for folder in folders for file in sorted(folder.glob("metric/[!.]*.yaml"))
            }
            if name not in files:
                raise UserError(f"measure={name!r} should be one of {', '.join(files)}")
            metric = checked(Metric, {"name": name, **read_yaml(files[name])}, str(files[name]))
            if not metric.function:
                raise UserError(f"{files[name]}: function is missing")
            self._metrics[name] = metric
        return self._metrics[name]

    def implied_augmentation(self, settings: Mapping[str, Any]) -> dict[str, str]:
        """The overrides by which any recipe follows a user's `dataset.pad` and `dataset.flip`.

        A packaged data set's own values only say what suits it, for the recipes that augment.
        """
        config = self._groups(settings)
        given = {key.lstrip("+") for key in settings}
        dataset, recipe = (config.get(group) or {} for group in ("dataset", "recipe"))
        is_folder = "path" in list(dataset)  # `in` alone overlooks a path that is still to be given
        implied = {}
        for name in ("pad", "flip"):
            asked_by_override = f"dataset.{name}" in given and recipe.get("name") != "none"
            asked_in_file = is_folder and dataset.get(name) and not recipe.get(name)
            if (asked_by_override or asked_in_file) and f"recipe.{name}" not in given:
                implied[f"++recipe.{name}"] = f"${{dataset.{name}}}"
        return implied

    def targets(self, choices: Mapping[str, str]) -> list[str]:
        """The `_target_`s that a choice of groups names, leaving out any group whose file is not at hand."""
        lost = {group for group, name in choices.items() if name not in self._choices_of(group)}
        config: Any = OmegaConf.to_container(self._groups({g: choices[g] for g in choices.keys() - lost}))
        return list(targets_in({group: values for group, values in config.items() if group not in lost}))

    def unknown(self, key: str, settings: Mapping[str, Any]) -> UserError:
        """Why `key` is among the absent settings."""
        config = self._groups(settings)
        group = key.lstrip("+").partition(".")[0]
        if group in GROUPS and group in config and config[group].name == "none":
            others = [name for name in self.loader.get_group_options(group) if name != "none"]
            return UserError(f"{key} is set, but {group}=none. Add {group}=<one of {', '.join(others)}>.")
        known = [*GROUPS, *flattened(OmegaConf.to_container(config))]
        where = f" in {group}={config[group].name}" if group in GROUPS and group in config else ""
        return UserError(f"there is no setting {key}{where}.{suggestion(key, known)}")

    def _groups(self, settings: Mapping[str, Any]) -> DictConfig:
        """The config for the choice of groups among these settings."""
        groups = {key: value for key, value in settings.items() if _for_hydra(key)}
        choice = tuple(sorted(for_hydra(groups)))
        name = str(groups.get("regularizer"))
        if choice not in self._composed and "+" in name and name not in self._choices_of("regularizer"):
            self._composed[choice] = joining.joined(
                name, lambda part: self._groups(groups | {"regularizer": part})
            )
        if choice not in self._composed:
            config = self.whole(groups)
            with open_dict(config):
                for group, name in config.pop("hydra").runtime.choices.items():
                    if group in GROUPS and isinstance(config.get(group), DictConfig):
                        config[group].name = name
            raw: Any = OmegaConf.to_container(config)
            _refuse_options(key for key, value in _default_options().items() if raw.get(key) != value)
            self._composed[choice] = config
        return self._composed[choice]


@contextmanager
def composing(config_dir: Path | None = None) -> Iterator[Composer]:
    if config_dir:
        config_dir = config_dir.expanduser().absolute()
        check_config_dir(config_dir)
        # A `_target_` may name a module beside the YAML files, or in the working folder.
        sys.path += [path for path in (str(config_dir), str(Path.cwd())) if path not in sys.path]
    prefer_files_of(config_dir)
    with hydra.initialize_config_module("goodnoise.conf", version_base="1.3"):
        yield Composer(config_dir)


@functools.cache
def _default_options() -> dict[str, Any]:
    values = read_yaml(PACKAGED / "config.yaml")
    return {key: values[key] for key in Options.model_fields if key != "budget"} | {"budget": "paper"}


def _refuse_options(keys: Iterable[str]) -> None:
    for key in keys:
        if key != "budget" and key in Options.model_fields:
            raise UserError(f"a YAML file sets {key}, which holds for the whole command; give it there")


def _refuse_names(values: Mapping[str, Any]) -> None:
    for key in values:
        group, _, leaf = key.lstrip("+").partition(".")
        if group in GROUPS and leaf == "name":
            raise UserError(f"{key} would only relabel the run. To choose another, write {group}=<name>.")


def _for_hydra(key: str) -> bool:
    return key.lstrip("+") in (*GROUPS, "budget") or key.startswith("~")


def _has(config: DictConfig, key: str) -> bool:
    group = key.lstrip("+").partition(".")[0]
    if group in GROUPS and (group not in config or config[group].name == "none"):
        return False
    if key.startswith("+"):
        return True
    parent, _, leaf = key.rpartition(".")
    node = OmegaConf.select(config, parent, throw_on_resolution_failure=False)
    return leaf in (node.keys() if isinstance(node, DictConfig) else map(str, range(_length(node))))


def _length(node: object) -> int:
    return len(node) if OmegaConf.is_list(node) else 0  # type: ignore[arg-type]


def _plain(config: Any) -> dict[str, Any]:
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return dict(values)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, name = (error.missing_cfg_file or "").rpartition("/")
        options = ", ".join(error.options or [])
        raise UserError(f"there is no {group}={name}." + (options and f" Choose from {options}.")) from None
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} needs a value; add {error.full_key}=...") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise UserError(str(error).split("\n    reference_type")[0].split("\n    object_type")[0]) from None
