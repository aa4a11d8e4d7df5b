"""`--cfg` and `--info`: Hydra prints the config, and nothing runs."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
from omegaconf import OmegaConf

from goodnoise.experiments.config import overrides
from goodnoise.experiments.config.composer import Composer, composing
from goodnoise.experiments.config.options import Options
from goodnoise.experiments.config.search import is_swept
from goodnoise.experiments.errors import UserError


def ask_hydra(arguments: Namespace, settings: Sequence[str]) -> int:
    """`--cfg` and `--info` are Hydra's own. It reads them from `sys.argv`."""
    with composing(arguments.config_dir) as composer:
        given = overrides.parse(settings, composer.loader)
        if swept := [key for key, values in given.items() if is_swept(values)]:
            flag = "--cfg" if arguments.cfg else "--info"
            raise UserError(f"{flag} shows the config of one run, even with -m. Give {swept[0]} one value.")
        single = {key: values[0] for key, values in given.items()}
        if "+" in str(single.get("regularizer")):
            return _show_joined(arguments, single, composer)
        implied = composer.implied_augmentation(single)
    config_dir = arguments.config_dir and Path(arguments.config_dir).expanduser()
    flags = {
        "--cfg": arguments.cfg,
        "--package": arguments.package,
        "--info": arguments.info,
        "--config-dir": config_dir,
    }
    sys.argv[1:] = [f"{flag}={value}" for flag, value in flags.items() if value]
    sys.argv += ["--resolve"] * arguments.resolve + [overrides.quoted(setting) for setting in settings]
    sys.argv += overrides.for_hydra(implied)
    hydra.main("pkg://goodnoise.conf", "config", version_base="1.3")(lambda _: None)()
    return 0


def _show_joined(arguments: Namespace, settings: dict[str, Any], composer: Composer) -> int:
    """Hydra knows nothing of regularizers that are joined by `+`."""
    if arguments.cfg != "job":
        raise UserError("of joined regularizers, only --cfg job can be shown. Ask about each by itself.")
    options = {
        key: settings.pop(key) for key in [*settings] if key != "budget" and key in Options.model_fields
    }
    config, absent = composer.config(settings)
    if absent:
        raise composer.unknown(absent[0], settings)
    shown = OmegaConf.select(OmegaConf.merge(config, options), arguments.package or "")
    print(OmegaConf.to_yaml(shown, resolve=arguments.resolve) if OmegaConf.is_config(shown) else shown)
    return 0
