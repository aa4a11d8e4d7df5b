"""YAML files as people save them."""

import re
from importlib import resources
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from goodnoise.experiments.config.experiment import GROUPS
from goodnoise.experiments.errors import UserError

PACKAGED = Path(str(resources.files("goodnoise.conf")))


def read_yaml(file: Path) -> dict[str, Any]:
    """A file's values with its interpolations left as text."""
    try:
        values = OmegaConf.to_container(OmegaConf.create(file.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        detail = str(error).replace('in "<unicode string>", ', "at ")
        hint = " Indent with spaces, not tabs." * ("'\\t'" in detail)
        hint += " Replace its no-break spaces with plain ones." * (b"\xc2\xa0" in file.read_bytes())
        raise UserError(f"{file} is not valid YAML.{hint}\n{detail}") from None
    if not isinstance(values, dict):
        raise UserError(f"{file} should hold lines of `key: value`")
    return {str(key): value for key, value in values.items()}


def check_config_dir(config_dir: Path) -> None:
    """Refuse the files that Hydra would silently ignore or misread."""
    if not config_dir.is_dir():
        raise UserError(f"--config-dir {config_dir} is not a folder")
    for group in (*GROUPS, "budget", "table", "hydra/launcher"):
        for file in sorted((config_dir / group).glob("[!.]*.y*ml")):
            if file.suffix != ".yaml":
                raise UserError(f"Hydra reads only .yaml files. Rename {file}.")
            if (PACKAGED / group / file.name).exists():
                raise UserError(f"{file} has the name of a packaged file, which Hydra would use. Rename it.")
            read_yaml(file)
            if re.match(rb"\xef\xbb\xbf\s*#\s*@package", file.read_bytes()):
                raise UserError(f"{file} starts with a BOM, which hides `# @package`. Save it without one.")
