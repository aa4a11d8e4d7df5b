"""`--cfg` and `--info`: Hydra prints the config, and nothing runs."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import hydra

from goodnoise.experiments.config import overrides


def ask_hydra(arguments: Namespace, settings: Sequence[str]) -> int:
    """`--cfg` and `--info` are Hydra's own. It reads them from `sys.argv`."""
    config_dir = arguments.config_dir and Path(arguments.config_dir).expanduser()
    flags = {
        "--cfg": arguments.cfg,
        "--package": arguments.package,
        "--info": arguments.info,
        "--config-dir": config_dir,
    }
    sys.argv[1:] = [f"{flag}={value}" for flag, value in flags.items() if value]
    sys.argv += ["--resolve"] * arguments.resolve + [overrides.quoted(setting) for setting in settings]
    hydra.main("pkg://goodnoise.conf", "config", version_base="1.3")(lambda _: None)()
    return 0
