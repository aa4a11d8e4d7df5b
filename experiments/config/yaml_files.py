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

# YAML 1.1 reads 032 in base 8, 0x2 in base 16, 0b11 in base 2 and 1:30 in base 60.
_OTHER_BASE = re.compile(r"[-+]?(0[0-7_]+|0x[0-9a-fA-F_]+|0b[01_]+|[1-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?)")


def read_yaml(file: Path) -> dict[str, Any]:
    """A file's values with its interpolations left as text."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        values = OmegaConf.to_container(OmegaConf.create(text))
    except UnicodeDecodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it again as UTF-8.") from None
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        detail = str(error).replace('in "<unicode string>", ', "at ")
        hint = " Indent with spaces, not tabs." * ("'\\t'" in detail)
        hint += " Replace its no-break spaces with plain ones." * (b"\xc2\xa0" in file.read_bytes())
        raise UserError(f"{file} is not valid YAML.{hint}\n{detail}") from None
    if not isinstance(values, dict):
        raise UserError(f"{file} should hold lines of `key: value`")
    _refuse_other_bases(text, file)
    return {str(key): value for key, value in values.items()}


def _refuse_other_bases(text: str, file: Path) -> None:
    scalars = (event for event in yaml.parse(text) if isinstance(event, yaml.ScalarEvent))
    for scalar in scalars:
        is_marked_as_text = scalar.style or scalar.tag
        if is_marked_as_text or not _OTHER_BASE.fullmatch(scalar.value):
            continue
        assert scalar.start_mark
        raise UserError(
            f"{file}, line {scalar.start_mark.line + 1}: YAML would read {scalar.value} as "
            f"{yaml.safe_load(scalar.value)}. Write a number in plain decimals, with no 0 in front and no "
            f'comma. If it is text, such as a bitmask, quote it: "{scalar.value}".'
        )


def check_config_dir(config_dir: Path) -> None:
    """Refuse the files that Hydra would silently ignore or misread."""
    if not config_dir.is_dir():
        raise UserError(f"--config-dir {config_dir} is not a folder")
    reserved = read_yaml(Path(__file__).with_name("reserved_names.yaml"))
    for group in (*GROUPS, "budget", "metric", "table", "hydra/launcher"):
        for file in sorted((config_dir / group).glob("[!.]*.y*ml")):
            if file.suffix != ".yaml":
                raise UserError(f"Hydra reads only .yaml files. Rename {file}.")
            if file.stem in reserved.get(group, []):
                raise UserError(f"{file} has the name of a packaged file that cannot be replaced. Rename it.")
            check_config_file(file, config_dir)


def check_config_file(file: Path, config_dir: Path) -> None:
    values = read_yaml(file)
    sets_hydra = "hydra" in values or "hydra/" in str(values.get("defaults"))
    if sets_hydra and not file.is_relative_to(config_dir / "hydra"):
        raise UserError(
            f"{file} sets Hydra's own settings, which hold for the whole command; give them there"
        )
    if re.match(rb"\xef\xbb\xbf\s*#\s*@package", file.read_bytes()):
        raise UserError(f"{file} starts with a BOM, which hides `# @package`. Save it without one.")
